"""A synthetic yard of grey crates: quick to run, and fragile in every way that triage shows."""

import numpy as np
from scipy import ndimage

import seta
from seta import relations
from seta.analysis.results import Results
from seta.store.header import read_header

ODD = "<b>_x_</b> $a$ :red[x]"


def photo(seed, width=96):
    rng = np.random.default_rng(seed)
    image = np.full((64, width, 3), 40, np.uint8)
    for slot in range(3):
        x, y = 6 + 30 * slot, int(rng.integers(4, 40))
        image[y : y + 18, x : x + 18] = rng.integers(112, 240)
    return image


def photos(count, width=96):
    return [
        seta.Sample(photo(i, width), id=f"=1+{i} {ODD}", label=["even", ODD][i % 2])
        for i in range(count)
    ]


def yard():
    pipeline = seta.Pipeline("yard", source="image")

    @pipeline.component(relations=[relations.detections(iou=0.95)])
    def finder(image):
        bright = ndimage.uniform_filter(image.mean(axis=2), 5) > 105
        return [
            seta.Detection((xs.start, ys.start, xs.stop, ys.stop), ODD)
            for ys, xs in ndimage.find_objects(ndimage.label(bright)[0])
            if ys.stop - ys.start > 6
        ][:6]

    @pipeline.component(
        for_each="finder",
        relations=[relations.equal()],
        correct=lambda output, label: (output == "pale") == (label == "even"),
    )
    def shade(image, finder):
        x0, y0, x1, y1 = map(int, finder.box)
        crop = image[y0:y1, x0:x1]
        seta.show("crop", crop)
        if crop[3:-3, 3:-3].std() > 62:
            raise ValueError(f"too grainy {ODD}")
        return "pale" if crop.mean() > 170 else "dark"

    @pipeline.component(relations=[relations.equal()])
    def verdict(shade):
        return "pale" in shade

    return pipeline


def results_of(run):
    return Results(read_header(run.path))

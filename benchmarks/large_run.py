"""Makes a large run cheaply, through the real engine, for timing whatever reads runs.

    python benchmarks/large_run.py FOLDER [--pairs 100000]

The pipeline has rail's shape. Its components hold no model: each errs at random, the more often
the further its 32 px image is from the clean one. The images and their objects are synthetic.
"""

import argparse
import math
import random
import zlib

import numpy as np

import seta
from seta import relations

FRAGILITY = {
    "speed_sign": 0.5,
    "main_signal": 0.2,
    "crossing_signal": 1.2,
    "catenary_sign": 0.3,
    "distance_marker": 0.1,
}
KINDS = list(FRAGILITY)
SIZE = 32
CONDITIONS = 75


def scene(index):
    rng = np.random.default_rng(index)
    image = np.full((SIZE, SIZE, 3), rng.integers(60, 200, 3), np.uint8)
    objects = []
    for slot in range(rng.integers(1, 4)):
        x, y = 1 + 10 * slot, int(rng.integers(1, 20))
        image[y : y + 9, x : x + 9] = rng.integers(0, 256, 3)
        objects.append([x, y, KINDS[rng.integers(len(KINDS))]])
    meta = {"objects": objects, "row": image[::4, ::4, 1].ravel().tolist()}
    return seta.Sample(image, id=f"scene-{index:05}", label=objects[0][2], meta=meta)


def dice(image, meta, salt):
    """A generator that depends only on the image, and how damaged that is, from 0 to 1."""
    damage = np.abs(image[::4, ::4, 1].ravel() - np.array(meta["row"])).mean() / 255
    return random.Random(zlib.crc32(image.tobytes() + salt.encode())), math.sqrt(damage)


def build():
    pipeline = seta.Pipeline("large", source="image", description="Synthetic, with random faults.")

    @pipeline.component(relations=[relations.detections(iou=0.9)])
    def detector(image, meta):
        rng, damage = dice(image, meta, "detector")
        found = []
        for x, y, kind in meta["objects"]:
            if rng.random() < 0.15 * damage:
                continue
            label = rng.choice(KINDS) if rng.random() < 0.15 * damage else kind
            x += rng.random() * damage * 1.4
            found.append(seta.Detection((x, y, x + 9, y + 9), label, 0.9))
        return found

    def add_classifier(kind):
        @pipeline.component(
            name=kind,
            for_each="detector",
            when=lambda detector: detector.label == kind,
            relations=[relations.equal()],
        )
        def classifier(image, meta, detector):
            rng, damage = dice(image, meta, f"{kind}{detector.box[1]}")
            return int(rng.random() < FRAGILITY[kind] * damage)

    for kind in KINDS:
        add_classifier(kind)

    @pipeline.component(relations=[relations.equal()])
    def decision(speed_sign, main_signal, crossing_signal, catenary_sign, distance_marker):
        warnings = speed_sign + catenary_sign + distance_marker
        if any(main_signal + crossing_signal):
            return "stop"
        return "slow" if sum(warnings) > 1 or crossing_signal else "go"

    return pipeline


def make(folder, pairs):
    samples = [scene(index) for index in range(math.ceil(pairs / CONDITIONS))]
    return seta.run(build(), samples, "standard", "1-5", workspace=folder, example_megabytes=20)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("--pairs", type=int, default=100_000)
    arguments = parser.parse_args()
    print(make(arguments.folder, arguments.pairs).path)

"""What trying a change costs, and what a run costs besides its models. Times are CPU time.

    python benchmarks/iteration.py [reuse] [own] [fanout] [size] [--photos FOLDER] [--count N]

`reuse` and `size` need photos. Exits with 1 if a target is missed.
"""

import argparse
import copy
import functools
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import seta
from seta import relations
from seta.perturbations import seeded
from seta.store.header import read_header


def timed(*arguments, **options):
    began = time.process_time()
    run = seta.run(*arguments, **options)
    return run, time.process_time() - began


def loaded(pipeline):
    """A copy whose models stay in memory after its first run, so that start-up plays no part."""
    ready = copy.copy(pipeline)
    ready._resources = {name: functools.cache(load) for name, load in pipeline._resources.items()}
    return ready


def edited(pipeline, name, **changes):
    other = copy.copy(pipeline)
    other._declarations = pipeline._declarations | {
        name: replace(pipeline._declarations[name], **changes)
    }
    return other


def result(run):
    calls = run.calls().drop(columns="seconds")
    return repr(calls.to_dict()), run.causes().to_dict(), str(run.advice())


def reuse(workspace, photos, count):
    from seta_samples import street

    def kinds_only(vehicle, animal, traffic_light):
        return sorted({max(one, key=one.get) for one in vehicle + animal} | {*traffic_light})

    pipeline, samples = loaded(street.pipeline), seta.load_samples(photos)[:count]
    seta.run(pipeline, samples[:1], severities=[1], workspace=workspace)
    first, whole = timed(pipeline, samples, workspace=workspace)
    header = read_header(first.path)
    print(f"street, {header.scored} pairs: {whole:.1f} s for {header.calls} calls")
    stricter = edited(pipeline, "detector", relations=(relations.detections(iou=0.85),))
    both = edited(stricter, "verdict", function=kinds_only)
    ratios = []
    for title, changed in {
        "threshold": stricter,
        "last component": edited(pipeline, "verdict", function=kinds_only),
        "both": both,
    }.items():
        again, seconds = timed(changed, samples, workspace=workspace, reuse=first)
        ratios.append(seconds / whole)
        calls = read_header(again.path).calls
        print(f"  {title} changed: {seconds:.1f} s, {calls} calls: {ratios[-1]:.1%} (target 10%)")
    few = both, samples[:3]
    again, fresh = (seta.run(*few, workspace=workspace, reuse=run) for run in (first, None))
    is_same = bool(again.reused) and result(again) == result(fresh)
    print(f"  on three photos, the last equals a fresh run: {is_same}")
    return is_same and max(ratios) <= 0.1


def own(workspace, *_):
    from seta_samples import rail

    spent = {"models": 0.0, "perturbations": 0.0}

    def clocked(what, function):
        @functools.wraps(function)
        def wrapper(*arguments, **named):
            began = time.thread_time()
            try:
                return function(*arguments, **named)
            finally:
                spent[what] += time.thread_time() - began

        return wrapper

    import torch

    # On one thread, so that a model's time is all on its caller's clock.
    torch.set_num_threads(1)
    pipeline, scenes = loaded(rail.pipeline), [rail.pipeline.samples[n] for n in range(40)]
    for name, declared in pipeline._declarations.items():
        pipeline = edited(pipeline, name, function=clocked("models", declared.function))
    seta.run(pipeline, scenes[:1], workspace=workspace)
    spent["models"], apply = 0.0, seeded.apply
    seeded.apply = clocked("perturbations", apply)
    run, seconds = timed(pipeline, scenes, workspace=workspace)
    seeded.apply = apply
    ours = 1 - sum(spent.values()) / seconds
    shares = ", ".join(f"{what} {part / seconds:.0%}" for what, part in spent.items())
    print(
        f"rail, {len(run.pairs())} pairs in {seconds:.1f} s: {shares}, ours {ours:.1%} (target 25%)"
    )
    return ours < 0.25


def fanout(workspace, *_):
    def cost(boxes, height, width):
        pipeline = seta.Pipeline("boxes")
        pipeline.component(name="rows", relations=[relations.equal()])(
            lambda image: [*range(boxes)]
        )
        pipeline.component(name="crop", for_each="rows", relations=[relations.equal()])(
            lambda image, rows: int(image[4 * rows : 4 * rows + 32, :32].mean())
        )
        photo = np.full((height, width, 3), 100, np.uint8)
        dim = lambda image, severity, rng: image - severity  # noqa: E731
        return timed(pipeline, [photo], [dim], workspace=workspace, example_megabytes=0)[1]

    cost(1, 480, 640)
    small, large = (cost(100, *size) - cost(5, *size) for size in ((480, 640), (3000, 4000)))
    print(
        f"95 more boxes: {small:.2f} s at 0.3 megapixels, {large:.2f} s at 12: "
        f"{large / small:.1f}× the time for 39× the pixels (target 4×)"
    )
    return large < 4 * small


def size(workspace, photos, _):
    pipeline = seta.Pipeline("size")
    pipeline.component(name="model", relations=[relations.equal()])(lambda image: image.shape)
    run = seta.run(pipeline, photos, ["contrast"], [1], workspace=workspace)
    files = sum(file.stat().st_size for file in Path(photos).rglob("*.jpg"))
    ratio = run.path.stat().st_size / files
    print(f"{len(run.pairs())} photos, {files / 1e6:.1f} MB: the run is {ratio:.2f}× (target 1.1×)")
    return ratio < 1.1


if __name__ == "__main__":
    parts = {part.__name__: part for part in (reuse, own, fanout, size)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--photos", help="a folder of JPEG files")
    parser.add_argument("--count", type=int, default=30, help="how many of them street gets")
    arguments = parser.parse_args()
    if not arguments.photos and {"reuse", "size"} & set(arguments.parts):
        parser.error("reuse and size need --photos")
    met = []
    for name in arguments.parts:
        with tempfile.TemporaryDirectory() as scratch:
            met.append(parts[name](scratch, arguments.photos, arguments.count))
    sys.exit(not all(met))

"""A small pipeline with all that the charts show: routing, fan-out, errors, labels, odd names."""

import random

import seta
from seta import Detection, relations
from seta.analysis.results import Results
from seta.store.header import read_header

SCALE, READER = "<b>scale</b> $a$", "_x_ :red[x], =1+1"


def shake(sample, severity, rng):
    return sample | {"shake": severity, "dice": int(rng.integers(2**30))}


def smudge(sample, severity, rng):
    return sample | {"smudge": severity, "dice": int(rng.integers(2**30))}


def parcels(count):
    """Every fifth has a crate, so a stratified run weighs its samples unequally."""
    kinds = [["box", "tube"][: 1 + i % 2] + ["crate"] * (i % 5 == 0) for i in range(count)]
    return [seta.Sample({"id": i, "kinds": one}, label=len(one)) for i, one in enumerate(kinds)]


def chance(x, what, *salt):
    return random.Random(repr((x.get("dice"), salt))).random() * x.get(what, 0) / 5


def build(iou=0.9, grams=2.0, grip=0.55):
    pipeline = seta.Pipeline("depot", source="x")

    @pipeline.component(
        relations=[relations.detections(iou=iou)],
        correct=lambda output, label: len(output) == label,
    )
    def finder(x):
        found = []
        for slot, kind in enumerate(x["kinds"]):
            left = 20 * slot + 1.5 * chance(x, "shake", slot, "moved")
            kind = "tube" if chance(x, "smudge", slot, "kind") > 0.6 else kind
            if chance(x, "shake", slot, "lost") < grip:
                found.append(Detection((left, 0, left + 10, 10), kind))
        return found

    @pipeline.component(
        name=SCALE,
        for_each="finder",
        when=lambda finder: finder.label == "box",
        relations=[relations.close(abs=grams)],
    )
    def scale(x, finder):
        if chance(x, "shake", "jam") > 0.7:
            raise RuntimeError("jammed")
        return 100 + 6 * chance(x, "smudge", "weight")

    for name, kind in ((READER, "tube"), ("opener", "crate")):
        pipeline.component(
            name=name,
            for_each="finder",
            when=_is(kind),
            relations=[relations.equal()],
            output=name == READER,
        )(lambda x, finder: chance(x, "smudge", finder.label) > 0.4)

    @pipeline.component(relations=[relations.equal()], output=True)
    def count(finder, opener):
        return len(finder) + sum(opener) > 1

    return pipeline


def _is(kind):
    return lambda finder: finder.label == kind


def results_of(run):
    return Results(read_header(run.path))


def run(workspace, pipeline=None, count=40, **options):
    samples, perturbations = parcels(count), [shake, smudge]
    return seta.run(
        pipeline or build(), samples, perturbations, [1, 3, 5], workspace=workspace, **options
    )

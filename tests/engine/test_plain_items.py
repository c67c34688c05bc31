"""Plain code that calls parts for the items of a list, which may be lost or come reordered."""

import threading
import time
from collections import Counter
from dataclasses import dataclass
from itertools import permutations, product

import numpy as np
import pytest

from seta import Detection, relations

EQUAL = [relations.equal()]
LEFTS, SCORES = [0, 20, 40, 60], [0.9, 0.8, 0.79, 0.51]


def is_perturbed(x):
    return x % 1 > 0


def assert_culprit(run, weak):
    for failure in ("any", "output"):
        share = run.causes(failure).share
        found = {name: round(value, 9) for name, value in share.items() if abs(value) > 1e-9}
        assert found == ({weak: 1} if weak else {}), failure


def found_in(x, change):
    """Rows of box and score. On a perturbed sample every box moves a little."""
    rows = np.array([[x0, 0, x0 + 10, 10, p] for x0, p in zip(LEFTS, SCORES, strict=False)])
    if not is_perturbed(x):
        return rows
    rows[:, 0] += 0.25
    if "scores" in change:
        rows[1:3, 4] = 0.79, 0.8
    if "cut off" in change:
        rows[3, 4] = 0.49
    rows = rows[[2, 0, 1, 3]] if "reordered" in change else rows
    return rows[1:] if "lost" in change else rows


@dataclass
class Found:
    boxes: np.ndarray
    scores: np.ndarray


# How a detector gives its rows, where its boxes are, and how code reads (left, score) from it.
FORMS = {
    "list": (
        lambda rows: [Detection(tuple(row[:4]), "thing", row[4]) for row in rows],
        None,
        lambda found: [(one.box[0], one.score) for one in found],
    ),
    "array": (lambda rows: rows, lambda rows: rows[:, :4], lambda rows: rows[:, [0, 4]].tolist()),
    "tuple": (
        lambda rows: (rows[:, :4], rows[:, 4]),
        lambda found: found[0],
        lambda found: list(zip(found[0][:, 0], found[1], strict=False)),
    ),
    "dataclass": (
        lambda rows: Found(rows[:, :4], rows[:, 4]),
        lambda found: found.boxes,
        lambda found: list(zip(found.boxes[:, 0], found.scores, strict=False)),
    ),
}
# What the classifier is given, what it gives, and how code reads the labels from that.
BATCHES = {
    "list": (list, list, list),
    "tuple": (tuple, tuple, list),
    "stacked": (np.stack, np.array, np.ndarray.tolist),
    "with extras": (list, lambda labels: (labels, "v1"), lambda result: result[0]),
}


def detect_and_classify(pipeline, change, weak, form="list", batch=None):
    give, boxes, read = FORMS[form]
    detector = pipeline.watch(name="detector", relations=[relations.detections(of=boxes)])(
        lambda x: give(found_in(x, change))
    )

    def label(crop):
        is_wrong = weak == "classifier" and is_perturbed(crop[0]) and 10 < crop[1] < 50
        return round(crop[1]) + 1000 * int(is_wrong)

    pack, answer, unpack = BATCHES[batch or "list"]
    classifier = pipeline.watch(name="classifier", relations=EQUAL)(
        (lambda crops: answer([label(crop) for crop in crops])) if batch else label
    )

    @pipeline.main(relations=EQUAL)
    def main(x):
        kept = [one for one in read(detector(x)) if one[1] > 0.5]
        if "scores" in change:
            kept.sort(key=lambda one: -one[1])
        crops = [np.array([x, left]) for left, _ in kept]
        labels = unpack(classifier(pack(crops))) if batch else map(classifier, crops)
        return {round(left): name for (left, _), name in zip(kept, labels, strict=True)}


CHANGES = [
    ("reordered", None),
    ("reordered", "classifier"),
    ("scores", None),
    ("scores", "classifier"),
    ("reordered, lost", "detector"),
    ("cut off", "detector"),
    ("reordered, cut off", "detector"),
]


@pytest.mark.parametrize(("change", "weak"), CHANGES)
@pytest.mark.parametrize("form", FORMS)
def test_a_loop_over_detections_in_any_form(form, change, weak, pipeline, run):
    detect_and_classify(pipeline, change, weak, form)
    assert_culprit(run(pipeline, [1]), weak)


@pytest.mark.parametrize(("change", "weak"), CHANGES)
@pytest.mark.parametrize("batch", BATCHES)
def test_a_batch_of_crops_in_any_form(batch, change, weak, pipeline, run):
    detect_and_classify(pipeline, change, weak, batch=batch)
    assert_culprit(run(pipeline, [1]), weak)


@pytest.mark.parametrize("weak", [None, "retrieve", "grade"])
@pytest.mark.parametrize("with_scores", [False, True])
def test_passages_in_another_order_are_graded_as_themselves(with_scores, weak, pipeline, run):
    def text(passage):
        return passage["text"] if with_scores else passage

    same_set = relations.custom(lambda a, b: set(map(text, a)) == set(map(text, b)), at_least=1)

    @pipeline.watch(relations=[same_set])
    def retrieve(x):
        texts = "abc" if not is_perturbed(x) else "dab" if weak == "retrieve" else "cab"
        return [{"text": one, "score": x} if with_scores else one for one in texts]

    @pipeline.watch(relations=EQUAL)
    def grade(prompt):
        return "?" if weak == "grade" and ".5" in prompt and prompt[-1] != "b" else prompt[-1]

    pipeline.main(name="main")(
        lambda x: {text(one): grade(f"{x} {text(one)}") for one in retrieve(x)}
    )
    assert_culprit(run(pipeline, [1]), weak)


@pytest.mark.parametrize(
    ("outer", "weak"),
    [("lines", "lines"), *product(["lines", "frames"], [None, "words", "reader"])],
)
def test_loops_within_loops(outer, weak, pipeline, run):
    give = FORMS["list"][0]
    boxes = [relations.detections()]
    lines = pipeline.watch(name="lines", relations=boxes)(
        lambda x: give(found_in(x, "reordered, lost" if weak == "lines" else "reordered"))
    )
    words = pipeline.watch(name="words", relations=boxes)(
        lambda x, top: give(
            found_in(x, "scores, lost" if weak == "words" and top < 5 else "scores")
        )
    )
    reader = pipeline.watch(name="reader", relations=EQUAL)(
        lambda crop: (
            "?"
            if weak == "reader" and is_perturbed(crop[0]) and crop[2] > 10
            else f"{crop[1]:.0f} {crop[2]:.0f}"
        )
    )

    @pipeline.main
    def main(x):
        found = [line.box[0] for line in lines(x)]
        return {
            (round(top), round(word.box[0])): reader((x, top, word.box[0]))
            for top in (LEFTS if outer == "frames" else found)
            for word in sorted(words(x, top), key=lambda word: -word.score)
        }

    assert_culprit(run(pipeline, [1]), weak)


@pytest.mark.parametrize("weak", [None, "part"])
def test_bare_threads_that_race(weak, pipeline, run):
    part = pipeline.watch(name="part", relations=EQUAL)(
        lambda x, n: n + 10 * (weak == "part" and is_perturbed(x) and n > 0)
    )

    @pipeline.main
    def main(x):
        results = {}

        def work(n):
            time.sleep(0.004 * (2 - n if is_perturbed(x) else n))
            results[n] = part(x, n)

        threads = [threading.Thread(target=work, args=(n,)) for n in range(3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        return sorted(results.items())

    assert_culprit(run(pipeline, [1]), weak)


def test_four_times_the_items_take_few_more_runs_and_four_times_the_calls(pipeline, run):
    counts = Counter()

    @pipeline.watch(relations=[relations.detections()])
    def detector(x):
        found = [Detection((20 * n + x % 1, 0, 20 * n + 10, 10), "thing") for n in range(int(x))]
        return found[::-1] if is_perturbed(x) else found

    @pipeline.watch(relations=EQUAL)
    def classifier(x, left):
        counts["calls", int(x)] += 1
        return int(left) + is_perturbed(x)

    @pipeline.main
    def main(x):
        counts["runs", int(x)] += 1
        return sorted(classifier(x, one.box[0]) for one in detector(x))

    for items in (25, 100):
        assert_culprit(run(pipeline, [items]), "classifier")
    assert counts["runs", 100] < 1.5 * counts["runs", 25]
    assert counts["calls", 100] < 4.5 * counts["calls", 25]


@pytest.mark.parametrize("change", ["", "reordered", "reordered, lost"])
@pytest.mark.parametrize("how", ["in chunks", "in pairs"])
def test_calls_that_mix_reordered_items_are_not_blamed(how, change, pipeline, run):
    detector = pipeline.watch(name="detector", relations=[relations.detections()])(
        lambda x: FORMS["list"][0](found_in(x, change))
    )
    reader = pipeline.watch(name="reader", relations=EQUAL)(
        (lambda lefts: [round(left) + is_perturbed(left) * (not change) for left in lefts])
        if how == "in chunks"
        else lambda pair: (
            round(pair[0] + 100 * round(pair[1])) + is_perturbed(pair[0]) * (not change)
        )
    )

    @pipeline.main
    def main(x):
        lefts = [one.box[0] for one in detector(x)]
        if how == "in chunks":
            return sorted(reader(lefts[:2]) + reader(lefts[2:]))
        return sorted(reader(f) for f in permutations(lefts, 2))

    result = run(pipeline, [1, 2], [lambda x, severity, rng: x + 0.5 * (x == 1)])
    if change == "reordered":
        [reason] = result.pairs().query("status != 'scored'").reason
        assert "'reader' takes several items" in reason
    elif change and how == "in pairs":
        [reason] = result.pairs().query("status != 'scored'").reason
        assert "nothing shows which call is which" in reason
    else:
        assert_culprit(result, "detector" if change else "reader")

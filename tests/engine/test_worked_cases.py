"""Small pipelines whose α, shares and fixed_alone can be worked out by hand."""

from collections import Counter

import numpy as np
import pytest

import seta
from seta import Detection, relations

EQUAL = [relations.equal()]
THIRDS = [1 / 3] * 3


def jolt(sample, severity, rng):
    return {**sample, "jolted": True}


def define(*functions, **options):
    pipeline = seta.Pipeline("case", source="x")
    for function in functions:
        pipeline.component(**{"relations": EQUAL} | options.get(function.__name__, {}))(function)
    return pipeline


def named(name, function):
    function.__name__ = name
    return function


def steady(x):
    return x["value"]


def fragile(name):
    return named(name, lambda x: x["value"] + x["jolted"])


def vote(m1, m2, m3):
    return Counter([m1, m2, m3]).most_common(1)[0][0]


CAT, DOG = Detection((0, 0, 10, 10), "cat"), Detection((20, 0, 30, 10), "dog")
DETECTOR = {"relations": [relations.detections()]}


def losing_detector():
    return define(
        named("detector", lambda x: [CAT] if x["jolted"] else [CAT, DOG]),
        named("classifier", lambda detector: detector.label.upper()),
        named("verdict", lambda classifier: sorted(classifier)),
        detector=DETECTOR,
        classifier={"for_each": "detector"},
    )


def reordering_detector(reader):
    detector = named("detector", lambda x: [DOG, CAT] if x["jolted"] else [CAT, DOG])
    return define(detector, named("reader", reader), detector=DETECTOR)


CASES = {
    "1 a fault passed on": (
        define(fragile("a"), named("b", lambda a: a), named("c", lambda b: b)),
        ("any", THIRDS, [1, 0, 0], [1, 0, 0]),
    ),
    "2 two faults in a chain": (
        define(fragile("a"), named("b", lambda a, x: a + x["jolted"]), named("c", lambda b: b)),
        ("any", THIRDS, [0.5, 0.5, 0], [0, 0, 0]),
    ),
    "3 a vote lost": (
        define(fragile("m1"), fragile("m2"), named("m3", lambda x: steady(x)), vote),
        ("output", [1 / 3, 1 / 3, 0, 1 / 3], [0.5, 0.5, 0, 0], [1, 1, 0, 0]),
    ),
    "4 a vote won": (
        define(fragile("m1"), *(named(m, lambda x: steady(x)) for m in ("m2", "m3")), vote),
        ("output", [0] * 4, [0] * 4, [0] * 4),
    ),
    "5 drift within tolerance": (
        define(
            named("a", lambda x: x["value"] + 0.05 * x["jolted"]),
            named("b", lambda a: a > int(a)),
            a={"relations": [relations.close(abs=0.1)]},
        ),
        ("any", [0, 1], [0, 1], [0, 1]),
    ),
    "6 an ignored error": (
        define(fragile("a"), named("b", lambda a, x: x["jolted"])),
        ("output", [0.5, 0.5], [0, 1], [0, 1]),
    ),
    "7 a lost item": (losing_detector(), ("any", THIRDS, [1, 0, 0], [1, 0, 0])),
    "8 order ignored": (
        reordering_detector(lambda detector: len(detector)),
        ("any", [0, 0], [0, 0], [0, 0]),
    ),
    "9 order relied on": (
        reordering_detector(lambda detector: detector[0].label),
        ("any", [0, 1], [0, 1], [0, 1]),
    ),
    "11 errors that cancel": (
        define(fragile("a"), named("b", lambda a, x: x["value"] + x["jolted"] - a)),
        ("any", [1, 0], [0.5, 0.5], [0, 0]),
    ),
}


def nudge(sample, severity, rng):
    return {**sample, "nudged": True}


def run_case(name, workspace, samples=8, perturbations=(jolt,)):
    values = [{"value": index, "jolted": False} for index in range(samples)]
    pipeline = next(case for title, (case, _) in CASES.items() if title.startswith(f"{name} "))
    return seta.run(pipeline, values, perturbations, severities=[1], workspace=workspace)


def assert_scores(run, failure, alpha, share, fixed_alone):
    assert list(run.attribution(failure).alpha) == pytest.approx(alpha)
    assert list(run.causes(failure).share) == pytest.approx(share)
    assert list(run.causes(failure).fixed_alone) == pytest.approx(fixed_alone)


@pytest.mark.parametrize("title", CASES)
def test_worked_case(title, tmp_path):
    assert_scores(run_case(title.split()[0], tmp_path), *CASES[title][1])


def test_a_lost_item_under_a_flip_is_still_the_detectors_fault(tmp_path):
    def detector(x):
        found = []
        for channel in range(2 if x[0, 0, 2] else 1):
            rows, columns = np.nonzero(x[..., channel])
            found.append(Detection((columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)))
        return found

    def classifier(x, detector):
        x0, y0, x1, y1 = map(int, detector.box)
        return x[y0:y1, x0:x1].mean(axis=(0, 1)).tolist()

    image = np.zeros((40, 64, 3), np.uint8)
    image[5:15, 4:14, 0] = image[20:30, 20:30, 1] = image[0, 0, 2] = 255
    pipeline = define(
        detector,
        classifier,
        named("verdict", lambda classifier: sorted(classifier)),
        detector=DETECTOR,
        classifier={"for_each": "detector"},
    )
    run = seta.run(pipeline, [image], ["flip"], [1], workspace=tmp_path)
    assert_scores(run, "any", THIRDS, [1, 0, 0], [1, 0, 0])
    assert list(run.calls().status) == ["violated", "ok", "missing", "violated"]


def test_a_masked_violation_is_marked_and_names_no_culprit(tmp_path):
    run = run_case(4, tmp_path)
    violating = run.calls().query("status != 'ok'")
    assert set(violating.component) == {"m1"}
    assert violating.masked.all()
    assert run.advice("output").verdict == "nothing failed"
    assert run.advice("output").components == ()
    assert run.advice("any").components == ("m1",)


def test_origins_tell_own_errors_from_inherited_ones(tmp_path):
    calls = run_case(2, tmp_path).calls()
    assert calls.groupby("component").origin.agg(set).to_dict() == {
        "a": {"own"},
        "b": {"own"},
        "c": {"inherited"},
    }


def test_what_if_interactions_and_cut_sets(tmp_path):
    both, either = run_case(2, tmp_path), run_case(3, tmp_path)
    assert [both.failure_rate(hardened=h).value for h in ([], ["a"], ["a", "b"])] == [1, 1, 0]
    assert both.interactions().loc["a", "b"] == pytest.approx(1)
    assert list(both.cut_sets().components) == [("a",), ("b",)]
    assert either.interactions("output").loc["m1", "m2"] == pytest.approx(-1)
    assert list(either.cut_sets("output").components) == [("m1", "m2")]


def test_own_rate_counts_a_fault_that_another_was_hiding(tmp_path):
    rates = run_case(11, tmp_path).component_rates()
    assert list(rates.violation_rate) == [1, 0]
    assert list(rates.own_rate) == [1, 1]


@pytest.mark.parametrize(
    ("case", "failure", "verdict", "components", "phrase"),
    [
        (1, "any", "fix", ("a",), "calls are inherited"),
        (2, "any", "fix together", ("a", "b"), "no single fix"),
        (3, "output", "either", ("m1", "m2"), "the same pairs"),
        (5, "any", "fix", ("b",), "may be too loose"),
        (6, "output", "fix", ("b",), "α ranks a as high"),
    ],
)
def test_advice(case, failure, verdict, components, phrase, tmp_path):
    advice = run_case(case, tmp_path, 12, [jolt, nudge]).advice(failure)
    assert (advice.verdict, advice.components) == (verdict, components)
    assert phrase in str(advice)


def test_where_no_answer_holds_it_cannot_tell_a_culprit_from_a_relay(tmp_path):
    advice = run_case(1, tmp_path).advice()
    assert (advice.verdict, advice.components) == ("between", ("b", "c", "a"))
    assert "Too few answers hold" in advice.headline


def test_three_samples_settle_nothing(tmp_path):
    advice = run_case(1, tmp_path, samples=3).advice()
    assert (advice.verdict, advice.components, advice.leaders) == ("undecided", (), tuple("bca"))
    assert advice.more_samples > 0

"""What a fault does to a call, what it costs, and what is refused."""

import time
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest

import seta
from seta import SetaError, relations
from seta.faults import outputs


def rows(run, **options):
    return run.fault_effects(**options).set_index(["component", "fault"])


def rag(pipeline, calls=None):
    calls = Counter() if calls is None else calls

    @pipeline.component
    def rewrite(x):
        calls["rewrite"] += 1
        return f"question number {x}"

    @pipeline.component(relations=[lambda clean, perturbed: clean[0] == perturbed[0]])
    def retrieve(rewrite):
        calls["retrieve"] += 1
        return [f"{rewrite} passage {n}" for n in range(5)]

    @pipeline.component(abstains=lambda answer: answer is None)
    def answer(retrieve):
        return retrieve[0] if retrieve else "a guess"

    return pipeline


def test_the_advice_leads_with_a_silent_fault_and_blames_nobody(inject, pipeline):
    run = inject(rag(pipeline), ["raises@retrieve", "cut_short@retrieve", "empty@retrieve"])

    advice = run.advice()
    assert advice.headline == (
        "When retrieve finds nothing, 100% of answers change with no sign. Nothing after it checks."
    )
    assert (advice.verdict, advice.components) == ("guard", ())
    table = rows(run)
    assert table.loc[("retrieve", "raises")].flagged == 1
    assert table.loc[("retrieve", "cut_short")].tolerated == 1
    assert table.stopped_at.dropna().to_dict() == {("retrieve", "cut_short"): "answer"}
    assert 0.2 < table.silent_low.iloc[0] < 0.7


def test_weights_rank_by_risk(inject, pipeline):
    run = inject(rag(pipeline), ["empty@retrieve", "swapped@rewrite", "raises@retrieve"])
    weights = {"empty@retrieve": 0.01, "swapped@rewrite": 0.2, "raises@retrieve": 0.9}

    assert run.fault_effects(weights=weights).risk.tolist() == [0.2, 0.01, 0]
    assert run.advice(weights=weights).headline.startswith("When rewrite gives another sample's")
    with pytest.raises(SetaError, match="no fault 'empty@retreive'"):
        run.fault_effects(weights={"empty@retreive": 1})


def test_no_figure_on_perturbations_has_these_pairs(inject, pipeline):
    def nudge(x, severity, rng):
        return x + (x % 2) / 2

    options = {"perturbations": [nudge], "severities": [1, 5]}
    without, beside = inject(rag(pipeline), None, **options), inject(pipeline, "all", **options)

    for table in ("attribution", "causes", "pairs", "component_rates", "cut_sets"):
        assert getattr(beside, table)().equals(getattr(without, table)()), table
    costs = {"calls": 0, "seconds": 0}
    assert beside.metrics() | costs == without.metrics() | costs
    assert beside.health() == without.health()
    assert str(beside.advice()).endswith(str(without.advice()))
    assert str(beside.advice()).startswith("When ")
    weights = {"nudge": 1, "empty@retrieve": 0.1}
    assert beside.failure_rate(weights=weights) == without.failure_rate(weights={"nudge": 1})


def test_nothing_before_the_faulty_part_is_called_again(inject):
    counts = {}
    for faults in ("raises@retrieve", "all@retrieve"):
        counts[faults] = calls = Counter()
        inject(rag(seta.Pipeline("rag", source="x"), calls), faults, range(30))

    # The first sample borrows from the last, which is traced once more for that.
    assert counts["all@retrieve"]["rewrite"] == counts["raises@retrieve"]["rewrite"] + 1 < 40


def test_what_does_not_suit_is_left_out_of_all_and_refused_by_name(inject, pipeline):
    pipeline.component(lambda x: x * 2, name="double")
    pipeline.component(lambda double: double + 1, name="total")

    assert set(rows(inject(pipeline, "all")).loc["double"].index) == {"raises", "swapped", "stale"}
    with pytest.raises(SetaError, match="'empty' does not suit 'double', which gives a number"):
        inject(pipeline, "empty@double")


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ("emtpy@retrieve", "no fault 'emtpy'.*empty"),
        ("empty@retreive", "no component 'retreive'"),
        ("empty@", "names no component"),
        ("empty@retrieve:9", "no severity"),
        ("raises(Nope)@retrieve", "built-in errors"),
        ("fog+empty@retrieve", "suits images"),
        ([len], "seta.fault"),
        (
            [seta.fault("retrieve", lambda o, s, r: o), seta.fault("retrieve", lambda o, s, r: [])],
            "Two different",
        ),
    ],
)
def test_a_slip_names_its_cause(inject, pipeline, asked, message):
    with pytest.raises(SetaError, match=message):
        inject(rag(pipeline), asked)


def test_a_part_that_a_sample_never_reaches_counts_in_no_rate(inject, pipeline):
    pipeline.component(lambda x: x, name="route")
    pipeline.component(lambda route: [route], name="rare", when=lambda route: route == 2)
    pipeline.component(lambda route: [route], name="never", when=lambda route: route == 9)
    pipeline.component(lambda rare, never: len(rare or ()), name="count")

    run = inject(pipeline, "empty@rare,empty@never")

    assert rows(run)[["pairs", "silent"]].to_dict("index") == {
        ("rare", "empty"): {"pairs": 1, "silent": 1}
    }
    assert "No fault hit a call of never." in [one.seen for one in run.health()]


def test_severity_is_the_share_of_calls_or_items(inject, pipeline):
    seen = []
    pipeline.component(lambda x: [x * 100 + n for n in range(50)], name="find")
    pipeline.component(lambda find: [find], name="read", for_each="find")

    @pipeline.component
    def count(read):
        seen.append(sum(map(len, read)))
        return seen[-1]

    inject(pipeline, "drops_items@find:1,drops_items@find:4", [1])
    assert set(seen) == {50, 40, 10}
    seen.clear()
    inject(pipeline, "empty@read:1", range(6))
    assert 36 < np.mean([left for left in seen if left < 50]) < 44


def test_stale_gives_each_call_the_result_before_its_own(inject, pipeline):
    seen = []
    pipeline.component(lambda x: [x, x + 1, x + 2], name="frames")
    pipeline.component(lambda frames: frames * 10, name="read", for_each="frames")
    pipeline.component(lambda read: seen.append(read) or read, name="whole")

    inject(pipeline, "stale@read", [1, 5])

    assert [70, 10, 20] in seen
    assert [30, 50, 60] in seen


class Throttled(Exception):
    def __init__(self, message, *, status_code):
        super().__init__(message)
        self.status_code = status_code


def test_an_injected_error_is_the_codes_to_retry_and_never_ours(inject, pipeline, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: pytest.fail("It slept"))

    @pipeline.watch(retry_on=TimeoutError)
    def search(x):
        return [x]

    @pipeline.watch(retry_on=TimeoutError)
    def tool(x):
        for _ in range(3):
            try:
                return search(x)
            except ConnectionError:
                continue
        return []

    pipeline.main(lambda x: tool(x), name="ask", retry_on=TimeoutError)
    limited = seta.fault("search", Throttled("slow down", status_code=429))
    now_and_then = seta.fault("search", ConnectionError, severity=1)

    table = rows(inject(pipeline, ["raises@search", limited, now_and_then], range(40))).loc[
        "search"
    ]

    assert table.flagged[["raises", "raises(Throttled)"]].tolist() == [1, 1]
    assert table.tolerated["raises(ConnectionError)"] > 0.7
    assert table.stopped_at.dropna().to_dict() == {"raises(ConnectionError)": "tool"}


def test_a_loop_over_fewer_items_is_judged_though_its_calls_do_not_align(inject, pipeline):
    find = pipeline.watch(lambda x: [x, x + 1, x + 2, x + 3, x + 4], name="find")
    read = pipeline.watch(lambda place, of: place / of, name="read")

    @pipeline.main
    def total(x):
        found = find(x)
        return sum(read(item, len(found)) for item in found)

    assert rows(inject(pipeline, "drops_items@find:2")).pairs.tolist() == [4]


def test_a_fallback_is_tested_on_the_very_sample_that_the_perturbation_gives(inject):
    pipeline, seen = seta.Pipeline("fallback", source="text"), []
    model = pipeline.watch(lambda text: "yes", name="model")

    @pipeline.main
    def decide(text):
        try:
            return model(text)
        except TimeoutError:
            seen.append(text)
            return "yes" if text.startswith("please refund my order") else "no"

    texts = [f"please refund my order {n}" for n in range(4)]
    run = inject(pipeline, ["raises@model", "typos:5+raises@model"], texts)

    assert rows(run).silent.to_dict() == {
        ("model", "keyboard_typos:5+raises"): 1,
        ("model", "raises"): 0,
    }
    assert {seta.perturb(text, "typos:5") for text in texts} <= set(seen)
    assert "times out under keyboard_typos:5" in run.advice().headline


def test_a_perturbation_of_one_field_of_an_output(inject, pipeline):
    seen = []
    pipeline.component(lambda x: {"id": "line one", "text": "total due is forty"}, name="ocr")
    pipeline.component(lambda ocr: seen.append(ocr) or ocr["text"], name="parse")

    assert rows(inject(pipeline, "typos@ocr.text:5")).silent.tolist() == [1]
    assert {one["id"] for one in seen} == {"line one"}
    with pytest.raises(SetaError, match=r"keyboard_typos@ocr\.FIELD"):
        inject(pipeline, "typos@ocr")


def test_a_run_is_resumed_and_extended_and_the_same_on_two_workers(inject, pipeline):
    faults = ["swapped@rewrite", "adds_items@retrieve"]
    whole = inject(rag(pipeline), [*faults, "empty@retrieve"], range(8), workers=2)
    stopped = inject(pipeline, faults, range(8), max_calls=20)
    assert stopped.status == "stopped"

    seta.resume(stopped, pipeline, range(8), max_calls=1000)
    seta.resume(stopped, pipeline, range(8), inject="empty@retrieve")

    assert stopped.fault_effects().equals(whole.fault_effects())
    with pytest.raises(SetaError, match="no further perturbations"):
        seta.resume(stopped, pipeline, range(8), [lambda x, severity, rng: x])


def test_abstains_belongs_on_the_answer(inject, pipeline):
    pipeline.component(lambda x: [x], name="find", abstains=lambda found: not found)
    pipeline.component(lambda find: find, name="show", relations=[relations.equal()])

    with pytest.raises(SetaError, match="Move it to show"):
        inject(pipeline, "all")


@dataclass(frozen=True)
class Found:
    query: str
    passages: list


def test_outputs_keep_their_type_and_their_columns_together():
    rng = np.random.default_rng(0)
    columns = {"boxes": np.arange(20.0).reshape(5, 4), "labels": [0, 1, 2, 3, 4], "size": (4, 4)}
    others = {"boxes": columns["boxes"] + 20, "labels": [5, 6, 7, 8, 9]}

    for changed, count in (
        (outputs.with_fewer_items(columns, 2, rng), 3),
        (outputs.with_more_items(columns, others, 2, rng), 7),
    ):
        assert (changed["boxes"][:, 0] / 4).tolist() == changed["labels"]
        assert (len(changed["labels"]), changed["size"]) == (count, (4, 4))
    assert outputs.emptied(columns)["boxes"].shape == (0, 4)
    assert outputs.emptied(Found("why", ["a"])) == Found("why", [])
    assert outputs.emptied((["a"], [0.9])) == ([], [])
    assert [outputs.emptied(one) for one in ("a", b"a", ("a",), {1}, {"a": 1})] == [
        "", b"", (), set(), {},
    ]  # fmt: skip
    assert outputs.cut_short("abcd") == "ab"
    assert not outputs.emptied(np.ones((4, 4, 3), np.uint8)).any()


@pytest.mark.parametrize("form", ["graph", "plain"])
def test_what_a_random_part_changes_by_chance_is_not_silent(form, tmp_path):
    pipeline, service = seta.Pipeline("chance", source="x"), np.random.default_rng(0)
    declare = pipeline.component if form == "graph" else pipeline.watch
    find = declare(name="find")(lambda x: [x, x])
    reply = declare(name="reply")(lambda find: (find[:1], bool(service.random() < 0.25)))
    if form == "plain":
        pipeline.main(name="main")(lambda x: reply(find(x)))
    run = seta.run(
        pipeline, range(150), inject=["cut_short@find", "empty@find"], workspace=tmp_path
    )
    silent = rows(run).silent["find"]
    assert silent["cut_short"] < 0.15 and silent["empty"] == 1


def test_nothing_failed_is_said_of_the_perturbations_alone(tmp_path):
    pipeline = seta.Pipeline("sturdy", source="x")
    pipeline.component(name="find")(lambda x: [int(x)])
    pipeline.component(name="count")(lambda find: len(find))
    nudge = [lambda x, severity, rng: x + 0.5]
    advice = seta.run(
        pipeline, range(4), nudge, [5], inject=["empty@find"], workspace=tmp_path
    ).advice()
    assert "100% of answers change" in advice.on_faults[0]
    assert advice.headline.startswith("Under the perturbations, nothing failed")

"""With no definition of failure given, the final answer decides, and then the components."""

import pytest

import seta
from seta import relations
from seta.analysis import results_of
from seta.analysis.compare.comparison import changed_rows

EQUAL = [relations.equal()]


def nudge(sample, severity, rng):
    return sample + 0.5


def failing(verdict):
    return [check.name for check in verdict.checks if not check.passed]


@pytest.fixture
def run_of(tmp_path):
    """`reader` hands every nudge on. `side` and the last step err on the samples given."""

    def make(last=(), side=(), wrong=(), cleaner=False, name="last", relation=None, labels=False):
        pipeline = seta.Pipeline("steps", source="x")
        pipeline.component(name="reader", relations=EQUAL)(lambda x: x)
        pipeline.component(name="side", relations=EQUAL)(lambda x: x - 0.5 in side)

        def answer(value):
            return -1 if int(value) in wrong else int(value) + (value - 0.5 in last)

        declared = pipeline.component(
            name=name,
            output=True,
            relations=[relation] if relation else EQUAL,
            correct=lambda a, b: a == b,
        )
        if cleaner:
            pipeline.component(name="cleaner", relations=[relations.close(abs=0.01)])(
                lambda reader: reader // 1 + reader % 1 / 10
            )
            declared(lambda cleaner: answer(cleaner))
        else:
            declared(lambda reader: answer(reader))
        samples = [seta.Sample(n, label=n if labels else None) for n in range(60)]
        return seta.run(pipeline, samples, [nudge], [1], workspace=tmp_path)

    return make


def test_changed_answers_count_although_an_earlier_part_violates_in_every_pair(run_of):
    steady, fragile = run_of(), run_of(last=range(15))
    worse = seta.compare(steady, fragile)
    assert (worse.verdict, worse.failure, worse.overall.broken) == ("worse", "output", 15)
    assert seta.compare(fragile, steady).verdict == "better"
    assert failing(seta.gate(fragile, baseline=steady)) == ["no regression"]
    assert seta.compare(steady, fragile, failure="any").verdict == "unclear"


def test_components_decide_where_the_answer_does_not(run_of):
    steady, fragile = run_of(), run_of(side=range(15))
    found = seta.compare(steady, fragile)
    assert (found.verdict, found.reason, list(found.moved)) == ("worse", "inside only", ["side"])
    assert seta.compare(fragile, steady).verdict == "better"
    assert failing(seta.gate(fragile, baseline=steady)) == ["no regression inside"]
    assert seta.gate(fragile, baseline=steady, failure="output")


def test_a_better_answer_outweighs_a_worse_component(run_of):
    before, after = run_of(last=range(15)), run_of(side=range(30))
    found, verdict = seta.compare(before, after), seta.gate(after, baseline=before)
    assert found.verdict == "better" and "side (0% to 50%) is out of spec more" in found.headline
    assert verdict and "WARN  no regression inside" in str(verdict)


def test_labels_outweigh_steadiness(run_of):
    """A wrong answer that never changes fails no pair."""
    before, after = run_of(wrong=range(40), labels=True), run_of(last=range(10), labels=True)
    found = seta.compare(before, after)
    assert (found.verdict, found.overall.verdict) == ("better", "worse")
    assert seta.gate(after, baseline=before)
    assert not seta.gate(after, baseline=before, failure="output")
    assert seta.compare(before, run_of(labels=True)).verdict == "better"


def test_an_added_part_takes_only_its_own_figures_out(run_of):
    before, after = run_of(last=range(25)), run_of(last=range(25), cleaner=True)
    found = seta.compare(before, after)
    assert (found.verdict, found.overall.after) == ("better", 0)
    assert list(found.components) == ["reader", "side", "last"]
    assert seta.gate(after, baseline=before)
    assert changed_rows(results_of(after), results_of(before), "output", "fixed").sum() == 25


def test_a_renamed_last_step_still_gives_the_answer(run_of):
    found = seta.compare(run_of(), run_of(last=range(15), name="renamed"))
    assert (found.verdict, found.caveats) == ("worse", ())


def test_an_answer_under_another_relation_is_judged_by_labels_or_not_at_all(run_of):
    loosened = {"last": range(15), "relation": relations.close(abs=2)}
    assert failing(seta.gate(run_of(**loosened), baseline=run_of())) == ["baseline"]
    before, after = run_of(labels=True), run_of(**loosened, labels=True)
    found = seta.compare(before, after)
    assert (found.verdict, found.failure, found.overall.broken) == ("worse", "wrong", 15)
    changed = {
        (one.run == found.name, one.component): one.changed
        for one in seta.compare_fixes(before, [after]).standings
    }
    assert changed[True, None] is changed[True, "last"] is None and changed[True, "reader"]


def test_a_relation_loosened_in_its_own_code_is_another_relation(run_of):
    strict, same, loose = (
        relations.custom(measure, at_most=0, name="gap")
        for measure in (
            lambda a, b: abs(a - b),
            lambda a, b: abs(a - b),
            lambda a, b: abs(a - b) // 2,
        )
    )
    before = run_of(relation=strict)
    assert seta.gate(run_of(relation=same), baseline=before)
    assert failing(seta.gate(run_of(range(15), relation=loose), baseline=before)) == ["baseline"]

import json

import numpy as np
import pytest

import seta
from seta import relations
from seta.analysis.compare.common_pairs import pair_up
from seta.analysis.compare.comparison import changed_rows, compare, results_of
from seta.analysis.triage.selection import Selection
from seta.pair_filters import selected_rows
from seta_dash.charts.changes import changed_pairs


def checks(comparison, blocks=True):
    return {caveat.check for caveat in comparison.caveats if caveat.blocks == blocks}


def test_fixed_and_broken_pairs_are_counted_and_found_again(numbers):
    before, after = numbers(fog_breaks=range(20)), numbers(fog_breaks=[0, 1], snow_breaks=[39])
    found = compare(before, after)
    overall = found.overall
    assert (overall.pairs, overall.fixed, overall.broken) == (160, 36, 2)
    assert (overall.before, overall.after) == (40 / 160, 6 / 160)
    assert (
        overall.difference.low < overall.difference.value == -34 / 160 < overall.difference.high < 0
    )
    assert (found.verdict, found.caveats) == ("better", ())
    assert [s.verdict for s in found.perturbations.values()] == ["better", "unclear"]
    old, new = results_of(before), results_of(after)
    assert set(new.table.sample[changed_rows(new, old, "any", "fixed")]) == set(range(2, 20))
    assert set(new.table.sample[changed_rows(new, old, "any", "broken")]) == {39}
    for mark in changed_pairs(found, before.path.stem):
        assert (
            selected_rows(Selection.from_params(mark.selection.to_params()), new, "any").sum()
            == mark.pairs
        )


def test_a_run_against_itself_changes_nothing(numbers):
    run = numbers(fog_breaks=range(9))
    found = compare(run, run)
    assert (found.verdict, found.overall.p_value) == ("unclear", 1)
    share = found.components["reader"]["share"]
    assert (share.before, share.difference.value) == (1, 0)
    # Nine samples fail, and a tenth could have gone either way.
    assert (share.difference.low, share.difference.high) == (-0.1, 0.1)


def test_the_room_is_of_one_sample_also_when_samples_are_resampled_in_groups(numbers):
    run = numbers(fog_breaks=range(1000), samples=range(1000), severities=[1])
    change = compare(run, run).components["reader"]["share"].difference
    assert (change.low, change.high) == pytest.approx((-1 / 1001, 1 / 1001))


def test_alpha_and_share_are_those_of_each_run(tmp_path):
    def make(first, second):
        pipeline = seta.Pipeline("two", source="x")

        @pipeline.component(relations=[relations.equal()])
        def a(x):
            return x % 1 > 0 and x < first

        @pipeline.component(relations=[relations.equal()])
        def b(x, a):
            return a or (x % 1 > 0 and x > second)

        nudge = [lambda sample, severity, rng: sample + 0.5]
        return seta.run(pipeline, range(100), nudge, [1], workspace=tmp_path)

    before, after = make(60, 80), make(10, 80)
    found = compare(before, after).components
    for measure, table in (("alpha", seta.Run.attribution), ("share", seta.Run.causes)):
        for name, changes in found.items():
            change = changes[measure]
            expected = [table(run).loc[name, measure] for run in (before, after)]
            assert [change.before, change.after] == pytest.approx(expected)
            assert change.difference.low < expected[1] - expected[0] < change.difference.high
    assert found["a"]["share"].difference.high < 0 < found["b"]["share"].difference.low


def test_a_run_with_no_failure_has_no_alpha_to_compare(numbers):
    alpha = compare(numbers(fog_breaks=range(9)), numbers()).components["reader"]["alpha"]
    assert (alpha.before, alpha.after, alpha.difference) == (0.5, None, None)


def test_samples_are_paired_by_content_and_conditions_by_name(numbers):
    before = numbers(fog_breaks=range(10), samples=range(30))
    named = [seta.Sample(n, id=f"n{n}") for n in reversed(range(5, 40))]
    found = compare(before, numbers(fog_breaks=range(10), samples=named, severities=[3, 4]))
    assert (found.samples, found.overall.pairs) == (25, 50)
    assert (found.overall.before, found.overall.fixed, found.overall.broken) == (0.1, 0, 0)
    assert (checks(found), checks(found, blocks=False)) == (set(), {"partial"})


def test_equal_samples_are_told_apart_by_their_meta(tmp_path):
    pipeline = seta.Pipeline("context", source="x")

    @pipeline.component(relations=[relations.equal()])
    def reader(x, meta):
        return x * meta["gain"]

    samples = [seta.Sample(1, id=f"a{gain}", meta={"gain": gain}) for gain in (0, 1)]
    again = [seta.Sample(1, id=f"b{gain}", meta={"gain": gain}) for gain in (1, 0)]
    nudge = [lambda sample, severity, rng: sample + 1]
    runs = [seta.run(pipeline, data, nudge, [1], workspace=tmp_path) for data in (samples, again)]
    overall = compare(*runs).overall
    assert (overall.pairs, overall.fixed, overall.broken) == (2, 0, 0)


def test_runs_that_over_sampled_other_samples_are_weighted_back(tmp_path):
    """One run seeks out multiples of 10, which all fail; the other seeks out those ending in 1."""

    def make(rare):
        pipeline = seta.Pipeline("routed", source="x")

        @pipeline.component(relations=[relations.equal()])
        def router(x):
            return int(x) % 10 if x % 10 != 0.5 else -1

        @pipeline.component(when=lambda router: router == rare, relations=[relations.equal()])
        def head(router):
            return router

        nudge = [lambda sample, severity, rng: sample + 0.5]
        return results_of(
            seta.run(pipeline, range(1000), nudge, [1], workspace=tmp_path, limit=100)
        )

    zeros, ones = make(0), make(1)
    for before, after in ((zeros, zeros), (zeros, ones), (ones, zeros)):
        assert compare(before, after, failure="any").overall.before == pytest.approx(0.1, abs=0.04)
    assert zeros.table.failed("any").mean() >= 0.3
    assert compare(zeros, zeros).overall.after == pytest.approx(
        seta.open_run(zeros.header.path).failure_rate().value
    )
    # The zeros that both runs hold are no longer over-sampled, so they need their weight back.
    common = pair_up(ones, zeros, "any").after
    assert common.weight[common.sample % 10 == 0].min() > 2 * zeros.table.weight.min()


@pytest.mark.parametrize(
    ("options", "check"),
    [
        ({"samples": range(100, 140)}, "data"),
        ({"samples": [*range(10), *range(100, 130)]}, "data"),
        ({"severities": [2]}, "conditions"),
    ],
)
def test_it_says_why_runs_are_incomparable(numbers, options, check):
    found = compare(numbers(fog_breaks=range(20)), numbers(**options))
    assert (found.verdict, checks(found)) == ("incomparable", {check})


@pytest.mark.parametrize("failure", [None, "any", "output"])
def test_a_changed_inner_relation_takes_only_that_component_out(numbers, failure):
    found = compare(numbers(range(20)), numbers(relation=relations.close(abs=2)), failure=failure)
    assert (found.verdict, list(found.components)) == ("better", ["double"])
    assert (checks(found), checks(found, blocks=False)) == (set(), {"relations"})


def test_other_perturbed_samples_block_it_unless_they_are_few(numbers):
    def differing(below):
        def fog(sample, severity, rng):
            return sample + severity / 10 + 0.01 * (sample < below)

        return numbers(perturbations=[fog])

    before = differing(0)
    assert checks(compare(before, differing(40))) == {"perturbed samples"}
    few = compare(before, differing(2))
    assert (checks(few), few.overall.pairs) == (set(), 76)
    assert "4 of 80 perturbed samples differ" in str(few)


def test_another_corruption_back_end_is_named(pictures):
    found = compare(pictures(), pictures(corruptions="library"))
    assert checks(found) == {"corruptions"}


def test_one_sample_gives_no_verdict(numbers):
    found = compare(numbers(samples=[0]), numbers([0], [0], samples=[0]))
    assert (found.verdict, found.overall.difference.low) == ("unclear", -1)
    assert np.isclose(found.overall.after, 1)


def test_the_command_prints_text_json_and_markdown(numbers, command):
    numbers(fog_breaks=range(20), name="old"), numbers(name="new")
    status, text = command("compare", "old", "new")
    assert status == 0 and "Better: changed answers went from 25% to 0%" in text
    assert json.loads(command("compare", "old", "new", "--json")[1])["overall"]["fixed"] == 40
    assert "| All pairs | 25% | 0% |" in command("compare", "old", "new", "--markdown")[1]
    status, text = command("compare", "old", "nwe")
    assert status == 2 and "Did you mean 'new'" in text


def test_runs_of_one_name_are_told_apart_by_their_files(numbers, tmp_path):
    run, baseline = numbers(), numbers().path.rename(tmp_path / "baseline.seta")
    found = seta.compare_fixes(baseline, [run])
    assert found.baseline == "numbers (baseline)"
    assert list(found.comparisons) == [f"numbers ({run.path.stem[-4:]})"]

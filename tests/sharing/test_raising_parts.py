"""A model that is down behind a fallback, against an exception that is an ordinary outcome."""

import sqlite3
from contextlib import closing

import pytest

import seta
from seta.analysis import load_pair, results_of
from seta.handover import export_run
from seta_dash.panels.calls import status_of
from seta_dash.panels.trace import calls_to_show


def nudge(sample, severity, rng):
    return sample + 0.5


@pytest.fixture
def run_of(tmp_path):
    """`model` raises on the samples in `raising`, and errs on the perturbed ones in `weak`."""

    def make(raising=(), weak=(), error=ConnectionError, **options):
        pipeline = seta.Pipeline("guarded", source="x")

        @pipeline.watch
        def model(x):
            if int(x) in raising:
                raise error("no answer")
            return int(x) + (x % 1 > 0 and int(x) in weak)

        @pipeline.main
        def main(x):
            try:
                return model(x)
            except error:
                return -int(x)

        return seta.run(pipeline, range(40), [nudge], [1], workspace=tmp_path / "runs", **options)

    return make


def test_a_call_that_raised_on_both_sides_is_recorded_and_is_no_violation(run_of):
    run = run_of(raising=[3])
    for stored_as in ("raised", "ok"):
        calls = run.calls().query("status != 'ok'")
        assert calls[["component", "status", "masked"]].values.tolist() == [
            ["model", "raised", False]
        ]
        assert calls.origin.isna().all() and run.failure_rate().value == 0
        detail = load_pair(results_of(run).header, calls.pair.iloc[0])
        assert status_of(detail.calls[0]) == ("!", "raised on both sides")
        assert not detail.masked and calls_to_show(detail) == [0, 1]
        with closing(sqlite3.connect(run.path)) as stored, stored:
            assert stored.execute("SELECT status FROM calls WHERE error NOT NULL").fetchall() == [
                (stored_as,)
            ]
            # As earlier formats have it.
            stored.execute("UPDATE calls SET status = 'ok'")


@pytest.mark.parametrize("private", [False, True])
def test_the_advice_leads_with_a_model_that_is_down(run_of, private):
    advice = run_of(raising=range(40), private=private).advice()
    assert advice.verdict == "undecided"
    assert advice.headline.startswith("model raised in 100% of its calls on clean input")
    assert "ConnectionError" in advice.headline


def test_a_culprit_is_still_named_after_a_common_exception(run_of):
    advice = run_of(raising=range(20), weak=range(20, 40)).advice()
    assert advice.headline.startswith("model raised in 50%") and advice.components == ("model",)


def test_an_ordinary_outcome_is_only_mentioned(run_of):
    run = run_of(raising=range(10), weak=range(20, 40), error=KeyError)
    assert run.advice().headline == "Fix model first."
    assert "model raised in 25%" in run.advice().reasons[0]
    assert "raises when clean" in [finding.check for finding in run.health()]
    assert seta.gate(run, max_failure_rate=0.5)
    fixed = run_of(raising=range(10), error=KeyError)
    assert seta.compare(run, fixed).verdict == "better" and seta.gate(fixed, baseline=run)


def failing(verdict):
    return [check.name for check in verdict.checks if not check.passed]


def test_a_model_that_is_down_fails_the_gate_stripped_or_not(run_of, tmp_path):
    before, down = run_of(weak=range(20)), run_of(raising=range(40))
    for run in (down, export_run(down, tmp_path / "bare.seta", strip=True)):
        found = seta.compare(before, run)
        assert (found.verdict, found.overall.verdict) == ("worse", "better")
        assert "Better" not in str(seta.gate(run, baseline=before))
        assert failing(seta.gate(run, max_failure_rate=0.2)) == ["raised calls"]
        assert failing(seta.gate(run, baseline=before)) == ["raised calls", "newly raising"]


def test_an_outage_on_some_samples_fails_against_a_baseline(run_of):
    verdict = seta.gate(run_of(raising=range(10)), baseline=run_of())
    assert failing(verdict) == ["newly raising"] and "In the baseline it was 0%" in str(verdict)


def test_a_common_ordinary_outcome_can_be_allowed(run_of, command):
    run_of(raising=range(30), error=KeyError, name="cache")
    status, text = command("gate", "cache", "--max-failure-rate", "10%")
    assert status == 1 and "--max-raised" in text
    assert command("gate", "cache", "--max-raised", "75%")[0] == 0

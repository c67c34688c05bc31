"""Runs that stop once the advice is settled."""

import json

import pytest
from typer.testing import CliRunner

import seta
from benchmarks.settled_ties import TIES, population, tie_trials
from seta import relations
from seta.execution.sampling import shuffled
from seta.store.header import read_header
from seta_dash.cli import app


def dirt(sample, severity, rng):
    return sample[0], severity


def dust(sample, severity, rng):
    return sample[0], -severity


def two_parts(first, second, masked=False):
    """Each errs on that many samples in 100. The data are sorted, so order would mislead."""
    pipeline = seta.Pipeline("two", source="x")

    @pipeline.component(relations=[relations.equal()])
    def a(x):
        return x[1] > 0 and x[0] >= 400 - 4 * first

    @pipeline.component(relations=[relations.equal()])
    def b(x):
        return (x[1] > 0 and x[0] < 4 * second) or (x[1] < 0 and x[0] < 400 - 4 * first)

    @pipeline.component(relations=[relations.equal()])
    def answer(a, b):
        return (a or b) and not masked

    return pipeline


SAMPLES = [(n, 0) for n in range(400)]


def settle(pipeline, folder, samples=SAMPLES, **options):
    return seta.run(pipeline, samples, [dirt], [1], workspace=folder, until_settled=True, **options)


def samples_of(run):
    return run.pairs()["sample"].nunique()


def test_a_clear_winner_stops_early_as_a_finished_run_that_says_why(tmp_path):
    run = settle(two_parts(40, 10), tmp_path)
    header, used = read_header(run.path), samples_of(run)
    assert (run.status, run.advice().components) == ("finished", ("a",))
    assert header.done == used < 130
    assert f"stopped after {used} of 400 samples" in str(run.advice())
    assert f"0 of {used} (0.0%)" in str(verdict := seta.gate(run, max_failure_rate=0.9)) and verdict
    same = seta.run(two_parts(40, 10), SAMPLES, [dirt], [1], workspace=tmp_path, limit=used)
    assert run.attribution().equals(same.attribution())


def test_workers_stop_at_the_same_sample(tmp_path):
    runs = [settle(two_parts(40, 10), tmp_path, workers=workers) for workers in (1, 2)]
    assert set(runs[0].pairs()["sample"]) == set(runs[1].pairs()["sample"])


@pytest.mark.parametrize("pipeline", [two_parts(20, 20), two_parts(40, 0, masked=True)])
def test_a_tie_or_a_fault_that_changes_no_answer_uses_every_sample(tmp_path, pipeline):
    run = settle(pipeline, tmp_path, limit=200)
    assert (run.status, samples_of(run)) == ("finished", 200)
    assert "stopped after" not in str(run.advice())


def test_copies_of_a_sample_settle_nothing(tmp_path):
    assert len(settle(two_parts(40, 0), tmp_path, SAMPLES[-4:] * 20).pairs()) == 80


def test_resuming_extends_it_to_every_sample(tmp_path):
    pipeline = two_parts(40, 10)
    run = settle(pipeline, tmp_path)
    used = samples_of(run)
    assert samples_of(seta.resume(run, pipeline, SAMPLES, [dirt], until_settled=True)) == used
    run = seta.resume(run, pipeline, SAMPLES, [dirt])
    assert (samples_of(run), run.failure_rate().value) == (400, 0.5)
    assert "stopped after" not in str(run.advice())


def test_a_new_condition_must_settle_anew(tmp_path):
    pipeline = two_parts(40, 10)
    run = settle(pipeline, tmp_path)
    used = samples_of(run)
    run = seta.resume(run, pipeline, SAMPLES, [dirt, dust])
    assert run.advice().components == ("b",)
    assert used <= samples_of(run) < 400 and len(run.pairs()) == 2 * samples_of(run)


def test_a_spent_budget_is_resumed_to_the_same_end(tmp_path):
    pipeline = two_parts(40, 10)
    run = settle(pipeline, tmp_path, max_calls=170)
    assert run.status == "stopped"
    run = seta.resume(run, pipeline, SAMPLES, [dirt], max_calls=10**6)
    assert samples_of(run) == samples_of(settle(pipeline, tmp_path))


def test_looking_often_does_not_turn_a_tie_into_a_win(tmp_path):
    early, _ = tie_trials(population(TIES["rare but whole samples"], tmp_path), 20, finish=False)
    assert early == 0


def test_the_command_stops_and_its_resume_goes_on(tmp_path):
    (tmp_path / "own.py").write_text(
        "from tests.engine.test_until_settled import SAMPLES, dirt, two_parts\n"
        "pipeline = two_parts(40, 10)\n"
        "pipeline.samples, pipeline.perturbations = SAMPLES, [dirt]\n"
    )

    def pairs_after(*words):
        result = CliRunner().invoke(app, [*words, "--json", "--workspace", str(tmp_path)])
        return json.loads(result.stdout)["pairs"]

    assert pairs_after("run", str(tmp_path / "own.py"), "-s", "1", "--until-settled") < 130
    assert pairs_after("resume", "latest") == 400


def test_it_settles_on_the_stretch_of_a_relay(tmp_path):
    turn = {index: place for place, index in enumerate(shuffled(len(SAMPLES), 0))}
    pipeline = seta.Pipeline("tight", source="x")
    pipeline.component(name="crop", relations=[relations.equal()])(lambda x: x)

    @pipeline.component(relations=[relations.equal()])
    def head(crop):
        return crop[1] > 0 and turn[crop[0]] % 5 < (3 if turn[crop[0]] < 30 else 2)

    run = settle(pipeline, tmp_path)
    assert run.advice().components == ("head", "crop") and samples_of(run) < 400

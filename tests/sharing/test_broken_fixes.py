"""A fix that looks robust because it has stopped working."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import seta
from benchmarks.false_alarms import blank_run, with_failures
from seta import relations
from seta.analysis.compare.changes import points
from seta.analysis.compare.comparison import results_of
from seta.analysis.resampling import Estimate, p_value
from seta.handover import export_run
from seta_dash.reports.changes import side_by_side


def nudge(sample, severity, rng):
    return sample + 0.5


def parity(x):
    """Right on clean samples, and wrong on a third of the perturbed ones."""
    return (int(x) + (x % 3 == 0.5)) % 2


@pytest.fixture
def run_of(tmp_path):
    def make(model, labels=True, correct=lambda output, label: output == label, **options):
        pipeline = seta.Pipeline("parity", source="x")
        pipeline.component(name="model", relations=[relations.equal()], correct=correct)(
            lambda x: model(x)
        )
        samples = [seta.Sample(n, label=n % 2 if labels else None) for n in range(45)]
        return seta.run(pipeline, samples, [nudge], [1], workspace=tmp_path / "runs", **options)

    return make


def failing(verdict):
    return [check.name for check in verdict.checks if not check.passed]


def test_a_real_fix_is_better_and_passes(run_of):
    before, after = run_of(parity), run_of(lambda x: int(x) % 2)
    found = seta.compare(before, after)
    assert (found.verdict, found.losses) == ("better", ())
    assert (found.accuracy["perturbed"].before, found.accuracy["perturbed"].after) == pytest.approx(
        (2 / 3, 1)
    )
    assert seta.gate(after, baseline=before, min_perturbed_accuracy=1)


def test_a_constant_is_worse_although_it_never_fails(run_of):
    before, after = run_of(parity), run_of(lambda x: 7)
    found = seta.compare(before, after)
    assert (found.verdict, found.overall.verdict) == ("worse", "better")
    assert found.headline.startswith("Worse. Accuracy on clean samples fell from 100% to 0%")
    assert failing(seta.gate(after, baseline=before)) == ["accuracy", "clean answers"]


def test_answers_that_the_label_can_no_longer_judge_are_a_loss(run_of):
    def correct(output, label):
        return output["class"] == label

    before = run_of(lambda x: {"class": parity(x)}, correct=correct)
    after = run_of(lambda x: None, correct=correct)
    assert "can judge fell from 100% to 0%" in seta.compare(before, after).headline
    assert failing(seta.gate(after, baseline=before)) == ["accuracy", "clean answers"]
    assert failing(seta.gate(after, min_clean_accuracy=0)) == ["clean accuracy", "clean answers"]


def test_an_inner_component_that_went_blind_is_named(tmp_path):
    def make(model):
        pipeline = seta.Pipeline("two", source="x")
        pipeline.component(name="inner", relations=[relations.equal()], correct=int.__eq__)(
            lambda x: model(x)
        )
        pipeline.component(name="last", relations=[relations.equal()])(lambda x, inner: int(x))
        samples = [seta.Sample(n, label=n % 2) for n in range(45)]
        return seta.run(pipeline, samples, [nudge], [1], workspace=tmp_path)

    found = seta.compare(make(parity), make(lambda x: 0))
    assert found.verdict == "worse" and "The accuracy of inner on clean samples" in found.headline


@pytest.mark.parametrize("crashes", [1, 24])
def test_samples_newly_set_aside_are_in_the_headline_and_fail(run_of, crashes):
    before, after = run_of(parity), run_of(lambda x: parity(x) // (x >= crashes))
    found = seta.compare(before, after)
    assert found.verdict == "worse"
    assert f"{crashes} of 45 samples newly set aside" in found.headline
    assert "newly set aside" in failing(seta.gate(after, baseline=before, max_set_aside=1))
    again = run_of(lambda x: parity(x) // (x >= crashes))
    assert seta.gate(again, baseline=after, max_set_aside=1)


def test_without_labels_changed_answers_are_counted(run_of):
    before = run_of(parity, labels=False)
    after = run_of(lambda x: (int(x) + (x < 3)) % 2, labels=False)
    found = seta.compare(before, after)
    assert found.verdict == "better" and found.headline.endswith("3 of 45 clean answers changed.")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (parity, lambda x: 0),
        (lambda x: f"a long answer, stored by its digest, to question {x}", lambda x: int(x) % 2),
        (
            lambda x: {"label": parity(x), "score": x / 99},
            lambda x: {"label": 0, "score": x // 1 / 9},
        ),
    ],
)
@pytest.mark.parametrize("kept", ["whole", "private", "stripped"])
def test_without_labels_collapsed_answers_are_not_called_better(run_of, old, new, kept):
    before, after = (run_of(one, labels=False, private=kept == "private") for one in (old, new))
    if kept == "stripped":
        before, after = (
            export_run(run, run.path.with_suffix(".bare.seta"), strip=True)
            for run in (before, after)
        )
    found = seta.compare(before, after)
    assert (found.verdict, found.overall.verdict) == ("unclear", "better")
    assert "collapsed" in found.headline
    verdict = seta.gate(after, baseline=before)
    assert failing(verdict) == ["clean answers"] and "Better" not in str(verdict)


def test_a_constant_is_found_behind_scores_and_beside_an_id(tmp_path):
    def make(model, relation):
        pipeline = seta.Pipeline("hidden", source="x")
        pipeline.component(name="model", relations=[relation])(lambda x: model(x))
        return seta.run(pipeline, range(45), [nudge], [1], workspace=tmp_path)

    for answer, relation in (
        (lambda label, x: np.roll([0.6 + x / 999, 0.4 - x / 999], label), relations.same_label()),
        (lambda label, x: {"id": int(x), "label": label}, relations.equal(of="label")),
        (lambda label, x: {"ticket": int(x), "queue": label}, relations.equal()),
        (lambda label, x: (int(x), label), relations.equal()),
    ):
        before = make(lambda x, answer=answer: answer(parity(x), x), relation)
        after = make(lambda x, answer=answer: answer(0, x), relation)
        assert failing(seta.gate(after, baseline=before)) == ["clean answers"]


def test_a_constant_fails_a_limit_too_unless_the_labels_say_that_it_is_right(run_of):
    assert failing(seta.gate(run_of(lambda x: 0, labels=False), max_failure_rate=0.2)) == [
        "clean answers"
    ]
    assert not seta.gate(run_of(lambda x: 0), max_failure_rate=0.2)
    assert seta.gate(run_of(lambda x: 0, correct=lambda output, label: True), max_failure_rate=0.2)


def test_where_all_samples_have_one_answer_only_that_constant_is_a_fix(run_of):
    before = run_of(lambda x: x % 3 != 0.5, labels=False)
    assert seta.compare(before, run_of(lambda x: True, labels=False)).verdict == "better"
    assert not seta.gate(run_of(lambda x: False, labels=False), baseline=before)


def test_losing_a_rare_answer_to_a_constant_fails(run_of):
    before = run_of(lambda x: x < 2, labels=False)
    assert failing(seta.gate(run_of(lambda x: False, labels=False), baseline=before)) == [
        "clean answers"
    ]


def test_a_private_run_keeps_the_spread_of_its_answers_and_nothing_to_guess_them_by(run_of):
    """Two runs that differ only in which answer is which must store the same."""

    def stored(run):
        with closing(sqlite3.connect(run.path)) as connection:
            traces = {take for (take,) in connection.execute("SELECT take FROM pairs")}
        return results_of(run).header.meta["answer_spreads"], traces

    (spread, traces), (other, _), (_, again), (_, open_traces) = (
        stored(run_of(model, labels=False, private=private))
        for model, private in (
            (parity, True),
            (lambda x: 1 - parity(x), True),
            (parity, True),
            (parity, False),
        )
    )
    assert spread == other and spread["model"][0][:3] == [45, 2, 23]
    assert len(traces) == 45 and not traces & (again | open_traces)


def test_the_row_of_a_fix_gives_the_reason(run_of):
    before, fixed, blind = (
        run_of(model, labels=False, name=name)
        for name, model in (
            ("old", parity),
            ("fixed", lambda x: int(x) % 2),
            ("blind", lambda x: 0),
        )
    )
    rows = side_by_side(seta.compare_fixes(before, [fixed, blind])).rows
    assert [row[2] for row in rows[:3]] == ["", "better", "unclear: it may ignore its input"]


def test_a_stripped_baseline_still_guards(run_of, tmp_path):
    export_run(run_of(parity).path, stripped := tmp_path / "release.seta", strip=True)
    assert failing(seta.gate(run_of(lambda x: 7), baseline=stripped)) == [
        "accuracy",
        "clean answers",
    ]
    crashing = run_of(lambda x: parity(x) // (x >= 1))
    assert failing(seta.gate(crashing, baseline=stripped)) == ["newly set aside"]
    export_run(run_of(parity, labels=False).path, stripped := tmp_path / "bare.seta", strip=True)
    found = seta.compare(stripped, run_of(lambda x: 7, labels=False))
    assert (found.verdict, found.answers.changed) == ("unclear", None)


def test_limits_on_accuracy_come_from_the_file_or_a_flag(run_of, command):
    run_of(parity, name="run")
    Path("seta.toml").write_text('[gate]\nmin_clean_accuracy = 1\nmin_perturbed_accuracy = "66.7%"')
    status, text = command("gate", "run")
    assert status == 1 and "FAIL  perturbed accuracy: 66.67% of 45 answers are right" in text
    status, text = command("gate", "run", "--min-perturbed-accuracy", "66%", "--json")
    assert status == 0 and len(json.loads(text)["checks"]) == 5


def test_a_verdict_never_contradicts_its_interval(tmp_path):
    rng, blank, seen = np.random.default_rng(0), blank_run(tmp_path, 60), set()
    for _ in range(60):
        old = rng.random((60, 6)) < 0.02
        new = old ^ (rng.random((60, 6)) < rng.uniform(0, 0.06))
        found = seta.compare(with_failures(blank, old), with_failures(blank, new))
        for shift in (found.overall, *found.perturbations.values()):
            leaves_out_0 = not shift.difference.low <= 0 <= shift.difference.high
            assert leaves_out_0 == (shift.verdict != "unclear") == (shift.p_value < 0.05)
            seen.add(shift.verdict)
        assert found.overall.p_value == p_value(blank.table, (new.astype(int) - old).ravel())
    assert seen >= {"worse", "unclear"}


def test_an_interval_that_just_leaves_out_zero_shows_it():
    assert points(Estimate(-0.01, -0.02, -0.0002)) == "−1.00 points (−2.00 to −0.02)"
    assert points(Estimate(-0.01, -0.02, 0.0002)) == "−1.0 points (−2.0 to 0.0)"


def test_losing_the_hard_pairs_to_errors_is_worse(numbers):
    def picky(clean, perturbed):
        return 1 // (clean == perturbed) > 0

    before, after = numbers(relation=picky), numbers(fog_breaks=range(20), relation=picky)
    found = seta.compare(before, after)
    assert (found.verdict, found.overall.broken) == ("worse", 0)
    assert "unscored, and in no figure, rose from 0% to 25%" in found.headline


def test_under_wrong_a_model_that_is_never_right_does_not_pass(run_of):
    before, after = run_of(parity), run_of(lambda x: 7)
    found = seta.compare(before, after, failure="wrong")
    assert (found.verdict, found.overall.before) == ("worse", pytest.approx(1 / 3))
    assert not seta.gate(after, baseline=before, failure="wrong")
    assert not seta.gate(before, failure="wrong", max_failure_rate=0.3)
    unlabelled = run_of(parity, labels=False)
    assert seta.compare(before, unlabelled, failure="wrong").verdict == "incomparable"
    with pytest.raises(seta.SetaError, match="needs samples with labels"):
        seta.compare(unlabelled, unlabelled, failure="wrong")

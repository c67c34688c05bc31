"""Weights by condition, against rates worked out by hand."""

import json
from pathlib import Path

import pytest

import seta
from seta import relations
from seta.analysis.phrasing import percent
from seta.analysis.weights import parse_weights


def noise(sample, severity, rng):
    return sample[0], "noise", severity


def fog(sample, severity, rng):
    return sample[0], "fog", severity


def patchy(sample, severity, rng):
    return sample[0] // (sample[0] % 5 == 0), "fog", severity


@pytest.fixture
def run_of(tmp_path):
    """Noise breaks the detector on 60% of samples; fog breaks the reader on 10% a severity."""

    def make(perturbations=(noise, fog), detector_breaks=60, reader_breaks=10, **options):
        pipeline = seta.Pipeline("two", source="x")

        @pipeline.component(relations=[relations.equal()])
        def detector(x):
            return x[1] == "noise" and x[0] < detector_breaks

        @pipeline.component(relations=[relations.equal()])
        def reader(x):
            return x[1] == "fog" and x[0] < reader_breaks * x[2]

        @pipeline.component(relations=[relations.equal()])
        def answer(detector, reader):
            return detector or reader

        samples = [(n, "clean", 0) for n in range(100)]
        workspace = tmp_path / "runs"
        return seta.run(pipeline, samples, perturbations, [1, 3], workspace=workspace, **options)

    return make


def test_weights_move_rates_alpha_shares_and_the_advice(run_of):
    run, weights = run_of(), {"noise": 0.05, "fog": 0.45}
    assert run.failure_rate().value == pytest.approx(0.4)
    assert run.failure_rate(weights=weights).value == pytest.approx(0.1 * 0.6 + 0.9 * 0.2)
    assert run.causes(weights=weights).share.tolist() == pytest.approx([0.25, 0.75, 0])
    assert run.attribution(weights=weights).alpha.tolist() == pytest.approx([0.125, 0.375, 0.5])
    assert run.component_rates(weights=weights).violation_rate["reader"] == pytest.approx(0.18)
    assert run.advice().components == ("detector",)
    assert run.advice(weights=weights).components == ("reader",)
    assert "fog 90% and noise 10%" in str(run.advice(weights=weights))


@pytest.mark.parametrize(
    ("weights", "rate"),
    [
        ({"fog:3": 1}, 0.3),
        ({"FOG": 1, "fog:3": 3}, (0.1 + 3 * 0.3) / 4),
        ({"fog": 1, "fog:3": 0, "noise": 1}, (0.1 + 0.6) / 2),
    ],
)
def test_a_severity_may_have_a_weight_of_its_own(run_of, weights, rate):
    assert run_of().failure_rate(weights=weights).value == pytest.approx(rate)


def test_what_is_left_out_gives_the_figures_of_a_filter(run_of):
    run = run_of()
    alone, filtered = run.failure_rate(weights={"fog": 7}), run.failure_rate(perturbation="fog")
    assert (alone.low, alone.high) == pytest.approx((filtered.low, filtered.high))
    assert "Left out, having no weight: noise." in str(run.advice(weights={"fog": 7}))


def test_a_condition_with_few_pairs_keeps_its_whole_weight(run_of):
    run = run_of([noise, patchy])
    assert run.failure_rate(weights={"noise": 1, "patchy": 1}).value == pytest.approx(0.4)


def test_the_advice_says_where_another_component_leads(run_of):
    run = run_of()
    before = percent(run.failure_rate(perturbation="fog").value)
    said = f"reader leads instead: there, hardening it takes the failure rate from {before} to 0%."
    assert f"Under fog, {said}" in str(run.advice())
    assert "instead" not in str(run_of(reader_breaks=1).advice())
    assert "instead" not in str(run_of().advice(perturbation="noise"))


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"fgo": 1}, "Did you mean 'fog'"),
        ({"fog:2": 1}, "no severity '2'"),
        ({"fog": -1}, "from 0 up"),
        ({"fog": float("nan")}, "from 0 up"),
        ({"fog": 0}, "Every weight is 0"),
        ({"fog": 1, "Fog": 2}, "two weights"),
        (["fog"], "must be a dict"),
    ],
)
def test_bad_weights_are_refused(numbers, weights, message):
    with pytest.raises(seta.SetaError, match=message):
        numbers(samples=range(3)).advice(weights=weights)


def test_weights_as_text():
    assert parse_weights(["fog = 5%, snow:3=2", "a:1+b:5=1"]) == {
        "fog": 0.05,
        "snow:3": 2,
        "a:1+b:5": 1,
    }
    for text in ("fog=0,5", "fog", "fog=1,fog=2", "fog=often"):
        with pytest.raises(seta.SetaError):
            parse_weights([text])


def test_compare_and_the_gate_follow_the_weights(run_of):
    before, after = run_of(), run_of(detector_breaks=20, reader_breaks=20)
    assert seta.compare(before, after).verdict == "better"
    found = seta.compare(before, after, weights={"noise": 1, "fog": 9})
    assert (found.verdict, found.overall.after) == ("worse", pytest.approx(0.02 + 0.36))
    assert seta.gate(after, max_failure_rate=0.3)
    assert not seta.gate(after, max_failure_rate=0.3, weights={"fog": 1})
    assert not seta.gate(after, baseline=before)
    assert seta.gate(after, baseline=before, weights={"noise": 1}, conditions={"fog": 0.4})
    assert not seta.gate(after, baseline=run_of([noise]), weights={"noise": 1, "fog": 1})


def test_flags_override_the_file_in_every_command(run_of, command):
    run_of(name="old"), run_of(name="new")

    def rate(*words):
        return json.loads(command("report", "new", "--json", *words)[1])["failure_rates"]["any"]

    Path("seta.toml").write_text('[weights]\nnoise = "10%"\n"fog:3" = 0.9\n')
    assert rate()["value"] == pytest.approx(0.33)
    assert rate("--weights", "fog=1")["value"] == pytest.approx(0.2)
    assert rate("--weights", "none")["value"] == pytest.approx(0.4)
    assert command("gate", "new", "--max-failure-rate", "0.35")[0] == 0
    assert command("gate", "new", "--max-failure-rate", "0.35", "--weights", "noise=1")[0] == 1
    assert "from 33% to 33%" in command("compare", "old", "new")[1]
    report = command("export", "new", "--markdown", "-o", "-")[1]
    assert "Fix reader first" in report and "--weights noise=0.1,fog:3=0.9" in report
    assert "are weighted: fog:3 90%" in command("export", "new", "--html", "-o", "-")[1]
    assert command("export", "new", "--csv", "--weights", "fog=1", "-o", "t.csv")[0] == 0
    assert len(Path("t-pairs.csv").read_text().splitlines()) == 401


def test_the_file_may_name_conditions_that_a_run_lacks_but_a_gate_may_not(run_of, command):
    run_of(name="run")
    Path("seta.toml").write_text("[weights]\nfog = 1\nnight = 3\n")
    status, text = command("report", "run")
    assert status == 0 and "This run has no night" in text and "Fix reader first" in text
    assert command("gate", "run", "--max-failure-rate", "1")[0] == 2
    assert command("report", "run", "--weights", "night=1")[0] == 2


def test_the_fault_tree_follows_the_weights(run_of, command):
    run_of(name="run")

    def rates(*words):
        text = command("tree", "run", "--class", "any", "--json", *words)[1]
        found = json.loads(next(line for line in text.splitlines() if line.startswith("{")))
        whole = found["predictions"][0]
        return whole["observed"], whole["predicted"], found["classes"]["any"]["probability"]

    assert rates() == pytest.approx((0.4, 0.4, 1 - 0.7 * 0.9))
    Path("seta.toml").write_text('[weights]\nnoise = 0.1\n"fog:3" = 0.9\n')
    assert rates() == pytest.approx((0.33, 0.33, 1 - 0.94 * 0.73))
    assert rates("--weights", "fog=1") == pytest.approx((0.2, 0.2, 0.2))
    assert "Conditions are weighted: fog:3 90%" in command("tree", "run")[1]
    assert command("tree", "run", "--roles", "--weights", "fog=1")[0] == 2

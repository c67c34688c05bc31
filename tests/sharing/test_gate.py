import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import seta
from benchmarks.false_alarms import blank_run, gate_trials, whole_gate_trials
from seta.analysis.gating.gate import gate
from seta.store.settings import Settings
from seta.store.workspace import create

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


def failing(verdict):
    return [check.name for check in verdict.checks if not check.passed]


def test_limits_hold_up_to_and_including_their_value(numbers):
    run = numbers(fog_breaks=range(20), snow_breaks=range(4))
    exact = {"conditions": {"FOG": 0.5, "snow:3": 0.1}, "components": {"reader": 0.3}}
    assert gate(run, max_failure_rate=0.3, **exact)
    tighter = {"conditions": {"fog": 0.49, "snow:3": 0.1}, "components": {"reader": 0.29}}
    verdict = gate(run, max_failure_rate=0.2999, **tighter)
    assert not verdict
    assert failing(verdict) == ["failure rate", "condition fog", "component reader"]
    assert "30.0% of pairs break a relation" in str(verdict) and "the limit is 29.99%" in str(
        verdict
    )


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({}, "no limit"),
        ({"conditions": {"fgo": 0.1}}, "Did you mean 'fog'"),
        ({"conditions": {"fog:2": 0.1}}, "no severity '2'"),
        ({"components": {"raeder": 0.1}}, "Did you mean 'reader'"),
        ({"max_failure_rate": 20}, "from 0 to 1"),
        ({"max_failure_rate": float("nan")}, "from 0 to 1"),
    ],
)
def test_a_limit_that_checks_nothing_is_bad_input(numbers, limits, message):
    with pytest.raises(seta.SetaError, match=message):
        gate(numbers(samples=range(3)), **limits)


def test_an_incomplete_or_empty_run_fails(numbers, tmp_path):
    assert failing(gate(numbers(max_calls=30), max_failure_rate=1)) == ["complete"]
    assert failing(gate(create(tmp_path, "queued", Settings()), max_failure_rate=1)) == ["complete"]


def test_too_much_left_out_fails(numbers):
    aside = numbers(samples=[*range(18), "a", "b"])
    assert failing(gate(aside, max_failure_rate=1)) == ["samples set aside"]
    assert gate(aside, max_failure_rate=1, max_set_aside=0.1)

    def flaky(sample, severity, rng):
        return sample / (sample % 5 > 0)

    verdict = gate(numbers(perturbations=[flaky]), max_failure_rate=1)
    assert failing(verdict) == ["pairs unscored"] and "ZeroDivisionError" in str(verdict)


def test_a_component_that_never_ran_does_not_pass(tmp_path):
    pipeline = seta.Pipeline("routed", source="x")

    @pipeline.component(relations=[seta.relations.equal()])
    def router(x):
        return False

    @pipeline.component(when=lambda router: router, relations=[seta.relations.equal()])
    def head(router):
        return 1

    run = seta.run(pipeline, ["some text"], ["change_case"], [1], workspace=tmp_path)
    assert failing(gate(run, components={"head": 0.5})) == ["component head"]


def test_only_a_significant_regression_fails(numbers):
    baseline = numbers(fog_breaks=range(20))
    assert gate(numbers(fog_breaks=range(22)), baseline=baseline)
    worse = gate(numbers(fog_breaks=range(32)), baseline=baseline)
    assert failing(worse) == ["no regression", "no regression under fog", "no regression inside"]
    traded = gate(numbers(snow_breaks=range(15)), baseline=baseline)
    assert failing(traded) == ["no regression under snow"]


def test_a_baseline_that_proves_nothing_fails(numbers):
    run = numbers()
    for options in ({"severities": [2]}, {"max_calls": 30}, {"samples": range(10)}):
        assert failing(gate(run, baseline=numbers(**options))) == ["baseline"]
    with pytest.raises(seta.SetaError, match="the run itself"):
        gate(run, baseline=run)


def test_the_regression_test_holds_its_level_and_has_power(tmp_path):
    before, after = blank_run(tmp_path, 100), blank_run(tmp_path, 100)
    alarms, coverage = gate_trials(before, after, 200, rate=0.3)
    # Two standard errors of 200 trials are 3 points.
    assert alarms <= 0.08 and coverage >= 0.92
    assert gate_trials(before, after, 20, rate=0.2, worse=0.2)[0] >= 0.9
    whole = [blank_run(tmp_path, 60, inner=2) for _ in range(2)]
    assert whole_gate_trials(*whole, 100, rate=0.3) <= 0.1


def test_the_command_reads_flags_over_the_file_and_writes_junit(numbers, command):
    numbers(fog_breaks=range(20), name="<old> & \x07"), numbers(fog_breaks=range(20), name="new")
    assert command("gate", "new")[0] == 2
    Path("seta.toml").write_text('[gate]\nmax_failure_rate = "30%"\n[gate.conditions]\nFog = 0.1\n')
    status, text = command("gate", "new", "--baseline", "<old> & \x07", "--junit", "out/gate.xml")
    assert status == 1 and "FAIL  condition Fog: 50.0% of pairs break a relation" in text
    suite = ElementTree.parse("out/gate.xml").find("testsuite")
    assert (suite.get("failures"), int(suite.get("tests"))) == ("1", len(suite))
    assert suite.find("testcase[failure]").get("name") == "condition Fog"
    assert "'<old> & ?' is comparable" in "".join(suite.itertext())
    assert command("gate", "new", "--condition", "fog=50%")[0] == 0
    for flag, value in (("--condition", "fog"), ("--component", "x=1"), ("--max-set-aside", "20")):
        assert command("gate", "new", flag, value)[0] == 2


def test_the_pytest_example_passes(tmp_path):
    example = tmp_path / "test_robustness.py"
    example.write_text((EXAMPLES / "test_robustness.py").read_text())
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", example, f"--basetemp={tmp_path / 'base'}"],
        cwd=tmp_path,
        env=os.environ | {"OMP_NUM_THREADS": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert "1 passed" in done.stdout, done.stdout


def test_a_perturbation_that_changes_nothing_passes_no_limit(numbers):
    def idle(sample, severity, rng):
        return sample

    verdict = gate(numbers(perturbations=[idle]), max_failure_rate=0.1)
    assert failing(verdict) == ["perturbed samples"]
    mixed = numbers(perturbations={"idle": idle, "fog": lambda sample, severity, rng: sample + 0.1})
    assert failing(gate(mixed, conditions={"idle": 0.1, "fog": 0.1})) == ["condition idle"]


def test_a_large_rise_fails_although_few_samples_cannot_prove_it(numbers):
    before, after = (numbers(breaks, breaks, samples=range(5)) for breaks in ((), range(5)))
    assert failing(gate(after, baseline=before)) == ["enough samples"]
    assert gate(before, baseline=after)

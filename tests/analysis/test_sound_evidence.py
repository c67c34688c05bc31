"""Evidence that looks larger than it is, or that has gaps."""

import numpy as np
import pytest

import seta
from seta import relations
from seta.faulttree import calibrate


def nudge(sample, severity, rng):
    return sample + severity / 10


def mirror(sample, severity, rng):
    return -sample


@pytest.fixture
def run(tmp_path):
    def start(model, samples, perturbations=(nudge,)):
        pipeline = seta.Pipeline("p", source="x")
        pipeline.component(name="model", relations=[relations.equal()])(lambda x: model(x))
        return seta.run(pipeline, samples, perturbations, [1, 2, 3], workspace=tmp_path)

    return start


def test_copies_of_a_sample_narrow_no_interval_and_settle_nothing(run):
    def model(x):
        return int(x) % 3 == 0 and x % 1 > 0

    once, copied = run(model, list(range(6))), run(model, list(range(6)) * 40)
    assert vars(copied.failure_rate()) == pytest.approx(vars(once.failure_rate()))
    assert copied.advice().verdict == "undecided"
    assert "(6 distinct)" in copied.advice().rates
    assert copied.attribution().low_confidence.all()
    assert run(model, list(range(240))).advice().verdict == "fix"


def test_a_perturbation_that_ignores_its_severity_counts_once(run):
    result = run(lambda x: x > 0, list(range(1, 41)), [nudge, mirror])
    assert len(result.pairs()) == 240
    assert result.failure_rate().value == pytest.approx(1 / 4)
    assert result.failure_rate(severity=2).value == pytest.approx(1 / 2)
    assert result.failure_rate(perturbation="mirror").value == 1
    assert calibrate(result).prediction().predicted == pytest.approx(1 / 4)
    found = {finding.check: finding.seen for finding in result.health()}
    assert "40 pairs failed" in found["too few failures"]
    assert "mirror" in found["same at every severity"]
    assert "from 25% to 0%" in result.advice().summary


@pytest.mark.parametrize("model", [np.floor, lambda x: x])
def test_the_advice_itself_mentions_many_unscored_pairs(run, model):
    def picky(sample, severity, rng):
        if severity == 3:
            raise ValueError("too harsh")
        return nudge(sample, severity, rng)

    advice = str(run(model, list(range(40)), [picky]).advice())
    assert "40 of 120 pairs unscored" in advice
    assert "too harsh" in advice

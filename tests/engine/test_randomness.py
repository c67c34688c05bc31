"""Random components, and random choices of samples."""

import random

import numpy as np
import pytest

from seta import relations
from seta.execution.sampling import Screening, shuffled

EQUAL = [relations.equal()]


def checks(result):
    return {finding.check: finding.components for finding in result.health()}


def test_a_component_that_disagrees_with_itself_is_found_and_its_reader_is_not(pipeline, run):
    pipeline.component(name="dropout", relations=EQUAL)(lambda x: random.random())
    pipeline.component(name="reader", relations=EQUAL)(lambda dropout: dropout)
    assert checks(run(pipeline))["unsteady"] == ("dropout",)


def test_the_reference_is_the_repeat_that_agrees_with_most(pipeline, run):
    pipeline.component(name="model", relations=EQUAL)(lambda x: random.random() < 0.2)
    calls = run(pipeline, list(range(200)), repeats=7).calls()
    assert calls.clean_output.mean() < 0.07 < calls.output.mean()


def test_the_advice_names_no_component_within_its_noise_floor(pipeline, run):
    pipeline.component(name="noisy", relations=EQUAL)(lambda x: random.random() < 0.5)
    pipeline.component(name="fragile", relations=EQUAL)(lambda x: x % 3 > 2)
    result = run(pipeline, list(range(300)), repeats=3)
    floors = result.component_rates().noise_floor
    assert floors["noisy"] == pytest.approx(0.5, abs=0.06)
    assert floors["fragile"] == 0
    assert result.causes().share["noisy"] == pytest.approx(0, abs=0.2)
    assert result.advice().components == ("fragile",)
    assert checks(result)["within noise floor"] == ("noisy",)


def test_noise_alone_has_no_culprit(pipeline, run):
    pipeline.component(name="noisy", relations=EQUAL)(lambda x: random.random() < 0.3)
    advice = run(pipeline, list(range(200)), repeats=3).advice()
    assert (advice.verdict, advice.components) == ("noise", ())


def test_a_rarely_routed_component_is_reached_and_weighted_back(pipeline, run):
    pipeline.component(name="router", relations=EQUAL)(lambda x: int(x) % 40 == 0)
    pipeline.component(name="rare", relations=EQUAL, when=lambda router: router)(lambda x: x)
    samples = list(range(2000))
    result = run(pipeline, samples, limit=80)
    assert len(result.pairs()) == 80
    assert result.attribution().activations["rare"] == 30
    assert result.failure_rate().low < 1 / 40 < result.failure_rate().high < 0.06
    assert run(pipeline, samples, limit=80, stratify=False).attribution().activations["rare"] < 10
    assert run(pipeline, samples, limit=80).pairs().equals(result.pairs())


def test_stratified_estimates_are_unbiased():
    reaches = [frozenset(["rare"] * (i % 25 == 0) + ["scarce"] * (i % 8 == 0)) for i in range(1500)]
    estimates = []
    for seed in range(600):
        order, screening = shuffled(len(reaches), seed), Screening(["rare", "scarce"], 100)
        for index in order:
            screening.add(reaches[index])
        weights = screening.choose()[0]
        estimates.append(
            [
                sum(w for turn, w in weights.items() if name in reaches[order[turn]]) / 100
                for name in ("rare", "scarce")
            ]
        )
    error = np.std(estimates, axis=0) / np.sqrt(len(estimates))
    assert (abs(np.mean(estimates, axis=0) - [1 / 25, 188 / 1500]) < 3 * error).all()


def test_health_checks_on_the_experiment(pipeline, run):
    def idle(sample, severity, rng):
        return sample + (severity > 1)

    pipeline.component(name="strict", relations=EQUAL)(lambda x: x)
    pipeline.component(name="dead", relations=EQUAL, when=lambda strict: False)(lambda x: x)
    pipeline.component(name="rare", relations=EQUAL, when=lambda strict: strict == 1)(lambda x: x)
    found = checks(run(pipeline, list(range(12)), [idle], [2]))
    assert found == {
        "too few failures": (),
        "never reached": ("dead",),
        "too few activations": ("strict", "rare"),
        "saturated": ("strict",),
    }
    assert "changed nothing" in checks(run(pipeline, list(range(12)), [idle], [1, 2]))


def test_inherited_noise_does_not_hide_a_steady_components_fault(pipeline, run):
    pipeline.component(name="robust", relations=EQUAL)(lambda x: int(x))
    pipeline.component(name="sampled", relations=EQUAL)(lambda robust: random.random() < 0.5)
    pipeline.component(name="fragile", relations=EQUAL)(lambda x, sampled: (sampled, 0 < x % 3 < 1))
    result = run(pipeline, list(range(90)), repeats=5)
    assert result.component_rates().noise_floor["fragile"] > 0.4
    assert result.advice().components == ("fragile",)


def test_copies_of_a_sample_are_reported(pipeline, run):
    pipeline.component(name="model", relations=EQUAL)(lambda x: x)
    assert "duplicates" in checks(run(pipeline, [1, 2, 3] * 2))
    assert "duplicates" not in checks(run(pipeline, [1, 2, 3]))

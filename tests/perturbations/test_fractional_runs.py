"""Fractional severities, from the start of a run to what is read from it."""

import numpy as np
import pytest

import seta
from seta import SetaError
from seta.analysis import Selection
from seta.analysis.triage.detail import perturbed_sample
from seta.perturbations import Perturbation, Strength, strength_of
from seta.store import read_header

IMAGES = [np.full((32, 32, 3), 100 + i, np.uint8) for i in range(6)]


def grain():
    pipeline = seta.Pipeline("grain", source="image")

    @pipeline.component
    def is_smooth(image):
        return bool(image.std() < 12)  # Noise of severity 0.5 has a σ of 10, and 0.75 of 15.

    return pipeline


@pytest.fixture
def run(tmp_path):
    return seta.run(
        grain(), IMAGES, "gaussian_noise", "0.5,0.75,2.0", workspace=tmp_path, example_megabytes=0
    )


def test_fractions_are_stored_chosen_and_weighted(run):
    header = read_header(run.path)
    assert str([one.severity for one in header.conditions]) == "[0.5, 0.75, 2]"
    assert str(header.settings.severities) == "(0.5, 0.75, 2)"
    assert run.pairs().groupby("severity").failed.mean().to_dict() == {0.5: 0, 0.75: 1, 2: 1}
    assert set(run.calls().severity) == {0.5, 0.75, 2}
    assert len(run.pairs(severity=["0.50", 2.0])) == 12
    with pytest.raises(SetaError, match=r"no severity '0\.6'"):
        run.pairs(severity=0.6)
    weights = {"gaussian_noise:0.5": 3, "gaussian_noise:2.0": 1}
    assert run.component_rates(weights=weights).own_rate.iloc[0] == pytest.approx(0.25)
    link = Selection(severity=[0.5, 2.0]).to_params()
    assert link["severity"] == "0.5,2"
    assert Selection.from_params(link).severity == (0.5, 2)


def test_a_run_is_extended_by_one_fraction(run):
    extended = seta.resume(run, grain(), IMAGES, perturbations="gaussian_noise:0.55")
    assert extended.pairs().severity.value_counts().to_dict() == {0.5: 6, 0.55: 6, 0.75: 6, 2: 6}


def test_a_fraction_is_made_again_on_demand(run):
    seen = perturbed_sample(read_header(run.path), 0)
    assert not seen.notice
    assert (seen.value == seta.perturb(IMAGES[0], "gaussian_noise", severity=0.5)).all()


def test_a_run_states_strengths_without_the_users_code(tmp_path):
    given = []

    def dim(image, severity, rng):
        given.append(severity)
        return image // 2

    own = Perturbation("dim", dim, strength=Strength(np.arange(1, 6) * 2, "stops", "darkening"))
    run = seta.run(grain(), IMAGES, [own, "flip:1", "fog:1"], [0.5, 3.0], workspace=tmp_path)
    assert set(map(repr, given)) == {"0.5", "3"}
    dimmed, _, flipped, foggy = read_header(run.path).conditions
    assert strength_of(dimmed).describe(2.5) == "5 stops"
    assert strength_of(flipped) is None
    of_format_2 = foggy._replace(strength=None)
    assert strength_of(of_format_2) == strength_of(foggy)
    assert strength_of(of_format_2._replace(family="own", built_in=False)) is None


def test_a_run_with_a_fraction_of_a_flip_does_not_start(tmp_path):
    with pytest.raises(SetaError, match="'flip' cannot take the severity"):
        seta.run(grain(), IMAGES, "fog,flip", [0.5, 1], workspace=tmp_path)

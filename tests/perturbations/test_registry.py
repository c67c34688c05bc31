import random
import subprocess
import sys
from functools import partial

import cloudpickle
import numpy as np
import pytest
from PIL import Image

from seta import Audio, Sample, SetaError
from seta.perturbations import Perturbation, chain
from seta.perturbations.registry import (
    PRESETS,
    built_in,
    check_fit,
    defaults_for,
    resolve,
)
from seta.perturbations.seeded import apply, perturb
from seta.severity import parse_severities
from seta.values.digest import digest

IMAGE = np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8)
TEXT = "The quick brown fox bought a big house near the river, and stayed."
SOUND = Audio(np.zeros(10, np.float32), 8000)


def darken(sample, severity, rng, by=1):
    """Halves the light."""
    return sample // 2 // by


def draw(sample, severity, rng):
    return rng.random()


def names(*arguments, **options):
    return [perturbation.name for perturbation in resolve(*arguments, **options)]


def test_presets():
    assert (len(PRESETS["standard"]), len(PRESETS["all_corruptions"])) == (15, 19)
    families = [name for f in ("noise", "blur", "weather", "digital") for name in PRESETS[f]]
    assert sorted(families) == sorted(PRESETS["all_corruptions"])
    in_presets = {name for preset in PRESETS.values() for name in preset}
    assert built_in().keys() ^ in_presets == {
        *("flip", "rotate", "shift", "perspective", "low_light", "shadow"),
        *("disfluency", "distractor", "reverb", "babble", "opus_compression"),
    }
    assert not PRESETS.keys() & built_in().keys()


def test_names_are_understood_as_people_type_them():
    assert names("Fog, motion-blur,JPEG, Motion Blur,fog + jpeg,") == [
        "fog",
        "motion_blur",
        "jpeg_compression",
        "fog+jpeg_compression",
    ]
    assert names(["fog", "quick"]) == ["fog", "gaussian_noise", "motion_blur", "jpeg_compression"]


@pytest.mark.parametrize(
    ("specs", "message"),
    [
        ("fgo", "Did you mean 'fog'"),
        ("fog+snwo", "Did you mean 'snow'"),
        ("fog+", "empty"),
        ("weather+jpeg", "is a preset"),
        ("fog+synonyms", "mixes perturbations of image and text"),
        ([], "No perturbation"),
        ([3], "a name or a function"),
        ([lambda sample: sample], r"must take \(sample, severity, rng\)"),
        (["fog", Perturbation("fog", darken)], "Two different"),
    ],
)
def test_bad_requests_are_refused(specs, message):
    with pytest.raises(SetaError, match=message):
        resolve(specs)


def test_functions_get_distinct_names():
    first, second = lambda x, s, r: x, lambda x, s, r: -x
    specs = [darken, first, second, first, partial(darken, by=2), partial(darken, by=3), darken]
    assert names(specs) == ["darken", "custom", "custom_2", "darken_by_2", "darken_by_3"]
    assert resolve(darken)[0].description == "Halves the light."


def test_a_pipelines_own_are_found_by_name():
    own = resolve([darken, Perturbation("Low light, wet", darken)])
    assert resolve(["Darken", "Low light, wet"], own=own) == own
    (chained,) = resolve("darken+fog", own=own)
    assert not chained.built_in
    assert not chained.thread_safe


def test_chains_follow_the_backend_and_survive_pickling():
    made = cloudpickle.loads(cloudpickle.dumps(chain("fog", "jpeg")))
    assert made.built_in
    assert resolve([made, "fog+jpeg"]) == resolve("fog+jpeg")
    assert resolve(made, backend="library") == resolve("fog+jpeg", backend="library")
    assert not resolve(made, backend="library")[0].thread_safe
    assert not chain("fog", "jpeg", name="webcam").built_in


def test_a_chain_applies_its_steps_in_order():
    both = chain(lambda x, severity, rng: x + severity, lambda x, severity, rng: x * 10)
    assert perturb(1, both, severity=2) == 30


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("1-5", [1, 2, 3, 4, 5]),
        ("5, 1,3,3", [1, 3, 5]),
        ("1 – 2;5", [1, 2, 5]),
        (3, [3]),
        (np.arange(2, 4), [2, 3]),
        ([1.0, "3-4"], [1, 3, 4]),
    ],
)
def test_severities(given, expected):
    assert parse_severities(given) == expected


@pytest.mark.parametrize("given", ["0-5", "6", "5-1", "high", "", [], 5.5, -1, True, None, "1-"])
def test_bad_severities_are_refused(given):
    with pytest.raises(SetaError, match="1-5"):
        parse_severities(given)


def test_defaults_fit_their_data_and_no_other():
    for suited in (IMAGE, TEXT, SOUND):
        for perturbation in resolve(defaults_for(suited)):
            check_fit(perturbation, suited)
            with pytest.raises(SetaError, match=r"suits .* the data is a float64 array"):
                check_fit(perturbation, IMAGE / 255)
    with pytest.raises(SetaError, match="No built-in perturbation suits a record"):
        defaults_for({})


def test_chance_depends_on_seed_sample_name_and_severity():
    def drawn(sample="a", name="x", severity=1, seed=0):
        return perturb(sample, Perturbation(name, draw), severity=severity, seed=seed)

    assert drawn() == drawn()
    assert len({drawn(), drawn("b"), drawn(name="y"), drawn(severity=2), drawn(seed=-1)}) == 5


def test_another_process_gets_the_same_sample():
    spec = "+".join(PRESETS["text"])
    code = (
        f"from seta.perturbations.seeded import *; print(perturb({TEXT!r}, {spec!r}, severity=3))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.strip() == perturb(TEXT, spec, severity=3) != TEXT


def test_careless_functions_are_repeatable_and_disturb_nothing():
    def careless(image, severity, rng):
        image[0, 0] = np.random.randint(256), random.randrange(256), 0
        return image

    image, state = IMAGE.copy(), random.getstate()
    first = perturb(image, careless, severity=1)
    assert random.getstate() == state
    np.random.random()
    assert np.array_equal(first, perturb(image, careless, severity=1))
    assert np.array_equal(image, IMAGE)


@pytest.mark.parametrize("result", [None, IMAGE / 255, IMAGE[..., 0], Image.fromarray(IMAGE)])
def test_a_result_that_is_no_image_is_the_perturbations_fault(result):
    with pytest.raises(SetaError, match="The perturbation 'custom'"):
        perturb(IMAGE, lambda image, severity, rng: result, severity=1)


def test_perturb_gives_what_a_run_gives():
    expected = apply(built_in()["fax"], IMAGE, 3, 7, digest(IMAGE)).value
    for sample in (IMAGE, Image.fromarray(IMAGE), Sample(IMAGE, id="a")):
        assert np.array_equal(perturb(sample, "fax", severity=3, seed=7), expected)
    with pytest.raises(SetaError, match="one perturbation"):
        perturb(IMAGE, "weather", severity=1)

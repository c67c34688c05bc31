"""Every built-in perturbation between the whole severities."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from Levenshtein import distance
from skimage import data

from seta import Audio, SetaError, Video, perturb
from seta.perturbations import Perturbation, Strength, built_in, resolve, seeded
from seta.perturbations.columns import Column, OfColumn
from seta.severity import parse_severities

PHOTO = np.ascontiguousarray(data.astronaut()[:384:4, :512:4])
WORDS = "the big company will quickly buy many small houses and begin to help people"
TEXTS = [" ".join(np.random.default_rng(i).permutation(WORDS.split())) + "." for i in range(40)]


def voice(pitch):
    time = np.arange(8000) / 16000
    partials = sum(np.sin(2 * np.pi * pitch * n * time + n * n) / n for n in range(1, 30))
    return Audio((0.1 * partials * np.sin(2 * np.pi * time) ** 2).astype("f"), 16000)


SAMPLES = {
    "image": [PHOTO, PHOTO[::-1].copy()],
    "text": TEXTS,
    "audio": [voice(pitch) for pitch in (110, 150, 190, 230)],
    "video": [
        Video(np.stack([PHOTO[i : i + 64, t : t + 64] for t in range(24)]), 12) for i in (0, 9, 30)
    ],
    "number": np.random.default_rng(0).normal(size=100).tolist(),
    "category": [f"class {i}" for i in range(150)],
}
GRADED = [name for name, one in built_in().items() if one.strength]
LEVELS = (0.01, 0.25, 0.5, 0.75, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5)
# Where the distortion falls. It does so between ImageNet-C's own levels, and on the way from
# faded to garish, or from bright water to dark mud.
DIPS = {"glass_blur": [1.5, 3.5, 4], "snow": [2.5], "saturate": [2.5], "spatter": [3.5]}
# A codec at its best still halves the resolution of colours, or cuts the lowest tones.
FLOORS = {"jpeg_compression": 0.35, "h264_compression": 0.45, "opus_compression": 0.4}


def distortion(clean, perturbed):
    if isinstance(clean, str):
        return distance(clean, perturbed)
    if isinstance(clean, Audio):
        if len(clean.waveform) != len(perturbed.waveform):
            return abs(math.log(len(perturbed.waveform) / len(clean.waveform)))
        # Of spectra, since a filter shifts phases, which nobody hears.
        clean, perturbed = (np.abs(np.fft.rfft(one.waveform)) for one in (clean, perturbed))
    clean, perturbed = (getattr(one, "frames", one) for one in (clean, perturbed))
    return np.sqrt(np.mean(np.square(np.subtract(perturbed, clean, dtype=float))))


def curve(name, levels):
    """With the same draws at every level, so that only the strength differs."""
    one = built_in()[name]
    samples = SAMPLES[one.modality]
    if isinstance(one.apply, OfColumn):
        one = replace(one, apply=replace(one.apply, column=Column.of(samples)))

    def mean(level):
        made = (
            seeded.applied(one, sample, level, np.random.default_rng(seed)).value
            for seed, sample in enumerate(samples)
        )
        return np.mean(list(map(distortion, samples, made)))

    return {level: mean(level) for level in levels}


@pytest.mark.parametrize("name", GRADED)
def test_distortion_rises_with_the_severity_from_next_to_nothing(name):
    found = curve(name, LEVELS)
    falls = [b for a, b in pairwise(LEVELS) if found[b] < 0.98 * found[a]]
    assert falls == DIPS.get(name, [])
    assert found[0.01] < FLOORS.get(name, 0.25) * found[1]
    assert found[0.25] < found[0.75] or name == "camera_shake"  # By less than a pixel, here.


def test_a_whole_severity_is_the_same_however_it_is_written():
    expected = perturb(PHOTO, "gaussian_noise", severity=3)
    for written in (3.0, np.float32(3), np.int64(3), "3.0"):
        assert (perturb(PHOTO, "gaussian_noise", severity=written) == expected).all()
    assert (perturb(PHOTO, "gaussian_noise:3.0") == expected).all()
    assert [one.spec for one in resolve("fog:3.0,fog:3,fog:.50")] == ["fog:3", "fog:0.5"]
    assert (
        str(parse_severities(["1.0-2", 0.1 + 0.2, np.float32(0.3), "2.50"])) == "[0.3, 1, 2, 2.5]"
    )


@pytest.mark.parametrize("given", ["0", 0.00001, 5.1, "0,5", "0.5-2", "1.5.2", math.nan, "1e0"])
def test_what_is_no_severity_is_refused(given):
    with pytest.raises(SetaError, match=r"0\.5,1"):
        parse_severities(given)


def test_neighbouring_levels_share_their_draws():
    grey = np.full((64, 64, 3), 128, np.uint8)
    mild, whole = (perturb(grey, "gaussian_noise", severity=s) - 128.0 for s in (0.5, 1))
    assert np.corrcoef(mild.ravel(), whole.ravel())[0, 1] > 0.99
    assert mild.std() == pytest.approx(0.04 * 255, rel=0.03)

    text = " ".join(TEXTS)
    typos = [set(enumerate(perturb(text, "typos", severity=s).split())) for s in (2.2, 2.6, 3)]
    few, more, most = (one - set(enumerate(text.split())) for one in typos)
    assert few < more < most
    assert len(more) / len(text.split()) == pytest.approx(0.16, abs=0.005)


@pytest.mark.parametrize("severity", [0.1, 0.5, 2.6])
def test_noise_has_the_ratio_that_it_states(severity):
    clean = voice(150)
    noise = perturb(clean, "audio_noise", severity=severity).waveform - clean.waveform
    stated = built_in()["audio_noise"].strength.at(severity)
    assert 20 * np.log10(clean.waveform.std() / noise.std()) == pytest.approx(stated, abs=0.05)


@pytest.mark.parametrize(
    ("spec", "severity", "words", "direction"),
    [
        ("audio_noise", 2.6, "14 dB", -1),
        ("audio_noise", 0.1, "50 dB", -1),
        ("gaussian_noise", 0.375, "σ 0.03", 1),
        ("jpeg", 0.5, "quality 62", -1),
        ("typos@question", 1.5, "7.5% of words", 1),
        ("saturate", 3, "saturation ×2", 0),
        ("fog:1+defocus_blur", 2.5, "5 px", 1),
        ("fog+jpeg", 1.5, "severity 1.5", 1),
    ],
)
def test_strengths_are_worded_in_their_own_unit(spec, severity, words, direction):
    [one] = resolve(spec)
    assert (one.strength.describe(severity), one.strength.direction) == (words, direction)
    assert one.interpolates


def test_what_has_no_strength_refuses_a_fraction():
    for spec, remedy in [("flip", "flip:1"), ("flip+fog", "flip:1\\+fog")]:
        with pytest.raises(SetaError, match=f"cannot take the severity 0.5.*{remedy}"):
            perturb(PHOTO, spec, severity=0.5)
    assert perturb(PHOTO, "flip:1+fog", severity=0.5).shape == PHOTO.shape
    with pytest.raises(SetaError, match="'fast' backend"):
        resolve("fog:0.5", backend="library")
    assert not resolve("fog+jpeg", backend="library")[0].interpolates


def test_own_functions_get_fractions_only_when_asked():
    def by_table(text, severity, rng):
        return text + "abcde"[severity - 1]

    assert perturb("x", by_table, severity=2.0) == "xb"
    assert not resolve(by_table)[0].interpolates
    with pytest.raises(SetaError, match=r"only whole severities.*by_table:1"):
        perturb("x", by_table, severity=1.5)
    assert Perturbation("pad", by_table, strength=Strength(range(1, 6), "letters")).interpolates
    with pytest.raises(SetaError, match="for each severity"):
        Strength((1, 2, 3))
    with pytest.raises(SetaError, match="must be a seta"):
        Perturbation("pad", by_table, strength="px")

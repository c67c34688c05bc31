import re

import numpy as np
import pytest
from Levenshtein import distance
from PIL import Image, ImageDraw

from seta import Audio, SetaError
from seta.perturbations.registry import PRESETS
from seta.perturbations.seeded import perturb
from seta.perturbations.thesaurus import SYNONYMS

TEXT = "The  big company bought 12 cars,\tand quickly\r\nfinished (almost) every task; café? " * 5
RATE = 16000


def tone(hertz, level=0.1, rate=RATE):
    return Audio((level * np.sin(2 * np.pi * hertz * np.arange(rate) / rate)).astype("f"), rate)


def decibels(waveform):
    return 10 * np.log10(np.mean(np.square(waveform, dtype=float)))


def changes(name):
    words = (re.findall(r"\w+", text) for text in (TEXT, perturb(TEXT, name, severity=5)))
    changed = [(old, new) for old, new in zip(*words, strict=True) if old != new]
    assert len(changed) > 20
    return changed


@pytest.mark.parametrize("name", PRESETS["text"])
def test_text_degrades_with_severity_and_keeps_spacing_and_punctuation(name):
    altered = []
    for severity in range(1, 6):
        result = perturb(TEXT, name, severity=severity)
        assert re.split(r"\w+", result) == re.split(r"\w+", TEXT)
        altered.append(sum(a != b for a, b in zip(TEXT.split(), result.split(), strict=True)))
    assert altered == sorted(set(altered))
    assert perturb("big", name, severity=1) != "big"
    for wordless in ("", " \n", "?!"):
        assert perturb(wordless, name, severity=5) == wordless


def test_each_text_perturbation_makes_its_own_kind_of_error():
    assert all(len(a) == len(b) and distance(a, b) == 1 for a, b in changes("keyboard_typos"))
    assert all(len(a) == len(b) + 1 and distance(a, b) == 1 for a, b in changes("drop_characters"))
    assert all(sorted(a) == sorted(b) for a, b in changes("swap_characters"))
    assert all(a.lower() == b.lower() for a, b in changes("change_case"))
    assert all(b in SYNONYMS[a] for a, b in changes("synonyms"))
    assert perturb("m", "ocr_confusions", severity=1) == "rn"
    typos = {perturb("G", "keyboard_typos", severity=1, seed=seed) for seed in range(60)}
    assert typos == set("TYFHVB")


def test_synonyms_keep_case_and_spare_compounds():
    text = "Big BIG big-endian big@example.org big.txt big."
    expected = "Large LARGE big-endian big@example.org big.txt large."
    assert perturb(text, "synonyms", severity=5) == expected


@pytest.mark.parametrize("name", PRESETS["audio"])
def test_sound_stays_valid_and_silence_stays_silent(name):
    for rate in (4000, 8000, 44100):
        result = perturb(tone(1000, 1.0, rate), name, severity=1)
        assert (result.rate, result.waveform.dtype) == (rate, np.float32)
        assert 0.5 < np.abs(result.waveform).max() <= 1
    for length in (0, 1, 800):
        assert not perturb(Audio(np.zeros(length, "f"), RATE), name, severity=5).waveform.any()
    with pytest.raises(SetaError, match="int16"):
        perturb(Audio(np.ones(9, np.int16), RATE), name, severity=1)


@pytest.mark.parametrize(("severity", "ratio"), [(1, 30), (2, 20), (3, 10), (4, 5), (5, 0)])
def test_noise_has_the_stated_ratio(severity, ratio):
    clip = tone(440)
    noise = perturb(clip, "audio_noise", severity=severity).waveform - clip.waveform
    assert decibels(clip.waveform) - decibels(noise) == pytest.approx(ratio, abs=0.01)


def test_speed_goes_either_way():
    clips = [perturb(tone(440), "speed", severity=3, seed=seed).waveform for seed in range(8)]
    assert {round(len(clip) / RATE, 2) for clip in clips} == {0.83, 1.2}
    assert {np.abs(np.fft.rfft(clip)).argmax() for clip in clips} == {440}  # No cycle is lost.


def test_gain_clips_even_a_quiet_clip():
    clips = [perturb(tone(440, 0.01), "gain", severity=s).waveform for s in range(1, 6)]
    clipped = [np.mean(np.abs(clip) == 1) for clip in clips]
    assert clipped[0] > 0
    assert clipped == sorted(set(clipped))


def test_a_telephone_passes_only_its_band():
    def loss(hertz):
        clip = tone(hertz)
        return decibels(clip.waveform) - decibels(perturb(clip, "telephone", severity=1).waveform)

    assert loss(1000) < 0.5
    assert min(loss(100), loss(6000)) > 25


def test_a_fax_is_black_print_on_white_even_from_grey_paper():
    page = Image.new("RGB", (300, 100), (120, 115, 110))
    ImageDraw.Draw(page).text((10, 30), "Total 12.50", fill="black", font_size=40)
    ink = np.array(page)[..., 0] < 60
    errors = []
    for severity in (1, 3, 5):
        faxed = perturb(page, "fax", severity=severity)
        assert set(np.unique(faxed)) == {0, 255}
        errors.append(np.mean((faxed[..., 0] == 0) != ink))
    assert errors == sorted(errors)
    assert errors[0] < ink.mean() / 2


@pytest.mark.parametrize("name", ["flip", "rotate", "shift", "fax"])
def test_images_of_any_size_keep_it_and_are_not_altered(name):
    for shape in [(1, 1, 3), (7, 90, 3)]:
        image = np.full(shape, 200, np.uint8)
        image.flags.writeable = False
        assert perturb(image, name, severity=5).shape == shape

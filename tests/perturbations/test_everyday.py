"""Poor light, a slant, a room, a crowd and a codec."""

import json

import numpy as np
import pytest
from scipy.signal import correlate

import seta
from seta import Audio, Detection, SetaError, Video, perturb, relations
from seta.geometry import Frame, move
from seta.perturbations import on, resolve, seeded
from seta.values.digest import digest

GREY = np.full((96, 128, 3), 188, np.uint8)  # Half of white's light.


def chirp(low, rate=16000, seconds=1):
    time = np.arange(int(rate * seconds) + 7) / rate
    return Audio((0.2 * np.sin(2 * np.pi * low * (time + time**2))).astype("f"), rate)


def decibels(signal, other):
    return 10 * np.log10(np.square(signal, dtype=float).sum() / np.square(other, dtype=float).sum())


def test_low_light_takes_away_the_stops_that_it_states_and_adds_noise():
    dim = perturb(GREY, "low_light", severity=3)
    assert (((dim / 255 + 0.055) / 1.055) ** 2.4).mean() == pytest.approx(0.503 / 16, rel=0.02)
    assert dim.std() > 2
    frames = perturb(Video(np.stack([GREY, GREY]), 10), "low_light", severity=3).frames
    assert (frames[0] != frames[1]).any()


def test_a_shadow_darkens_a_part():
    for seed in range(10):
        shaded = perturb(GREY, "shadow", severity=3, seed=seed)
        assert (shaded.min(), shaded.max()) == (round(0.4 * 188), 188)
        assert 0.15 < (shaded < 130).mean() < 0.75


def slanted(seed, spec="perspective", image=GREY):
    return seeded.apply(resolve(spec)[0], image, 5, seed, b"")


@pytest.mark.parametrize("spec", ["perspective", "flip+perspective", "perspective+rotate"])
def test_boxes_points_and_masks_follow_a_slant_and_come_back(spec):
    y, x = np.mgrid[:240, :320] + 0.5
    disc = ((x - 120) / 90) ** 2 + ((y - 130) / 60) ** 2 <= 1
    for seed in range(6):
        result = slanted(seed, spec, np.dstack([disc, disc, ~disc]).astype("u1") * 255)
        frame = Frame.from_json(json.loads(json.dumps(result.frame.to_json())))
        assert frame == result.frame
        assert frame.mirrors == ("flip" in spec)
        seen = result.value[..., 0] > 160
        rows, columns = np.nonzero(seen)
        bounds = (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
        assert frame.box((30, 70, 210, 190)) == pytest.approx(bounds, abs=1)
        assert (move(disc, frame, "masks") != seen).sum() < 0.02 * seen.sum()
        assert frame.inverse().point(*frame.point(3, 200)) == pytest.approx((3, 200))
        for box in [(0, 0, 320, 240), (300, 5, 300.5, 230), (7, 7, 7, 7)]:
            assert frame.inverse().box(frame.box(box)) == pytest.approx(box, abs=1e-4)


def test_a_slant_keeps_the_whole_image_in_view():
    for seed in range(6):
        assert np.round(slanted(seed).frame.shown, 6).tolist().count([128, 96]) >= 1
        assert move(np.ones((96, 128), bool), slanted(seed).frame, "masks").mean() < 0.75


def test_a_slant_of_a_shaken_clip_is_refused():
    with pytest.raises(SetaError, match="a slant and a shake"):
        perturb(Video(np.stack([GREY] * 3), 10), "camera_shake+perspective", severity=3)


@pytest.mark.parametrize("drifts", [False, True])
def test_under_a_slant_only_a_detector_that_errs_is_blamed(drifts, tmp_path):
    pipeline = seta.Pipeline("planted", source="image")

    @pipeline.component(relations=[relations.detections(iou=0.9)])
    def detector(image):
        rows, columns = np.nonzero(image[..., 0] > 128)
        error = 12 * (drifts and image[0, 0, 0] + image[-1, -1, 0] > 0)
        box = (columns.min() + error, rows.min(), columns.max() + 1 + error, rows.max() + 1)
        return [Detection(tuple(map(float, box)), "sign", 1.0)]

    @pipeline.component
    def is_on_the_sign(image, detector):
        x0, y0, x1, y1 = map(round, detector[0].box)
        return bool((image[y0:y1, x0:x1, 0] > 128).mean() > 0.75)

    images = [np.zeros((240, 320, 3), np.uint8) for _ in range(8)]
    for i, image in enumerate(images):
        image[10 + 22 * i : 70 + 22 * i, 280 - 39 * i : 315 - 39 * i] = 255
    pairs = seta.run(pipeline, images, "perspective", [2.5, 5], workspace=tmp_path).pairs()
    assert set(pairs.status) == {"scored"}
    assert pairs.failed.mean() == drifts


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
@pytest.mark.parametrize("name", ["reverb", "opus"])
def test_a_room_and_a_codec_keep_timing_length_and_silence(name, rate):
    clean = chirp(700, rate)
    heard = perturb(clean, name, severity=2)
    assert (heard.rate, len(heard.waveform)) == (rate, len(clean.waveform))
    lag = correlate(heard.waveform, clean.waveform).argmax() - (len(clean.waveform) - 1)
    assert abs(lag) / rate < 0.001
    assert abs(decibels(clean.waveform, heard.waveform)) < 3
    assert digest(perturb(clean, name, severity=2)) == digest(heard) != digest(clean)
    for short in (np.zeros(0, "f"), np.zeros(50, "f"), np.full(1, 0.5, "f")):
        waveform = perturb(Audio(short, rate), name, severity=5).waveform
        assert waveform.shape == short.shape
        assert short.any() or not waveform.any()


def test_an_echo_dies_in_the_time_that_it_states():
    click = np.zeros(16000, "f")
    click[0] = 1
    echo = perturb(Audio(click, 16000), "reverb", severity=3).waveform
    assert decibels(echo[200:1800], echo[5000:6600]) == pytest.approx(60 * 0.3 / 0.6, abs=1)


def test_babble_is_the_other_samples_at_the_stated_ratio(tmp_path):
    time = np.arange(16000) / 16000
    pitches = (300, 700, 1100)
    tones = [Audio((0.1 * np.sin(2 * np.pi * p * time)).astype("f"), 16000) for p in pitches]
    heard = []
    pipeline = seta.Pipeline("ear", source="call")

    @pipeline.component
    def listen(call):
        heard.append(call["audio"].waveform)

    calls = [{"audio": tone} for tone in tones]
    seta.run(pipeline, calls, "babble@audio", [3], workspace=tmp_path, replay=False)
    noises = [one - tones[0].waveform for one in heard]
    [noise] = [
        one for one in noises if np.abs(one).max() > 0 and decibels(tones[0].waveform, one) > 5
    ]
    assert decibels(tones[0].waveform, noise) == pytest.approx(10, abs=0.01)
    assert np.flatnonzero(np.abs(np.fft.rfft(noise)) > 1).tolist() == [700, 1100]


def low_light(image, severity, rng):
    return image * 0


def test_a_function_of_the_same_name_is_not_taken_for_the_built_in_one(tmp_path):
    assert not resolve([low_light, "low_light+flip"])[1].built_in
    assert not resolve("low_light@image:3", own=[on("image", low_light)])[0].built_in
    assert not resolve("low_light+fog@image", own=[on("image", low_light)])[0].built_in

    pipeline = seta.Pipeline("level", source="image")

    @pipeline.component
    def is_dark(image):
        return not image.any()

    run = seta.run(pipeline, [GREY], [low_light], [1], workspace=tmp_path)
    with pytest.raises(SetaError, match="your own, 'low_light'"):
        seta.resume(run, pipeline, [GREY], severities=[2])
    extended = seta.resume(run, pipeline, [GREY], perturbations=[low_light], severities=[2])
    assert extended.pairs().failed.tolist() == [True, True]

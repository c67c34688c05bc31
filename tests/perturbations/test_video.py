import numpy as np
import pytest
from scipy import ndimage

import seta
from seta.perturbations import Perturbation, built_in, resolve, seeded

RNG = np.random.default_rng(0)
SCENE = ndimage.gaussian_filter(RNG.integers(0, 256, (65, 81, 3)), (1, 1, 0)).astype(np.uint8)
STILL = seta.Video([SCENE] * 6, 10)
MOVING = seta.Video([np.roll(SCENE, 2 * n, 1) for n in range(20)], 10)
IN_TIME = [name for name, one in built_in().items() if one.modality == "video"]
OF_IMAGES = {name: one for name, one in built_in().items() if one.modality == "image"}


def perturbed(video, name, severity=3, seed=0):
    return seta.perturb(video, name, severity=severity, seed=seed).frames.astype(int)


@pytest.mark.parametrize("name", OF_IMAGES)
def test_only_noise_and_snow_change_over_a_still_scene(name):
    frames = perturbed(STILL, name, 4)
    assert frames.shape == STILL.frames.shape
    assert (frames[0] != SCENE).any()
    changes = (frames[1:] != frames[:-1]).any(axis=(1, 2, 3))
    is_drawn_anew = OF_IMAGES[name].family == "noise" or name in ("snow", "low_light")
    assert changes.tolist() == [is_drawn_anew] * 5


def test_fog_does_not_flash_when_something_bright_comes_into_view():
    frames = STILL.frames.copy()
    frames[3:, 0, 0] = 255
    assert np.ptp(perturbed(seta.Video(frames, 10), "fog")[:, 1:], axis=0).max() == 0


def test_snow_falls():
    first, second = perturbed(seta.Video(np.zeros((2, 100, 100, 3), np.uint8), 10), "snow")
    moves = [(down, right) for down in range(-6, 7) for right in range(-6, 7)]
    [(down, _)] = [move for move in moves if np.array_equal(np.roll(first, move, (0, 1)), second)]
    assert down > 0


def test_in_a_chain_each_link_keeps_its_own_way_in_time():
    assert (np.diff(perturbed(STILL, "fog+gaussian_noise"), axis=0) != 0).mean() > 0.9
    assert not np.diff(perturbed(STILL, "fog+frost+dropped_frames"), axis=0).any()


def test_an_own_image_perturbation_holds_steady_even_on_the_global_generator():
    tint = Perturbation(
        "tint", lambda x, *_: x // np.uint8(np.random.randint(2, 99)), modality="image"
    )
    assert not np.diff(perturbed(STILL, tint), axis=0).any()


@pytest.mark.parametrize("name", IN_TIME)
def test_harm_grows_with_severity_and_repeats_with_the_seed(name):
    def harm(severity):
        return np.mean(
            [abs(perturbed(MOVING, name, severity, s) - MOVING.frames) for s in range(3)]
        )

    assert 0 < harm(1) < harm(5)
    assert np.array_equal(perturbed(MOVING, name), perturbed(MOVING, name))


@pytest.mark.parametrize("name", [*IN_TIME, "fog", "snow", "flip"])
def test_an_array_of_frames_stays_one_even_of_a_single_frame(name):
    frames = seta.perturb(MOVING.frames[:1], name, severity=5)
    assert (type(frames), frames.shape) == (np.ndarray, MOVING.frames[:1].shape)


@pytest.mark.parametrize(("name", "lost"), [("frozen_frames", 5), ("dropped_frames", 7)])
def test_a_lost_frame_is_replaced_by_the_one_before(name, lost):
    frames = perturbed(MOVING, name)
    changed = np.flatnonzero((frames != MOVING.frames).any(axis=(1, 2, 3)))
    assert len(changed) == lost
    assert np.array_equal(frames[changed], frames[changed - 1])


@pytest.mark.parametrize("name", ["camera_shake", "camera_shake+flip", "shift+camera_shake"])
def test_shake_says_where_each_frame_went(name):
    frames = np.zeros((8, 100, 120, 3), np.uint8)
    frames[:, 40, 50] = 255
    result = seeded.apply(resolve(name)[0], seta.Video(frames, 10), 5, 0, b"")
    spots = [
        tuple(np.argwhere(frame[..., 0] == 255)[0][::-1] + 0.5) for frame in result.value.frames
    ]
    assert len(set(spots)) > 3
    assert spots == [result.frame.at(index).point(50.5, 40.5) for index in range(8)]
    assert {result.frame.inverse().at(i).point(*spot) for i, spot in enumerate(spots)} == {
        (50.5, 40.5)
    }

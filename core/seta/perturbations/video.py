"""Perturbations of video, and how those of images apply to it. Each keeps the number of frames."""

from __future__ import annotations

import io
import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from seta.errors import SetaError
from seta.geometry import Frame
from seta.kinds.video import as_video, encoded
from seta.perturbations.base import Perturbation, Perturbed
from seta.perturbations.counting import count_at
from seta.perturbations.light import low_light
from seta.sample import Video
from seta.severity import Strength
from seta.usercode.seeding import seed_globals

if TYPE_CHECKING:
    from numpy.random import Generator

STALLED = Strength((8, 15, 25, 35, 50), "% of the clip", "stall")
DROPPED = Strength((10, 20, 35, 50, 70), "% of frames", "frames lost")
RATE_FACTOR = Strength((31, 36, 41, 46, 51), "CRF {}", "x264's rate factor")
FLICKER = Strength((8, 15, 25, 37, 50), "±{}%", "swing of brightness")
SHAKE = Strength((0.5, 1, 2, 3, 5), "% of a side", "shake")


def frozen_frames(video: Any, severity: float, rng: Generator) -> Any:
    def length(level: int) -> int:
        return min(max(1, round(STALLED.at(level) / 100 * count)), count - 1)

    count = len(as_video(video).frames)
    first = int(rng.integers(count - length(math.ceil(severity)))) + 1
    return _held(video, np.arange(first, first + count_at(severity, length, rng)))


def dropped_frames(video: Any, severity: float, rng: Generator) -> Any:
    def count(level: int) -> int:
        return max(1, round(DROPPED.at(level) / 100 * len(later)))

    later = np.arange(1, len(as_video(video).frames))
    return _held(video, rng.permutation(later)[: count_at(severity, count, rng)])


def h264_compression(video: Any, severity: float, rng: Generator) -> Any:
    import av

    clip = as_video(video)
    height, width = clip.frames.shape[1:3]
    quality = {"crf": f"{RATE_FACTOR.at(severity):g}", "preset": "veryfast"}
    options = quality | {"x264-params": "cpu-independent=1"}
    data = encoded(clip.frames, clip.rate, "h264", "libx264", "yuv420p", options)
    with av.open(io.BytesIO(data), "r", "h264") as file:
        decoded = (frame.to_ndarray(format="rgb24") for frame in file.decode(video=0))
        return _like(video, (frame[:height, :width] for frame in decoded))


def flicker(video: Any, severity: float, rng: Generator) -> Any:
    frames = as_video(video).frames
    # Mains light beats against the shutter, which shows as a wave a few frames long.
    phases = rng.uniform(0, 2 * np.pi) + rng.uniform(1.2, 2.4) * np.arange(len(frames))
    gains = 1 + FLICKER.at(severity) / 100 * np.sin(phases)
    tables = np.rint(gains[:, None] * np.arange(256)).clip(max=255).astype(np.uint8)
    return _like(video, map(np.take, tables, frames))


def camera_shake(video: Any, severity: float, rng: Generator) -> Perturbed:
    clip = as_video(video)
    count, height, width = clip.frames.shape[:3]
    reach = max(int(severity >= 1), round(SHAKE.at(severity) / 100 * min(height, width)))
    # Each way, the mean of two sways of 1 to 8 a second.
    hertz, phases = rng.uniform(1, 8, (2, 2)), rng.random((2, 2))
    cycles = np.arange(count)[:, None, None] / clip.rate * hertz + phases
    offsets = np.rint(reach * np.sin(2 * np.pi * cycles).mean(axis=2)).astype(int).tolist()

    def shaken(frame: Any, offset: list[int]) -> Any:
        left, top = reach - offset[0], reach - offset[1]
        padded = np.pad(frame, ((reach, reach), (reach, reach), (0, 0)), "edge")
        return padded[top : top + height, left : left + width]

    frame = replace(Frame.shift(width, height, 0, 0), offsets=tuple(map(tuple, offsets)))
    return Perturbed(_like(video, map(shaken, clip.frames, offsets)), frame)


def over_time(
    apply: Callable[[Perturbation, Any, float, Generator], Perturbed],
    perturbation: Perturbation,
    video: Any,
    severity: float,
    rng: Generator,
) -> Any:
    """An image perturbation on a clip: noise is drawn anew for each frame, all else only once."""
    if perturbation.family == "chain":
        return perturbation.apply(video, severity, rng)
    clip = as_video(video)
    if perturbation.built_in and perturbation.name in ("fog", "snow"):
        from seta.perturbations.corruptions import weather

        whole = weather.steady_fog if perturbation.name == "fog" else weather.falling_snow
        frames = np.require(clip.frames, requirements=["C", "W"])
        return _like(video, whole(frames, clip.rate, severity, rng))
    is_noise = perturbation.family == "noise" or perturbation.apply is low_light
    seed, moves = int(rng.integers(2**63)), set()

    def changed(image: Any) -> Any:
        draws = rng
        if not is_noise:
            draws = np.random.Generator(np.random.PCG64(seed))
            if not perturbation.thread_safe:
                seed_globals(seed)
        result = apply(perturbation, image, severity, draws)
        moves.add((result.frame, result.value.shape))
        if len(moves) > 1:
            raise SetaError(f"'{perturbation.name}' must move and size a clip's frames all alike.")
        return result.value

    return Perturbed(_like(video, map(changed, clip.frames)), moves.pop()[0])


def _held(video: Any, lost: Any) -> Any:
    """With the last frame that arrived in place of each lost one, as a player shows it."""
    frames = as_video(video).frames
    shown = np.arange(len(frames))
    shown[lost] = 0
    return _like(video, (frames[index] for index in np.maximum.accumulate(shown)))


def _like(video: Any, images: Iterable[Any]) -> Any:
    """Filled one frame at a time, since a list of them would double the memory."""
    count, frames = len(as_video(video).frames), np.empty(0, np.uint8)
    for index, image in zip(range(count), images, strict=True):
        if not index:
            frames = np.empty((count, *image.shape), np.uint8)
        frames[index] = image
    return Video(frames, video.rate) if isinstance(video, Video) else frames

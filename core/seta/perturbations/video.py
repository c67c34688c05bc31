"""Perturbations of video, and how those of images apply to it. Each keeps the number of frames."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from seta.errors import SetaError
from seta.geometry import Frame
from seta.kinds.video import as_video, encoded
from seta.perturbations.base import Perturbation, Perturbed
from seta.sample import Video
from seta.usercode.seeding import seed_globals

if TYPE_CHECKING:
    from numpy.random import Generator

_STALLED = (0.08, 0.15, 0.25, 0.35, 0.5)
_DROPPED = (0.1, 0.2, 0.35, 0.5, 0.7)
_RATE_FACTOR = (31, 36, 41, 46, 51)
_FLICKER = (0.08, 0.15, 0.25, 0.37, 0.5)
_SHAKE = (0.005, 0.01, 0.02, 0.03, 0.05)


def frozen_frames(video: Any, severity: int, rng: Generator) -> Any:
    count = len(as_video(video).frames)
    length = min(max(1, round(_STALLED[severity - 1] * count)), count - 1)
    first = int(rng.integers(count - length)) + 1
    return _held(video, np.arange(first, first + length))


def dropped_frames(video: Any, severity: int, rng: Generator) -> Any:
    later = np.arange(1, len(as_video(video).frames))
    return _held(
        video, rng.permutation(later)[: max(1, round(_DROPPED[severity - 1] * len(later)))]
    )


def h264_compression(video: Any, severity: int, rng: Generator) -> Any:
    import av

    clip = as_video(video)
    height, width = clip.frames.shape[1:3]
    quality = {"crf": str(_RATE_FACTOR[severity - 1]), "preset": "veryfast"}
    options = quality | {"x264-params": "cpu-independent=1"}
    data = encoded(clip.frames, clip.rate, "h264", "libx264", "yuv420p", options)
    with av.open(io.BytesIO(data), "r", "h264") as file:
        decoded = (frame.to_ndarray(format="rgb24") for frame in file.decode(video=0))
        return _like(video, (frame[:height, :width] for frame in decoded))


def flicker(video: Any, severity: int, rng: Generator) -> Any:
    frames = as_video(video).frames
    # Mains light beats against the shutter, which shows as a wave a few frames long.
    phases = rng.uniform(0, 2 * np.pi) + rng.uniform(1.2, 2.4) * np.arange(len(frames))
    gains = 1 + _FLICKER[severity - 1] * np.sin(phases)
    tables = np.rint(gains[:, None] * np.arange(256)).clip(max=255).astype(np.uint8)
    return _like(video, map(np.take, tables, frames))


def camera_shake(video: Any, severity: int, rng: Generator) -> Perturbed:
    clip = as_video(video)
    count, height, width = clip.frames.shape[:3]
    reach = max(1, round(_SHAKE[severity - 1] * min(height, width)))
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
    apply: Callable[[Perturbation, Any, int, Generator], Perturbed],
    perturbation: Perturbation,
    video: Any,
    severity: int,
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
    seed, moves = int(rng.integers(2**63)), set()

    def changed(image: Any) -> Any:
        draws = rng
        if perturbation.family != "noise":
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

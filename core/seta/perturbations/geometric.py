"""Perturbations that move an image's pixels, and say where to."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from seta.geometry import Frame
from seta.perturbations.base import Perturbed
from seta.severity import Strength

if TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import NDArray

TURN = Strength((1, 2, 3, 4, 5), "{}°", "turn")
MOVE = Strength((1, 2, 3, 4, 5), "% of a side", "move")
TILT = Strength((6, 12, 18, 24, 30), "{}°", "tilt")


def flip(image: NDArray[np.uint8], severity: float, rng: Generator) -> Perturbed:
    height, width = image.shape[:2]
    return Perturbed(image[:, ::-1].copy(), Frame.flip(width, height))


def rotate(image: NDArray[np.uint8], severity: float, rng: Generator) -> Perturbed:
    height, width = image.shape[:2]
    return _warped(image, Frame.rotation(width, height, TURN.at(severity) * _sign(rng)))


def shift(image: NDArray[np.uint8], severity: float, rng: Generator) -> Perturbed:
    height, width = image.shape[:2]
    percent, least = MOVE.at(severity), int(severity >= 1)
    right, down = (max(least, round(side * percent / 100)) * _sign(rng) for side in (width, height))
    return _warped(image, Frame.shift(width, height, right, down))


def perspective(image: NDArray[np.uint8], severity: float, rng: Generator) -> Perturbed:
    height, width = image.shape[:2]
    degrees, is_sideways = TILT.at(severity) * _sign(rng), rng.random() < 0.5
    return _warped(image, Frame.perspective(width, height, degrees, is_sideways))


def _sign(rng: Generator) -> int:
    return 1 if rng.random() < 0.5 else -1


def _warped(image: NDArray[np.uint8], frame: Frame) -> Perturbed:
    from PIL import Image

    # A flat border: a mirrored or wrapped one would hold copies of objects.
    fill = tuple(round(float(image[..., channel].mean())) for channel in range(3))
    back = frame.inverse()
    warped = Image.fromarray(image).transform(
        (frame.width, frame.height),
        Image.Transform.PERSPECTIVE if back.tilt else Image.Transform.AFFINE,
        (*back.matrix, *(back.tilt or ())),
        Image.Resampling.BILINEAR if frame.turns else Image.Resampling.NEAREST,
        fillcolor=fill,
    )
    return Perturbed(np.array(warped), frame)

"""The cloud that fog is made of: a diamond-square fractal on a square that wraps around."""

import numpy as np
from numpy.random import Generator

from seta.perturbations.corruptions.arrays import Floats

# Up to this side the whole square is drawn, which settles its range. Finer levels are drawn only
# where the image lies, so a long thin image does not pay for a huge square.
_WHOLE_SIDE = 256


def plasma(height: int, width: int, decay: float, rng: Generator) -> Floats:
    """The top left corner of a cloud that spans 0 to 1. Bumps shrink by `decay`² a level."""
    spacing = 1 << (max(height, width, 2) - 1).bit_length()
    bump = 1.0
    square = np.zeros((1, 1), np.float32)
    while spacing > 1 and len(square) < _WHOLE_SIDE:
        centre, top, left = (_wrap(_bumps(square.shape, bump, rng)) for _ in range(3))
        square = _subdivide(_wrap(square), centre[:-1, :-1], top[1:-1, :-1], left[:-1, 1:-1])
        square = square[1:-2, 1:-2]
        spacing, bump = spacing // 2, bump / decay**2
    cloud = _wrap(square)
    while spacing > 1:
        cloud = cloud[: height // spacing + 4, : width // spacing + 4]
        centre, top, left = (_bumps(cloud[1:, 1:].shape, bump, rng) for _ in range(3))
        cloud = _subdivide(cloud, centre, top[1:], left[:, 1:])
        spacing, bump = spacing // 2, bump / decay**2
    cloud = cloud[1 : height + 1, 1 : width + 1]
    low, high = min(square.min(), cloud.min()), max(square.max(), cloud.max())
    scaled: Floats = cloud - low
    scaled /= high - low
    return scaled


def _bumps(shape: tuple[int, ...], largest: float, rng: Generator) -> Floats:
    bumps = rng.random(shape, dtype=np.float32)
    bumps -= 0.5
    bumps *= 2 * largest
    return bumps


def _wrap(square: Floats) -> Floats:
    """With a margin from the opposite sides: one point before and two after."""
    around = np.arange(-1, len(square) + 2) % len(square)
    return square.take(around, axis=0).take(around, axis=1)


def _subdivide(corners: Floats, centre: Floats, top: Floats, left: Floats) -> Floats:
    """Halve a grid's spacing, given the bumps for each cell's centre, top side and left side.

    Both grids start one point before the origin.
    """
    centre += _mean(corners[:-1, :-1], corners[:-1, 1:], corners[1:, :-1], corners[1:, 1:])
    top += _mean(corners[1:-1, :-1], corners[1:-1, 1:], centre[:-1], centre[1:])
    left += _mean(corners[:-1, 1:-1], corners[1:, 1:-1], centre[:, :-1], centre[:, 1:])
    fine = np.empty([2 * side - 3 for side in corners.shape], np.float32)
    fine[1::2, 1::2], fine[::2, ::2] = corners[1:-1, 1:-1], centre
    fine[1::2, ::2], fine[::2, 1::2] = top, left
    return fine


def _mean(first: Floats, second: Floats, third: Floats, fourth: Floats) -> Floats:
    total = first + second
    total += third
    total += fourth
    total *= 0.25
    return total

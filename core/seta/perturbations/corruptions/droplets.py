"""The shading of water drops: the distance to each drop's rim, embossed."""

import numpy as np
from numpy.typing import NDArray

from seta.perturbations.corruptions.arrays import Floats, Pixels, bands
from seta.perturbations.corruptions.compiled import kernel
from seta.perturbations.corruptions.filters import Tap, weighted_shifts

_WEAK_EDGE, _STRONG_EDGE = 50, 150
_FARTHEST = 20
_NEIGHBOURS = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1)]
_BOX: list[Tap] = [(down, right, 1 / 9) for down, right in _NEIGHBOURS]
_EMBOSS: list[Tap] = [(down, right, down + right) for down, right in _NEIGHBOURS if down + right]
_EMBOSS.append((0, 0, 1))


def shade(depth: Pixels) -> Floats:
    """How much light each pixel of water adds, from 0 to 1. Dry pixels have depth 0."""
    distance = weighted_shifts(_distance_to_rims(depth), _BOX, "reflect")
    distance += 1e-4  # The mean of nine 20s must not round down to 19.
    relief = weighted_shifts(_equalise(distance.astype(np.uint8)), _EMBOSS, "reflect")
    light = weighted_shifts(relief.astype(np.float32), _BOX, "reflect")
    np.rint(light, out=light)
    light *= depth
    light /= max(light.max(), 1)
    return light


def _distance_to_rims(depth: Pixels) -> Floats:
    """Canny's edges, then the distance to the nearest."""
    # A margin of two lets the loops read any neighbour without a test.
    shape = (depth.shape[0] + 4, depth.shape[1] + 4)
    padded = np.pad(depth, 1, "edge").astype(np.int16)
    across = padded[:, 2:] - padded[:, :-2]
    across = np.pad(across[:-2] + 2 * across[1:-1] + across[2:], 2)
    down = padded[2:] - padded[:-2]
    down = np.pad(down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:], 2)
    slope = np.abs(across) + np.abs(down)
    ridges = np.zeros(shape, np.bool_)
    _find_ridges(slope.ravel(), across.ravel(), down.ravel(), shape[1], ridges.ravel())
    distance = np.full(shape, _FARTHEST, np.float32)
    pending = np.empty(np.count_nonzero(ridges) + 1, np.int64)
    _trace_rims(ridges.ravel(), slope.ravel(), shape[1], pending, distance.ravel())
    for _ in range(2):
        _spread_distance(distance)
        distance = distance[::-1, ::-1].copy()
    return distance[2:-2, 2:-2]


def _equalise(levels: Pixels) -> Pixels:
    """Spread the histogram evenly over 0 to 255."""
    parts = list(bands(*levels.shape))
    counts = np.sum([np.bincount(levels[band].ravel(), minlength=256) for band in parts], axis=0)
    above_lowest = (counts.cumsum() - counts[levels.min()]).clip(0)
    if not above_lowest[-1]:
        return levels
    table = np.rint(above_lowest * (255 / above_lowest[-1])).astype(np.uint8)
    return np.concatenate([table.take(levels[band]) for band in parts])


@kernel
def _find_ridges(
    slope: NDArray[np.int16],
    across: NDArray[np.int16],
    down: NDArray[np.int16],
    width: int,
    ridges: NDArray[np.bool_],
) -> None:
    """Mark the pixels that are steeper than both neighbours along their gradient."""
    for i in range(len(slope)):
        if slope[i] > _WEAK_EDGE:
            tangent = abs(down[i] / across[i])
            if tangent < 0.41421356 or tangent > 2.41421356:  # within 22.5° of an axis
                step = 1 if tangent < 1 else width
                ridges[i] = slope[i - step] < slope[i] >= slope[i + step]
            else:
                step = width + 1 if down[i] * across[i] > 0 else width - 1
                ridges[i] = slope[i - step] < slope[i] > slope[i + step]


@kernel
def _trace_rims(
    ridges: NDArray[np.bool_],
    slope: NDArray[np.int16],
    width: int,
    pending: NDArray[np.int64],
    distance: Floats,
) -> None:
    """Set the distance to 0 along every ridge that is strong somewhere."""
    for start in range(len(ridges)):
        if ridges[start] and slope[start] > _STRONG_EDGE:
            pending[0], count, ridges[start] = start, 1, False
            while count:
                count -= 1
                here = pending[count]
                distance[here] = 0
                for row in range(here - width, here + width + 1, width):
                    for there in range(row - 1, row + 2):
                        if ridges[there]:
                            pending[count], ridges[there] = there, False
                            count += 1


@kernel
def _spread_distance(distance: Floats) -> None:
    """One sweep of a 5×5 chamfer transform, down and to the right."""
    straight, diagonal, knight = np.float32(1), np.float32(1.4), np.float32(2.1969)
    width = distance.shape[1] - 4
    for y in range(2, len(distance) - 2):
        row, near, far = distance[y], distance[y - 1], distance[y - 2]
        for x in range(width):
            by_knight = min(min(far[x + 1], far[x + 3]), min(near[x], near[x + 4])) + knight
            by_diagonal = min(near[x + 1], near[x + 3]) + diagonal
            row[x + 2] = min(min(row[x + 2], near[x + 2] + straight), min(by_knight, by_diagonal))
        for x in range(width):
            row[x + 2] = min(row[x + 2], row[x + 1] + straight)

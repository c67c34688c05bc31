"""Linear filters for images (uint8) and single layers (float32).

A row is handled flat, so that every inner loop runs over neighbouring memory and vectorises.
"""

import math
from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from seta.perturbations.corruptions.arrays import LIBRARY_MIN_SIDE, Floats, Pixels, bands
from seta.perturbations.corruptions.compiled import kernel, to_level

Value = TypeVar("Value", np.uint8, np.float32)
Border = Literal["edge", "reflect", "symmetric"]  # as numpy.pad names them
Tap = tuple[int, int, float]  # rows down, columns right, weight


def bell(sigma: float, count: int) -> NDArray[np.float64]:
    """A Gaussian's heights at 0, 1, 2, ...; by math.exp, since NumPy's varies with the CPU."""
    return np.array([math.exp(-0.5 * (distance / sigma) ** 2) for distance in range(count)])


def gaussian(
    values: NDArray[Value],
    sigma: float | tuple[float, float],
    *,
    truncate: float = 4,
    border: Border = "edge",
) -> NDArray[Value]:
    """A Gaussian blur; a pair of sigmas is (down, across)."""
    sigmas = sigma if isinstance(sigma, tuple) else (sigma, sigma)
    halves = [bell(each, int(truncate * each + 0.5) + 1) for each in sigmas]
    down, across = ((half / (2 * half.sum() - 1)).astype(np.float32) for half in halves)
    return _filter(values, len(down) - 1, len(across) - 1, border, _separable, down, across)


def plateau(values: NDArray[Value], quadrant: NDArray[np.float64]) -> NDArray[Value]:
    """Filter by a mostly flat kernel that mirrors in both axes, given from its centre outwards."""
    steps = -np.diff(quadrant, axis=1, append=0)
    steps[np.abs(steps) < 1e-9] = 0
    reach = len(quadrant) - 1
    return _filter(values, reach, reach, "reflect", _plateau, steps.astype(np.float32, "C"))


def weighted_shifts(values: NDArray[Value], taps: Sequence[Tap], border: Border) -> NDArray[Value]:
    """The weighted sum of a few shifted copies."""
    offsets = np.array([tap[:2] for tap in taps], np.int64)
    weights = np.array([tap[2] for tap in taps], np.float32)
    reach = np.abs(offsets).max(axis=0)
    return _filter(values, reach[0], reach[1], border, _shifts, offsets + reach, weights)


def streak(values: NDArray[Value], radius: int, sigma: float, degrees: float) -> NDArray[Value]:
    """Smear along a line, fading as half a Gaussian."""
    weights = bell(sigma, 2 * radius + 1)
    sine, cosine = math.sin(math.radians(degrees)), math.cos(math.radians(degrees))
    # The library drops the part of a streak that is longer than the image. That costs it at most
    # 3% of the light, but would black out images smaller than it accepts.
    height, width = (max(side, LIBRARY_MIN_SIDE) for side in values.shape[:2])
    taps = []
    for distance, weight in enumerate(weights / weights.sum()):
        down, right = math.ceil(distance * sine - 0.5), math.ceil(distance * cosine - 0.5)
        if abs(down) < height and abs(right) < width and weight > 1e-6:
            taps.append((down, right, weight))
    return weighted_shifts(values, taps, "edge")


def _filter(
    values: NDArray[Value],
    down: int,
    across: int,
    border: Border,
    loop: Callable[..., None],
    *weights: object,
) -> NDArray[Value]:
    """Run `loop` over float32 bands, each with a margin as wide as the filter reaches."""
    height, width = values.shape[:2]
    source = values.reshape(height, width, -1)
    channels = source.shape[2]
    rows = np.pad(np.arange(height), down, border)
    columns = np.pad(np.arange(width), across, border)
    result = np.empty((height, width * channels), values.dtype)
    parts = list(bands(height, width * channels, min_rows=2 * down))
    inputs = np.empty((parts[0].stop + 2 * down, len(columns), channels), np.float32)
    outputs = np.empty((parts[0].stop, width * channels), np.float32)
    for band in parts:
        part = source[rows[band.start : band.stop + 2 * down]]
        padded, total = inputs[: len(part)], outputs[: band.stop - band.start]
        padded[:, :across] = part[:, columns[:across]]
        padded[:, across : across + width] = part
        padded[:, across + width :] = part[:, columns[across + width :]]
        total.fill(0)
        loop(padded.reshape(len(part), -1), channels, *weights, total)
        if values.dtype == np.uint8:
            _quantise(total.ravel(), result[band].view(np.uint8).ravel())
        else:
            result[band] = total
    return result.reshape(values.shape)


@kernel
def _quantise(values: Floats, out: Pixels) -> None:
    for i in range(len(out)):
        out[i] = to_level(values[i])


@kernel
def _add_pair(total: Floats, weight: np.float32, first: Floats, second: Floats) -> None:
    for i in range(len(total)):
        total[i] += weight * (first[i] + second[i])


@kernel
def _clear(row: Floats) -> None:
    for i in range(len(row)):
        row[i] = 0


@kernel
def _separable(padded: Floats, channels: int, down: Floats, across: Floats, out: Floats) -> None:
    line = np.empty(padded.shape[1], np.float32)
    middle = (len(across) - 1) * channels
    for y in range(len(out)):
        _clear(line)
        centre = y + len(down) - 1
        for k in range(len(down)):
            # The centre is paired with itself, so it counts half.
            weight = down[k] * np.float32(1 if k else 0.5)
            _add_pair(line, weight, padded[centre - k], padded[centre + k])
        for k in range(len(across)):
            weight = across[k] * np.float32(1 if k else 0.5)
            _add_pair(out[y], weight, line[middle - k * channels :], line[middle + k * channels :])


@kernel
def _plateau(padded: Floats, channels: int, steps: Floats, out: Floats) -> None:
    # Going inwards, each column of the kernel differs from the last in only a few places.
    line = np.empty(padded.shape[1], np.float32)
    reach = len(steps) - 1
    for y in range(len(out)):
        _clear(line)
        for column in range(reach, -1, -1):
            for k in range(reach + 1):
                if steps[k, column] != 0:
                    weight = steps[k, column] * np.float32(1 if k else 0.5)
                    _add_pair(line, weight, padded[y + reach - k], padded[y + reach + k])
            left, right = (reach - column) * channels, (reach + column) * channels
            _add_pair(out[y], np.float32(1 if column else 0.5), line[left:], line[right:])


@kernel
def _shifts(
    padded: Floats, channels: int, offsets: NDArray[np.int64], weights: Floats, out: Floats
) -> None:
    for y in range(len(out)):
        total = out[y]
        for k in range(len(weights)):
            weight, shifted = weights[k], padded[y + offsets[k, 0]][offsets[k, 1] * channels :]
            for i in range(len(total)):
                total[i] += weight * shifted[i]

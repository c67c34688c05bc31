"""Blurs."""

import math
from functools import cache

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from seta.perturbations.corruptions import filters
from seta.perturbations.corruptions.arrays import Floats, Indices, Pixels, bands, random_words
from seta.perturbations.corruptions.compiled import kernel, to_level
from seta.perturbations.corruptions.resampling import zoom
from seta.perturbations.corruptions.strengths import STRENGTHS
from seta.severity import between

# How far pixels stray, and in how many rounds, at severities 0 to 5.
_STRAYING = ((0, 0), (1, 2), (2, 1), (2, 3), (3, 2), (4, 2))


def gaussian_blur(image: Pixels, severity: float, rng: Generator) -> Pixels:
    return filters.gaussian(image, STRENGTHS["gaussian_blur"].at(severity))


def defocus_blur(image: Pixels, severity: float, rng: Generator) -> Pixels:
    radius = STRENGTHS["defocus_blur"].at(severity)
    softness = between((0.1, 0.5, 0.5, 0.5, 0.5), severity, 0.1)
    aperture = _aperture(math.ceil(radius), softness)
    if part := radius % 1:  # A disc of pixels grows in jumps, so two are mixed.
        smaller = _aperture(math.floor(radius), softness)
        aperture = part * aperture + (1 - part) * np.pad(smaller, (0, len(aperture) - len(smaller)))
    return filters.plateau(image, aperture)


def motion_blur(image: Pixels, severity: float, rng: Generator) -> Pixels:
    radius = math.ceil(between((10, 15, 15, 15, 20), severity))
    sigma = STRENGTHS["motion_blur"].at(severity)
    return filters.streak(image, radius, sigma, rng.uniform(-45, 45))


def glass_blur(image: Pixels, severity: float, rng: Generator) -> Pixels:
    sigma = STRENGTHS["glass_blur"].at(severity)
    soft = filters.gaussian(image, sigma)
    glass = _strayed(soft.copy(), *_STRAYING[math.ceil(severity)], rng)
    if part := severity % 1:  # Pixels stray by whole steps, so some do as in the milder severity.
        is_milder = rng.random((*image.shape[:2], 1), np.float32) >= part
        glass = np.where(is_milder, _strayed(soft, *_STRAYING[math.floor(severity)], rng), glass)
    return filters.gaussian(glass, sigma)


def _strayed(glass: Pixels, reach: int, rounds: int, rng: Generator) -> Pixels:
    """Alters `glass` in place."""
    height, width = glass.shape[:2]
    steps = np.arange(-reach, reach)
    neighbours = 3 * (steps[:, None] * width + steps).ravel()
    rows, columns = height - 2 * reach, width - 2 * reach
    for _ in range(rounds if min(rows, columns) > 0 else 0):
        for band in bands(rows, columns):
            words = random_words(rng, (band.stop - band.start) * columns).reshape(-1, columns)
            corner = (height - reach - band.start) * width + width - reach
            _scatter(glass.ravel(), corner, width, neighbours, words)
    return glass


def zoom_blur(image: Pixels, severity: float, rng: Generator) -> Pixels:
    # How many factors each of these ranges holds hangs on rounding, so they are the library's.
    level = math.ceil(severity)
    stop = (1.11, 1.16, 1.21, 1.26, 1.31)[level - 1]
    step = (0.01, 0.01, 0.02, 0.02, 0.03)[level - 1]
    factors = np.arange(1, stop, step)[1:]
    if severity % 1:
        longest = STRENGTHS["zoom_blur"]
        factors = 1 + (factors - 1) * longest.at(severity) / longest.at(level)
    height, width = image.shape[:2]
    result = np.empty((height, 3 * width), np.uint8)
    _mean_of_zooms(
        image.reshape(height, -1), *_zooms(height, factors), *_zooms(width, factors), result
    )
    return result.reshape(image.shape)


@cache
def _aperture(radius: int, softness: float) -> NDArray[np.float64]:
    """A quadrant of a disc with a soft rim."""
    # The library softens the disc within a fixed frame and mirrors at its sides, so the two
    # largest discs, which touch the frame, gain about 1% of light.
    frame, spill = (8, 1) if radius <= 8 else (radius, 2)
    squares = np.arange(-frame, frame + 1) ** 2
    disc = (squares[:, None] + squares <= radius**2).astype(np.float64)
    weights = filters.bell(softness, spill + 1)[np.abs(np.arange(-spill, spill + 1))]
    soft = np.pad(disc / disc.sum(), spill, "reflect")
    for _ in range(2):
        shifted = [weight * soft[k : k + len(disc)] for k, weight in enumerate(weights)]
        soft = np.sum(shifted, axis=0).T / weights.sum()
    used = slice(frame, frame + radius + spill + 1)
    return soft[used, used]


def _zooms(size: int, factors: NDArray[np.float64]) -> tuple[Indices, Floats]:
    sources = np.empty((len(factors), size, 2), np.uint32)
    weights = np.empty(sources.shape, np.float32)
    for layer, factor in enumerate(factors):
        kept, mix = zoom(size, float(factor))
        sources[layer], weights[layer] = mix[0][:size] + kept.start, mix[1][:size]
    return sources, weights


@kernel
def _scatter(
    values: Pixels,
    corner: int,
    width: int,
    neighbours: NDArray[np.int64],
    words: NDArray[np.uint16],
) -> None:
    # Backwards from the corner, each pixel copies a neighbour. The library's code reads as a swap,
    # but it swaps views, which copies; published results rest on that.
    for y in range(words.shape[0]):
        for x in range(words.shape[1]):
            here = 3 * (corner - y * width - x)
            there = here + neighbours[np.uint64(words[y, x] * len(neighbours) >> 16)]
            for channel in range(3):
                values[np.uint64(here + channel)] = values[np.uint64(there + channel)]


@kernel
def _mean_of_zooms(
    image: Pixels,
    rows: Indices,
    row_weights: Floats,
    columns: Indices,
    column_weights: Floats,
    out: Pixels,
) -> None:
    size = image.shape[1]
    line, total = np.empty(size, np.float32), np.empty(size, np.float32)
    share = np.float32(1 / (len(rows) + 2))
    for y in range(len(image)):
        for i in range(size):  # The image itself counts twice: once more as the zoom by 1.
            total[i] = np.float32(2) * np.float32(image[y, i])
        for layer in range(len(rows)):
            above, below = image[rows[layer, y, 0]], image[rows[layer, y, 1]]
            first, second = row_weights[layer, y, 0], row_weights[layer, y, 1]
            for i in range(size):
                line[i] = first * np.float32(above[i]) + second * np.float32(below[i])
            sources, weights = columns[layer], column_weights[layer]
            for x in range(len(sources)):
                left, right = 3 * sources[x, 0], 3 * sources[x, 1]
                first, second = weights[x, 0], weights[x, 1]
                for channel in range(3):
                    mixed = first * line[left + channel] + second * line[right + channel]
                    total[np.uint64(3 * x + channel)] += mixed
        for i in range(size):
            out[y, i] = to_level(total[i] * share)

"""Noise: each value changes by itself, through a table of quantiles and 16 random bits."""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from statistics import NormalDist

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from seta.perturbations.corruptions.arrays import Floats, Pixels, bands, random_words
from seta.perturbations.corruptions.compiled import kernel, to_level
from seta.perturbations.corruptions.strengths import STRENGTHS

Words = NDArray[np.uint16]
_WORDS = 1 << 16
_SHOT_QUANTILES = 1 << 12  # for each of 256 levels; more would not stay in the processor's cache
_MANY_PHOTONS = 500  # Beyond, exp(-mean) underflows, and the count is as good as normal.


def gaussian_noise(image: Pixels, severity: float, rng: Generator) -> Pixels:
    spread = 255 * STRENGTHS["gaussian_noise"].at(severity)
    return _each_value(image, rng, _add_normal, _normal_quantiles(), np.full(256, spread, "f4"))


def speckle_noise(image: Pixels, severity: float, rng: Generator) -> Pixels:
    spreads = np.arange(256, dtype=np.float32) * STRENGTHS["speckle_noise"].at(severity)
    return _each_value(image, rng, _add_normal, _normal_quantiles(), spreads)


def shot_noise(image: Pixels, severity: float, rng: Generator) -> Pixels:
    photons_at_white = STRENGTHS["shot_noise"].at(severity)
    return _each_value(image, rng, _look_up, _shot_quantiles(photons_at_white))


def impulse_noise(image: Pixels, severity: float, rng: Generator) -> Pixels:
    stuck = STRENGTHS["impulse_noise"].at(severity) / 100
    return _each_value(image, rng, _stick, round(stuck / 2 * _WORDS))


def _each_value(
    image: Pixels, rng: Generator, loop: Callable[..., None], *settings: object
) -> Pixels:
    values = image.ravel()
    result = np.empty_like(values)
    for band in bands(len(values), 1):
        loop(values[band], random_words(rng, band.stop - band.start), *settings, result[band])
    return result.reshape(image.shape)


@cache
def _normal_quantiles() -> Floats:
    quantile = NormalDist().inv_cdf
    return np.array([quantile((word + 0.5) / _WORDS) for word in range(_WORDS)], np.float32)


@lru_cache(maxsize=64)
def _shot_quantiles(photons_at_white: float) -> Pixels:
    """For each level, the quantiles of its Poisson count of photons, as levels again."""
    if photons_at_white > _MANY_PHOTONS:
        levels, stride = np.arange(256.0)[:, None], _WORDS // _SHOT_QUANTILES
        noise = (
            np.sqrt(levels * 255 / photons_at_white) * _normal_quantiles()[stride // 2 :: stride]
        )
        return np.asarray(np.rint(levels + noise).clip(0, 255), np.uint8)
    counts = range(1, math.ceil(photons_at_white))
    shares = (np.arange(_SHOT_QUANTILES) + 0.5) / _SHOT_QUANTILES
    table = np.empty((256, _SHOT_QUANTILES), np.uint8)
    for level in range(256):
        mean = level / 255 * photons_at_white
        chances = np.cumprod([math.exp(-mean), *(mean / n for n in counts)])
        photons = np.searchsorted(chances.cumsum(), shares)
        table[level] = np.minimum(photons / photons_at_white, 1) * 255
    return table


@kernel
def _add_normal(values: Pixels, words: Words, normal: Floats, spreads: Floats, out: Pixels) -> None:
    for i in range(len(out)):
        out[i] = to_level(np.float32(values[i]) + spreads[values[i]] * normal[words[i]])


@kernel
def _look_up(values: Pixels, words: Words, quantiles: Pixels, out: Pixels) -> None:
    for i in range(len(out)):
        out[i] = quantiles[values[i], words[i] % _SHOT_QUANTILES]


@kernel
def _stick(values: Pixels, words: Words, each_way: int, out: Pixels) -> None:
    for i in range(len(out)):
        value, word = values[i], words[i]
        out[i] = 0 if word < each_way else 255 if word < 2 * each_way else value

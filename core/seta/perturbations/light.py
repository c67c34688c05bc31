"""Too little light, on all of an image or on a part."""

from __future__ import annotations

import math
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from seta.perturbations.corruptions.arrays import Floats, Pixels, bands
from seta.severity import Strength

if TYPE_CHECKING:
    from numpy.random import Generator

STOPS = Strength((2, 3, 4, 5, 6), "stops", "light lost")
DARKNESS = Strength((30, 45, 60, 75, 88), "% darker", "shadow")
# Of a small sensor: the electrons that make white, and the noise of reading them.
_FULL_WELL, _READ_NOISE = 3000, 3
_STEPS_OF_LIGHT = 2**16 - 1
# In parts of the image's diagonal.
_PENUMBRA, _WIDTHS = 0.02, (0.2, 0.4)


def low_light(image: Pixels, severity: float, rng: Generator) -> Pixels:
    kept = 2.0 ** -STOPS.at(severity)
    light = _light_of_levels() * kept
    # Each photon that the clean image counted is kept by chance, so full light adds no noise.
    spread = np.sqrt((1 - kept) * (light * _FULL_WELL + _READ_NOISE**2)) / _FULL_WELL
    result = np.empty_like(image)
    for band in bands(len(image), image[0].size):
        levels = image[band]
        seen = light[levels] + spread[levels] * rng.standard_normal(levels.shape, np.float32)
        result[band] = _levels_of_light()[np.rint(seen.clip(0, 1) * _STEPS_OF_LIGHT).astype(int)]
    return result


def shadow(image: Pixels, severity: float, rng: Generator) -> Pixels:
    """A wedge with soft edges across the image, as a pole or a wall casts."""
    height, width = image.shape[:2]
    diagonal = math.hypot(width, height)
    x = ((np.arange(width) - width * rng.uniform(0.3, 0.7)) / diagonal).astype(np.float32)
    y = ((np.arange(height) - height * rng.uniform(0.3, 0.7)) / diagonal).astype(np.float32)
    angle, half_width = rng.uniform(0, math.pi), rng.uniform(*_WIDTHS) / 2
    shade: Floats = np.full((height, width), DARKNESS.at(severity) / 100, np.float32)
    for normal in (angle, angle + math.pi + rng.uniform(-0.3, 0.3)):
        inside = half_width - x * math.cos(normal) - y[:, None] * math.sin(normal)
        shade *= (inside / _PENUMBRA + 0.5).clip(0, 1)
    return np.asarray(np.rint(image * (1 - shade[..., None])), np.uint8)


@cache
def _light_of_levels() -> Floats:
    """By sRGB's curve, and with Python's power, since NumPy's varies with the CPU."""
    levels = (level / 255 for level in range(256))
    light = [v / 12.92 if v <= 0.04045 else ((v + 0.055) / 1.055) ** 2.4 for v in levels]
    return np.array(light, np.float32)


@cache
def _levels_of_light() -> Pixels:
    """The nearest level to each step of light."""
    light = _light_of_levels() * _STEPS_OF_LIGHT
    halfway = (light[1:] + light[:-1]) / 2
    return np.searchsorted(halfway, np.arange(_STEPS_OF_LIGHT + 1)).astype(np.uint8)

"""Weather and light."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from seta.perturbations.corruptions import filters
from seta.perturbations.corruptions.arrays import Floats, Pixels
from seta.perturbations.corruptions.compiled import kernel, read_pixel, write_pixel
from seta.perturbations.corruptions.droplets import shade
from seta.perturbations.corruptions.ice import freeze
from seta.perturbations.corruptions.plasma import plasma
from seta.perturbations.corruptions.resampling import enlarge, zoom
from seta.perturbations.corruptions.strengths import STRENGTHS
from seta.severity import between

_WATER, _MUD = np.array([175, 238, 238]), np.array([63, 42, 20])
_FALL = 0.37  # Image heights a second.


def snow(image: Pixels, severity: float, rng: Generator) -> Pixels:
    return _snowed(image, _flakes(image, severity, rng)[0], severity)


def falling_snow(frames: Pixels, rate: float, severity: float, rng: Generator) -> Iterator[Pixels]:
    """One sheet of flakes slides along their streaks, and wraps round."""
    flakes, degrees = _flakes(frames[0], severity, rng)
    down = max(1, _FALL * len(flakes) / rate)
    right = down / math.tan(math.radians(degrees))
    for index, image in enumerate(frames):
        fallen = np.roll(flakes, (round(index * down), round(index * right)), (0, 1))
        yield _snowed(image, fallen, severity)


def _flakes(image: Pixels, severity: float, rng: Generator) -> tuple[Floats, float]:
    """With the angle of their streaks. A fraction fades from one severity's sheet to the next."""
    flakes, degrees = _sheet(image, math.ceil(severity), rng)
    if part := severity % 1:
        flakes *= part
        if severity > 1:
            flakes += (1 - part) * _sheet(image, math.floor(severity), rng, degrees)[0]
    return flakes, degrees


def _sheet(
    image: Pixels, level: int, rng: Generator, degrees: float | None = None
) -> tuple[Floats, float]:
    mean, flake_size, threshold, radius, sigma = (
        (0.1, 3, 0.5, 10, 4),
        (0.2, 2, 0.5, 12, 4),
        (0.55, 4, 0.9, 12, 8),
        (0.55, 4.5, 0.85, 12, 8),
        (0.55, 2.5, 0.85, 12, 12),
    )[level - 1]
    height, width = image.shape[:2]
    (rows, down), (columns, across) = zoom(height, flake_size), zoom(width, flake_size)
    grains = _normal(rng, (rows.stop - rows.start, columns.stop - columns.start), mean, 0.3)
    flakes = enlarge(grains, down, across)
    flakes *= flakes >= threshold
    np.minimum(flakes, 1, out=flakes)
    degrees = degrees or rng.uniform(-135, -45)
    flakes = filters.streak(flakes, radius, sigma, degrees)
    flakes *= 255
    np.rint(flakes, out=flakes)
    return flakes[:height, :width] + flakes[height - 1 :: -1, width - 1 :: -1], degrees


def _snowed(image: Pixels, flakes: Floats, severity: float) -> Pixels:
    scene = (100 - STRENGTHS["snow"].at(severity)) / 100
    result = np.empty_like(image)
    _whiten(image.ravel(), flakes.ravel(), np.float32(scene), result.ravel())
    return result


def frost(image: Pixels, severity: float, rng: Generator) -> Pixels:
    scene = between((1, 0.8, 0.7, 0.65, 0.6), severity, 1)
    return freeze(image, scene, STRENGTHS["frost"].at(severity) / 100, rng)


def fog(image: Pixels, severity: float, rng: Generator) -> Pixels:
    return next(steady_fog(image[None], 1, severity, rng))


def steady_fog(frames: Pixels, rate: float, severity: float, rng: Generator) -> Iterator[Pixels]:
    """Scaled by the brightest pixel of all frames, or a lamp coming into view would flash it."""
    density, decay = STRENGTHS["fog"].at(severity), between((2, 2, 1.7, 1.5, 1.4), severity, 2)
    brightest = int(frames.max()) / 255
    scene = brightest / (brightest + density)
    cloud = plasma(frames.shape[1], frames.shape[2], decay, rng)
    for image in frames:
        yield _overlay(image, cloud, np.full(3, 255 * density * scene), scene=scene)


def brightness(image: Pixels, severity: float, rng: Generator) -> Pixels:
    result = np.empty_like(image)
    _brighten(
        image.ravel(), np.float32(255 * STRENGTHS["brightness"].at(severity) / 100), result.ravel()
    )
    return result


def spatter(image: Pixels, severity: float, rng: Generator) -> Pixels:
    """Water, which fades in up to severity 1, and from 3 to 4 gives way to mud."""
    mean = between((0.65, 0.65, 0.65, 0.65, 0.67), severity, 0.65)
    spread = between((0.3, 0.3, 0.3, 0.3, 0.4), severity, 0.3)
    noise = _normal(rng, image.shape[:2], mean, spread)
    mud = between((0, 0, 0, 1, 1), severity)
    if mud < 1:
        image = _water(image, noise, min(severity, 3), min(severity, 1 - mud))
    return _mud(image, noise, mud) if mud else image


def _water(image: Pixels, noise: Floats, severity: float, opacity: float) -> Pixels:
    liquid = filters.gaussian(noise, between((4, 3, 2), severity, 4))
    liquid *= liquid >= between((0.69, 0.68, 0.68), severity, 0.69)
    depth = (liquid * 255).clip(max=255).astype(np.uint8)
    del liquid
    return _overlay(image, shade(depth), _WATER * opacity * between((0.6, 0.6, 0.5), severity, 0.6))


def _mud(image: Pixels, noise: Floats, opacity: float) -> Pixels:
    liquid = filters.gaussian(noise, 1)
    liquid[:] = liquid > 0.65
    mud = filters.gaussian(liquid, 1.5)
    mud *= mud >= 0.8
    return _overlay(image, mud, _MUD * opacity, opacity=opacity)


def _normal(rng: Generator, shape: tuple[int, ...], mean: float, spread: float) -> Floats:
    layer = rng.standard_normal(shape, dtype=np.float32)
    layer *= spread
    layer += mean
    return layer


def _overlay(
    image: Pixels, layer: Floats, colour: ArrayLike, *, scene: float = 1, opacity: float = 0
) -> Pixels:
    """image × (scene − opacity × layer) + colour × layer."""
    result = np.empty_like(image)
    settings = np.asarray(colour, np.float32), np.float32(scene), np.float32(opacity)
    _tint(image.ravel(), layer.ravel(), *settings, result.ravel())
    return result


@kernel
def _tint(
    image: Pixels,
    layer: Floats,
    colour: Floats,
    scene: np.float32,
    opacity: np.float32,
    out: Pixels,
) -> None:
    red, green, blue = colour[0], colour[1], colour[2]
    for i in range(len(layer)):
        amount = layer[i]
        gain = scene - opacity * amount
        r, g, b = read_pixel(image, i)
        r, g, b = gain * r + amount * red, gain * g + amount * green, gain * b + amount * blue
        write_pixel(out, i, r, g, b)


@kernel
def _whiten(image: Pixels, flakes: Floats, scene: np.float32, out: Pixels) -> None:
    for i in range(len(flakes)):
        r, g, b = read_pixel(image, i)
        grey = np.float32(0.299) * r + np.float32(0.587) * g + np.float32(0.114) * b
        glare, rest = np.float32(1.5) * grey + np.float32(127.5), np.float32(1) - scene
        r = scene * r + rest * max(r, glare)
        g = scene * g + rest * max(g, glare)
        b = scene * b + rest * max(b, glare)
        write_pixel(out, i, r + flakes[i], g + flakes[i], b + flakes[i])


@kernel
def _brighten(image: Pixels, lift: np.float32, out: Pixels) -> None:
    # Raising HSV's value at a fixed hue and saturation scales all three channels alike.
    for i in range(len(image) // 3):
        r, g, b = read_pixel(image, i)
        value = max(r, max(g, b))
        lifted = min(value + lift, np.float32(255))
        gain = lifted / max(value, np.float32(1))
        r, g, b = value - r, value - g, value - b
        write_pixel(out, i, lifted - gain * r, lifted - gain * g, lifted - gain * b)

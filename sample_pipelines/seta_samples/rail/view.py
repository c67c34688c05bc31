"""The view from the cab: perspective, light and haze. Lengths are in metres."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from seta_samples.rail.sprites import Colour

WIDTH, HEIGHT = 384, 256
# Shapes are drawn this many times too large and then averaged down, which smooths their edges.
OVERSAMPLE = 2
FOCAL = 300 * OVERSAMPLE

Point = tuple[float, float]


@dataclass(frozen=True)
class Light:
    zenith: Colour
    haze: Colour
    cloud: Colour
    tint: tuple[float, float, float]
    visibility: float


LIGHTS = {
    "day": Light((58, 122, 208), (200, 222, 238), (252, 252, 252), (1.04, 1.02, 0.97), 520),
    "overcast": Light((132, 142, 156), (204, 208, 212), (190, 194, 200), (0.8, 0.83, 0.86), 240),
    "dusk": Light((44, 52, 108), (244, 164, 108), (206, 124, 128), (0.7, 0.56, 0.54), 700),
}


@dataclass(frozen=True)
class View:
    light: Light
    centre: float
    horizon: float
    eye_height: float
    curve: float
    tracks: tuple[float, ...]

    def project(self, across: float, up: float, ahead: float) -> Point:
        """Where a point lies on the oversampled canvas; `across` is from the track's middle."""
        return (
            self.centre + FOCAL * (across + self.curve * ahead**2) / ahead,
            self.horizon + FOCAL * (self.eye_height - up) / ahead,
        )

    def shade(self, colour: Colour, ahead: float) -> Colour:
        """A painted colour as it looks in this light, from this far."""
        clear = self._clearness(ahead)
        red, green, blue = (
            int(min(255, paint * tint * clear + haze * (1 - clear)))
            for paint, tint, haze in zip(colour, self.light.tint, self.light.haze, strict=True)
        )
        return red, green, blue

    def shade_sprite(self, sprite: Image.Image, ahead: float) -> Image.Image:
        clear = self._clearness(ahead)
        gain = np.array([*np.multiply(self.light.tint, clear), 1], np.float32)
        veil = np.array([*np.multiply(self.light.haze, 1 - clear), 0], np.float32)
        return Image.fromarray(np.minimum(np.asarray(sprite) * gain + veil, 255).astype(np.uint8))

    def _clearness(self, ahead: float) -> float:
        return self.light.visibility / (self.light.visibility + ahead)


def random_view(light: str, rng: np.random.Generator) -> View:
    return View(
        LIGHTS[light],
        centre=WIDTH * OVERSAMPLE * rng.uniform(0.44, 0.56),
        horizon=HEIGHT * OVERSAMPLE * rng.uniform(0.46, 0.58),
        eye_height=rng.uniform(2.1, 2.6),
        curve=rng.uniform(-1, 1) * rng.choice([0.0003, 0.0022]),
        tracks=(0.0,) if rng.random() < 0.65 else (0.0, float(rng.choice([-3.8, 3.8]))),
    )

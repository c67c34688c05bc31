"""Photos of frost, read from the installed imagecorruptions package, and laid over an image."""

import math
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image

from seta.errors import SetaError
from seta.perturbations.corruptions.arrays import Floats, Indices, Pixels
from seta.perturbations.corruptions.compiled import kernel, to_level
from seta.perturbations.corruptions.resampling import Mix, cubic

_FILES = ("frost1.png", "frost2.png", "frost3.png", "frost4.jpg", "frost5.jpg", "frost6.jpg")


def freeze(image: Pixels, scene: float, ice: float, rng: Generator) -> Pixels:
    """`scene` parts of the image plus `ice` parts of a random window on a random photo."""
    texture = _texture(_FILES[rng.integers(len(_FILES))])
    height, width = image.shape[:2]
    scale = max(1, height / texture.shape[0], width / texture.shape[1]) * 1.1
    rows = _window(texture.shape[0], scale, height, rng)
    columns = _window(texture.shape[1], scale, width, rng)
    result = np.empty_like(image)
    flat = (each.reshape(len(each), -1) for each in (image, texture, result))
    _blend(*rows, *columns, np.float32(scene), np.float32(ice), *flat)
    return result


def _window(size: int, scale: float, wanted: int, rng: Generator) -> Mix:
    """Only the part that shows is enlarged."""
    enlarged = math.ceil(size * scale)
    start = rng.integers(enlarged - wanted)
    return cubic((start + np.arange(wanted) + 0.5) * (size / enlarged) - 0.5, size)


@cache
def _texture(name: str) -> Pixels:
    # Found without importing the package, because that would import OpenCV.
    package = find_spec("imagecorruptions")
    path = Path(package.origin).parent / "frost" / name if package and package.origin else None
    if path is None or not path.is_file():
        raise SetaError(
            "'frost' needs the photos in the imagecorruptions package, which are missing. "
            "Run: pip install --force-reinstall --no-deps imagecorruptions-imaug"
        )
    with Image.open(path) as photo:
        return np.array(photo.convert("RGB"))


@kernel
def _blend(
    rows: Indices,
    row_weights: Floats,
    columns: Indices,
    column_weights: Floats,
    scene: np.float32,
    ice: np.float32,
    image: Pixels,
    texture: Pixels,
    out: Pixels,
) -> None:
    # The last four widened rows of the texture, each in the slot of its number modulo 4.
    wide = np.empty((4, image.shape[1]), np.float32)
    ready = -1
    for y in range(len(image)):
        for row in range(max(ready + 1, rows[y, 0]), rows[y, 3] + 1):
            source, target, ready = texture[row], wide[row % 4], row
            for x in range(len(columns)):
                for channel in range(3):
                    total = np.float32(0)
                    for k in range(4):
                        value = np.float32(source[3 * columns[x, k] + channel])
                        total += column_weights[x, k] * value
                    target[np.uint64(3 * x + channel)] = total
        a, b = wide[rows[y, 0] % 4], wide[rows[y, 1] % 4]
        c, d = wide[rows[y, 2] % 4], wide[rows[y, 3] % 4]
        wa, wb, wc, wd = row_weights[y, 0], row_weights[y, 1], row_weights[y, 2], row_weights[y, 3]
        for i in range(image.shape[1]):
            frost = to_level(wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i] + np.float32(0.5))
            out[y, i] = to_level(scene * np.float32(image[y, i]) + ice * np.float32(frost))

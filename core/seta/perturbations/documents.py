"""Perturbations of scanned pages."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from seta.severity import Strength

if TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import NDArray

RESOLUTION = Strength((90, 75, 62, 52, 44), "% resolution", "resolution kept", 100)


def fax(image: NDArray[np.uint8], severity: float, rng: Generator) -> NDArray[np.uint8]:
    from PIL import Image, ImageFilter

    def size_at(level: float) -> tuple[int, ...]:
        return tuple(max(1, round(side * (RESOLUTION.at(level) / 100))) for side in image.shape[:2])

    page = Image.fromarray(image).convert("L")
    height, width = size_at(severity)
    # Chance is drawn on the grid of the next whole severity, so that specks keep their places.
    grid = size_at(math.ceil(severity))
    rows = np.arange(height) * grid[0] // height
    cells = np.ix_(rows, np.arange(width) * grid[1] // width)
    scan = page.resize((width, height), Image.Resampling.BOX)
    # Ink is what is darker than the paper around it, so that grey paper does not turn black.
    paper = np.asarray(scan.filter(ImageFilter.BoxBlur(max(8, max(width, height) // 30))))
    grey = np.asarray(scan) + rng.normal(0, 2 * severity, grid)[cells]
    ink = grey < np.maximum(0.82 * paper, 60)
    ink ^= (rng.random(grid) < 0.0006 * severity)[cells]
    ink[rng.random(grid[0])[rows] < 0.004 * severity] = False
    printed = Image.fromarray(~ink).resize(page.size, Image.Resampling.NEAREST).convert("RGB")
    if severity < 1:  # Black and white has no milder form, so it fades in.
        printed = Image.blend(Image.fromarray(image), printed, severity)
    return np.array(printed)

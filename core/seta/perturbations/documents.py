"""Perturbations of scanned pages."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from numpy.random import Generator
    from numpy.typing import NDArray

_RESOLUTION = (0.9, 0.75, 0.62, 0.52, 0.44)


def fax(image: NDArray[np.uint8], severity: int, rng: Generator) -> NDArray[np.uint8]:
    from PIL import Image, ImageFilter

    page = Image.fromarray(image).convert("L")
    width, height = (max(1, round(side * _RESOLUTION[severity - 1])) for side in page.size)
    scan = page.resize((width, height), Image.Resampling.BOX)
    # Ink is what is darker than the paper around it, so that grey paper does not turn black.
    paper = np.asarray(scan.filter(ImageFilter.BoxBlur(max(8, max(width, height) // 30))))
    grey = np.asarray(scan) + rng.normal(0, 2 * severity, (height, width))
    ink = grey < np.maximum(0.82 * paper, 60)
    ink ^= rng.random((height, width)) < 0.0006 * severity
    ink[rng.random(height) < 0.004 * severity] = False
    printed = Image.fromarray(~ink).resize(page.size, Image.Resampling.NEAREST)
    return np.array(printed.convert("RGB"))

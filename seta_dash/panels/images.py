"""Images as a browser gets them. Pixels are kept or left out, never averaged."""

import io
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray
from PIL import Image

from seta.kinds import KINDS
from seta_dash.panels.markup import Content, data_uri, tag

Pixels = NDArray[np.uint8]
# A larger image is thinned out unless it is asked for whole: one of 24 megapixels is 60 MB.
MOST_PIXELS = 4_200_000
_TINY_PIXELS = 128 * 128
_SMALLEST_SIDE, _FEW_CLASSES = 8, 32
is_viewable = KINDS["image"].is_usable


@dataclass(frozen=True)
class PixelDifference:
    """`pixels` holds the largest change of each pixel's channels, multiplied by `gain`."""

    pixels: Pixels
    gain: int
    changed: float
    mean: float
    largest: int


def as_pixels(value: Any) -> tuple[Pixels, str] | None:
    """An array that looks like an image, and a notice if its values had to be scaled."""
    if is_viewable(value):
        return value, ""
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
        return None
    array = value.squeeze()
    if array.ndim == 3 and array.shape[0] == 3 != array.shape[2]:
        array = array.transpose(1, 2, 0)
    if array.ndim < 2 or array.shape[2:] not in ((), (3,)) or min(array.shape[:2]) < _SMALLEST_SIDE:
        return None
    # A map of a few classes would be all but black as it is.
    if array.dtype == np.uint8 and (array.ndim == 3 or array.max() >= _FEW_CLASSES):
        return array, ""
    finite = array[np.isfinite(array)].astype(float)
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 1.0)
    low, high = (0.0, 1.0) if low >= 0 and high <= 1 else (low, high)
    scaled = np.nan_to_num((array.astype(float) - low) / (high - low or 1)).clip(0, 1) * 255
    return scaled.round().astype(np.uint8), f"Black is {low:.3g} and white is {high:.3g}."


def png_uri(pixels: Pixels) -> str:
    return data_uri(KINDS["image"].to_bytes(pixels), "image/png")


def stride_for(pixels: NDArray[Any], most_pixels: float) -> int:
    return max(1, math.ceil(math.sqrt(pixels.shape[0] * pixels.shape[1] / most_pixels)))


def image_view(
    pixels: Pixels, alt: str, *layers: Content, most_pixels: float = MOST_PIXELS, exact: bool = True
) -> Markup:
    """`layers` lie over the image. One that is not `exact` is a small, smooth preview."""
    height, width = pixels.shape[:2]
    stride = stride_for(pixels, most_pixels)
    exact = exact or height * width <= _TINY_PIXELS
    if exact:
        source = png_uri(pixels[::stride, ::stride])
    else:
        buffer = io.BytesIO()
        Image.fromarray(pixels).reduce(stride).save(buffer, "JPEG", quality=88, subsampling=0)
        source = data_uri(buffer.getvalue(), "image/jpeg")
    return tag(
        "div",
        "image" if exact else "image preview",
        tag("img", src=source, alt=alt),
        layers,
        style=f"--width:{width}px;--ratio:{width / height:.5f}",
    )


def difference(clean: Pixels, perturbed: Pixels) -> PixelDifference:
    change = np.maximum(clean, perturbed) - np.minimum(clean, perturbed)
    peak = np.maximum(np.maximum(change[..., 0], change[..., 1]), change[..., 2])
    largest = int(peak.max())
    gain = 255 // max(largest, 1)
    changed = np.count_nonzero(peak) / peak.size
    return PixelDifference(
        peak * np.uint8(gain), gain, float(changed), float(change.mean()), largest
    )

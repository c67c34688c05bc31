"""Turning images of any format into H×W×3 `uint8` RGB arrays."""

import io
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from seta.data.image_files import ORIENTATION, TURNS, check_pixels, decoded, has_deep_pixels
from seta.data.sample_set import Note
from seta.data.storage import File
from seta.errors import SetaError

_NARROW = 2**14  # Of a smaller range, 8 bits would keep under 64 levels.
_WITHOUT_OUTLIERS = (0.1, 99.9)
_ENOUGH_VALUES = 2**24
_REDUCED = "Images of more than 8 bits a channel were scaled to 8 bits."
CHANNELS = (1, 3, 4)


def read_image(file: File, note: Note) -> NDArray[np.uint8]:
    image, is_deep = decoded(file, note)
    if is_deep:
        note(_REDUCED)
    pixels = from_pil(image, note)
    # Pillow keeps only the upper 8 bits of colour, where a narrow range leaves next to nothing.
    is_cut = is_deep and image.mode == "RGB" and image.format in ("PNG", "TIFF")
    if is_cut and np.ptp(np.percentile(pixels, _WITHOUT_OUTLIERS)) < _NARROW / 256:
        return _stretched_colour(file, note, pixels)
    return pixels


def read_mask(file: File, note: Note) -> NDArray[Any]:
    return mask_values(decoded(file, note)[0], note)


def mask_values(image: Image.Image, note: Note) -> NDArray[Any]:
    """The values as they are: H×W classes, a palette's indices among them, or H×W×3 colours."""
    image = _upright(image, note)
    values = np.array(image.convert("L") if image.mode == "LA" else image)
    if values.ndim == 2:
        return values.astype(np.uint8) if values.dtype == bool else values
    is_grey = (values[..., :3] == values[..., :1]).all()
    return np.ascontiguousarray(values[..., 0] if is_grey else values[..., :3])


def from_pil(image: Image.Image, note: Note) -> NDArray[np.uint8]:
    check_pixels(*image.size)
    if has_deep_pixels(image):
        note(_REDUCED)
    if getattr(image, "is_animated", False):
        note("Only the first frame of images with several frames or pages was read.")
    image = _upright(image, note)
    if image.mode.startswith(("I", "F")):
        return _from_deep_grey(image, note)
    if image.mode == "CMYK":
        note("CMYK images were converted to RGB.")
        image = _apply_profile(image, note)
    elif image.mode in ("1", "L", "LA"):
        note("Grey images were converted to RGB.")
    if image.has_transparency_data:
        return from_pixels(np.asarray(image.convert("RGBA")), 255, note)
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def white_level(dtype: np.dtype[Any], low: float, high: float) -> int:
    """The value that means white in pixels of this type and range."""
    if dtype.kind == "b" or (dtype.kind == "f" and low >= -1e-3 and high <= 1.001):
        return 1
    if dtype.kind == "u" and dtype.itemsize == 2:
        return 65535
    # Floats that stop just above 1 are overshoot or standardised, not a very dark 0 to 255.
    if low >= 0 and high <= 255 and (dtype.kind != "f" or high > 8):
        return 255
    if dtype.kind in "iu" and low >= 0 and high <= 65535:
        return 65535
    raise SetaError(
        f"its pixel values run from {low:.4g} to {high:.4g}, which is neither 0 to 1 nor 0 to 255. "
        "Give the images before they are normalised."
    )


def from_pixels(pixels: NDArray[Any], white: int | None, note: Note) -> NDArray[np.uint8]:
    """From H×W or H×W×C values, of which `white` is the highest possible.

    `None` infers it from this image alone, and stretches a narrow part of 16 bits.
    """
    check_pixels(pixels.shape[1], pixels.shape[0])
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise SetaError("some of its pixels are NaN or infinite.")
    if pixels.dtype != np.uint8:
        if white is None:
            white = white_level(pixels.dtype, pixels.min(), pixels.max())
            if white == 65535 and (used := narrow_range(pixels)):
                return stretched(pixels, *used, note)
        if pixels.dtype.kind == "f":
            note(f"Floating-point pixels from 0 to {white} were scaled and rounded to 8 bits.")
        elif white > 255:
            note(_REDUCED)
        pixels = np.rint(pixels.astype(np.float32) * (255 / white)).clip(0, 255).astype(np.uint8)
    pixels = np.atleast_3d(pixels)
    if pixels.shape[2] == 1:
        note("Grey images were converted to RGB.")
        return np.repeat(np.asarray(pixels), 3, axis=2)
    if pixels.shape[2] == 4 and pixels[..., 3].min() < 255:
        note("Transparent images were put on white.")
        layer = Image.fromarray(pixels)
        canvas = Image.new("RGB", layer.size, "white")
        canvas.paste(layer, mask=layer)
        return np.array(canvas)
    return np.array(pixels[..., :3], order="C")


def narrow_range(pixels: NDArray[Any]) -> tuple[float, float] | None:
    """The part of 16 bits that the values use, if it is so small that they would come out flat."""
    low, high = float(pixels.min()), float(pixels.max())
    spread = pixels[:: 1 + pixels.size // _ENOUGH_VALUES]
    inner_low, inner_high = map(float, np.percentile(spread, _WITHOUT_OUTLIERS))
    if 0 < 16 * (inner_high - inner_low) < high - low:  # A few dead or hot pixels.
        low, high = inner_low, inner_high
    return (low, high) if 0 < high - low < _NARROW else None


def stretched(pixels: NDArray[Any], low: float, high: float, note: Note) -> NDArray[np.uint8]:
    note("16-bit images that use a narrow range of values were stretched over that range.")
    levels = (pixels.astype(np.float32) - low) * (255 / (high - low))
    return from_pixels(np.rint(levels).clip(0, 255).astype(np.uint8), 255, note)


def _stretched_colour(file: File, note: Note, reduced: NDArray[np.uint8]) -> NDArray[np.uint8]:
    import av

    with file.open() as stream:
        with Image.open(stream) as image:
            turn = TURNS.get(image.getexif().get(ORIENTATION, 1))
            decoder = f"{image.format}_pipe".lower()
        stream.seek(0)
        with av.open(stream, "r", decoder) as container:
            values = next(container.decode(video=0)).to_ndarray(format="rgb48le")
    if not (used := narrow_range(values)):
        return reduced
    pixels = stretched(values, *used, note)
    return pixels if turn is None else np.array(Image.fromarray(pixels).transpose(turn))


def _upright(image: Image.Image, note: Note) -> Image.Image:
    image.load()  # Which turns a TIFF by itself.
    try:
        turn = TURNS.get(image.getexif().get(ORIENTATION, 1))
    except (SyntaxError, ValueError, struct.error):
        note("Some images have damaged EXIF data, which was ignored.")
        return image
    if turn is None:
        return image
    note("Images with an EXIF orientation were turned upright.")
    return image.transpose(turn)


def _from_deep_grey(image: Image.Image, note: Note) -> NDArray[np.uint8]:
    values = np.asarray(image)
    # Pillow widens these formats' 16 bits to 32, which would hide how dark an image is.
    is_widened = image.format in ("PNG", "PPM") and image.mode == "I"
    pixels = from_pixels(values.astype(np.uint16) if is_widened else values, None, note)
    if "transparency" in image.info:
        note("Transparent images were put on white.")
        pixels[values == image.info["transparency"]] = 255
    return pixels


def _apply_profile(image: Image.Image, note: Note) -> Image.Image:
    if not image.info.get("icc_profile"):
        return image
    from PIL import ImageCms

    try:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(image.info["icc_profile"]))
        target = ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(image, profile, target, outputMode="RGB") or image
    except (OSError, ImageCms.PyCMSError):
        note("Some CMYK images have a damaged colour profile, which was ignored.")
        return image

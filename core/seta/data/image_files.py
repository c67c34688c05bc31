"""Decoding image files with Pillow, whole or not at all."""

import io
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import IO

import numpy as np
from PIL import Image, ImageFile, UnidentifiedImageError

from seta import limits
from seta.data.sample_set import Note
from seta.data.storage import File
from seta.errors import SetaError

ORIENTATION = 0x0112
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# Pillow would try others too, among them EPS, for which it runs Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "JPEG2000", "AVIF", "HEIF", "ICO")
_TIFF_BITS_PER_SAMPLE = 258
_PNG_START, _JPEG_START, _JPEG_END = b"\x89PNG\r\n\x1a\n", b"\xff\xd8", b"\xff\xd9"
_JPEG_RESTARTS = [bytes([0xFF, mark]) for mark in range(0xD0, 0xD8)]
_PNG_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
_DAMAGE = (OSError, ValueError, SyntaxError)


def decoded(file: File, note: Note) -> tuple[Image.Image, bool]:
    """The image, and whether the file has more than 8 bits a channel."""
    if not file.size():
        raise SetaError("the file is empty.")
    # Some libraries switch this on for the whole process, which pads a cut-off file with grey.
    lenient, ImageFile.LOAD_TRUNCATED_IMAGES = ImageFile.LOAD_TRUNCATED_IMAGES, False
    try:
        with file.open() as stream:
            return _loaded(stream, note)
    except Image.DecompressionBombError as error:
        raise _too_large("it is") from error
    except _DAMAGE as error:
        with suppress(*_DAMAGE), file.open() as stream:
            if mended := _mended(stream):
                found = _loaded(io.BytesIO(mended), note)
                note("Some images are damaged outside their pixels, and were read all the same.")
                return found
        if isinstance(error, UnidentifiedImageError):
            raise SetaError(
                "it is damaged, or in no supported image format. Save it as PNG or JPEG."
            ) from error
        raise
    finally:
        ImageFile.LOAD_TRUNCATED_IMAGES = lenient


def check_pixels(width: float, height: float) -> None:
    if width * height > limits.IMAGE_PIXELS:
        raise _too_large(f"at {width:,.0f}×{height:,.0f} it is")
    if not width * height:
        raise SetaError("the image has no pixels.")


def has_deep_pixels(image: Image.Image) -> bool:
    """Pillow reduces 16-bit colour as it decodes; only the undecoded file tells."""
    bits = getattr(image, "tag_v2", {}).get(_TIFF_BITS_PER_SAMPLE, image.info.get("bit_depth", 8))
    tiles = getattr(image, "tile", None) or []
    highest = [tile.args[-1] for tile in tiles if tile.codec_name == "ppm"]
    return bool(
        np.max(bits) > 8
        or any(";16B" in str(tile.args) for tile in tiles)
        or any(level > 255 for level in highest)
    )


def _loaded(stream: IO[bytes], note: Note) -> tuple[Image.Image, bool]:
    # Pillow's warning would only repeat the refusal that follows.
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        image = Image.open(stream, formats=_formats())
    check_pixels(*image.size)
    if getattr(image, "is_animated", False):
        note("Only the first frame of images with several frames or pages was read.")
    is_deep = has_deep_pixels(image)
    image.load()
    if image.format == "TIFF":
        image.getexif()  # Pillow reads it from the file, and only when asked.
    return image, is_deep


@cache
def _formats() -> list[str]:
    import pi_heif

    Image.init()
    if "HEIF" not in Image.OPEN:
        pi_heif.register_heif_opener()
    return [name for name in _FORMATS if name in Image.OPEN]


def _mended(stream: IO[bytes]) -> bytes | None:
    """The file without the faults that viewers pass over, since they cost no pixel."""
    start = stream.read(len(_PNG_START))
    if start == _PNG_START:
        return start + b"".join(_needed_chunks(stream))
    if not start.startswith(_JPEG_START):
        return None
    # If only the end mark is missing, it makes no difference what stands in its place.
    data = start + stream.read()
    fillers = (64 * bytes([value]) for value in (0x00, 0x55, 0xA5, 0xFE))
    endings = (filler + filler.join(_JPEG_RESTARTS) + filler + _JPEG_END for filler in fillers)
    first, *others = (_loaded(io.BytesIO(data + end), lambda note: None)[0] for end in endings)
    return data + _JPEG_END if all(other.tobytes() == first.tobytes() for other in others) else None


def _needed_chunks(stream: IO[bytes]) -> Iterator[bytes]:
    """Pillow refuses a PNG for a comment or a profile that is damaged or large."""
    while len(head := stream.read(8)) == 8:
        length, kind = struct.unpack(">I4s", head)
        body, checksum = stream.read(length), stream.read(4)
        is_sound = zlib.crc32(kind + body) == int.from_bytes(checksum)
        if kind in _PNG_PIXEL_CHUNKS or (kind == b"eXIf" and is_sound):
            yield head + body + checksum


def _too_large(subject: str) -> SetaError:
    return SetaError(f"{subject} over the limit of {limits.IMAGE_PIXELS:,} pixels. Scale it down.")

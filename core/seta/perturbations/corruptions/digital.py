"""What processing does to an image."""

import io

import numpy as np
from numpy.random import Generator
from PIL import Image

from seta.perturbations.corruptions import filters
from seta.perturbations.corruptions.arrays import Floats, Indices, Pixels
from seta.perturbations.corruptions.compiled import kernel, read_pixel, to_level, write_pixel
from seta.perturbations.corruptions.resampling import enlarge, linear
from seta.perturbations.corruptions.strengths import STRENGTHS
from seta.severity import between

_LONGEST_JPEG = 65488  # the format's limit, in whole 16 px blocks
_FINEST_SIGMA = 8


def contrast(image: Pixels, severity: float, rng: Generator) -> Pixels:
    kept = STRENGTHS["contrast"].at(severity) / 100
    height, width = image.shape[:2]
    rows = image.reshape(height, -1)
    sums = rows.sum(axis=0, dtype=np.uint32).reshape(-1, 3).sum(axis=0, dtype=np.uint64)
    offsets = np.tile((sums * ((1 - kept) / (height * width))).astype(np.float32), width)
    result = np.empty_like(rows)
    _fade(rows, np.float32(kept), offsets, result)
    return result.reshape(image.shape)


def saturate(image: Pixels, severity: float, rng: Generator) -> Pixels:
    gain, lift = STRENGTHS["saturate"].at(severity), between((0, 0, 0, 0.1, 0.2), severity)
    result = np.empty_like(image)
    _saturate(image.ravel(), np.float32(gain), np.float32(lift), result.ravel())
    return result


def elastic_transform(image: Pixels, severity: float, rng: Generator) -> Pixels:
    height, width = image.shape[:2]
    # The library scales both directions by the height.
    largest = height * 0.005 * STRENGTHS["elastic_transform"].at(severity)
    across, down = (_smooth_field(height, width, largest, rng) for _ in range(2))
    result = np.empty_like(image)
    _warp(image.ravel(), down, across, result.ravel())
    return result


def pixelate(image: Pixels, severity: float, rng: Generator) -> Pixels:
    scale = STRENGTHS["pixelate"].at(severity) / 100
    height, width = image.shape[:2]
    (rows, row_blocks), (columns, column_blocks) = _blocks(height, scale), _blocks(width, scale)
    wide = np.empty((len(rows), 3 * width), np.uint8)
    _block_means(image.reshape(height, -1), rows, columns, column_blocks, wide)
    return wide.take(row_blocks, axis=0).reshape(image.shape)


def jpeg_compression(image: Pixels, severity: float, rng: Generator) -> Pixels:
    for axis in (0, 1):
        if image.shape[axis] > _LONGEST_JPEG:
            parts = np.split(image, range(_LONGEST_JPEG, image.shape[axis], _LONGEST_JPEG), axis)
            return np.concatenate([jpeg_compression(part, severity, rng) for part in parts], axis)
    height, width = image.shape[:2]
    pil_image, encoded = Image.frombytes("RGB", (width, height), image.ravel().data), io.BytesIO()
    pil_image.save(encoded, "JPEG", quality=STRENGTHS["jpeg_compression"].at(severity))
    # The codec is the library's own; decoding in place spares a header parse and an allocation.
    pil_image.frombytes(encoded.getvalue(), "jpeg", "RGB", "")
    return np.array(pil_image)


def _smooth_field(height: int, width: int, largest: float, rng: Generator) -> Floats:
    """Uniform noise within ±`largest`, blurred by a hundredth of each side."""
    # A wide blur leaves nothing that a coarser grid could not hold. Each of its points stands for
    # the mean of several, and so varies less.
    steps = [max(int(side / 100 / _FINEST_SIGMA), 1) for side in (height, width)]
    shape = (-(-height // steps[0]), -(-width // steps[1]))
    field = rng.random(shape, dtype=np.float32)
    field -= 0.5
    field *= 2 * largest / (steps[0] * steps[1]) ** 0.5
    sigma = (height * 0.01 / steps[0], width * 0.01 / steps[1])
    field = filters.gaussian(field, sigma, truncate=3, border="symmetric")
    if field.shape == (height, width):
        return field
    rows = linear(np.linspace(0, shape[0] - 1, height), shape[0])
    return enlarge(field, rows, linear(np.linspace(0, shape[1] - 1, width), shape[1]))


def _blocks(size: int, scale: float) -> tuple[Indices, Indices]:
    """The (start, stop) that each block averages, and the block that each pixel shows.

    Ties hang on rounding, so the first follows Pillow's arithmetic and the second asks Pillow.
    """
    count = max(int(size * scale), 1)
    numbers = np.arange(count, dtype=np.int32)[None]
    shown = np.asarray(Image.fromarray(numbers).resize((size, 1), Image.Resampling.NEAREST))[0]
    step = size / count
    centres = (np.arange(count) + 0.5) * step
    start = (centres - step / 2 + 0.5).astype(np.int64)
    stop = np.minimum((centres + step / 2 + 0.5).astype(np.int64), size)
    start += (start - centres + 0.5) * (1 / step) <= -0.5
    stop -= (stop - 1 - centres + 0.5) * (1 / step) > 0.5
    return np.stack([start, stop], axis=1).astype(np.uint32), shown.astype(np.uint32)


@kernel
def _fade(rows: Pixels, kept: np.float32, offsets: Floats, out: Pixels) -> None:
    for y in range(len(rows)):
        for i in range(len(offsets)):
            out[y, i] = to_level(kept * np.float32(rows[y, i]) + offsets[i])


@kernel
def _saturate(image: Pixels, gain: np.float32, lift: np.float32, out: Pixels) -> None:
    # At a fixed hue and value, saturation scales each channel's distance from the largest.
    for i in range(len(image) // 3):
        r, g, b = read_pixel(image, i)
        value = max(r, max(g, b))
        chroma = value - min(r, min(g, b))
        stretch = min(gain * chroma + lift * value, value) / max(chroma, np.float32(1))
        grey = np.float32(chroma == 0)  # Its hue counts as red.
        r, g, b = value - r, value - g + grey, value - b + grey
        write_pixel(out, i, value - stretch * r, value - stretch * g, value - stretch * b)


@kernel
def _mirror(index: int, size: int) -> int:
    if 0 <= index < size:
        return index
    index %= 2 * size
    return min(index, 2 * size - 1 - index)


@kernel
def _warp(image: Pixels, down: Floats, across: Floats, out: Pixels) -> None:
    height, width = down.shape
    for y in range(height):
        for x in range(width):
            whole_y, whole_x = np.floor(down[y, x]), np.floor(across[y, x])
            part_y, part_x = down[y, x] - whole_y, across[y, x] - whole_x
            row, column = y + int(whole_y), x + int(whole_x)
            above, below = _mirror(row, height) * width, _mirror(row + 1, height) * width
            left, right = _mirror(column, width), _mirror(column + 1, width)
            for channel in range(3):
                a = np.float32(image[np.uint64(3 * (above + left) + channel)])
                b = np.float32(image[np.uint64(3 * (above + right) + channel)])
                c = np.float32(image[np.uint64(3 * (below + left) + channel)])
                d = np.float32(image[np.uint64(3 * (below + right) + channel)])
                upper, lower = a + part_x * (b - a), c + part_x * (d - c)
                mixed = upper + part_y * (lower - upper)
                out[np.uint64(3 * (y * width + x) + channel)] = to_level(mixed)


@kernel
def _block_means(
    image: Pixels,
    rows: Indices,
    columns: Indices,
    shown: Indices,
    out: Pixels,
) -> None:
    line = np.empty(image.shape[1], np.float32)
    means = np.empty((len(columns), 3), np.uint8)
    for y in range(len(rows)):
        for i in range(len(line)):
            line[i] = 0
        for row in range(rows[y, 0], rows[y, 1]):
            for i in range(len(line)):
                line[i] += np.float32(image[row, i])
        share = np.float32(1 / (rows[y, 1] - rows[y, 0]))
        for i in range(len(line)):  # Pillow rounds after each direction, which adds a little light.
            line[i] = to_level(line[i] * share + np.float32(0.5))
        for block in range(len(columns)):
            start, stop = columns[block, 0], columns[block, 1]
            share = np.float32(1) / np.float32(stop - start)
            r = g = b = np.float32(0)
            for x in range(start, stop):
                r, g, b = r + line[3 * x], g + line[3 * x + 1], b + line[3 * x + 2]
            means[block, 0] = to_level(r * share + np.float32(0.5))
            means[block, 1] = to_level(g * share + np.float32(0.5))
            means[block, 2] = to_level(b * share + np.float32(0.5))
        for x in range(len(shown)):
            for channel in range(3):
                out[y, 3 * x + channel] = means[shown[x], channel]

"""The arrays that corruptions work on, and cutting them into bands to bound memory."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float32]
Indices = NDArray[np.uint32]

LIBRARY_MIN_SIDE = 32
_VALUES_PER_BAND = 1 << 16


def bands(rows: int, row_size: int, *, min_rows: int = 1) -> Iterator[slice]:
    """Runs of rows small enough for their temporary arrays to stay in the processor's cache."""
    step = max(_VALUES_PER_BAND // row_size, min_rows, 1)
    return (slice(top, min(top + step, rows)) for top in range(0, rows, step))


def random_words(rng: np.random.Generator, count: int) -> NDArray[np.uint16]:
    """Uniform 16-bit numbers, cut four at a time from the generator's 64-bit ones."""
    return rng.integers(2**64, size=count // 4 + 1, dtype=np.uint64).view(np.uint16)[:count]

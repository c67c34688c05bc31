"""How the inner loops are compiled.

Call each kernel with one set of argument types only. Numba numbers a kernel's cache files without
a lock, so two processes that compile different types at once can later load each other's code.
It also notices edits only in a kernel's own file: after changing a helper here, delete the
`.nbi` files in `__pycache__`.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from seta.perturbations.corruptions.arrays import Pixels

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use. No fastmath: it would let results differ between processors."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # Neither the install nor the home folder can be written to.
        return cast(Function, numba.njit(**options)(function))


@kernel
def to_level(value: np.float32) -> np.uint8:
    """Clip and round down as the library does, but forgive float32's 99.9999 for 100."""
    level = np.int32(value + np.float32(0.001))
    return np.uint8(min(max(level, np.int32(0)), np.int32(255)))


@kernel
def read_pixel(values: Pixels, pixel: int) -> tuple[np.float32, np.float32, np.float32]:
    """Red, green and blue from a flat image. Unsigned indices spare Numba's test for negatives."""
    return (
        np.float32(values[np.uint64(3 * pixel)]),
        np.float32(values[np.uint64(3 * pixel + 1)]),
        np.float32(values[np.uint64(3 * pixel + 2)]),
    )


@kernel
def write_pixel(values: Pixels, pixel: int, r: np.float32, g: np.float32, b: np.float32) -> None:
    values[np.uint64(3 * pixel)] = to_level(r)
    values[np.uint64(3 * pixel + 1)] = to_level(g)
    values[np.uint64(3 * pixel + 2)] = to_level(b)

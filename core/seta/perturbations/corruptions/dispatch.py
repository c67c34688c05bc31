"""Check a request and hand it to a backend."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from seta.errors import SetaError, suggest
from seta.perturbations.corruptions.catalogue import CORRUPTIONS
from seta.severity import as_severity

if TYPE_CHECKING:
    from numpy.random import Generator

    from seta.perturbations.corruptions.arrays import Pixels

BACKENDS = ("fast", "library")


def corrupt(
    image: Pixels, name: str, severity: float, rng: Generator, *, backend: str = "fast"
) -> Pixels:
    """A new H×W×3 uint8 image: `image` under one corruption, with all chance drawn from `rng`.

    Args:
        image: An H×W×3 `uint8` RGB array.
        name: A key of `CORRUPTIONS`.
        severity: Above 0 and up to 5, and for "library" whole.
        rng: A NumPy generator.
        backend: "fast" is thread-safe. "library" runs imagecorruptions itself, which borrows
            NumPy's global generator, so no other thread may use that meanwhile.

    Raises:
        SetaError: The name, backend or severity is unknown, or the image has another form.

    Example:
        >>> corrupt(np.zeros((32, 32, 3), np.uint8), "fog", 3, np.random.default_rng(0)).shape
        (32, 32, 3)
    """
    import numpy as np

    if name not in CORRUPTIONS:
        raise SetaError(f"There is no corruption '{name}'. {suggest(str(name), CORRUPTIONS)}")
    if backend not in BACKENDS:
        raise SetaError(
            f"There is no corruption backend '{backend}'. {suggest(str(backend), BACKENDS)}"
        )
    severity = as_severity(severity)
    if backend == "library" and severity % 1:
        raise SetaError(f"The 'library' backend has no severity {severity}. Use the 'fast' one.")
    if not isinstance(image, np.ndarray):
        raise _not_an_image(name, f"a value of type {type(image).__name__}")
    if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
        raise _not_an_image(name, f"a {image.dtype} array of shape {image.shape}")

    # One memory layout, so that each kernel is compiled once.
    pixels = np.require(image, requirements=["C_CONTIGUOUS", "WRITEABLE", "ENSUREARRAY"])
    if backend == "library":
        from seta.perturbations.corruptions.library import corrupt_with_library

        return corrupt_with_library(pixels, name, int(severity), rng)
    family = import_module(f"{__package__}.{CORRUPTIONS[name].family}")
    corrupted: Pixels = getattr(family, name)(pixels, severity, rng)
    return corrupted


def _not_an_image(name: str, found: str) -> SetaError:
    return SetaError(
        f"'{name}' needs an RGB image as an H×W×3 uint8 array, but got {found}. "
        "seta.load_samples reads image files in that form."
    )

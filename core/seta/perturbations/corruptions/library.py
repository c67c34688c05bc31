"""imagecorruptions itself, as the reference, made repeatable."""

import threading
from types import ModuleType

import numpy as np

from seta.errors import SetaError
from seta.perturbations.corruptions.arrays import LIBRARY_MIN_SIDE, Pixels

# These two ignore the global generator.
_TAKE_A_SEED = ("impulse_noise", "glass_blur")
_GLOBAL_GENERATOR = threading.Lock()


def corrupt_with_library(
    image: Pixels, name: str, severity: int, rng: np.random.Generator
) -> Pixels:
    """A side that the library would refuse is mirrored out to 32 px, then cut back."""
    height, width = image.shape[:2]
    rows, columns = (max(LIBRARY_MIN_SIDE - side, 0) for side in (height, width))
    top, left = rows // 2, columns // 2
    if rows or columns:
        image = np.pad(image, ((top, rows - top), (left, columns - left), (0, 0)), "symmetric")
    seed = int(rng.integers(2**32))
    options = {"seed": seed} if name in _TAKE_A_SEED else {}
    with _GLOBAL_GENERATOR:
        library = _import_library()
        state = np.random.get_state(legacy=False)
        try:
            np.random.seed(seed)
            corrupted = library.corrupt(image, severity, name, **options)
        finally:
            np.random.set_state(state)
    return np.require(corrupted[top : top + height, left : left + width], np.uint8, ["C", "W"])


def _import_library() -> ModuleType:
    try:
        import imagecorruptions
    except ImportError as error:
        raise SetaError(
            f"The 'library' backend needs imagecorruptions and OpenCV, which failed to import: "
            f"{error}.\nUse the 'fast' backend, or run: pip install imagecorruptions-imaug && "
            "pip install --force-reinstall --no-deps opencv-python-headless"
        ) from error
    library: ModuleType = imagecorruptions
    return library

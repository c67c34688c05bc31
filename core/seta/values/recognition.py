"""Recognising values of libraries that `seta` must not import itself."""

import io
import sys
from typing import Any

ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes})


def is_buffer(value: Any) -> bool:
    return isinstance(value, io.BytesIO | io.StringIO)


def is_pil_image(value: Any) -> bool:
    pil_class = getattr(sys.modules.get("PIL.Image"), "Image", None)
    return pil_class is not None and isinstance(value, pil_class)


def is_data_frame(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def is_series(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("pandas"), "Series", ()))

"""A stored value as strict JSON, for programs that know nothing of SETA."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from seta.values.encoding import Unstored


def plain(value: Any, *, largest_array: float = math.inf) -> Any:
    """NaN and infinities become text, and an array of more entries than allowed its description."""

    def tree(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            small = value.size <= largest_array
            return tree(value.tolist()) if small else f"array of shape {value.shape}, {value.dtype}"
        if isinstance(value, float):
            return value if math.isfinite(value) else str(value)
        if value is None or isinstance(value, str | int):
            return value
        if isinstance(value, Mapping):
            return {str(key): tree(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [tree(item) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(map(tree, value), key=repr)
        if dataclasses.is_dataclass(value) and not isinstance(value, Unstored):
            return {f.name: tree(getattr(value, f.name)) for f in dataclasses.fields(value)}
        return str(value)

    return tree(value)

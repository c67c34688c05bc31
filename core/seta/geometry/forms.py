"""New coordinates in the container and number type of the old ones."""

import copy
import sys
from collections.abc import Iterable, Mapping, MutableMapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seta.boxes.detection import FOUR_CORNERS, Box, Corners, corner_names
from seta.errors import SetaError
from seta.usercode.fields import extra_fields
from seta.usercode.tensors import is_tensor, untensored


def replaced(record: Any, changes: Mapping[Any, Any]) -> Any:
    if isinstance(record, tuple):
        return record._replace(**changes)  # type: ignore[attr-defined]
    if isinstance(record, Mapping):
        mapping = copy.copy(record) if isinstance(record, MutableMapping) else dict(record)
        for name, new in changes.items():
            mapping[name] = new
        return mapping
    twin = copy.copy(record)
    for name, new in changes.items():
        if name in extra_fields(twin):
            extra_fields(twin)[name] = new
            continue
        try:
            object.__setattr__(twin, name, new)
        except AttributeError:
            raise SetaError(
                f"{type(record).__name__}.{name} cannot be set, so it cannot follow a flip, "
                "shift or rotation. Return seta.Detection or a dataclass."
            ) from None
    return twin


def array_like(original: Any, array: NDArray[Any]) -> Any:
    dtype = untensored(original).dtype
    if dtype.kind in "iu" and array.dtype.kind == "f":
        array = np.rint(array)
        limits = np.iinfo(dtype)
        if array.min() < limits.min or array.max() > limits.max:
            dtype = np.dtype(np.int64)
    array = np.array(array, dtype=dtype, order="C")
    if not is_tensor(original):
        return array
    tensor = sys.modules["torch"].from_numpy(array).to(original.device)
    return tensor.to(original.dtype) if original.is_floating_point() else tensor


def number_like(original: Any, number: float) -> Any:
    # Whole numbers stay whole, because readers slice images with them.
    if isinstance(original, int | np.integer):
        return round(number) if np.isfinite(number) else number
    return array_like(original, np.array(number)) if is_tensor(original) else number


def box_like(original: Any, box: Box) -> Any:
    if isinstance(original, Mapping):
        pairs = zip(corner_names(original) or (), box, strict=True)
        return replaced(original, {name: number_like(original[name], n) for name, n in pairs})
    return nest_like(original, np.array(box, float))


def corners_like(original: Any, corners: Corners) -> Any:
    if isinstance(original, Mapping):
        pairs = zip(FOUR_CORNERS, np.ravel(corners).tolist(), strict=True)
        return replaced(original, {name: number_like(original[name], n) for name, n in pairs})
    return nest_like(original, np.array(corners))


def nest_like(original: Any, array: NDArray[Any]) -> Any:
    """For a number, array or tensor, or lists and tuples of those."""
    if isinstance(original, list | tuple):
        rows = array.reshape(len(original), -1)
        return sequence_like(original, map(nest_like, original, rows))
    if getattr(original, "ndim", 0):
        return array_like(original, array.reshape(tuple(original.shape)))
    return number_like(original, array.item())


def sequence_like(original: Any, items: Iterable[Any]) -> Any:
    return getattr(original, "_make", type(original))(items)

"""The rows of a value that holds several items: a list, tuple or array, or a record of those."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seta.boxes.detection import items_of
from seta.usercode.fields import fields_of
from seta.usercode.tensors import is_tensor
from seta.values.alteration import with_fields


def columns(value: Any) -> list[Any]:
    if _is_column(value):
        return [value]
    parts = fields_of(value) or (dict(enumerate(value)) if isinstance(value, tuple) else {})
    return [column for part in parts.values() for column in columns(part)]


def with_rows(value: Any, size: int, positions: Sequence[int]) -> Any:
    """`value`, with only the rows at `positions` in each of its columns that has `size` rows."""
    if not any(len(column) == size for column in columns(value)):
        return value
    if type(value) in (list, tuple) and _is_column(value):
        return type(value)(value[position] for position in positions)
    if _is_column(value):
        return value[list(positions)]
    if fields := fields_of(value):
        parts = {name: with_rows(part, size, positions) for name, part in fields.items()}
        return with_fields(value, parts)
    return tuple(with_rows(part, size, positions) for part in value)


def _is_column(value: Any) -> bool:
    if isinstance(value, np.ndarray) or is_tensor(value):
        return bool(value.ndim)
    if type(value) is tuple:
        # Of crops, rather than of boxes and their scores.
        sorts = {(type(v), getattr(v, "ndim", 0), getattr(v, "dtype", None)) for v in value}
        return len(sorts) <= 1 and not any(isinstance(item, list) for item in value)
    if type(value).__module__.startswith("supervision"):
        return not any(item is value for item in items_of(value))
    return type(value) is list

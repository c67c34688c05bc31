"""The named parts of a record, whichever class holds them."""

import dataclasses
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any


def fields_of(value: Any) -> Mapping[Any, Any] | None:
    """The named parts of a dict, dataclass, named tuple, namespace or pydantic model."""
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        # A field with `init=False` may not be set yet.
        names = (field.name for field in dataclasses.fields(value))
        return {name: getattr(value, name) for name in names if hasattr(value, name)}
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    if isinstance(value, SimpleNamespace) or hasattr(type(value), "model_fields"):
        return {**vars(value), **extra_fields(value)}
    return None


def extra_fields(value: Any) -> dict[str, Any]:
    """What a pydantic model holds beyond the fields that it declares."""
    return getattr(value, "__pydantic_extra__", None) or {}

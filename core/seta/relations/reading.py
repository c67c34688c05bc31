"""Reads outputs by their content, whatever holds it: arrays, tensors, lists, dicts or objects."""

import dataclasses
from collections.abc import Hashable, Mapping, Set
from dataclasses import dataclass
from enum import Enum
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seta.relations.paths import Unreadable
from seta.usercode.fields import fields_of
from seta.usercode.tensors import untensored
from seta.values.recognition import is_buffer, is_pil_image
from seta.values.spacy_values import is_spacy, spacy_fields

_ATOMS = frozenset({str, bytes, int, bool, type(None)})
_SEQUENCES = (list, tuple, np.ndarray)


def plain(value: Any) -> Any:
    """Tensors and images as arrays; a buffer, a `Doc` or a 0-d array as what it holds."""
    if is_buffer(value):
        return value.getvalue()
    if is_spacy(value):
        return spacy_fields(value)
    value = np.asarray(value) if is_pil_image(value) else untensored(value)
    if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
        return value.item()
    return value


def parts_of(value: Any) -> Mapping[Any, Any] | None:
    """The fields that make up a record, or an object that has no `==` of its own."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, tuple | Enum) or callable(value):
        return None
    if dataclasses.is_dataclass(value):
        return {
            f.name: getattr(value, f.name, None) for f in dataclasses.fields(value) if f.compare
        }
    if any("__eq__" in vars(base) for base in type(value).__mro__[:-1]):
        return fields_of(value)
    state = object.__getstate__(value)
    attributes, slots = state if isinstance(state, tuple) else (state, None)
    return {**(attributes or {}), **(slots or {})} or None


def same(a: Any, b: Any) -> bool:
    """Equal content, with NaN equal to NaN."""
    if a is b:
        return True
    if type(a) in _ATOMS and type(b) in _ATOMS:
        return bool(a == b)
    a, b = plain(a), plain(b)
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and object not in (a.dtype, b.dtype):
        return a.shape == b.shape and bool(((a == b) | ((a != a) & (b != b))).all())
    if isinstance(a, _SEQUENCES) or isinstance(b, _SEQUENCES):
        both = isinstance(a, _SEQUENCES) and isinstance(b, _SEQUENCES)
        return both and len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, Set) and isinstance(b, Set):
        return hashable(a) == hashable(b)
    first, second = parts_of(a), parts_of(b)
    if first is not None and second is not None:
        return (
            _record_kind(a) == _record_kind(b)
            and first.keys() == second.keys()
            and all(same(first[key], second[key]) for key in first)
        )
    if hasattr(a, "equals"):  # pandas and Arrow compare cell by cell under `==`.
        return bool(a.equals(b))
    try:
        return bool(a == b or (a != a and b != b))
    except (ValueError, RuntimeError):  # Its own `==` met an array.
        return type(a) is type(b) and same(vars(a), vars(b))


def _record_kind(record: Any) -> str:
    return "" if isinstance(record, Mapping) else type(record).__qualname__


def hashable(value: Any) -> Hashable:
    """A stand-in that is equal for equal content."""
    if type(value) in _ATOMS:
        return value  # type: ignore[no-any-return]
    value = plain(value)
    if isinstance(value, _SEQUENCES):
        return tuple(map(hashable, value))
    if isinstance(value, Set):
        return frozenset(map(hashable, value))
    if (parts := parts_of(value)) is not None:
        return _record_kind(value), frozenset((key, hashable(parts[key])) for key in parts)
    if not isinstance(value, Hashable):
        raise Unreadable(f"A {type(value).__name__} cannot be a member of a set.")
    return (float, "nan") if value != value else value


def scores_by_label(value: Any) -> dict[Any, Any] | None:
    """A classifier's list of {"label", "score"}, whose order changes with the scores."""
    if not isinstance(value, list) or not value:
        return None
    scores = {}
    for item in value:
        if not isinstance(item, Mapping) or item.keys() != {"label", "score"}:
            return None
        scores[hashable(item["label"])] = item["score"]
    return scores if len(scores) == len(value) else None


def numeric_array(value: Any) -> NDArray[Any] | None:
    """A number, or a regular nest of numbers, as an array."""
    value = plain(value)
    if isinstance(value, list | tuple):
        if value and type(value[0]) not in (float, int, bool):
            rows = [numeric_array(item) for item in value]
            if any(row is None for row in rows):
                return None
            value = rows
    elif isinstance(value, Number) and not isinstance(value, int | float | complex):
        value = float(value)  # type: ignore[arg-type]
    elif not (isinstance(value, Number) or hasattr(value, "__array__")):
        return None
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError):
        return None
    return array if array.dtype.kind in "biufc" else None


@dataclass(frozen=True)
class Numbers:
    """All the numbers of an output, and everything else about it: keys, shapes and text."""

    values: NDArray[Any]
    layout: Hashable


def numbers(value: Any) -> Numbers | None:
    if value is None:
        return None
    found: list[NDArray[Any]] = []
    others: list[Any] = []

    def layout_of(part: Any) -> Hashable:
        if (array := numeric_array(part)) is not None:
            found.append(array.ravel())
            return array.shape
        part = scores_by_label(part) or plain(part)
        if (fields := parts_of(part)) is not None:
            return tuple((key, layout_of(fields[key])) for key in sorted(fields, key=str))
        if isinstance(part, _SEQUENCES):
            return list, tuple(map(layout_of, part))
        if part is not None:
            others.append(part)
        return object, hashable(part)

    layout = layout_of(value)
    # A record may lack its numbers on one sample, as in {"shop": "Aldi", "total": None}.
    if others and not found and parts_of(value) is None:
        raise Unreadable("It holds no number; relations.equal() compares any value.")
    values = np.concatenate(found) if found else np.zeros(0)
    return Numbers(values.astype(np.result_type(values, np.float64), copy=False), layout)

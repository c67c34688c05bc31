"""Copies, so that code which alters its argument alters nobody else's."""

import copy
import io
from collections import deque
from types import ModuleType
from typing import Any

import numpy as np

from seta.boxes.detection import Detection
from seta.usercode.fields import fields_of
from seta.usercode.tensors import is_tensor
from seta.values.recognition import ATOMS, is_buffer
from seta.values.spacy_values import is_spacy, is_spacy_loaded, spacy_copy
from seta.values.streams import is_stream


def read_out(output: Any) -> Any:
    """A component's result in a form that can be read more than once.

    A generator becomes a list, having done none of its work yet, and an open file a buffer.
    """
    if not isinstance(output, io.IOBase):
        return list(output) if is_stream(output) else output
    if is_buffer(output) or output.closed or not output.readable():
        return output
    position = 0
    if output.seekable() and not isinstance(output, io.TextIOBase):
        position = output.tell()
        output.seek(0)
    content = output.read()
    buffer = io.StringIO(content) if isinstance(content, str) else io.BytesIO(content)
    buffer.seek(position)
    return buffer


def isolated(value: Any) -> Any:
    """A deep copy. What cannot be copied (an open file, a lock) is shared."""
    try:
        return _copy(value, {})
    except RecursionError:
        return _deep_copy(value)


def _copy(value: Any, docs: dict[int, Any]) -> Any:
    kind = type(value)
    if kind in ATOMS or (kind is Detection and type(value.label) in ATOMS):
        return value
    if kind is np.ndarray and not value.dtype.hasobject:
        return value.copy()
    if kind is list:
        return [item if type(item) in ATOMS else _copy(item, docs) for item in value]
    if kind is tuple:
        return tuple(_copy(item, docs) for item in value)
    if kind is dict:
        return {
            key: item if type(item) in ATOMS else _copy(item, docs) for key, item in value.items()
        }
    if is_tensor(value):
        return value.detach().clone()
    if is_spacy(value):
        return spacy_copy(value, docs, _copy)
    return value if _is_frozen(value) else _deep_copy(value)


def _is_frozen(value: Any) -> bool:
    """A frozen dataclass of numbers and text, which needs no copy."""
    options = getattr(type(value), "__dataclass_params__", None)
    fields = getattr(value, "__dict__", None) if options and options.frozen else None
    return bool(fields) and all(type(field) in ATOMS for field in vars(value).values())


def _deep_copy(value: Any) -> Any:
    try:
        return copy.deepcopy(value, _spacy_copies(value) if is_spacy_loaded() else None)
    except Exception:
        return _copy_fields(value)


def _spacy_copies(value: Any) -> dict[int, Any]:
    """A memo for `deepcopy`, with a copy of each `Doc`, `Span` and `Token` that `value` holds."""
    copies: dict[int, Any] = {}
    waiting, seen = [value], set()
    while waiting:
        if type(part := waiting.pop()) in ATOMS or id(part) in seen:
            continue
        seen.add(id(part))
        if is_spacy(part):
            copies[id(part)] = spacy_copy(part, copies, _copy)
        elif isinstance(part, list | tuple | set | deque):
            waiting += part
        elif not (callable(part) or isinstance(part, ModuleType)):
            waiting += (fields_of(part) or getattr(part, "__dict__", {})).values()
    return copies


def _copy_fields(value: Any) -> Any:
    """One field that `deepcopy` refuses, such as a tensor with a gradient, spares no other."""
    try:
        twin = copy.copy(value)
        if twin is value:
            return value
        if hasattr(value, "__dict__"):
            vars(twin).update({name: _copy(field, {}) for name, field in vars(value).items()})
        if isinstance(value, dict):
            for key, item in value.items():
                twin[key] = _copy(item, {})
        return twin
    except Exception:
        return value

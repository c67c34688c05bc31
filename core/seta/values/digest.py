"""A value's identity: equal digests mean that no model could tell two values apart."""

import dataclasses
import enum
import os
import pickle
from typing import Any

import numpy as np
import xxhash

from seta.usercode.fields import fields_of
from seta.usercode.tensors import is_tensor, tensor_to_array
from seta.values.recognition import is_pil_image
from seta.values.spacy_values import is_spacy, spacy_state


def digest(value: Any) -> bytes:
    """16 bytes, the same in every process. A value that cannot be looked into equals no other."""
    state = xxhash.xxh3_128()
    try:
        _feed(state, value)
    except Exception:
        try:
            return xxhash.xxh3_128_digest(pickle.dumps(value, protocol=5))
        except Exception:
            return os.urandom(16)
    return state.digest()


def combine(*parts: bytes) -> bytes:
    return xxhash.xxh3_128_digest(b"\0".join(parts))


def _feed(state: xxhash.xxh3_128, value: Any) -> None:
    kind = type(value)
    if value is None or kind is int or kind is float or kind is bool:
        state.update(f"{value!r};".encode())
    elif kind is str:
        state.update(f"s{len(value)}:{value}".encode("utf-8", "surrogatepass"))
    elif kind is list or kind is tuple:
        state.update(f"{kind.__name__}{len(value)}:".encode())
        for item in value:
            _feed(state, item)
    elif kind is dict:
        state.update(f"dict{len(value)}:".encode())
        for key, item in value.items():
            _feed(state, key)
            _feed(state, item)
    elif kind is set or kind is frozenset:
        # Iteration order depends on the process's hash seed.
        state.update(f"{kind.__name__}{len(value)}:".encode())
        state.update(b"".join(sorted(digest(item) for item in value)))
    elif kind in (np.ndarray, np.memmap) or isinstance(value, np.generic):
        array = np.asarray(value)
        state.update(f"array{array.dtype}{array.shape}:".encode())
        if array.dtype.hasobject:
            _feed(state, array.tolist())
        else:
            state.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    else:
        state.update(f"{kind.__qualname__}:".encode())
        _feed_object(state, value)


def _feed_object(state: xxhash.xxh3_128, value: Any) -> None:
    if is_tensor(value):
        _feed(state, (str(value.dtype), tensor_to_array(value)))
    elif is_pil_image(value):
        _feed(state, (value.mode, np.asarray(value), value.getpalette()))
    elif is_spacy(value):
        _feed(state, spacy_state(value))
    elif isinstance(value, enum.Enum):
        _feed(state, (value.name, repr(value.value)))
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        _feed(state, dict(fields_of(value) or {}) | getattr(value, "__dict__", {}))
    elif isinstance(value, bytes | bytearray):
        state.update(f"{len(value)}:".encode() + value)
    elif isinstance(value, type) or callable(value):
        state.update(pickle.dumps(value, protocol=5))
    else:
        # What pickle would save, without needing the class to be importable.
        recipe = value.__reduce_ex__(2)
        if isinstance(recipe, str):
            _feed(state, recipe)
            return
        arguments = [part for part in recipe[1] if part is not type(value)]
        _feed(state, [arguments, recipe[2:3], *(list(rest or ()) for rest in recipe[3:5])])

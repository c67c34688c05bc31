"""Giving a stored value its classes back, so that a component can read it as it was.

Storing turns a tensor into an array and a dataclass into its fields. `types_of` notes what is lost.
"""

import base64
import dataclasses
import enum
import sys
import zlib
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from seta.boxes.detection import Detection
from seta.kinds import KINDS
from seta.usercode.fields import fields_of
from seta.usercode.redaction import redacted
from seta.usercode.tensors import is_tensor
from seta.values.files import File
from seta.values.recognition import is_pil_image
from seta.values.replies import Reply, Wire

# Finds a class by its module and its qualified name, among those that are loaded.
Classes = Callable[[str, str], Any]
_WHOLE = (type(None), bool, int, float, str, bytes, np.ndarray)


class NotRestorable(Exception):
    pass


def types_of(value: Any) -> Any:
    """Plain JSON for `restored`, or None if the value comes back whole."""
    kind = type(value)
    if kind in _WHOLE or isinstance(value, Detection):
        return None
    if kind in (list, tuple, dict):
        parts = [types_of(part) for part in (value.values() if kind is dict else value)]
        return ["each", parts] if any(parts) else None
    if kind in (set, frozenset):
        return ["set"] if kind is set else None
    if isinstance(value, np.generic):
        return ["scalar", value.dtype.str]
    if is_tensor(value):
        return ["tensor", str(value.dtype).removeprefix("torch."), str(value.device)]
    if is_pil_image(value) and value.mode == "RGB":
        return ["pil_image"]
    if any(kind is one.stored_class for one in KINDS.values()):
        return None
    if isinstance(value, enum.Enum):
        return ["enum", kind.__module__, kind.__qualname__]
    if kind is Reply and hasattr(value, "wire"):
        return ["reply", *_packed(value.wire)]
    # A file holds more than its fields.
    if _is_record(kind) and kind is not File and (fields := fields_of(value)) is not None:
        return ["record", kind.__module__, kind.__qualname__, [*map(types_of, fields.values())]]
    raise NotRestorable


def restored(stored: Any, types: Any, classes: Classes) -> Any:
    """It may raise or come out differently, so hold it against the digest of the original."""
    match types:
        case None:
            return stored
        case ["each", parts] if isinstance(stored, dict):
            values = restored(list(stored.values()), types, classes)
            return dict(zip(stored, values, strict=True))
        case ["each", parts]:
            return type(stored)(restored(*one, classes) for one in zip(stored, parts, strict=True))
        case ["set"]:
            return set(stored)
        case ["scalar", dtype]:
            return np.dtype(dtype).type(stored)
        case ["tensor", dtype, device]:
            import torch

            return torch.from_numpy(stored).to(device, getattr(torch, dtype))
        case ["pil_image"]:
            from PIL import Image

            return Image.fromarray(stored)
        case ["reply", protocol, content_type, body]:
            reply, sent = Reply(**stored), zlib.decompress(base64.b85decode(body))
            reply.wire = Wire(protocol, {"content-type": content_type}, sent)
            return reply
        case ["enum", module, name] if issubclass(kind := classes(module, name), enum.Enum):
            return kind[stored]
        case ["record", module, name, parts] if _is_record(kind := classes(module, name)):
            return _record(kind, restored(dict(stored), ["each", parts], classes))
    raise NotRestorable


def loaded_class(module: str, name: str) -> Any:
    """Nothing is imported: a stored run must not choose which code runs."""
    found: Any = sys.modules[module]
    for part in name.split("."):
        found = vars(found)[part]
    return found


def _packed(wire: Wire) -> list[str]:
    """A client may read more of a reply than what it says. The headers name an account."""
    if redacted(text := wire.body.decode(errors="replace")) != text:
        raise NotRestorable
    body = base64.b85encode(zlib.compress(wire.body)).decode()
    return [wire.protocol, wire.headers.get("content-type", ""), body]


def _is_record(kind: type) -> bool:
    is_named_tuple = issubclass(kind, tuple) and hasattr(kind, "_fields")
    is_model = hasattr(kind, "model_construct")
    return dataclasses.is_dataclass(kind) or is_named_tuple or is_model or kind is SimpleNamespace


def _record(kind: Any, fields: dict[str, Any]) -> Any:
    """Without its constructor, which has converted and checked these fields before."""
    if issubclass(kind, tuple):
        return tuple.__new__(kind, fields.values())
    if hasattr(kind, "model_construct"):
        return kind.model_construct(**fields)
    record = kind.__new__(kind)
    for name, field in fields.items():
        object.__setattr__(record, name, field)
    return record

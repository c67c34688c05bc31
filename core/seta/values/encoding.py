"""Values as bytes, without pickle: tagged JSON, a zero byte, then the arrays' compressed data.

Secrets are redacted here, so no stored value holds one.
"""

import dataclasses
import enum
import json
import math
import threading
import zlib
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import PurePath
from typing import Any
from uuid import UUID

import numpy as np
import zstandard

from seta.boxes.detection import Detection, Quadrilateral, detection_at
from seta.errors import SetaError
from seta.kinds import KINDS, is_image
from seta.usercode.fields import fields_of
from seta.usercode.redaction import REDACTED, is_secret, looks_random, may_name_a_secret, redacted
from seta.usercode.tensors import is_tensor, tensor_to_array
from seta.values.recognition import is_buffer, is_data_frame, is_pil_image, is_series
from seta.values.spacy_values import is_spacy, spacy_fields

# Begins a sample that is kept as its file, and no JSON; see `seta.data.sources`.
SOURCE_MARK = b"file "
_TAG = "$"
_DEEPEST = 50
_LONGEST_DESCRIPTION = 300
_LARGEST_ARRAY_BYTES = 2**31
_SIGNS_OF_DAMAGE = (
    ValueError,
    TypeError,
    LookupError,
    OverflowError,
    RecursionError,
    zlib.error,
    zstandard.ZstdError,
)
_READ_AS_TEXT = str | PurePath | date | time | timedelta | Decimal | UUID | complex
_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


@dataclasses.dataclass(frozen=True)
class Unstored:
    """Stands for a value that the run does not hold, and says why."""

    description: str
    reason: str

    def __str__(self) -> str:
        return f"{self.description} ({self.reason})"


class Fields(dict[str, Any]):
    """The parts of a dataclass, a named tuple or a table, whose class the reader does not have."""

    type_name = ""

    @classmethod
    def of(cls, value: Any, parts: Mapping[str, Any]) -> "Fields":
        fields = cls(parts)
        fields.type_name = type(value).__name__
        return fields


class _Packers(threading.local):
    """A compressor is costly to make, and serves one thread."""

    def __init__(self) -> None:
        # Pixels rarely repeat exactly, so the search for repeats is kept short.
        brief = zstandard.ZstdCompressionParameters(compression_level=1, min_match=7, hash_log=8)
        self.own = zstandard.ZstdCompressor(compression_params=brief)


_packers = _Packers()


class _TooLarge(Exception):
    pass


def encode(value: Any, limit: float = math.inf) -> bytes:
    """Never fails: what is over `limit` bytes, or of an unknown kind, becomes an `Unstored`."""
    if (data := encode_within(value, limit)) is not None:
        return data
    return encode(Unstored(_outline(value), f"over the limit of {limit / 2**20:g} MiB"))


def encode_within(value: Any, limit: float) -> bytes | None:
    """None for what is over `limit` bytes, which takes little time to find out."""
    if type(value) in (int, float) and -1e300 < value < 1e300:
        return repr(value).encode()
    encoder = _Encoder(limit)
    try:
        head = _to_json(encoder.tree(value, 0)).encode()
    except _TooLarge:
        return None
    except Exception:
        return encode(Unstored(type(value).__name__, "cannot be stored"))
    return b"".join([head, b"\0", *encoder.arrays]) if encoder.arrays else head


def decode(data: bytes) -> Any:
    head, _, arrays = data.partition(b"\0")
    try:
        return json.loads(head, object_hook=lambda node: _revive(node, arrays))
    except _SIGNS_OF_DAMAGE as error:
        raise SetaError(f"A stored value is damaged ({error}). Run the pipeline again.") from error


def image_size(data: bytes) -> tuple[int, int] | None:
    """The height and width of a stored image, without unpacking it. None for any other value."""
    node = json.loads(data.partition(b"\0")[0]) if data.startswith(b'{"$":"array"') else None
    return (node["v"][1][0], node["v"][1][1]) if node and node["v"][4] else None


class _Encoder:
    def __init__(self, limit: float) -> None:
        self.room = limit
        self.arrays: list[bytes] = []
        self.size = 0

    def spend(self, size: int) -> None:
        self.room -= size
        if self.room < 0:
            raise _TooLarge

    def tree(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if value is None or kind is bool or kind is int or kind is float:
            self.spend(8)
            return value
        if kind is str:
            self.spend(len(value) + 2)
            return redacted(value)
        if depth > _DEEPEST:
            return _tagged("unstored", [kind.__name__, "nested too deeply"])
        self.spend(2)
        return self.compound(value, depth + 1)

    def compound(self, value: Any, depth: int) -> Any:
        def each(items: Any) -> list[Any]:
            return [self.tree(item, depth) for item in items]

        if isinstance(value, list):
            return each(_redacted_items(value))
        if isinstance(value, Detection):
            box = value.corners if isinstance(value, Quadrilateral) else list(value.box)
            return _tagged("detection", each([box, value.label, value.score]))
        for kind in KINDS.values():
            if kind.stored_class and isinstance(value, kind.stored_class):
                return _tagged(kind.name, each(kind.stored_parts(value)))
        if isinstance(value, Unstored):
            return _tagged("unstored", [redacted(value.description), value.reason])
        if isinstance(value, np.ndarray):
            return self.array(value, depth)
        if isinstance(value, np.bool_ | np.integer | np.floating | np.str_):
            plain = float(value) if isinstance(value, np.floating) else value.item()
            return self.tree(plain, depth)
        if is_tensor(value):
            self.spend(0 if value.numel() <= self.room else value.numel())
            return self.array(tensor_to_array(value), depth)
        if is_pil_image(value):
            return self.array(np.asarray(value.convert("RGB")), depth)
        is_plain_mapping = isinstance(value, Mapping) and not isinstance(value, Fields)
        if not is_plain_mapping and (fields := fields_of(value)) is not None:
            name = value.type_name if isinstance(value, Fields) else type(value).__name__
            return _tagged("fields", [name, list(fields), each(_redacted_fields(value, fields))])
        if isinstance(value, Mapping):
            keys, items = each(value), each(_redacted_fields(value, value))
            if _TAG not in value and all(type(key) is str for key in value):
                return dict(zip(keys, items, strict=True))
            return _tagged("dict", [keys, items])
        if isinstance(value, tuple):
            return _tagged("tuple", each(_redacted_items(value)))
        if isinstance(value, set | frozenset):
            return _tagged("set", sorted(each(value), key=_to_json))
        if isinstance(value, bytes | bytearray):
            if len(value) <= self.room and (text := _redacted_bytes(value)):
                return self.tree(text, depth)
            return _tagged("bytes", self.array(np.frombuffer(value, np.uint8), depth))
        if is_buffer(value):
            return self.tree(value.getvalue(), depth)
        if isinstance(value, enum.Enum):
            return self.tree(str(value.name), depth)
        if is_spacy(value):
            return self.tree(Fields.of(value, spacy_fields(value)), depth)
        if is_data_frame(value) or is_series(value):
            self.spend(0 if value.size <= self.room else value.size)
            return self.tree(Fields.of(value, _columns(value)), depth)
        if isinstance(value, _READ_AS_TEXT):
            return self.tree("".join(str(value)), depth)
        return _tagged("unstored", [_outline(value), "cannot be stored"])

    def array(self, array: Any, depth: int) -> Any:
        self.spend(array.nbytes)
        if array.dtype.kind not in "biufc":
            return self.tree(array.tolist(), depth)
        raw = np.asarray(array, order="C")
        if differenced := is_image(raw):
            # Rows resemble the row above, and this is many times quicker than PNG.
            raw = np.empty_like(raw)
            raw[:1] = array[:1]
            np.subtract(array[1:], array[:-1], out=raw[1:])
        self.arrays.append(_packers.own.compress(raw.reshape(-1).view(np.uint8).data))
        start, self.size = self.size, self.size + len(self.arrays[-1])
        return _tagged("array", [raw.dtype.str, raw.shape, start, self.size, differenced])


def _columns(table: Any) -> dict[str, Any]:
    """A `DataFrame` by its columns, after its index if that does not just count the rows."""
    is_counted = table.index.tolist() == list(range(len(table)))
    columns = [] if is_counted else [(table.index.name or "index", table.index.to_series())]
    columns += [(table.name or "values", table)] if is_series(table) else table.items()
    named: dict[str, Any] = {}
    for place, (name, column) in enumerate(columns):
        # pandas has several kinds of missing value, and allows two columns of one name.
        cells = column.astype(object).where(column.notna(), None).tolist()
        named[f"{name} ({place})" if str(name) in named else str(name)] = cells
    return named


def _redacted_fields(record: Any, fields: Mapping[Any, Any]) -> Iterator[Any]:
    """The values of its fields. One that is kept out of `repr` may have any name."""
    declared = getattr(record, "__dataclass_fields__", getattr(record, "__pydantic_fields__", {}))
    for name, value in fields.items():
        is_hidden = name in declared and not declared[name].repr and looks_random(value)
        yield REDACTED if is_hidden or is_secret(name, value) else value


def _redacted_items(items: Sequence[Any]) -> Iterator[Any]:
    """Two neighbours may be a header or an option and its value, but also just two words."""
    before: Any = None
    for item in items:
        is_named = type(before) in (str, bytes) and looks_random(item) and may_name_a_secret(before)
        yield REDACTED if is_named else item
        before = item


def _redacted_bytes(data: bytes | bytearray) -> str | None:
    """Of text that holds a secret, such as a request's body, that text without it."""
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return None
    return None if (without := redacted(text)) == text else without


def _tagged(tag: str, body: Any) -> dict[str, Any]:
    return {_TAG: tag, "v": body}


def _outline(value: Any) -> str:
    name = type(value).__name__
    if isinstance(value, np.ndarray) or is_tensor(value):
        return f"{name} of shape {tuple(value.shape)}, {value.dtype}"
    if isinstance(value, str | bytes | list | tuple | dict | set):
        return f"{name} of length {len(value):,}"
    try:
        return redacted(repr(value))[:_LONGEST_DESCRIPTION]
    except Exception:
        return name


def _revive(node: dict[str, Any], arrays: bytes) -> Any:
    if _TAG not in node:
        return node
    body = node["v"]
    match node[_TAG]:
        case "detection":
            return detection_at(*body) or Detection(*body)
        case name if name in KINDS and KINDS[name].stored_class:
            return KINDS[name].from_parts(*body)
        case "unstored":
            return Unstored(*body)
        case "array":
            return _revive_array(arrays, *body)
        case "fields":
            fields = Fields(zip(body[1], body[2], strict=True))
            fields.type_name = body[0]
            return fields
        case "dict":
            return {_hashable(key): item for key, item in zip(body[0], body[1], strict=True)}
        case "tuple":
            return tuple(body)
        case "set":
            return frozenset(_hashable(item) for item in body)
        case "bytes":
            return np.asarray(body).tobytes()
    raise ValueError(f"unknown tag {node[_TAG]!r}")


def _hashable(value: Any) -> Any:
    """A frozen dataclass comes back as a dict, which no set can hold."""
    if isinstance(value, dict):
        return tuple(_hashable(item) for item in value.values())
    if isinstance(value, list | tuple):
        return tuple(_hashable(item) for item in value)
    return repr(value) if isinstance(value, np.ndarray) else value


def _revive_array(
    arrays: bytes, dtype: str, shape: list[int], start: int, end: int, differenced: bool
) -> Any:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not 0 <= size <= _LARGEST_ARRAY_BYTES:
        raise ValueError(f"an array of shape {shape}")
    if (packed := arrays[start:end]).startswith(zstandard.FRAME_HEADER):
        raw = zstandard.ZstdDecompressor().stream_reader(packed).read(size + 1)
    else:  # As format 1 has it.
        raw = zlib.decompressobj().decompress(packed, size + 1)
    array = np.frombuffer(raw, dtype).reshape(shape)
    return np.cumsum(array, axis=0, dtype=np.uint8) if differenced else array.copy()

"""One field of a nest of records and lists, by a dotted path."""

import copy
from collections.abc import Mapping, MutableMapping
from typing import Any

from seta.errors import SetaError, suggest
from seta.usercode.fields import fields_of


def field_at(record: Any, path: str) -> Any:
    """None if the path leads through None."""
    if record is None:
        return None
    key, rest = _step(record, path)
    part = _parts(record)[key]
    return field_at(part, rest) if rest else part


def with_field(record: Any, path: str, value: Any) -> Any:
    """A record of the same class, which shares every other field with `record`."""
    key, rest = _step(record, path)
    part = with_field(_parts(record)[key], rest, value) if rest else value
    if isinstance(record, tuple):
        parts = {**_parts(record), key: part}.values()
        return type(record)(*parts) if hasattr(record, "_fields") else tuple(parts)
    if isinstance(record, Mapping) and not isinstance(record, MutableMapping):
        return {**record, key: part}
    altered = copy.copy(record)
    if isinstance(altered, MutableMapping | list):
        altered[key] = part
    else:
        # This serves frozen classes too, and runs no validator on a value that is meant to be bad.
        object.__setattr__(altered, key, part)
    return altered


def _parts(record: Any) -> Mapping[Any, Any]:
    if (fields := fields_of(record)) is not None:
        return fields
    return dict(enumerate(record)) if isinstance(record, list | tuple) else {}


def _step(record: Any, path: str) -> tuple[Any, str]:
    """The key that `path` starts with, and the rest of it. A key may hold dots itself."""
    keys = {str(key): key for key in _parts(record)}
    if isinstance(record, list | tuple):
        keys |= {str(place - len(record)): key for place, key in enumerate(_parts(record))}
    starts = [name for name in keys if f"{path}.".startswith(f"{name}.")]
    if not starts:
        wanted = path.partition(".")[0]
        raise SetaError(
            f"There is no field '{wanted}' in the sample's {type(record).__name__}: "
            f"{suggest(wanted, map(str, _parts(record))):.300}"
        )
    name = max(starts, key=len)
    return keys[name], path[len(name) + 1 :]

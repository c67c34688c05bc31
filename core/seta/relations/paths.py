"""The part of an output that `of=` or `key=` names."""

import inspect
import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from seta.errors import SetaError, suggest

Of = str | int | Callable[[Any], Any] | None
_ABSENT = object()
_INDEX = re.compile(r"-?\d+")
# Language models wrap JSON in a Markdown fence on some calls and not on others.
_FENCE = re.compile(r"^\s*```\w*|```\s*$")


class Unreadable(Exception):
    """An output is not of the kind that a relation compares. The message says what would be."""


class Ambiguous(SetaError):
    """Two outputs can be read in several ways, so no verdict on them is safe."""


def pick(output: Any, of: Of) -> Any:
    if of is None or output is None:
        return output
    if callable(of):
        return of(output)
    return output[of] if isinstance(of, int) else _follow(output, of)


def _follow(value: Any, path: str) -> Any:
    if value is None:
        return None
    # A name with a dot in it comes before a path.
    if (whole := _part(value, path)) is not _ABSENT:
        return whole
    step, _, rest = path.partition(".")
    if rest and (part := _part(value, step)) is not _ABSENT:
        return _follow(part, rest)
    if isinstance(value, str):
        return _follow(_parsed(value, step), path)
    if isinstance(value, list):
        if _INDEX.fullmatch(step):
            raise Unreadable(f"It has no item {step}, only {len(value)} items.")
        return [_follow(item, path) for item in value]
    names = map(str, value) if isinstance(value, Mapping) else dir(value)
    public = [name for name in names if not name.startswith("_")]
    raise Unreadable(f"It has no '{step}'. {suggest(step, public):.200}")


def _part(value: Any, name: str) -> Any:
    index = int(name) if _INDEX.fullmatch(name) else None
    if isinstance(value, Mapping):
        keys = (name,) if index is None else (name, index)
        return next((value[key] for key in keys if key in value), _ABSENT)
    if index is not None and not isinstance(value, str) and hasattr(value, "__getitem__"):
        try:
            return value[index]
        except LookupError:
            return _ABSENT
    found = getattr(value, name, _ABSENT)
    # "title", "count" and "index" are common fields, and also methods of texts and lists.
    return _ABSENT if isinstance(value, str | list) and inspect.isbuiltin(found) else found


def _parsed(text: str, wanted: str) -> Any:
    try:
        return json.loads(_FENCE.sub("", text))
    except ValueError as error:
        raise Unreadable(
            f"It has no '{wanted}': it is text, and not JSON ({error}). "
            "Pick the part with a function."
        ) from None

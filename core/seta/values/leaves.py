"""The leaves of a nest of lists, tuples and records: to look at, or to replace."""

from collections.abc import Callable, Iterator
from typing import Any

from seta.usercode.fields import fields_of
from seta.values.alteration import with_fields
from seta.values.recognition import ATOMS

# An object may refer to its owner.
_DEEPEST = 12


def leaves(value: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Each leaf after its path, in which all the items of a list are `[*]`.

    >>> list(leaves({"calls": [{"id": 7}]}))
    [('.calls[*].id', 7)]
    """
    parts: list[tuple[str, Any]] = []
    if type(value) in ATOMS or depth > _DEEPEST:
        pass
    elif (fields := fields_of(value)) is not None:
        parts = [(f".{name}", part) for name, part in fields.items()]
    elif isinstance(value, list | tuple):
        parts = [("[*]", part) for part in value]
    if not parts:
        yield path, value
    for step, part in parts:
        yield from leaves(part, path + step, depth + 1)


def with_leaves(value: Any, convert: Callable[[Any], Any], depth: int = 0) -> Any:
    """`value` with each leaf but the numbers converted: the same object, if that changes none."""
    kind = type(value)
    if kind is int or kind is float or depth > _DEEPEST:
        return value
    if kind is list or kind is tuple:
        items = [with_leaves(item, convert, depth + 1) for item in value]
        return value if all(a is b for a, b in zip(items, value, strict=True)) else kind(items)
    if kind in ATOMS or callable(value) or (fields := fields_of(value)) is None:
        return convert(value)
    parts = ((name, part, with_leaves(part, convert, depth + 1)) for name, part in fields.items())
    changed = {name: new for name, old, new in parts if new is not old}
    return with_fields(value, changed) if changed else value

"""What code did to an object in place, and doing the same to another object."""

import copy
import sys
from collections.abc import MutableMapping
from typing import Any

import numpy as np

from seta.usercode.tensors import is_tensor
from seta.values.copying import isolated
from seta.values.digest import digest


def changes(before: Any, after: Any) -> Any:
    """Of a record the fields that changed, of a list what was added, and otherwise all of it."""
    if _have_the_same_rows(before, after):
        return after[_changed_columns(before, after)]
    old, new = _fields(before), _fields(after)
    if old is not None and new is not None:
        changed = dict.fromkeys(name for name in old if name not in new)
        for name, value in new.items():
            if name not in old:
                changed[name] = value
            elif not _same(old[name], value):
                changed[name] = changes(old[name], value)
        # Arrays, tables and images keep their content in fields of their own.
        is_private = old is not before and any(name.startswith("_") for name in changed)
        return after if is_private else changed
    if isinstance(before, list) and isinstance(after, list):
        if len(after) > len(before) and _same(before, after[: len(before)]):
            return after[len(before) :]
        if len(after) == len(before) and all(_fields(item) is not None for item in after):
            return [changes(*pair) for pair in zip(before, after, strict=True)]
    return after


def alter_like(target: Any, before: Any, after: Any) -> Any:
    """Does to `target` what turned `before` into `after`.

    Returns `target`, or a copy of `after` if that cannot be done in place.
    """
    if _same(before, after):
        return target
    own, old, new = _fields(target), _fields(before), _fields(after)
    if _have_the_same_rows(target, before, after):
        for name in before.columns.difference(after.columns).intersection(target.columns):
            del target[name]
        for name in _changed_columns(before, after):
            target[name] = after[name].copy()
    elif _is_table(target) and _is_table(after):
        # pandas has no other public way to replace all of a table in place.
        target.__init__(after.copy())
    elif own is not None and old is not None and new is not None:
        for name in [name for name in old if name not in new]:
            own.pop(name, None)
        for name, value in new.items():
            if name in old and name in own:
                own[name] = alter_like(own[name], old[name], value)
            elif name not in old or not _same(old[name], value):
                own[name] = isolated(value)
    elif all(isinstance(one, list) for one in (target, before, after)):
        _alter_list(target, before, after)
    elif isinstance(target, set) and isinstance(before, set) and isinstance(after, set):
        target -= before - after
        target |= after - before
    elif _takes_in_place(target, after):
        target[...] = after
    else:
        return isolated(after)
    return target


def with_fields(record: Any, fields: dict[Any, Any]) -> Any:
    """A shallow copy of a mapping, named tuple or object, with these fields set."""
    if isinstance(record, tuple):
        return record._replace(**fields)  # type: ignore[attr-defined]
    changed = copy.copy(record) if _fields(record) is not None else record
    if (own := _fields(changed)) is not None:
        own.update(fields)
    return changed


def _alter_list(target: list[Any], before: list[Any], after: list[Any]) -> None:
    if len(target) == len(before) == len(after):
        target[:] = [alter_like(*triple) for triple in zip(target, before, after, strict=True)]
    elif _same(before, after[: len(before)]):
        target += isolated(after[len(before) :])
    elif _same(before[: len(after)], after):
        del target[len(after) - len(before) :]
    else:
        target[:] = isolated(after)


def _is_table(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def _have_the_same_rows(*tables: Any) -> bool:
    return all(_is_table(table) and table.index.equals(tables[0].index) for table in tables)


def _changed_columns(before: Any, after: Any) -> list[Any]:
    return [name for name in after if name not in before or not before[name].equals(after[name])]


def _takes_in_place(target: Any, after: Any) -> bool:
    if is_tensor(target):
        return is_tensor(after) and target.shape == after.shape and not target.requires_grad
    is_array = isinstance(target, np.ndarray) and isinstance(after, np.ndarray)
    return is_array and target.shape == after.shape and target.flags.writeable


def _fields(value: Any) -> MutableMapping[Any, Any] | None:
    if isinstance(value, MutableMapping):
        return value
    is_opaque = is_tensor(value) or isinstance(value, np.ndarray | list) or callable(value)
    return (
        None
        if is_opaque or hasattr(type(value), "__members__")
        else getattr(value, "__dict__", None)
    )


def _same(first: Any, second: Any) -> bool:
    return first is second or digest(first) == digest(second)

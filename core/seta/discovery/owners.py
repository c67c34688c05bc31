"""How a function reaches an object: through which variables, attributes, items and steps."""

import functools
import inspect
import itertools
from collections.abc import Iterator
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from seta.usercode.modules import is_own
from seta.values.recognition import ATOMS

_DEEPEST, _MOST_OBJECTS, _MOST_ITEMS = 12, 100_000, 500


class Route(NamedTuple):
    """`code` is an expression for the object, and `names` what it and its owners are called."""

    code: str
    names: tuple[str, ...] = ()
    is_named: bool = True


def routes_from(function: Any) -> Iterator[tuple[Any, Route]]:
    """Each object by its shortest route. Nothing is called, not even a property."""
    start = function.__self__ if isinstance(function, MethodType) else function
    name = type(start).__name__.lower()
    level, seen = [(start, Route(name, (name,)))], {id(start)}
    home = getattr(inspect.unwrap(function), "__globals__", None)
    for _ in range(_DEEPEST):
        yield from level
        found = [step for value, route in level for step in _steps(value, route, home)]
        level = []
        for value, route in sorted(found, key=lambda step: not step[1].is_named):
            if type(value) not in ATOMS and id(value) not in seen and len(seen) < _MOST_OBJECTS:
                seen.add(id(value))
                level.append((value, route))


def _steps(value: Any, route: Route, home: Any) -> Iterator[tuple[Any, Route]]:
    kind, (code, names, _) = type(value), route
    if kind is FunctionType:
        yield from _variables(value, home)
    elif kind is MethodType:
        yield value.__self__, route._replace(code=f"{code}.__self__")
    elif kind is functools.partial:
        yield from ((getattr(value, name), Route(f"{code}.{name}", names)) for name in _PARTIAL)
    elif issubclass(kind, dict):
        for key, item in list(itertools.islice(dict.items(value), _MOST_ITEMS)):
            if type(key) in ATOMS:
                yield item, Route(f"{code}[{key!r}]", (*names, str(key)))
    elif kind is list or kind is tuple:
        # Pipelines keep a step as its name and its model.
        is_step = kind is tuple and len(value) > 1 and type(value[0]) is str
        for position, item in enumerate(value[:_MOST_ITEMS]):
            name = value[0] if is_step else f"{names[-1]}[{position}]"
            yield item, Route(f"{code}[{position}]", (*names[:-1], name), is_step)
    elif issubclass(kind, type | ModuleType) and not _is_users(value):
        return
    for name, item in _attributes(value).items():
        if not name.startswith("__") or name == "__wrapped__":
            yield item, Route(f"{code}.{name}", (*names, name))
    if _is_users(kind):
        yield kind, Route(f"type({code})", names)


_PARTIAL = ("func", "args", "keywords")


def _variables(function: FunctionType, home: Any) -> Iterator[tuple[Any, Route]]:
    variables = {}
    if is_own(namespace := function.__globals__):
        prefix = "" if namespace is home else f"{namespace.get('__name__')}."
        for name in _names_in(function.__code__):
            if name in namespace:
                yield namespace[name], Route(prefix + name, (name,))
        positional = function.__code__.co_varnames[: function.__code__.co_argcount]
        variables = dict(zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False))
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            variables[name] = cell.cell_contents
        except ValueError:  # It is not assigned yet.
            continue
    yield from ((value, Route(name, (name,))) for name, value in variables.items())


def _names_in(code: CodeType) -> list[str]:
    inner = (one for one in code.co_consts if isinstance(one, CodeType))
    return [*code.co_names, *(name for one in inner for name in _names_in(one))]


def _attributes(value: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for store in ("__dict__", "__pydantic_private__"):
        try:
            found |= object.__getattribute__(value, store) or {}
        except (AttributeError, TypeError):
            continue
    return {name: item for name, item in found.items() if type(name) is str}


def _is_users(value: Any) -> bool:
    if issubclass(type(value), ModuleType):
        return is_own(_attributes(value))
    return is_own({"__name__": value.__module__})

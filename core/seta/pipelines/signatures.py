"""What can be told about a user's function without calling it."""

import functools
import inspect
from collections.abc import Iterable, Iterator
from types import CodeType
from typing import Any

from seta.errors import SetaError
from seta.usercode.introspection import signature_of
from seta.values.digest import digest
from seta.values.recognition import ATOMS

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def parameters(who: str, function: Any) -> list[tuple[str, bool]]:
    """Each named parameter, and whether it is required."""
    try:
        declared = signature_of(function).parameters.values()
    except (TypeError, ValueError):
        raise SetaError(f"{who} has no readable parameters. Wrap it in a function.") from None
    return [(p.name, p.default is p.empty) for p in declared if p.kind not in _VARIADIC]


def first_line(function: Any) -> str:
    text = inspect.getdoc(function) if inspect.isroutine(function) else None
    return text.splitlines()[0] if text else ""


def code_digest(functions: Iterable[Any]) -> str:
    """Changes with the functions' code and that of the helpers in their module.

    Comments, blank lines and the file's location play no part. Nor does the code of SETA itself,
    which changes between releases: a wrapper of ours stands for the functions that it wraps.
    """
    functions = list(functions)
    outlines = [
        sorted(repr(_outline(inner, set())) for inner in _wrapped(one, set()))
        if _is_ours(one)
        else _outline(one, set())
        for one in functions
    ]
    return digest(outlines).hex()


def _is_ours(thing: Any) -> bool:
    return inspect.isfunction(thing) and str(thing.__module__).startswith("seta.")


def _wrapped(wrapper: Any, seen: set[int]) -> Iterator[Any]:
    for inner in map(_contents, wrapper.__closure__ or ()):
        if inspect.isfunction(inner) and id(inner) not in seen:
            seen.add(id(inner))
            yield from _wrapped(inner, seen) if _is_ours(inner) else [inner]


def _outline(thing: Any, seen: set[int], home: str | None = None) -> Any:
    if type(thing) in ATOMS:
        return repr(thing)
    if isinstance(thing, tuple | frozenset):
        parts = [repr(_outline(part, seen, home)) for part in thing]
        return parts if isinstance(thing, tuple) else sorted(parts)
    if isinstance(thing, functools.partial):
        return _outline((thing.func, thing.args, tuple(thing.keywords.items())), seen, home)
    if isinstance(thing, CodeType):
        return [thing.co_code, thing.co_names, _outline(thing.co_consts, seen, home)]
    function = inspect.unwrap(thing) if inspect.isfunction(thing) else None
    if not inspect.isfunction(function) or id(function) in seen:
        return None
    if home not in (None, function.__module__):
        return None
    seen.add(id(function))
    named = [function.__globals__.get(name) for name in _names(function.__code__)]
    enclosed = [_contents(cell) for cell in function.__closure__ or ()]
    # Variables are left out: counters and settings from the environment are not the code.
    helpers = [helper for helper in (*named, *enclosed) if inspect.isfunction(helper)]
    return _outline((function.__code__, function.__defaults__, *helpers), seen, function.__module__)


def _names(code: CodeType) -> list[str]:
    inner = [name for part in code.co_consts if isinstance(part, CodeType) for name in _names(part)]
    return [name for name in (*code.co_names, *inner) if not name.startswith("__")]


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return None

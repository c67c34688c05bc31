"""Clues to why a function gave two outputs for one input."""

import inspect
import random
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from seta.usercode.fields import fields_of
from seta.values.digest import digest
from seta.values.recognition import ATOMS

_BOOKKEEPING = re.compile(
    r"(.*_)?(id|uuid|created(_at)?|time|timestamp|timings?|elapsed?|latency|duration|seconds|ms"
    r"|usage|fingerprint|headers)(_(list|metadata|ms|s))?|.*(_tokens|token_count)"
)
_ANSWERS = ("content", "text", "output_text", "answer", "txts", "label", "output", "result")
_DEEPEST, _MOST_OBJECTS, _LARGEST_ARRAY = 6, 5000, 4096

Path = tuple[str, ...]


def bookkeeping(first: Any, second: Any) -> tuple[list[str], str] | None:
    """If only ids, times and token counts differ: those fields, and an `of=` that avoids them."""
    before, after = dict(_leaves(first)), dict(_leaves(second))
    differing = [path for path in before | after if before.get(path) != after.get(path)]
    fields = [_bookkeeping_field(path) for path in differing]
    steady = [path for path in before if not _bookkeeping_field(path)]
    if not (fields and all(fields) and steady):
        return None
    named = (path for name in _ANSWERS for path in steady if name in map(_name, path))
    answer = next(named, steady[0])
    while len(answer) > 1 and _name(answer[-1]).isdecimal():
        answer = answer[:-1]
    is_field = len(answer) == 1 and not _name(answer[0]).isdecimal()
    of = f'"{_name(answer[0])}"' if is_field else f"lambda output: output{''.join(answer)}"
    return list(dict.fromkeys(fields)), of


def _leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, bytes]]:
    """Each step of a path is written as Python reaches it."""
    parts: Iterable[tuple[str, Any]] = ()
    if isinstance(value, dict):
        parts = [(f"[{key!r}]", part) for key, part in value.items()]
    elif (fields := fields_of(value)) is not None:
        parts = [(f".{key}", part) for key, part in fields.items()]
    elif isinstance(value, list | tuple):
        parts = [(f"[{place}]", part) for place, part in enumerate(value)]
    elif not callable(value):
        own = getattr(value, "__dict__", {}).items()
        parts = [(f".{key}", part) for key, part in own if not key.startswith("_")]
    if not parts or len(path) > _DEEPEST:
        yield path, digest(value)
        return
    for step, part in parts:
        yield from _leaves(part, (*path, step))


def _name(step: str) -> str:
    return step.strip(".[]'\"")


def _bookkeeping_field(path: Path) -> str:
    """The id of an item in a list may well be the answer, as a retrieved passage's is."""
    names = [_name(step) for step in path]
    for place, name in enumerate(names):
        if _BOOKKEEPING.fullmatch(name.lower()) and not (place == 1 and names[0].isdecimal()):
            return name
    return ""


class Held(NamedTuple):
    """Digests of what some objects hold: their random generators, and all other plain data."""

    generators: bytes
    data: bytes


def held_by(roots: Iterable[Any]) -> Held:
    """Follows attributes, containers, closures and the globals that a function names, not far."""
    generators: list[Any] = []
    data: list[Any] = []
    waiting, seen = deque((root, 0) for root in roots), set()
    while waiting and len(data) < _MOST_OBJECTS:
        thing, depth = waiting.popleft()
        if type(thing) in ATOMS:
            data.append(thing)
        elif id(thing) in seen or isinstance(thing, ModuleType | type):
            continue
        elif isinstance(thing, random.Random | np.random.Generator | np.random.RandomState):
            generators.append(_state_of(thing))
        elif isinstance(thing, np.ndarray | np.generic):
            data.append(digest(thing) if thing.size <= _LARGEST_ARRAY else None)
        elif depth < _DEEPEST:
            seen.add(id(thing))
            data.append(len(parts := _parts(thing)))
            waiting += ((part, depth + 1) for part in parts[-100:])
    return Held(digest(repr(generators)), digest(data))


def _state_of(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    if isinstance(generator, random.SystemRandom):
        return generator.random()
    return (
        generator.getstate() if isinstance(generator, random.Random) else generator.get_state()[2]
    )


def _parts(thing: Any) -> list[Any]:
    if isinstance(thing, dict):
        return list(thing.values())
    if isinstance(thing, list | tuple | set | deque):
        return list(thing)
    if inspect.ismethod(thing):
        return [thing.__self__, thing.__func__]
    if not inspect.isfunction(thing):
        return list(getattr(thing, "__dict__", {}).values())
    parts = [thing.__globals__.get(name) for name in thing.__code__.co_names]
    for cell in thing.__closure__ or ():
        with suppress(ValueError):  # A cell may be empty.
            parts.append(cell.cell_contents)
    return [*parts, *(thing.__defaults__ or ())]

"""Volatile fields: those that differ between any two traces of a sample, as an id or a time does.

They identify nothing, so they are left out wherever two calls are asked to be the same one.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from numbers import Number
from typing import Any

from seta.pipelines.plan import Component
from seta.tracing.trace import Call, Value
from seta.values.digest import combine, digest
from seta.values.leaves import leaves

# Stands for the output where others have the name of a parameter.
OUTPUT = "->"


def signature_of(component: Component, inputs: Mapping[str, Value]) -> bytes:
    """The same for equal arguments."""
    digests = [steady_digest(component, name, value) for name, value in inputs.items()]
    return combine(component.name.encode(), "\0".join(inputs).encode(), *digests)


def steady_digest(component: Component, name: str, value: Value) -> bytes:
    """A digest of the argument or output with this name, without its volatile fields."""
    if component.declared.essence:
        return digest(component.declared.essence(value.obj))
    traits = component.traits
    if _trait("holds", name) not in traits:
        return value.digest
    found = list(leaves(value.obj, name))
    kept = [
        (path, leaf)
        for path, leaf in found
        if _trait("varies", path) not in traits or _trait("repeats", path) in traits
    ]
    if len(kept) == len(found):
        return value.digest
    return digest([(path, leaf) for path, leaf in kept if not callable(leaf)])


def has_volatile_fields(component: Component) -> bool:
    return any(trait.startswith("varies") for trait in component.traits)


def compared_fields(first: Value, second: Value) -> dict[str, list[Any] | None]:
    """By path: the leaves that the first has there, or None if the second has the same."""
    before, after = (_by_path([("", value)]) for value in (first, second))
    if before.keys() == after.keys() == {("", "")}:
        return {"": None if first.digest == second.digest else before["", ""]}
    return {
        key[1]: None if digest(before[key]) == digest(after[key]) else before[key]
        for key in before | after
    }


class VolatileFields:
    """The finder of volatile fields, which keeps them among each component's traits.

    A field that has once been seen to repeat is not volatile: it may be a random answer.
    """

    def __init__(self) -> None:
        self._seen_equal: set[tuple[Component, str]] = set()

    def compare(
        self, component: Component, calls: list[tuple[Call, Call]], said: Collection[str]
    ) -> None:
        """Notes the fields that differ in `calls`, which pairs two traces of one sample.

        A field that holds what a chat has `said` in the first is a random answer, and no id.
        """
        before, after = (
            _by_path(entry for pair in calls for entry in _values(pair[side])) for side in (0, 1)
        )
        for (name, path), old in before.items():
            new = after[name, path]
            if len(old) != len(new) or not all(_may_be_volatile(path, leaf) for leaf in old):
                continue
            if digest(old) == digest(new):
                self._seen_equal.add((component, path))
                if _trait("varies", path) in component.traits:
                    component.traits.add(_trait("repeats", path))
            elif (component, path) not in self._seen_equal and not _is_said(old, said):
                component.traits.update([_trait("holds", name), _trait("varies", path)])


def _is_said(found: list[Any], said: Collection[str]) -> bool:
    return any(isinstance(leaf, str) and leaf.strip() in said for leaf in found)


def _values(call: Call) -> list[tuple[str, Value]]:
    return [*call.inputs.items(), (OUTPUT, call.result.output)]


def _by_path(values: Iterable[tuple[str, Value]]) -> defaultdict[tuple[str, str], list[Any]]:
    found: defaultdict[tuple[str, str], list[Any]] = defaultdict(list)
    for name, value in values:
        for path, leaf in leaves(value.obj, name):
            found[name, path] += [] if callable(leaf) else [leaf]
    return found


def _may_be_volatile(path: str, leaf: Any) -> bool:
    """An array or a list of numbers is data, even if a model makes it wobble."""
    return not (getattr(leaf, "ndim", 0) or (path.endswith("[*]") and isinstance(leaf, Number)))


@lru_cache(maxsize=4096)
def _trait(kind: str, path: str) -> str:
    # Traits are stored with the run, and the keys of a value may be private.
    return f"{kind} {digest(path).hex()[:12]}"

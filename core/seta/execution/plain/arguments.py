"""The arguments of a watched call: data is known by its content, and a model by which one it is."""

import inspect
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from seta.execution.plain.models import Models
from seta.pipelines.component import Function
from seta.tracing.trace import Value
from seta.usercode.fields import fields_of
from seta.usercode.introspection import signature_of
from seta.values.copying import isolated
from seta.values.digest import digest
from seta.values.encoding import Unstored
from seta.values.files import with_files
from seta.values.leaves import with_leaves
from seta.values.recognition import ATOMS

_LARGE_BYTES = 2**17


@dataclass
class Arguments:
    """One call's arguments: `live` are the code's own objects, and `inputs` earlier copies."""

    live: dict[str, Any]
    inputs: dict[str, Value] = field(default_factory=dict)
    models: list[Any] = field(default_factory=list)
    # The object whose method is called.
    owner: Any = None
    # The parameters that hold data, and those of them to look at again after the call.
    data: list[str] = field(default_factory=list)
    alterable: list[str] = field(default_factory=list)
    _handed_in: dict[int, tuple[str, Any, Any]] = field(default_factory=dict)

    def note_parts(self) -> None:
        """Notes, before a real call, what it could hand on as it is."""
        for name, value in ((name, self.live[name]) for name in self.data):
            for part_name, part in [*(fields_of(value) or {}).items(), (None, value)]:
                # Equal numbers are often one object by chance.
                if part is not None and not isinstance(part, int | float):
                    self._handed_in[id(part)] = name, part_name, part

    def passed_on(self, result: Any) -> dict[Any, tuple[str, Any]]:
        found = {}
        for name, value in (fields_of(result) or {}).items():
            parameter, part_name, _ = self._handed_in.get(id(value), (None, None, None))
            if parameter and part_name in (name, None):
                found[name] = parameter, part_name
        return found

    def altered(self) -> dict[str, tuple[Value, Value]]:
        """Each argument that a real call has changed, before and after."""
        found = {}
        for name in self.alterable:
            before, value = self.inputs[name], self.live[name]
            if (now := _content(value, [])) != before.digest:
                found[name] = before, Value(with_files(isolated(value)), now)
        return found


class ArgumentReader:
    """Reads the arguments in one run of a main function. `copies` holds those of earlier calls.

    To hash a photo for each of its crops would take longer than the model does. So with
    `trusts_arrays`, a large array is hashed when it is first met, and again when the run ends.
    """

    def __init__(self, models: Models, copies: dict[bytes, Value], trusts_arrays: bool) -> None:
        self._models, self._copies, self._trusts_arrays = models, copies, trusts_arrays
        self._trusted: dict[int, tuple[Any, Value]] = {}

    def read(self, function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
        found = Arguments(_by_parameter(function, args, kwargs))
        found.owner = function.__self__ if inspect.ismethod(function) else found.live.get("self")
        for name, value in found.live.items():
            is_model = type(value) not in ATOMS and (name == "self" or value in self._models)
            if copy := None if is_model else self._copied(value, found.models):
                found.data.append(name)
                found.alterable += [name] * (id(value) not in self._trusted)
            else:
                found.models.append(value)
            found.inputs[name] = copy or Value(Unstored(type(value).__name__, "not copied"))
        return found

    def trust(self, live: Any, copy: Value) -> None:
        if self._trusts_arrays and type(live) is np.ndarray and live.nbytes >= _LARGE_BYTES:
            self._trusted[id(live)] = live, copy

    def has_trusted_wrongly(self) -> bool:
        return any(digest(array) != copy.digest for array, copy in self._trusted.values())

    def _copied(self, value: Any, models: list[Any]) -> Value | None:
        """A copy, or None for what cannot be looked into, such as a client's connections."""
        if id(value) in self._trusted:
            return self._trusted[id(value)][1]
        content = _content(value, models)
        if content not in self._copies:
            copy = with_files(isolated(value))
            if type(value) not in ATOMS and content not in (_content(v, []) for v in (copy, value)):
                return None
            self._copies[content] = Value(copy, content)
        self.trust(value, self._copies[content])
        return self._copies[content]


def _content(value: Any, models: list[Any]) -> bytes:
    """A digest of its data. What can be called in it, such as a callback, is added to `models`."""

    def without_models(leaf: Any) -> Any:
        if not callable(leaf):
            return leaf
        models.append(leaf)
        return None

    return digest(with_leaves(with_files(value), without_models))


def _by_parameter(
    function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> dict[str, Any]:
    try:
        bound = signature_of(function).bind(*args, **kwargs)
    except (TypeError, ValueError):  # Compiled code has no signature; a wrong call fails later.
        return _numbered("args", args) | kwargs
    bound.apply_defaults()
    named: dict[str, Any] = {}
    for name, value in bound.arguments.items():
        kind = bound.signature.parameters[name].kind
        if kind is inspect.Parameter.VAR_POSITIONAL:
            named |= _numbered(name, value)
        else:
            named |= value if kind is inspect.Parameter.VAR_KEYWORD else {name: value}
    return named


def _numbered(name: str, values: Collection[Any]) -> dict[str, Any]:
    return {f"{name}[{position}]": value for position, value in enumerate(values)}

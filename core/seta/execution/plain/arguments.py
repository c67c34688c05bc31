"""The arguments of a watched call: data is known by its content, and a model by which one it is."""

import inspect
import itertools
from collections import OrderedDict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from seta.pipelines.component import Function
from seta.tracing.trace import Value
from seta.usercode.fields import fields_of
from seta.usercode.introspection import signature_of
from seta.values.copying import isolated
from seta.values.digest import digest
from seta.values.encoding import Unstored
from seta.values.recognition import ATOMS

_MOST_MODELS = 256


class Models:
    """Numbers the objects that are not copied. It holds on to them, so that no id is used again."""

    def __init__(self) -> None:
        self._known: OrderedDict[int, tuple[Any, int, int]] = OrderedDict()
        self._numbers = itertools.count()

    def __contains__(self, model: Any) -> bool:
        return id(model) in self._known

    def number(self, model: Any, performance: int) -> tuple[int, bool]:
        """Also whether it is first seen in this run of the main function."""
        _, number, first_seen = self._known.setdefault(
            id(model), (model, next(self._numbers), performance)
        )
        self._known.move_to_end(id(model))
        if len(self._known) > _MOST_MODELS:
            self._known.popitem(last=False)
        return number, first_seen == performance


@dataclass
class Arguments:
    """`live` are the code's own objects, by parameter, and `inputs` copies from before the call."""

    live: dict[str, Any]
    inputs: dict[str, Value] = field(default_factory=dict)
    models: dict[str, Any] = field(default_factory=dict)
    # The object whose method is called.
    owner: Any = None
    _handed_in: dict[int, tuple[str, Any, Any]] = field(default_factory=dict)
    _attributes: dict[str, Any] = field(default_factory=dict)

    def note_parts(self) -> None:
        """Before a real call: what it could hand on as it is."""
        self._attributes = dict(getattr(self.owner, "__dict__", {}))
        for name, value in self._data():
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
        return {
            name: (self.inputs[name], Value(isolated(value), now))
            for name, value in self._data()
            if type(value) not in ATOMS and (now := digest(value)) != self.inputs[name].digest
        }

    def has_changed_owner(self) -> bool:
        now = dict(getattr(self.owner, "__dict__", {}))
        return any(self._attributes.get(name) is not value for name, value in now.items())

    def _data(self) -> list[tuple[str, Any]]:
        return [(name, value) for name, value in self.live.items() if name not in self.models]


def read_arguments(
    function: Function,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    is_model: Callable[[Any], bool],
    copies: dict[bytes, Value],
) -> Arguments:
    """`copies` holds the data that earlier calls were given, which needs no second copy."""
    arguments = Arguments(_by_parameter(function, args, kwargs))
    arguments.owner = (
        function.__self__ if inspect.ismethod(function) else arguments.live.get("self")
    )
    for name, value in arguments.live.items():
        if type(value) in ATOMS:
            copy: Value | None = Value(value)
        else:
            copy = None if name == "self" or is_model(value) else _copied(value, copies)
        if copy is None:
            arguments.models[name] = value
        arguments.inputs[name] = copy or Value(Unstored(type(value).__name__, "not copied"))
    return arguments


def _copied(value: Any, copies: dict[bytes, Value]) -> Value | None:
    """None for what cannot be looked into, such as a client with open connections."""
    content = digest(value)
    if content not in copies:
        copy = Value(isolated(value))
        if copy.digest != content and digest(value) != content:
            return None
        copies[content] = Value(copy.obj, content)
    return copies[content]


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

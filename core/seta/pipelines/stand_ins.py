"""Making a call with other code: a replacement in the function's place, or a cleaner before it."""

import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from seta.kinds import KINDS
from seta.usercode.introspection import signature_of

Function = Callable[..., Any]


@dataclass(frozen=True)
class Cleaner:
    """A function from a value of one kind, such as "image", to a cleaner value of that kind."""

    name: str
    kind: str
    function: Callable[[Any], Any]

    def suits(self, value: Any) -> bool:
        """Whether it is of the kind, or is a list or a dict that holds such a value."""
        if type(value) in (list, tuple, dict):
            return any(map(self.suits, value.values() if type(value) is dict else value))
        return KINDS[self.kind].holds(value)

    def __call__(self, value: Any) -> Any:
        if type(value) is dict:
            return {name: self(item) for name, item in value.items()}
        if type(value) in (list, tuple):
            return type(value)(map(self, value))
        return self.function(value) if self.suits(value) else value


@dataclass(frozen=True)
class StandIn:
    """What is really called for a watched part, whose own function is known only at each call.

    `resources` names, by parameter, what `function` is handed where the call leaves that out.
    """

    function: Function | None = None
    resources: Mapping[str, str] = field(default_factory=dict)
    cleaners: tuple[Cleaner, ...] = ()

    def of(self, original: Function, source: str, resource: Callable[[str], Any]) -> Function:
        function = self.function or original
        if self.resources:
            function = _given(function, {key: resource(one) for key, one in self.resources.items()})
        for cleaner in self.cleaners:
            function = after_cleaning(function, cleaner, source)
        if self.function and inspect.iscoroutinefunction(original):
            return _awaitable(function)
        return function


def after_cleaning(
    function: Function, cleaner: Cleaner, source: str, spared: Collection[str] = ()
) -> Function:
    """Cleans one argument: `source` if that suits the cleaner, or else the first that does."""

    def call(*args: Any, **kwargs: Any) -> Any:
        names = _positional_names(function)
        given = {names[at] if at < len(names) else at: one for at, one in enumerate(args)} | kwargs
        suited = [name for name in given if name not in spared and cleaner.suits(given[name])]
        if suited:
            chosen = source if source in suited else suited[0]
            given[chosen] = cleaner(given[chosen])
        return function(*list(given.values())[: len(args)], **{key: given[key] for key in kwargs})

    return _like(function, call, {})


def renamed(function: Function, names: Mapping[str, str]) -> Function:
    """The function with other names for some of its parameters, since those say what it reads."""
    own = {new: old for old, new in names.items() if old in signature_of(function).parameters}

    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **{own.get(name, name): one for name, one in kwargs.items()})

    return _like(function, call, names) if own else function


def _like(function: Function, call: Function, names: Mapping[str, str]) -> Function:
    functools.update_wrapper(call, function, ("__module__", "__name__", "__doc__"), ())
    if names:
        parameters = signature_of(function).parameters.values()
        vars(call)["__signature__"] = inspect.Signature(
            [
                one.replace(name=names.get(one.name, one.name), annotation=one.empty)
                for one in parameters
            ]
        )
    return call


def _positional_names(function: Function) -> list[str]:
    try:
        parameters = signature_of(function).parameters.values()
    except (TypeError, ValueError):  # Compiled code has no signature.
        return []
    return [one.name for one in parameters if one.kind <= one.POSITIONAL_OR_KEYWORD]


def _given(function: Function, resources: dict[str, Any]) -> Function:
    def call(*args: Any, **kwargs: Any) -> Any:
        taken = _positional_names(function)[: len(args)]
        return function(*args, **{k: v for k, v in resources.items() if k not in taken} | kwargs)

    return _like(function, call, {})


def _awaitable(function: Function) -> Function:
    async def call(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        return await result if inspect.isawaitable(result) else result

    return call

"""The hooks on the libraries of the table, which say which part each call belongs to."""

import functools
import inspect
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from types import FunctionType, MethodType
from typing import Any

from seta.discovery.calls import ModelCall
from seta.discovery.clients import require_known_clients
from seta.discovery.libraries import CHAT, LIBRARIES, OWN_TOOL, SPACY, TOOL, Library
from seta.discovery.owners import Route, routes_from
from seta.discovery.parts import Sighting
from seta.pipelines.attributes import wrapping_all
from seta.pipelines.component import Function
from seta.pipelines.stubs import copy_of, diverted, functions_of
from seta.usercode.modules import is_own
from seta.values.digest import digest

# Makes the call, through a component's boundary or not.
Meet = Callable[[Sighting, str, ModelCall], Any]
# The part whose call is under way. What it calls is its own affair, unless it encloses parts.
_within: ContextVar[Sighting | None] = ContextVar("within", default=None)
_OPENING_CHARACTERS = 20
# Frames from here outwards are not the function's, though they may be the user's.
_RUNNERS = ("seta.execution.calling", "seta.execution.discovering")


class Lookout:
    """Knows a function's models: by their route from it, or else by where they are called.

    `seconds` is the time that it has spent on that.
    """

    def __init__(self, function: Function) -> None:
        self.function = function
        self._named: dict[str, tuple[FunctionType, Route] | None] = {}
        self._copies: dict[str, FunctionType] = {}
        self._routes: dict[int, tuple[Any, Route]] = {}
        self._out_of_reach: deque[Any] = deque(maxlen=16)
        self._places: list[tuple[Library, Any, str]] = []
        self._modules_loaded = 0
        self.seconds = 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        return Lookout, (self.function,)

    def places(self) -> list[tuple[Library, Any, str]]:
        if self._modules_loaded != len(sys.modules):
            self._modules_loaded = len(sys.modules)
            require_known_clients()
            self._places = [(one, *place) for one in LIBRARIES for place in one.places()]
        return self._places

    @contextmanager
    def watching(self, meet: Meet, functions: Iterable[str] = ()) -> Iterator[None]:
        """`functions` are the names of tools that no framework holds."""
        with ExitStack() as hooks:
            for name in filter(self.function_named, functions):
                hooks.enter_context(self.watching_function(meet, name))
            for library, owner, attribute in self.places():
                wrap = functools.partial(self._wrap, meet, library, library.owner(), attribute)
                hooks.enter_context(wrapping_all(owner, attribute, wrap))
            yield

    def tools(self) -> list[tuple[Any, Sighting]]:
        """All that the function can reach, whether or not it has called them."""
        kinds = [(one, one.owner()) for one in LIBRARIES if one.kind == TOOL and one.owner()]
        return [
            (value, _of_tool(library, library.label(value), route))
            for value, route in (routes_from(self.function) if kinds else ())
            for library, kind in kinds
            if issubclass(type(value), kind) and library.accepts(value)
        ]

    def function_named(self, name: str) -> tuple[FunctionType, Route] | None:
        """The nearest of the user's functions that has the name, or is kept under it."""
        if name not in self._named:
            reached = (
                (function, route)
                for value, route in routes_from(self.function)
                if type(value) in (FunctionType, MethodType) and value != self.function
                for function, _ in functions_of(value)
                if name in (function.__name__, *route.names[-1:]) and is_own(function.__globals__)
            )
            self._named[name] = next(reached, None)
        return self._named[name]

    def own_tool(self, name: str) -> Sighting:
        return Sighting(OWN_TOOL, _address(TOOL, name), (name,), function=name)

    def watching_function(self, meet: Meet, name: str) -> AbstractContextManager[None]:
        found = self.function_named(name)
        assert found
        function, real = found[0], self._copies.get(name)
        # Replay knows a function by its identity. A stub may have changed this one's code since.
        if real is None or real.__code__ is not function.__code__:
            real = self._copies[name] = copy_of(function)
        return diverted(function, self._wrapped(meet, OWN_TOOL, "", None, real, name))

    def _wrap(
        self, meet: Meet, library: Library, kind: Any, attribute: str, model: Any, found: Any
    ) -> Any:
        within = _within.get()
        if within and not within.library.encloses:
            return found
        if library.kind == SPACY:
            wrapped = functools.partial(self._wrapped, meet, library, attribute)
            return [(name, wrapped(one, one, name)) for name, one in found]
        is_model = model is kind or (isinstance(model, kind) and library.accepts(model))
        if not (is_model and callable(found)):
            return found
        return self._wrapped(meet, library, attribute, None if model is kind else model, found)

    def _wrapped(
        self,
        meet: Meet,
        library: Library,
        attribute: str,
        model: Any,
        function: Function,
        step: str = "",
    ) -> Function:
        @contextmanager
        def meeting(
            args: tuple[Any, ...], kwargs: dict[str, Any]
        ) -> Iterator[tuple[Function, ModelCall]]:
            """What makes the call, and what then hands its result on."""
            within = _within.get()
            began = time.perf_counter()
            is_inner = within and not within.library.encloses
            call = None if is_inner else library.call(model, function, args, kwargs)
            sighting = call and self._sight(library, call, step)
            self.seconds += time.perf_counter() - began
            if not (call and sighting) or (within and within.address == sighting.address):
                yield (
                    functools.partial(function, *args, **kwargs),
                    ModelCall(function, args, kwargs),
                )
                return
            token = _within.set(sighting)
            try:
                yield functools.partial(meet, sighting, attribute, call), call
            finally:
                _within.reset(token)

        def watched(*args: Any, **kwargs: Any) -> Any:
            with meeting(args, kwargs) as (make, call):
                try:
                    return call.hand_back(make())
                except Exception as error:
                    return call.recover(error)

        async def watched_coroutine(*args: Any, **kwargs: Any) -> Any:
            with meeting(args, kwargs) as (make, call):
                try:
                    return call.hand_back(await make())
                except Exception as error:
                    return call.recover(error)

        wrapper = watched_coroutine if inspect.iscoroutinefunction(function) else watched
        return functools.wraps(function, updated=())(wrapper)

    def _sight(self, library: Library, call: ModelCall, step: str) -> Sighting | None:
        """None for a call that a module makes while it is imported."""
        if library is OWN_TOOL:
            return self.own_tool(step)
        if library.kind == TOOL:
            return _of_tool(library, call.label, None)
        if call.model is not None and (route := self._route(call.model)):
            names = [name.lstrip("_") or name for name in route.names if name != "_modules"]
            dotted = (".".join(names[-count:]) for count in range(1, len(names) + 1))
            suited = tuple(filter(None, (step, call.label, *dotted)))
            return Sighting(library, _address(route.code), suited, code=route.code)
        if (callers := _callers()) is None:
            return None
        label, functions = step or call.label or type(call.model).__name__, [*dict(callers)]
        # The outermost is the main function, whose name is taken.
        inner = [name for name in functions[:-1] if name.isidentifier()]
        if not call.prompt:
            suited = (*inner, label) if library.kind == CHAT else (label, *inner)
            return Sighting(library, _address(label, callers), suited)
        # An agent may make its first call on one line, and its later ones on another.
        place, words = (label, functions), " ".join(call.prompt.split()[:4]).rstrip(".,:")
        opening = _address(place, call.prompt[:_OPENING_CHARACTERS])
        return Sighting(library, _address(place, call.prompt), (*inner, label, words), opening)

    def _route(self, model: Any) -> Route | None:
        is_new = id(model) not in self._routes and all(model is not m for m in self._out_of_reach)
        if is_new:
            routes = (found for found in routes_from(self.function) if found[0] is model)
            if found := next(routes, None):
                self._routes[id(model)] = found
            else:
                self._out_of_reach.append(model)
        return self._routes.get(id(model), (None, None))[1]


def _of_tool(library: Library, name: str, route: Route | None) -> Sighting:
    return Sighting(library, _address(TOOL, name), (name,), code=route.code if route else "")


def _address(*known_by: Any) -> str:
    # It is stored with the run, and a prompt may be private.
    return digest(known_by).hex()[:16]


def _callers() -> list[tuple[str, int]] | None:
    """The user's functions on the stack, innermost first, each with its own line's number."""
    found, frame = [], inspect.currentframe()
    while frame and (module := frame.f_globals.get("__name__")) not in _RUNNERS:
        code = frame.f_code
        if module == "importlib._bootstrap":
            return None
        if is_own(frame.f_globals):
            found.append((code.co_name, frame.f_lineno - code.co_firstlineno))
        frame = frame.f_back
    return list(dict.fromkeys(found))

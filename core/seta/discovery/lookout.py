"""The hooks on the libraries of the table, which say which part each call belongs to."""

import functools
import inspect
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

from seta.discovery.calls import ModelCall
from seta.discovery.libraries import CHAT, LIBRARIES, SPACY, TOOL, Library
from seta.discovery.owners import Route, routes_from
from seta.discovery.parts import Sighting
from seta.pipelines.attributes import wrapping_all
from seta.pipelines.component import Function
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
        self._function = function
        self._routes: dict[int, tuple[Any, Route]] = {}
        self._out_of_reach: deque[Any] = deque(maxlen=16)
        self._places: list[tuple[Library, Any, str]] = []
        self._modules_loaded = 0
        self.seconds = 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        return Lookout, (self._function,)

    def places(self) -> list[tuple[Library, Any, str]]:
        if self._modules_loaded != len(sys.modules):
            self._modules_loaded = len(sys.modules)
            self._places = [(one, *place) for one in LIBRARIES for place in one.places()]
        return self._places

    @contextmanager
    def watching(self, meet: Meet) -> Iterator[None]:
        with ExitStack() as hooks:
            for library, owner, attribute in self.places():
                wrap = functools.partial(self._wrap, meet, library, library.owner(), attribute)
                hooks.enter_context(wrapping_all(owner, attribute, wrap))
            yield

    def tools(self) -> list[tuple[Any, Sighting]]:
        """All that the function can reach, whether or not it has called them."""
        kinds = [(one, one.owner()) for one in LIBRARIES if one.kind == TOOL and one.owner()]
        return [
            (value, _of_tool(library, library.label(value), route))
            for value, route in (routes_from(self._function) if kinds else ())
            for library, kind in kinds
            if issubclass(type(value), kind) and library.accepts(value)
        ]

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
        def meeting(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[tuple[Any, Any]]:
            within = _within.get()
            began = time.perf_counter()
            is_inner = within and not within.library.encloses
            call = None if is_inner else library.call(model, function, args, kwargs)
            sighting = call and self._sight(library, call, step)
            self.seconds += time.perf_counter() - began
            if not (call and sighting) or (within and within.address == sighting.address):
                yield function(*args, **kwargs), None
                return
            token = _within.set(sighting)
            try:
                yield meet(sighting, attribute, call), call
            finally:
                _within.reset(token)

        def watched(*args: Any, **kwargs: Any) -> Any:
            with meeting(args, kwargs) as (result, call):
                return call.hand_back(result) if call else result

        async def watched_coroutine(*args: Any, **kwargs: Any) -> Any:
            with meeting(args, kwargs) as (pending, call):
                result = await pending
                result = call.hand_back(result) if call else result
                return await result if call and library.adapt else result

        wrapper = watched_coroutine if inspect.iscoroutinefunction(function) else watched
        return functools.wraps(function, updated=())(wrapper)

    def _sight(self, library: Library, call: ModelCall, step: str) -> Sighting | None:
        """None for a call that a module makes while it is imported."""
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
            routes = (found for found in routes_from(self._function) if found[0] is model)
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

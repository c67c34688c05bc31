"""Watching an attribute of somebody else's object, class or module, and leaving no mark on it."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import ModuleType
from typing import Any

from wrapt import CallableObjectProxy

from seta.errors import SetaError, suggest
from seta.pipelines.interception import intercepted, through_recorder

_ABSENT: Any = object()
_IMMUTABLE_TYPE = 1 << 8


def check_attribute(owner: Any, attribute: str) -> None:
    """One that is absent or None may yet be made, so only a likely slip is refused."""
    whose = getattr(owner, "__name__", None) if _is_namespace(owner) else type(owner).__name__
    found = inspect.getattr_static(owner, attribute, _ABSENT)
    if isinstance(found, str | int | float | list | dict):
        raise SetaError(f"{whose}.{attribute} is a {type(found).__name__}, and cannot be called.")
    if found is _ABSENT and isinstance(owner, ModuleType) and not hasattr(owner, attribute):
        raise SetaError(f"{whose} has no '{attribute}'. {suggest(attribute, dir(owner))}")
    kind = owner if isinstance(owner, type) else type(owner)
    if not is_mutable(kind) and (owner is kind or not hasattr(owner, "__dict__")):
        raise SetaError(
            f"{whose} is compiled, so its '{attribute}' cannot be replaced. Call it from a "
            "function of your own, and mark that with @pipeline.watch."
        )


def watching(
    owner: Any, attribute: str, pipeline: str, component: str
) -> AbstractContextManager[None]:
    def watched(value: Any) -> Any:
        if inspect.isroutine(value):
            return intercepted(pipeline, component, value)
        return _WatchedObject(value, pipeline, component) if callable(value) else value

    if isinstance(owner, type):
        return _on_class(owner, _Lookout(owner, attribute, watched, None))
    is_method = inspect.isfunction(inspect.getattr_static(type(owner), attribute, None))
    is_ordinary = is_method and hasattr(owner, "__dict__") and not attribute.startswith("__")
    if is_ordinary or not can_be_made_later(owner):
        return _on_instance(owner, attribute, watched)
    return _on_class(type(owner), _Lookout(type(owner), attribute, watched, owner))


def wrapping_all(
    owner: Any, attribute: str, wrap: Callable[[Any, Any], Any]
) -> AbstractContextManager[None]:
    """Has a module, or each instance of a class, give `wrap(itself, value)` for the attribute."""
    if isinstance(owner, type):
        return _on_class(owner, _OfInstances(owner, attribute, wrap))
    return _on_instance(owner, attribute, lambda value: wrap(owner, value))


def can_be_made_later(owner: Any) -> bool:
    """Whether an attribute is seen even if it is assigned while it is being watched."""
    # A module's own code reads its globals, which no class can intercept.
    return not isinstance(owner, ModuleType) and is_mutable(type(owner))


def is_mutable(kind: type) -> bool:
    return not kind.__flags__ & _IMMUTABLE_TYPE


def _is_namespace(owner: Any) -> bool:
    return isinstance(owner, type | ModuleType)


class _WatchedObject(CallableObjectProxy):  # type: ignore[type-arg]
    """A callable object, such as a model, with all its attributes."""

    def __init__(self, model: Any, pipeline: str, component: str) -> None:
        super().__init__(model)
        self._self_names = pipeline, component

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return through_recorder(*self._self_names, self.__wrapped__, args, kwargs)


@contextmanager
def _on_instance(owner: Any, attribute: str, watched: Callable[[Any], Any]) -> Iterator[None]:
    own = vars(owner)
    before = own.get(attribute, _ABSENT)
    wrapper = own[attribute] = watched(getattr(owner, attribute, None))
    try:
        yield
    finally:
        # If the code has assigned something else meanwhile, that stays.
        if own.get(attribute) is wrapper and before is _ABSENT:
            del own[attribute]
        elif own.get(attribute) is wrapper:
            own[attribute] = before


@contextmanager
def _on_class(kind: type, lookout: "_Lookout") -> Iterator[None]:
    before = vars(kind).get(lookout.name, _ABSENT)
    # Not setattr, which metaclasses such as pydantic's take over.
    type.__setattr__(kind, lookout.name, lookout)
    try:
        yield
    finally:
        if before is _ABSENT:
            type.__delattr__(kind, lookout.name)
        else:
            type.__setattr__(kind, lookout.name, before)


class _Lookout:
    """A descriptor that looks an attribute up as Python would, and wraps what it finds.

    It wraps for the instance `only`, or with None for every instance and the class itself.
    """

    def __init__(self, kind: type, name: str, watched: Callable[[Any], Any], only: Any) -> None:
        self.name = name
        self._watched = watched
        self._only = only
        homes = (vars(base) for base in kind.__mro__)
        self._original = next((home[name] for home in homes if name in home), _ABSENT)
        self._has_setter = hasattr(type(self._original), "__set__")

    def __get__(self, instance: Any, kind: type) -> Any:
        value = self._look_up(instance, kind)
        return self._watched(value) if self._only is None or self._only is instance else value

    def __set__(self, instance: Any, value: Any) -> None:
        if type(value) is _WatchedObject:
            value = value.__wrapped__
        if self._has_setter:
            self._original.__set__(instance, value)
        else:
            vars(instance)[self.name] = value

    def __delete__(self, instance: Any) -> None:
        if self._has_setter:
            self._original.__delete__(instance)
        else:
            del vars(instance)[self.name]

    def _look_up(self, instance: Any, kind: type) -> Any:
        own = getattr(instance, "__dict__", {})
        if self.name in own and not self._has_setter:
            return own[self.name]
        if hasattr(type(self._original), "__get__"):
            return self._original.__get__(instance, kind)
        if self._original is not _ABSENT:
            return self._original
        if instance is not None and hasattr(kind, "__getattr__"):
            return instance.__getattr__(self.name)
        raise AttributeError(f"'{kind.__name__}' object has no attribute '{self.name}'")


class _OfInstances(_Lookout):
    """Wraps for every instance, and tells the wrapper which one that is."""

    def __init__(self, kind: type, name: str, wrap: Callable[[Any, Any], Any]) -> None:
        super().__init__(kind, name, lambda value: value, None)
        self._wrap = wrap

    def __get__(self, instance: Any, kind: type) -> Any:
        value = self._look_up(instance, kind)
        return value if instance is None else self._wrap(instance, value)

"""One class for the two that both versions of a pipeline define alike.

Otherwise what one version's part returns would equal nothing in the other's reader, and be an
instance of nothing there. Only enums, exceptions and records without methods are shared, since a
method reads its own version's variables. For the rest, `isinstance` accepts the other version's.
"""

import builtins
import dataclasses
import enum
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, ModuleType
from typing import Any, get_args
from unittest.mock import patch

from seta.pipelines.code_digest import code_digest
from seta.usercode.modules import is_own

_SET_APART = "_of_one_version"


class SharedClasses:
    def __init__(self) -> None:
        # The user's classes, and whether each has methods.
        self._has_methods: dict[tuple[str, str], bool] = {}
        self._only_old: list[type] = []
        self._old: dict[tuple[Any, ...], type] = {}
        self._is_old: bool | None = None

    @contextmanager
    def while_loading(self, is_old: bool) -> Iterator[None]:
        build, as_dataclass = builtins.__build_class__, dataclasses.dataclass

        def build_class(body: Any, *args: Any, **kwargs: Any) -> Any:
            made = build(body, *args, **kwargs)
            if not (isinstance(made, type) and is_own(body.__globals__)):
                return made
            has_methods = any(isinstance(one, CodeType) for one in body.__code__.co_consts)
            self._has_methods[made.__module__, made.__qualname__] = has_methods
            is_whole = issubclass(made, enum.Enum | BaseException | tuple)
            return self._shared(made) if is_whole or hasattr(made, "model_construct") else made

        def dataclass(kind: Any = None, /, **options: Any) -> Any:
            if kind is None:
                return lambda kind: dataclass(kind, **options)
            return self._shared(as_dataclass(kind, **options))

        self._is_old, modules = is_old, dict(sys.modules)
        try:
            with (
                patch("builtins.__build_class__", build_class),
                patch("dataclasses.dataclass", dataclass),
            ):
                yield
        finally:
            self._is_old = None
        for name, module in [*sys.modules.items()]:
            is_new = isinstance(module, ModuleType) and modules.get(name) is not module
            if is_new and is_own(vars(module)):
                vars(module).setdefault("isinstance", is_instance)

    def set_apart(self) -> None:
        """Keeps a reused call of the old version from coming back as the new version's class."""
        for kind in self._only_old:
            kind.__module__ += _SET_APART

    def _shared(self, made: type) -> type:
        name = made.__module__, made.__qualname__
        if self._is_old is None or name not in self._has_methods:
            return made
        self._only_old += [made] * self._is_old
        if self._has_methods[name] or (code := code_digest([made])).opaque:
            return made
        key = *name, made.__bases__, code.total
        if self._is_old:
            self._old[key] = made
        elif (made := self._old.get(key, made)) in self._only_old:
            self._only_old.remove(made)
        return made


def is_instance(value: Any, kinds: Any) -> bool:
    """As `isinstance`, to which a class and the other version's of the same name are one."""
    if isinstance(value, kinds):
        return True
    if several := kinds if isinstance(kinds, tuple) else get_args(kinds):
        return any(is_instance(value, kind) for kind in several)
    is_named = isinstance(kinds, type) and "<locals>" not in kinds.__qualname__
    return is_named and _full_name(kinds) in map(_full_name, type(value).__mro__)


def _full_name(kind: type) -> tuple[str, str]:
    return kind.__module__.removesuffix(_SET_APART), kind.__qualname__

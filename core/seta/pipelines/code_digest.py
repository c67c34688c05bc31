"""A digest of code together with everything that it can read in the user's own modules.

cloudpickle serialises the user's functions, classes and variables by value, and a library's by
name. Comments, line numbers and the file's place play no part. Nor does SETA's own code, which
changes between releases: a wrapper of ours stands for what it wraps.
"""

# ruff: noqa: PTH100, PTH112, PTH113, PTH116, PTH118, PTH120, PTH123
# os.path says False for a name that no file can have, where pathlib raises.

import enum
import functools
import inspect
import os
import random
import re
import sys
import threading
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
import xxhash

from seta.pipelines.client_settings import client_settings
from seta.pipelines.definition import Pipeline
from seta.pipelines.interception import part_behind
from seta.usercode.modules import imports_within, is_own, own_sources
from seta.usercode.tensors import is_tensor
from seta.values.digest import digest
from seta.values.spacy_values import vocabulary_settings

_CODE = FunctionType, type, ModuleType
# Their state is no setting, and differs from process to process.
_STATELESS = (
    *(type(threading.Lock()), type(threading.RLock()), threading.local),
    *(random.Random, np.random.Generator, np.random.RandomState),
    Pipeline,
)
# Other double-underscore attributes of a class or a module are Python's own book-keeping.
_KEPT_DUNDERS = ("__doc__", "__annotations__", "__pydantic_fields__")
_FILE_NAME = re.compile(r"[^\n\0]{1,250}\.[A-Za-z]\w{0,11}")
_HUGE_BYTES = 2**29
_MOST_NAMES, _MOST_FOLDERS = 1000, 20


@dataclass(frozen=True)
class CodeDigest:
    """`total` covers all that is in memory, and `bodies` only the functions' own code.

    `files` are those that it names or will import, and `imports` the modules named in its calls.
    `hints` has a few digits for each function, class and variable: enough to say which one
    changed, and too few to give a secret away. `opaque` are those that cannot be serialised.
    """

    total: str
    bodies: str
    hints: dict[str, str]
    opaque: list[str]
    files: set[str]
    imports: set[str]


def code_digest(
    roots: Iterable[Any], packages: Collection[str] = (), without: Collection[str] = ()
) -> CodeDigest:
    """`packages` count as the user's own even where they are installed.

    The watched parts in `without` count by their names alone.
    """
    walk = _Walk(packages, without)
    walk.add("", list(roots))
    parts: dict[str, list[bytes]] = {}
    for name, value in walk.waiting:
        parts.setdefault(name, []).append(walk.hashed(name, value))
    # A name for other code would differ whenever the numbers shift; that code has its own hints.
    links = {name for name, value in walk.waiting if issubclass(type(value), _CODE)}
    hints = {name: digest(set(parts[name])).hex()[:3] for name in parts if name not in links}
    bodies = digest([parts[name] for name in walk.functions]).hex()
    return CodeDigest(
        digest(list(parts.values())).hex(),
        bodies,
        hints,
        [*walk.opaque],
        walk.files(),
        walk.imports,
    )


def portable_digest(functions: Collection[Any]) -> str:
    """Of their own code, after a digest of the versions between which it may differ anyway."""
    if not functions:
        return ""
    versions = sys.version_info[:2], cloudpickle.__version__, metadata.version("seta-dash")
    return f"{digest(versions).hex()[:8]}:{code_digest(functions).bodies}"


def file_digest(path: str) -> str | None:
    """A digest of its content, or of a huge one's size and time. None if it cannot be read."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            found = os.stat(path)
            return _content(path, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
    return None


@functools.lru_cache(maxsize=4096)
def _content(path: str, size: int, modified: int, _changed: int) -> str:
    if size > _HUGE_BYTES:
        return f"{size}@{modified}"
    state = xxhash.xxh3_128()
    with open(path, "rb") as file:
        while block := file.read(2**20):
            state.update(block)
    return state.hexdigest()


class _Walk:
    """Numbers each function, class and module as it is met, so that cycles end."""

    def __init__(self, packages: Collection[str], without: Collection[str]) -> None:
        self.packages, self._without = packages, without
        self.imports: set[str] = set()
        self.waiting: list[tuple[str, Any]] = []
        self.functions = [""]
        self.opaque: dict[str, None] = {}
        self.file_names: set[str] = set()
        self._folders = {"": None}
        self._unimported: set[str] = set()
        self._numbers: dict[int, tuple[int, Any]] = {}
        self._hashes: dict[int, tuple[bytes, Any]] = {}

    def add(self, name: str, value: Any) -> None:
        self.waiting.append((name, value))
        if isinstance(value, str | Path) and os.path.isdir(value):
            self._folders[str(value)] = None

    def hashed(self, name: str, value: Any) -> bytes:
        if id(value) not in self._hashes:
            pickler = _Pickler(self, name)
            try:
                pickler.dump(value)
            except Exception:  # Such as a structure that is too deep.
                self.opaque[name] = None
            self._hashes[id(value)] = pickler.state.digest(), value
        return self._hashes[id(value)][0]

    def reference(self, code: Any) -> Any:
        """What stands for a function, a class or a module within a pickle."""
        if self._without and (part := part_behind(code)) in self._without:
            return f"the part {part}"
        name = getattr(code, "__qualname__", None) or code.__name__
        if isinstance(code, FunctionType):
            home = code.__globals__
        else:
            module = sys.modules.get(code.__module__) if isinstance(code, type) else code
            home = getattr(module, "__dict__", {})
        own = is_own(home, self.packages)
        # A library's decorator or factory encloses the user's functions and settings.
        if not (own or (isinstance(code, FunctionType) and code.__closure__)):
            return "ours" if _is_ours(home) else f"{home.get('__name__')}.{name}"
        if id(code) not in self._numbers:
            self._numbers[id(code)] = len(self._numbers), code
            if isinstance(code, FunctionType):
                self._add_function(code, own)
            else:
                self._add_members(name, code)
        return self._numbers[id(code)][0]

    def files(self) -> set[str]:
        """Compiled code opens files unseen, so those that the code names count too."""
        folders = list(self._folders)[:_MOST_FOLDERS]
        named = {os.path.abspath(os.path.join(f, n)) for f in folders for n in self.file_names}
        found = {path for path in named if os.path.isfile(path) and not path.endswith(".py")}
        return found | set(map(str, own_sources(self._unimported)))

    def _add_function(self, function: FunctionType, own: bool) -> None:
        code, home, enclosed = function.__code__, function.__globals__, closure_of(function)
        if not own:
            maker = None if _is_ours(home) else (home.get("__name__"), code.co_qualname)
            self.add(function.__name__, (maker, list(enclosed.values())))
            return
        # No module has this copy under its name, so cloudpickle takes it by value. Its globals are
        # blank, as cloudpickle would search all loaded modules for each package among them.
        copy = FunctionType(code, dict.fromkeys(home, ""), closure=function.__closure__)
        _, by_value = cloudpickle.Pickler(_Sink()).reducer_override(copy)[2]
        read = {name: home[name] for name in by_value["__globals__"]}
        named = _members(home) if "globals" in code.co_names else read
        defaults = function.__defaults__, function.__kwdefaults__
        self.functions.append(f"{code.co_qualname}()")
        self.add(self.functions[-1], (code, defaults, function.__doc__, _members(vars(function))))
        self._folders[os.path.dirname(home.get("__file__") or "")] = None
        for name, value in (*sorted(named.items()), *enclosed.items()):
            self.add(name, value)
        for name in imports_within(function):
            self.imports.add(name)
            if (module := sys.modules.get(name)) is None:
                self._unimported.add(name)
            elif is_own(vars(module), self.packages):
                self.add(name, module)

    def _add_members(self, name: str, owner: type | ModuleType) -> None:
        if isinstance(owner, type):
            self.add(name, (name, owner.__bases__, type(owner)))
        for member, value in _members(vars(owner)).items():
            self.add(f"{name}.{member}", value)


class _Sink:
    def __init__(self) -> None:
        self.state = xxhash.xxh3_128()
        self.write = self.state.update


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles one variable into a hash, to the same bytes in every process."""

    def __init__(self, walk: _Walk, name: str) -> None:
        super().__init__(sink := _Sink(), protocol=4)
        self.state, self.walk, self.name = sink.state, walk, name

    def persistent_id(self, value: Any) -> Any:
        kind: Any = type(value)
        names = self.walk.file_names
        may_name_a_file = kind is str or issubclass(kind, Path)
        if may_name_a_file and len(names) < _MOST_NAMES and _FILE_NAME.fullmatch(str(value)):
            names.add(str(value))
        # Pickle would tell two equal values from one that is used twice.
        if kind is str:
            return sys.intern(value)
        if kind is tuple or kind is bytes:
            return ["tuple", *value] if kind is tuple else xxhash.xxh3_128_intdigest(value)
        if issubclass(kind, _CODE):
            return [self.walk.reference(value)]
        if issubclass(kind, set | frozenset):
            return [kind, sorted(self.walk.hashed(self.name, item) for item in value)]
        return None

    def reducer_override(self, value: Any) -> Any:
        try:
            if (stand_in := _stand_in(value)) is not None:
                return list, (stand_in,)
            if (settings := client_settings(value)) is not None:
                self.walk.opaque[self.name] = None  # The service behind it may change unseen.
                return list, (settings,)
            reduce = self.dispatch_table.get(type(value))
            recipe = reduce(value) if reduce else value.__reduce_ex__(4)
        except Exception:
            self.walk.opaque[self.name] = None
            return list, ([type(value)],)
        if isinstance(recipe, str):  # It is pickled by name, as a cached function is.
            return list, ([recipe, type(value), getattr(value, "__wrapped__", None)],)
        return recipe


def _stand_in(value: Any) -> list[Any] | None:
    """For a value whose own pickle has more or less than what it means."""
    kind = type(value)
    if issubclass(kind, _STATELESS):
        return [kind]
    if kind.__module__ == "spacy.vocab":
        return [kind, *vocabulary_settings(value)]
    if kind.__module__ == "spacy.strings":  # Every word that it has met, by its hash.
        return [kind]
    if kind is CodeType:
        names = value.co_names, value.co_varnames, value.co_argcount, value.co_kwonlyargcount
        return [value.co_code, value.co_exceptiontable, value.co_consts, *names]
    if issubclass(kind, enum.Enum):
        return [kind, value.name, value.value]
    if is_tensor(value) or (issubclass(kind, np.ndarray) and not value.dtype.hasobject):
        return [digest(value)]
    if kind is functools.cached_property or kind.__module__.startswith("numba."):
        return [getattr(value, "func", None) or value.py_func]
    if inspect.isgetsetdescriptor(value) or inspect.ismemberdescriptor(value):
        return [value.__name__]
    return None


def _members(namespace: Mapping[str, Any]) -> dict[str, Any]:
    def counts(name: str, value: Any) -> bool:
        is_code = isinstance(value, FunctionType | classmethod | staticmethod)
        return is_code or name in _KEPT_DUNDERS or not name.startswith(("__", "_abc_", "_seta_"))

    return {name: value for name, value in sorted(namespace.items()) if counts(name, value)}


def _is_ours(home: Mapping[str, Any]) -> bool:
    return str(home.get("__name__")).startswith("seta.")


def closure_of(function: FunctionType) -> dict[str, Any]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It is not assigned yet.
            found[name] = cell.cell_contents
    return found

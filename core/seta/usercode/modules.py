"""Which modules are the user's own, and which of those a function imports only when called."""

import ast
import inspect
import linecache
import sys
import sysconfig
import textwrap
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from tokenize import TokenError
from typing import Any

_INSTALLED = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))


def is_installed(file: str) -> bool:
    return file.startswith(_INSTALLED) or "site-packages" in file or "dist-packages" in file


def is_own(namespace: Mapping[str, Any], packages: Collection[str] = ()) -> bool:
    """Whether these are the globals of a module that is not installed, or is one of `packages`."""
    package = str(namespace.get("__name__")).partition(".")[0]
    if package == "seta" or package in sys.stdlib_module_names:
        return False
    if package in packages:
        return True
    # A compiled submodule may have no file, and a notebook or a namespace package has none.
    for names in (namespace, getattr(sys.modules.get(package), "__dict__", {})):
        if file := names.get("__file__") or next(iter(names.get("__path__", ())), None):
            return not is_installed(str(file))
    return True


def imports_within(function: Any) -> list[str]:
    """The modules that its own import statements name. None are known without its source."""
    code = function.__code__
    # `inspect.getsource` would first go through every loaded module.
    linecache.checkcache(code.co_filename)
    lines = linecache.getlines(code.co_filename, function.__globals__)[code.co_firstlineno - 1 :]
    try:
        source = textwrap.dedent("".join(inspect.getblock(lines)))
        tree = ast.parse(source if "import " in source else "")
    except (SyntaxError, TokenError):
        return []
    return list(_imports(tree, function.__globals__.get("__package__") or ""))


def own_sources(modules: Collection[str]) -> set[Path]:
    """The files of these modules and of all that they import, found without running any."""
    found: set[Path] = set()
    waiting = list(modules)
    for name in waiting:
        for file, package in _sources_of(name):
            if file not in found:
                found.add(file)
                with suppress(OSError, SyntaxError):
                    waiting += _imports(ast.parse(file.read_bytes()), package)
    return found


def _sources_of(module: str) -> Iterator[tuple[Path, str]]:
    """Its file and those of the packages above it, each with the package that it lies in."""
    parts = module.split(".")
    for folder in (folder for folder in sys.path if not is_installed(folder)):
        for depth in range(1, len(parts) + 1):
            place = Path(folder, *parts[:depth]).absolute()
            if (file := place / "__init__.py").is_file():
                yield file, ".".join(parts[:depth])
            elif (file := place.with_suffix(".py")).is_file():
                yield file, ".".join(parts[: depth - 1])


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else ""
            base = ".".join(filter(None, (above, node.module)))
            yield from filter(None, (base, *(f"{base}.{alias.name}" for alias in node.names)))

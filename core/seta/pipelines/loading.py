"""Finding a pipeline from a reference: `file.py[:name]` or `package.module[:name]`."""

import ast
import atexit
import importlib
import inspect
import re
import shutil
import sys
import tempfile
from pathlib import Path
from types import ModuleType

from seta.errors import SetaError, suggest
from seta.pipelines.bare import bare_pipeline
from seta.pipelines.definition import Pipeline
from seta.usercode.revisions import commit_of
from seta.usercode.tracebacks import locate, summarise
from seta.values.digest import digest

_NAMED = re.compile(r"(.+):(\w[\w -]*)")


def split_reference(reference: str) -> tuple[str, str | None]:
    named = _NAMED.fullmatch(reference)
    return (named[1], named[2]) if named else (reference, None)


def load_pipeline(reference: str) -> Pipeline:
    """Runs the user's file. An error in it is reported with its line."""
    where, name = split_reference(reference)
    is_file = where.lower().endswith(".py")
    if is_file and not Path(where).is_file():
        raise SetaError(f"There is no pipeline file at {where}. Check the path.")
    try:
        module = _run_file(Path(where).resolve()) if is_file else importlib.import_module(where)
    except (Exception, SystemExit) as error:
        cause = str(error) if isinstance(error, SetaError) else summarise(error)
        place = locate(error, Path(where).resolve() if is_file else None)
        raise SetaError(f"{where} failed to load{place}: {cause}") from error
    return _pick(module, where, name)


def source_digest(reference: str | None) -> str | None:
    """Changes with the code of a pipeline's file, but not with its comments or layout."""
    path = Path(split_reference(reference or "")[0])
    if path.suffix.lower() != ".py":
        return None
    return digest(ast.unparse(ast.parse(path.read_bytes()))).hex()


def source_commit(reference: str | None) -> str | None:
    """The git commit of a pipeline's file, by which a later regression can be explained."""
    path = Path(split_reference(reference or "")[0])
    return commit_of(path.absolute()) if path.suffix.lower() == ".py" else None


def _run_file(path: Path) -> ModuleType:
    # As `python file.py` would, so that the file can import its neighbours.
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    name = f"_seta_pipeline_{re.sub(r'[^0-9A-Za-z]', '_', path.stem)}"
    _make_importable(name, path)
    module = ModuleType(name)
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    # No cached bytecode: it would hide an edit made within the same second.
    exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    return module


def _make_importable(name: str, path: Path) -> None:
    """A process that the file starts by `spawn` inherits the import path, and imports `name`."""
    text = f"import pathlib, {__name__}\n{__name__}._run_file(pathlib.Path({str(path)!a}))\n"
    stub = path.parent / "__pycache__" / f"{name}.py"
    try:
        stub.parent.mkdir(exist_ok=True)
        if not stub.exists() or stub.read_text() != text:
            stub.write_text(text)
    except OSError:  # The file's folder is read-only.
        stub = Path(tempfile.mkdtemp(prefix="seta-pipeline-")) / stub.name
        atexit.register(shutil.rmtree, stub.parent, ignore_errors=True)
        stub.write_text(text)
    # First, as a file of the same name in another folder may have been loaded before.
    sys.path[:] = [str(stub.parent), *(one for one in sys.path if one != str(stub.parent))]


def _pick(module: ModuleType, where: str, name: str | None) -> Pipeline:
    found = {key: value for key, value in vars(module).items() if isinstance(value, Pipeline)}
    functions = [
        key
        for key, value in vars(module).items()
        if inspect.isfunction(value) and value.__module__ == module.__name__
    ]
    if name is not None:
        choices = {pipeline.name: pipeline for pipeline in found.values()} | found
        if name not in choices and callable(vars(module).get(name)):
            return bare_pipeline(vars(module)[name], name=name)
        if name not in choices:
            hint = suggest(name, [*found, *functions])
            raise SetaError(f"{where} has no pipeline or function '{name}'. {hint}")
        return choices[name]
    if not found:
        other = f", or name a function, as in {where}:{functions[-1]}" if functions else ""
        raise SetaError(
            f'{where} defines no pipeline. Add `pipeline = seta.Pipeline("name")`{other}.'
        )
    if "pipeline" not in found and len(set(found.values())) > 1:
        raise SetaError(
            f"{where} defines several pipelines ({', '.join(found)}). "
            f"Name one, as in {where}:{next(iter(found))}."
        )
    return found.get("pipeline") or next(iter(found.values()))

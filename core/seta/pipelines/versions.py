"""Two versions of a pipeline in one process, although their modules have the same names."""

import importlib
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seta.errors import SetaError
from seta.pipelines.code_digest import code_digest, file_digest
from seta.pipelines.definition import Pipeline
from seta.pipelines.loading import load_pipeline, split_reference
from seta.pipelines.shared_classes import SharedClasses
from seta.usercode.modules import is_installed, is_own, own_sources
from seta.usercode.revisions import link_untracked, repository_of, write_revision

_AT_REVISION = re.compile(r"(.+\.py(?::\w[\w -]*)?)@([^:]+)(:\w[\w -]*)?", re.IGNORECASE)
_NEVER_HIDDEN = ("seta_dash", "__main__")


@dataclass(frozen=True)
class _Place:
    """Where a version's code lies. `folders` go first on the import path."""

    reference: str
    folders: list[Path]
    working_folder: Path


def split_revision(reference: str) -> tuple[str, str | None]:
    """From `file.py[:name]@revision`. A folder stands for its pipeline.py."""
    if Path(reference).is_dir():
        return str(Path(reference, "pipeline.py")), None
    found = (
        None if Path(split_reference(reference)[0]).is_file() else _AT_REVISION.fullmatch(reference)
    )
    return (found[1] + (found[3] or ""), found[2]) if found else (reference, None)


@contextmanager
def loaded_versions(old: Pipeline | str, new: Pipeline | str) -> Iterator[list[Pipeline]]:
    """Both pipelines. Meanwhile only the new version's modules can be imported."""
    pipelines, late_imports, classes = [], [], SharedClasses()
    with ExitStack() as stack:
        for is_old, version in ((True, old), (False, new)):
            if isinstance(version, Pipeline):
                pipelines.append(version)
                late_imports.append(_late_imports(version))
                continue
            place = _place_of(version, stack)
            with ExitStack() as while_loading:
                (while_loading if is_old else stack).enter_context(_importing_from(place.folders))
                with chdir(place.working_folder), classes.while_loading(is_old):
                    pipelines.append(load_pipeline(place.reference))
                late_imports.append(_late_imports(pipelines[-1]))
        classes.set_apart()
        # What the old version imports in a call is found as things stand now.
        if stale := sorted(late_imports[0] - _late_imports(pipelines[0])):
            raise SetaError(
                f"The old version imports {stale[0][0]} inside a function, and would get the new "
                "version's. Import it at the top of the file, in both."
            )
        yield pipelines


def _late_imports(pipeline: Pipeline) -> set[tuple[str, str | None]]:
    """The name and digest of each of the user's files that its functions import when called."""
    functions = [one.function for one in pipeline._declarations.values()]
    code = code_digest([*functions, *pipeline._resources.values(), *pipeline._glue.values()])
    return {(file.name, file_digest(str(file))) for file in own_sources(code.imports)}


def _place_of(version: str, stack: ExitStack) -> _Place:
    reference, revision = split_revision(version)
    where, name = split_reference(reference)
    if not where.lower().endswith(".py"):
        return _Place(reference, [], Path.cwd())
    file = Path(where).expanduser().resolve()
    ending = f":{name}" if name else ""
    if revision is None:
        return _Place(f"{file}{ending}", [file.parent], Path.cwd())
    repository = repository_of(file)
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="seta-")), "tree").resolve()
    write_revision(repository, revision, copy)

    def in_copy(path: Path) -> Path:
        is_inside = path.is_relative_to(repository)
        return (
            found if is_inside and (found := copy / path.relative_to(repository)).exists() else path
        )

    if in_copy(file) == file:
        raise SetaError(
            f"Revision '{revision}' has no {file.relative_to(repository)}. Name the file as "
            "it was called then."
        )
    link_untracked(repository, copy)
    # The last two hold the packages that an editable install finds without the import path.
    own = [Path(entry).resolve() for entry in sys.path if not is_installed(entry)]
    searched = [file.parent, *own, repository, repository / "src"]
    folders = [in_copy(folder) for folder in searched if in_copy(folder) != folder]
    return _Place(f"{in_copy(file)}{ending}", folders, in_copy(Path.cwd().resolve()))


@contextmanager
def _importing_from(folders: list[Path]) -> Iterator[None]:
    """Hides modules that have the names of those in `folders`, and forgets what is loaded."""
    path, modules = sys.path[:], dict(sys.modules)
    names = {file.stem for folder in folders if folder.is_dir() for file in folder.iterdir()}
    for name, module in modules.items():
        package = name.partition(".")[0]
        if package in names and package not in _NEVER_HIDDEN and is_own(_namespace(module)):
            del sys.modules[name]
    sys.path[:0] = map(str, folders)
    importlib.invalidate_caches()
    try:
        yield
    finally:
        added = [*folders, *(Path(entry).resolve() for entry in sys.path if entry not in path)]
        loaded = [name for name, one in sys.modules.items() if modules.get(name) is not one]
        for name in [name for name in loaded if _lies_in(sys.modules[name], added)]:
            # Under its own name, a worker would import the other version's module for it.
            sys.modules.pop(name).__name__ = f"{name}_of_one_version"
        sys.modules.update({name: one for name, one in modules.items() if name not in sys.modules})
        sys.path[:] = path


def _namespace(module: Any) -> dict[str, Any]:
    return getattr(module, "__dict__", {})


def _lies_in(module: Any, folders: list[Path]) -> bool:
    names = _namespace(module)
    file = names.get("__file__") or next(iter(names.get("__path__", ())), None)
    return bool(file and is_own(names) and any(map(Path(file).is_relative_to, folders)))

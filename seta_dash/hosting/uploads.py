"""Data from a browser, kept under the workspace so that its runs can be resumed and repeated."""

import hashlib
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from seta import SetaError
from seta.store import list_runs

_FOLDER = "uploads"
# An upload that no run uses may still be on somebody's New run page.
_UNUSED_SECONDS = 24 * 3600


def save(workspace: Path, files: Sequence[tuple[str, bytes]]) -> tuple[Path, Path]:
    """The path to read, and the folder that it must stay within. Names may hold folders."""
    named: dict[PurePosixPath, bytes] = {}
    for name, content in files:
        if named.setdefault(_relative(name), content) != content:
            raise SetaError(
                f"Two different files are called {name}. Upload their folder, or a zip of it."
            )
    digest = hashlib.sha256()
    for relative, content in sorted(named.items()):
        digest.update(repr((str(relative), len(content))).encode())
        digest.update(content)
    folder = workspace.resolve() / _FOLDER / digest.hexdigest()[:16]
    try:
        if not folder.is_dir():
            _write(folder, named)
        folder.touch()
    except OSError as error:
        raise SetaError(f"Cannot save the upload: {error.strerror}. Check the files.") from error
    return (folder / next(iter(named)) if len(named) == 1 else folder), folder


def remove_unused(workspace: Path, now: Sequence[str] = ()) -> None:
    """Removes the uploads that no run reads: those in `now` at once, and others after a day."""
    headers, unreadable = list_runs(workspace)
    if unreadable:
        return  # One of those may need its data yet.
    used = [Path(source) for header in headers for source in header.settings.sources]
    for folder in (workspace.resolve() / _FOLDER).glob("*"):
        due = str(folder) in now or time.time() - folder.stat().st_mtime > _UNUSED_SECONDS
        if due and not any(data.is_relative_to(folder) for data in used):
            shutil.rmtree(folder, ignore_errors=True)


def _relative(name: str) -> PurePosixPath:
    path = PurePosixPath(name.replace("\\", "/"))
    if not path.parts or path.is_absolute() or ".." in path.parts or name[1:2] == ":":
        raise SetaError(f"The name {name!r} leads outside the upload. Rename the file.")
    if "\0" in name:
        raise SetaError(f"{name!r} cannot be a file's name. Rename the file.")
    return path


def _write(folder: Path, named: dict[PurePosixPath, bytes]) -> None:
    """The folder appears whole or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, "draft")
        for relative, content in named.items():
            (draft / relative).parent.mkdir(parents=True, exist_ok=True)
            (draft / relative).write_bytes(content)
        draft.rename(folder)

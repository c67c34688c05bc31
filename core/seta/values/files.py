"""Files as values: a path to a file that was written during the run counts by its content.

An older file, such as a model's weights, is the same for every call, and counts by its name.
"""

import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

from seta.values.leaves import with_leaves

_LONGEST_PATH = 4096


@dataclass(eq=False)
class _Scratch:
    """Of a run under way: when it began, and its folder.

    That is made on first use, since a worker that is killed leaves it behind.
    """

    began: int
    closing: ExitStack

    @cached_property
    def folder(self) -> str:
        return self.closing.enter_context(tempfile.TemporaryDirectory(prefix="seta-files-"))


_scratch: list[_Scratch] = []


class _Origin:
    """Where a file was: no field of `File`, so that no digest or comparison sees it."""

    __slots__ = ("origin",)
    origin: str | PurePath


@dataclass(frozen=True, slots=True)
class File(_Origin):
    """What a file held when a call took or gave its path."""

    content: bytes

    def path(self) -> str | PurePath:
        """The file itself while it holds this content, and otherwise a copy in a scratch folder."""
        path = Path(self.origin)
        if not path.is_file() or path.read_bytes() != self.content:
            path = Path(tempfile.mkdtemp(dir=_scratch[-1].folder), path.name)
            path.write_bytes(self.content)
            return type(self.origin)(path)
        return self.origin

    def __deepcopy__(self, _: object) -> Any:
        # Users' code is only ever handed copies of values, and it expects a path.
        return self.path()


@contextmanager
def noting_files() -> Iterator[None]:
    """Around a run: files that are written from now on are values."""
    with tempfile.TemporaryFile() as file:
        began = os.fstat(file.fileno()).st_ctime_ns  # This clock lags behind the system's.
    with ExitStack() as closing:
        _scratch.append(scratch := _Scratch(began, closing))
        closing.callback(_scratch.remove, scratch)
        yield


def with_files(value: Any) -> Any:
    """`value`, with a `File` in place of each path to one that this run has written."""
    return with_leaves(value, _as_file) if _scratch else value


def _as_file(leaf: Any) -> Any:
    is_name = type(leaf) is str and len(leaf) < _LONGEST_PATH and ("." in leaf or os.sep in leaf)
    if not (is_name or isinstance(leaf, PurePath)):
        return leaf
    try:
        status = os.stat(leaf)  # noqa: PTH116  # Most text is no path, and `Path` is slow.
        if not stat.S_ISREG(status.st_mode) or status.st_ctime_ns < _scratch[-1].began:
            return leaf
        file = File(Path(leaf).read_bytes())
    except (OSError, ValueError):
        return leaf
    object.__setattr__(file, "origin", leaf)
    return file

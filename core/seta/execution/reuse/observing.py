"""Seeing which files the user's code opens, and whether it asks a service or another program."""

# ruff: noqa: PTH100, PTH113, PTH204
# os.path says False for a name that no file can have, where pathlib raises.

import os
import re
import socket
import ssl
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, wraps
from typing import Any

import psutil

from seta.pipelines.code_digest import file_digest
from seta.store.kept_calls import Reads
from seta.usercode.modules import is_installed

_MOST_FILES = 1000
_NOT_DATA = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/lib/", "/lib/")
_CODE = re.compile(r"\.py$|__pycache__|\.so\b")
_STARTS_A_PROGRAM = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn")


@dataclass(eq=False)
class _Seen:
    """What one component or resource has opened. Digests are taken when it is reported."""

    observer: "Observer"
    is_loading: bool = False
    files: dict[str, str | None] = field(default_factory=dict)
    written: set[str] = field(default_factory=set)
    outside: str = ""
    has_news: bool = False

    def note_outside(self, what: str) -> None:
        if what and not self.outside:
            self.outside, self.has_news = what, True


_current: ContextVar[_Seen | None] = ContextVar("seta_observed", default=None)
_running: list[_Seen] = []


class Observer:
    """What one worker's components and resources read, beyond what is in memory."""

    def __init__(self) -> None:
        self.began, self.older_threads = time.time(), set(threading.enumerate())
        self._seen: dict[str, _Seen] = defaultdict(lambda: _Seen(self))

    @contextmanager
    def calling(self, name: str) -> Iterator[None]:
        _install_hooks()
        _running.append(seen := self._seen[name])
        token = _current.set(seen)
        try:
            yield
        finally:
            _current.reset(token)
            _running.remove(seen)

    @contextmanager
    def loading(self, name: str) -> Iterator[None]:
        seen, before = self._seen[name], _held_files()
        seen.is_loading = True
        with self.calling(name):
            yield
        for path in _held_files() - before:
            _note_file(seen, path, is_written=False)
        # A loader may ask a model hub whether its files are up to date.
        if seen.files:
            seen.outside = ""

    def add(self, name: str, reads: Reads) -> None:
        seen = self._seen[name]
        seen.files, seen.has_news = reads.files | seen.files, True
        seen.note_outside(reads.outside)

    def reads(self, name: str) -> Reads:
        seen = self._seen[name]
        seen.files |= {path: file_digest(path) for path, one in [*seen.files.items()] if not one}
        seen.written = set(filter(os.path.isfile, [*seen.written]))
        files = {path: digest for path, digest in [*seen.files.items()] if digest}
        return Reads(files, sorted(seen.written), seen.outside)

    def new_reads(self) -> dict[str, Reads]:
        found = {}
        for name, seen in list(self._seen.items()):
            if seen.has_news:
                seen.has_news, found[name] = False, self.reads(name)
        return found


def _held_files() -> set[str]:
    """Compiled code opens files unseen, but weights often stay open or mapped into memory."""
    process = psutil.Process()
    with suppress(psutil.Error, OSError):
        return {
            one.path for one in (*process.open_files(), *getattr(process, "memory_maps", list)())
        }
    return set()


def _note_file(seen: _Seen, path: str, is_written: bool) -> None:
    is_known = path in seen.written or (path in seen.files and not is_written)
    if is_known or path.startswith(_NOT_DATA) or is_installed(path) or _CODE.search(path):
        return
    if is_written and len(seen.written) < _MOST_FILES:
        seen.written.add(path)
    elif is_written or not os.path.isfile(path):
        return
    elif not seen.is_loading and seen.observer.began <= os.path.getmtime(path) <= time.time():
        return  # A scratch file, which compiled code or another part has written.
    elif len(seen.files) < _MOST_FILES:
        seen.files[path] = None
    else:
        seen.note_outside(f"opens more than {_MOST_FILES:,} files")
    seen.has_news = True


def _concerned() -> list[_Seen]:
    """A thread that the user's code started has no context, and may work for any running call."""
    if (seen := _current.get()) is not None:
        return [seen]
    thread = threading.current_thread()
    is_ours = thread.name.startswith("seta-")
    return [one for one in _running if not is_ours and thread not in one.observer.older_threads]


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in ("open", "sqlite3.connect") and _running and not isinstance(arguments[0], int):
        with suppress(OSError, TypeError, ValueError):
            flags = arguments[2] if event == "open" else 0
            is_written = bool(flags & (os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL))
            for seen in _concerned():
                _note_file(seen, os.path.abspath(os.fsdecode(arguments[0])), is_written)
    elif event in _STARTS_A_PROGRAM:
        for seen in _concerned():
            seen.note_outside("" if seen.is_loading else "starts another program")


def _noting(send: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(send)
    def noted(connection: socket.socket, *arguments: Any, **named: Any) -> Any:
        if _running and connection.family in (socket.AF_INET, socket.AF_INET6):
            for seen in _concerned():
                seen.note_outside("calls a service")
        return send(connection, *arguments, **named)

    return noted


@cache
def _install_hooks() -> None:
    """For good, as Python cannot remove an audit hook. Outside a run they do nothing."""
    sys.addaudithook(_audit)
    # No audit event tells of a request on a connection that is open already.
    for kind in (socket.socket, ssl.SSLSocket):
        for method in ("send", "sendall"):
            setattr(kind, method, _noting(getattr(kind, method)))

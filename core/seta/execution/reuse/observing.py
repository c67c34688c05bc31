"""Seeing which files and variables the user's code reads, and whether it asks anything outside."""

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
from pathlib import Path
from stat import S_ISREG
from typing import Any

from seta.pipelines.code_digest import file_digest
from seta.store.kept_calls import Reads
from seta.usercode.modules import is_installed, is_own
from seta.usercode.redaction import is_secret
from seta.values.digest import digest

_MOST_FILES, _WEIGHTS_BYTES = 1000, 2**20
_NOT_DATA = re.compile(r"^/(proc|sys|dev)/|\.py$|__pycache__|\.so\b|\.(egg|dist)-info")
_STARTS_A_PROGRAM = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn")
_WRITING = os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL
# Among the files, which have absolute paths, a variable of the environment is "$NAME".
VARIABLE = "$"
_stat = os.stat  # The real one, also while a resource loads.


@dataclass(eq=False)
class _Seen:
    """What one component or resource has opened. Digests are taken when it is reported."""

    observer: "Observer"
    is_resource: bool = False
    files: dict[str, str | None] = field(default_factory=dict)
    written: set[str] = field(default_factory=set)
    outside: str = ""
    has_weights: bool = False
    has_news: bool = False
    is_online: bool = False

    def note_outside(self, what: str) -> None:
        if what and not self.outside:
            self.outside, self.has_news = what, True

    def note_file(self, name: Any, is_written: bool = False) -> None:
        with suppress(OSError, TypeError, ValueError):  # A descriptor, or no such file.
            path = os.path.abspath(os.fsdecode(name))  # noqa: PTH100 (a link may be moved)
            if path in self.written or is_installed(path) or _NOT_DATA.search(path):
                return
            if is_written and len(self.written) < _MOST_FILES:
                self.written.add(path)
            elif is_written or path in self.files or not S_ISREG((found := _stat(path)).st_mode):
                return
            elif not self.is_resource and self.observer.began <= found.st_mtime <= time.time():
                return  # A scratch file, which compiled code or another part has written.
            elif len(self.files) < _MOST_FILES:
                self.files[path] = None
                self.has_weights |= found.st_size > _WEIGHTS_BYTES
            else:
                self.note_outside(f"opens more than {_MOST_FILES:,} files")
            self.has_news = True

    def note_variable(self, name: str) -> None:
        if VARIABLE + name not in self.files:
            self.files[VARIABLE + name], self.has_news = current_digest(VARIABLE + name), True


def current_digest(read: str) -> str | None:
    """The digest that a file or variable has now. A key counts as unset: it may be renewed."""
    if not read.startswith(VARIABLE):
        return file_digest(read)
    name = read.removeprefix(VARIABLE)
    value = os.environ.get(name)
    return digest((name, None if is_secret(name, value) else value)).hex()


_current: ContextVar[_Seen | None] = ContextVar("seta_observed", default=None)
_running: list[_Seen] = []


class Observer:
    """Notes what one worker's components and resources read, beyond what is in memory."""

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
        """As `calling`, and notes each file that is looked for: compiled code opens it unseen."""
        seen, before = self._seen[name], os.stat
        seen.is_resource = True

        def noted_stat(path: Any, *arguments: Any, **named: Any) -> os.stat_result:
            if seen in _concerned():
                seen.note_file(path)
            return before(path, *arguments, **named)

        with self.calling(name):
            os.stat = noted_stat
            try:
                yield
            finally:
                os.stat = before
        # A loader of weights may ask their hub whether they are up to date.
        if seen.has_weights and len(seen.files) < _MOST_FILES:
            seen.outside = ""

    def add(self, name: str, outside: str) -> None:
        self._seen[name].note_outside(outside)

    def online(self) -> list[str]:
        """The components that have sent anything over the network."""
        return [
            name for name, one in [*self._seen.items()] if one.is_online and not one.is_resource
        ]

    def reads(self, name: str) -> Reads:
        seen = self._seen[name]
        seen.files |= {path: file_digest(path) for path, one in [*seen.files.items()] if not one}
        seen.written = {path for path in [*seen.written] if Path(path).exists()}
        files = {path: one for path, one in [*seen.files.items()] if one}
        return Reads(files, sorted(seen.written), seen.outside)

    def new_reads(self) -> dict[str, Reads]:
        names = [name for name, seen in [*self._seen.items()] if seen.has_news]
        for name in names:
            self._seen[name].has_news = False
        return {name: self.reads(name) for name in names}


def _concerned() -> list[_Seen]:
    """Whom this thread works for. One that the user's code started may serve any running call."""
    if (seen := _current.get()) is not None:
        return [seen]
    thread = threading.current_thread()
    is_ours = thread.name.startswith("seta-")
    return [one for one in _running if not is_ours and thread not in one.observer.older_threads]


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in ("open", "sqlite3.connect") and _running:
        for seen in _concerned():
            seen.note_file(arguments[0], event == "open" and bool(arguments[2] & _WRITING))
    elif event in _STARTS_A_PROGRAM and _running:
        for seen in _concerned():
            seen.note_outside("" if seen.is_resource else "starts another program")


def _noting(send: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(send)
    def noted(connection: socket.socket, *arguments: Any, **named: Any) -> Any:
        if _running and connection.family in (socket.AF_INET, socket.AF_INET6):
            for seen in (concerned := _concerned()):
                seen.note_outside("calls a service")
            if concerned and not any(one.is_online for one in concerned):
                concerned[-1].is_online = True
        return send(connection, *arguments, **named)

    return noted


def _noting_variables(read: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Only for the user's own code: libraries read dozens that play no part in a result."""

    @wraps(read)
    def noted(environment: Any, name: Any) -> Any:
        if _running and isinstance(name, str):
            frame = sys._getframe(1)
            while frame.f_back and frame.f_globals.get("__name__") in ("os", "collections.abc"):
                frame = frame.f_back
            for seen in _concerned() if is_own(frame.f_globals) else ():
                seen.note_variable(name)
        return read(environment, name)

    return noted


@cache
def _install_hooks() -> None:
    """Installs them for good, as Python cannot remove an audit hook. Outside a call they idle."""
    sys.addaudithook(_audit)
    environment: Any = type(os.environ)
    environment.__getitem__ = _noting_variables(environment.__getitem__)
    # No audit event tells of a request on a connection that is open already.
    for kind in (socket.socket, ssl.SSLSocket):
        for method in ("send", "sendall"):
            setattr(kind, method, _noting(getattr(kind, method)))

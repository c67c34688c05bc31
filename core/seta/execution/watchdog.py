"""Time limits on calls: by a signal in the caller's process, by the parent for a worker."""

import math
import mmap
import signal
import struct
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple

from seta.execution.attempts import TimedOut

IDLE, LOADING, CALLING, BATCHING = range(4)
_LAYOUT = struct.Struct("<Bdd16s")
_CALLS = struct.Struct("<Q")


class Watchdog:
    """Is told what a worker is doing. This one does nothing with it."""

    def begin(self, activity: int, limit: float | None = None, call: bytes = b"") -> None: ...
    def end(self) -> None: ...

    def name(self, call: bytes) -> None:
        """Names the watched call within the main function that a death would be put down to."""

    def postpone(self, seconds: float) -> None:
        """Adds the wait for a busy service to the time limit of the running call."""

    def count(self, calls: int) -> None:
        """Counts the calls of the current task, which are paid for even if the worker dies."""


class Alarm(Watchdog):
    """Interrupts Python code by a signal: only on a POSIX main thread, and not inside C code."""

    _previous: Any = None

    def begin(self, activity: int, limit: float | None = None, call: bytes = b"") -> None:
        on_main_thread = limit and threading.current_thread() is threading.main_thread()
        if limit and on_main_thread and hasattr(signal, "setitimer"):
            self._previous = signal.signal(signal.SIGALRM, _interrupt), True
            signal.setitimer(signal.ITIMER_REAL, limit)

    def postpone(self, seconds: float) -> None:
        if self._previous and (left := signal.getitimer(signal.ITIMER_REAL)[0]):
            signal.setitimer(signal.ITIMER_REAL, left + seconds)

    def end(self) -> None:
        if self._previous:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, self._previous[0] or signal.SIG_DFL)
            self._previous = None


def _interrupt(*_: Any) -> None:
    raise TimedOut


class Unattributed(Watchdog):
    """Stands in while several calls are in flight. A death is then no one call's fault."""

    def __init__(self, watchdog: Watchdog) -> None:
        self._watchdog = watchdog
        watchdog.begin(BATCHING)

    def count(self, calls: int) -> None:
        self._watchdog.count(calls)


class Activity(NamedTuple):
    kind: int
    began: float
    limit: float
    call: bytes
    calls: int

    @property
    def overdue(self) -> bool:
        return self.kind in (CALLING, BATCHING) and time.monotonic() - self.began > self.limit


class Heartbeat(Watchdog):
    """What a worker is doing, in memory that its parent can read even after the worker has died."""

    SIZE = _LAYOUT.size + _CALLS.size

    def __init__(self, path: Path) -> None:
        with path.open("r+b") as file:
            self._memory = mmap.mmap(file.fileno(), self.SIZE)

    def begin(self, activity: int, limit: float | None = None, call: bytes = b"") -> None:
        # The kind goes in last, so that the parent never pairs it with the previous call's time.
        _LAYOUT.pack_into(self._memory, 0, IDLE, time.monotonic(), limit or math.inf, call)
        self._memory[0] = activity

    def name(self, call: bytes) -> None:
        self._memory[_LAYOUT.size - len(call) : _LAYOUT.size] = call

    def postpone(self, seconds: float) -> None:
        kind, began, limit, call = _LAYOUT.unpack_from(self._memory)
        _LAYOUT.pack_into(self._memory, 0, kind, began, limit + seconds, call)

    def end(self) -> None:
        self._memory[0] = IDLE

    def count(self, calls: int) -> None:
        _CALLS.pack_into(self._memory, _LAYOUT.size, calls)

    def read(self) -> Activity:
        memory = self._memory[:]
        return Activity(*_LAYOUT.unpack_from(memory), *_CALLS.unpack_from(memory, _LAYOUT.size))

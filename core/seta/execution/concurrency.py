"""Calls in flight: many traces wait for their calls at once, each on a thread of its own.

The engine's own code still runs one thread at a time. A thread holds the engine lock for that, and
releases it only while it waits for the user's code.
"""

import contextvars
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any, TypeVar

from seta.execution.attempts import BudgetSpent, TimedOut

T = TypeVar("T")
_CLOSING_SECONDS = 5


class _Abandoned(BaseException):
    """Raised in a thread that still waits when the run has ended."""


class Concurrency:
    """Keeps up to `limit` calls under way. A busy service halves that, and it creeps back up."""

    def __init__(self, most: int) -> None:
        self.most = most
        self.limit = float(most)
        self.is_active = False
        # By component, when a call last gave up on a rate limit.
        self.gave_up: dict[str, float] = {}
        self._under_way = 0
        self._eased_at = 0.0
        self._is_abandoned = False
        self._room = threading.Condition()
        self._engine_lock = threading.Lock()
        self._thread = threading.local()

    def run(self, jobs: deque[Callable[[], T]], width: Callable[[], int]) -> Iterator[T]:
        """Each job's result, as it finishes. The caller may add jobs between two results."""
        finished: queue.SimpleQueue[Future[T]] = queue.SimpleQueue()
        running: set[Future[T]] = set()
        spent = None
        self.is_active, self._is_abandoned = True, False
        try:
            with self._locked():
                while running or (jobs and not spent):
                    while jobs and not spent and len(running) < width():
                        running.add(self._start(jobs.popleft(), finished.put))
                    with self._unlocked():
                        running.remove(done := finished.get())
                    try:
                        yield done.result()
                    except BudgetSpent as error:
                        # The others may need no further call.
                        spent = error
        finally:
            with self._room:
                self._is_abandoned = bool(running)
                self._room.notify_all()
            wait(running, _CLOSING_SECONDS)
            self.is_active = False
        if spent:
            raise spent

    def each(self, functions: Sequence[Callable[[], None]]) -> None:
        """Makes the calls of one fan-out, at once where that is allowed."""
        if len(functions) < 2 or not self._holds_lock:
            for function in functions:
                function()
            return
        waiting = deque(functions)

        def work() -> None:
            while waiting:
                waiting.popleft()()

        helpers = [self._start(work) for _ in range(min(self.most, len(functions)))]
        with self._unlocked():
            wait(helpers)
        for helper in helpers:
            helper.result()

    @contextmanager
    def slot(self, alone: bool = False) -> Iterator[None]:
        """Encloses one call of the user's code: waits for room, and frees the engine lock."""
        if not self._holds_lock:
            yield
            return
        with self._unlocked():
            with self._room:
                self._room.wait_for(lambda: self._has_room(1 if alone else self.limit))
                self._under_way += 1
            try:
                yield
                self.limit = min(self.most, self.limit + 1 / self.limit)
            finally:
                with self._room:
                    self._under_way -= 1
                    self._room.notify(2)

    def within(self, seconds: float | None, function: Callable[[], T]) -> T:
        """Calls it with a time limit. No signal reaches a thread, so a late one is left behind."""
        if not (self.is_active and seconds):
            return function()
        future = _on_a_thread(function)
        if not wait([future], seconds).done:
            raise TimedOut
        return future.result()

    def wait_for(self, waiting: Callable[..., Any], *args: Any) -> None:
        if self._holds_lock:
            with self._unlocked():
                waiting(*args)
        else:
            waiting(*args)

    def ease_off(self, began: float) -> bool:
        """Lowers the limit after a rate limit, and says whether our own calls may be the cause."""
        with self._room:
            was_crowded = self.is_active and (self.limit >= 2 or began < self._eased_at)
            # Calls that began before the last cut say nothing about the present limit.
            if began >= self._eased_at:
                self.limit, self._eased_at = max(1, self.limit / 2), time.monotonic()
            return was_crowded or self._under_way > 1

    @property
    def _holds_lock(self) -> bool:
        return getattr(self._thread, "holds_lock", False)

    def _has_room(self, limit: float) -> bool:
        if self._is_abandoned:
            raise _Abandoned
        return self._under_way < int(limit)

    def _start(
        self, job: Callable[[], T], then: Callable[["Future[T]"], None] | None = None
    ) -> "Future[T]":
        future: Future[T] = Future()
        if then:
            future.add_done_callback(then)

        def hold_and_run() -> None:
            # Results are handed in under the lock, and so in the order in which they were made.
            with self._locked():
                _fulfil(future, job)

        threading.Thread(target=hold_and_run, name="seta-trace", daemon=True).start()
        return future

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with self._engine_lock:
            self._thread.holds_lock = True
            try:
                yield
            finally:
                self._thread.holds_lock = False

    @contextmanager
    def _unlocked(self) -> Iterator[None]:
        self._thread.holds_lock = False
        self._engine_lock.release()
        try:
            yield
        finally:
            self._engine_lock.acquire()
            self._thread.holds_lock = True


def _on_a_thread(function: Callable[[], T]) -> "Future[T]":
    future: Future[T] = Future()
    run = contextvars.copy_context().run
    threading.Thread(target=run, args=(_fulfil, future, function), daemon=True).start()
    return future


def _fulfil(future: "Future[T]", function: Callable[[], T]) -> None:
    try:
        future.set_result(function())
    except BaseException as error:
        future.set_exception(error)

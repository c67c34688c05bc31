"""Where a call stands in the order of the code, whichever thread or task gets there first.

Each thread, task and enclosing call has a sequence of calls. A call's place is that of its
sequence, followed by its number in it.
"""

import asyncio
import functools
import itertools
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from seta.tracing.trace import Invocation

_sequence: "ContextVar[CallSequence | None]" = ContextVar("sequence", default=None)
# A pool's thread has no context of ours, or else a copy that was made before the sequence forked.
_submitted = threading.local()


def _runner() -> object:
    try:
        task = asyncio.current_task()
    except RuntimeError:
        task = None
    return task or threading.current_thread()


@dataclass(eq=False)
class CallSequence:
    """The calls that one thread or task makes in a `run` of the main function, inside `caller`."""

    run: Any
    caller: Invocation | None = None
    place: tuple[int, ...] = ()
    runner: object = field(default_factory=_runner)
    _numbers: Iterator[int] = field(default_factory=itertools.count)

    def next_place(self) -> tuple[int, ...]:
        return (*self.place, next(self._numbers))

    def forked(self) -> "CallSequence":
        return CallSequence(self.run, self.caller, self.next_place())


def current_sequence() -> CallSequence | None:
    """The sequence of this thread or task. None if the user's code started a bare thread."""
    sequence, runner = _sequence.get(), _runner()
    if sequence and sequence.runner is runner:
        return sequence
    submitted: CallSequence | None = getattr(_submitted, "sequence", None)
    if submitted and submitted.runner is runner:
        return submitted
    if parent := sequence or submitted:
        _sequence.set(parent.forked())
    return _sequence.get()


@contextmanager
def entered(sequence: CallSequence) -> Iterator[None]:
    token = _sequence.set(sequence)
    try:
        yield
    finally:
        _sequence.reset(token)


@contextmanager
def following_thread_pools() -> Iterator[None]:
    """Gives each job of a thread pool a sequence, in the order in which they are submitted."""
    submit = ThreadPoolExecutor.submit

    def submit_in_sequence(pool: Any, job: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if sequence := current_sequence():
            job = functools.partial(_run_in, sequence.forked(), job)
        return submit(pool, job, *args, **kwargs)

    ThreadPoolExecutor.submit = submit_in_sequence  # type: ignore[method-assign]
    try:
        yield
    finally:
        ThreadPoolExecutor.submit = submit  # type: ignore[method-assign]


def _run_in(sequence: CallSequence, job: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    sequence.runner, _submitted.sequence = threading.current_thread(), sequence
    try:
        with entered(sequence):
            return job(*args, **kwargs)
    finally:
        _submitted.sequence = None

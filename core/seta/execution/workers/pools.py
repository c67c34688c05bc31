"""Doing tasks in the calling process, or in worker processes that may hang or die."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from seta.errors import SetaError
from seta.execution.attempts import timed_out
from seta.execution.detached import detached
from seta.execution.devices import DeviceLost
from seta.execution.experiment import Experiment
from seta.execution.tasks import CallCount, Event, Printed, Task, TaskDone
from seta.execution.watchdog import BATCHING, CALLING, LOADING, Activity, Alarm, Heartbeat
from seta.execution.work import Worker
from seta.execution.workers.pipeline_transfer import pack
from seta.execution.workers.recovery import Outstanding, after_fatal_call, after_lost_device
from seta.tracing.trace import Fault
from seta.usercode.redaction import redacted
from seta.usercode.tracebacks import UsersCodeError

DEFAULT_TIMEOUT = 600.0
_TICK_SECONDS = 0.05
_PRINTED_BYTES = 2**17  # More than a run keeps, so that no secret is cut before it is redacted.
_THREAD_SETTINGS = ("OMP", "MKL", "OPENBLAS", "NUMBA")
# Killed from outside, by a person or for want of memory: no fault of the call that was running.
# The last two are Windows' for a closed console and for a shutdown.
_FROM_OUTSIDE = (-9, -15, -2, -1, 0xC000013A, 0x40010004)
# On Windows the killer picks the exit status, so such a call must end its worker twice.
_PERHAPS_FROM_OUTSIDE = (1, 2, 9, 15, 0xFFFFFFFF) if sys.platform == "win32" else ()


class InlinePool:
    """Does tasks in the calling process."""

    def __init__(self, experiment: Experiment) -> None:
        self._worker = Worker(experiment.plan, experiment.conditions, experiment.settings, Alarm())

    def run(self, tasks: Iterator[Task]) -> Iterator[Event | None]:
        for task in tasks:
            try:
                yield from self._worker.work(task)
            except DeviceLost as lost:
                raise UsersCodeError(
                    f"This process can no longer use its GPU: {lost.cause}. Restart Python, "
                    "and run or resume with workers=2, or with `seta run`, which replace a worker.",
                    lost.fault.traceback if lost.fault else "",
                ) from None

    def close(self) -> None:
        self._worker.close()


class _Process:
    """A worker process, with the threads that serve its pipes."""

    def __init__(self, setup: bytes, threads: int, inbox: "queue.SimpleQueue[Any]") -> None:
        self.doing: Outstanding | None = None
        self.overdue: Activity | None = None
        self.lost: DeviceLost | None = None
        self.printed = b""
        handle, name = tempfile.mkstemp(prefix="seta-worker-")
        os.write(handle, bytes(Heartbeat.SIZE))
        os.close(handle)
        self._heartbeat_path = Path(name)
        self.heartbeat = Heartbeat(self._heartbeat_path)
        names = [f"{library}_NUM_THREADS" for library in _THREAD_SETTINGS]
        # Libraries read each other's settings, so a number that the user gave one goes to all.
        count = next((os.environ[name] for name in names if name in os.environ), str(threads))
        limits = dict.fromkeys(names, count)
        # Threads that spin between calls would take the core that perturbs the next sample.
        environment = limits | {"OMP_WAIT_POLICY": "PASSIVE"} | dict(os.environ)
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", "seta.execution.workers.process", name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment,
            # Ctrl-C is for the run's process, which then ends its workers.
            **detached(),
        )
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._outbox.put(setup)
        self._printer = threading.Thread(target=self._keep_printed, daemon=True)
        self._printer.start()
        threading.Thread(target=self._send, daemon=True).start()
        threading.Thread(target=self._receive, args=(inbox,), daemon=True).start()

    def give(self, task: Task, pickled: bytes) -> None:
        self.doing = Outstanding(task)
        self._outbox.put(pickled)

    def end(self) -> None:
        with suppress(OSError):
            if hasattr(os, "killpg") and self.process.returncode is None:
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()
        self.process.wait()
        self._outbox.put(None)
        self._printer.join(timeout=1)
        with suppress(OSError):
            self._heartbeat_path.unlink()

    def _send(self) -> None:
        assert self.process.stdin
        with suppress(OSError), self.process.stdin as pipe:
            while (message := self._outbox.get()) is not None:
                pickle.dump(message, pipe)
                pipe.flush()

    def _receive(self, inbox: "queue.SimpleQueue[Any]") -> None:
        assert self.process.stdout
        with suppress(EOFError, OSError, pickle.UnpicklingError), self.process.stdout as pipe:
            while True:
                inbox.put((self, pickle.load(pipe)))
        inbox.put((self, None))

    def _keep_printed(self) -> None:
        assert self.process.stderr
        with self.process.stderr as pipe:
            while chunk := os.read(pipe.fileno(), 2**16):
                self.printed = (self.printed + chunk)[-_PRINTED_BYTES:]


class ProcessPool:
    """Does tasks in worker processes, and replaces those that hang or die."""

    def __init__(self, experiment: Experiment) -> None:
        settings = replace(
            experiment.settings, timeout=experiment.settings.timeout or DEFAULT_TIMEOUT
        )
        self._packed = pack(replace(experiment, settings=settings), shares_disk=True)
        self._setup = pickle.dumps((sys.path, pickle.dumps(self._packed)))
        # An exact budget needs one spender.
        self._size = 1 if settings.has_budget else settings.workers
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        self._threads = max(1, cores // self._size)
        self._reads_ahead = not settings.has_budget
        self._inbox: queue.SimpleQueue[tuple[_Process, Any]] = queue.SimpleQueue()
        self._workers: list[_Process] = []
        self._deaths_while_loading = 0
        self._suspects: set[bytes] = set()

    def run(self, tasks: Iterator[Task]) -> Iterator[Event | None]:
        backlog: deque[Task] = deque()
        while True:
            self._hand_out(backlog, tasks)
            if not any(worker.doing for worker in self._workers):
                return
            if self._reads_ahead and not backlog and (task := next(tasks, None)):
                backlog.append(task)
            try:
                worker, message = self._inbox.get(timeout=_TICK_SECONDS)
            except queue.Empty:
                yield None
            else:
                yield from self._handle(worker, message, backlog)
            for worker in self._workers:
                if not worker.overdue and (activity := worker.heartbeat.read()).overdue:
                    worker.overdue = activity
                    worker.end()

    def close(self) -> None:
        for worker in self._workers:
            worker.end()

    def _hand_out(self, backlog: deque[Task], tasks: Iterator[Task]) -> None:
        while sum(bool(worker.doing) for worker in self._workers) < self._size:
            task = backlog.popleft() if backlog else next(tasks, None)
            if task is None:
                return
            if task.assignments:
                if all(worker.doing for worker in self._workers):
                    self._workers.append(_Process(self._setup, self._threads, self._inbox))
                idle = next(worker for worker in self._workers if not worker.doing)
                idle.give(task, self._packed.pickled(task))

    def _handle(self, worker: _Process, message: Any, backlog: deque[Task]) -> Iterator[Event]:
        if isinstance(message, SetaError):
            raise message
        if isinstance(message, DeviceLost):
            worker.lost = message
            return
        if message is None:
            yield from self._handle_death(worker, backlog)
        for event in message or ():
            assert worker.doing
            worker.doing.note(event)
            yield event
            if isinstance(event, TaskDone):
                worker.doing = None
        if worker.printed:
            printed, worker.printed = worker.printed, b""
            yield Printed(printed.decode(errors="replace"))

    def _handle_death(self, worker: _Process, backlog: deque[Task]) -> Iterator[Event]:
        with suppress(subprocess.TimeoutExpired):
            worker.process.wait(timeout=5)
        worker.end()
        self._workers.remove(worker)
        if worker.doing is None:
            return
        task, code = worker.doing.rest(), worker.process.returncode
        activity = worker.overdue or worker.heartbeat.read()
        if task.allowance is not None:
            yield CallCount(activity.calls - worker.doing.calls, 0.0)
            task.allowance -= activity.calls
        cause = f"with signal {-code}" if code < 0 else f"with exit status {code}"
        fault = self._fault_of_call(worker, activity, cause)
        self._deaths_while_loading += activity.kind == LOADING
        if self._deaths_while_loading > 2:
            printed = redacted(worker.printed.decode(errors="replace")).strip()[-2000:]
            raise UsersCodeError(
                f"Workers keep dying {cause} while they load the pipeline. If memory is short, "
                "use fewer workers.",
                printed,
            )
        if worker.lost:
            again, given_up = after_lost_device(task, worker.lost)
        else:
            in_batch = activity.kind == BATCHING
            again, given_up = after_fatal_call(task, activity.call, fault, in_batch, cause)
        backlog.extendleft(again)
        yield from given_up

    def _fault_of_call(self, worker: _Process, activity: Activity, cause: str) -> Fault | None:
        """None unless the call that was running is to blame for the worker's end."""
        code = worker.process.returncode
        if worker.overdue:
            return timed_out(activity.limit)
        if activity.kind not in (CALLING, BATCHING) or code in _FROM_OUTSIDE:
            return None
        if code in _PERHAPS_FROM_OUTSIDE and activity.call not in self._suspects:
            self._suspects.add(activity.call)
            return None
        return Fault("exited", f"The process ended {cause}")

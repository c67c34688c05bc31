"""Doing tasks on Dask distributed. Samples travel with their tasks, so no disk is shared."""

import gc
import pickle
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from seta.errors import SetaError
from seta.execution.devices import DeviceLost
from seta.execution.experiment import Experiment
from seta.execution.tasks import Event, Task
from seta.execution.watchdog import Alarm
from seta.execution.work import Worker
from seta.execution.workers.pipeline_transfer import pack
from seta.execution.workers.recovery import after_lost_device, after_unexplained_death

_CONNECT_SECONDS = 15
_TASKS_PER_WORKER = 2
_LOST = "The connection to the Dask scheduler was lost. Restart it, and resume."

# In a worker: the loaded models of each run. Calls seed the global generators, so they take turns.
_workers: dict[str, Worker] = {}
_turn = threading.Lock()
_device_is_lost = threading.Event()


@dataclass
class _Unusable:
    """The answer of a worker whose device is lost. `lost` is None if an earlier task did that."""

    address: str
    lost: DeviceLost | None


def _do(run: str, packed: bytes, task: bytes) -> list[Event] | _Unusable:
    from distributed import get_worker

    with _turn:
        if _device_is_lost.is_set():
            return _Unusable(get_worker().address, None)
        try:
            if run not in _workers:
                _workers[run] = pickle.loads(packed).unpack(Alarm())
            return list(_workers[run].work(pickle.loads(task)))
        except DeviceLost as lost:
            _device_is_lost.set()
            return _Unusable(get_worker().address, lost)


def _unload(run: str) -> None:
    """Dask calls this on a worker's event loop, which must not wait for a task to end."""
    threading.Thread(target=_free_models, args=(run,), daemon=True).start()


def _free_models(run: str) -> None:
    with _turn:
        if run in _workers:
            _workers.pop(run).close()
        gc.collect()
        # Otherwise torch would keep the memory from every other program.
        if (torch := sys.modules.get("torch")) is not None:
            torch.cuda.empty_cache()


class ClusterPool:
    """Does tasks on the workers of a Dask scheduler."""

    def __init__(self, experiment: Experiment) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise SetaError(
                'A scheduler needs Dask. Install it: pip install -e ".[cluster]"'
            ) from None
        self._packed = pack(experiment, shares_disk=False)
        self._one_at_a_time = experiment.settings.has_budget
        self._run = uuid.uuid4().hex
        self._running: dict[Any, Task] = {}
        address = experiment.settings.scheduler
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SetaError(
                f"No Dask scheduler answers at {address} ({error}). "
                "Start one, or check the address."
            ) from error
        # As the result of a task, Dask can make it again when its worker is lost.
        self._uploaded = self._client.submit(bytes, pickle.dumps(self._packed), pure=False)

    def run(self, tasks: Iterator[Task]) -> Iterator[Event | None]:
        from distributed.client import ClosedClientError
        from distributed.comm import CommClosedError

        try:
            yield from self._run_tasks(tasks)
        except (CancelledError, ClosedClientError, CommClosedError) as error:
            raise SetaError(_LOST) from error
        except (OSError, RuntimeError, AttributeError) as error:
            # A client that is closing meanwhile fails in other ways too.
            if self._client.status == "running":
                raise
            raise SetaError(_LOST) from error

    def _run_tasks(self, tasks: Iterator[Task]) -> Iterator[Event | None]:
        from distributed import KilledWorker, wait

        running = self._running
        backlog: list[Task] = []
        while True:
            while len(running) < self._capacity() and (
                task := backlog.pop() if backlog else next(tasks, None)
            ):
                pickled = self._packed.pickled(task)
                running[
                    self._client.submit(_do, self._run, self._uploaded, pickled, pure=False)
                ] = task
            if not running:
                return
            with suppress(TimeoutError), self._client.as_current():
                wait(list(running), timeout=0.2, return_when="FIRST_COMPLETED")
            yield None
            done = [future for future in running if future.done()]
            unusable: set[str] = set()
            for future in done:
                task = running.pop(future)
                try:
                    events = future.result()
                except KilledWorker:
                    again, events = after_unexplained_death(task, "again and again")
                    backlog += again
                if isinstance(answer := events, _Unusable):
                    again, events = (
                        after_lost_device(task, answer.lost) if answer.lost else ([task], [])
                    )
                    backlog += again
                    unusable.add(answer.address)
                yield from events
            self._client.cancel(done)
            for address in unusable:
                self._wait_until_forgotten(done)
                self._replace(address)

    def close(self) -> None:
        # A scheduler that is gone has nothing left to unload.
        with suppress(OSError, CancelledError):
            if self._client.status == "running":
                # Or a task that is still queued would load the models again.
                self._client.cancel(list(self._running))
                self._client.run(_unload, self._run, on_error="ignore")
        with suppress(TimeoutError):
            self._client.close(timeout=2)

    def _wait_until_forgotten(self, futures: list[Any]) -> None:
        """Dask makes a leaving worker's results again, and a fatal call would spoil another."""
        keys = {future.key for future in futures}
        while keys & self._client.who_has().keys():
            time.sleep(0.01)

    def _replace(self, address: str) -> None:
        if address not in self._client.nthreads():
            return
        try:
            self._client.restart_workers([address], raise_for_error=False)
        except ValueError:  # It has no nanny.
            self._client.retire_workers([address], close_workers=True)
            if not self._client.nthreads().keys() - {address}:
                raise SetaError(
                    f"The last Dask worker ({address}) can no longer use its GPU, and has no nanny "
                    "to restart it. Start workers without --no-nanny, and resume."
                ) from None

    def _capacity(self) -> int:
        if self._client.status != "running":
            raise SetaError(_LOST)
        return (
            1 if self._one_at_a_time else _TASKS_PER_WORKER * max(1, len(self._client.nthreads()))
        )

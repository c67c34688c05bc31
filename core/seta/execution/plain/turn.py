"""Really making one watched call: seeded, timed and retried, and read out if it is a stream."""

import asyncio
import inspect
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from seta.execution.attempts import TimedOut, fault_of, timed_out
from seta.execution.plain.arguments import Arguments
from seta.execution.plain.lanes import Lane, entered
from seta.execution.retries import Retries
from seta.pipelines.component import Function
from seta.tracing.shown_values import collecting
from seta.tracing.trace import NOTHING, Cue, Delivery, Result, Value, Watched
from seta.values.alteration import changes
from seta.values.copying import isolated
from seta.values.streams import is_stream

if TYPE_CHECKING:
    from seta.execution.plain.watcher import Watcher


@dataclass(eq=False)
class Turn:
    """A watched call, with what is needed to make it. `seed` also names it to the watchdog."""

    watcher: "Watcher"
    call: Watched
    cue: Cue
    arguments: Arguments
    function: Function
    seed: bytes
    memo_key: bytes
    # Whether it is a method that never returns anything, whose work is on its object.
    leaves_work: bool
    # Under which other runs know the call, if they can.
    lasting_key: bytes | None = None
    delivery: Delivery = field(default_factory=Delivery)
    value: Any = None
    _owner_before: dict[str, bytes] = field(default_factory=dict)
    _shown: dict[str, Any] = field(default_factory=dict)
    _began: float = 0.0

    def make(self, inside: Lane, settle: Callable[["Turn"], Any]) -> Any:
        """What `settle` gives once the call has ended, or a coroutine or stream of that."""
        self.arguments.note_parts()
        if self.leaves_work:
            self._owner_before = self.watcher.left_work.contents(self.arguments.owner)
        retries = Retries(self.call.component.declared, self.watcher.caller.concurrency)
        is_async = False
        with self._making(inside):
            value = retries.run(lambda: self._read_out(self._begin()))
            is_async = inspect.isawaitable(value) or isinstance(value, AsyncIterator)
            if not is_async:
                self.value = value
        if not is_async:
            return settle(self)

        async def later() -> Any:
            # The task that awaits it may be another than the one that called it.
            await self._finish(value, Lane(inside.performance, self.call, inside.place), retries)
            return settle(self)

        self.delivery = replace(self.delivery, is_awaited=inspect.isawaitable(value))
        return later() if self.delivery.is_awaited else items_of_stream(later())

    def result(self, inner: tuple[Watched, ...]) -> Result:
        seconds = time.perf_counter() - self._began
        delivery, output, fault = self.delivery, self.value, None
        altered, left = self.arguments.altered(), None
        if self.leaves_work and not delivery.error:
            component, owner = self.call.component, self.arguments.owner
            left = self.watcher.left_work.of(component, owner, self._owner_before)
        if isinstance(delivery.error, TimedOut):
            fault = timed_out(self.watcher.time_limit or 0)
        elif delivery.error:
            fault = fault_of(delivery.error)
        elif output is None and (altered or left):
            done = {name: changes(old.obj, new.obj) for name, (old, new) in altered.items()}
            done |= {"self": left.obj} if left else {}
            output = done if len(done) > 1 else done.popitem()[1]
            delivery = replace(delivery, returns_nothing=True)
        else:
            delivery = replace(delivery, passed_on=self.arguments.passed_on(output))
        return Result(
            NOTHING if fault else Value(isolated(output)),
            fault,
            seconds,
            {name: Value(value) for name, value in self._shown.items()},
            inner,
            replace(delivery, altered=altered, left=left),
        )

    async def _finish(self, pending: Any, inside: Lane, retries: Retries) -> None:
        with self._making(inside):
            self._start_the_clock()
            while True:
                try:
                    self.value = await self._awaited(pending or self._begin())
                    break
                except Exception as error:
                    await asyncio.sleep(retries.wait_after(error))
                pending = None

    async def _awaited(self, value: Any) -> Any:
        value = await value if inspect.isawaitable(value) else value
        if not isinstance(value, AsyncIterator):
            return self._read_out(value)
        self.delivery = replace(self.delivery, stream="async")
        return [item async for item in value]

    def _begin(self) -> Any:
        self.watcher.caller.budget.charge(1)
        self._start_the_clock()
        return self.function()

    def _start_the_clock(self) -> None:
        self.watcher.caller.seed(self.seed)
        self.watcher.caller.watchdog.name(self.seed)
        self._began = time.perf_counter()

    def _read_out(self, value: Any) -> Any:
        if not is_stream(value):
            return value
        self.delivery = replace(self.delivery, stream="sync")
        return list(value)

    @contextmanager
    def _making(self, inside: Lane) -> Iterator[None]:
        """What the part raises is kept, and raised again unless the script has an answer."""
        caller, name = self.watcher.caller, self.call.component.name
        with entered(inside), collecting(self._shown), caller.memory.observer.calling(name):
            try:
                with caller.device.used_by(name, self.seed, caller.concurrency.is_active):
                    yield
            except (Exception, SystemExit, TimedOut) as error:
                self.delivery = replace(self.delivery, error=error)


async def items_of_stream(pending: Any) -> AsyncIterator[Any]:
    async for item in await pending:
        yield item

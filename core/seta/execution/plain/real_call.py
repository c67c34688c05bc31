"""Really making one watched call: seeded, timed and retried, and read out if it is a stream."""

import asyncio
import inspect
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from seta.execution.attempts import TimedOut, fault_of, timed_out
from seta.execution.plain.arguments import Arguments
from seta.execution.plain.call_order import CallSequence, entered
from seta.execution.plain.handing import in_its_form
from seta.execution.plain.left_work import LeftWork
from seta.execution.retries import Retries
from seta.execution.runtime import Runtime
from seta.pipelines.component import Function
from seta.store.usage import Usage
from seta.tracing.shown_values import collecting
from seta.tracing.trace import NOTHING, Delivery, Invocation, Result, Value
from seta.values.alteration import changes
from seta.values.streams import is_async_stream, is_stream


@dataclass
class Clock:
    """The user's time in one run of a main function: not our own work, nor a busy service's."""

    ours: float = 0.0
    waited: float = 0.0
    # What the calls that were skipped once took.
    skipped: float = 0.0

    @property
    def correction(self) -> float:
        return self.skipped - self.ours - self.waited

    def now(self) -> float:
        return time.perf_counter() + self.correction


@dataclass(eq=False)
class RealCall:
    """A watched call that may be really made. `seed` also names it to the watchdog.

    `left_work` is set for a method that never returns anything, whose work is on its object.
    """

    runtime: Runtime
    call: Invocation
    arguments: Arguments
    function: Function
    seed: bytes
    clock: Clock
    left_work: LeftWork | None = None
    delivery: Delivery = field(default_factory=Delivery)
    value: Any = None
    own: Result | None = None
    _owner_before: dict[str, bytes] = field(default_factory=dict)
    _shown: dict[str, Any] = field(default_factory=dict)
    _used: Usage = field(default_factory=Counter)
    _began: float = 0.0
    _seconds: float = 0.0

    def prepare(self) -> None:
        self.arguments.note_parts()
        if self.left_work is not None:
            self._owner_before = self.left_work.contents(self.arguments.owner)

    def make(self, inside: CallSequence, then: Callable[[], Any]) -> Any:
        """What `then` gives once the call has ended, in the form in which the part gave it."""
        retries = Retries(self.call.component.declared, self.runtime.concurrency, self._note_wait)
        is_async = False
        with self._making(inside):
            value = retries.run(lambda: self._read_out(self._begin()))
            is_async = inspect.isawaitable(value) or is_async_stream(value)
            if not is_async:
                self.value = value
        if not is_async:
            return in_its_form(then, self.delivery)

        async def later() -> Any:
            # The task that awaits it may be another than the one that called it.
            await self._finish(value, CallSequence(inside.run, self.call, inside.place), retries)
            return then()

        self.delivery = Delivery(
            inspect.isawaitable(value),
            None if inspect.isawaitable(value) else "async",
            "task" if asyncio.isfuture(value) else None,
        )
        return in_its_form(later, self.delivery)

    def result(self, inner: tuple[Invocation, ...]) -> Result:
        delivery, output, fault = self.delivery, self.value, None
        altered, left, main = self.arguments.altered(), None, self.runtime.plan.main
        if self.left_work is not None and not delivery.error:
            left = self.left_work.of(self.call.component, self.arguments.owner, self._owner_before)
        if isinstance(delivery.error, TimedOut):
            fault = timed_out((main and main.declared.timeout) or self.runtime.timeout or 0)
        elif delivery.error:
            fault = fault_of(delivery.error)
        value = NOTHING if fault else Value.copy_of(output)
        if not fault and output is None and (altered or left):
            done = {name: changes(old.obj, new.obj) for name, (old, new) in altered.items()}
            done |= {"self": left.obj} if left else {}
            value = Value(done if len(done) > 1 else done.popitem()[1])
            delivery = replace(delivery, returns_nothing=True)
        elif not fault:
            delivery = replace(delivery, passed_on=self.arguments.passed_on(output))
        shown = {name: Value(one) for name, one in self._shown.items()}
        delivery = replace(delivery, altered=altered, left=left)
        seconds = max(self._seconds, 0.0)
        return Result(value, fault, seconds, shown, inner, delivery, dict(self._used))

    async def _finish(self, pending: Any, inside: CallSequence, retries: Retries) -> None:
        with self._making(inside):
            self._start_the_clock()
            while True:
                try:
                    self.value = await self._awaited(pending or self._begin())
                    break
                except Exception as error:
                    await asyncio.sleep(retries.wait_after(error))
                pending = None

    def _note_wait(self, seconds: float) -> None:
        self.runtime.watchdog.postpone(seconds)
        self.clock.waited += seconds

    async def _awaited(self, value: Any) -> Any:
        value = await value if inspect.isawaitable(value) else value
        if not is_async_stream(value):
            return self._read_out(value)
        self.delivery = replace(self.delivery, stream="async")
        return [item async for item in value]

    def _begin(self) -> Any:
        self.runtime.budget.charge(1)
        self.runtime.meter.count(self.call.component.name)
        self._start_the_clock()
        return self.function()

    def _start_the_clock(self) -> None:
        self.runtime.seed(self.seed)
        self.runtime.watchdog.name(self.seed)
        self._began = self.clock.now()

    def _read_out(self, value: Any) -> Any:
        if isinstance(value, Future):
            self.delivery = replace(self.delivery, promise="future")
            return value.result()
        if not is_stream(value):
            return value
        self.delivery = replace(self.delivery, stream="sync")
        return list(value)

    @contextmanager
    def _making(self, inside: CallSequence) -> Iterator[None]:
        """What the part raises is kept, for the interventions to see."""
        runtime, name = self.runtime, self.call.component.name
        with entered(inside), collecting(self._shown), runtime.memory.observer.calling(name):
            try:
                with (
                    runtime.device.used_by(name, self.seed, runtime.concurrency.is_active),
                    runtime.meter.charging(name, self._used),
                ):
                    yield
            except (Exception, SystemExit, TimedOut) as error:
                self.delivery = replace(self.delivery, error=error)
            self._seconds = self.clock.now() - self._began

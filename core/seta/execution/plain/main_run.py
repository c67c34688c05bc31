"""One run of a main function, whose watched calls each pass through the interventions."""

import inspect
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from seta.execution.attempts import TimedOut, error_of
from seta.execution.plain.arguments import ArgumentReader
from seta.execution.plain.call_order import CallSequence
from seta.execution.plain.handing import as_given, in_its_form, in_its_place, too_late
from seta.execution.plain.left_work import LeftWork
from seta.execution.plain.models import Models
from seta.execution.plain.real_call import Clock, RealCall
from seta.execution.runtime import Runtime
from seta.limits import FAN_OUT_PER_PAIR
from seta.pipelines.component import Function
from seta.pipelines.plan import Component
from seta.pipelines.traits import ALTERS_ARRAYS
from seta.store.records import OVER_LIMIT
from seta.tracing.alignment import key_failure
from seta.tracing.interventions import Ended, through
from seta.tracing.trace import (
    NOT_ENDED,
    NOTHING,
    Delivery,
    Invocation,
    Job,
    Request,
    Result,
    Unscored,
)
from seta.tracing.volatile import has_volatile_fields, signature_of
from seta.usercode import introspection
from seta.values.copying import isolated
from seta.values.digest import combine
from seta.values.lending import lent


class MainRun:
    """The state of one run of a main function: its calls so far, its seed and its clock."""

    def __init__(
        self, runtime: Runtime, request: Request, models: Models, left_work: LeftWork, number: int
    ) -> None:
        self.root = CallSequence(self)
        inputs = [value.digest for value in request.inputs.values()]
        self._sample = combine(request.component.name.encode(), *inputs)
        self.seed = combine(request.subject.seed, self._sample + request.draw)
        self.clock = Clock()
        self._runtime, self._request, self._number = runtime, request, number
        self._models, self._left_work = models, left_work
        trusts_arrays = ALTERS_ARRAYS not in request.component.traits
        self._reader = ArgumentReader(models, request.subject.copies, trusts_arrays)
        self._calls: list[Invocation] = []
        self._counts: Counter[bytes] = Counter()
        # The ids of the objects on which a method has left its work.
        self._worked_on: set[int] = set()
        # What the random parts have given so far, in any order.
        self._drawn = 0
        self._lock = threading.RLock()

    def inputs(self) -> dict[str, Any]:
        """Copies for the main function."""
        copies = {name: lent(value.obj) for name, value in self._request.inputs.items()}
        for name, value in self._request.inputs.items():
            self._reader.trust(copies[name], value)
        return copies

    def end(self) -> tuple[Invocation, ...]:
        """Its calls, each after those that it encloses."""
        if self._reader.has_trusted_wrongly():
            self._request.component.traits.add(ALTERS_ARRAYS)
        return tuple(sorted(self._calls, key=lambda call: call.ending))

    def call(
        self,
        sequence: CallSequence,
        component: Component,
        function: Function,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> Any:
        """What the code gets of a watched call."""
        with self._ours():
            real = self._add(sequence, component, function, args, kwargs)
            call, turn = real.call, len(self._calls)
            job = through(self._request.interventions, call, partial(self._make, real, turn))
            result = _advance(job)
        if result is None:
            inside = CallSequence(self, call, call.place)
            return real.make(inside, partial(self._finish, real, job))
        if result is NOT_ENDED and inspect.iscoroutinefunction(function):
            return too_late()
        self.clock.skipped += result.seconds if sequence.place == () else 0.0
        return in_its_form(partial(self._hand, real, result), result.delivery)

    def _add(
        self,
        sequence: CallSequence,
        component: Component,
        function: Function,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> RealCall:
        if len(self._calls) >= FAN_OUT_PER_PAIR:
            raise Unscored(
                OVER_LIMIT,
                f"A call of '{component.name}' takes one trace past the limit of "
                f"{FAN_OUT_PER_PAIR:,} calls. Keep only the best items, or end the loop sooner.",
            )
        arguments = self._reader.read(function, args, kwargs)
        call = Invocation(component, sequence.next_place(), arguments.inputs)
        call.caller, call.key = sequence.caller, _key(component, arguments.live)
        call.signature = signature_of(component, arguments.inputs)
        # Five samples from one prompt are five calls.
        self._counts[call.signature] += 1
        call.identity = combine(call.signature, b"%d" % self._counts[call.signature])
        models = [function, *arguments.models]
        call.models, call.has_known_models = self._models.identify(models, self._number)
        call.sample = b"" if component.is_pure or component.is_tool else self._sample
        if id(arguments.owner) in self._worked_on:
            call.has_known_models = False
            self._runtime.memory.unfit.add(component.name)
        if component.is_random and self._request.draw:
            # What was left out of its signature may be another random part's work.
            drawn = b"%d" % self._drawn if has_volatile_fields(component) else b""
            call.draw = self._request.draw + self._sample + drawn
        self._calls.append(call)
        if stand_in := component.declared.stand_in:
            runtime = self._runtime
            make = stand_in.of(function, runtime.plan.graph.source, runtime.resource)
        make = partial(make if stand_in else function, *args, **kwargs)
        real = RealCall(self._runtime, call, arguments, make, self._seed_of(call), self.clock)
        if arguments.owner is not None and introspection.never_returns_a_value(function):
            real.left_work = self._left_work
        return real

    def _make(self, real: RealCall, turn: int, call: Invocation) -> Job[Result]:
        """The end of the stack. It pauses while the call is really made."""
        runtime, subject, component = self._runtime, self._request.subject, call.component
        if fault := runtime.known_faults.get(real.seed):
            return Result(NOTHING, fault, 0.0, {}, delivery=Delivery(error=error_of(fault)))
        stored_as = self._name_between_runs(real)
        result = runtime.memory.recall(component, stored_as, subject) if stored_as else None
        if result:
            self._request.seconds += result.seconds
        elif not call.may_be_made:
            raise Ended
        else:
            real.prepare()
            yield []
            later = self._calls[turn:]
            inner = tuple(one for one in later if one.place[: len(call.place)] == call.place)
            real.own = result = real.result(inner)
            call.encloses = bool(inner)
            if stored_as and not (inner or result.delivery.altered or result.delivery.left):
                runtime.memory.keep(component, stored_as, subject, result)
        made = Request(component, call.memo_key, call.inputs, subject, served=result)
        self._request.parts.append(made)
        return result

    def _name_between_runs(self, real: RealCall) -> bytes | None:
        runtime, call = self._runtime, real.call
        if not (runtime.plan.replays and call.component.may_skip):
            return None
        models = runtime.memory.name_of(call.component, real.arguments.models, runtime.resources)
        inputs = [name.encode() + value.digest for name, value in call.inputs.items()]
        nth = b"%d" % self._counts[call.signature]
        name = call.component.name.encode() + call.sample + call.draw
        return models and combine(self._request.subject.seed, name, *inputs, nth, models)

    def _finish(self, real: RealCall, job: Job[Result]) -> Any:
        with self._ours():
            caller = real.call.caller
            resumed = combine(self._request.subject.seed, self._request.key)
            self._runtime.watchdog.name(self._seed_of(caller) if caller else resumed)
            result = _advance(job)
        assert result, "An intervention may proceed only once with a call of plain code."
        # The time limit is the main function's, and has passed whatever the call is to give.
        is_late = real.own and isinstance(real.delivery.error, TimedOut)
        return self._hand(real, real.own if real.own and is_late else result)

    def _hand(self, real: RealCall, result: Result) -> Any:
        with self._ours():
            real.call.result = result
            if result.delivery.left:
                self._worked_on.add(id(real.arguments.owner))
            if real.call.component.is_random:
                self._drawn += int.from_bytes(result.output.digest)
            # What the code draws next must not depend on whether the call was really made.
            self._runtime.seed(combine(self.seed, repr(real.call.place).encode()))
            if result is real.own:
                return as_given(real.value, real.delivery)
            return in_its_place(result, real.arguments, real.own)

    def _seed_of(self, call: Invocation) -> bytes:
        return combine(self._request.subject.seed, call.identity + call.draw)

    @contextmanager
    def _ours(self) -> Iterator[None]:
        """Marks our own work, which no two threads do at once and no user's time includes."""
        with self._lock:
            began = time.perf_counter()
            try:
                yield
            finally:
                self.clock.ours += time.perf_counter() - began


def _advance(job: Job[Result]) -> Result | None:
    """The job's result, or None if it has paused for the real call."""
    try:
        next(job)
    except StopIteration as finished:
        result: Result = finished.value
        return result
    return None


def _key(component: Component, arguments: dict[str, Any]) -> Any:
    key = component.declared.key
    if key is None:
        return None
    wanted = [name for name in introspection.signature_of(key).parameters if name in arguments]
    try:
        return isolated(key(**{name: arguments[name] for name in wanted}))
    except Exception as error:
        raise key_failure(component, error) from error

"""One run of a main function: its watched calls are made, reused or answered from a script."""

import inspect
import threading
from collections import Counter
from typing import TYPE_CHECKING, Any

from seta.execution.attempts import TimedOut, error_of
from seta.execution.plain.arguments import read_arguments
from seta.execution.plain.lanes import Lane
from seta.execution.plain.turn import Turn, items_of_stream
from seta.pipelines.component import Function
from seta.pipelines.plan import Component
from seta.tracing.alignment import key_failure
from seta.tracing.trace import (
    NOT_ENDED,
    NOTHING,
    Delivery,
    Request,
    Result,
    Script,
    Value,
    Watched,
)
from seta.usercode.introspection import never_returns_a_value, signature_of
from seta.values.alteration import alter_like
from seta.values.copying import isolated
from seta.values.digest import combine, digest
from seta.values.streams import AsyncStream, Stream

if TYPE_CHECKING:
    from seta.execution.plain.watcher import Watcher


class Ended(BaseException):
    """The script needs no more of this run."""


class Performance:
    def __init__(self, watcher: "Watcher", request: Request, script: Script, number: int) -> None:
        self.watcher = watcher
        self.request = request
        self.script = script
        self.number = number
        self.root = Lane(self)
        # What the reused and scripted calls once took, which the main function's time includes.
        self.spared_seconds = 0.0
        inputs = (value.digest for value in request.inputs.values())
        self.seed = combine(request.subject.seed, combine(request.component.name.encode(), *inputs))
        self._calls: list[Watched] = []
        self._counts: Counter[bytes] = Counter()
        # Calls that a result enclosing them must not be reused in place of.
        self._unrepeatable: set[Watched] = set()
        # The ids of the objects on which a method has left its work.
        self._worked_on: set[int | None] = set()
        self._lock = threading.RLock()

    @property
    def calls(self) -> tuple[Watched, ...]:
        """Each after those that it encloses."""
        return tuple(sorted(self._calls, key=lambda call: call.ending))

    def call(
        self,
        lane: Lane,
        component: Component,
        function: Function,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> Any:
        watcher, subject = self.watcher, self.request.subject
        watcher.caches.look_around(component.name)
        arguments = read_arguments(function, args, kwargs, watcher.is_model, subject.copies)
        key = _key(component, arguments.live)
        with self._lock:
            call = self._add(component, lane.caller, lane.next_place(), key, arguments.inputs)
            call.owner = None if arguments.owner is None else id(arguments.owner)
            cue = self.script.cue(call)
            models, has_new_model = watcher.identify(
                [function, *arguments.models.values()], self.number
            )
        turn = Turn(
            watcher,
            call,
            cue,
            arguments,
            lambda: function(*args, **kwargs),
            seed=combine(subject.seed, call.identity),
            memo_key=combine(call.identity, models),
            leaves_work=arguments.owner is not None and never_returns_a_value(function),
        )
        if reads_work := call.owner in self._worked_on:
            watcher.caller.memory.unfit.add(component.name)
        if name := watcher.lasting_name(component, arguments.models.values()):
            turn.lasting_key = combine(subject.seed, call.identity, name)
        if cue.answer is NOT_ENDED and inspect.iscoroutinefunction(function):
            return _too_late()
        # An object that the main function has just made may hold the sample, or a state.
        must_run = component.keeps_state or has_new_model or reads_work
        must_run |= cue.answer is not None and watcher.has_effects(component, cue.answer)
        if cue.answer or must_run:
            self._unrepeatable.add(call)
        is_fatal = turn.seed in watcher.caller.known_faults
        if (is_fatal or not must_run) and (known := self._known_result(turn)):
            call.result = known
            self.spared_seconds += known.seconds if lane.place == () else 0.0
            return self._in_its_form(turn, known.delivery)
        if cue.ends:
            raise Ended
        return turn.make(Lane(self, call, call.place), self._settle)

    def _add(
        self,
        component: Component,
        caller: Watched | None,
        place: tuple[int, ...],
        key: Any,
        inputs: dict[str, Value],
    ) -> Watched:
        essence = component.declared.essence
        parts = [digest(essence(v.obj)) if essence else v.digest for v in inputs.values()]
        signature = combine(component.name.encode(), "\0".join(inputs).encode(), *parts)
        # Five samples from one prompt are five calls.
        self._counts[signature] += 1
        identity = combine(signature, b"%d" % self._counts[signature])
        self._calls.append(Watched(component, caller, place, key, inputs, signature, identity))
        return self._calls[-1]

    def _known_result(self, turn: Turn) -> Result | None:
        call = turn.call
        if not turn.cue.runs:
            return turn.cue.answer
        if fault := self.watcher.caller.known_faults.get(turn.seed):
            error = error_of(fault)
            return Result(NOTHING, fault, 0.0, {}, delivery=Delivery(error=error))
        known = self._remembered(turn) if self.script.reuses(call) else None
        if known and known.inner:
            if self.script.reaches_into(call, known):
                return None
            self._repeat_inner(call, known.inner)
        return known

    def _remembered(self, turn: Turn) -> Result | None:
        component, subject = turn.call.component, self.request.subject
        if turn.memo_key not in subject.memo and turn.lasting_key:
            recalled = self.watcher.caller.memory.recall(component, turn.lasting_key, subject)
            if recalled:
                subject.memo[turn.memo_key] = recalled
                self.watcher.note_return(component)
                # As if it had been made, for the time and the count of the pair's calls.
                self.request.seconds += recalled.seconds
                made = Request(component, turn.memo_key, {}, subject, served=recalled)
                self.request.parts.append(made)
        return subject.memo.get(turn.memo_key)

    def _repeat_inner(self, call: Watched, inner: tuple[Watched, ...]) -> None:
        in_order = sorted(inner, key=lambda one: one.place)
        enclosing = in_order[0].caller
        assert enclosing
        copies: dict[Watched | None, Watched] = {enclosing: call}
        with self._lock:
            for old in in_order:
                place = (*call.place, *old.place[len(enclosing.place) :])
                new = self._add(old.component, copies[old.caller], place, old.key, old.inputs)
                new.result, copies[old] = old.result, new

    def _settle(self, turn: Turn) -> Any:
        """Records a real call, and gives the code what it is due."""
        call, subject, watcher = turn.call, self.request.subject, self.watcher
        caller = call.caller.identity if call.caller else self.request.key
        watcher.caller.watchdog.name(combine(subject.seed, caller))
        call.result = result = turn.result(self._enclosed_by(call))
        call.changes_owner = turn.arguments.has_changed_owner()
        if result.delivery.left:
            self._worked_on.add(call.owner)
        if turn.value is not None:
            watcher.note_return(call.component)
        if watcher.has_effects(call.component, result):
            self._unrepeatable.add(call)
        elif self._unrepeatable.isdisjoint(result.inner) and self.script.remembers:
            is_first = subject.memo.setdefault(turn.memo_key, result) is result
            if is_first and turn.lasting_key and not result.inner:
                watcher.caller.memory.keep(call.component, turn.lasting_key, subject, result)
        made = Request(call.component, turn.memo_key, {}, subject, served=result)
        self.request.parts.append(made)
        if turn.cue.answer and not isinstance(turn.delivery.error, TimedOut):
            for name, (before, after) in result.delivery.altered.items():
                alter_like(turn.arguments.live[name], after.obj, before.obj)
            return self._handed(turn, turn.cue.answer)
        self._reseed(call)
        if turn.delivery.error:
            raise turn.delivery.error
        return _as_stream(turn.value, turn.delivery)

    def _enclosed_by(self, call: Watched) -> tuple[Watched, ...]:
        with self._lock:
            later = self._calls[self._calls.index(call) + 1 :]
        return tuple(one for one in later if one.place[: len(call.place)] == call.place)

    def _in_its_form(self, turn: Turn, delivery: Delivery) -> Any:
        """A result that is known already, for code that may await it or stream it."""
        result = turn.cue.answer or turn.call.result

        async def later() -> Any:
            return self._handed(turn, result)

        if delivery.is_awaited:
            return later()
        if delivery.stream == "async":
            return items_of_stream(later())
        return self._handed(turn, result)

    def _handed(self, turn: Turn, result: Result) -> Any:
        delivery = result.delivery
        self._reseed(turn.call)
        for name, (before, after) in delivery.altered.items():
            if name in turn.arguments.live:
                alter_like(turn.arguments.live[name], before.obj, after.obj)
        if delivery.left:
            vars(turn.arguments.owner).update(isolated(delivery.left.obj))
            self._worked_on.add(turn.call.owner)
        if delivery.error:
            raise delivery.error.with_traceback(None)
        if delivery.returns_nothing:
            return None
        return _as_stream(isolated(result.output.obj), delivery)

    def _reseed(self, call: Watched) -> None:
        """What the code draws next must not depend on whether the call was really made."""
        self.watcher.caller.seed(combine(self.seed, repr(call.place).encode()))


async def _too_late() -> None:
    """What code sees of a call that it gives up waiting for, without the wait."""
    raise TimeoutError


def _as_stream(value: Any, delivery: Delivery) -> Any:
    if delivery.stream is None:
        return value
    return Stream(value) if delivery.stream == "sync" else AsyncStream(value)


def _key(component: Component, arguments: dict[str, Any]) -> Any:
    key = component.declared.key
    if key is None:
        return None
    wanted = [name for name in signature_of(key).parameters if name in arguments]
    try:
        return isolated(key(**{name: arguments[name] for name in wanted}))
    except Exception as error:
        raise key_failure(component, error) from error

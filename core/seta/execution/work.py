"""Doing a task: the same code in the caller's process, in a worker and on a cluster."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from seta.errors import SetaError
from seta.execution.attempts import Budget, BudgetSpent
from seta.execution.calling import Caller
from seta.execution.checks import Checks
from seta.execution.injected import OtherOutputs, lenders
from seta.execution.lockstep import complete
from seta.execution.recording import PASSING, SampleRecorder
from seta.execution.tasks import Assignment, CallCount, Event, Found, Other, Reach, Task, TaskDone
from seta.execution.value_refs import References
from seta.execution.watchdog import Watchdog
from seta.faults.endings import changes_by_chance, ending_of, traced_with
from seta.faults.injection import Injecting, Injection, injection_of, of_the_sample
from seta.geometry import Frame
from seta.kinds import size_of
from seta.perturbations import seeded
from seta.perturbations.base import Perturbation
from seta.perturbations.recordings import recordings_in, with_twins
from seta.perturbations.steps import require_one_image
from seta.pipelines.plan import Plan
from seta.pipelines.stubs import stubbed
from seta.pipelines.traits import Traits, concern_only_replay
from seta.sample import Sample
from seta.store.records import (
    INJECTED,
    PERTURBATION_ERROR,
    REPLAY_ERROR,
    SET_ASIDE,
    UNSCORED,
    PairRecord,
    Retrace,
    SampleRecord,
)
from seta.store.settings import Settings
from seta.tracing.clean_trace import CleanTrace, trace_clean
from seta.tracing.context import Context, TooManyCalls
from seta.tracing.evaluation import evaluate
from seta.tracing.replay import Replay, replay
from seta.tracing.trace import Job, Request, Subject, Trace, Unscored, Value
from seta.tracing.truth import clean_game
from seta.usercode.tracebacks import UsersCodeError, summarise, users_traceback
from seta.values.copying import isolated
from seta.values.digest import combine, digest
from seta.values.files import noting_files

T = TypeVar("T")
Conditions = Sequence[tuple[Perturbation, int]]
_WINDOW_BYTES = 2**27
_LARGE_RESULT_BYTES = 2**21
_HOPELESS_REPLAYS = 2


@dataclass(slots=True)
class _Pair:
    """A pair that is yet to be traced."""

    recorder: SampleRecorder
    condition: int
    twins: dict[str, Any]
    conditions_left: int
    # Those that were known when its clean trace began.
    traits: Traits
    other: Other | None
    ahead: "Future[tuple[Value, Frame | None]] | None" = None
    made: Sequence[Request] = ()


def widest_batch(plan: Plan) -> int:
    return max(component.declared.batch or 1 for component in plan.components.values())


class Worker:
    """Holds the loaded models of one process."""

    def __init__(
        self, plan: Plan, conditions: Conditions, settings: Settings, watchdog: Watchdog
    ) -> None:
        self.plan = plan
        self.conditions = conditions
        self.settings = settings
        self.caller = Caller(
            plan, settings.device, settings.timeout, watchdog, settings.concurrency
        )
        self.caller.memory.is_private = settings.private
        self._perturber = ThreadPoolExecutor(1, thread_name_prefix="seta-perturb")
        self._reported_calls = 0
        self._checks = Checks(plan, settings.private)
        self._reported_traits: Traits = frozenset()
        self._replayed = self._over_limit = 0
        self._has_traced_a_pair = False
        self.caller.meter.prices = settings.prices
        self._closing = ExitStack()
        self._closing.enter_context(stubbed(plan.pipeline._stubs))
        self._closing.enter_context(noting_files())
        self._others = OtherOutputs(lenders(conditions), self._start, settings.repeats or 1)

    def close(self) -> None:
        self._perturber.shutdown(cancel_futures=True)
        self.caller.loop.close()
        self._closing.close()

    def work(self, task: Task) -> Iterator[Event]:
        for name, trait in task.traits:
            self.plan.components[name].traits.add(trait)
        for event in self._work(task):
            if not task.checking and self._reported_traits != (traits := self.plan.traits):
                self._reported_traits = traits
                yield Found(traits)
            yield event

    def _work(self, task: Task) -> Iterator[Event]:
        began, caller = time.perf_counter(), self.caller
        caller.budget, self._reported_calls = Budget(caller.watchdog.count, task.allowance), 0
        caller.meter.cost = 0.0
        caller.budget.is_out_of_money = lambda: caller.meter.cost >= task.money
        caller.budget.charge(0)
        caller.known_faults, caller.batching = task.known_faults, task.batching
        caller.memory.begin(task)
        self._checks.unchanged = task.unchanged
        self._others.keep_only({one.other.sample_index for one in task.assignments if one.other})
        spent = False
        try:
            if self.settings.concurrency > 1 and task.batching:
                yield from self._in_flight(task)
            elif task.allowance is None:
                yield from self._samples(task, task.assignments)
            else:
                # Under a budget, work that is begun should be finished before more is begun.
                for assignment in task.assignments:
                    yield from self._samples(task, [assignment])
        except BudgetSpent:
            spent = True
        yield from caller.memory.kept()
        yield self._call_count()
        yield TaskDone(len(task.assignments), time.perf_counter() - began, spent)

    def _call_count(self) -> CallCount:
        caller = self.caller
        count = CallCount(caller.budget.spent - self._reported_calls, caller.model_seconds)
        count.reused = caller.memory.new_counts()
        count.usage, count.notes = caller.meter.take(), frozenset(caller.meter.notes)
        self._reported_calls, caller.model_seconds = caller.budget.spent, 0.0
        return count

    def _samples(self, task: Task, assignments: list[Assignment]) -> Iterator[Event]:
        pairs: list[_Pair] = []
        jobs = [self._trace_clean(task, assignment, pairs) for assignment in assignments]
        for events in complete(jobs, self.caller):
            yield from events
        largest = max(size_of(assignment.sample.value) for assignment in assignments)
        width = widest_batch(self.plan) if task.allowance is None else 1
        width = max(1, min(width, _WINDOW_BYTES // max(largest, 1)))
        waiting = deque(pairs)
        pairs.clear()  # A pair that is done must not keep its images alive.
        while waiting:
            window = [waiting.popleft() for _ in range(min(width, len(waiting)))]
            # The next window is perturbed on another thread while the models work on this one.
            for pair in (*window, *islice(waiting, width)):
                if pair.ahead is None and self.conditions[pair.condition][0].thread_safe:
                    pair.ahead = self._perturber.submit(self._perturb, pair)
            for record in complete([self._trace_pair(task, pair) for pair in window], self.caller):
                self._checks.note(record)
                yield record
            ended = (pair.recorder for pair in window if pair.conditions_left == 1)
            again = [self._retrace(one) for one in ended]
            yield from filter(None, complete([] if task.checking else again, self.caller))
            for pair in window:
                _forget_large_results(pair)
            yield from self.caller.memory.kept(len(window))
            if self.caller.model_seconds > 0.05 or task.allowance is not None:
                yield self._call_count()

    def _in_flight(self, task: Task) -> Iterator[Event]:
        """Does a task with each trace on a thread. A sample's pairs go before the next sample."""
        caller, owed = self.caller, {one.index: len(one.conditions) for one in task.assignments}

        def finish(job: Job[T]) -> T:
            return next(complete([job], caller))

        def clean(assignment: Assignment) -> tuple[list[Event], list[_Pair]]:
            pairs: list[_Pair] = []
            return finish(self._trace_clean(task, assignment, pairs)), pairs

        def perturbed(pair: _Pair) -> tuple[list[Event], list[_Pair]]:
            record, recorder = finish(self._trace_pair(task, pair)), pair.recorder
            _forget_large_results(pair)
            self._checks.note(record)
            self._has_traced_a_pair = True
            owed[recorder.index] -= 1
            if owed[recorder.index] or task.checking:
                return [record], []
            retrace = finish(self._retrace(recorder))
            return [record, *filter(None, [retrace])], []

        def width() -> int:
            # Hidden state, or a cache, shows only while one run of the main function is alone.
            if self.plan.main and not self._has_traced_a_pair and any(owed.values()):
                return 1
            if task.allowance is None:
                return self.settings.concurrency
            # What is under way when the budget ends is lost.
            affordable = (task.allowance - caller.budget.spent) // (4 * len(self.plan.components))
            return max(1, min(self.settings.concurrency, affordable))

        jobs: deque[Callable[[], tuple[list[Event], list[_Pair]]]] = deque()
        jobs += (partial(clean, assignment) for assignment in task.assignments)
        with caller.in_flight():
            for events, pairs in caller.concurrency.run(jobs, width):
                jobs.extendleft(partial(perturbed, pair) for pair in reversed(pairs))
                yield from events
                yield from caller.memory.kept(in_flight=True)
                yield self._call_count()

    def _start(self, sample: Sample) -> Context:
        value, meta = Value(isolated(sample.value)), Value(isolated(dict(sample.meta)))
        seed = combine(b"%d" % self.settings.seed, value.digest, meta.digest)
        subject = Subject(value, meta, sample.label, seed)
        return Context(self.plan, self.caller.resource, subject, value)

    def _trace_clean(
        self, task: Task, assignment: Assignment, pairs: list[_Pair]
    ) -> Job[list[Event]]:
        index, settings, start = assignment.index, self.settings, self._start(assignment.sample)
        value = start.sample
        try:
            reference, traits, retrace = yield from self._reference(task, assignment, start)
            clean = reference.context.clean
            self.caller.memory.saw(clean)
            if not assignment.conditions:
                return [Reach(index, frozenset(name for name in clean if clean[name].calls))]
        except Unscored as refusal:
            return self._refuse(assignment, refusal, value)
        self._others.note(index, clean)
        is_wanted = settings.replay and not task.checking
        game = (yield from clean_game(reference.context)) if is_wanted else None
        references = References(settings.private, assignment.files, task.ranks_with_room)
        self.caller.memory.references[value.digest] = references
        recorder = SampleRecorder(index, reference, references)
        for done, condition in enumerate(assignment.conditions):
            left = len(assignment.conditions) - done
            pairs.append(
                _Pair(recorder, condition, assignment.twins, left, traits, assignment.other)
            )
        return [recorder.sample(game), *filter(None, [retrace])]

    def _reference(
        self, task: Task, assignment: Assignment, start: Context
    ) -> Job[tuple[CleanTrace, Traits, Retrace | None]]:
        """The clean trace, the traits that it rests on, and what a second one showed."""
        repeats = (self.settings.repeats or 1) if assignment.conditions else 1
        traits, checks, retrace = self.plan.traits, self._checks, None
        reference = yield from trace_clean(start, repeats)
        if task.checking or not assignment.conditions:
            return reference, traits, None
        is_noisy = any(reference.noise.values())
        if assignment.check_steadiness or is_noisy or checks.is_due(reference.context):
            if (yield from checks.has_lost_calls(reference.context, reference.context.clean)):
                reference = yield from trace_clean(start, repeats)
            retrace = yield from checks.repeat(assignment.index, reference.context, b"again")
        if not concern_only_replay(self.plan.traits - traits):
            traits = self.plan.traits
            reference = yield from trace_clean(start, repeats)
        return reference, traits, retrace

    def _retrace(self, recorder: SampleRecorder) -> Job[Retrace | None]:
        """Traces a sample again once its pairs are done, if chance may have failed them."""
        if not self._checks.is_suspect(recorder.index):
            return None
        context = recorder.reference.context
        return (yield from self._checks.repeat(recorder.index, context, b"suspect"))

    def _refuse(self, assignment: Assignment, refusal: Unscored, value: Value) -> list[Event]:
        if not assignment.conditions:
            return [Reach(assignment.index, frozenset())]
        if refusal.status == UNSCORED:
            return [self._unscored(assignment.index, one, refusal) for one in assignment.conditions]
        refer = References(self.settings.private, assignment.files)
        refer.keep_sample(value)
        reason, traceback = refer.message(refusal.reason), refer.detail(refusal.traceback)
        about = reason, traceback, value.digest.hex()
        return [SampleRecord(assignment.index, SET_ASIDE, *about, values=refer.values)]

    def _unscored(self, sample: int, condition: int, refusal: Unscored) -> PairRecord:
        refer = References(self.settings.private)
        reason, traceback = refer.message(refusal.reason), refer.detail(refusal.traceback)
        record = PairRecord(sample, condition, refusal.status, reason, traceback)
        record.traits = self.plan.traits
        return record

    def _perturb(self, pair: _Pair) -> tuple[Value, Frame | None]:
        perturbation, severity = of_the_sample(*self.conditions[pair.condition])
        clean = pair.recorder.reference.context.sample
        try:
            ready = with_twins(perturbation, pair.twins)
            result = seeded.apply(ready, clean.obj, severity, self.settings.seed, clean.digest)
            if result.frame and any(one.geometry for one in self.plan.components.values()):
                require_one_image(clean.obj)
        except (Exception, SystemExit) as error:
            status = UNSCORED if isinstance(error, MemoryError) else PERTURBATION_ERROR
            cause = str(error) if isinstance(error, SetaError) else summarise(error)
            reason = f"Perturbation '{perturbation.name}' raised: {cause}"
            raise Unscored(status, reason, users_traceback(error)) from error
        # A user's function may hand out a buffer that it fills again.
        return Value(
            result.value if perturbation.thread_safe else isolated(result.value)
        ), result.frame

    def _trace_pair(self, task: Task, pair: _Pair) -> Job[PairRecord]:
        try:
            record = yield from self._scored(task, pair)
        except Unscored as refusal:
            record = self._unscored(pair.recorder.index, pair.condition, refusal)
        record.traits = pair.traits
        return record

    def _scored(self, task: Task, pair: _Pair) -> Job[PairRecord]:
        clean, replayed = pair.recorder.reference.context, None
        self._keep_up(task, pair)
        sample, frame = pair.ahead.result() if pair.ahead else self._perturb(pair)
        context = Context(self.plan, clean.resource, clean.subject, sample, frame, clean.clean)
        pair.made = context.new_calls
        perturbation, severity = self.conditions[pair.condition]
        if self.plan.is_random:
            context.draw = digest((perturbation.name, severity))
        if injection := injection_of(perturbation):
            return (yield from self._injected(task, pair, context, injection))
        trace = yield from evaluate(context)
        observed_calls = len(context.new_calls)
        self.caller.memory.saw(trace, pair.condition)
        has_violation = not all(stage.in_spec for stage in trace.values())
        if self.settings.replay and not task.checking and (has_violation or context.draw):
            if self.plan.main and has_violation:
                yield from self._checks.after_violation(context, task.reused)
            self._keep_up(task, pair)
            replayed = yield from self._replay(context, trace)
        has_room = partial(self._has_room, task, pair.condition)
        record = pair.recorder.pair(pair.condition, context, trace, replayed, has_room)
        if pair.twins and recordings_in(self.conditions[pair.condition][0]):
            pair.recorder.keep_whole(record, sample)
        for_replay = context.new_calls[observed_calls:]
        self.caller.meter.note_replay(for_replay)
        record.seconds = sum(request.seconds for request in context.new_calls[:observed_calls])
        record.replay_seconds = sum(request.seconds for request in for_replay)
        calls = (one for one in for_replay if one.component is not self.plan.main)
        record.replay_calls = sum(bool(one.served) for one in calls)
        return record

    def _injected(
        self, task: Task, pair: _Pair, context: Context, injection: Injection
    ) -> Job[PairRecord]:
        """The record of a pair with a fault in it."""
        injecting = Injecting(injection, self.conditions[pair.condition][1], context.subject.seed)
        if injection.needs_another_sample:
            injecting.others = yield from self._others.of(pair.other, injection.component)
        trace = yield from traced_with(context, injecting)
        has_room = partial(self._has_room, task, pair.condition)
        record = pair.recorder.pair(pair.condition, context, trace, None, has_room)
        record.status, (record.ending, record.stopped_at) = INJECTED, ending_of(context, trace)
        record.by_chance = bool(context.draw) and (yield from changes_by_chance(context))
        record.seconds = sum(request.seconds for request in context.new_calls)
        return record

    def _has_room(self, task: Task, condition: int, cell: int) -> bool:
        is_repeatable = self.conditions[condition][0].built_in
        return (condition, cell) not in task.full and not (cell == PASSING and is_repeatable)

    def _keep_up(self, task: Task, pair: _Pair) -> None:
        """A pair that is not replayed yet can take in new traits, if they concern only replay."""
        traits = self.plan.traits
        if concern_only_replay(traits - pair.traits):
            pair.traits = traits
        elif not task.checking:
            raise Unscored(UNSCORED, "It is done again, with what has been found since")

    def _replay(self, context: Context, trace: Trace) -> Job[Replay]:
        self._replayed += 1
        try:
            replayed = yield from replay(context, trace)
            if not replayed.is_explained:
                yield from self._checks.look_into(context, trace)
            return replayed
        except Unscored as refusal:
            self._over_limit += isinstance(refusal, TooManyCalls)
            if self._over_limit == self._replayed == _HOPELESS_REPLAYS:
                raise UsersCodeError(f"Stopped at the first pairs. {refusal.reason}.") from None
            status = UNSCORED if refusal.status == UNSCORED else REPLAY_ERROR
            raise Unscored(status, f"In replay: {refusal.reason}", refusal.traceback) from None


def _forget_large_results(pair: _Pair) -> None:
    """An image from each of 75 conditions would fill the memory, and is never asked for again."""
    pair.recorder.reference.context.subject.copies.clear()
    for request in pair.made:
        result = request.served
        values = (result.output, *result.shown.values()) if result else ()
        if sum(size_of(value.obj) for value in values) > _LARGE_RESULT_BYTES:
            request.subject.memo.pop(request.key, None)

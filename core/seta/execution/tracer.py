"""Tracing, judging and replaying one sample or pair, as jobs that end in its record."""

from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

from seta.errors import SetaError
from seta.execution.calling import Caller
from seta.execution.checks import Checks
from seta.execution.injected import OtherOutputs, lenders
from seta.execution.recording import PASSING, SampleRecorder
from seta.execution.tasks import Assignment, Event, Other, Reach, Task
from seta.execution.value_refs import References
from seta.faults.endings import changes_by_chance, ending_of, traced_with
from seta.faults.injection import Injecting, Injection, injection_of, of_the_sample
from seta.geometry import Frame
from seta.perturbations import seeded
from seta.perturbations.base import Perturbation
from seta.perturbations.recordings import recordings_in, with_twins
from seta.perturbations.steps import require_one_image
from seta.pipelines.plan import Plan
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

Conditions = Sequence[tuple[Perturbation, float]]
_HOPELESS_REPLAYS = 2


@dataclass(slots=True)
class Pair:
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


class Tracer:
    """Makes the jobs of a worker's samples and pairs, and keeps what its checks have found."""

    def __init__(
        self, plan: Plan, conditions: Conditions, settings: Settings, caller: Caller
    ) -> None:
        self.plan = plan
        self.conditions = conditions
        self.settings = settings
        self.caller = caller
        self._checks = Checks(plan, settings.private)
        self._others = OtherOutputs(lenders(conditions), self._start, settings.repeats or 1)
        self._replayed = self._over_limit = 0

    def begin(self, task: Task) -> None:
        self._checks.unchanged = task.unchanged
        self._others.keep_only({one.other.sample_index for one in task.assignments if one.other})

    def note(self, record: PairRecord) -> None:
        self._checks.note(record)

    def _start(self, sample: Sample) -> Context:
        value, meta = Value(isolated(sample.value)), Value(isolated(dict(sample.meta)))
        seed = combine(b"%d" % self.settings.seed, value.digest, meta.digest)
        subject = Subject(value, meta, sample.label, seed)
        return Context(self.plan, self.caller.resource, subject, value)

    def clean(self, task: Task, assignment: Assignment, pairs: list[Pair]) -> Job[list[Event]]:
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
                Pair(recorder, condition, assignment.twins, left, traits, assignment.other)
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

    def retrace(self, recorder: SampleRecorder) -> Job[Retrace | None]:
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

    def perturb(self, pair: Pair) -> tuple[Value, Frame | None]:
        perturbation, severity = of_the_sample(*self.conditions[pair.condition])
        clean = pair.recorder.reference.context.sample
        try:
            ready = with_twins(perturbation, pair.twins)
            charged = self.caller.meter.charging(f"perturbation {perturbation.name}")
            with nullcontext() if perturbation.built_in else charged:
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

    def pair(self, task: Task, pair: Pair) -> Job[PairRecord]:
        try:
            record = yield from self._scored(task, pair)
        except Unscored as refusal:
            record = self._unscored(pair.recorder.index, pair.condition, refusal)
        record.traits = pair.traits
        return record

    def _scored(self, task: Task, pair: Pair) -> Job[PairRecord]:
        clean, replayed = pair.recorder.reference.context, None
        self._keep_up(task, pair)
        sample, frame = pair.ahead.result() if pair.ahead else self.perturb(pair)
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
        self, task: Task, pair: Pair, context: Context, injection: Injection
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

    def _keep_up(self, task: Task, pair: Pair) -> None:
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

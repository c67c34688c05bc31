"""From traces to the records that a run stores."""

import json
import math
import statistics
from array import array
from collections.abc import Callable
from typing import Any

from seta.boxes.detection import as_detection
from seta.execution.answers import judged_answers
from seta.execution.stored_differences import JudgedParts, stored_differences
from seta.execution.value_refs import References
from seta.execution.verdicts import First, change_of, failure_class, first_violation, routes
from seta.games.trees import Game
from seta.kinds import kind_of
from seta.limits import STORED_OUTPUT_BYTES
from seta.pipelines.plan import Component
from seta.relations.base import WITH_BOXES
from seta.store.large_values import Rank
from seta.store.records import (
    FAILURE_CLASSES,
    SCORED,
    TRACED,
    CallRecord,
    Count,
    PairRecord,
    SampleRecord,
)
from seta.tracing.clean_trace import CleanTrace
from seta.tracing.clips import only_frame_read
from seta.tracing.context import Context
from seta.tracing.labels import is_right, turned_wrong
from seta.tracing.plain.shadow import callers
from seta.tracing.replay import Replay
from seta.tracing.trace import Call, Path, Stage, Trace, Value
from seta.values.digest import combine, digest
from seta.values.encoding import encode

# The cell of passing pairs whose perturbation a stored run cannot repeat.
PASSING = -1
_CLASS_BITS = {name: 1 << bit for bit, name in enumerate(FAILURE_CLASSES)}


class SampleRecorder:
    """Records one sample's clean trace, and then its pairs."""

    def __init__(self, index: int, reference: CleanTrace, references: References) -> None:
        self.index = index
        self.reference = reference
        self.references = references
        self._large_when_clean: dict[str, Value] = {}
        self._parts = JudgedParts()
        context = reference.context
        self._clean = [
            (component, call)
            for name, component in context.plan.components.items()
            for call in context.clean[name].calls.values()
        ]
        self._positions = {(s.name, call.path): i for i, (s, call) in enumerate(self._clean)}
        self._right = [is_right(context, s, call) for s, call in self._clean]
        outputs = [call.result.output.digest for _, call in self._clean]
        self._clean_trace = combine(b"%d" % index, context.sample.digest, *outputs).hex()

    def sample(self, clean_game: Game | None) -> SampleRecord:
        context, refer = self.reference.context, self.references
        refer.keep_sample(context.sample)
        moments = _moments(context, context.clean)
        calls = [
            self._record(position, component, call, context, moments)
            for position, (component, call) in enumerate(self._clean)
        ]
        self._large_when_clean = dict(refer.large)
        steadiness = {
            key: getattr(self.reference, key) for key in ("noise", "own_noise", "entropy")
        }
        return SampleRecord(
            self.index,
            TRACED,
            digest=context.sample.digest.hex(),
            label="null" if refer.private else plain_json(context.subject.label),
            meta="{}" if refer.private else plain_json(dict(context.subject.meta.obj)),
            features={} if refer.private else _features(context),
            steadiness={key: value for key, value in steadiness.items() if value},
            clean_game=clean_game.to_json() if clean_game else None,
            clean_trace=self._clean_trace,
            calls=calls,
            values=refer.new_values(),
            large=refer.new_large_values(Rank.CLEAN),
            answers=judged_answers(context),
            notes=[refer.message(problem) for problem in sorted(context.subject.problems)],
        )

    def pair(
        self,
        condition: int,
        context: Context,
        trace: Trace,
        replay: Replay | None,
        has_room: Callable[[int], bool],
    ) -> PairRecord:
        record = PairRecord(self.index, condition, SCORED, clean_trace=self._clean_trace)
        first = first_violation(context, trace)
        stages = list(trace.values())
        record.failed = not all(stages[index].in_spec for index in context.plan.graph.judged)
        record.first, record.turned_wrong = (
            first.blamed if first else -1,
            turned_wrong(context, trace),
        )
        blind = replay.blind if replay else ()
        record.changes = bytes(change_of(context, name, trace, name in blind) for name in trace)
        record.game = replay.game.to_json() if replay else None
        replay = replay if replay and replay.alone else None
        if replay and replay.sensitive:
            index, links = context.plan.graph.index, replay.sensitive.items()
            found = sorted((index(name), index(one)) for name, some in links for one in some)
            record.sensitive = json.dumps(found)
        moments = _moments(context, trace)
        tally, worst = array("H"), array("d")
        for name, component in context.plan.components.items():
            marked = first if first and first.component == name else None
            tally.extend(
                self._component(record, context, component, trace[name], replay, marked, moments)
            )
            worst.extend(_worst(component, trace[name]))
        if not self.references.private:
            record.differences = stored_differences(
                context, trace, replay.alone if replay else None, self._positions, self._parts
            )
        record.tally, record.worst = tally.tobytes(), worst.tobytes()
        record.digest = context.sample.digest.hex()
        record.unchanged = context.sample.digest == context.subject.value.digest
        record.frame = json.dumps(context.frame.to_json()) if context.frame else None
        record.routes = routes(context, trace)
        own = [i for i, name in enumerate(trace) if replay and replay.alone[name].violating]
        cells = (own or [record.first]) if record.failed else [PASSING]
        record.cells = tuple(cell for cell in cells if has_room(cell))
        self._attach_values(record, context)
        return record

    def keep_whole(self, record: PairRecord, sample: Value) -> None:
        """Keeps a recorded sample as a clean one is kept, since it cannot be made again."""
        record.example.pop(record.digest, None)
        self.references.keep_sample(sample)
        record.values |= self.references.new_values()

    def _attach_values(self, record: PairRecord, context: Context) -> None:
        refer = self.references
        if not record.unchanged and not refer.private:
            reference = refer.to_optional(context.sample)
            if not reference.startswith("#"):
                refer.values[record.digest] = reference.encode()
        if record.cells:
            record.example = {
                name: encode(
                    value.obj, math.inf if value is context.sample else STORED_OUTPUT_BYTES
                )
                for name, value in refer.optional.items()
            }
        refer.optional = {}
        record.values = refer.new_values()
        if record.failed:
            # The clean side is needed to see what went wrong, so it now ranks as high.
            refer.large, self._large_when_clean = self._large_when_clean | refer.large, {}
        record.large = refer.new_large_values(record.rank)

    def _component(
        self,
        record: PairRecord,
        context: Context,
        component: Component,
        stage: Stage,
        replay: Replay | None,
        marked: First | None,
        moments: dict[Call, int],
    ) -> list[int]:
        """Adds the component's calls to `record`, and returns its row of the tally."""
        clean, row = context.clean[component.name].calls, [0] * len(Count)
        own = _own_classes(component, replay, clean) if replay else {}
        aligned = [
            (None if p in stage.extra else stage.twins[p], c) for p, c in stage.calls.items()
        ]
        for twin, call in [*aligned, *((path, None) for path in stage.missing)]:
            status, kind = _status(component, stage, call, None if twin is None else clean[twin])
            position = None if twin is None else self._positions[component.name, twin]
            if kind:
                row[Count.VIOLATING] += 1
                row[Count.CLASSES] |= _CLASS_BITS[kind]
                row[Count.RAISED] += status not in ("violated", "missing", "extra")
                row[Count.INHERITED] += bool(replay) and (call is None or twin not in own)
            if position is not None and self._right[position] is not None:
                row[Count.LABELLED] += 1
                row[Count.RIGHT_CLEAN] += bool(self._right[position])
                row[Count.RIGHT_PERTURBED] += bool(call and is_right(context, component, call))
            made = self._record(len(record.calls), component, call, context, moments)
            measures = stage.measures.get(call.path) if call else None
            earlier = stage.held_against.get(call.path) if call else None
            path = call.path if call else twin
            is_first = marked and marked.path == path and marked.is_missing == (call is None)
            record.calls.append(
                made._replace(
                    twin=position,
                    held_against=self._positions[component.name, earlier] if earlier else None,
                    status=status,
                    failure_class=kind,
                    own_class=None if twin is None else own.get(twin),
                    first=bool(is_first),
                    measures=json.dumps(measures) if measures else None,
                )
            )
        row[Count.CALLS], row[Count.CLEAN_CALLS] = len(aligned) + len(stage.missing), len(clean)
        row[Count.MISSING], row[Count.EXTRA] = len(stage.missing), len(stage.extra)
        if replay and own:
            row[Count.OWN] = len(own)
            row[Count.OWN_CLASSES] = sum(_CLASS_BITS[kind] for kind in set(own.values()))
        return [min(count, 0xFFFF) for count in row]

    def _record(
        self,
        position: int,
        component: Component,
        call: Call | None,
        context: Context,
        moments: dict[Call, int],
    ) -> CallRecord:
        """A call's row, with no verdict. A perturbed call's large values go with an example."""
        if call is None:
            return CallRecord(position, component.index)
        refer, result = self.references, call.result
        optional = context is not self.reference.context
        return CallRecord(
            position,
            component.index,
            path=".".join(map(str, call.path)),
            inputs=refer.to_each(call.inputs, context.sample, optional),
            output=None if result.fault else refer.to(result.output),
            error=refer.to_fault(result.fault),
            shown=refer.to_each(result.shown, context.sample, optional),
            seconds=result.seconds,
            moment=moments.get(call),
            depth=len(callers(call.watched)) + bool(call.watched) if moments else None,
            correct=is_right(context, component, call),
            injected=call.is_injected or None,
            video_frame=only_frame_read(context.sample, call) if call.watched else None,
            judged=None
            if refer.private
            else refer.to_each(self._parts.to_store(component, call), context.sample, optional),
        )


def _moments(context: Context, trace: Trace) -> dict[Call, int]:
    """In plain code, how many calls began before each."""
    if not context.plan.main:
        return {}
    calls = [call for stage in trace.values() for call in stage.calls.values()]
    calls.sort(key=lambda call: call.watched.place if call.watched else ())
    return {call: moment for moment, call in enumerate(calls)}


def _status(
    component: Component, stage: Stage, call: Call | None, clean: Call | None
) -> tuple[str, str | None]:
    if call is None:
        return "missing", "O"
    if clean is None:
        return "extra", "C"
    fault = call.result.fault
    if call.path not in stage.violating:
        # Raising where the clean call raised too is no violation.
        return fault.kind if fault else "ok", None
    return fault.kind if fault else "violated", failure_class(component, stage, call.path, clean)


def _own_classes(component: Component, replay: Replay, clean: dict[Path, Call]) -> dict[Path, str]:
    alone = replay.alone[component.name]
    twins = {path: alone.twins[path] or () for path in alone.violating}
    return {
        twin: failure_class(component, alone, path, clean[twin]) for path, twin in twins.items()
    }


def _worst(component: Component, stage: Stage) -> list[float]:
    """Each criterion's worst value: NaN if it was not measured, infinite if it could not be."""
    if not stage.measures:
        return [math.nan] * len(component.criteria)
    worst = []
    for criterion, values in zip(
        component.criteria, zip(*stage.measures.values(), strict=True), strict=True
    ):
        pick, hopeless = (min, -math.inf) if criterion.at_least else (max, math.inf)
        worst.append(pick([hopeless if value != value else value for value in values]))
    return worst


def plain_json(value: Any) -> str:
    """A label or meta as JSON. They are filtered and grouped by, so arrays become lists."""
    if value is None:
        return "null"
    data = encode(value, STORED_OUTPUT_BYTES)
    if b"\0" not in data:
        return data.decode()
    return encode(_without_arrays(value), STORED_OUTPUT_BYTES).decode()


def _without_arrays(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _without_arrays(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_arrays(item) for item in value]
    if b"\0" not in encode(value, 4096):
        if getattr(value, "nbytes", 0) <= 4096:
            return value
        # The digest lets a resume see that it has changed.
        return f"array {tuple(value.shape)} #{digest(value).hex()[:8]}"
    return value.tolist() if hasattr(value, "tolist") else type(value).__name__


def _features(context: Context) -> dict[str, float]:
    """What slices are cut by."""
    value = context.sample.obj
    kind = kind_of(value)
    features, whole = kind.features(value), kind.area(value)
    if not whole:
        return features
    boxes = [
        detection.box
        for component in context.plan.components.values()
        if component.geometry in WITH_BOXES
        for call in context.clean[component.name].calls.values()
        for item in call.result.output.items
        if (detection := as_detection(item.obj))
    ]
    areas = [abs((x1 - x0) * (y1 - y0)) / whole for x0, y0, x1, y1 in boxes]
    if areas := [area for area in areas if math.isfinite(area)]:
        features["object size"] = math.sqrt(statistics.median(areas))
    return features

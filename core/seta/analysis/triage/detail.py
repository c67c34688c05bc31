"""One pair in full: its aligned trace, and the samples that the models saw."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from seta.analysis.suspects import Suspect, stretch_names
from seta.differences.picked import judged_parts, part_name
from seta.errors import SetaError
from seta.geometry import Frame
from seta.kinds import kind_of
from seta.pipelines.graph import DEADLINE, ROUTING, ComponentInfo, Graph
from seta.relations.base import Criterion
from seta.store.header import Header
from seta.store.reader import NOT_KEPT, Reader, read_run
from seta.store.records import (
    INJECTED,
    SCORED,
    WITHHELD,
    CallRecord,
    Condition,
    SampleInfo,
    StoredPair,
    condition_of,
    sample_of,
)
from seta.usercode.redaction import REDACTED
from seta.values.digest import digest
from seta.values.encoding import Unstored

_DIFFERS = (
    "This sample was made again and differs from the one that the models saw, probably "
    "because of other library versions or another machine."
)
_REDACTED = "This sample was made again without its secret, so the models saw other changes."


@dataclass(frozen=True)
class Side:
    """One call. `path` is its item's position at each level of fan-out, or its turn in plain code.

    `inputs` leaves out the sample itself.
    """

    path: tuple[int, ...]
    inputs: dict[str, Any]
    output: Any
    error: str
    traceback: str
    shown: dict[str, Any]
    seconds: float
    moment: int | None = None
    depth: int = 0
    correct: bool | None = None
    # What `of=` picked, by the position of the criterion.
    parts: Mapping[int, Any] = field(default_factory=dict)
    video_frame: int | None = None


@dataclass(frozen=True)
class Judged:
    """What a relation's `of=` picked from both outputs. `criterion` is the relation's first."""

    name: str
    criterion: Criterion
    clean: Any
    perturbed: Any


@dataclass(frozen=True)
class AlignedCall:
    """`status`: ok, violated, raised, timed out, exited, missing (no `perturbed`) or extra.
    A component with no relations has "changed" in place of "violated", and no checks.

    `differs` is False for a call that is ok, or raised as its clean twin did. `origin` is "own" or
    "inherited" for one that differs, and None without replay; `in_stretches` adds "stretch".
    """

    info: ComponentInfo
    status: str
    differs: bool
    origin: str | None
    failure_class: str | None
    is_first: bool
    checks: tuple[tuple[Criterion, float], ...]
    clean: Side | None
    perturbed: Side | None
    is_injected: bool = False
    judged: tuple[Judged, ...] = ()
    # No relation looks at the whole output.
    is_judged_in_parts: bool = False
    # On a frozen frame of plain code, `clean` is the call on the frame that it shows. This is then
    # the clean call on its own frame.
    own_twin: Side | None = None
    twin_position: int | None = None

    @property
    def twin(self) -> Side | None:
        """The clean call that it is aligned with."""
        return self.own_twin or self.clean


@dataclass(frozen=True)
class PairDetail:
    """`frame` is set if the perturbation moved pixels; perturbed boxes are then in that frame."""

    id: int
    sample: int
    condition: Condition
    status: str
    reason: str
    traceback: str
    frame: Frame | None
    calls: tuple[AlignedCall, ...]
    masked: bool


@dataclass(frozen=True)
class Seen:
    """A sample as a model saw it. `value` is an `Unstored` if it cannot be had.

    A `notice` must be shown with it.
    """

    value: Any
    notice: str = ""


def verdict_of(
    info: ComponentInfo, call: CallRecord
) -> tuple[str, str | None, tuple[tuple[Criterion, float], ...]]:
    """A call's status, failure class and measures. Without relations, a difference is no fault."""
    # Formats 1 and 2 stored "ok" for a call that raised as its clean twin did.
    status = "raised" if call.error and call.status == "ok" else call.status
    if not info.judged:
        return "changed" if status == "violated" else status, None, ()
    checks = zip(info.criteria, json.loads(call.measures or "[]"), strict=False)
    return status, call.failure_class, tuple(checks)


def origin_of(call: CallRecord, replayed: bool) -> str | None:
    if not (call.failure_class and replayed):
        return None
    return "own" if call.own_class and call.status not in ("missing", "extra") else "inherited"


def in_stretches(detail: PairDetail, among: Sequence[Suspect]) -> PairDetail:
    """Within a stretch, replay cannot tell an own error from an inherited one."""
    within = stretch_names(among)
    calls = (
        replace(call, origin="stretch") if call.origin and call.info.name in within else call
        for call in detail.calls
    )
    return replace(detail, calls=tuple(calls))


def load_pair(header: Header, pair: int) -> PairDetail:
    graph, pair = header.graph, int(pair)
    with read_run(header.path) as stored:
        record = stored.pair(pair)
        if record is None or graph is None:
            raise SetaError(f"This run has no pair {pair}. Choose one from its list.")
        replayed = header.settings.replay and record.status != INJECTED
        twins = stored.clean_calls(record.clean_trace)
        clean = {one.position: _side(stored, graph, one) for one in twins}
        calls = tuple(_aligned(stored, graph, one, clean, replayed) for one in stored.calls(pair))
    violating = [call for call in calls if call.differs and call.info.judged]
    return PairDetail(
        pair,
        sample_of(pair),
        header.with_added_levels.conditions[condition_of(pair)],
        SCORED if record.status == INJECTED else record.status,
        record.reason,
        record.traceback,
        Frame.from_json(json.loads(record.frame)) if record.frame else None,
        calls,
        masked=bool(violating) and not any(call.info.output for call in violating),
    )


def _aligned(
    stored: Reader, graph: Graph, call: CallRecord, clean: dict[int, Side], replayed: bool
) -> AlignedCall:
    info = graph.components[call.component]
    status, failure_class, checks = verdict_of(info, call)
    twin = None if call.twin is None else clean.get(call.twin)
    before = twin if call.held_against is None else clean.get(call.held_against)
    after = None if call.status == "missing" else _side(stored, graph, call)
    picked = before.parts.keys() & after.parts.keys() if before and after else set()
    whole = (c for i, c in enumerate(info.criteria) if i not in picked)
    return AlignedCall(
        info,
        status,
        call.failure_class is not None,
        origin_of(call, replayed),
        failure_class,
        bool(call.first),
        checks,
        before,
        after,
        bool(call.injected),
        _judged(info, before, after) if before and after else (),
        all(criterion.name in (ROUTING.name, DEADLINE) for criterion in whole),
        None if before is twin else twin,
        call.twin,
    )


def _judged(info: ComponentInfo, clean: Side, perturbed: Side) -> tuple[Judged, ...]:
    """Each part once, however many criteria judge it."""
    found: dict[tuple[int, int], Judged] = {}
    for place, criterion in enumerate(info.criteria):
        if place in clean.parts and place in perturbed.parts:
            both = clean.parts[place], perturbed.parts[place]
            part = Judged(part_name(criterion), criterion, *both)
            found.setdefault((id(both[0]), id(both[1])), part)
    return tuple(found.values())


def _side(stored: Reader, graph: Graph, call: CallRecord) -> Side:
    message, traceback = json.loads(call.error) if call.error else ("", "")
    output = stored.value(call.output)
    return Side(
        tuple(int(part) for part in (call.path or "").split(".") if part),
        stored.named_values(call.inputs),
        output,
        message,
        traceback,
        stored.named_values(call.shown),
        call.seconds or 0.0,
        call.moment,
        call.depth or 0,
        None if call.correct is None else bool(call.correct),
        judged_parts(graph.components[call.component], output, stored.named_values(call.judged)),
        call.video_frame,
    )


def clean_sample(header: Header, sample: int) -> Seen:
    with read_run(header.path) as stored:
        expected, value = _sample(header, stored, stored.samples(sample).get(sample))
        is_file = not isinstance(value, Unstored) and stored.is_kept_as_file(expected)
    return Seen(value, _DIFFERS if is_file and digest(value).hex() != expected else "")


def perturbed_sample(header: Header, pair: int) -> Seen:
    """The stored one, or else one made again and held against the stored digest."""
    with read_run(header.path) as run:
        expected, stored = _sample(header, run, run.pair(pair))
        if not isinstance(stored, Unstored) and run.is_kept_as_file(expected):
            return Seen(stored, "" if digest(stored).hex() == expected else _DIFFERS)
        if stored is not NOT_KEPT or not expected:
            return Seen(stored)
        sample = sample_of(pair)
        clean_digest, clean = _sample(header, run, run.samples(sample).get(sample))
    condition = header.with_added_levels.conditions[condition_of(pair)]
    if isinstance(clean, Unstored):
        return Seen(stored)
    from seta.perturbations import registry, seeded

    if not condition.built_in:
        why = "is your own code, which reading a run never runs"
        if condition.family == "recorded":
            why = "is made of recorded samples"
        elif registry.as_built_in(condition):
            why = "needs the whole data set"
        notice = (
            f"This sample was not kept, and '{condition.perturbation}' {why}. "
            "Give a new run more room for examples."
        )
        return Seen(stored, notice)
    [perturbation] = registry.resolve(
        [condition.under or condition.perturbation], backend=header.settings.backend
    )
    seed = header.settings.seed
    severity = (condition.under and perturbation.severity) or condition.severity
    value = seeded.apply(perturbation, clean, severity, seed, bytes.fromhex(clean_digest)).value
    # A dataclass comes back from the run as its fields alone, and so with another digest.
    if digest(value).hex() == expected or _lost_its_class(clean, clean_digest):
        return Seen(value)
    return Seen(value, _REDACTED if isinstance(clean, str) and REDACTED in clean else _DIFFERS)


def _lost_its_class(clean: Any, clean_digest: str) -> bool:
    return kind_of(clean).name in ("record", "chat") and digest(clean).hex() != clean_digest


def _sample(header: Header, stored: Reader, of: SampleInfo | StoredPair | None) -> tuple[str, Any]:
    known = of.digest if of else ""
    return known, stored.value(WITHHELD if header.settings.private else f"#{known}")


def load_remarks(header: Header) -> dict[int, tuple[list[str], str]]:
    """Each pair's tags and comment."""
    with read_run(header.path) as stored:
        return stored.remarks()

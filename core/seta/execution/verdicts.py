"""Readings of a judged trace: failure classes, changes, routes, the first violation."""

import json
import math
from collections import Counter
from itertools import chain
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from seta.pipelines.graph import ROUTING
from seta.pipelines.plan import Component
from seta.relations.base import WITH_BOXES
from seta.store.records import FIELDS_SHIFT, Change
from seta.tracing.clips import frozen_frames
from seta.tracing.context import Context
from seta.tracing.trace import Call, Path, Stage, Trace
from seta.tracing.volatile import compared_fields, signature_of
from seta.usercode.tensors import is_tensor, tensor_to_array


def failure_class(component: Component, stage: Stage, path: Path, clean: Call) -> str:
    """The class of failure of an aligned call that violates."""
    result = stage.calls[path].result
    before, after = clean.result.output.obj, result.output.obj
    if result.fault or (after is None and before is not None):
        return "O"
    if clean.result.fault:
        return "C"
    measured = list(zip(component.criteria, stage.measures[path], strict=True))
    declared = component.declared
    own = sum(len(relation.criteria) for relation in declared.relations)
    if declared.validate and not measured[own][1] > 0:
        return "VC"
    late = measured.pop(own + bool(declared.validate)) if declared.deadline else None
    if late and all(criterion.holds(value) for criterion, value in measured):
        return "L"
    unreadable = any(math.isnan(value) for c, value in measured if c is not ROUTING)
    return "VC" if unreadable or _is_malformed(before, after, component) else "VS"


def _is_malformed(before: Any, after: Any, component: Component) -> bool:
    before, after = (tensor_to_array(v) if is_tensor(v) else v for v in (before, after))
    if isinstance(before, Number) and isinstance(after, Number):
        return after != after
    if isinstance(before, np.ndarray) and isinstance(after, np.ndarray):
        # A detector's rows are its objects, and their number may change.
        first = int(component.geometry in WITH_BOXES or bool(component.steers))
        new_nan = after.dtype.kind == "f" and np.isnan(after).any() and (before == before).all()
        return before.shape[first:] != after.shape[first:] or bool(new_nan)
    return (
        before is not None
        and not isinstance(after, type(before))
        and not isinstance(before, type(after))
    )


def change_of(context: Context, name: str, trace: Trace, is_blind: bool) -> int:
    component, stage, clean = context.plan.components[name], trace[name], context.clean[name].calls
    aligned = (path for path in stage.calls if path not in stage.extra)
    calls = [(clean[stage.twins[path] or ()], stage.calls[path]) for path in aligned]
    found = Change(0)
    if differing := [pair for pair in calls if _digests(pair[0]) != _digests(pair[1])]:
        found = Change.BY_PARTS if is_blind else Change.BY_SAMPLE
        signatures = ({signature_of(component, c.inputs) for c in pair} for pair in differing)
        is_masked = component.traits or component.declared.essence
        if is_masked and all(len(both) == 1 for both in signatures):
            found = Change.VOLATILE
    if stage.violating and not context.plan.graph.components[component.index].has_relations:
        twin, call = next(pair for pair in calls if pair[1].path in stage.violating)
        fields = compared_fields(twin.result.output, call.result.output).values()
        found |= Change.WHOLLY * all(old is not None for old in fields)
        found |= Change.FREE_TEXT * any(map(_is_free_text, chain(*filter(None, fields))))
        return found.value | min(sum(old is not None for old in fields), 7) << FIELDS_SHIFT
    return found


def _digests(call: Call) -> list[bytes]:
    return [value.digest for value in call.inputs.values()]


def _is_free_text(leaf: Any) -> bool:
    # Some scripts have no spaces.
    return isinstance(leaf, str) and (len(leaf.split()) >= 3 or len(leaf[:20].encode()) >= 20)


def routes(context: Context, trace: Trace) -> str:
    """JSON of [router, clean route, perturbed route, count]; a route is the components called.

    Each item that a router passes on is one flow. The router is -1 for calls that diverge
    without one: those of plain code, and those cut off by an error.
    """
    flows: dict[tuple[Any, ...], tuple[list[int], list[int]]] = {}
    for name, component in context.plan.components.items():
        stage = trace[name]
        router = component.parent or (component.when.name if component.when else None)
        if router is None and not (stage.missing or stage.extra):
            continue
        group = (
            (context.plan.components[router].index, bool(component.parent))
            if router
            else (-1, name)
        )
        # A frozen frame repeats an earlier one's flows, in place of its own.
        frozen = frozen_frames(context.subject.value, context.sample) if component.per_frame else ()
        for path in context.clean[name].calls if router else stage.missing:
            if path[:1] in frozen:
                continue
            flows.setdefault((*group, path), ([], []))[0].append(component.index)
        for path in stage.calls if router else stage.extra:
            if path[:1] in frozen:
                continue
            twin = stage.twins[path]
            place = ("new", path) if twin is None else twin
            flows.setdefault((*group, place), ([], []))[1].append(component.index)
    if not flows:
        return "[]"
    counts = Counter((key[0], tuple(old), tuple(new)) for key, (old, new) in flows.items())
    return json.dumps([(*flow, count) for flow, count in sorted(counts.items())])


class First(NamedTuple):
    """A trace's first violation: `blamed` went wrong, as the call of `component` at `path` shows.

    A missing call has its path in the clean trace instead.
    """

    blamed: int
    component: str
    path: Path
    is_missing: bool


def first_violation(context: Context, trace: Trace) -> First | None:
    if context.plan.main:
        return _first_in_plain_code(context, trace, context.plan.main)
    for name, component in context.plan.components.items():
        stage = trace[name]
        for paths in (stage.violating, stage.extra, stage.missing):
            if paths:
                return First(component.index, name, min(paths), paths is stage.missing)
    return None


def _first_in_plain_code(context: Context, trace: Trace, main: Component) -> First | None:
    """A call that is missing or extra before anything has violated is the doing of its caller.

    The two traces may make their calls in different orders, so each is read on its own clock.
    """
    components = context.plan.components
    last: tuple[float, ...] = (math.inf,)
    violating, earliest_clean = [], last
    for name, stage in trace.items():
        for path in stage.violating:
            twin = context.clean[name].calls[stage.twins[path] or ()]
            violating.append(
                (_ending(stage.calls[path]), First(components[name].index, name, path, False))
            )
            earliest_clean = min(earliest_clean, _ending(twin))
    earliest = min(violating)[0] if violating else last
    diverging = []
    for name, stage in trace.items():
        for path in stage.extra:
            if (ending := _ending(call := stage.calls[path])) < earliest:
                diverging.append((ending, False, First(_caller(call, main), name, path, False)))
        for path in stage.missing:
            if (ending := _ending(call := context.clean[name].calls[path])) < earliest_clean:
                diverging.append((ending, True, First(_caller(call, main), name, path, True)))
    if diverging:
        return min(diverging)[2]
    return min(violating)[1] if violating else None


def _ending(call: Call) -> tuple[float, ...]:
    return call.watched.ending if call.watched else (math.inf,)


def _caller(call: Call, main: Component) -> int:
    caller = call.watched and call.watched.caller
    return (caller.component if caller else main).index

"""Readings of a judged trace: failure classes, routes, the first violation, true accuracy."""

import json
import math
from collections import Counter
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from seta.pipelines.graph import ROUTING
from seta.pipelines.plan import Step
from seta.tracebacks import summarise
from seta.tracing.context import Context
from seta.tracing.trace import Call, Path, Stage, World
from seta.values.copying import isolated
from seta.values.kinds import is_tensor, tensor_to_array


def failure_class(step: Step, stage: Stage, path: Path, clean: Call) -> str:
    """Of an aligned call that violates."""
    result = stage.calls[path].result
    before, after = clean.result.output.obj, result.output.obj
    if result.fault or (after is None and before is not None):
        return "O"
    if clean.result.fault:
        return "C"
    measured = list(zip(step.criteria, stage.measures[path], strict=True))
    component = step.component
    own = sum(len(relation.criteria) for relation in component.relations)
    if component.validate and not measured[own][1] > 0:
        return "VC"
    late = measured.pop(own + bool(component.validate)) if component.deadline else None
    if late and all(criterion.holds(value) for criterion, value in measured):
        return "L"
    unreadable = any(math.isnan(value) for c, value in measured if c is not ROUTING)
    return "VC" if unreadable or _is_malformed(before, after, step) else "VS"


def _is_malformed(before: Any, after: Any, step: Step) -> bool:
    before, after = (tensor_to_array(v) if is_tensor(v) else v for v in (before, after))
    if isinstance(before, Number) and isinstance(after, Number):
        return after != after
    if isinstance(before, np.ndarray) and isinstance(after, np.ndarray):
        # A detector's rows are its objects, and their number may change.
        first = int(step.geometry == "boxes" or bool(step.steers))
        new_nan = after.dtype.kind == "f" and np.isnan(after).any() and (before == before).all()
        return before.shape[first:] != after.shape[first:] or bool(new_nan)
    return (
        before is not None
        and not isinstance(after, type(before))
        and not isinstance(before, type(after))
    )


def routes(context: Context, world: World) -> str:
    """JSON of [router, clean route, perturbed route, count]; a route is the components called.

    Each item that a router passes on is one flow. The router is -1 for calls that diverge
    without one: those of plain code, and those cut off by an error.
    """
    flows: dict[tuple[Any, ...], tuple[list[int], list[int]]] = {}
    for name, step in context.plan.steps.items():
        stage = world[name]
        router = step.ancestors[-1] if step.ancestors else step.gate.name if step.gate else None
        if router is None and not (stage.missing or stage.extra):
            continue
        group = (context.plan.steps[router].index, bool(step.ancestors)) if router else (-1, name)
        for path in context.clean[name].calls if router else stage.missing:
            flows.setdefault((*group, path), ([], []))[0].append(step.index)
        for path in stage.calls if router else stage.extra:
            twin = stage.twins[path]
            place = ("new", path) if twin is None else twin
            flows.setdefault((*group, place), ([], []))[1].append(step.index)
    if not flows:
        return "[]"
    counts = Counter((key[0], tuple(old), tuple(new)) for key, (old, new) in flows.items())
    return json.dumps([(*flow, count) for flow, count in sorted(counts.items())])


class First(NamedTuple):
    """`blamed` went wrong first, as shown by the call of `component` at `path`.

    A missing call has its path in the clean trace instead.
    """

    blamed: int
    component: str
    path: Path
    is_missing: bool


def first_violation(context: Context, world: World) -> First | None:
    """In plain code, a call that is missing or extra before anything has violated is the doing
    of the main function's own branches."""
    main = context.plan.main
    found = []
    for name, step in context.plan.steps.items():
        stage, router = world[name], (main or step).index
        kinds = (stage.violating, step.index), (stage.extra, router), (stage.missing, router)
        for rank, (paths, blamed) in enumerate(kinds):
            is_missing = paths is stage.missing
            turns = _turns(context.clean if is_missing else world, main, name) if paths else {}
            found += [
                (turns.get(path, math.inf), rank, First(blamed, name, path, is_missing))
                for path in paths
            ]
        if found and not main:
            break
    return min(found)[2] if found else None


def _turns(world: World, main: Step | None, name: str) -> dict[Path, int]:
    if main is None:
        return {}
    inner = world[main.name].calls[()].result.inner
    turns = [turn for turn, part in enumerate(inner) if part.step.name == name]
    return {(position,): turn for position, turn in enumerate(turns)}


def is_right(context: Context, step: Step, call: Call, problems: set[str]) -> bool | None:
    """What the component's `correct` says of a call. None if it has no answer."""
    check, label = step.component.correct, context.subject.label
    if check is None or label is None:
        return None
    if call.result.fault:
        return False
    output = context.in_frame(call, call.result.output, step.name, moved=False)
    inputs = {
        link.name: context.in_frame(call, call.inputs[link.name], link.name, moved=False)
        for link in step.links
    }
    framed = Call(call.path, call.inputs | inputs, call.result)
    arguments = context.arguments(framed, step.label_check_reads)
    try:
        verdict = check(isolated(output.obj), isolated(label), **arguments)
        return None if verdict is None else bool(verdict)
    except Exception as error:
        problems.add(f"The correct= of '{step.name}' raised {summarise(error)}")
        return None

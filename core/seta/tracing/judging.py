"""Whether a component is in spec: its calls against their clean twins."""

import math
from collections.abc import Sequence
from typing import Any

from seta.boxes.tracks import is_one_frame
from seta.errors import SetaError
from seta.geometry import comparable
from seta.pipelines.plan import Component
from seta.relations.base import Relation
from seta.relations.points import declared_keypoints
from seta.store.records import RELATION_ERROR, UNSCORED
from seta.tracing.clips import first_of_repeats, frozen_frames
from seta.tracing.context import Context
from seta.tracing.geometric_pairs import UNPICKABLE, picked
from seta.tracing.routing import routes_the_same
from seta.tracing.trace import Call, Stage, Trace, Unscored
from seta.usercode.tracebacks import UsersCodeError, summarise, users_traceback
from seta.values.copying import isolated


def judge(context: Context, component: Component, stage: Stage, trace: Trace) -> None:
    """Fills in the verdicts of `stage`, whose calls and twins are known."""
    clean_calls = context.clean[component.name].calls
    matched = {path: twin for path, twin in stage.twins.items() if twin in clean_calls}
    stage.extra = stage.calls.keys() - matched.keys()
    present = set(matched.values())
    stage.missing = [path for path in clean_calls if path not in present]
    if component.per_frame:
        frozen = frozen_frames(context.subject.value, context.sample)
        stage.missing = [path for path in stage.missing if path[:1] not in frozen]
    with_stage = {**trace, component.name: stage} if component.steers else trace
    of_clip = _clip_measures(context, component, stage)
    for path, twin in matched.items():
        call, clean = stage.calls[path], clean_calls[twin or ()]
        if call.result.fault or clean.result.fault:
            # Only plain code has a clean trace with a fault in it: one that it catches itself.
            if not (call.result.fault and clean.result.fault):
                stage.violating.add(path)
            continue
        values = _measures(context, component, clean, call)
        if of_clip:
            values = tuple(of_clip.get(place, value) for place, value in enumerate(values))
        elif not _holds(component, values) and (
            first := first_of_repeats(context.sample, stage, call)
        ):
            earlier = clean_calls[matched.get(first) or twin or ()]
            if not earlier.result.fault:
                again = _measures(context, component, earlier, call)
                if _holds(component, again):
                    values, stage.held_against[path] = again, earlier.path
        if component.steers:
            values = (*values, float(routes_the_same(context, component, clean, call, with_stage)))
        elif component.may_steer:
            values = (*values, float(path not in stage.steering))
        stage.measures[path] = values
        if not _holds(component, values):
            stage.violating.add(path)


def relations_hold(
    context: Context, component: Component, call: Call, clean: Any, perturbed: Any
) -> bool:
    try:
        values = _relation_measures(context, component, call, clean, perturbed)
    except Unscored as refusal:
        if refusal.status == UNSCORED:
            raise
        return False
    return _holds(component, values)


def _holds(component: Component, values: Sequence[float]) -> bool:
    return all(c.holds(value) for c, value in zip(component.criteria, values, strict=False))


def _clip_measures(context: Context, component: Component, stage: Stage) -> dict[int, float]:
    """The measures over time of a tracker that is called once a frame, by criterion.

    All its calls share them. No one call shows a switch, and replay must not mix two sets of ids.
    """
    found: dict[int, float] = {}
    place, clean = 0, context.clean[component.name]
    for relation in component.declared.relations if component.declared.form == "watched" else ():
        before = _picked_outputs(relation, clean) if relation.over_time else []
        if before and all(map(is_one_frame, before)):
            after = _picked_outputs(relation, stage)
            if context.frame and any(call.moved for call in stage.calls.values()):
                before, after = comparable(before, after, context.frame, "boxes")
            measure = (relation.part[1] if relation.part else relation).measure
            found |= dict(enumerate(map(float, measure(before, after, {})), place))
        place += len(relation.criteria)
    return found


def _picked_outputs(relation: Relation, stage: Stage) -> list[Any]:
    return [picked(relation, call.result.output.obj) for call in stage.calls.values()]


def _measures(context: Context, component: Component, clean: Call, call: Call) -> tuple[float, ...]:
    key = (component, clean.result, call.result, call.moved and context.frame_of(component, call))
    if key not in context.measures:
        output, declared = call.result.output.obj, component.declared
        try:
            values = _relation_measures(context, component, call, clean.result.output.obj, output)
        except Unscored as refusal:
            if not (context.is_lenient and refusal.status == RELATION_ERROR):
                raise
            values = [math.nan for relation in declared.relations for _ in relation.criteria]
        if declared.validate:
            values.append(_is_valid(declared.validate, output))
        if declared.deadline:
            values.append(call.result.seconds)
        context.measures[key] = tuple(values)
    return context.measures[key]


def _relation_measures(
    context: Context, component: Component, call: Call, clean: Any, perturbed: Any
) -> list[float]:
    frame = context.frame_of(component, call) if call.moved else None
    relations = component.declared.relations
    whole = clean, perturbed
    if frame and not all(relation.part for relation in relations):
        whole = comparable(
            clean, perturbed, frame, component.geometry, keypoints=declared_keypoints(relations)
        )
    values: list[float] = []
    for relation in relations:
        measure, outputs = relation.measure, whole
        if frame and relation.part:
            parts = picked(relation, clean), picked(relation, perturbed)
            outputs = clean, perturbed
            # Where nothing can be picked, the relation says whose fault that is.
            if all(part is not UNPICKABLE for part in parts):
                measure = relation.part[1].measure
                outputs = comparable(*parts, frame, relation.geometry, keypoints=relation.keypoints)
        if relation.users_code:
            outputs = isolated(outputs[0]), isolated(outputs[1])
        inputs = context.arguments(call, relation.reads) if relation.reads else {}
        try:
            values += map(float, measure(*outputs, inputs))
        except UsersCodeError:
            raise
        except (Exception, SystemExit) as error:
            cause = str(error) if isinstance(error, SetaError) else summarise(error)
            reason = f"Relation '{relation.criteria[0].name}' of '{component.name}' raised: {cause}"
            raise Unscored(RELATION_ERROR, reason, users_traceback(error)) from error
    return values


def _is_valid(validate: Any, output: Any) -> float:
    try:
        verdict = validate(isolated(output))
    except Exception:
        # Schema checks and assertions say no by raising, and yes by returning nothing.
        return 0.0
    return math.nan if getattr(verdict, "size", 1) != 1 else float(verdict is None or bool(verdict))

"""Running a pipeline once: one trace, judged as it grows if there is a clean one."""

from seta.detection import OUT_OF_VIEW, as_detections
from seta.geometry import Frame, comparable, move
from seta.pipelines.plan import Step
from seta.store.records import OUT_OF_FRAME
from seta.tracing.alignment import DEFAULT_MATCH_IOU, align_keys, twin_of
from seta.tracing.context import Context
from seta.tracing.judging import judge
from seta.tracing.trace import Call, Job, Result, Stage, Unscored, Watched, World
from seta.tracing.wiring import due_calls


def evaluate(context: Context) -> Job[World]:
    if context.frame:
        _require_objects_in_frame(context, context.frame)
    if context.plan.main:
        return (yield from _evaluate_plain_code(context, context.plan.main))
    world: World = {}
    for step in context.plan.steps.values():
        world[step.name] = yield from run_step(context, step, world)
    return world


def run_step(context: Context, step: Step, world: World) -> Job[Stage]:
    wanted, broken = due_calls(context, step, world)
    calls = (yield from context.call(step, wanted)) if wanted else []
    stage = Stage({call.path: call for call in calls}, broken)
    stage.broken += [call.path for call in calls if call.result.fault]
    if context.clean:
        stage.twins = {path: twin_of(context, step, path, world) for path in stage.calls}
        judge(context, step, stage, world)
    return stage


def _require_objects_in_frame(context: Context, frame: Frame) -> None:
    """If an object has left the picture, the right answer downstream has changed too."""
    for node in context.plan.graph.nodes:
        for call in context.clean[node.name].calls.values() if not node.output else ():
            clean, kind = call.result.output.obj, context.plan.steps[node.name].geometry
            if kind == "boxes":
                visible = as_detections(comparable(clean, move(clean, frame, kind), frame, kind)[0])
                if any(detection.box == OUT_OF_VIEW for detection in visible or ()):
                    reason = f"An object that '{node.name}' found was moved out of the picture"
                    raise Unscored(OUT_OF_FRAME, reason)


def _evaluate_plain_code(context: Context, main: Step) -> Job[World]:
    moved = context.frame is not None
    [whole] = yield from context.call(main, [((), context.own_inputs(main, context.sample), moved)])
    world: World = {}
    for step in context.plan.steps.values():
        parts = _parts(whole.result, step)
        calls = [Call((turn,), part.inputs, part.result, moved) for turn, part in enumerate(parts)]
        stage = Stage({call.path: call for call in ([whole] if step is main else calls)})
        if context.clean:
            before = _parts(context.clean[main.name].calls[()].result, step)
            keys = [part.key for part in parts]
            if context.frame:
                keys = [move(key, context.frame.inverse(), None) for key in keys]
            turns = align_keys([part.key for part in before], keys, DEFAULT_MATCH_IOU)
            stage.twins = {(t,): (turns[t],) if t in turns else None for t in range(len(parts))}
            if step is main:
                stage.twins = {(): ()}
            judge(context, step, stage, world)
        world[step.name] = stage
    return world


def _parts(whole: Result, step: Step) -> list[Watched]:
    return [part for part in whole.inner if part.step is step]

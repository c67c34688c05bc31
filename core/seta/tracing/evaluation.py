"""Running a pipeline once: one trace, judged as it grows if there is a clean one."""

from seta.geometry import move
from seta.pipelines.plan import Step
from seta.relations.base import WITH_BOXES
from seta.tracing.alignment import DEFAULT_MATCH_IOU, align_keys, twin_of
from seta.tracing.context import Context
from seta.tracing.framing import require_judgeable
from seta.tracing.judging import judge
from seta.tracing.trace import Call, Job, Result, Stage, Watched, World
from seta.tracing.wiring import due_calls


def evaluate(context: Context) -> Job[World]:
    if context.frame:
        require_judgeable(context, context.frame)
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


def _evaluate_plain_code(context: Context, main: Step) -> Job[World]:
    moved = context.frame is not None
    [whole] = yield from context.call(main, [((), context.own_inputs(main, context.sample), moved)])
    world: World = {}
    # Plain code does not say which detector a key came from, so the most lenient one counts.
    steps = context.plan.steps.values()
    ious = [r.match_iou for step in steps for r in step.component.relations]
    min_iou = min((iou for iou in ious if iou is not None), default=DEFAULT_MATCH_IOU)
    has_boxes = any(step.geometry in WITH_BOXES for step in steps)
    for step in steps:
        parts = _parts(whole.result, step)
        calls = [Call((turn,), part.inputs, part.result, moved) for turn, part in enumerate(parts)]
        stage = Stage({call.path: call for call in ([whole] if step is main else calls)})
        if context.clean:
            before = _parts(context.clean[main.name].calls[()].result, step)
            keys = [part.key for part in parts]
            if context.frame:
                keys = [
                    move(key, context.frame.inverse(), "boxes" if has_boxes else None)
                    for key in keys
                ]
            turns = align_keys([part.key for part in before], keys, min_iou, has_boxes)
            stage.twins = {(t,): (turns[t],) if t in turns else None for t in range(len(parts))}
            if step is main:
                stage.twins = {(): ()}
            judge(context, step, stage, world)
        world[step.name] = stage
    return world


def _parts(whole: Result, step: Step) -> list[Watched]:
    return [part for part in whole.inner if part.step is step]

"""Running a pipeline once: one trace, judged as it grows if there is a clean one."""

from seta.pipelines.plan import Component
from seta.tracing.alignment import twin_of
from seta.tracing.context import Context
from seta.tracing.geometric_pairs import require_judgeable, require_known_size
from seta.tracing.judging import judge
from seta.tracing.plain.worlds import judge_run
from seta.tracing.trace import Job, Stage, Trace
from seta.tracing.wiring import due_calls


def evaluate(context: Context) -> Job[Trace]:
    require_known_size(context)
    if context.frame:
        require_judgeable(context, context.frame)
    if context.plan.main:
        whole = yield from context.run_main(context.sample, is_observed=context.is_observed)
        return (yield from judge_run(context, whole))
    trace: Trace = {}
    for component in context.plan.components.values():
        trace[component.name] = yield from run_component(context, component, trace)
    return trace


def run_component(context: Context, component: Component, trace: Trace) -> Job[Stage]:
    wanted, broken = due_calls(context, component, trace)
    calls = (yield from context.call(component, wanted)) if wanted else []
    stage = Stage({call.path: call for call in calls}, broken)
    stage.broken += [call.path for call in calls if call.result.fault]
    if context.clean:
        stage.twins = {path: twin_of(context, component, path, trace) for path in stage.calls}
        judge(context, component, stage, trace)
    return stage

"""Tracing a pair with a fault in it, and reading how it ends and where the fault stopped."""

from dataclasses import replace
from typing import NamedTuple

from seta.faults.injection import Injecting
from seta.pipelines.plan import Component
from seta.store.records import FLAGGED, NOT_HIT, RELATION_ERROR, SILENT, TOLERATED
from seta.tracing.context import Context
from seta.tracing.evaluation import evaluate
from seta.tracing.geometric_pairs import require_judgeable, require_known_size
from seta.tracing.plain.world import world_of
from seta.tracing.trace import Call, Job, Stage, Trace, Unscored
from seta.usercode.tracebacks import summarise, users_traceback
from seta.values.copying import isolated

NOWHERE = -1


class Ending(NamedTuple):
    """`stopped_at` is the component that absorbed or reported the fault, or `NOWHERE`."""

    ending: str
    stopped_at: int


def traced_with(context: Context, injecting: Injecting) -> Job[Trace]:
    """The judged trace. Raises `Unscored` if the fault hit no call of it."""
    name = injecting.injection.component
    not_hit = Unscored(NOT_HIT, f"The fault hit no call of '{name}'")
    clean = context.clean[name].calls.values()
    is_clean_sample = context.sample.digest == context.subject.value.digest
    if is_clean_sample and not any(injecting.is_due(_place(call)) for call in clean):
        raise not_hit
    context.interventions, context.is_lenient = (injecting,), True
    if context.plan.main:
        require_known_size(context)
        if context.frame:
            require_judgeable(context, context.frame)
        # Only the answer decides, so no call is spent on aligning the others, nor a pair refused.
        context.plan = replace(context.plan, replays=False)
        whole = yield from context.run_main(context.sample, is_observed=True)
        trace = (yield from world_of(context, whole)).trace
    else:
        trace = yield from evaluate(context)
    if not any(call.is_injected for call in trace[name].calls.values()):
        raise injecting.refusal or not_hit
    return trace


def changes_by_chance(faulty: Context) -> Job[bool]:
    """Whether the answer changes in a control: the clean sample drawn afresh, with no fault."""
    plan, subject = faulty.plan, faulty.subject
    control = Context(plan, faulty.resource, subject, subject.value, clean=faulty.clean)
    control.draw = faulty.draw + b"control"
    if plan.main:
        whole = yield from control.run_main(control.sample, is_observed=True)
        trace = (yield from world_of(control, whole)).trace
    else:
        trace = yield from evaluate(control)
    return not all(trace[one.name].in_spec for one in plan.graph.components if one.output)


def ending_of(context: Context, trace: Trace) -> Ending:
    plan = context.plan
    outputs = [one for one in plan.components.values() if plan.graph.components[one.index].output]
    if any(_has_raised(trace[one.name]) for one in ([plan.main] if plan.main else outputs)):
        return Ending(FLAGGED, _raiser(context, trace))
    if all(trace[one.name].in_spec for one in outputs):
        return Ending(TOLERATED, _absorber(context, trace))
    for output in dict.fromkeys([*outputs, *filter(None, [plan.main])]):
        stage = trace[output.name]
        changed = [stage.calls[path] for path in sorted({*stage.violating, *stage.extra})]
        if any(_abstains(output, call) for call in changed):
            return Ending(FLAGGED, output.index)
    return Ending(SILENT, NOWHERE)


def _place(call: Call) -> tuple[int, ...]:
    return call.watched.place if call.watched else call.path


def _has_raised(stage: Stage) -> bool:
    return bool(stage.broken) or any(call.result.fault for call in stage.calls.values())


def _abstains(output: Component, call: Call) -> bool:
    if output.declared.abstains is None or call.result.fault:
        return False
    try:
        return bool(output.declared.abstains(isolated(call.result.output.obj)))
    except Exception as error:
        reason = f"The abstains= of '{output.name}' raised {summarise(error)}"
        raise Unscored(RELATION_ERROR, reason, users_traceback(error)) from error


def _in_order(context: Context, trace: Trace) -> list[tuple[Component, Call]]:
    """Every call, after those that it reads or encloses."""
    components = context.plan.components
    calls = [(components[name], call) for name in trace for call in trace[name].calls.values()]
    if context.plan.main:
        calls.sort(key=lambda one: one[1].watched.ending if one[1].watched else (float("inf"),))
    return calls


def _raiser(context: Context, trace: Trace) -> int:
    """The component at which the pipeline's error began, unless it is the injected one itself."""
    raised = [(one, call) for one, call in _in_order(context, trace) if call.result.fault]
    if context.plan.main:
        last = raised[-1][1].result.fault
        assert last
        raised = [
            (one, call)
            for one, call in raised
            if call.result.fault and call.result.fault.message == last.message
        ]
    return NOWHERE if not raised or raised[0][1].is_injected else raised[0][0].index


def _absorber(context: Context, trace: Trace) -> int:
    """The first component that is handed a change after the last one that is out of spec."""
    found = NOWHERE
    for component, call in _in_order(context, trace):
        stage = trace[component.name]
        if call.is_injected or call.path in stage.violating or call.path in stage.extra:
            found = NOWHERE
        elif found == NOWHERE and _is_handed_a_change(context, component, stage, call):
            found = component.index
    return found


def _is_handed_a_change(context: Context, component: Component, stage: Stage, call: Call) -> bool:
    twin = context.clean[component.name].calls[stage.twins[call.path] or ()]
    if any(one.result.is_injected for one in call.result.inner):
        return True
    before = {name: value.digest for name, value in twin.inputs.items()}
    return any(
        value.digest != before.get(name) and value.digest != context.sample.digest
        for name, value in call.inputs.items()
    )

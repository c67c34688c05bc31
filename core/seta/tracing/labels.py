"""What a sample's label says of a call, and of a final answer."""

from seta.pipelines.plan import Component
from seta.tracing.context import Context
from seta.tracing.trace import Call, Trace
from seta.usercode.tracebacks import summarise
from seta.values.copying import isolated


def is_right(context: Context, component: Component, call: Call) -> bool | None:
    """What the component's `correct` says of a call. None if it has no answer."""
    if component.declared.correct is None or context.subject.label is None:
        return None
    if call.result.fault:
        return False
    inputs = (value.digest for value in call.inputs.values())
    key = (component.name, call.result.output.digest, call.moved and context.frame, *inputs)
    if key not in context.subject.rightness:
        context.subject.rightness[key] = _checked(context, component, call)
    return context.subject.rightness[key]


def _checked(context: Context, component: Component, call: Call) -> bool | None:
    assert component.declared.correct
    output = context.in_frame(call, call.result.output, component.name, moved=False)
    inputs = {
        link.name: context.in_frame(call, call.inputs[link.name], link.name, moved=False)
        for link in component.links
    }
    framed = Call(call.path, call.inputs | inputs, call.result)
    arguments = context.arguments(framed, component.label_check_reads)
    label = isolated(context.subject.label)
    try:
        verdict = component.declared.correct(isolated(output.obj), label, **arguments)
        return None if verdict is None else bool(verdict)
    except Exception as error:
        context.subject.problems.add(
            f"The correct= of '{component.name}' raised {summarise(error)}"
        )
        return None


def outputs_with_labels(context: Context) -> list[Component]:
    if context.subject.label is None:
        return []
    components = zip(context.plan.components.values(), context.plan.graph.components, strict=True)
    return [one for one, info in components if info.output and one.declared.correct]


def turned_wrong(context: Context, trace: Trace) -> bool:
    """Whether an output's call that is right in the clean trace is not right in this one."""
    for component in outputs_with_labels(context):
        stage, clean = trace[component.name], context.clean[component.name].calls
        if any(is_right(context, component, clean[path]) for path in stage.missing):
            return True
        for path, call in stage.calls.items():
            twin = stage.twins[path]
            was_right = twin in clean and is_right(context, component, clean[twin or ()])
            if was_right and not is_right(context, component, call):
                return True
    return False


def outcome_of(context: Context, trace: Trace) -> int:
    """A bit for each component that is out of spec, and after those one for `turned_wrong`."""
    components = context.plan.components.values()
    out_of_spec = sum(1 << one.index for one in components if not trace[one.name].in_spec)
    return out_of_spec | turned_wrong(context, trace) << len(components)

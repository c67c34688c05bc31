"""A hardened component: one that is blind to every difference that it is supposed to tolerate."""

from numbers import Number

from seta.boxes.detection import with_items
from seta.pipelines.plan import Component, Link
from seta.tracing.alignment import matching
from seta.tracing.clips import names_by_id
from seta.tracing.context import Context
from seta.tracing.judging import judge, relations_hold
from seta.tracing.routing import item_routes_the_same
from seta.tracing.trace import Call, Invocation, Job, Path, Proceed, Result, Stage, Trace, Value
from seta.tracing.wiring import read, read_in_frame


def harden(context: Context, component: Component, stage: Stage, trace: Trace) -> Job[Stage]:
    """A graph's `stage`, with each violating call made again on inputs as clean as they may be.

    A random component has all its calls made again: to redraw only its errors would end them.
    """

    def hardening(call: Invocation, proceed: Proceed) -> Job[Result]:
        twin = stage.twins[call.place] or ()
        call.inputs = context.own_inputs(component, context.subject.value, twin)
        for link in component.links:
            call.inputs[link.name] = _tolerant_input(context, link, call.place, twin, trace)
        return proceed(call)

    paths = stage.calls.keys() - stage.extra if component.is_random else stage.violating
    if not paths:
        return stage
    redone = yield from context.call(component, [(p, {}, False) for p in sorted(paths)], hardening)
    broken = [path for path in stage.broken if path not in paths]
    broken += [call.path for call in redone if call.result.fault]
    hardened = Stage(stage.calls | {call.path: call for call in redone}, broken, stage.twins)
    judge(context, component, hardened, trace)
    return hardened


def _tolerant_input(context: Context, link: Link, path: Path, twin: Path, trace: Trace) -> Value:
    producer, stage, clean = (
        context.plan.components[link.name],
        trace[link.name],
        context.clean[link.name],
    )
    if producer.is_random:
        # The clean twin's draw is the one that judges, so no world may share it.
        return read_in_frame(context, link, path, stage, moved=False)
    if stage.in_spec:
        return read(link, twin, clean)
    if link.kind != "item":
        return read(link, path, stage, lambda call, _: _repaired(context, producer, stage, call))
    call = stage.calls[path[: link.scope]]
    item, clean_item = read(link, path, stage), read(link, twin, clean)
    if call.path not in stage.violating or _item_in_spec(context, producer, call, clean_item, item):
        return clean_item
    return context.in_frame(call, item, link.name, moved=False)


def _repaired(context: Context, producer: Component, stage: Stage, call: Call) -> Value:
    """The output of `call`, with whatever in it is in spec replaced by its clean twin."""
    if call.path in stage.extra:
        return context.in_frame(call, call.result.output, producer.name, moved=False)
    clean = context.clean[producer.name].calls[stage.twins[call.path] or ()]
    if call.path not in stage.violating:
        return clean.result.output
    return with_twins(context, producer, clean, call, items_in_spec(context, producer, clean, call))


def items_in_spec(
    context: Context, producer: Component, clean: Call, call: Call
) -> list[tuple[int, int]]:
    """The (clean, perturbed) positions of the items that are in spec, in a call that is not."""
    before, after = clean.result.output, call.result.output
    if not holds_items(before):
        return []
    return [
        (old, new)
        for new, old in matching(context, producer, producer, clean, call).items()
        if _item_in_spec(context, producer, call, before.items[old], after.items[new])
    ]


def with_twins(
    context: Context, producer: Component, clean: Call, call: Call, swaps: list[tuple[int, int]]
) -> Value:
    """The output of `call` in the clean frame, with these items replaced by their clean twins."""
    before, after = clean.result.output, call.result.output
    given = context.in_frame(call, after, producer.name, moved=False)
    if not swaps:
        return given
    repaired = with_items(given.obj, before.obj, swaps)
    # A list of numbers may be one vector. Its cosine or argmax holds for any single element, and
    # swapping them all would hand the reader a clean value that its upstream never gave.
    is_vector = all(isinstance(item.obj, Number) for item in after.items) and not any(
        reader.ancestors[-1:] == (producer.name,) for reader in producer.steers
    )
    is_erased = (
        is_vector
        and relations_hold(context, producer, call, before.obj, repaired)
        and not (
            context.plan.main and relations_hold(context, producer, call, before.obj, after.obj)
        )
    )
    return given if is_erased else Value(repaired)


def _item_in_spec(
    context: Context, producer: Component, call: Call, clean: Value, item: Value
) -> bool:
    """Whether an item is in spec, in a call that is out of spec as a whole."""
    return (
        holds_items(call.result.output)
        and not names_by_id(producer, call)
        and relations_hold(context, producer, call, [clean.obj], [item.obj])
        and item_routes_the_same(context, producer, clean, item)
    )


def holds_items(output: Value) -> bool:
    return not output.items or output.items[0] is not output

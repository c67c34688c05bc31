"""The implicit relation of a component that steers `when` or `for_each`: the same calls follow."""

from seta.pipelines.plan import Component
from seta.tracing.alignment import matching
from seta.tracing.context import Context
from seta.tracing.trace import NOTHING, Call, Path, Stage, Trace, Value
from seta.tracing.wiring import is_cut_off, sources, when_answer, when_at


def routes_the_same(
    context: Context, component: Component, clean: Call, call: Call, trace: Trace
) -> bool:
    """Whether the same calls follow. `trace` holds its own stage, and everything upstream."""
    for reader in component.steers:
        if reader.ancestors[-1:] == (component.name,):
            same = _same_items(context, component, reader, clean, call, trace)
        else:
            same = _same_when(context, component, reader, clean, call, trace)
        if not same:
            return False
    return True


def item_routes_the_same(context: Context, component: Component, clean: Value, item: Value) -> bool:
    return all(
        when_answer(context, reader, clean) is when_answer(context, reader, item)
        for reader in component.steers
        if reader.when and reader.when.name == component.name and reader.when.kind == "item"
    )


def _same_items(
    context: Context, component: Component, reader: Component, clean: Call, call: Call, trace: Trace
) -> bool:
    items, twins = call.result.output.items, matching(context, component, reader, clean, call)
    clean_calls = context.clean[reader.name].calls
    was_routed = {
        position
        for position in range(len(clean.result.output.items))
        if (*clean.path, position) in clean_calls
    }
    if not was_routed <= set(twins.values()):
        return False
    if reader.when and reader.when.name == component.name:
        return all(
            when_answer(context, reader, item) is (twins.get(position) in was_routed)
            for position, item in enumerate(items)
        )
    return len(twins) == len(items) or not _takes_new_items(context, reader, clean, call, trace)


def _takes_new_items(
    context: Context, reader: Component, clean: Call, call: Call, trace: Trace
) -> bool:
    """Whether a `when` on some other component lets an item through that the clean trace lacks."""
    link = reader.when
    if link is None:
        return True
    if link.scope > len(call.path):
        # The `when` reads a component that is called for the item, which is then an extra call
        # itself. What is left is the case that this other component skips the item.
        nothing = Value.gathered([]) if link.kind == "all" else NOTHING
        return when_answer(context, reader, nothing, skipped=True) is True
    path, known = (call.path, trace) if link.name in trace else (clean.path, context.clean)
    stage = known[link.name]
    return not is_cut_off(link, path, stage) and when_at(context, reader, path, stage) is not False


def _same_when(
    context: Context, component: Component, reader: Component, clean: Call, call: Call, trace: Trace
) -> bool:
    link = reader.when
    assert link
    before, after = context.clean[component.name], trace[component.name]
    places = [(clean.path, call.path)]
    if link.kind == "item":
        iterator = context.plan.components[reader.ancestors[link.scope + 1]]
        twins = matching(context, component, iterator, clean, call)
        places = [((*clean.path, old), (*call.path, new)) for new, old in twins.items()]
    elif link.kind == "all" and not _answers_for_list(context, reader, clean, call, after):
        return True
    depth = link.scope + (link.kind == "item")
    return all(
        when_at(context, reader, old, before) is when_at(context, reader, new, after)
        or not (
            _has_work(reader, old[:depth], context.clean) or _has_work(reader, new[:depth], trace)
        )
        for old, new in places
    )


def _answers_for_list(
    context: Context, reader: Component, clean: Call, call: Call, stage: Stage
) -> bool:
    """A `when` on all results is the doing of the calls that changed, or else of all."""
    assert reader.when
    if stage.missing or stage.extra or stage.broken:
        return False
    if call.result.output.digest != clean.result.output.digest:
        return True
    before = context.clean[reader.when.name].calls
    return all(
        other.result.output.digest == before[stage.twins[other.path] or ()].result.output.digest
        for other in sources(reader.when, call.path, stage)
    )


def _has_work(reader: Component, scope: Path, trace: Trace) -> bool:
    """A `when` in front of a fan-out with no items routes nothing, whatever it says."""
    if not reader.parent or len(scope) == len(reader.ancestors):
        return True
    parent = trace.get(reader.parent, Stage())
    return any(
        call.result.output.items for at, call in parent.calls.items() if at[: len(scope)] == scope
    )

"""The implicit relation of a component that steers `when` or `for_each`: the same calls follow."""

from seta.pipelines.plan import Step
from seta.tracing.alignment import matching
from seta.tracing.context import Context
from seta.tracing.trace import NOTHING, Call, Path, Stage, Value, World
from seta.tracing.wiring import gate, gate_at, is_cut_off, sources


def routes_the_same(context: Context, step: Step, clean: Call, call: Call, world: World) -> bool:
    """`world` holds everything upstream of `step`, and its own stage."""
    for reader in step.steers:
        if reader.ancestors[-1:] == (step.name,):
            same = _same_items(context, step, reader, clean, call, world)
        else:
            same = _same_gate(context, step, reader, clean, call, world)
        if not same:
            return False
    return True


def item_routes_the_same(context: Context, step: Step, clean: Value, item: Value) -> bool:
    return all(
        gate(context, reader, clean) is gate(context, reader, item)
        for reader in step.steers
        if reader.gate and reader.gate.name == step.name and reader.gate.kind == "item"
    )


def _same_items(
    context: Context, step: Step, reader: Step, clean: Call, call: Call, world: World
) -> bool:
    items, twins = call.result.output.items, matching(context, step, reader, clean, call)
    clean_calls = context.clean[reader.name].calls
    was_routed = {
        position
        for position in range(len(clean.result.output.items))
        if (*clean.path, position) in clean_calls
    }
    if not was_routed <= set(twins.values()):
        return False
    if reader.gate and reader.gate.name == step.name:
        return all(
            gate(context, reader, item) is (twins.get(position) in was_routed)
            for position, item in enumerate(items)
        )
    return len(twins) == len(items) or not _takes_new_items(context, reader, clean, call, world)


def _takes_new_items(context: Context, reader: Step, clean: Call, call: Call, world: World) -> bool:
    """Whether a gate on some other component lets an item through that the clean trace lacks."""
    link = reader.gate
    if link is None:
        return True
    if link.scope > len(call.path):
        # The gate reads a component that is called for the item, which is then an extra call
        # itself. What is left is the case that this other component skips the item.
        nothing = Value.gathered([]) if link.kind == "all" else NOTHING
        return gate(context, reader, nothing, skipped=True) is True
    path, known = (call.path, world) if link.name in world else (clean.path, context.clean)
    stage = known[link.name]
    return not is_cut_off(link, path, stage) and gate_at(context, reader, path, stage) is not False


def _same_gate(
    context: Context, step: Step, reader: Step, clean: Call, call: Call, world: World
) -> bool:
    link = reader.gate
    assert link
    before, after = context.clean[step.name], world[step.name]
    places = [(clean.path, call.path)]
    if link.kind == "item":
        iterator = context.plan.steps[reader.ancestors[link.scope + 1]]
        twins = matching(context, step, iterator, clean, call)
        places = [((*clean.path, old), (*call.path, new)) for new, old in twins.items()]
    elif link.kind == "all" and not _answers_for_list(context, reader, clean, call, after):
        return True
    depth = link.scope + (link.kind == "item")
    return all(
        gate_at(context, reader, old, before) is gate_at(context, reader, new, after)
        or not (
            _has_work(reader, old[:depth], context.clean) or _has_work(reader, new[:depth], world)
        )
        for old, new in places
    )


def _answers_for_list(
    context: Context, reader: Step, clean: Call, call: Call, stage: Stage
) -> bool:
    """A gate on the list of all results is the doing of the calls that changed, or else of all."""
    assert reader.gate
    if stage.missing or stage.extra or stage.broken:
        return False
    if call.result.output.digest != clean.result.output.digest:
        return True
    before = context.clean[reader.gate.name].calls
    return all(
        other.result.output.digest == before[stage.twins[other.path] or ()].result.output.digest
        for other in sources(reader.gate, call.path, stage)
    )


def _has_work(reader: Step, scope: Path, world: World) -> bool:
    """A gate in front of a fan-out with no items routes nothing, whatever it says."""
    if not reader.ancestors or len(scope) == len(reader.ancestors):
        return True
    parent = world.get(reader.ancestors[-1], Stage())
    return any(
        call.result.output.items for at, call in parent.calls.items() if at[: len(scope)] == scope
    )

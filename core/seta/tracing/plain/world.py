"""One run of a main function, aligned with the clean one and judged."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace

from seta.pipelines.plan import Component
from seta.store.records import UNALIGNED
from seta.tracing.context import Context
from seta.tracing.judging import judge
from seta.tracing.plain.alignment import Alignment, Items
from seta.tracing.plain.batches import Shuffle, find_shuffle, shared_batches
from seta.tracing.plain.lineage import Lineage, items_in, trace_items
from seta.tracing.plain.loops import find_loops
from seta.tracing.plain.regrouping import is_regrouped
from seta.tracing.trace import Call, Invocation, Job, Result, Stage, Trace, Unscored


@dataclass(eq=False)
class World:
    """One run of a main function. `calls` are the watched ones, each after those it encloses.

    `own_choices` has, for the main call or an enclosing one, the calls of this trace or the clean
    one that it adds or skips because of what it sees in the sample itself.
    """

    trace: Trace
    main: Call
    calls: list[Call]
    twins: dict[Call, Call] = field(default_factory=dict)
    shuffles: dict[Call, Shuffle] = field(default_factory=dict)
    # Calls that are given another number of items than their twins, and give a row for each.
    resized: set[Call] = field(default_factory=set)
    # Parts whose calls each take several items, which have come in another order.
    regrouped: set[Component] = field(default_factory=set)
    # Parts with calls that nothing ties to one clean call rather than another.
    unaligned: set[Component] = field(default_factory=set)
    own_choices: dict[Call, set[Call]] = field(default_factory=dict)

    def stage(self, call: Call) -> Stage:
        return self.trace[part(call).component.name]

    def violates(self, call: Call) -> bool:
        return call.path in self.stage(call).violating


def part(call: Call) -> Invocation:
    assert call.watched
    return call.watched


def watched_calls(trace: Trace) -> list[Call]:
    calls = [call for stage in trace.values() for call in stage.calls.values() if call.watched]
    return sorted(calls, key=lambda call: part(call).ending)


def given(call: Call) -> Call:
    """The call whose result the code got: a hardened one, or else its own, in its own order."""
    return part(call).stands_for or replace(call, result=part(call).result)


def world_of(context: Context, whole: Result) -> Job[World]:
    """The world of that run: aligned and judged, or only laid out if there is no clean trace."""
    world = _laid_out(context, whole)
    if not context.clean:
        return world
    lineages: list[Lineage] = []
    traced: set[Component] = set()
    _align(context, world, [])
    while context.plan.replays and (producer := _next_producer(context, world, traced)):
        traced.add(producer)
        clean = watched_calls(context.clean)
        lineages += [(yield from trace_items(context, producer, clean, world.calls, world.twins))]
        _align(context, world, [lineage.calls for lineage in lineages])
    if world.unaligned and context.plan.replays:
        loops = yield from find_loops(context, world.trace, world.unaligned)
        _align(context, world, [lineage.calls for lineage in lineages], loops)
    doubtful = [call for call in _doubtful(context, world) if call in world.twins]
    for component in {part(call).component for call in doubtful}:
        own = {call: world.twins[call] for call in doubtful if part(call).component is component}
        if any(is_regrouped(own, lineage) for lineage in lineages):
            world.regrouped.add(component)
    for call in doubtful:
        _note_batch(context, world, world.twins[call], call, lineages)
    for name, component in context.plan.components.items():
        judge(context, component, world.trace[name], world.trace)
    return world


def require_twins(world: World, is_observed: bool = True) -> None:
    """A part is not blamed for differing from calls that may have been about something else."""
    for call in map(part, world.calls):
        if call.component in world.unaligned:
            names = [name for name in call.inputs if name.isidentifier() and name != "self"]
            name = names[-1] if names else "item"
            raise Unscored(
                UNALIGNED,
                f"'{call.component.name}' was called another number of times than on the clean "
                "sample, and nothing shows which call is which. Give it a key of the argument that "
                f"says so, such as key=lambda {name}: {name}",
            )
    first = next((part(call).component for call in world.calls if world.violates(call)), None)
    if is_observed and first and first in world.regrouped:
        raise Unscored(
            UNALIGNED,
            f"Each call of '{first.name}' takes several items, and these came in another order, so "
            "its calls cannot be compared. Watch a function that takes one item or all of them, "
            "give it a key=, or sort the items first.",
        )


def _laid_out(context: Context, whole: Result) -> World:
    assert context.plan.main
    moved = context.frame is not None
    trace = {name: Stage() for name in context.plan.components}
    for watched in sorted(whole.inner, key=lambda one: one.place):
        calls = trace[watched.component.name].calls
        source = watched.stands_for or Call((), watched.inputs, watched.result, moved)
        calls[len(calls),] = replace(source, path=(len(calls),), watched=watched)
    inputs = context.own_inputs(context.plan.main, context.sample)
    main = trace[context.plan.main.name].calls[()] = Call((), inputs, whole, moved)
    return World(trace, main, watched_calls(trace))


def _align(context: Context, world: World, items: Items, loops: Container[Component] = ()) -> None:
    assert context.plan.main
    clean = {part(call): call for call in watched_calls(context.clean)}
    aligned = Alignment(context, list(clean), [part(call) for call in world.calls], items, loops)
    found, world.unaligned = aligned.twins, aligned.unsure
    world.twins = {call: clean[found[part(call)]] for call in world.calls if part(call) in found}
    world.twins[world.main] = context.clean[context.plan.main.name].calls[()]
    for stage in world.trace.values():
        stage.twins = {
            path: world.twins[call].path if call in world.twins else None
            for path, call in stage.calls.items()
        }


def _doubtful(context: Context, world: World) -> Iterator[Call]:
    """The calls that may be out of spec only because they are compared with the wrong ones."""
    for name, component in context.plan.components.items():
        stage = world.trace[name]
        if component is context.plan.main or not stage.calls:
            continue
        trial = Stage(stage.calls, twins=stage.twins)
        judge(context, component, trial, world.trace)
        has_turns = len(stage.calls) + len(context.clean[name].calls) > 2
        if has_turns and not (
            trial.in_spec or component.declared.key or component.declared.stateful
        ):
            yield from stage.calls.values()
        else:
            violating = (stage.calls[path] for path in sorted(trial.violating))
            yield from (call for call in violating if shared_batches(world.twins[call], call))


def _next_producer(context: Context, world: World, traced: set[Component]) -> Component | None:
    """The first part that gives other items than when clean, before a call that is in doubt."""
    changed = [
        call
        for call in world.calls
        if call in world.twins and part(call).component not in traced
        if call.result.output.digest != world.twins[call].result.output.digest
        if len(items_in(call)) or len(items_in(world.twins[call]))
    ]
    doubtful = [part(call) for call in _doubtful(context, world)] if changed else []
    last = {call.component: call.ending for call in doubtful}
    for call in map(part, changed):
        if any(one is not call.component and end > call.ending for one, end in last.items()):
            return call.component
    return None


def _note_batch(
    context: Context, world: World, twin: Call, call: Call, lineages: list[Lineage]
) -> None:
    if any(before != after for before, after in shared_batches(twin, call).values()):
        world.resized.add(call)
        return
    # The innermost items are the most numerous. Equal rows need no lineage.
    for items in [*(lineage.rows for lineage in reversed(lineages)), {}]:
        if shuffle := find_shuffle(context, twin, call, items):
            world.shuffles[call], call.result = shuffle, shuffle.undone(call.result)
            return

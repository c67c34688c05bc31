"""Which calls a component is due in a world, and what each of them reads."""

from collections.abc import Callable

from seta.limits import FAN_OUT_PER_PAIR
from seta.pipelines.plan import Link, Step
from seta.relations.base import WITH_MASKS
from seta.store.records import OVER_LIMIT
from seta.tracing.context import Context, Wanted
from seta.tracing.framing import holds_pixels
from seta.tracing.trace import NOTHING, Call, Path, Stage, Unscored, Value, World
from seta.values.copying import isolated


def sources(link: Link, path: Path, stage: Stage) -> list[Call]:
    """The upstream calls that the call at `path` reads through `link`."""
    scope = path[: link.scope]
    if link.kind == "all":
        return [call for at, call in stage.calls.items() if at[: link.scope] == scope]
    return [stage.calls[scope]] if scope in stage.calls else []


def read(
    link: Link, path: Path, stage: Stage, convert: Callable[[Call, Value], Value] | None = None
) -> Value:
    values = []
    for call in sources(link, path, stage):
        output = call.result.output
        value = output.items[path[link.scope]] if link.kind == "item" else output
        values.append(convert(call, value) if convert else value)
    if link.kind == "all":
        return Value.gathered(values)
    return values[0] if values else NOTHING


def is_cut_off(link: Link, path: Path, stage: Stage) -> bool:
    """Whether something that the call at `path` would read has raised."""
    scope = path[: link.scope]
    return any(scope[: len(at)] == at[: link.scope] for at in stage.broken)


def gate(context: Context, step: Step, value: Value, skipped: bool = False) -> bool | Exception:
    """What the `when` of `step` makes of `value`: its answer, or what it raised."""
    key, gates = (step.index, value.digest), context.subject.gates
    if key not in gates:
        assert step.component.when and step.gate
        try:
            gates[key] = bool(step.component.when(**{step.gate.name: isolated(value.obj)}))
        except Exception as error:
            gates[key] = error
    # `lambda plate: plate.score > 0.5` is not meant to raise where `plate` was skipped.
    return gates[key] is True if skipped else gates[key]


def gate_at(context: Context, step: Step, path: Path, stage: Stage) -> bool | Exception:
    assert step.gate
    value = read(step.gate, path, stage)
    return gate(context, step, value, skipped=value is NOTHING)


def due_calls(context: Context, step: Step, world: World) -> tuple[list[Wanted], list[Path]]:
    """The calls to make, and the paths that an upstream error has cut off."""
    paths: list[Path] = [()]
    broken: list[Path] = []
    if step.ancestors:
        parent = world[step.ancestors[-1]]
        broken += parent.broken
        _check_fan_out(step, parent, world)
        paths = [
            (*at, position)
            for at, call in parent.calls.items()
            for position in range(len(call.result.output.items))
        ]
    wanted = []
    for path in paths:
        if step.gate:
            upstream = world[step.gate.name]
            cut_off = is_cut_off(step.gate, path, upstream)
            routed = None if cut_off else gate_at(context, step, path, upstream)
            if routed is not True:
                broken += [] if routed is False else [path]
                continue
        if any(is_cut_off(link, path, world[link.name]) for link in step.links):
            broken.append(path)
        else:
            wanted.append(inputs_at(context, step, path, world))
    return wanted, broken


def inputs_at(context: Context, step: Step, path: Path, world: World) -> Wanted:
    inputs = context.own_inputs(step, context.sample)
    if context.frame is None:
        inputs.update({link.name: read(link, path, world[link.name]) for link in step.links})
        return path, inputs, False
    moved = step.reads_sample
    if not moved and _reads_only_unmoved_pictures(context, step, path, world):
        for link in step.links:
            inputs[link.name] = read_in_frame(context, link, path, world[link.name], moved=False)
        return path, inputs, False
    for link in step.links:
        stage = world[link.name]
        inputs[link.name] = value = read_in_frame(context, link, path, stage, moved=True)
        # A call stays in the clean frame only if nothing that it reads has moved, or would.
        moved = (
            moved
            or any(call.moved for call in sources(link, path, stage))
            or value.digest != read(link, path, stage).digest
        )
    return path, inputs, moved


def _reads_only_unmoved_pictures(context: Context, step: Step, path: Path, world: World) -> bool:
    """A hardened backbone gives clean features. Those are not mapped, so boxes must suit them."""
    moved = [
        call.moved
        for link in step.links
        if (producer := context.plan.steps[link.name]).depends_on_sample
        and producer.geometry not in WITH_MASKS
        for call in sources(link, path, world[link.name])
        if holds_pixels(call.result.output.obj)
    ]
    return bool(moved) and not any(moved)


def read_in_frame(context: Context, link: Link, path: Path, stage: Stage, moved: bool) -> Value:
    return read(link, path, stage, lambda c, value: context.in_frame(c, value, link.name, moved))


def _check_fan_out(step: Step, parent: Stage, world: World) -> None:
    items = sum(
        len(output) if isinstance(output := call.result.output.obj, list) else 1
        for call in parent.calls.values()
    )
    if items + sum(len(stage.calls) for stage in world.values()) > FAN_OUT_PER_PAIR:
        raise Unscored(
            OVER_LIMIT,
            f"'{step.ancestors[-1]}' gave {items:,} items, which takes one trace past the limit of "
            f"{FAN_OUT_PER_PAIR:,} calls. Keep only its best items.",
        )

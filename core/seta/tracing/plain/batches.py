"""A part that is called with many items at once, and gives a row for each."""

from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass, replace

from seta.tracing.context import Context
from seta.tracing.judging import relations_hold
from seta.tracing.plain.columns import columns, with_rows
from seta.tracing.trace import Call, Invocation, Result, Value
from seta.values.digest import digest


@dataclass(frozen=True)
class Shuffle:
    """A reordered batch: row n of `parameter`, and so of the output, is `order[n]` when clean."""

    parameter: str
    clean_list: bytes
    order: tuple[int, ...]

    def undone(self, result: Result) -> Result:
        return self._picked(result, sorted(range(len(self.order)), key=self.order.__getitem__))

    def done(self, result: Result) -> Result:
        return self._picked(result, list(self.order))

    def is_undone_in(self, call: Invocation) -> bool:
        given = call.inputs.get(self.parameter)
        return given is not None and given.digest == self.clean_list

    def _picked(self, result: Result, positions: list[int]) -> Result:
        output = with_rows(result.output.obj, len(positions), positions)
        return result if output is result.output.obj else replace(result, output=Value(output))


def batches(call: Invocation, result: Result) -> dict[str, int]:
    """The parameters that hold as many rows as `result` does, with that number."""
    lengths = {len(column) for column in columns(result.output.obj)}
    return {name: size for name, size in sizes(call).items() if size in lengths}


def sizes(call: Invocation) -> dict[str, int]:
    found = {name: columns(value.obj) for name, value in call.inputs.items()}
    return {name: len(held[0]) for name, held in found.items() if held}


def row_digests(call: Invocation, parameter: str) -> list[bytes]:
    held = columns(call.inputs[parameter].obj) if parameter in call.inputs else []
    return [digest(row) for row in held[0]] if held else []


def shared_batches(twin: Call, call: Call) -> dict[str, tuple[int, int]]:
    """By parameter, the number of rows when clean and now."""
    if not (twin.watched and call.watched):
        return {}
    before, after = batches(twin.watched, twin.result), batches(call.watched, call.result)
    return {name: (size, after[name]) for name, size in before.items() if name in after}


def find_shuffle(
    context: Context, twin: Call, call: Call, items: Mapping[bytes, object]
) -> Shuffle | None:
    """How a batch was reordered, if it was. `items` says which item a row was made from."""
    assert twin.watched
    assert call.watched
    before, after = twin.result.output.obj, call.result.output.obj
    component = call.watched.component

    def agreeing(order: list[int]) -> int:
        size = len(order)
        rows = (
            (with_rows(before, size, [old]), with_rows(after, size, [new]))
            for new, old in enumerate(order)
        )
        return sum(relations_hold(context, component, call, *pair) for pair in rows)

    for name, (clean_size, size) in shared_batches(twin, call).items():
        waiting: defaultdict[object, deque[int]] = defaultdict(deque)
        for position, row in enumerate(row_digests(twin.watched, name)):
            waiting[items.get(row, row)].append(position)
        queues = (waiting[items.get(row, row)] for row in row_digests(call.watched, name))
        order, unshuffled = [queue.popleft() for queue in queues if queue], list(range(size))
        is_shuffled = clean_size == size and sorted(order) == unshuffled != order
        if is_shuffled and agreeing(order) >= agreeing(unshuffled):
            return Shuffle(name, twin.inputs[name].digest, tuple(order))
    return None

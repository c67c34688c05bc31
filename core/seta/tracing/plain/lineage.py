"""Which item of a part's output each later call, or each row of a batch, was made for.

The code may sort, filter and crop as it likes, so it is run again with some items left out. Each
item is left out of its own choice of those runs, and an input that is absent from just those was
made from it. A hundred items take nine runs, and no part is called that could be reused.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations, count, islice
from math import comb
from numbers import Integral, Number
from typing import Any

from seta.boxes.detection import Detection, as_detections
from seta.boxes.matching import match
from seta.geometry import move
from seta.pipelines.plan import Component
from seta.pipelines.traits import LEAVES_STATE
from seta.tracing.alignment import matching
from seta.tracing.context import Context
from seta.tracing.hardening import holds_items
from seta.tracing.interventions import Ended
from seta.tracing.judging import relations_hold
from seta.tracing.plain.alignment import Signs, converted_boxes, lowest_iou
from seta.tracing.plain.batches import batches, row_digests
from seta.tracing.plain.columns import columns, with_rows
from seta.tracing.trace import Call, Invocation, Job, Proceed, Result, Value
from seta.tracing.volatile import steady_digest
from seta.usercode.fields import fields_of
from seta.values.digest import digest

# The runs that an item is left out of.
Code = frozenset[int]


@dataclass
class Lineage:
    """The code of the item that each call, and each row by its digest, was made for."""

    calls: dict[Invocation, Code] = field(default_factory=dict)
    rows: dict[bytes, Code] = field(default_factory=dict)
    # Of the other calls, the runs that they are absent from: several items' codes together.
    mixtures: dict[Invocation, Code] = field(default_factory=dict)


def items_in(call: Call) -> Any:
    """The column of its output that code would loop over: boxes, or else anything but a vector."""
    output, producer = call.result.output.obj, call.watched.component if call.watched else None
    return _item_column(output, converted_boxes(producer, output))


def trace_items(
    context: Context,
    producer: Component,
    clean: list[Call],
    calls: list[Call],
    twins: Mapping[Call, Call],
) -> Job[Lineage]:
    """The lineage of the clean trace and a world together. Twin items have the same code."""
    lists = {call: len(items_in(call)) for call in _of(producer, clean)}
    total = sum(lists.values())
    runs = next(runs for runs in count(2) if comb(runs, runs // 2) > total)
    choices = (frozenset(choice) for choice in combinations(range(runs), runs // 2))
    codes = {call: list(islice(choices, size)) for call, size in lists.items()}
    extra = next(choices)
    # The clean side is the same for every world of every condition.
    known, key = context.subject.lineages, (clean[0].result, producer)
    if key not in known:
        known[key] = yield from _traced(context, clean, codes, runs, moved=False)
    own = {}
    for call in _of(producer, calls):
        order = _item_twins(context, producer, twins[call], call) if call in twins else {}
        positions = range(len(items_in(call)))
        own[call] = [codes[twins[call]][order[n]] if n in order else extra for n in positions]
    found = yield from _traced(context, calls, own, runs, moved=True)
    before = known[key]
    return Lineage(
        before.calls | found.calls, before.rows | found.rows, before.mixtures | found.mixtures
    )


def _of(producer: Component, calls: list[Call]) -> list[Call]:
    return [call for call in calls if call.watched and call.watched.component is producer]


def _traced(
    context: Context, calls: list[Call], codes: dict[Call, list[Code]], runs: int, moved: bool
) -> Job[Lineage]:
    watched = {call.watched: call for call in calls if call.watched}
    results = {
        one: context.result_in_frame(call, one.component, moved) for one, call in watched.items()
    }
    batched = {one: list(batches(one, call.result)) for one, call in watched.items()}
    parameters = {(one.component, name) for one, names in batched.items() for name in names}
    seen_in: defaultdict[tuple[Component, object], set[int]] = defaultdict(set)
    for run in range(runs):
        thinned = {}
        for one, call in watched.items():
            if kept := codes.get(call):
                positions = [n for n, code in enumerate(kept) if run not in code]
                output = with_rows(results[one].output.obj, len(kept), positions)
                thinned[one] = replace(results[one], output=Value(output))
        sample = context.sample if moved else context.subject.value
        whole = yield from context.run_main(sample, _Thinned(results, thinned))
        for made in whole.inner:
            names = [name for name in made.inputs if (made.component, name) in parameters]
            for sign in [*_signs(made), *(r for name in names for r in row_digests(made, name))]:
                seen_in[made.component, sign].add(run)
    valid, every = {code for kept in codes.values() for code in kept}, frozenset(range(runs))
    found = Lineage()
    for one in watched:
        absences = (every - seen_in[one.component, sign] for sign in _signs(one))
        if code := next((absence for absence in absences if absence in valid), None):
            found.calls[one] = code
        else:
            found.mixtures[one] = every - seen_in[one.component, one.signature]
        for row in (row for name in batched[one] for row in row_digests(one, name)):
            if (code := every - seen_in[one.component, row]) in valid:
                found.rows[row] = code
    return found


def _signs(call: Invocation) -> Iterator[object]:
    """A whole number may be the count of the loop, which shifts as items are left out."""
    yield call.signature
    for name, value in call.inputs.items():
        if not isinstance(value.obj, Integral):
            yield name, steady_digest(call.component, name, value)


class _Thinned:
    """The intervention that answers each call as the most similar one of a trace was answered."""

    def __init__(
        self, results: dict[Invocation, Result], thinned: dict[Invocation, Result]
    ) -> None:
        self._results, self._thinned = results | thinned, thinned
        self._signs = Signs((call, [call]) for call in results)
        self._last = {call.component: call for call in results}
        self._free: defaultdict[Component, dict[Invocation, None]] = defaultdict(dict)
        for call in results:
            self._free[call.component][call] = None

    def __call__(self, call: Invocation, proceed: Proceed) -> Job[Result]:
        if call.component not in self._last:
            raise Ended
        free = self._free[call.component]
        alike = (one for options in self._signs.like(call) for one in options if one in free)
        original = next(alike, None) or next(iter(free), self._last[call.component])
        free.pop(original, None)
        if original.encloses or LEAVES_STATE in call.component.traits:
            result = yield from proceed(call)
            if original.encloses and original not in self._thinned:
                return result
        return self._results[original]


def _item_column(output: Any, converted: list[Detection] | None) -> Any:
    found = [column for column in columns(output) if len(column)]
    if converted:
        return next((column for column in found if len(column) == len(converted)), [])
    with_boxes = (column for column in found if _boxes(column))
    others = (column for column in found if _holds_things(column))
    return next(with_boxes, next(others, []))


def _boxes(column: Any) -> Any:
    shape = tuple(getattr(column, "shape", (0, 4)))[1:]
    if shape in ((5,), (6,)):  # With a score and a class.
        return as_detections(column[:, :4])
    return as_detections(column) if shape in ((4,), (4, 2)) else None


def _holds_things(column: Any) -> bool:
    if hasattr(column, "ndim"):
        return bool(column.ndim == 1 and "float" not in str(column.dtype))
    first = column[0]
    return isinstance(first, Integral) or not isinstance(first, Number)


def _item_twins(context: Context, producer: Component, twin: Call, call: Call) -> dict[int, int]:
    """The clean position of each item that has one."""
    before, after = twin.result.output, call.result.output
    old_items = items_in(twin)
    unmoved = context.result_in_frame(call, producer, moved=False).output.obj
    new_items = _item_column(unmoved, converted_boxes(producer, unmoved))
    in_turn = {n: n for n in range(min(len(old_items), len(new_items)))}
    if not in_turn:
        return {}
    old_boxes, new_boxes = (converted_boxes(producer, one.obj) for one in (before, after))
    if old_boxes and new_boxes and not holds_items(before):
        frame = context.frame_of(producer, call) if call.moved else None
        new_boxes = move(new_boxes, frame.inverse(), None) if frame else new_boxes
        return {new: old for old, new in match(old_boxes, new_boxes, lowest_iou(context))}
    old_boxes, new_boxes = _boxes(old_items), _boxes(new_items)
    if holds_items(before) and holds_items(after) and len(before.items) == len(old_items):
        order = matching(context, producer, producer, twin, call)
        if order != in_turn or (old_boxes and producer.geometry):
            return order
    if old_boxes and new_boxes:
        return {new: old for old, new in match(old_boxes, new_boxes, lowest_iou(context))}
    # Where its relations do not allow another order, an item's place is what it is.
    is_in_spec = relations_hold(context, producer, call, before.obj, after.obj)
    return _by_content(list(old_items), list(new_items)) if is_in_spec else in_turn


def _by_content(clean: list[Any], items: list[Any]) -> dict[int, int]:
    """Aligns items by the field that tells most of them apart, such as an id, then in order."""
    before, after = _by_field(clean), _by_field(items)
    options = (
        {new: before[name][value] for value, new in positions.items() if value in before[name]}
        for name, positions in after.items()
        if name in before and len(positions) == len(items) and len(before[name]) == len(clean)
    )
    # A rank is as distinct as an id, and would hide that anything moved.
    order: dict[int, int] = max(
        options, key=lambda found: (len(found), sum(a != b for a, b in found.items())), default={}
    )
    left_over = [new for new in range(len(items)) if new not in order]
    free = sorted(set(range(len(clean))) - set(order.values()))
    return order | dict(zip(left_over, free, strict=False))


def _by_field(items: list[Any]) -> dict[object, dict[bytes, int]]:
    found: defaultdict[object, dict[bytes, int]] = defaultdict(dict)
    for position, item in enumerate(items):
        fields = fields_of(item) or (dict(enumerate(item)) if isinstance(item, tuple) else {})
        for name, value in {None: item, **fields}.items():
            found[name][digest(value)] = position
    return found

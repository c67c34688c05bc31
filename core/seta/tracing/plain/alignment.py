"""Which call of one run of a main function is which of another.

Calls align by their key, by equal inputs, by the item or the earlier call that they were made for,
and by their order only where the counts agree.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from operator import eq
from typing import Any, Generic, TypeVar

from seta.boxes.detection import Detection, as_detections
from seta.geometry import move
from seta.pipelines.plan import Component
from seta.relations.base import WITH_BOXES
from seta.tracing.alignment import DEFAULT_MATCH_IOU, align_keys
from seta.tracing.context import Context
from seta.tracing.geometric_pairs import picked
from seta.tracing.plain.columns import columns
from seta.tracing.trace import Invocation
from seta.tracing.volatile import has_volatile_fields, steady_digest
from seta.values.digest import digest

Holder = TypeVar("Holder")
# For each part whose items were traced, the item that each call was made for, if any.
Items = Sequence[Mapping[Invocation, object]]
# Some clean calls of a part, and some of the other trace.
Sides = tuple[list[Invocation], list[Invocation]]


class Signs(Generic[Holder]):
    """An index of things by the inputs of the calls that they stand for."""

    def __init__(self, known: Iterable[tuple[Holder, Sequence[Invocation]]]) -> None:
        self._holders: defaultdict[object, list[Holder]] = defaultdict(list)
        for holder, calls in known:
            for sign in {sign for call in calls for sign in _signs(call)}:
                self._holders[sign].append(holder)

    def like(self, call: Invocation) -> tuple[list[Holder], list[Holder]]:
        """Those with equal inputs, and those that alone have one of its inputs."""
        equal, *partly = (self._holders[sign] for sign in _signs(call))
        return equal, [holders[0] for holders in partly if len(holders) == 1]


class Alignment:
    """The clean twin of each call that has one. Calls align within the call that encloses them.

    `unsure` are the parts with calls that could be several clean ones. Those among `loops` decide
    themselves how often they are called, so their turns are the same as far as both traces go.
    """

    def __init__(
        self,
        context: Context,
        clean: Sequence[Invocation],
        calls: Sequence[Invocation],
        items: Items,
        loops: Container[Component],
    ) -> None:
        self.twins: dict[Invocation, Invocation] = {}
        self.unsure: set[Component] = set()
        self._context, self._items, self._loops = context, items, loops
        # A key that is a detector's own box means what its relation's `of=` makes of that.
        has_keys = any(one.declared.key for one in context.plan.components.values())
        self._boxes = {
            digest(row): box
            for call in ((*clean, *calls) if has_keys else ())
            if (boxes := converted_boxes(call.component, call.result.output.obj))
            for column in columns(call.result.output.obj)
            if len(column) == len(boxes)
            for row, box in zip(column, boxes, strict=True)
        }
        before = _by_caller(clean)
        for caller, siblings in _by_caller(calls).items():
            if caller is None or caller in self.twins:
                self._align_siblings(before[caller and self.twins[caller]], siblings)

    def _align_siblings(self, clean: list[Invocation], calls: list[Invocation]) -> None:
        before, left_over = _by_component(clean), []
        for component, group in _by_component(calls).items():
            olds = before[component]
            if component.declared.key:
                keys = [clean_frame_key(self._context, self._key(call)) for call in group]
                pairs = match_keys(self._context, [self._key(call) for call in olds], keys)
            else:
                pairs = _by_identity(olds, group, self._items)
            self.twins |= {group[new]: olds[old] for new, old in pairs.items()}
            taken = set(pairs.values())
            olds = [call for turn, call in enumerate(olds) if turn not in taken]
            news = [call for turn, call in enumerate(group) if turn not in pairs]
            if olds and news and not component.declared.key:
                left_over.append(self._may_be_twins(olds, news))
        for olds, news in left_over:
            self._align_by_position(clean, calls, olds, news)

    def _key(self, call: Invocation) -> Any:
        return self._boxes.get(digest(call.key), call.key) if self._boxes else call.key

    def _may_be_twins(self, olds: list[Invocation], news: list[Invocation]) -> Sides:
        """A call for one item is never the twin of a call for another."""
        free_olds, free_news = (
            [call for call in side if not any(call in level for level in self._items)]
            for side in (olds, news)
        )
        return (
            olds if len(free_olds) < len(free_news) else free_olds,
            news if len(free_news) < len(free_olds) else free_news,
        )

    def _align_by_position(
        self,
        clean: list[Invocation],
        calls: list[Invocation],
        olds: list[Invocation],
        news: list[Invocation],
    ) -> None:
        """Aligns calls in order: among those after one aligned call, or else among all."""
        in_order = [self.twins[call] for call in calls if call in self.twins]
        groups = [(olds, news)]
        if all(a.place < b.place for a, b in pairwise(in_order)):
            before = _following(clean, {twin: twin for twin in in_order}, olds)
            after = _following(calls, self.twins, news)
            by_anchor = [(before[anchor], group) for anchor, group in after.items()]
            if len(olds) != len(news) or all(map(_has_one_order, by_anchor)):
                groups = by_anchor
        for group in groups:
            if (
                _has_one_order(group)
                or _gives_one_result(group)
                or group[1][0].component in self._loops
            ):
                self.twins |= dict(zip(group[1], group[0], strict=False))
            else:
                self.unsure.add(group[1][0].component)


def match_keys(context: Context, clean: list[Any], others: list[Any]) -> dict[int, int]:
    return align_keys(clean, others, lowest_iou(context), _has_boxes(context))


def converted_boxes(producer: Component | None, output: Any) -> list[Detection] | None:
    """Those that the `of=` of its relation finds, as in OpenCV's (x, y, width, height)."""
    relations = producer.declared.relations if producer else ()
    converting = (one for one in relations if one.geometry == "boxes" and one.part)
    return next(filter(None, (as_detections(picked(one, output)) for one in converting)), None)


def lowest_iou(context: Context) -> float:
    # Plain code does not say which detector a key came from, so the most lenient one counts.
    components = context.plan.components.values()
    ious = [relation.match_iou for one in components for relation in one.declared.relations]
    return min((iou for iou in ious if iou is not None), default=DEFAULT_MATCH_IOU)


def clean_frame_key(context: Context, key: Any) -> Any:
    if context.frame is None:
        return key
    return move(key, context.frame.inverse(), "boxes" if _has_boxes(context) else None)


def _signs(call: Invocation) -> list[object]:
    """What may tell a call from its siblings: all its inputs together, and then each."""
    component, inputs = call.component, call.inputs.items()
    return [call.signature, *((component, n, steady_digest(component, n, v)) for n, v in inputs)]


def _has_boxes(context: Context) -> bool:
    return any(one.geometry in WITH_BOXES for one in context.plan.components.values())


def _by_caller(calls: Iterable[Invocation]) -> defaultdict[Invocation | None, list[Invocation]]:
    groups = defaultdict(list)
    for call in sorted(calls, key=lambda call: call.place):
        groups[call.caller].append(call)
    return groups


def _by_component(calls: Iterable[Invocation]) -> defaultdict[Component, list[Invocation]]:
    groups = defaultdict(list)
    for call in calls:
        groups[call.component].append(call)
    return groups


def _following(
    calls: list[Invocation], anchors: Mapping[Invocation, Invocation], wanted: list[Invocation]
) -> defaultdict[Invocation | None, list[Invocation]]:
    """The wanted calls, by the clean twin of the last aligned call before each."""
    groups, anchor, is_wanted = defaultdict(list), None, set(wanted)
    for call in calls:
        anchor = anchors.get(call, anchor)
        if call in is_wanted:
            groups[anchor].append(call)
    return groups


def _has_one_order(sides: Sides) -> bool:
    return len(sides[0]) == len(sides[1]) or not all(sides)


def _gives_one_result(sides: Sides) -> bool:
    """Whether all the calls have one result, so that no verdict depends on their order."""
    return len({call.result.output.digest for side in sides for call in side}) == 1


def _by_identity(clean: list[Invocation], calls: list[Invocation], items: Items) -> dict[int, int]:
    """The clean turn of each call that its inputs or its item identifies."""
    component = calls[0].component
    # What a stateful part gives depends on its turn, more than on its inputs.
    if len(clean) == len(calls) and (len(calls) == 1 or component.declared.stateful):
        return {turn: turn for turn in range(len(calls))}
    pairs: dict[int, int] = {}
    made_for = {call: tuple(level.get(call) for level in items) for call in (*clean, *calls)}

    def pair_by(name: Callable[[Invocation], object], fits: Callable[[int, int], bool]) -> None:
        """Of the calls still free, those of one name pair up in order, if their counts fit."""
        sides: defaultdict[object, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, group, taken in ((0, clean, set(pairs.values())), (1, calls, pairs.keys())):
            for turn, call in enumerate(group):
                if turn not in taken:
                    sides[name(call)][side].append(turn)
        for named, (olds, news) in sides.items():
            if named is not None and fits(len(olds), len(news)):
                pairs.update(zip(news, olds, strict=False))

    def item(call: Invocation, depth: int = len(items)) -> object:
        return made_for[call][:depth] if any(made_for[call][:depth]) else None

    if not component.keeps_state:
        # Without their volatile fields, the inputs of several items may look alike.
        is_doubtful = has_volatile_fields(component) and len(clean) != len(calls)
        for turn, (old, new) in enumerate(() if is_doubtful else zip(clean, calls, strict=False)):
            if old.signature == new.signature:
                pairs[turn] = turn
        pair_by(lambda call: call.signature, eq if is_doubtful else _any_counts)
    for depth in range(1, len(items) + 1):
        pair_by(partial(item, depth=depth), _any_counts if depth == len(items) else _one_each)
    parameter = None if component.keeps_state else _reordered_parameter(clean, calls)
    if parameter and not any(map(item, calls)):
        pair_by(lambda call: call.inputs[parameter].digest, _one_each)
    return pairs


def _any_counts(olds: int, news: int) -> bool:
    return True


def _one_each(olds: int, news: int) -> bool:
    return olds == news == 1


def _reordered_parameter(clean: list[Invocation], calls: list[Invocation]) -> str | None:
    """One with the same distinct values on both sides, as when threads race."""
    for name in calls[0].inputs if len(clean) == len(calls) else ():
        if all(name in call.inputs for call in (*clean, *calls)):
            before, after = ({call.inputs[name].digest for call in side} for side in (clean, calls))
            if before == after and len(before) == len(calls):
                return name
    return None

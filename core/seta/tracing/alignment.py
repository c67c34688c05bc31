"""Which clean item a perturbed item is. Alignment serves only to compare."""

from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

from seta.boxes.detection import Detection, as_detection, as_detections
from seta.boxes.matching import match
from seta.boxes.tracks import align_tracks
from seta.geometry import Frame, move
from seta.pipelines.plan import Component
from seta.relations.base import WITH_BOXES, Relation
from seta.store.records import RELATION_ERROR
from seta.tracing.clips import frame_shown
from seta.tracing.context import Context
from seta.tracing.geometric_pairs import picked
from seta.tracing.trace import Call, Path, Trace, Unscored, Value
from seta.usercode.tracebacks import summarise, users_traceback
from seta.values.copying import isolated
from seta.values.digest import digest

DEFAULT_MATCH_IOU = 0.5


def twin_of(context: Context, component: Component, path: Path, trace: Trace) -> Path | None:
    """Where the item at `path` is in the clean trace. Items align within their parent."""
    twin: Path = ()
    components = context.plan.components
    for level, producer in enumerate(component.ancestors):
        if component.per_frame and not level:
            twin = (frame_shown(context.subject.value, context.sample, path[0]),)
            continue
        clean = context.clean[producer].calls.get(twin)
        if clean is None:
            return None
        reader = components[component.ancestors[level + 1]] if level + 1 < len(path) else component
        call = trace[producer].calls[path[:level]]
        position = matching(context, components[producer], reader, clean, call).get(path[level])
        if position is None:
            return None
        twin = (*twin, position)
    return twin


def matching(
    context: Context, producer: Component, reader: Component, clean: Call, call: Call
) -> dict[int, int]:
    """The clean position of each item of `call` that has one, as `reader` aligns them."""
    before, after = clean.result.output, call.result.output
    frame = context.frame_of(producer, call)
    if reader not in producer.item_rules:
        producer.item_rules[reader] = _rule(producer, reader)
    key, min_iou = producer.item_rules[reader]
    # Readers with one rule share one matching.
    memo_key = (producer.index, id(key), min_iou, before.digest, after.digest, call.moved, frame)
    if memo_key not in context.matchings:
        items = [
            context.in_frame(call, item, producer.name, False, clip=False) for item in after.items
        ]
        if key:
            keys = [[_key_of(reader, key, item) for item in side] for side in (before.items, items)]
            pairs = align_keys(keys[0], keys[1], min_iou, producer.geometry in WITH_BOXES)
        else:
            back = frame.inverse() if frame and call.moved else None
            found = _align_picked(before.items, after.items, producer, min_iou, back)
            pairs = _align_items(before.items, items, producer, min_iou) if found is None else found
        context.matchings[memo_key] = pairs
    return context.matchings[memo_key]


def align_keys(
    clean: list[Any], perturbed: list[Any], min_iou: float, has_boxes: bool
) -> dict[int, int]:
    """The clean position of each key: boxes by overlap, others by equality and then in order."""
    as_box = _bare_box if has_boxes else as_detection
    if (pairs := _align_boxes(clean, perturbed, min_iou, as_box)) is not None:
        return pairs
    waiting: defaultdict[Any, deque[int]] = defaultdict(deque)
    for position, key in enumerate(clean):
        waiting[_hashable(key)].append(position)
    queues = enumerate(waiting[_hashable(key)] for key in perturbed)
    return {position: queue.popleft() for position, queue in queues if queue}


def _align_picked(
    clean: list[Value],
    perturbed: list[Value],
    producer: Component,
    min_iou: float,
    back: Frame | None,
) -> dict[int, int] | None:
    """Aligns items by the box that a relation's `of=` finds in each, if it finds exactly one."""
    for relation in producer.declared.relations:
        if relation.geometry != "boxes" or relation.part is None:
            continue
        before, after = (
            [_picked_box(relation, i.obj) for i in side] for side in (clean, perturbed)
        )
        after = move(after, back, None) if back else after
        if (pairs := _align_boxes(before, after, min_iou, as_detection)) is not None:
            return pairs
    return None


def _picked_box(relation: Relation, item: Any) -> Detection | None:
    """The box that `of=` finds in an item, with the item's own label if it has none."""
    found, own = _only(as_detections(picked(relation, [item]))), as_detection(item)
    return Detection(found.box, own.label) if found and own and found.label is None else found


def _align_items(
    clean: list[Value], perturbed: list[Value], producer: Component, min_iou: float
) -> dict[int, int]:
    # Four bare numbers are a box only if the component's relations say so.
    as_box = _bare_box if producer.geometry in WITH_BOXES else as_detection
    pairs = _align_boxes([i.obj for i in clean], [i.obj for i in perturbed], min_iou, as_box)
    if pairs is None:
        pairs = align_tracks([i.obj for i in clean], [i.obj for i in perturbed], min_iou)
    return _align_equal_first(clean, perturbed) if pairs is None else pairs


def _align_equal_first(clean: list[Value], perturbed: list[Value]) -> dict[int, int]:
    """Aligns equal items in the same place, then in any place, then the rest in their order."""
    in_place = enumerate(zip(clean, perturbed, strict=False))
    pairs = {place: place for place, (old, new) in in_place if old.digest == new.digest}
    for by_content in (True, False):
        taken = set(pairs.values())
        waiting: defaultdict[bytes, deque[int]] = defaultdict(deque)
        for place, item in enumerate(clean):
            if place not in taken:
                waiting[item.digest * by_content].append(place)
        for place, item in enumerate(perturbed):
            if place not in pairs and (queue := waiting[item.digest * by_content]):
                pairs[place] = queue.popleft()
    return pairs


def _align_boxes(
    clean: list[Any], perturbed: list[Any], min_iou: float, as_box: Callable[[Any], Any]
) -> dict[int, int] | None:
    before, after = [as_box(item) for item in clean], [as_box(item) for item in perturbed]
    if any(box is None for box in before + after):
        return None
    return {new: old for old, new in match(before, after, min_iou)}


def _bare_box(item: Any) -> Any:
    return _only(as_detections([item]))


def _only(boxes: list[Detection] | None) -> Detection | None:
    return boxes[0] if boxes and len(boxes) == 1 else None


def _rule(producer: Component, reader: Component) -> tuple[Callable[..., Any] | None, float]:
    """The reader's own `key` and `match_iou`, else those declared on or for the producer."""
    readers = [
        component
        for component in (reader, *producer.steers)
        if component.ancestors[-1:] == (producer.name,)
    ]
    declared = [component.declared for component in readers]
    # The key of a watched part is of its arguments, not of its items.
    if not producer.parent and producer.declared.form == "graph":
        declared.insert(reader in readers, producer.declared)
    ious = [one.match_iou for one in declared]
    ious += [relation.match_iou for relation in producer.declared.relations]
    return (
        next((one.key for one in declared if one.key), None),
        next((iou for iou in ious if iou is not None), DEFAULT_MATCH_IOU),
    )


def _key_of(component: Component, key: Callable[..., Any], item: Value) -> Any:
    try:
        return key(isolated(item.obj))
    except Exception as error:
        raise key_failure(component, error) from error


def key_failure(component: Component, error: Exception) -> Unscored:
    reason = f"The key= of '{component.name}' raised {summarise(error)}"
    return Unscored(RELATION_ERROR, reason, users_traceback(error))


def _hashable(key: Any) -> Any:
    # Tensors hash by identity and NaN equals nothing, so only plain keys are taken as they are.
    return key if isinstance(key, str | int) else digest(key)

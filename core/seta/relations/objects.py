"""What became of each object between a clean and a perturbed output."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from seta.boxes.detection import (
    OUT_OF_VIEW,
    Detection,
    as_box,
    as_detection,
    as_detections,
    items_of,
)
from seta.boxes.matching import iou, match, same_labels
from seta.errors import SetaError
from seta.geometry import Frame, comparable
from seta.relations.base import Checks

KINDS = ("lost", "new", "relabelled", "moved", "kept", "out of view")
_USUAL_IOU, _USUAL_MATCH = 0.9, 0.5


@dataclass(frozen=True)
class ObjectChange:
    """Each side's box is in the frame of that side's own image. `kind` is one of `KINDS`."""

    kind: str
    clean: Detection | None
    perturbed: Detection | None
    iou: float | None = None


def detections_in(value: Any, declared: bool) -> list[Detection] | None:
    """Four bare numbers are a box only where a relation has `declared` that there are boxes."""
    # Reading a mask or an image row by row, only to find no boxes, would take seconds.
    if getattr(value, "size", 0) and getattr(value, "shape", ())[-1:] != (4,):
        return None
    try:
        found = as_detections(value)
        if not declared and found and not any(map(as_detection, items_of(value))):
            found = None
    except SetaError:
        return None
    if found is None and declared and (box := as_box(value)):
        return [Detection(box)]
    if found is None and isinstance(value, Mapping):
        parts = (detections_in(part, False) for part in value.values())
        return [detection for part in parts for detection in part or ()] or None
    return found


def object_changes(
    clean: Sequence[Detection],
    perturbed: Sequence[Detection],
    frame: Frame | None = None,
    checks: Checks = (),
) -> list[ObjectChange]:
    """The changed objects first. `checks` are the call's own, so that both tell one story."""
    before, after = list(clean), list(perturbed)
    if frame:
        before, after = comparable(before, after, frame, "boxes")
    shown = [i for i, detection in enumerate(before) if detection.box != OUT_OF_VIEW]
    needed = next((c.threshold for c, _ in checks if c.name.endswith("IoU")), _USUAL_IOU)
    twins = {shown[i]: j for i, j in _pairs([before[i] for i in shown], after, needed, checks)}
    changes = []
    for i, detection in enumerate(clean):
        if (j := twins.get(i)) is None:
            kind = "out of view" if before[i].box == OUT_OF_VIEW else "lost"
            changes.append(ObjectChange(kind, detection, None))
            continue
        overlap = iou(before[i], after[j])
        kind = "kept" if overlap >= needed else "moved"
        kind = kind if same_labels(detection, perturbed[j]) else "relabelled"
        changes.append(ObjectChange(kind, detection, perturbed[j], overlap))
    matched = set(twins.values())
    changes += [ObjectChange("new", None, d) for j, d in enumerate(perturbed) if j not in matched]
    return sorted(changes, key=lambda change: KINDS.index(change.kind))


def _pairs(
    before: list[Detection], after: list[Detection], needed: float, checks: Checks
) -> list[tuple[int, int]]:
    new = next((value for c, value in checks if c.name.endswith("new objects")), None)
    if new is None and len(before) == len(after) and any(c.name.endswith("IoU") for c, _ in checks):
        return [(i, i) for i in range(len(before))]  # box_iou() compares in order.
    pairs = match(before, after, min(_USUAL_MATCH, needed or _USUAL_MATCH))
    if new is None or new != new or len(after) - len(pairs) == new:
        return pairs
    # A run does not keep a relation's own match_iou, but the count of new objects gives it away.
    low, high = 0.0, 1.0
    for _ in range(20):
        other = match(before, after, middle := (low + high) / 2)
        if len(after) - len(other) == new:
            return other
        low, high = (low, middle) if len(after) - len(other) > new else (middle, high)
    return pairs

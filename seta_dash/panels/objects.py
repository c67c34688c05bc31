"""What became of each object between a clean and a perturbed output, and boxes that show it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from seta import SetaError
from seta.boxes.detection import (
    OUT_OF_VIEW,
    Box,
    Detection,
    as_box,
    as_detection,
    as_detections,
    items_of,
)
from seta.boxes.matching import iou, match, same_labels
from seta.geometry import Frame, comparable
from seta.relations import Criterion
from seta_dash.panels.markup import joined, note, tag

# Each kind has a sign and a line style as well as a colour.
SIGNS = {"lost": "−", "new": "+", "relabelled": "≠", "moved": "↔", "kept": "", "out of view": ""}
Checks = Sequence[tuple[Criterion, float]]
_USUAL_IOU, _USUAL_MATCH = 0.9, 0.5
_MOST_CAPTIONS, _MOST_BOXES, _MOST_ROWS = 10, 600, 30
# Of an image's width, where it is shown at its smallest with captions.
_LETTER = 0.016


@dataclass(frozen=True)
class ObjectChange:
    """Each side's box is in the frame of that side's own image. `kind` is a key of `SIGNS`."""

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
    return sorted(changes, key=lambda change: list(SIGNS).index(change.kind))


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


def caption(change: ObjectChange) -> str:
    names = [_name(side) for side in (change.clean, change.perturbed) if side]
    if change.kind == "relabelled":
        return f"≠ {names[0]} → {names[1]}"
    return f"{SIGNS[change.kind]} {change.kind} {names[0]}".strip()


def box_layer(
    changes: Sequence[ObjectChange],
    side: str,
    size: tuple[int, int],
    frame: Frame | None = None,
    *,
    small: bool = False,
) -> Markup:
    """`side` is "clean" or "perturbed". Unless `small`, the latter marks lost objects too."""
    placed = []
    for change in changes[:_MOST_BOXES]:
        found: Detection | None = getattr(change, side)
        box = found.box if found else None
        if side == "perturbed" and change.kind == "lost" and change.clean and not small:
            box = change.clean.box
            box = frame.box(box) if frame and math.isfinite(sum(box)) else box
        if box and math.isfinite(sum(box)):
            placed.append((change, _as_fractions(box, size)))
    marked = [box for change, box in placed if SIGNS[change.kind]]
    boxes = []
    for change, box in reversed(placed):
        worded = not small and len(marked) <= _MOST_CAPTIONS and _has_room(box, marked)
        boxes.append(
            _box(
                change,
                box,
                caption(change) if worded and SIGNS[change.kind] else SIGNS[change.kind],
            )
        )
    return tag("div", "layer", boxes)


def _as_fractions(box: Box, size: tuple[int, int]) -> Box:
    x0, y0, x1, y1 = (min(max(value / size[i % 2], 0), 1) for i, value in enumerate(box))
    return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)


def _has_room(box: Box, marked: list[Box]) -> bool:
    """Whether a caption of the usual size would clear those of the other boxes."""
    near = (abs(box[0] - other[0]) < 0.25 and abs(box[1] - other[1]) < 0.05 for other in marked)
    return sum(near) <= 1


def _box(change: ObjectChange, box: Box, text: str) -> Markup:
    left, top, right, bottom = box
    # A caption goes where the image has room for it.
    overruns = left + _LETTER * len(text) > 1 and right > 1 - left
    place = "from-right " if left > 0.72 or overruns else ""
    if top < 0.08:
        place += "below" if bottom < 0.9 else "inside"
    return tag(
        "div",
        f"box {_class(change.kind)}",
        tag("span", place.strip(), text) if text else None,
        title=caption(change),
        style=f"left:{left:.3%};top:{top:.3%};width:{right - left:.3%};height:{bottom - top:.3%}",
    )


def box_legend(changes: Sequence[ObjectChange]) -> Markup:
    kinds = [change.kind for change in changes]
    return joined(
        (
            tag("span", "key", tag("i", f"swatch {_class(kind)}"), f"{sign} {count} {kind}".strip())
            for kind, sign in SIGNS.items()
            if (count := kinds.count(kind))
        ),
        f"The first {_MOST_BOXES} are drawn." if len(changes) > _MOST_BOXES else None,
    )


def change_table(changes: Sequence[ObjectChange]) -> Markup:
    changed = [change for change in changes if SIGNS[change.kind]]
    listed = (changed if len(changes) > 8 and changed else changes)[:_MOST_ROWS]
    rows = [
        tag(
            "tr",
            "",
            tag(
                "td", "", tag("span", f"tone {_class(c.kind)}", f"{SIGNS[c.kind]} {c.kind}".strip())
            ),
            (
                tag("td", "", describe_detection(side) if side else "–")
                for side in (c.clean, c.perturbed)
            ),
            tag("td", "", "" if c.iou is None else f"{c.iou:.4f}"),
        )
        for c in listed
    ]
    head = tag("tr", "", (tag("th", "", name) for name in ("Object", "Clean", "Perturbed", "IoU")))
    rest = len(changes) - len(listed)
    word = "more" if len(changed) > len(listed) else "unchanged"
    return joined(tag("table", "", head, rows), note(f"And {rest:,} {word}.") if rest else None)


def describe_detection(detection: Detection) -> str:
    score = "" if detection.score is None else f" {detection.score:.2f}"
    digits = 2 if max(map(abs, detection.box)) <= 1 else 0
    corners = ", ".join(f"{value:.{digits}f}" for value in detection.box)
    return f"{_name(detection)}{score} at ({corners})".strip()


def _name(detection: Detection) -> str:
    return "" if detection.label is None else f"{detection.label!s:.40}"


def _class(kind: str) -> str:
    return kind.replace(" ", "-")

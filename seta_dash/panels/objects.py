"""Boxes and a table that show what became of each object."""

import math
from collections.abc import Sequence

from markupsafe import Markup

from seta.boxes.detection import Box, Detection
from seta.geometry import Frame
from seta.relations import ObjectChange
from seta_dash.panels.markup import joined, note, tag

# Each kind has a sign and a line style as well as a colour.
SIGNS = {"lost": "−", "new": "+", "relabelled": "≠", "moved": "↔", "kept": "", "out of view": ""}
_MOST_CAPTIONS, _MOST_BOXES, _MOST_ROWS = 10, 600, 30
# Of an image's width, where it is shown at its smallest with captions.
_LETTER = 0.016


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

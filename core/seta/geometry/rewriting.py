"""Finds the boxes, points and masks in any output, and builds a copy of it around new ones."""

from __future__ import annotations

import dataclasses
import re
import sys
from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from seta.boxes.detection import (
    BOX_FIELDS,
    TURNED_BOXES,
    Box,
    Corners,
    Detection,
    Quadrilateral,
    as_box,
    as_corners,
    as_detection,
)
from seta.boxes.tracks import track_boxes
from seta.geometry.forms import array_like, box_like, corners_like, replaced
from seta.geometry.points import PointMover, holds_points, is_point_field
from seta.usercode.fields import fields_of
from seta.usercode.tensors import is_tensor, untensored
from seta.values.recognition import is_pil_image

Geometry = Literal["boxes", "masks", "both"]

# Beside a box, four logits are not one; nor is a table of embeddings a mask.
_NAMED_AS = {"boxes": re.compile("box|rect"), "masks": re.compile("mask|seg|map")}
_NAMED_OTHERWISE = {
    "boxes": re.compile("score|prob|logit|conf|embed|feat|vector|colou?r|label|class|count|point"),
    "masks": re.compile("score|conf|embed|feat|vector|colou?r|point"),
}
# Alone, these may be a segmenter's maps. Beside a mask, they are a table of classes.
_CLASS_SCORES = re.compile("(?!.*(mask|seg|map)).*(logit|prob).*")


@dataclasses.dataclass(frozen=True)
class Rewriter:
    """Whatever it does not change stays the very same object."""

    box: Callable[[Box], Box]
    mask: Callable[[NDArray[Any]], NDArray[Any]]
    corners: Callable[[Corners], Corners]
    points: PointMover | None = None

    def whole(self, output: Any, kind: Geometry | None) -> Any:
        if self.points and self.points.are_bare(output):
            return self.points.moved(output, "keypoints")
        return self.rewrite(output, kind)

    def rewrite(self, value: Any, kind: Geometry | None) -> Any:
        if value is None or isinstance(value, str | bytes | int | float):
            return value
        if type(value) is Detection:
            box = self.box(value.box)
            return value if box == value.box else Detection(box, value.label, value.score)
        if kind in ("boxes", "both") and (bare := as_box(value)) is not None:
            box = self.box(bare)
            return value if box == bare else box_like(value, box)
        if isinstance(value, Quadrilateral):
            return Quadrilateral(self.corners(value.corners), value.label, value.score)
        if kind in ("boxes", "both") and (corners := as_corners(value)):
            return corners_like(value, self.corners(corners))
        if isinstance(value, np.ndarray) or is_tensor(value):
            return self._array(value, kind)
        if kind == "both" and _is_table(value):
            kind = "boxes" if len(value[0]) == 4 else "masks"
        if kind in ("masks", "both") and (is_pil_image(value) or _is_table(value)):
            return self._mask_like(value)
        fields = fields_of(value)
        if fields is None and as_detection(value):
            names = (*BOX_FIELDS, "mask", *filter(is_point_field, getattr(value, "__dict__", ())))
            fields = {name: getattr(value, name) for name in names if hasattr(value, name)}
        if fields is not None:
            return self._record(value, fields, kind)
        if isinstance(value, list | tuple | set | frozenset):
            items = [self.rewrite(item, kind) for item in value]
            if any(new is not old for new, old in zip(items, value, strict=True)):
                return type(value)(items)
        return value

    def _array(self, value: Any, kind: Geometry | None) -> Any:
        if kind is None or value.ndim < 2 or 0 in value.shape:
            return value
        array = untensored(value)
        if array.dtype.kind not in "biuf":
            return value
        if kind != "masks" and array.shape[-2:] == (4, 2):
            rows = array.reshape(-1, 4, 2).astype(float).tolist()
            moved = [self.corners(tuple(map(tuple, row))) for row in rows]
            return array_like(value, np.reshape(moved, array.shape))
        if kind == "masks" or (kind == "both" and array.shape[-1] != 4):
            return array_like(value, self.mask(array))
        if array.shape[-1] != 4:
            return value
        boxes = [self.box(tuple(row)) for row in array.reshape(-1, 4).astype(float).tolist()]
        return array_like(value, np.reshape(boxes, array.shape))

    def _mask_like(self, value: Any) -> Any:
        moved = self.mask(np.asarray(value))
        if is_pil_image(value):
            return sys.modules["PIL.Image"].fromarray(moved)
        return moved.tolist()

    def _record(self, value: Any, fields: Mapping[Any, Any], kind: Geometry | None) -> Any:
        changes = self.points.changes(fields) if self.points else {}
        has_mask = any(_NAMED_AS["masks"].search(str(name).lower()) for name in fields)
        for name, old in fields.items():
            if holds_points(name, old) or (has_mask and _CLASS_SCORES.fullmatch(str(name).lower())):
                continue
            if name in (*BOX_FIELDS, "boxes", "xyxy", TURNED_BOXES):
                new = self.rewrite(old, "boxes")
            else:
                new = self.rewrite(old, kind and _kind_in_field(kind, name, old))
            if new is not old:
                changes[name] = new
        return replaced(value, changes) if changes else value


def frame_by_frame(value: Any, count: int, change: Callable[[Any, int | None], Any]) -> Any:
    """`change(part, index)` on each part that belongs to one frame of a clip, else with None."""
    if boxes := track_boxes(value):
        moved = {i: change(box, i if 0 <= i < count else None) for i, box in boxes.items()}
        return replaced(value, {"boxes": moved})
    if isinstance(value, list) and any(map(track_boxes, value)):
        return [frame_by_frame(track, count, change) for track in value]
    if isinstance(value, list) and len(value) == count:
        return [change(part, index) for index, part in enumerate(value)]
    if type(value) is dict:
        return {name: frame_by_frame(part, count, change) for name, part in value.items()}
    return change(value, None)


def _kind_in_field(kind: Geometry, name: Any, value: Any) -> Geometry | None:
    if kind != "both":
        return kind if _may_hold(kind, name, value) else None
    boxes, masks = _may_hold("boxes", name, value), _may_hold("masks", name, value)
    return "both" if boxes and masks else "boxes" if boxes else "masks" if masks else None


def _may_hold(kind: Geometry, name: Any, value: Any) -> bool:
    name = str(name).lower()
    if _NAMED_AS[kind].search(name):
        return True
    if _NAMED_OTHERWISE[kind].search(name):
        return False
    if kind == "masks":
        shape = tuple(getattr(value, "shape", ()))
        return not shape or sum(side > 1 for side in shape) >= 2
    box = as_box(value)
    # A box is in pixels, so four fractions are something else.
    return box is None or (box[0] <= box[2] and box[1] <= box[3] and max(box) > 1)


def _is_table(value: Any) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(row, list) and len(row) == len(value[0]) > 0 for row in value)
        and isinstance(value[0][0], int | float)
    )

"""Boxes in the forms that detectors return."""

from __future__ import annotations

import copy
import sys
from collections.abc import Mapping, MutableMapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from seta.errors import SetaError
from seta.usercode.tensors import is_tensor, untensored

Box = tuple[float, float, float, float]
Corners = tuple[tuple[float, float], ...]

# What `seta.geometry.comparable` leaves of a box that the perturbed image does not show.
OUT_OF_VIEW: Box = (-1.0, -1.0, -1.0, -1.0)

BOX_FIELDS = ("box", "bbox")
LABEL_FIELDS = (
    "label",
    "class",
    "cls",
    "class_id",
    "class_name",
    "category",
    "category_id",
    "name",
)
_SCORE_FIELDS = ("score", "confidence", "conf")
_OTHER_LABEL_COLUMNS = ("classes", "class_ids", "pred_classes")
_CORNER_NAMES = (
    ("xmin", "ymin", "xmax", "ymax"),
    ("x0", "y0", "x1", "y1"),
    ("x1", "y1", "x2", "y2"),
    ("left", "top", "right", "bottom"),
)
FOUR_CORNERS = ("x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4")
# Where supervision has the corners of turned boxes, of which its `xyxy` holds only the bounds.
TURNED_BOXES = "xyxyxyxy"
_NEVER_BOXES = frozenset({str, int, float, bool, list, tuple, bytes, type(None), np.ndarray})


@dataclass(frozen=True, init=False)
class Detection:
    """An object in an image.

    Args:
        box: (x0, y0, x1, y1), in the sample's pixels: a sequence, array or tensor.
        label: Its class.
        score: The detector's confidence.

    Raises:
        SetaError: The box is not four numbers, or the score is not one.

    Example:
        >>> seta.Detection([10, 20, 50, 80], "dog", 0.9).box
        (10.0, 20.0, 50.0, 80.0)
    """

    box: Box
    label: Any = None
    score: float | None = None

    def __init__(self, box: Any, label: Any = None, score: Any = None) -> None:
        corners = as_box(box)
        if corners is None:
            remedy = ' For four corners, return {"box": corners, "label": ...} instead.'
            raise SetaError(
                f"A box is four numbers (x0, y0, x1, y1), not {box!r:.80}."
                + (remedy if as_corners(box) else "")
            )
        try:
            score = None if score is None else float(_plain(score))
        except (TypeError, ValueError):
            raise SetaError(f"A detection's score is one number, not {score!r:.80}.") from None
        object.__setattr__(self, "box", corners)
        object.__setattr__(self, "label", _plain(label))
        object.__setattr__(self, "score", score)


@dataclass(frozen=True, init=False)
class Quadrilateral(Detection):
    """An object found by its four corners, as a turned ship or line of text. `box` bounds them."""

    corners: Corners = ()

    def __init__(self, corners: Corners, label: Any = None, score: Any = None) -> None:
        super().__init__((*np.min(corners, axis=0), *np.max(corners, axis=0)), label, score)
        object.__setattr__(self, "corners", corners)


def detection_at(place: Any, label: Any = None, score: Any = None) -> Detection | None:
    """None if `place` is neither a box nor four corners."""
    if box := as_box(place):
        return Detection(box, label, score)
    corners = as_corners(place)
    return None if corners is None else Quadrilateral(corners, label, score)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic) or is_tensor(value):
        array = untensored(value)
        return array.item() if array.size == 1 else tuple(array.ravel().tolist())
    return value


def corner_names(box: Mapping[Any, Any]) -> tuple[str, ...] | None:
    """The keys under which a dict holds x0, y0, x1 and y1."""
    if "x3" in box:
        return None
    return next((names for names in _CORNER_NAMES if all(name in box for name in names)), None)


def as_box(value: Any) -> Box | None:
    """Four numbers as a tuple of floats, or None for anything else."""
    if not isinstance(value, tuple | list):
        value = untensored(value)
        if isinstance(value, np.ndarray) and value.shape in ((4,), (1, 4)):
            value = value.ravel().tolist()
        elif isinstance(value, Mapping) and (names := corner_names(value)):
            value = [value[name] for name in names]
        else:
            return None
    if len(value) != 4:
        return None
    x0, y0, x1, y1 = value
    if type(x0) is type(y0) is type(x1) is type(y1) is float:
        return x0, y0, x1, y1
    x0, y0, x1, y1 = corners = [_plain(number) for number in value]
    if all(type(number) in (int, float) for number in corners):
        return float(x0), float(y0), float(x1), float(y1)
    return None


def as_corners(value: Any) -> Corners | None:
    """Four (x, y) pairs, or a dict of x1 to y4, as floats; None for anything else."""
    if isinstance(value, Mapping) and all(name in value for name in FOUR_CORNERS):
        value = [(value[f"x{n}"], value[f"y{n}"]) for n in range(1, 5)]
    is_table = isinstance(value, list | tuple | np.ndarray) or is_tensor(value)
    if not is_table or _length(value) != 4 or any(_length(corner) != 2 for corner in value):
        return None
    corners = [(_plain(x), _plain(y)) for x, y in value]
    if all(type(number) in (int, float) for corner in corners for number in corner):
        return tuple((float(x), float(y)) for x, y in corners)
    return None


def field_of(item: Any, names: Sequence[str]) -> Any:
    keyed = isinstance(item, Mapping)
    for name in names:
        value = item.get(name) if keyed else getattr(item, name, None)
        if value is not None:
            return value
    return None


def as_detection(item: Any) -> Detection | None:
    """A Detection, or a dict or object with a `box` or `bbox`, as a Detection; else None."""
    if isinstance(item, Detection):
        return item
    if type(item) not in _NEVER_BOXES and (columns := _supervision_columns(item)):
        rows = _from_columns(columns) or []
        return rows[0] if len(rows) == 1 else None
    if type(item) in _NEVER_BOXES or (box := field_of(item, BOX_FIELDS)) is None:
        return None
    label = field_of(item, LABEL_FIELDS)
    score = _plain(field_of(item, _SCORE_FIELDS))
    return detection_at(box, label, score if isinstance(score, int | float) else None)


def _rows(column: Any) -> list[Any] | None:
    column = untensored(column)
    if isinstance(column, np.ndarray) and column.ndim:
        return list(column.tolist())
    return list(column) if isinstance(column, list | tuple) else None


def _is_supervision(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("supervision"), "Detections", ()))


def _supervision_columns(value: Any) -> dict[str, Any] | None:
    """Of a `supervision.Detections`, or of its fields as a stored run gives them back."""
    fields = vars(value) if _is_supervision(value) else value
    if not (isinstance(fields, dict) and "xyxy" in fields and "tracker_id" in fields):
        return None
    data = fields.get("data") or {}
    return {
        "boxes": data.get(TURNED_BOXES, fields["xyxy"]),
        "labels": data.get("class_name", fields.get("class_id")),
        "scores": fields.get("confidence"),
    }


def _from_columns(value: Any) -> list[Detection] | None:
    """The rows of a dict of parallel `boxes`, `labels` and `scores`."""
    value = _supervision_columns(value) or value
    if not isinstance(value, Mapping) or (rows := _rows(value.get("boxes"))) is None:
        return None
    boxes = [as_box(row) or as_corners(row) for row in rows]
    if None in boxes:
        return None
    columns = []
    # A list of "classes" with another length is the model's vocabulary.
    others = (name for name in _OTHER_LABEL_COLUMNS if _length(value.get(name)) == len(boxes))
    for name in ("labels" if "labels" in value else next(others, "labels"), "scores"):
        column = [None] * len(boxes) if value.get(name) is None else _rows(value[name])
        if column is None or len(column) != len(boxes):
            raise SetaError(f"'{name}' must hold one entry for each of the {len(boxes)} 'boxes'.")
        columns.append(column)
    return [found for row in zip(boxes, *columns, strict=True) if (found := detection_at(*row))]


def items_of(value: Any) -> list[Any]:
    """The items that `for_each` sees in a component's result."""
    if value is None:
        return []
    if isinstance(value, list):
        return list(value)
    if _is_supervision(value):
        # Rows of its own class keep their masks, data and tracker ids.
        return [value[row] for row in range(len(value))]
    detections = _from_columns(value)
    return [value] if detections is None else detections


def with_items(value: Any, clean: Any, pairs: Sequence[tuple[int, int]]) -> Any:
    """A copy of `value` in which item j is item i of `clean`, for each (i, j) of `pairs`."""
    if not pairs:
        return value
    if _is_supervision(value):
        return _with_supervision_rows(value, clean, pairs) if _is_supervision(clean) else value
    if _from_columns(value) is None:
        items, twins = items_of(value), items_of(clean)
        for i, j in pairs:
            items[j] = twins[i]
        return items if isinstance(value, list) else items[0]
    if _from_columns(clean) is None:
        return value
    merged = copy.copy(value) if isinstance(value, MutableMapping) else dict(value)
    sizes = len(value["boxes"]), len(clean["boxes"])
    for name, column in value.items():
        twin = clean.get(name)
        if (_length(column), _length(twin)) == sizes:
            merged[name] = _with_rows(column, twin, pairs)
    return merged


def _with_supervision_rows(value: Any, clean: Any, pairs: Sequence[tuple[int, int]]) -> Any:
    """`merge` needs rows with the same columns, and equal `metadata`, which belongs to no row."""
    rows = [replace(row, metadata={}) for row in items_of(value)]
    for i, j in pairs:
        own, twin = rows[j], clean[i]
        columns = {
            name: getattr(twin, name)
            for name in ("xyxy", "mask", "confidence", "class_id", "tracker_id")
            if getattr(own, name) is not None and getattr(twin, name) is not None
        }
        data = {name: twin.data.get(name, column) for name, column in own.data.items()}
        rows[j] = replace(own, **columns, data=data)
    return replace(type(value).merge(rows), metadata=value.metadata)


def _length(column: Any) -> int | None:
    axes = getattr(column, "ndim", None)
    return len(column) if axes or isinstance(column, list | tuple) else None


def _with_rows(column: Any, twin: Any, pairs: Sequence[tuple[int, int]]) -> Any:
    if isinstance(column, list | tuple):
        return type(column)(with_items(list(column), list(twin), pairs))
    if is_tensor(column):
        rows = column.detach().clone()
    else:
        # Widened, or a longer label would be cut short.
        rows = column.astype(np.result_type(column, np.asarray(twin)))
    for i, j in pairs:
        rows[j] = twin[i]
    return rows


def one_detection(item: Any) -> Detection | None:
    return as_detection(item) or detection_at(item)


def as_detections(value: Any) -> list[Detection] | None:
    """A detector's whole output as a list of Detections, or None if it is something else."""
    if value is None:
        return []
    # A flat list of four numbers is four items, not one box.
    if not isinstance(value, list) and (single := one_detection(value)):
        return [single]
    rows = _rows(value)
    if rows is None:
        return _from_columns(value)
    if len(rows) == 1 and (batch_of_one := _from_columns(rows[0])) is not None:
        return batch_of_one
    detections = []
    for row in rows:
        if (detection := one_detection(row)) is None:
            return None
        detections.append(detection)
    return detections

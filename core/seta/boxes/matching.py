"""How much two boxes overlap, and which box of one list is which of another."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from seta.boxes.detection import Box, Corners, Detection, Quadrilateral, one_detection

# Up to this many pairs of boxes, plain Python is quicker than NumPy.
_FEW_PAIRS = 100


def _same_box(a: Box, b: Box) -> bool:
    return a == b or all(p == q or (p != p and q != q) for p, q in zip(a, b, strict=True))


def same_labels(a: Detection, b: Detection) -> bool:
    return bool(a.label == b.label or (a.label != a.label and b.label != b.label))


def _iou(a: Box, b: Box) -> float:
    ax0, ay0, ax1, ay1 = a
    bx0, by0, bx1, by1 = b
    if ax1 < bx0 or bx1 < ax0 or ay1 < by0 or by1 < ay0:
        return float(_same_box(a, b)) if ax1 < ax0 or ay1 < ay0 else 0.0
    width, height = min(ax1, bx1) - max(ax0, bx0), min(ay1, by1) - max(ay0, by0)
    shared = width * height if width > 0 and height > 0 else 0.0
    union = (ax1 - ax0) * (ay1 - ay0) + (bx1 - bx0) * (by1 - by0) - shared
    if shared and 0 < union < math.inf and a != b:
        return shared / union
    return float(_same_box(a, b))


def _overlap(a: Detection, b: Detection) -> float:
    bounds = _iou(a.box, b.box)
    if not (bounds and (isinstance(a, Quadrilateral) or isinstance(b, Quadrilateral))):
        return bounds
    if not math.isfinite(sum(a.box) + sum(b.box)) or _outline(a) == _outline(b):
        return bounds
    first, second = _polygon(a), _polygon(b)
    shared = first.intersection(second).area
    # Rounded, so that the same corners in another order give exactly 1.
    return round(float(shared / (first.area + second.area - shared)), 12) if shared else 0.0


def _outline(found: Detection) -> Corners:
    x0, y0, x1, y1 = found.box
    upright = (x0, y0), (x1, y0), (x1, y1), (x0, y1)
    return found.corners if isinstance(found, Quadrilateral) else upright


def _polygon(found: Detection) -> Any:
    import shapely

    polygon = shapely.Polygon(_outline(found))
    # Corners that are listed row by row make its sides cross.
    return polygon if polygon.is_valid else polygon.convex_hull


def iou(a: Any, b: Any) -> float:
    """Intersection over union of two Detections or boxes. Identical boxes always give 1."""
    first, second = one_detection(a) or Detection(a), one_detection(b) or Detection(b)
    return _overlap(first, second)


def _nearby(clean: Sequence[Detection], perturbed: Sequence[Detection]) -> list[list[int]]:
    """For each clean box, the perturbed boxes whose IoU with it may be above 0."""
    a = np.array([detection.box for detection in clean])[:, None]
    b = np.array([detection.box for detection in perturbed])[None]
    apart = ((a[..., 2:] < b[..., :2]) | (b[..., 2:] < a[..., :2])).any(axis=2)
    inside_out = (a[..., 2:] < a[..., :2]).any(axis=2)
    return [np.flatnonzero(row).tolist() for row in np.atleast_2d(~apart | inside_out)]


def match(
    clean: Sequence[Detection], perturbed: Sequence[Detection], min_iou: float
) -> list[tuple[int, int]]:
    """The (clean index, perturbed index) of each object that persists, in clean order.

    Among pairs with an IoU of at least `min_iou`: the most matches, then the most equal labels,
    then the greatest total IoU.
    """
    if len(clean) == len(perturbed) and all(
        _overlap(a, b) == 1 and same_labels(a, b) for a, b in zip(clean, perturbed, strict=True)
    ):
        return [(index, index) for index in range(len(clean))]
    many = len(clean) * len(perturbed) > _FEW_PAIRS and min_iou > 0
    nearby = _nearby(clean, perturbed) if many else [range(len(perturbed))] * len(clean)
    # One more match outweighs all labels, and one more equal label outweighs all IoU.
    label_weight = min(len(clean), len(perturbed)) + 1
    weights: dict[int, dict[int, float]] = {}
    for i, a in enumerate(clean):
        for j in nearby[i]:
            if (overlap := _overlap(a, perturbed[j])) >= min_iou:
                weight = label_weight * (label_weight + same_labels(a, perturbed[j])) + overlap
                weights.setdefault(i, {})[j] = weight
    favourites = {i: max(row, key=row.__getitem__) for i, row in weights.items()}
    if len(set(favourites.values())) == len(favourites):
        return list(favourites.items())
    return _best_assignment(weights, (len(clean), len(perturbed)))


def _best_assignment(
    weights: Mapping[int, Mapping[int, float]], shape: tuple[int, int]
) -> list[tuple[int, int]]:
    from scipy.optimize import linear_sum_assignment

    table = np.zeros(shape)
    for i, row in weights.items():
        table[i, list(row)] = list(row.values())
    rows, columns = linear_sum_assignment(table, maximize=True)
    return [(i, j) for i, j in zip(rows.tolist(), columns.tolist(), strict=True) if table[i, j]]

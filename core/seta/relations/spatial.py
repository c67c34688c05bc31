"""Relations on boxes and masks."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seta.boxes.detection import OUT_OF_VIEW, Detection, as_detections, detection_at
from seta.boxes.matching import iou as overlap
from seta.boxes.matching import match, same_labels
from seta.errors import SetaError
from seta.relations.base import Criterion, Relation, checked
from seta.relations.building import arguments, build
from seta.relations.paths import Of, Unreadable
from seta.relations.reading import numeric_array

# The class of a mask's pixels that are NaN.
_NO_CLASS = np.iinfo(np.int64).min


def _detections(value: Any) -> list[Detection]:
    found = as_detections(value)
    if found is None and (single := detection_at(value)):
        found = [single]
    if found is None:
        raise Unreadable("Return seta.Detection(box, label, score) for each object, or use of=.")
    return [detection for detection in found if detection.box != OUT_OF_VIEW]


def refuse_inverted(found: Iterable[Detection]) -> None:
    for x0, y0, x1, y1 in (detection.box for detection in found):
        if x1 < x0 or y1 < y0:
            raise Unreadable(
                f"The box ({x0:g}, {y0:g}, {x1:g}, {y1:g}) ends before it starts. A box is "
                "(x0, y0, x1, y1), whereas OpenCV and COCO give (x, y, width, height). "
                "Convert those: of=lambda boxes: [(x, y, x + w, y + h) for x, y, w, h in boxes]"
            )


def _refuse_new_nan(clean: Sequence[Detection], perturbed: Sequence[Detection]) -> None:
    before, after = (sum(math.isnan(sum(d.box)) for d in found) for found in (clean, perturbed))
    if after > before:
        raise Unreadable("A box holds NaN.")


def _lowest_iou(clean: list[Detection], perturbed: list[Detection]) -> tuple[float]:
    _refuse_new_nan(clean, perturbed)
    if len(clean) != len(perturbed):
        return (math.nan,)
    return (min(map(overlap, clean, perturbed), default=1.0),)


def box_iou(at_least: float = 0.9, *, of: Of = None, name: str | None = None) -> Relation:
    """One box stays in place. Several are compared in order, and the worst one counts.

    Args:
        at_least: The lowest intersection over union.
        of: Picks the part to compare: a dotted path, an index or a function.
        name: What reports call the relation.

    Raises:
        SetaError: `at_least` is not from 0 to 1.

    Example:
        >>> relations.box_iou(0.8)((0, 0, 100, 100), (0, 0, 100, 90))
        True
    """
    threshold = checked("box_iou(at_least=)", at_least, 0, 1)
    criterion = Criterion("IoU", threshold, measured=True, code=arguments("at_least"))
    return build(
        "box_iou",
        [criterion],
        _detections,
        _lowest_iou,
        of,
        name,
        "boxes",
        check_clean=refuse_inverted,
    )


def detections(
    iou: float = 0.9,
    *,
    allow_missing: bool = False,
    match_iou: float = 0.5,
    of: Of = None,
    name: str | None = None,
) -> Relation:
    """No object is new or lost, and those that persist keep their place and label.

    Args:
        iou: The lowest intersection over union of an object's two boxes.
        allow_missing: Leave out the criterion on lost objects.
        match_iou: Boxes that overlap by this, or by `iou` if that is less, can be the same object.
        of: Picks the part to compare: a dotted path, an index or a function.
        name: What reports call the relation.

    Raises:
        SetaError: A threshold is not from 0 to 1.

    Example:
        >>> dog = seta.Detection((0, 0, 50, 50), "dog")
        >>> relations.detections()([dog], []), relations.detections(allow_missing=True)([dog], [])
        (False, True)
    """
    threshold = checked("detections(iou=)", iou, 0, 1)
    min_iou = checked("detections(match_iou=)", match_iou, 0, 1)
    if threshold > 0:
        min_iou = min(min_iou, threshold)
    if not isinstance(allow_missing, bool | np.bool_):
        raise SetaError("relations.detections(allow_missing=) must be True or False.")
    new = Criterion("new objects", 0, at_least=False, measured=True)
    lost = [] if allow_missing else [replace(new, name="lost objects")]
    code = arguments("iou", allow_missing=bool(allow_missing) or None, match_iou=match_iou)
    in_place = Criterion("IoU", threshold, measured=True, code=code)
    criteria = [new, *lost, in_place, Criterion("same labels")]

    def compare(clean: list[Detection], perturbed: list[Detection]) -> list[float]:
        _refuse_new_nan(clean, perturbed)
        pairs = [(clean[i], perturbed[j]) for i, j in match(clean, perturbed, min_iou)]
        return [
            float(len(perturbed) - len(pairs)),
            *([] if allow_missing else [float(len(clean) - len(pairs))]),
            min((overlap(a, b) for a, b in pairs), default=1.0),
            float(all(same_labels(a, b) for a, b in pairs)),
        ]

    relation = build(
        "detections", criteria, _detections, compare, of, name, "boxes", check_clean=refuse_inverted
    )
    return replace(relation, match_iou=min_iou)


def _classes(value: Any) -> NDArray[Any] | None:
    if value is None:
        return None
    mask = numeric_array(value)
    if mask is None or mask.dtype.kind == "c" or (mask.ndim == 0):
        raise Unreadable("A mask is an array with a class for each pixel; pick it with of=.")
    if mask.dtype.kind != "f":
        return mask
    known = np.isfinite(mask)
    mask = np.where(known, mask, 0)
    if mask.min(initial=0) >= 0 and mask.max(initial=0) <= 1:
        mask = mask > 0.5
    elif (mask % 1).any():
        raise Unreadable("It holds raw scores; make classes of them, as in of=lambda x: x > 0.")
    return np.where(known, mask.astype(np.int64), _NO_CLASS)


def _mean_iou(clean: NDArray[Any], perturbed: NDArray[Any]) -> float:
    """Over the classes in either mask, except class 0, the background."""
    counts: list[dict[int, int]] = []
    for pixels in (clean, perturbed, clean[clean == perturbed]):
        classes, sizes = np.unique(pixels[pixels != 0], return_counts=True)
        counts.append(dict(zip(classes.tolist(), sizes.tolist(), strict=True)))
    before, after, both = counts
    ious = [
        both.get(c, 0) / (before.get(c, 0) + after.get(c, 0) - both.get(c, 0))
        for c in before.keys() | after.keys()
    ]
    return math.fsum(ious) / len(ious) if ious else 1.0


def masks(
    *,
    iou: float | None = None,
    agreement: float | None = None,
    of: Of = None,
    name: str | None = None,
) -> Relation:
    """Binary masks or class maps overlap by `iou`, and agree on `agreement` of their pixels.

    Only the thresholds given are checked; with neither, `iou` is 0.9.

    Args:
        iou: The lowest mean IoU over the classes in either mask, without the background, 0.
        agreement: The lowest share of pixels whose class is unchanged.
        of: Picks the part to compare: a dotted path, an index or a function.
        name: What reports call the relation.

    Raises:
        SetaError: A threshold is not from 0 to 1.

    Example:
        >>> relations.masks(agreement=0.75)(np.array([[0, 1], [1, 1]]), np.array([[0, 1], [0, 1]]))
        True
    """
    if iou is None and agreement is None:
        iou = 0.9
    criteria = []
    if iou is not None:
        threshold, code = checked("masks(iou=)", iou, 0, 1), arguments("iou", agreement=agreement)
        criteria.append(Criterion("mask IoU", threshold, measured=True, code=code))
    if agreement is not None:
        threshold = checked("masks(agreement=)", agreement, 0, 1)
        code = arguments("agreement", iou=iou)
        criteria.append(Criterion("pixel agreement", threshold, measured=True, code=code))

    def compare(clean: NDArray[Any], perturbed: NDArray[Any]) -> list[float]:
        if clean.shape != perturbed.shape:
            raise Unreadable("The masks differ in shape.")
        differing = clean != perturbed
        if (perturbed[differing] == _NO_CLASS).any():
            raise Unreadable("A mask holds NaN.")
        values = [] if iou is None else [_mean_iou(clean, perturbed)]
        if agreement is not None:
            values.append((clean.size - int(differing.sum())) / clean.size if clean.size else 1.0)
        return values

    return build("masks", criteria, _classes, compare, of, name, "masks")

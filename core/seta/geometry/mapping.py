"""Moves outputs between frames, and makes a clean and a perturbed one comparable."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from seta.boxes.detection import OUT_OF_VIEW, Box, Corners, Detection
from seta.boxes.matching import match
from seta.geometry.frame import (
    Frame,
    Polygon,
    corners,
    half_planes,
    intersection,
    sides,
    signed_area,
)
from seta.geometry.points import Keypoints, PointMover
from seta.geometry.rewriting import Geometry, Rewriter, frame_by_frame

T = TypeVar("T")
# A turned or scaled image is resampled, which moves an edge by up to this many pixels.
_RESAMPLING = 1.0
# Boxes that overlap less than this in the clean frame are not taken for one object.
_SAME_OBJECT_IOU = 0.2


def move(
    value: Any,
    frame: Frame,
    kind: Geometry | None,
    *,
    clip: bool = False,
    keypoints: Keypoints | None = None,
) -> Any:
    """`value` with its boxes, points and masks mapped; the very same object if it holds none.

    Args:
        value: Any output. Detections, and fields named as boxes or points, are always mapped.
        frame: The map to apply.
        kind: Whether bare arrays and lists are "boxes", "masks" or "both".
        clip: Keeps boxes inside the image.
        keypoints: That field of a `relations.keypoints`, if the output has such a relation.

    Raises:
        SetaError: A field that has to move cannot be set.

    Example:
        >>> move({"box": (0, 0, 4, 4)}, Frame.flip(10, 10), None)
        {'box': (6, 0, 10, 4)}
    """
    if frame.offsets:
        steadily = partial(move, kind=kind, clip=clip, keypoints=keypoints)
        return frame_by_frame(value, len(frame.offsets), lambda one, i: steadily(one, frame.at(i)))

    def clipped(box: Box) -> Box:
        x0, y0, x1, y1 = np.clip(frame.box(box), 0, frame.new_size * 2).tolist()
        return x0, y0, x1, y1

    def moved_corners(old: Corners) -> Corners:
        new = frame.corners(old)
        return _drawn_into(new, corners((0, 0, *frame.new_size))) if clip else new

    box, mask = clipped if clip else frame.box, partial(_moved_mask, frame)
    return Rewriter(box, mask, moved_corners, PointMover(frame, keypoints)).whole(value, kind)


def comparable(
    clean: Any,
    perturbed: Any,
    frame: Frame,
    kind: Geometry | None,
    *,
    keypoints: Keypoints | None = None,
) -> tuple[Any, Any]:
    """Both outputs in the clean frame, limited to the region that both images show.

    Lists keep their length and order: a clean box outside that region becomes `OUT_OF_VIEW`.
    Masks are 0 outside it.

    Args:
        clean: The output on the clean image.
        perturbed: The output on the moved one.
        frame: The map from the first image to the second.
        kind: As for `move`.
        keypoints: As for `move`.

    Raises:
        SetaError: A field that has to move cannot be set.

    Example:
        >>> comparable([[0, 0, 4, 4]], [[6, 0, 10, 4]], Frame.flip(10, 10), "boxes")
        ([[0, 0, 4, 4]], [[0, 0, 4, 4]])
    """
    if frame.offsets:
        # Into the clean frame and back without the shake, which leaves what all frames share.
        for step in (frame.inverse(), frame.at(None)):
            perturbed = move(perturbed, step, kind, keypoints=keypoints)
        frame = frame.at(None)
    back = frame.inverse()
    whole = _boxes(clean, kind)
    before = [_visible(box, frame) or OUT_OF_VIEW for box in whole]
    # A box that lies wholly in the blank border stays, since it is a false detection.
    after = [_visible(box, back) or box for box in _boxes(perturbed, kind)]
    returned = [back.box(box) for box in after]
    if frame.turns or frame.scaled_to or before != whole:
        pairs = match([*map(Detection, before)], [*map(Detection, returned)], _SAME_OBJECT_IOU)
        for i, j in pairs:
            returned[j] = _allowing_for_shape(whole[i], before[i], after[j], frame)

    def mask_returned(mask: NDArray[Any]) -> NDArray[Any]:
        return _visible_mask(frame, _moved_mask(back, mask))

    def clean_mask(mask: NDArray[Any]) -> NDArray[Any]:
        # There and back, so that it loses the detail which a smaller image cannot hold.
        if frame.scaled_to and not frame.turns:
            return mask_returned(_moved_mask(frame, mask))
        return _visible_mask(frame, mask)

    for_clean = Rewriter(
        _in_turn(before),
        clean_mask,
        lambda old: _visible_corners(old, frame) or corners(OUT_OF_VIEW),
    )
    for_perturbed = Rewriter(
        _in_turn(returned),
        mask_returned,
        lambda old: _visible_corners(back.corners(old), frame) or back.corners(old),
        PointMover(back, keypoints),
    )
    return for_clean.whole(clean, kind), for_perturbed.whole(perturbed, kind)


def rewrite_points(output: Any, mover: PointMover) -> Any:
    return Rewriter(_as_it_is, _as_it_is, _as_it_is, mover).whole(output, None)


def survey_points(output: Any, frame: Frame, keypoints: Keypoints | None) -> PointMover:
    """What a mover notes on its way through `output`."""
    mover = PointMover(frame, keypoints)
    rewrite_points(output, mover)
    return mover


class Positions(NamedTuple):
    """The (x, y) of every point and corner in an output, and the (width, height) of each mask."""

    points: NDArray[Any]
    mask_sizes: list[tuple[int, int]]


def positions_in(
    output: Any, kind: Geometry | None, keypoints: Keypoints | None, frame: Frame
) -> Positions:
    places: list[Any] = [np.zeros((0, 2))]
    mask_sizes = []

    def note_place(place: T) -> T:
        places.append(place)
        return place

    def note_mask(mask: NDArray[Any]) -> NDArray[Any]:
        mask_sizes.append(_resolution(mask, frame))
        return mask

    mover = PointMover(frame, keypoints)
    Rewriter(note_place, note_mask, note_place, mover).whole(output, kind)
    points = np.concatenate([np.reshape(one, (-1, 2)) for one in (*places, *mover.found)])
    return Positions(points, mask_sizes)


def _as_it_is(value: T) -> T:
    return value


def _boxes(value: Any, kind: Geometry | None) -> list[Box]:
    found: list[Box] = []

    def note(box: Box) -> Box:
        found.append(box)
        return box

    Rewriter(note, _as_it_is, _as_it_is).rewrite(value, kind)
    return found


def _in_turn(boxes: Sequence[Box]) -> Callable[[Box], Box]:
    # Rounded, so that a box that went there and back equals one that stayed.
    remaining = ((round(a, 8), round(b, 8), round(c, 8), round(d, 8)) for a, b, c, d in boxes)
    return lambda _: next(remaining)


def _visible_corners(old: Corners, frame: Frame) -> Corners | None:
    """Four corners stay four, so those that the frame cuts off are drawn in to its border."""
    if not np.isfinite(old).all():
        return old
    return _drawn_into(old, frame.shown) if intersection(old, frame.shown) else None


def _drawn_into(points: Corners, region: Polygon) -> Corners:
    import shapely

    if not np.isfinite(points).all():
        return points
    lines = shapely.shortest_line(shapely.Polygon(region), shapely.points(points))
    nearest = shapely.get_coordinates(lines)[::2].round(8)
    return tuple((x, y) for x, y in nearest.tolist())


def _visible(box: Box, frame: Frame) -> Box | None:
    """The bounds of the part of `box` that the frame keeps in the image."""
    x0, y0, x1, y1 = box
    if not (math.isfinite(sum(box)) and x0 <= x1 and y0 <= y1):
        return box
    part = intersection(corners(box), frame.shown)
    if not part:
        return None
    xs, ys = zip(*part, strict=True)
    cut_to_a_line = (min(xs) == max(xs) and x0 < x1) or (min(ys) == max(ys) and y0 < y1)
    return None if cut_to_a_line else (min(xs), min(ys), max(xs), max(ys))


def _retreat(whole: Box, clean: Box, frame: Frame) -> tuple[float, float]:
    """How far the sides of a convex object's box can move inwards, in x and y, once it is cut.

    With a third of its width cut off, it can lose up to a third of its height at either end.
    """
    width, height = whole[2] - whole[0], whole[3] - whole[1]
    if not 0 < width * height < math.inf:
        return 0, 0
    if frame.turns:
        lost = 1 - abs(signed_area(intersection(corners(whole), frame.shown))) / (width * height)
        return lost * width, lost * height
    kept_width, kept_height = (clean[2] - clean[0]) / width, (clean[3] - clean[1]) / height
    return (1 - kept_height) * width, (1 - kept_width) * height


def _allowing_for_shape(whole: Box, clean: Box, seen: Box, frame: Frame) -> Box:
    """`seen` in the clean frame, without the difference that the object's shape could explain.

    A turned rectangle has a larger box than a turned ellipse or diamond. All that is known of the
    object is that it touches the four sides of `whole`, of which `clean` is the visible part.
    That bounds each side of its new box.
    """
    if max(clean) <= 1 and frame.scaled_to:
        return seen
    blur = _RESAMPLING if frame.turns or frame.scaled_to else 0
    retreat = _retreat(whole, clean, frame)
    turned = [frame.point(x, y) for x, y in corners(clean)]
    expected, unexplained = frame.box(clean), []
    for side, (axis, outward) in enumerate([(0, -1), (1, -1), (0, 1), (1, 1)]):
        reach = [(outward * p[axis], outward * q[axis]) for p, q in sides(turned)]
        edge = frame.new_size[axis] if outward > 0 else 0
        least = min(max(map(min, reach)), edge) - blur - retreat[axis]
        most = max(map(max, reach)) + blur
        actual = outward * seen[side]
        unexplained.append(outward * (actual - min(max(actual, least), most)))
    if not any(unexplained):
        return clean
    x0, y0, x1, y1 = (a + b for a, b in zip(expected, unexplained, strict=True))
    return frame.inverse().box((x0, y0, x1, y1))


def _channels_last(mask: NDArray[Any], frame: Frame) -> bool:
    if mask.ndim != 3 or mask.shape[1:] == (frame.height, frame.width):
        return False
    return mask.shape[:2] == (frame.height, frame.width) or mask.shape[2] <= 4 < mask.shape[0]


def _resolution(mask: NDArray[Any], frame: Frame) -> tuple[int, int]:
    """Its (columns, rows). A mask covers the image, at any resolution."""
    rows, columns = mask.shape[:2] if _channels_last(mask, frame) else mask.shape[-2:]
    return columns, rows


def _centres(resolution: tuple[int, int], size: tuple[int, int]) -> tuple[Any, Any]:
    """The coordinates of a mask's pixels in an image of `size`."""
    x, y = ((np.arange(n) + 0.5) * (side / n) for n, side in zip(resolution, size, strict=True))
    return x[None, :], y[:, None]


def _blanked(mask: NDArray[Any], keep: NDArray[Any], channels_last: bool) -> NDArray[Any]:
    return np.where(keep[..., None] if channels_last else keep, mask, np.zeros((), mask.dtype))


def _moved_mask(frame: Frame, mask: NDArray[Any]) -> NDArray[Any]:
    """A mask as large as the first image comes out as large as the second."""
    columns, rows = resolution = _resolution(mask, frame)
    if resolution == (frame.width, frame.height):
        resolution = frame.new_size
    x, y = frame.inverse().point(*_centres(resolution, frame.new_size))
    column = np.floor(x * (columns / frame.width)).astype(np.intp)
    row = np.floor(y * (rows / frame.height)).astype(np.intp)
    inside = (column >= 0) & (column < columns) & (row >= 0) & (row < rows)
    row, column = row.clip(0, rows - 1), column.clip(0, columns - 1)
    channels_last = _channels_last(mask, frame)
    moved = mask[row, column] if channels_last else mask[..., row, column]
    return _blanked(moved, inside, channels_last)


def _visible_mask(frame: Frame, mask: NDArray[Any]) -> NDArray[Any]:
    x, y = _centres(_resolution(mask, frame), (frame.width, frame.height))
    # A mask's pixel counts only if all of it is shown.
    half_width, half_height = frame.width / x.size / 2, frame.height / y.size / 2
    margin = (_RESAMPLING if frame.turns else 0) - 1e-6
    keep = np.ones((y.size, x.size), bool)
    for a, b, c in half_planes(frame.shown):
        keep &= a * x + c - abs(a) * half_width - abs(b) * half_height - margin >= -b * y
    return _blanked(mask, keep, _channels_last(mask, frame))

"""Keypoints, polygons and single points, in the forms that models return, and moving them."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seta.geometry.forms import nest_like, replaced, sequence_like
from seta.geometry.frame import Frame, half_planes
from seta.usercode.fields import fields_of
from seta.usercode.tensors import untensored

_KEYPOINTS = re.compile(r"(.*_)?(key_?points|kpts|kps|landmarks|joints)")
_OUTLINES = re.compile(r"(.*_)?(polygons?|polys?|contours?|vertices|corners)")
# These often hold other things, which are left alone.
_PERHAPS = re.compile(r"points?|cent(er|re|roid)s?|segments|segmentation")
_PER_POINT = re.compile("score|conf|vis")
_SIDE = re.compile("left|right|Left|Right|LEFT|RIGHT")
_OTHER_SIDE = {
    case(a): case(b)
    for a, b in (("left", "right"), ("right", "left"))
    for case in (str.lower, str.title, str.upper)
}


@dataclass(frozen=True)
class Keypoints:
    """Says that an output is, or holds, keypoints. In a mirror, point i is point `flip_idx[i]`."""

    flip_idx: tuple[int, ...] | None = None


@dataclass(frozen=True)
class _Points:
    """`table` is ...×K×2, or ×3 with a score or depth. `rebuild(table, order)` is the old form."""

    table: NDArray[Any]
    rebuild: Callable[[NDArray[Any], Sequence[int]], Any]
    names: Sequence[Any] = ()


def is_point_field(name: Any) -> bool:
    name = str(name).lower()
    return any(names.fullmatch(name) for names in (_KEYPOINTS, _OUTLINES, _PERHAPS))


def holds_points(name: Any, value: Any) -> bool:
    """A field called "segmentation" may as well hold a mask."""
    return is_point_field(name) and _are_points(value, str(name).lower())


def _are_points(value: Any, name: str) -> bool:
    if _read(value, name):
        return True
    return _is_list(value) and bool(value) and all(_are_points(one, name) for one in value)


@dataclass
class PointMover:
    """Maps points, and notes what it met. Each obstacle is a sentence with a remedy."""

    frame: Frame
    declared: Keypoints | None = None
    # Each set of points as it was, K×2, with NaN for those that the model did not find.
    found: list[NDArray[Any]] = field(default_factory=list)
    unread: str | None = None
    unpaired: str | None = None
    unordered: str | None = None
    met_a_field: bool = False
    _order: Sequence[int] = ()

    def are_bare(self, output: Any) -> bool:
        """Whether the whole output is the keypoints that a relation speaks of."""
        has_fields = any(map(is_point_field, fields_of(output) or ()))
        return bool(self.declared) and not has_fields and _are_points(output, "keypoints")

    def changes(self, fields: Mapping[Any, Any]) -> dict[Any, Any]:
        changes = {}
        for name, old in fields.items():
            lowered = str(name).lower()
            self.met_a_field |= is_point_field(name)
            if holds_points(name, old):
                changes[name] = self.moved(old, lowered)
                changes |= self._scores_swapped(fields, old)
            elif (_KEYPOINTS.fullmatch(lowered) or _OUTLINES.fullmatch(lowered)) and _may_be(old):
                changes[name] = self.not_understood(old, lowered)
        return {name: new for name, new in changes.items() if new is not fields[name]}

    def not_understood(self, value: Any, name: str) -> Any:
        shape = getattr(value, "shape", None)
        what = type(value).__name__ + (f" of shape {tuple(shape)}" if shape else "")
        self.unread = (
            f"The {what} in '{name}' is not understood. Return rows of (x, y) or (x, y, score)."
        )
        return value

    @property
    def loses_a_point(self) -> bool:
        """Whether one that lay in the first image is not in the second."""
        x, y = np.concatenate([np.zeros((0, 2)), *self.found]).T
        inside = (x >= 0) & (x <= self.frame.width) & (y >= 0) & (y <= self.frame.height)
        planes = half_planes(self.frame.shown)
        return any(((a * x + b * y + c < -1e-6) & inside).any() for a, b, c in planes)

    def moved(self, value: Any, name: str) -> Any:
        points = _read(value, name)
        if points is None:
            return sequence_like(value, [self.moved(one, name) for one in value])
        table, self._order = points.table.astype(float), ()
        xy, are_keypoints = table[..., :2], bool(_KEYPOINTS.fullmatch(name))
        # Pose models put a point that they did not find at (0, 0) or (-1, -1).
        absent = are_keypoints & (
            (xy == 0).all(-1, keepdims=True) | (xy == -1).all(-1, keepdims=True)
        )
        if table.size:
            self.found += list(np.where(absent, np.nan, xy).reshape(-1, *xy.shape[-2:]))
        known = xy[np.isfinite(xy)]
        if (known % 1).any() and np.abs(known).max() < 2:
            self.unread = f"'{name}' holds fractions of the image. Return pixels."
            return value
        # Whole numbers count pixels, whose centres are what a mirror maps.
        half = 0.5 * (points.table.dtype.kind in "iu")
        moved = np.stack(self.frame.point(xy[..., 0] + half, xy[..., 1] + half), axis=-1) - half
        table[..., :2] = np.where(absent, xy, moved)
        count = table.shape[-2]
        if self.frame.mirrors and count > 1 and table.size:
            self._order = self._mirrored_order(points, name, are_keypoints)
        order = list(self._order or range(count))
        return points.rebuild(table[..., order, :], order)

    def _mirrored_order(self, points: _Points, name: str, are_keypoints: bool) -> Sequence[int]:
        count, names = points.table.shape[-2], list(map(str, points.names))
        flip_idx = self.declared and self.declared.flip_idx
        twins = [_SIDE.sub(lambda side: _OTHER_SIDE[side[0]], one) for one in names]
        if flip_idx and len(flip_idx) == count and not _OUTLINES.fullmatch(name):
            return flip_idx
        if twins != names and sorted(twins) == sorted(names):
            return [names.index(twin) for twin in twins]
        if are_keypoints:
            self.unpaired = (
                f"A flip swaps left and right among the {count} points of '{name}'. Say how, with "
                "relations.keypoints(flip_idx=), or leave out the flip."
            )
        else:
            self.unordered = f"A flip changes the order of the points of '{name}'. Leave it out."
        return ()

    def _scores_swapped(self, fields: Mapping[Any, Any], points: Any) -> dict[Any, Any]:
        """Scores that stand beside the points, one for each, change sides with them."""
        if not self._order or (table := _numbers(points)) is None:
            return {}
        return {
            name: nest_like(column, scores[..., list(self._order)])
            for name, column in fields.items()
            if _PER_POINT.search(str(name).lower())
            and (scores := _numbers(column)) is not None
            and scores.shape == table.shape[:-1]
        }


class PointEraser(PointMover):
    """Puts None wherever there are, or may be, points."""

    def moved(self, value: Any, name: str) -> None:
        return None

    not_understood = moved


def _read(value: Any, name: str) -> _Points | None:
    if (array := _numbers(value)) is not None:
        table = _as_table(array, name)
        return None if table is None else _Points(table, lambda new, _: nest_like(value, new))
    fields = fields_of(value) or {}
    if "x" in fields and "y" in fields:
        return _from_columns(value, fields)
    return _from_items(value, fields, name) if fields or (_is_list(value) and value) else None


def _as_table(array: NDArray[Any], name: str) -> NDArray[Any] | None:
    are_keypoints = _KEYPOINTS.fullmatch(name)
    if not array.ndim:
        return None
    if array.shape[-1] == 2 or (array.shape[-1] == 3 and are_keypoints):
        # OpenCV's contours are K×1×2.
        is_contour = array.ndim == 3 and array.shape[1] == 1 and _OUTLINES.fullmatch(name)
        return array[:, 0] if is_contour else np.atleast_2d(array)
    # COCO lists keypoints as x, y, visibility, x, ... and polygons as x, y, x, ...
    size = array.size if array.ndim == 1 else 0
    if size and are_keypoints and size % 3 == 0:
        return array.reshape(-1, 3) if size % 2 or array[2::3].max() <= 2 else None
    is_outline = _OUTLINES.fullmatch(name) or name == "segmentation"
    is_flat = size >= 6 and size % 2 == 0 and (are_keypoints or is_outline) and array.max() > 1
    return array.reshape(-1, 2) if is_flat else None


def _from_columns(value: Any, fields: Mapping[Any, Any]) -> _Points | None:
    """A record whose `x` and `y` are one number each, or one for each point."""
    x, y = _numbers(fields["x"]), _numbers(fields["y"])
    if x is None or y is None or x.shape != y.shape or x.ndim > 1:
        return None

    def rebuild(table: NDArray[Any], order: Sequence[int]) -> Any:
        columns = {name: _numbers(column) for name, column in fields.items()}
        new = {
            k: c[list(order)] for k, c in columns.items() if c is not None and c.shape == (x.size,)
        }
        new |= {"x": table[:, 0], "y": table[:, 1]}
        return replaced(
            value, {k: nest_like(fields[k], c) if c.size else fields[k] for k, c in new.items()}
        )

    return _Points(np.stack([x, y], axis=-1).reshape(-1, 2), rebuild)


def _from_items(value: Any, fields: Mapping[Any, Any], name: str) -> _Points | None:
    """Single points, in a list or by their names."""
    items = list(fields.values() if fields else value)
    # {"xs": [3, 4], "ys": [5, 6]} is no pair of points.
    if any(_PER_POINT.search(key) or key in ("xs", "ys") for key in map(str, fields)):
        return None
    singles = [one for item in items if (one := _read(item, name)) and one.table.shape[:-1] == (1,)]
    if len(singles) < len(items):
        return None
    parts = [fields_of(item) or {} for item in items]

    def rebuild(table: NDArray[Any], order: Sequence[int]) -> Any:
        new = []
        for place, source in enumerate(order):
            row = singles[source].table.astype(float)
            row[0, :2] = table[place]
            point = singles[source].rebuild(row, [0])
            # A point's name stays in its place, while its position and score change sides.
            names = {key: part for key, part in parts[place].items() if isinstance(part, str)}
            new.append(replaced(point, names) if names else point)
        if fields:
            return replaced(value, dict(zip(fields, new, strict=True)))
        return sequence_like(value, new)

    names = list(fields) or [part.get("name", part.get("label")) for part in parts]
    return _Points(np.concatenate([single.table[:, :2] for single in singles]), rebuild, names)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple)


def _numbers(value: Any) -> NDArray[Any] | None:
    value = untensored(value)
    if _is_list(value):
        rows = [row for item in value if (row := _numbers(item)) is not None]
        is_regular = len(rows) == len(value) and len({row.shape for row in rows}) <= 1
        return np.array(rows) if is_regular else None
    array = np.asarray(value) if isinstance(value, Real | np.ndarray) else None
    return array if array is not None and array.dtype.kind in "iuf" else None


def _may_be(value: Any) -> bool:
    """Unlike a count of keypoints, or the key points of a text."""
    if _is_list(value):
        return any(isinstance(item, Real) or _may_be(item) for item in value)
    is_empty = 0 in getattr(value, "shape", ()) or (isinstance(value, Mapping) and not value)
    return not (is_empty or value is None or isinstance(value, str | Real))

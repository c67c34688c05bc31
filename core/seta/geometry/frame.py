"""Where a geometric perturbation put an image's pixels."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seta.boxes.detection import Box
from seta.errors import SetaError

Point = tuple[float, float]
Polygon = tuple[Point, ...]
# Its centre, and the squares of its half-width and half-height.
Ellipse = tuple[float, ...]
# The camera's distance from a slanted image, in lengths of the side that slants.
_DISTANCE = 1.5
_MOST_ROUNDS = 50


@dataclass(frozen=True)
class Frame:
    """The map (x, y) → (ax + by + c, dx + ey + f) from an image of `width` × `height` to another.

    Coordinates are continuous: the top left pixel covers (0, 0) to (1, 1). With a `tilt` (g, h),
    both are divided by gx + hy + 1, which makes the map a homography.
    """

    matrix: tuple[float, float, float, float, float, float]
    width: int
    height: int
    # Turning a box either way widens it, so a frame must know when it is undoing a turn.
    undoes: bool = False
    # What is left of the first image after a chain, each step of which may cut some off.
    kept: Polygon | None = None
    # The second image's (width, height), if it has another size.
    scaled_to: tuple[int, int] | None = None
    # In a shaken clip, how far right and down each of its frames is moved besides.
    offsets: tuple[Point, ...] = ()
    tilt: Point | None = None

    @classmethod
    def flip(cls, width: int, height: int) -> Frame:
        return cls((-1, 0, width, 0, 1, 0), width, height)

    @classmethod
    def shift(cls, width: int, height: int, right: float, down: float) -> Frame:
        return cls((1, 0, right, 0, 1, down), width, height)

    @classmethod
    def rotation(cls, width: int, height: int, degrees: float) -> Frame:
        """Clockwise, about the centre."""
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        x, y = width / 2, height / 2
        matrix = (cos, -sin, x - cos * x + sin * y, sin, cos, y - sin * x - cos * y)
        return cls(matrix, width, height)

    @classmethod
    def perspective(cls, width: int, height: int, degrees: float, is_sideways: bool) -> Frame:
        """The image slanted about a middle line, and shrunk so that its near side still fits."""
        axis, sine = int(not is_sideways), math.sin(math.radians(degrees))
        slant = np.eye(3)
        slant[axis, axis] = math.cos(math.radians(degrees))
        slant[2, axis] = sine / (_DISTANCE * (width, height)[axis])
        slant[:2] *= 1 - abs(sine) / (2 * _DISTANCE)
        there, back = (cls.shift(1, 1, way * width / 2, way * height / 2)._rows for way in (-1, 1))
        return cls.shift(width, height, 0, 0)._with_rows(_product(back, _product(slant, there)))

    @classmethod
    def scale(cls, width: int, height: int, new_width: int, new_height: int) -> Frame:
        matrix = (new_width / width, 0, 0, 0, new_height / height, 0)
        return cls(matrix, width, height, scaled_to=(new_width, new_height))

    @property
    def new_size(self) -> tuple[int, int]:
        return self.scaled_to or (self.width, self.height)

    @property
    def turns(self) -> bool:
        """Whether an upright box does not stay one."""
        return self.tilt is not None or abs(self.matrix[1]) + abs(self.matrix[3]) > 1e-12

    @property
    def mirrors(self) -> bool:
        return bool(np.linalg.det(self._rows) < 0)

    @property
    def _rows(self) -> NDArray[np.float64]:
        return np.reshape([*self.matrix, *(self.tilt or (0, 0)), 1.0], (3, 3))

    def _with_rows(self, rows: NDArray[np.float64]) -> Frame:
        a, b, c, d, e, f, g, h, _ = (rows / rows[2, 2]).ravel().tolist()
        return replace(self, matrix=(a, b, c, d, e, f), tilt=(g, h))

    def corners(self, corners: Polygon) -> Polygon:
        """Four corners. Top left and top right stay first, as readers crop by that order."""
        a, b, c, d = self._polygon(corners)
        return (b, a, d, c) if self.mirrors else (a, b, c, d)

    def at(self, index: int | None) -> Frame:
        """The map of one frame of a clip; with None, the part that all of them share."""
        if not self.offsets:
            return self
        right, down = (0, 0) if index is None else self.offsets[index]
        a, b, c, d, e, f = self.matrix
        return replace(self, matrix=(a, b, c + right, d, e, f + down), kept=None, offsets=())

    def point(self, x: Any, y: Any) -> tuple[Any, Any]:
        """Maps one point, or arrays of them."""
        a, b, c, d, e, f = self.matrix
        if self.tilt:
            depth = self.tilt[0] * x + self.tilt[1] * y + 1
            return (a * x + b * y + c) / depth, (d * x + e * y + f) / depth
        return a * x + b * y + c, d * x + e * y + f

    def box(self, box: Box) -> Box:
        """Exact without a turn; with one, the box of the ellipse that `box` encloses."""
        if self.scaled_to and 0 <= min(box) <= max(box) <= 1:
            return box  # In fractions of the image, which scaling keeps.
        if self.tilt:
            return self._slanted_box(box)
        x0, y0, x1, y1 = box
        a, b, c, d, e, f = self.matrix
        if not self.turns:
            left, right = (x0, x1) if a > 0 else (x1, x0)
            top, bottom = (y0, y1) if e > 0 else (y1, y0)
            return a * left + c, e * top + f, a * right + c, e * bottom + f
        across, down = (x1 - x0) * (x1 - x0) / 4, (y1 - y0) * (y1 - y0) / 4
        # Squared half-sides map linearly, which is why this can be undone (except near 45°).
        scale = (a * e - b * d) ** 2
        determinant = ((a * e) ** 2 - (b * d) ** 2) / scale
        sign, divisor = (-1, determinant) if self.undoes and abs(determinant) > 0.1 else (1, 1)
        half_width = math.sqrt(max((a * a * across + sign * b * b * down) / divisor, 0))
        half_height = math.sqrt(max((sign * d * d * across + e * e * down) / divisor, 0))
        x, y = self.point((x0 + x1) / 2, (y0 + y1) / 2)
        return x - half_width, y - half_height, x + half_width, y + half_height

    def _slanted_box(self, box: Box) -> Box:
        x0, y0, x1, y1 = box
        given = ((x0 + x1) / 2, (y0 + y1) / 2, (x1 - x0) * (x1 - x0) / 4, (y1 - y0) * (y1 - y0) / 4)
        first = found = self._ellipse(given)
        if self.undoes:
            # The ellipse that the forward map takes to `given`, by correcting for each round trip.
            forward = self.inverse()
            for _ in range(_MOST_ROUNDS):
                returned = self._ellipse(forward._ellipse(found))
                found = tuple(a + b - c for a, b, c in zip(found, first, returned, strict=True))
                if not math.dist(first, returned) > 1e-10:
                    break
        if not math.isfinite(sum(found)):
            return box
        x, y, half_width, half_height = *found[:2], *(math.sqrt(max(one, 0)) for one in found[2:])
        return x - half_width, y - half_height, x + half_width, y + half_height

    def _ellipse(self, upright: Ellipse) -> Ellipse:
        """The upright ellipse with the same box as the mapped one; NaN if it meets the horizon."""
        x, y, across, down = upright
        g, h = self.tilt or (0, 0)
        depth = g * x + h * y + 1
        scale = depth * depth - g * g * across - h * h * down
        if not (scale > 0 and depth > 0):
            return (math.nan,) * 4
        centres, squares = [], []
        # The dual conic gives the tangents along each axis, here counted from the mapped centre.
        for centre, (a, b) in zip(
            self.point(x, y), (self.matrix[:2], self.matrix[3:5]), strict=True
        ):
            a, b = a - centre * g, b - centre * h
            off_centre = -(a * g * across + b * h * down) / scale
            centres.append(centre + off_centre)
            squares.append(off_centre * off_centre + (a * a * across + b * b * down) / scale)
        return (*centres, *squares)

    @cached_property
    def shown(self) -> Polygon:
        """The part of the first image that the second one shows."""
        if self.kept is not None:
            return self.kept
        whole = corners((0, 0, self.width, self.height))
        return intersection(whole, self.inverse()._polygon(corners((0, 0, *self.new_size))))

    def _polygon(self, polygon: Polygon) -> Polygon:
        return tuple(self.point(x, y) for x, y in polygon)

    def inverse(self) -> Frame:
        a, b, c, d, e, f = self.matrix
        det = a * e - b * d
        a, b, d, e = e / det, -b / det, -d / det, a / det
        matrix = (a, b, -a * c - b * f, d, e, -d * c - e * f)
        offsets = tuple((-a * x - b * y, -d * x - e * y) for x, y in self.offsets)
        kept = None if self.kept is None else self._polygon(self.kept)
        scaled_to = self.scaled_to and (self.width, self.height)
        back = Frame(matrix, *self.new_size, not self.undoes, kept, scaled_to, offsets)
        return back._with_rows(_adjugate(self._rows)) if self.tilt else back

    def then(self, other: Frame) -> Frame:
        """This map followed by `other`."""
        if self.new_size != (other.width, other.height):
            raise SetaError("An image changed its size between two geometric perturbations.")
        a, b, c, d, e, f = self.matrix
        p, q, _, s, t, _ = other.matrix
        both = zip_longest(self.offsets, other.offsets, fillvalue=(0, 0))
        offsets = tuple((p * x + q * y + u, s * x + t * y + v) for (x, y), (u, v) in both)
        x, y = other.point(c, f)
        matrix = (p * a + q * d, p * b + q * e, x, s * a + t * d, s * b + t * e, y)
        kept = intersection(self.shown, self.inverse()._polygon(other.shown))
        undoes, scaled_to = self.undoes and other.undoes, other.scaled_to or self.scaled_to
        joined = Frame(matrix, self.width, self.height, undoes, kept, scaled_to, offsets)
        if not (self.tilt or other.tilt):
            return joined
        if offsets:
            raise SetaError("Boxes cannot follow a slant and a shake at once. Use one of them.")
        return joined._with_rows(_product(other._rows, self._rows))

    def to_json(self) -> dict[str, Any]:
        """Plain data for `json.dumps`."""
        return {
            "matrix": list(self.matrix),
            "width": self.width,
            "height": self.height,
            "undoes": self.undoes,
            "kept": None if self.kept is None else [list(point) for point in self.kept],
        } | {
            name: list(rare)
            for name in ("scaled_to", "offsets", "tilt")
            if (rare := getattr(self, name))
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Frame:
        kept = None if data["kept"] is None else tuple((x, y) for x, y in data["kept"])
        size, scaled_to = (data["width"], data["height"]), tuple(data.get("scaled_to", ())) or None
        offsets = tuple((x, y) for x, y in data.get("offsets", ()))
        tilt = tuple(data.get("tilt", ())) or None
        return cls(tuple(data["matrix"]), *size, data["undoes"], kept, scaled_to, offsets, tilt)


def _product(left: NDArray[np.float64], right: NDArray[np.float64]) -> NDArray[np.float64]:
    """Without BLAS, whose rounding varies with the CPU: stored runs make their images again."""
    return np.asarray((left[:, :, None] * right).sum(axis=1))


def _adjugate(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """The inverse, up to a factor."""
    return np.cross(rows[[1, 2, 0]], rows[[2, 0, 1]]).T


def corners(box: Box) -> Polygon:
    x0, y0, x1, y1 = box
    return (x0, y0), (x1, y0), (x1, y1), (x0, y1)


def sides(polygon: Sequence[Point]) -> Iterator[tuple[Point, Point]]:
    return zip(polygon, [*polygon[1:], *polygon[:1]], strict=True)


def signed_area(polygon: Polygon) -> float:
    return sum(x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in sides(polygon)) / 2


def half_planes(convex: Polygon) -> list[tuple[float, float, float]]:
    """Each side as (a, b, c), where ax + by + c is the distance from it, positive inside."""
    area = signed_area(convex)
    if abs(area) < 1e-9:
        return [(0, 0, -1)]
    planes = []
    for (x0, y0), (x1, y1) in sides(convex):
        length = math.copysign(math.hypot(x1 - x0, y1 - y0), area)
        if abs(length) > 1e-9:
            a, b = (y0 - y1) / length, (x1 - x0) / length
            planes.append((a, b, -a * x0 - b * y0))
    return planes


def intersection(polygon: Polygon, convex: Polygon) -> Polygon:
    """Sutherland–Hodgman clipping."""
    for a, b, c in half_planes(convex):
        inside = []
        for (x0, y0), (x1, y1) in sides(polygon):
            start, end = a * x0 + b * y0 + c, a * x1 + b * y1 + c
            if start >= 0:
                inside.append((x0, y0))
            if start * end < 0:
                part = start / (start - end)
                # Rounded, so that a cut along a row or column of pixels is exact.
                inside.append((round(x0 + part * (x1 - x0), 9), round(y0 + part * (y1 - y0), 9)))
        polygon = tuple(inside)
    return polygon

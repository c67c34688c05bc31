"""Positions that count from the corner of a crop, which a map of the whole image would spoil."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from seta.boxes.detection import as_box, as_detection
from seta.geometry import Frame
from seta.geometry.mapping import Positions, positions_in
from seta.kinds import is_image
from seta.pipelines.plan import Component
from seta.relations.points import declared_keypoints
from seta.tracing.trace import Call

Size = tuple[float, float]
# A crop is cut at whole pixels, and a model may reach a little past its edge.
_ROUNDING = 2
_SAME_PROPORTIONS = 0.02


def counts_from_its_crop(
    component: Component, calls: Iterable[Call], sample: Any, frame: Frame
) -> bool:
    """Whether every clean call that was given a crop or a box answers within the size of that."""
    keypoints = declared_keypoints(component.declared.relations)
    fitting = []
    for call in calls:
        crops, others = _regions(call, sample, frame)
        if crops or others:
            found = positions_in(call.result.output.obj, component.geometry, keypoints, frame)
            if len(found.points):
                fitting.append(any(_points_fit(found, size) for size in (*crops, *others)))
            elif found.mask_sizes and crops:
                fitting.append(not all(_covers_the_image(s, frame) for s in found.mask_sizes))
    return bool(fitting) and all(fitting)


def _regions(call: Call, sample: Any, frame: Frame) -> tuple[list[Size], list[Size]]:
    """The sizes of its boxes and crops, and of images that may be the whole one, resized."""
    crops: list[Size] = []
    others: list[Size] = []
    for value in (one.obj for one in call.inputs.values()):
        if is_image(value):
            size = value.shape[1], value.shape[0]
            if size != (frame.width, frame.height):
                (crops if _is_cut_from(value, sample) else others).append(size)
        elif box := (found.box if (found := as_detection(value)) else as_box(value)):
            x0, y0, x1, y1 = box
            # At the image's corner, both ways of counting agree.
            if max(x0, y0) > _ROUNDING:
                crops.append((x1 - x0, y1 - y0))
    return crops, others


def _is_cut_from(image: Any, sample: Any) -> bool:
    if not is_image(sample) or not np.less_equal(image.shape, sample.shape).all():
        return False
    pixels, height = sample.tobytes(), len(image)
    return all(image[height * quarter // 4].tobytes() in pixels for quarter in range(4))


def _points_fit(found: Positions, size: Size) -> bool:
    return not (found.points > np.add(size, _ROUNDING)).any()


def _covers_the_image(size: Size, frame: Frame) -> bool:
    return abs(size[0] * frame.height / (size[1] * frame.width) - 1) < _SAME_PROPORTIONS

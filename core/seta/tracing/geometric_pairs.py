"""Whether a pair under a flip, turn or shift can be judged, and where its boxes and points are."""

import math
from typing import Any

import numpy as np

from seta.boxes.detection import OUT_OF_VIEW, Detection, as_detections
from seta.geometry import Frame, comparable, move
from seta.geometry.mapping import survey_points
from seta.kinds import RECORD, is_image, kind_of
from seta.pipelines.plan import Component
from seta.relations.base import Relation
from seta.relations.points import declared_keypoints, reads_points
from seta.relations.reading import numeric_array, same
from seta.store.records import OUT_OF_FRAME, RELATION_ERROR
from seta.tracing.context import Context
from seta.tracing.crops import counts_from_its_crop
from seta.tracing.trace import Unscored
from seta.usercode.fields import fields_of
from seta.usercode.tensors import is_tensor
from seta.values.copying import isolated
from seta.values.recognition import is_pil_image

UNPICKABLE = object()
# Whole numbers are rounded when they are mapped.
_ROUNDING = 1.0
# Rows of boxes are narrower than this.
_SMALLEST_SIDE = 8
# A smaller part of a mask is noise, which real segmenters leave along every border.
_SPECK = 0.0005


def picked(relation: Relation, output: Any) -> Any:
    """The part of `output` that a relation on boxes, points or masks compares."""
    if relation.part is None:
        return output
    try:
        return relation.part[0](isolated(output) if relation.users_code else output)
    except Exception:
        return UNPICKABLE


def holds_pixels(value: Any) -> bool:
    """An image or a feature map, alone or in a list or record."""
    if is_tensor(value) or isinstance(value, np.ndarray):
        return sum(side >= _SMALLEST_SIDE for side in value.shape) >= 2
    if (fields := fields_of(value)) is not None:
        value = list(fields.values())
    return any(map(holds_pixels, value)) if isinstance(value, list | tuple) else is_pil_image(value)


def require_known_size(context: Context) -> None:
    """Refuses a crop or a border, after which nothing says where a box or a mask belongs."""
    placing = [
        component.name
        for component in context.plan.components.values()
        if component.geometry or declared_keypoints(component.declared.relations)
    ]
    if not placing or context.sample is context.subject.value:
        return
    frame, sizes = context.frame, map(_sizes, (context.subject.value.obj, context.sample.obj))
    for before, after in zip(*sizes, strict=False):
        is_mapped = frame and (before, after) == ((frame.width, frame.height), frame.new_size)
        if not (is_mapped or (before == after and not frame)):
            raise Unscored(
                OUT_OF_FRAME,
                f"The perturbation turned {before[0]}×{before[1]} pixels into "
                f"{after[0]}×{after[1]} otherwise than by scaling, so the positions that "
                f"'{placing[0]}' gives cannot be compared",
            )


def _sizes(sample: Any) -> list[tuple[int, int]]:
    """The (width, height) of an image, of a video, or of each image in a record."""
    parts = [sample, *kind_of(sample).frames(sample)[:1], *RECORD.leaves(sample).values()]
    return [(part.shape[1], part.shape[0]) for part in parts if is_image(part)]


def require_judgeable(context: Context, frame: Frame) -> None:
    for component in context.plan.components.values():
        if component.depends_on_sample or context.plan.main:
            _require_pixels_of_the_sample(context, component, frame)
            for call in context.clean[component.name].calls.values():
                if not call.result.fault:
                    _require_points_follow(context, component, call.result.output.obj, frame)
    if context.plan.main and context.plan.replays:
        _require_pixels_follow(context)
    for component in filter(context.plan.is_read, context.plan.components.values()):
        for relation in (one for one in component.declared.relations if one.geometry):
            for call in context.clean[component.name].calls.values():
                output = call.result.output.obj
                # If an object has left the image, the right answer downstream has changed too.
                loses = _loses_a_box if relation.geometry == "boxes" else _loses_a_blob
                if loses(picked(relation, output), frame):
                    reason = f"An object that '{component.name}' found was moved out of the image"
                    raise Unscored(OUT_OF_FRAME, reason)
                if relation.part and not context.plan.main:
                    _require_movable(component, relation, output, frame)


def _require_pixels_of_the_sample(context: Context, component: Component, frame: Frame) -> None:
    # Scaling does to a crop what it does to the image.
    only_scales = not (frame.turns or frame.offsets) and frame.point(0, 0) == (0, 0)
    calls, sample = context.clean[component.name].calls.values(), context.subject.value.obj
    if not only_scales and counts_from_its_crop(component, calls, sample, frame):
        raise Unscored(
            RELATION_ERROR,
            f"The positions that '{component.name}' gives seem to be in the pixels of its crop or "
            "resized image, so they cannot follow a flip, shift or rotation. Return them in the "
            "pixels of the sample.",
        )


def _require_pixels_follow(context: Context) -> None:
    """Refuses positions found in a feature map, which hardening would put in the wrong place."""
    unmapped = None
    components = context.plan.components
    calls = [(name, call) for name, stage in context.clean.items() for call in stage.calls.values()]
    calls.sort(key=lambda entry: entry[1].watched.ending if entry[1].watched else (math.inf,))
    for name, call in calls:
        component, output = components[name], call.result.output
        if unmapped and (component.geometry or declared_keypoints(component.declared.relations)):
            raise Unscored(
                RELATION_ERROR,
                f"The feature map of '{unmapped}' cannot follow a flip, shift or rotation, and "
                f"'{name}' gives positions after it. Watch the two as one, or turn replay off.",
            )
        is_map = not (unmapped or component.geometry) and holds_pixels(output.obj)
        if is_map and context.in_frame(call, output, name, moved=True) is output:
            unmapped = name


def _require_points_follow(
    context: Context, component: Component, output: Any, frame: Frame
) -> None:
    """Refuses points that stay behind or change sides unseen, which would look like an error."""
    relations, name = component.declared.relations, component.name
    declared = declared_keypoints(relations)
    whole = survey_points(output, frame, declared)
    judged = [
        survey_points(picked(relation, output), frame, relation.keypoints)
        for relation in relations
        if relation.keypoints and relation.part
    ]
    is_read = context.plan.is_read(component)
    obstacle = (whole.unread or whole.unpaired) if is_read else None
    if is_read and not context.plan.main and not whole.found and any(one.found for one in judged):
        obstacle = "Only of= can find them, so its readers cannot. Return a field called keypoints."
    others = [relation for relation in relations if not relation.part]
    if (whole.found or whole.unread) and (
        not relations or any(reads_points(relation, output, declared) for relation in others)
    ):
        judged.append(whole)
    for survey in judged:
        obstacle = obstacle or survey.unread or survey.unpaired or survey.unordered
    if obstacle:
        raise Unscored(RELATION_ERROR, f"The points of '{name}' cannot be mapped. {obstacle}")
    if any(survey.loses_a_point for survey in judged):
        raise Unscored(OUT_OF_FRAME, f"A point that '{name}' found was moved out of the image")


def _loses_a_box(boxes: Any, frame: Frame) -> bool:
    visible = as_detections(comparable(boxes, move(boxes, frame, "boxes"), frame, "boxes")[0])
    return any(detection.box == OUT_OF_VIEW for detection in visible or ())


def _loses_a_blob(masks: Any, frame: Frame) -> bool:
    from scipy import ndimage

    whole = numeric_array(masks)
    if whole is None or whole.ndim < 2 or not whole.size:
        return False
    whole = whole.squeeze() > 0.5
    if whole.ndim < 2 or min(whole.shape[-2:]) < _SMALLEST_SIDE:
        return False
    everything = np.ones(whole.shape[-2:], bool)
    visible = comparable(everything, everything, frame, "masks")[0]
    for layer in whole.reshape(-1, *everything.shape):
        blobs, count = ndimage.label(layer)
        sizes, kept = (np.bincount(b.ravel(), None, count + 1)[1:] for b in (blobs, blobs[visible]))
        if ((kept == 0) & (sizes >= _SPECK * layer.size)).any():
            return True
    return False


def _require_movable(component: Component, relation: Relation, output: Any, frame: Frame) -> None:
    """Refuses boxes that only `of=` finds, since readers are handed the whole output, mapped."""
    part = picked(relation, output)
    expected = move(part, frame, relation.geometry)
    found = picked(relation, move(output, frame, component.geometry))
    if relation.geometry == "boxes":
        follows = _same_boxes(as_detections(expected) or [], as_detections(found) or [])
        remedy = "Return seta.Detection(box, label, score) for each object."
    else:
        follows = same(*(comparable(part, one, frame, "masks")[1] for one in (expected, found)))
        remedy = "Return the mask itself, or a dict or dataclass with a field called mask."
    if not follows:
        raise Unscored(
            RELATION_ERROR,
            f"Only of= can find the {relation.geometry} of '{component.name}', so its readers "
            f"cannot follow a flip, shift or rotation. {remedy}",
        )


def _same_boxes(first: list[Detection], second: list[Detection]) -> bool:
    return len(first) == len(second) and not any(
        abs(a - b) > _ROUNDING
        for one, other in zip(first, second, strict=True)
        for a, b in zip(one.box, other.box, strict=True)
    )

"""The boxes and masks of a pair's calls, as layers over its two images."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from seta.analysis import AlignedCall
from seta.geometry import Frame
from seta.relations import WITH_BOXES, WITH_MASKS, ObjectChange, detections_in, object_changes
from seta_dash.panels.images import MOST_PIXELS, Pixels, image_view
from seta_dash.panels.markup import joined, tag
from seta_dash.panels.masks import MaskChange, mask_change, mask_layer, mask_legend
from seta_dash.panels.objects import box_layer, box_legend

_MOST_MASKS = 8


@dataclass(frozen=True)
class Overlay:
    objects: tuple[ObjectChange, ...] = ()
    masks: tuple[tuple[str, MaskChange], ...] = ()
    frame: Frame | None = None

    def __bool__(self) -> bool:
        return bool(self.objects or self.masks)

    def over(
        self,
        pixels: Pixels,
        side: str,
        most_pixels: float = MOST_PIXELS,
        *,
        small: bool = False,
        exact: bool = True,
    ) -> Markup:
        """`side` is "clean" or "perturbed". A `small` image has signs in place of captions."""
        size = pixels.shape[1], pixels.shape[0]
        return image_view(
            pixels,
            f"{side.capitalize()} sample",
            (mask_layer(change, side, most_pixels) for _, change in self.masks[:_MOST_MASKS]),
            box_layer(self.objects, side, size, self.frame, small=small),
            most_pixels=most_pixels,
            exact=exact,
        )

    def legend(self) -> Markup:
        drawn = self.masks[:_MOST_MASKS]
        masks = (mask_legend(change, name) for name, change in drawn)
        rest = f"The first {_MOST_MASKS} masks are drawn." if len(self.masks) > len(drawn) else None
        return tag("div", "legend", joined(box_legend(self.objects), masks, rest))


def overlay_of(calls: Iterable[AlignedCall], frame: Frame | None) -> Overlay:
    objects: list[ObjectChange] = []
    drawn: set[tuple[str, ...]] = set()
    masks = []
    for call in calls:
        # A component that passes its input's boxes on, as a tracker does under its own labels,
        # would draw and count each of them again.
        fresh = [one for one in objects_of(call, frame) or [] if _place(one) not in drawn]
        drawn.update(map(_place, fresh))
        objects += fresh
        if call.info.geometry in WITH_MASKS and (change := mask_change(*_outputs(call), frame)):
            masks.append((call.info.name, change))
    return Overlay(tuple(objects), tuple(masks), frame)


def _place(change: ObjectChange) -> tuple[str, ...]:
    boxes = (side.box if side else () for side in (change.clean, change.perturbed))
    return change.kind, *(" ".join(f"{edge:.4g}" for edge in box) for box in boxes)


def objects_of(call: AlignedCall, frame: Frame | None) -> list[ObjectChange] | None:
    """None unless the call returns boxes."""
    declared = call.info.geometry in WITH_BOXES
    picked = (one for one in call.judged if one.criterion.relation in ("detections", "box_iou"))
    outputs = next(((one.clean, one.perturbed) for one in picked), _outputs(call))
    before, after = (detections_in(output, declared) for output in outputs)
    # A record with no objects in it reads as None, like a value of another kind.
    unreadable = any(
        found is None and not isinstance(output, dict)
        for found, output in zip((before, after), outputs, strict=True)
    )
    if unreadable or not (before or after):
        return None
    return object_changes(before or [], after or [], frame, call.checks)


def _outputs(call: AlignedCall) -> tuple[Any, Any]:
    return call.clean and call.clean.output, call.perturbed and call.perturbed.output

"""Whether a pair under a flip, turn or shift can be judged, and where its boxes and masks are."""

from typing import Any

from seta.detection import OUT_OF_VIEW, as_detections
from seta.geometry import Frame, comparable, move
from seta.pipelines.plan import Step
from seta.relations.base import Relation
from seta.store.records import OUT_OF_FRAME, RELATION_ERROR
from seta.tracing.context import Context
from seta.tracing.trace import Unscored
from seta.values.copying import isolated

UNPICKABLE = object()
# Whole numbers are rounded when they are mapped.
_ROUNDING = 1.0


def picked(relation: Relation, output: Any) -> Any:
    """The part of `output` that a relation on boxes or masks compares."""
    if relation.part is None:
        return output
    try:
        return relation.part[0](isolated(output) if relation.users_code else output)
    except Exception:
        return UNPICKABLE


def require_judgeable(context: Context, frame: Frame) -> None:
    for step in filter(context.plan.is_read, context.plan.steps.values()):
        for relation in (one for one in step.component.relations if one.geometry == "boxes"):
            for call in context.clean[step.name].calls.values():
                _require_in_view(step, picked(relation, call.result.output.obj), frame)
                if relation.part and not context.plan.main:
                    _require_movable(step, relation, call.result.output.obj, frame)


def _require_in_view(step: Step, boxes: Any, frame: Frame) -> None:
    """If an object has left the picture, the right answer downstream has changed too."""
    visible = as_detections(comparable(boxes, move(boxes, frame, "boxes"), frame, "boxes")[0])
    if any(detection.box == OUT_OF_VIEW for detection in visible or ()):
        reason = f"An object that '{step.name}' found was moved out of the picture"
        raise Unscored(OUT_OF_FRAME, reason)


def _require_movable(step: Step, relation: Relation, output: Any, frame: Frame) -> None:
    """Replay hands readers the whole output, mapped. Boxes that only `of=` finds would stay."""
    expected = as_detections(move(picked(relation, output), frame, "boxes")) or []
    found = as_detections(picked(relation, move(output, frame, step.geometry))) or []
    if len(found) != len(expected) or any(
        abs(a - b) > _ROUNDING
        for one, other in zip(found, expected, strict=True)
        for a, b in zip(one.box, other.box, strict=True)
    ):
        raise Unscored(
            RELATION_ERROR,
            f"Only of= can find the boxes of '{step.name}', so its readers cannot follow a flip, "
            "shift or rotation. Return seta.Detection(box, label, score) for each object.",
        )

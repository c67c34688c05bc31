"""The relation on tracks."""

from dataclasses import replace
from typing import Any

from seta.boxes.tracks import Timeline, agreement, as_timeline
from seta.relations.base import Criterion, Relation, checked
from seta.relations.building import arguments, build
from seta.relations.paths import Of, Unreadable
from seta.relations.spatial import refuse_inverted


def _timeline(value: Any) -> Timeline:
    found = as_timeline(value)
    if found is None:
        raise Unreadable(
            'Return {"id": id, "boxes": {frame: box}} for each track, or for each frame its '
            "supervision.Detections or a list of objects with a box and a track_id."
        )
    return found


def _check_boxes(timeline: Timeline) -> None:
    refuse_inverted(found for frame in timeline.values() for found in frame.values())


def tracks(
    idf1: float = 0.9,
    *,
    switches: int = 0,
    match_iou: float = 0.5,
    of: Of = None,
    name: str | None = None,
) -> Relation:
    """No track is lost or new, and each keeps its identity, whatever the ids are called.

    The output is a list of tracks, each a dict or object whose `boxes` map frame numbers to boxes;
    or a list with, for each frame, its `supervision.Detections` or its objects with a `track_id`.
    A watched tracker that is called once a frame returns that one frame.

    Args:
        idf1: The least IDF1: the share of boxes that belong to the same track on both sides.
        switches: How often, at most, objects may change their id.
        match_iou: The overlap from which two boxes of one frame can be the same object.
        of: A field's name or a function, to pick the tracks from a larger output.
        name: What to call its criteria.

    Raises:
        SetaError: A threshold is out of range.

    Example:
        >>> clean = [{"id": 1, "boxes": {0: (0, 0, 9, 9), 1: (2, 0, 11, 9)}}]
        >>> relations.tracks()(clean, [{**clean[0], "id": 7}])
        True
    """
    min_iou = checked("tracks(match_iou=)", match_iou, 0, 1)
    most = Criterion("identity switches", checked("tracks(switches=)", switches, 0), False, True)
    code = arguments("idf1", switches=switches or None, match_iou=match_iou)
    criteria = [
        most,
        replace(most, name="lost tracks", threshold=0),
        replace(most, name="new tracks", threshold=0),
        Criterion("IDF1", checked("tracks(idf1=)", idf1, 0, 1), measured=True, code=code),
    ]

    def compare(clean: Timeline, perturbed: Timeline) -> list[float]:
        found = agreement(clean, perturbed, min_iou)
        return [len(found.switches), len(found.lost), len(found.new), found.idf1]

    relation = build(
        "tracks", criteria, _timeline, compare, of, name, "boxes", check_clean=_check_boxes
    )
    return replace(relation, match_iou=min_iou, over_time=True)

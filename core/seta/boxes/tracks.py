"""Tracks in the forms that trackers return, and how two sets of them agree.

Switches and lost tracks are those of CLEAR MOT (Bernardin and Stiefelhagen, 2008), and IDF1 is that
of Ristani et al. (2016), with the clean tracks as the truth.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from seta.boxes.detection import OUT_OF_VIEW, Detection, as_detections, field_of
from seta.boxes.matching import iou, match
from seta.usercode.tensors import untensored

# For each frame that has any, the box of each track by its id.
Timeline = dict[int, dict[Any, Detection]]

_ID_FIELDS = ("tracker_id", "track_id", "id")
# What trackers give an object that belongs to no track yet.
_NO_ID = (None, -1)
# A track that is matched on less of its frames than this is lost, or new.
_LEAST_MATCHED = 0.2


@dataclass(frozen=True)
class Agreement:
    """`switches` holds the frame of each; `differing` the frames that lower IDF1."""

    switches: list[int]
    lost: list[Any]
    new: list[Any]
    idf1: float
    differing: list[int]
    # The clean id of each perturbed track that has one.
    twins: dict[Any, Any]


def track_boxes(track: Any) -> Mapping[int, Any] | None:
    """The `boxes` of one track, a record in which they stand by the number of their frame."""
    boxes = field_of(track, ("boxes",))
    by_frame = isinstance(boxes, Mapping) and all(isinstance(key, Integral) for key in boxes)
    return boxes if by_frame else None


def as_timeline(value: Any) -> Timeline | None:
    """From a list of tracks, a list of frames of objects with ids, or one such frame."""
    frames: Timeline = {}
    listed = isinstance(value, list | tuple)
    if listed and all(track_boxes(track) is not None for track in value):
        ids = [_id_of(track) for track in value]
        distinct = None not in ids and len(set(ids)) == len(ids)
        for name, track in zip(ids if distinct else range(len(ids)), value, strict=True):
            for index, box in (track_boxes(track) or {}).items():
                if not (found := as_detections([box])):
                    return None
                if found[0].box != OUT_OF_VIEW:
                    frames.setdefault(int(index), {})[name] = found[0]
        return frames
    each = [objects_by_id(frame) for frame in value] if listed else [None]
    if is_one_frame(value):
        each = [objects_by_id(value)]
    return None if None in each else {i: objects for i, objects in enumerate(each) if objects}


def is_one_frame(value: Any) -> bool:
    """A list of frames of `supervision.Detections` also has ids, but a column of them in each."""
    if not isinstance(value, list | tuple):
        return objects_by_id(value) is not None
    ids = (field_of(item, _ID_FIELDS) for item in value if track_boxes(item) is None)
    return not value or any(name is not None and np.ndim(name) == 0 for name in ids)


def objects_by_id(frame: Any) -> dict[Any, Detection] | None:
    """None unless it holds boxes with ids."""
    found = as_detections(frame)
    if not found:
        return None if found is None else {}
    if isinstance(frame, list | tuple):
        ids = [_id_of(item) for item in frame]
    else:
        ids = np.ravel(untensored(field_of(frame, (*_ID_FIELDS, "ids")))).tolist()
    if len(ids) != len(found) or all(name is None for name in ids):
        return None
    pairs = zip(ids, found, strict=True)
    return {name: one for name, one in pairs if name not in _NO_ID and one.box != OUT_OF_VIEW}


def _id_of(item: Any) -> Any:
    name = untensored(field_of(item, _ID_FIELDS))
    return name.item() if isinstance(name, np.ndarray | np.generic) and name.size == 1 else name


def agreement(clean: Timeline, perturbed: Timeline, min_iou: float) -> Agreement:
    """Two boxes of one frame may be one object if they overlap by `min_iou`."""
    shared: dict[tuple[Any, Any], set[int]] = {}
    last: dict[Any, Any] = {}
    matched: list[tuple[Any, Any]] = []
    switches = []
    indexes = sorted(clean.keys() | perturbed.keys())
    for index in indexes:
        before, after = dict(clean.get(index, {})), dict(perturbed.get(index, {}))
        near = [(a, b) for a in before for b in after if iou(before[a], after[b]) >= min_iou]
        for old, new in near:
            shared.setdefault((old, new), set()).add(index)
            # A match stands for as long as its boxes overlap, even beside a better one.
            if last.get(old) == new and old in before and new in after:
                matched.append((old, new))
                del before[old], after[new]
        boxes = ([Detection(one.box) for one in side.values()] for side in (before, after))
        for i, j in match(next(boxes), next(boxes), min_iou):
            old, new = list(before)[i], list(after)[j]
            switches += [index] * (old in last)
            matched.append((old, new))
            last[old] = new
    lives = [Counter(name for one in side.values() for name in one) for side in (clean, perturbed)]
    lost, new_ones = (
        [name for name, life in lives[side].items() if seen[name] < _LEAST_MATCHED * life]
        for side in (0, 1)
        for seen in [Counter(pair[side] for pair in matched)]
    )
    pairs = _identities(shared, list(lives[0]), list(lives[1]))
    right = Counter(index for pair in pairs for index in shared[pair])
    boxes_at = {i: len(clean.get(i, ())) + len(perturbed.get(i, ())) for i in indexes}
    return Agreement(
        switches,
        lost,
        new_ones,
        2 * right.total() / sum(boxes_at.values()) if indexes else 1.0,
        [index for index in indexes if 2 * right[index] < boxes_at[index]],
        {new: old for old, new in pairs if old not in lost and new not in new_ones},
    )


def _identities(
    shared: Mapping[tuple[Any, Any], set[int]], clean: list[Any], perturbed: list[Any]
) -> list[tuple[Any, Any]]:
    """Each id with at most one of the other side, so that they share the most frames."""
    from scipy.optimize import linear_sum_assignment

    if not shared:
        return []
    table = [[len(shared.get((old, new), ())) for new in perturbed] for old in clean]
    chosen = zip(*linear_sum_assignment(table, maximize=True), strict=True)
    return [(clean[i], perturbed[j]) for i, j in chosen if table[i][j]]


def align_tracks(
    clean: Sequence[Any], perturbed: Sequence[Any], min_iou: float
) -> dict[int, int] | None:
    """The clean position of each perturbed track that has one. None unless all are tracks."""
    if any(track_boxes(track) is None for track in (*clean, *perturbed)):
        return None
    before, after = (
        as_timeline([{"boxes": track_boxes(track)} for track in side])
        for side in (clean, perturbed)
    )
    return None if before is None or after is None else agreement(before, after, min_iou).twins

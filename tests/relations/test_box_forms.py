"""Boxes as OpenCV and supervision give them."""

from dataclasses import replace

import numpy as np
import pytest
import supervision as sv

from seta import SetaError, relations
from seta.boxes.detection import as_detections, items_of, with_items
from seta.geometry import Frame, comparable, move
from seta.values.encoding import decode, encode

FALLING = [(0, 10), (10, 0), (100, 90), (90, 100)]
RISING = [(90, 0), (100, 10), (10, 100), (0, 90)]


@pytest.mark.parametrize("box", [(47, 16, 32, 32), (6, 40, 32, 32)])
def test_a_clean_box_that_ends_before_it_starts_is_refused(box):
    track = [{"id": 1, "boxes": {0: box}}]
    picked = relations.detections(of="faces").part[1]
    for relation, output in [
        (relations.box_iou(), box),
        (relations.detections(), np.array([box])),
        (picked, [box]),
        (relations.tracks(), track),
    ]:
        with pytest.raises(SetaError, match=r"OpenCV .* \(x, y, width, height\)"):
            relation(output, output)
    remedy = relations.detections(of=lambda boxes: [(x, y, x + w, y + h) for x, y, w, h in boxes])
    assert remedy([box], [box])


def test_a_perturbed_one_is_the_components_fault():
    assert not relations.detections()([(10, 10, 40, 40)], [(40, 10, 10, 40)])


def turned(*outlines):
    corners = np.array(outlines, float).reshape(-1, 4, 2)
    bounds = np.hstack([corners.min(axis=1), corners.max(axis=1)])
    numbers = np.arange(len(corners))
    return sv.Detections(bounds, class_id=numbers, tracker_id=numbers, data={"xyxyxyxy": corners})


def test_supervisions_turned_boxes_are_polygons_everywhere():
    for relation in (relations.detections(), relations.box_iou(), relations.tracks()):
        assert relation(turned(FALLING), turned(np.add(FALLING, 0.1)))
        assert not relation(turned(FALLING), turned(RISING))
    assert relations.detections()(turned(), turned())
    [stored] = as_detections(decode(encode(turned(FALLING))))
    assert stored.corners == tuple(FALLING)


@pytest.mark.parametrize("kind", ["boxes", None])
def test_they_follow_a_flip(kind):
    flip, relation = Frame.flip(100, 100), relations.detections(0.99)
    assert relation(move(turned(FALLING), flip, kind), turned(RISING))
    assert relation(*comparable(turned(FALLING), turned(RISING), flip, kind))
    assert not relation(*comparable(turned(FALLING), turned(FALLING), flip, kind))


def test_a_clean_row_joins_rows_of_other_metadata_and_columns():
    clean = replace(turned(FALLING, FALLING), tracker_id=None, metadata={"light": 1.0})
    given = replace(turned(RISING, RISING), metadata={"light": 2.0, "image": np.zeros((2, 2))})
    given.data["note"] = ["a", "b"]
    mixed = with_items(given, clean, [(0, 1)])
    assert [found.corners for found in as_detections(mixed)] == [tuple(RISING), tuple(FALLING)]
    assert (mixed.class_id.tolist(), mixed.tracker_id.tolist()) == ([0, 0], [0, 1])
    assert mixed.data["note"] == ["a", "b"] and items_of(mixed)[1].metadata["light"] == 2

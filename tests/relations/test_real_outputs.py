"""Outputs as real libraries give them."""

import io
from datetime import date
from enum import Enum
from pathlib import Path

import numpy as np
import pydantic
import pytest
import torch

from seta import Detection, SetaError, relations
from seta.boxes.detection import as_detections
from seta.boxes.matching import iou
from seta.geometry import Frame, comparable, move
from seta.values.copying import read_out
from seta.values.encoding import decode, encode

SHIP = [(132.0, 131.0), (144.0, 93.0), (68.0, 69.0), (56.0, 107.0)]
CORNER_FORMS = [
    lambda c: [{"box": {f"{a}{i + 1}": p["xy".index(a)] for i, p in enumerate(c) for a in "xy"}}],
    lambda c: np.array([c], np.float32),
    lambda c: torch.tensor([c]),
    lambda c: [list(map(list, c))],
    lambda c: list(c),
    lambda c: {"boxes": np.array([c]), "scores": [0.9]},
]


@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize(
    "squash", [lambda x: x.bfloat16().softmax(0), torch.sigmoid, lambda x: x.log_softmax(0)]
)
def test_a_label_flip_is_seen_whatever_the_scores_sum_to(squash, is_sorted):
    def listed(scores):
        pairs = list(zip("abcdefghij", scores.tolist(), strict=True))
        return sorted(pairs, key=lambda pair: -pair[1]) if is_sorted else pairs

    generator, verdicts = torch.Generator().manual_seed(0), []
    for _ in range(100):
        logits = 3 * torch.randn(10, generator=generator) - 2
        clean, perturbed = squash(logits), squash(logits + 2 * torch.randn(10, generator=generator))
        verdicts.append(bool(clean.argmax() == perturbed.argmax()))
        assert relations.same_label()(listed(clean), listed(perturbed)) == verdicts[-1]
    assert 20 < sum(verdicts) < 80


def test_confident_answers_for_several_items_are_no_ranking():
    words = [("STOP", 0.99), ("HERE", 0.98)]
    assert relations.same_label()(words, [("STOP", 0.9), ("HERE", 0.98)])
    assert not relations.same_label()(words, [("STOP", 0.99), ("HERB", 0.4)])


class Probs:
    """With the attributes of Ultralytics' class of this name, as has the next."""

    def __init__(self, data):
        self.data = torch.tensor(data)

    @property
    def top1(self):
        return int(self.data.argmax())


class Results:
    def __init__(self, data=None):
        self.probs, self.names, self.speed = data and Probs(data), {0: "a"}, {"inference": 1.5}


@pytest.mark.parametrize("form", [Probs, Results, lambda scores: [Results(scores)]])
def test_a_librarys_result_is_read_for_its_label(form):
    assert relations.same_label()(form([0.1, 0.9]), form([0.4, 0.6]))
    assert not relations.same_label()(form([0.1, 0.9]), form([0.6, 0.4]))


def test_an_object_without_a_label_is_refused_with_its_fields():
    with pytest.raises(SetaError, match=r"in the Results .*\(probs, names, speed\); pick it with"):
        relations.same_label()(Results(), Results())


class Breed:
    def __init__(self, name):
        self.name = str(name)


@pytest.mark.parametrize(
    "form", [Enum("Kind", "A B"), Breed, lambda n: Path(str(n)), lambda n: date(2020, 1, n)]
)
def test_an_object_may_be_the_label_itself(form):
    assert relations.same_label()(form(1), form(1))
    assert not relations.same_label()(form(1), form(2))


class Message(pydantic.BaseModel, extra="allow"):
    role: str


def test_pydantics_extra_fields_are_compared_stored_and_mapped():
    first, second = (Message(role="user", total=n, box=(0, 0, 4, 4)) for n in (1.5, 9.0))
    for relation in (relations.equal(), relations.close(abs=1)):
        assert relation(first, first.model_copy())
        assert not relation(first, second)
    assert not relations.same_set()([first], [second])
    assert decode(encode(second))["total"] == 9
    assert move(first, Frame.flip(10, 10), None).model_dump()["box"] == (6, 0, 10, 4)
    assert first.box == (0, 0, 4, 4)


@pytest.mark.parametrize(("buffer", "a", "b"), [(io.BytesIO, b"a", b"b"), (io.StringIO, "a", "b")])
def test_a_buffer_is_compared_and_stored_by_its_content(buffer, a, b):
    written = buffer()
    written.write(a)
    assert read_out(written) is written
    assert relations.equal()(written, buffer(a))
    assert not relations.equal()(written, buffer(b))
    assert decode(encode(written)) == a


def test_an_open_file_becomes_a_buffer_at_the_same_place(tmp_path):
    (tmp_path / "a").write_bytes(b"one\ntwo")
    with (tmp_path / "a").open("rb") as file:
        file.read(2)
        buffer = read_out(file)
    assert (buffer.getvalue(), buffer.read()) == (b"one\ntwo", b"e\ntwo")
    assert read_out(iter("ab")) == ["a", "b"]


@pytest.mark.parametrize("form", CORNER_FORMS)
def test_four_corners_are_compared_as_a_polygon(form):
    nudged = [(x + 0.05, y) for x, y in SHIP]
    # Its mirror image has the same bounds.
    mirrored = [(200 - x, y) for x, y in SHIP]
    for relation in (relations.detections(0.99), relations.box_iou(0.99)):
        assert relation(form(SHIP), form(nudged))
        assert not relation(form(SHIP), form(mirrored))
    assert relations.detections(1)(form(SHIP), form([SHIP[i] for i in (2, 1, 3, 0)]))


def test_the_overlap_of_polygons_is_exact():
    diamond = [(1, 0), (2, 1), (1, 2), (0, 1)]
    assert iou(diamond, (0, 0, 2, 2)) == 0.5
    assert iou(diamond, [(x + 1, y) for x, y in diamond]) == pytest.approx(1 / 7)
    assert iou([(0, 0), (4, 0), (1, 1), (0, 4)], (0, 0, 4, 4)) == 0.25


@pytest.mark.parametrize("form", CORNER_FORMS)
@pytest.mark.parametrize(
    "frame", [Frame.flip(220, 140), Frame.shift(220, 140, 9, 20), Frame.rotation(220, 140, 20)]
)
def test_four_corners_follow_the_image_even_across_its_border(form, frame):
    seen, relation = [frame.point(x, y) for x, y in SHIP], relations.detections(0.999)
    assert relation(*comparable(form(SHIP), form(seen), frame, "boxes"))
    assert relation(move(form(SHIP), frame, "boxes"), form(seen))
    assert not relation(*comparable(form(SHIP), form(SHIP), frame, "boxes"))


def test_a_flip_keeps_the_top_left_corner_first():
    line = [[(1, 1), (4, 1), (4, 2), (1, 2)]]
    assert move(line, Frame.flip(10, 10), "boxes") == [[(6, 1), (9, 1), (9, 2), (6, 2)]]


def test_four_corners_are_stored_and_never_taken_for_two():
    found = as_detections({"boxes": [SHIP], "labels": ["ship"]})
    assert decode(encode(found)) == found
    with pytest.raises(SetaError, match="For four corners"):
        Detection(CORNER_FORMS[0](SHIP)[0]["box"])

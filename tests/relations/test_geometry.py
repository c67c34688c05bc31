import json
from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from seta import relations
from seta.boxes.detection import OUT_OF_VIEW, Detection
from seta.geometry import Frame, comparable, move
from seta.perturbations.registry import resolve

WIDTH, HEIGHT = 200, 150
FLIP, SHIFT = Frame.flip(WIDTH, HEIGHT), Frame.shift(WIDTH, HEIGHT, 10, -5)
TURN = Frame.rotation(WIDTH, HEIGHT, 5)
BOX, FLIPPED = (10, 20, 50, 40), (150, 20, 190, 40)
COLOURS = [(255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0), (255, 0, 255), (0, 255, 255)]
MOVES = ["flip", "shift", "rotate", "shift+shift", "flip+rotate+shift"]
Hit = namedtuple("Hit", "box text")


@dataclass(frozen=True, slots=True)
class Face:
    bbox: list
    logits: tuple = (1, 2, 3, 4)


@pytest.mark.parametrize(
    "form",
    [
        lambda box: [Detection(box, "dog", 0.5), "other"],
        lambda box: {"found": ({Detection(box)},)},
        lambda box: Hit(box, "text"),
        lambda box: [Face(list(box))],
        lambda box: {
            "label": 1,
            "box": dict(zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)),
        },
        lambda box: [{"boxes": torch.tensor([box]).half(), "scores": torch.ones(1)}],
    ],
)
@pytest.mark.parametrize("kind", [None, "boxes", "masks"])
def test_detections_move_and_all_else_stays(form, kind):
    original = form(BOX)
    assert repr(move(original, FLIP, kind)) == repr(form(FLIPPED))
    assert repr(original) == repr(form(BOX))


@pytest.mark.parametrize(
    "form",
    [tuple, list, np.int32, torch.tensor, lambda b: np.float32([b] * 4), lambda b: {"head": [b]}],
)
def test_bare_boxes_move_only_when_a_relation_says_that_they_are_boxes(form):
    original = form(BOX)
    assert repr(move(original, FLIP, "boxes")) == repr(form(FLIPPED))
    assert move(original, FLIP, None) is original


def test_scores_beside_a_box_or_mask_are_left_alone():
    value = {"head": BOX, "car_box": BOX, "p": [0.1, 0.2, 0.3, 0.4], "logits": (1, 2, 3, 4)}
    assert move(value, FLIP, "boxes") == value | {"head": FLIPPED, "car_box": FLIPPED}
    value = {"alpha": np.eye(8), "mask_score": 1, "p": np.eye(1, 9), "embeddings": np.eye(9)}
    moved = move(value, FLIP, "masks")
    assert [name for name in value if moved[name] is not value[name]] == ["alpha"]


def test_boxes_can_be_kept_inside_the_image():
    box = np.uint8([0, 2, 195, 9])
    assert move(box, SHIFT, "boxes").tolist() == [10, -3, 205, 4]
    assert move(box, SHIFT, "boxes", clip=True).tolist() == [10, 0, 200, 4]


@pytest.mark.parametrize(
    ("form", "axis"),
    [
        (lambda mask: mask, 1),
        (lambda mask: mask[::3, ::4], 1),
        (lambda mask: np.dstack([mask] * 3), 1),
        (lambda mask: torch.tensor(mask)[None, None].float(), 3),
        (Image.fromarray, 1),
        (lambda mask: mask[:6, :8].tolist(), 1),
    ],
)
def test_masks_move_in_any_layout_and_resolution(form, axis):
    mask = form(np.random.default_rng(0).integers(0, 5, (HEIGHT, WIDTH), np.uint8))
    moved = move(mask, FLIP, "masks")
    assert type(moved) is type(mask)
    assert np.array_equal(np.asarray(moved), np.flip(np.asarray(mask), axis))
    assert move(mask, FLIP, None) is mask


@pytest.mark.parametrize("frame", [FLIP, SHIFT, TURN, FLIP.then(TURN).then(SHIFT)])
def test_frames_invert_and_survive_json(frame):
    assert Frame.from_json(json.loads(json.dumps(frame.to_json()))) == frame
    there = move(Detection(BOX), frame, None)
    assert there.box != BOX
    assert move(there, frame.inverse(), None).box == pytest.approx(BOX)


def test_frames_compose_in_order():
    assert FLIP.then(SHIFT).box(BOX) == (160, 15, 200, 35)
    assert SHIFT.then(FLIP).box(BOX) == (140, 15, 180, 35)


def test_an_object_that_left_the_picture_is_not_lost_and_keeps_its_index():
    clean = [Detection((192, 50, 200, 60)), Detection(BOX)]
    before, after = comparable(clean, move(clean[1:], SHIFT, None), SHIFT, "boxes")
    assert before == [Detection(OUT_OF_VIEW), Detection(BOX)]
    assert relations.detections()(before, after)
    assert not relations.detections()(*comparable(clean, [], SHIFT, "boxes"))


def test_an_object_seen_in_the_blank_border_is_new():
    assert not relations.detections()(*comparable([], [Detection((0, 9, 8, 30))], SHIFT, "boxes"))


def scene(rng):
    """Six shapes: five against the edges, and a long thin one, whose box a turn changes most."""
    image = Image.new("RGB", (WIDTH, HEIGHT), (128,) * 3)
    draw = ImageDraw.Draw(image)
    boxes = [(0, 0, 55, 50), (75, 0, 125, 45), (145, 95, 199, 149), (0, 100, 60, 149)]
    boxes += [(150, 10, 199, 60), (40, 68, 160, 80)]
    for box, colour in zip(boxes, COLOURS, strict=True):
        (draw.rectangle if rng.random() < 0.5 else draw.ellipse)(box, colour)
    return np.array(image)


def segment(image):
    palette = np.array([(128,) * 3, *COLOURS], np.int16)
    distance = np.abs(image[:, :, None] - palette).max(axis=3)
    return np.where(distance.min(axis=2) < 64, distance.argmin(axis=2), 0)


def detect(classes):
    found = []
    for label in np.unique(classes)[1:]:
        ys, xs = np.nonzero(classes == label)
        found.append(Detection((xs.min(), ys.min(), xs.max() + 1, ys.max() + 1), label))
    return found


@pytest.mark.parametrize("name", MOVES)
def test_perfect_models_pass_on_really_transformed_images(name):
    (perturbation,) = resolve(name)
    exact = "rotate" not in name
    on_boxes = relations.detections(1 if exact else 0.9)
    on_masks = relations.masks(iou=1 if exact else 0.95)
    rng = np.random.default_rng(0)
    for severity in (1, 3, 5, 5, 5, 5):
        image = scene(rng)
        result = perturbation.apply(image, severity, rng)
        clean, perturbed = segment(image), segment(result.value)
        assert on_masks(*comparable(clean, perturbed, result.frame, "masks"))
        assert on_boxes(*comparable(detect(clean), detect(perturbed), result.frame, "boxes"))


@pytest.mark.parametrize("name", ["flip", "shift", "rotate"])
def test_models_that_do_not_follow_the_image_fail(name):
    rng = np.random.default_rng(0)
    image = scene(rng)
    frame = resolve(name)[0].apply(image, 5, rng).frame
    classes = segment(image)
    assert not relations.masks()(*comparable(classes, classes, frame, "masks"))
    assert not relations.detections()(*comparable(detect(classes), detect(classes), frame, "boxes"))


def test_a_turn_excuses_only_what_shape_could_explain():
    clean = Detection((70, 45, 130, 105))
    x0, y0, x1, y1 = TURN.box(clean.box)
    for error, holds in [(3, True), (12, False), (-12, False)]:
        perturbed = Detection((x0, y0, x1 + error, y1))
        assert relations.box_iou(0.9)(*comparable(clean, perturbed, TURN, "boxes")) == holds


def test_a_cut_object_may_narrow_as_far_as_a_convex_one_could():
    # A triangle whose base, at the top, loses 5 of its 20 rows.
    clean = Detection((40, 0, 80, 20))
    strict = relations.box_iou(1)
    assert strict(*comparable(clean, Detection((55, 0, 85, 15)), SHIFT, "boxes"))
    assert not strict(*comparable(clean, Detection((65, 0, 85, 15)), SHIFT, "boxes"))
    assert not strict(*comparable(clean, Detection((55, 0, 85, 12)), SHIFT, "boxes"))

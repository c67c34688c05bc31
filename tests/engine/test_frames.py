"""Perfect models under flips and shifts, in the forms that real ones answer in."""

import numpy as np
import pytest
import torch

import seta
from seta import Detection, SetaError, relations

EQUAL = [relations.equal()]


def scene(left):
    image = np.zeros((100, 120, 3), np.uint8)
    image[20:40, left : left + 20, 0] = image[50:80, 50:70, 1] = 255
    return image


SCENES = [scene(left) for left in (20, 24, 28)]


def objects(image):
    """(box, label, mask) for each coloured block."""
    for channel in (0, 1):
        mask = image[..., channel] > 200
        ys, xs = np.nonzero(mask)
        yield (int(xs.min()), int(ys.min()), int(xs.max() + 1), int(ys.max() + 1)), channel, mask


def colour_in(image, box):
    x0, y0, x1, y1 = map(round, box)
    return (image[y0:y1, x0:x1].mean(axis=(0, 1)) > 128).tolist()


def is_flipped(image):
    return next(objects(image))[0][0] > 60


def rows_as_detections(rows):
    return [Detection(row[:4], row[4]) for row in rows]


@pytest.fixture
def pipeline():
    return seta.Pipeline("frames")


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("loses_a_mask", [False, True])
def test_boxes_and_masks_of_one_component_are_both_mapped(order, loses_a_mask, pipeline, run):
    @pipeline.component(relations=[relations.detections(), relations.masks(of="masks")][::order])
    def instances(image):
        boxes, labels, masks = (
            torch.tensor(np.array(c)) for c in zip(*objects(image), strict=True)
        )
        masks[0] &= not (loses_a_mask and is_flipped(image))
        return {"boxes": boxes.float(), "labels": labels, "masks": masks[:, None].float()}

    assert run(pipeline, SCENES, ["flip"]).failure_rate().value == loses_a_mask


def test_a_reader_gets_both_boxes_and_masks_in_its_frame_in_replay(pipeline, run):
    @pipeline.component(relations=[relations.box_iou(of="box"), relations.masks(of="mask")])
    def instance(image):
        box, _, mask = list(objects(image))[bool(is_flipped(image))]
        return {"box": box, "mask": mask}

    @pipeline.component(relations=EQUAL)
    def reader(image, instance):
        return colour_in(image, instance["box"]), image[instance["mask"]].mean(axis=0)

    assert run(pipeline, SCENES, ["flip"]).causes().share.tolist() == [1, 0]


def test_boxes_follow_the_picture_of_a_hardened_enhancer(pipeline, run):
    @pipeline.component(relations=[relations.close(abs=1, of=np.mean)])
    def enhancer(image):
        image[..., 2] = 30 * is_flipped(image)
        return image

    @pipeline.component(relations=[relations.detections()])
    def detector(enhancer):
        return [Detection(box, label) for box, label, _ in objects(enhancer)]

    @pipeline.component(for_each="detector", relations=EQUAL)
    def colour(enhancer, detector):
        return colour_in(enhancer, detector.box)

    assert run(pipeline, SCENES, ["flip"]).causes().share.tolist() == [1, 0, 0]


def test_boxes_that_only_of_can_find_are_mapped_unless_a_reader_needs_them(pipeline, run):
    @pipeline.component(relations=[relations.detections(of=rows_as_detections)])
    def yolo(image):
        return np.array([[*box, label, 0.9] for box, label, _ in objects(image)])

    result = run(pipeline, SCENES, ["flip", "shift"])
    assert result.pairs().failed.tolist() == [False] * 6
    pipeline.component(name="reader", relations=EQUAL)(lambda yolo: len(yolo))
    with pytest.raises(SetaError, match=r"Return seta\.Detection"):
        run(pipeline, SCENES, ["flip"])


def test_items_align_by_the_boxes_that_of_finds(pipeline, run):
    as_detections = relations.detections(of=lambda found: [Detection(*one) for one in found])

    @pipeline.component(relations=[as_detections])
    def detector(image):
        return sorted((box, label) for box, label, _ in objects(image))

    @pipeline.component(for_each="detector", relations=EQUAL)
    def colour(image, detector):
        return colour_in(image, detector[0])

    assert run(pipeline, SCENES, ["flip"]).pairs().failed.tolist() == [False] * 3


def test_an_output_with_readers_is_not_blamed_for_an_object_out_of_the_picture(pipeline, run):
    corners = [Detection((x, y, x + 2, y + 2)) for x in (0, 118) for y in (0, 98)]
    pipeline.component(name="found", relations=[relations.detections()], output=True)(
        lambda image: corners
    )
    pipeline.component(name="each", for_each="found", relations=EQUAL, output=True)(lambda found: 1)
    assert set(run(pipeline, SCENES, ["shift"], [5]).pairs().status) == {"out of frame"}

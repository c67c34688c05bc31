"""Perfect models under flips and shifts, in the forms that real ones answer in."""

from collections import UserDict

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


def test_a_hardened_enhancers_picture_is_mapped_for_a_reader_of_the_sample(pipeline, run):
    @pipeline.component(relations=[relations.close(abs=1, of=np.mean)])
    def enhancer(image):
        image[..., 2] = 30 * is_flipped(image)
        return image

    @pipeline.component(relations=EQUAL)
    def agrees(image, enhancer):
        return (image[..., :2] == enhancer[..., :2]).all()

    assert run(pipeline, SCENES, ["flip"]).causes().share.tolist() == [1, 0]


def test_boxes_stay_with_the_features_that_came_with_them(pipeline, run):
    @pipeline.component(relations=[relations.detections(of="found")])
    def proposals(image):
        found = [Detection(box, bool(is_flipped(image))) for box, _, _ in objects(image)]
        return UserDict(found=found, features=image / 1.0)

    @pipeline.component(relations=EQUAL)
    def head(proposals):
        return [colour_in(proposals["features"], one.box) for one in proposals["found"]]

    assert run(pipeline, SCENES, ["flip"]).causes().share.tolist() == [1, 0]


def test_a_table_of_classes_beside_a_mask_is_not_mirrored(pipeline, run):
    @pipeline.component(relations=[relations.masks(of="mask"), relations.same_label(of="logits")])
    def segmenter(image):
        return {"mask": image[..., 0] > 200, "logits": np.eye(3)[[0, 0]]}

    assert run(pipeline, SCENES, ["flip"]).pairs().failed.tolist() == [False] * 3


def test_a_mask_that_cannot_reach_its_reader_mapped_is_refused(pipeline, run):
    pipeline.component(name="segmenter", relations=[relations.masks(of="scores")])(
        lambda image: {"scores": image[..., 0] > 200}
    )
    pipeline.component(name="reader", relations=EQUAL)(lambda segmenter: 1)
    with pytest.raises(SetaError, match="a field called mask"):
        run(pipeline, SCENES, ["flip"])


@pytest.mark.parametrize(("corner", "status"), [(3, "out of frame"), (1, "scored")])
def test_a_patch_of_a_mask_can_leave_the_picture_and_a_speck_does_not_count(
    corner, status, pipeline, run
):
    image = scene(40)
    for rows in (slice(corner), slice(-corner, None)):
        image[rows, :corner] = image[rows, -corner:] = 255
    pipeline.component(name="mask", relations=[relations.masks()])(lambda image: image[..., 0] > 0)
    pipeline.component(name="reader", relations=EQUAL)(lambda mask: mask.any())
    assert run(pipeline, [image], ["shift"], [5]).pairs().status.tolist() == [status]


def test_items_keep_their_labels_for_alignment_when_of_drops_them(pipeline, run):
    both = [Detection((40, 0, 80, 20), label) for label in ("car", "truck")]
    boxes = relations.detections(of=lambda found: [one.box for one in found])
    pipeline.component(name="found", relations=[boxes])(
        lambda image: both[:: -1 if is_flipped(image) else 1]
    )
    pipeline.component(name="kind", for_each="found", relations=EQUAL)(lambda found: found.label)
    assert run(pipeline, SCENES, ["flip"]).pairs().failed.tolist() == [False] * 3

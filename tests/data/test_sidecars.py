import io

import numpy as np
import pytest
from PIL import Image

from seta import SetaError
from seta.data import UnreadableSample, load_samples

PHOTO = np.random.default_rng(0).integers(0, 256, (32, 48, 3), np.uint8)
CLASSES = np.zeros((32, 48), np.uint8)
CLASSES[8:24, 12:36] = 3
DOG = {"box": (12, 8, 36, 24), "category": "dog"}
VOC = """<annotation><size><width>48</width><height>32</height></size>
<object><name>cat</name><difficult>1</difficult>
  <bndbox><xmin>1</xmin><ymin>2</ymin><xmax>3.5</xmax><ymax>4</ymax></bndbox></object>
<object><part><name>head</name><bndbox><xmin>0</xmin></bndbox></part><name> dog </name>
  <bndbox><xmax>36</xmax><xmin>12</xmin><ymax>24</ymax><ymin>8</ymin></bndbox></object>
</annotation>"""


def encoded(pixels, kind="PNG", palette=False):
    stream, image = io.BytesIO(), Image.fromarray(pixels)
    if palette:
        image.putpalette(list(range(255, 0, -1)) * 3)
    image.save(stream, kind)
    return stream.getvalue()


IMAGE, MASK = encoded(PHOTO), encoded(CLASSES)


@pytest.mark.parametrize(
    "image, mask",
    [
        ("images/{}.png", "masks/{}.png"),
        ("train/images/{}.jpg", "train/labels/{}.png"),
        ("images/training/{}.jpg", "annotations/training/{}.png"),
        ("images/{}.jpg", "annotations/trimaps/{}.png"),
        ("JPEGImages/{}.jpg", "SegmentationClass/{}.png"),
        ("img_dir/val/{}.jpg", "ann_dir/val/{}.png"),
        ("leftImg8bit/val/ulm/{}_leftImg8bit.png", "gtFine/val/ulm/{}_gtFine_labelIds.png"),
        ("train/{}.jpg", "train_masks/{}_mask.gif"),
        ("test/{}.png", "testannot/{}.png"),
        ("cells/{}.png", "GT/{}.png"),
        ("{}.png", "{}_mask.png"),
        ("{}_img.png", "{}_masks.png"),
        ("{}.jpg", "{}_labels.png"),
        ("{}.jpg", "{}_anno.png"),
        ("{}_rgb.jpg", "{}-seg-mask.png"),
        ("{}.jpg", "{}_ground_truth.png"),
    ],
)
def test_masks_go_to_meta_in_the_usual_layouts(write, image, mask):
    files = {image.format(n): IMAGE for n in "ab"}
    files |= {mask.format("a"): MASK, mask.format("b"): encoded(2 * CLASSES, palette=True)}
    samples = load_samples(write(files))
    assert [(one.id, one.label) for one in samples] == [(image.format(n), None) for n in "ab"]
    assert np.array_equal(samples[0].meta["mask"], CLASSES)
    assert np.array_equal(samples[1].meta["mask"], 2 * CLASSES)


def test_equal_names_in_two_splits_get_their_own_masks(write_zip):
    files = {f"images/{split}/1.png": IMAGE for split in ("train", "val")}
    files |= {"masks/train/1.png": MASK, "masks/val/1.png": encoded(2 * CLASSES)}
    samples = load_samples(write_zip(files))
    assert [(one.meta["split"], one.meta["mask"].max()) for one in samples] == [
        ("train", 3),
        ("val", 6),
    ]


def test_classes_are_the_mask_rather_than_instances_and_a_bare_image_stays(write):
    files = {"JPEGImages/a.jpg": IMAGE, "JPEGImages/b.jpg": IMAGE, "SegmentationClass/a.png": MASK}
    samples = load_samples(write(files | {"SegmentationObject/a.png": encoded(CLASSES // 3)}))
    assert [one.meta.get("mask", CLASSES * 0).max() for one in samples] == [3, 0]
    assert "no mask: JPEGImages/b.jpg" in " ".join(samples.notes)


@pytest.mark.parametrize(
    "classes, content",
    [
        (("mask", "no_mask"), IMAGE),
        (("images", "labels"), IMAGE),
        (("hats", "masks"), MASK),
        (("images/hats", "images/masks"), MASK),
    ],
)
def test_a_class_that_is_named_like_masks_stays_a_class(write, classes, content):
    samples = load_samples(write({f"{name}/{n}.png": content for name in classes for n in "12"}))
    assert [one.label for one in samples] == [c.split("/")[-1] for c in classes for _ in "12"]


def test_a_damaged_mask_sets_its_sample_aside(write):
    files = {f"images/{n}.png": IMAGE for n in "ab"} | {"masks/a.png": MASK, "masks/b.png": "x"}
    with pytest.raises(UnreadableSample, match=r"its mask b\.png is unreadable"):
        load_samples(write(files))[1]


@pytest.mark.parametrize(
    "line, names",
    [
        ("1 0.5 0.5 0.5 0.5", {"data.yaml": "names: [no, dog]"}),
        ("1.0\t.5 .5 .5 .5 0.93\r\n\r\n", {"data.yaml": "names:\n  0: 'no'\n  1: dog"}),
        ("1 .25 .25 .75 .25 .5 .75", {"data.yaml": "names: [no, dog]"}),
        ("1 .5 .5 .5 .5 .1 .1 .9 .9", {"data.yaml": "kpt_shape: [2, 2]\nnames: [no, dog]"}),
        ("1 .5 .5 .5 .5", {"labels/val/classes.txt": "no\r\ndog\r\n"}),
        ("1 .5 .5 .5 .5", {"obj.names": "no\ndog"}),
        ("1 .5 .5 .5 .5 7", {"obj.names": "no\ndog"}),
        ("1 .5 .5 .5 .5 .93 1", {"data.yaml": "names: [no, dog]"}),
        ("1 .25 .25 .75 .25 .5 .75 .1", {"data.yaml": "names: [no, dog]"}),
        ("1 .25 .25 .75 .25 .5 .75 .1 12", {"data.yaml": "names: [no, dog]"}),
    ],
    ids=[
        *("box", "confidence", "polygon", "pose", "classes.txt", "darknet"),
        *("track", "confidence and track", "scored polygon", "tracked polygon"),
    ],
)
def test_yolo_labels_give_boxes_in_pixels(write, line, names):
    images = {f"images/{name}.png": IMAGE for name in ("test/c", "val/a", "val/b")}
    samples = load_samples(write(images | {"labels/val/a.txt": line} | names))
    found = [(one.label, one.meta.get("objects")) for one in samples]
    assert found == [(None, None), ("dog", [DOG]), (None, [])]
    assert samples.categories == [{"id": 0, "name": "no"}, {"id": 1, "name": "dog"}]


@pytest.mark.parametrize(
    "line, cause",
    [
        ("1 24 16 24 16", "not in fractions"),
        ("1 0,5 0,5 0,5 0,5", "not a class and four numbers"),
        ("2 .5 .5 .5 .5", r"classes\.txt has no class 2"),
        ("1 .5 .5 .5 .5 .1 .1", "a polygon, or a box with keypoints"),
    ],
)
def test_a_yolo_line_that_is_not_understood_sets_its_sample_aside(write, line, cause):
    files = {"a.png": IMAGE, "a.txt": "1 .5 .5 .5 .5", "b.png": IMAGE, "b.txt": f"\n{line}"}
    samples = load_samples(write(files | {"classes.txt": "cat\ndog"}))
    assert samples[0].meta["objects"] == [DOG]
    with pytest.raises(UnreadableSample, match=rf"b\.txt, line 2.*{cause}"):
        samples[1]


def test_a_polygon_that_ends_on_the_bottom_edge_has_no_track_id(write):
    files = {"a.png": IMAGE, "a.txt": "0 0 0 1 0 1 .5 .5 1", "data.yaml": "names: [cat]"}
    [found] = load_samples(write(files))[0].meta["objects"]
    assert found["box"] == (0, 0, *PHOTO.shape[1::-1])


def test_two_lists_of_yolo_classes_that_differ_are_refused(write):
    files = {"a.png": IMAGE, "a.txt": "0 .5 .5 .5 .5", "classes.txt": "cat"}
    with pytest.raises(SetaError, match="name YOLO's classes differently"):
        load_samples(write(files | {"data.yaml": "names: [dog]"}))


def test_captions_are_no_yolo_labels(write):
    [sample] = load_samples(write({"a.png": IMAGE, "a.txt": "2 dogs on a lawn"}))
    assert (sample.label, sample.meta) == (None, {})


@pytest.mark.parametrize(
    "image, labels, label",
    [
        ("JPEGImages/a.jpg", "Annotations/a.xml", "dog"),
        ("pets/a.jpg", "pets/a.xml", "pets"),
    ],
)
def test_voc_labels_give_boxes_and_leave_a_class_folder_its_label(write, image, labels, label):
    other = "JPEGImages/z.jpg" if label == "dog" else "wild/z.jpg"
    first, second = load_samples(write({image: IMAGE, labels: VOC, other: IMAGE}))
    cat = {"box": (1, 2, 3.5, 4), "category": "cat", "difficult": True}
    assert (first.label, first.meta, second.meta) == (label, {"objects": [cat, DOG]}, {})


def test_a_voc_box_without_a_corner_sets_its_sample_aside(write):
    samples = load_samples(write({"a.png": IMAGE, "a.xml": VOC.replace("<ymin>8</ymin>", "")}))
    with pytest.raises(UnreadableSample, match=r"a\.xml, object 2 lacks"):
        samples[0]

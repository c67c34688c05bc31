import itertools
import math
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
import torch

from seta import SetaError
from seta.boxes.detection import Detection, as_detection, as_detections, items_of, with_items
from seta.boxes.matching import iou, match

BOX = (1.0, 2.0, 30.0, 40.0)
DOG = Detection(BOX, 3, 0.5)


@dataclass
class Found:
    box: list
    label: int
    score: float


def columns(boxes, labels):
    return {
        "boxes": torch.tensor(boxes).reshape(-1, 4),
        "labels": torch.tensor(labels),
        "scores": torch.full((len(labels),), 0.5),
    }


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_a_detection_holds_plain_python_values(dtype):
    box = torch.tensor(BOX, dtype=dtype, requires_grad=True)
    for corners in (box, list(box), np.array([BOX], np.int32)):
        found = Detection(corners, torch.tensor(3), box[0] / 2)
        assert found == DOG
        assert [type(v) for v in (*found.box, found.label, found.score)] == [float] * 4 + [
            int,
            float,
        ]


@pytest.mark.parametrize("arguments", [[(1, 2, 3)], ["abcd"], [list("1234")], [BOX, "dog", "high"]])
def test_a_malformed_detection_is_refused(arguments):
    with pytest.raises(SetaError):
        Detection(*arguments)


@pytest.mark.parametrize(
    "output",
    [
        DOG,
        [DOG],
        (DOG,),
        [Found(list(BOX), 3, 0.5)],
        [{"bbox": np.array(BOX), "label": np.int64(3), "confidence": 0.5}],
        [{"score": 0.5, "label": 3, "box": {"xmin": 1, "ymin": 2, "xmax": 30, "ymax": 40}}],
        columns([BOX], [3]),
        [columns([BOX], [3])],
    ],
)
def test_every_style_of_detector_output_reads_alike(output):
    assert as_detections(output) == [DOG]


def test_bare_boxes_are_detections_only_as_a_whole_output():
    for output in ([BOX] * 4, np.array([BOX] * 4), torch.tensor([BOX] * 4)):
        assert as_detections(output) == [Detection(BOX)] * 4
    assert as_detection(BOX) is None
    assert as_detections(None) == as_detections(columns([], [])) == []
    for other in ("text", 3, ["a"], list(BOX), {"box": "cardboard"}, np.zeros((4, 5)), [DOG, 1]):
        assert as_detections(other) is None


def test_columns_of_unequal_length_are_refused():
    with pytest.raises(SetaError, match="'labels' must hold one entry"):
        as_detections({"boxes": [BOX, BOX], "labels": [1]})


def test_only_lists_and_columns_have_several_items():
    assert items_of(None) == []
    assert items_of([1, 2]) == [1, 2]
    assert items_of((1, 2)) == [(1, 2)]
    assert items_of({"boxes": 12}) == [{"boxes": 12}]
    assert items_of(columns([BOX, BOX], [3, 3])) == [DOG, DOG]


def test_items_are_replaced_in_a_copy():
    value = ["x", "y", "z"]
    assert with_items(value, ["a", "b"], [(1, 0), (0, 2)]) == ["b", "y", "a"]
    assert value == ["x", "y", "z"]
    assert with_items("x", "a", [(0, 0)]) == "a"
    value = columns([(0.0, 0, 5, 5)] * 2, [7, 8]) | {"names": np.array(["ox", "ox"]), "id": 1}
    clean = columns([BOX], [3]) | {"names": np.array(["giraffe"]), "id": 2}
    merged = with_items(value, clean, [(0, 1)])
    assert items_of(merged) == [Detection((0, 0, 5, 5), 7, 0.5), DOG]
    assert (merged["names"].tolist(), merged["id"]) == (["ox", "giraffe"], 1)
    assert value["labels"].tolist() == [7, 8]


def test_iou_agrees_with_torchvision():
    from torchvision.ops import box_iou

    corners = np.random.default_rng(0).uniform(0, 50, (30, 2, 2))
    boxes = torch.tensor(np.sort(corners, axis=1).reshape(-1, 4))
    ours = [[iou(a, b) for b in boxes.tolist()] for a in boxes.tolist()]
    np.testing.assert_allclose(ours, box_iou(boxes, boxes), atol=1e-12)


@pytest.mark.parametrize("others", [1, 15])
@pytest.mark.parametrize(
    "box", [(5, 5, 5, 5), (math.nan, 0, 9, 9), (9, 9, 1, 1), (0, 0, math.inf, 9)]
)
def test_degenerate_boxes_match_only_their_twins(box, others):
    rest = [Detection((-20 * i - 20, 0, -20 * i - 10, 9)) for i in range(others)]
    assert (0, others) in match([Detection(box), *rest], [*rest, Detection(box)], 0.5)
    assert match([Detection(box)], [Detection((0, 0, 9, 9))], 0.5) == []


def test_identical_lists_match_index_to_index():
    assert match([DOG] * 3, [DOG] * 3, 0.5) == [(0, 0), (1, 1), (2, 2)]


def merit(clean, perturbed, pairs):
    return (
        len(pairs),
        sum(clean[i].label == perturbed[j].label for i, j in pairs),
        round(sum(iou(clean[i], perturbed[j]) for i, j in pairs), 9),
    )


def test_matching_is_the_best_that_brute_force_finds():
    rng = np.random.default_rng(0)

    def crowd():
        boxes = rng.uniform(0, 9, (rng.integers(0, 5), 4)) + np.array([0, 0, 15, 15])
        return [Detection(box, rng.integers(2)) for box in boxes]

    far = [Detection((100 + 20 * i, 0, 110 + 20 * i, 9)) for i in range(11)]
    for _ in range(300):
        clean, perturbed = crowd(), crowd()
        options = [[None, *(j for j, b in enumerate(perturbed) if iou(a, b) >= 0.5)] for a in clean]
        matchings = [
            [(i, j) for i, j in enumerate(choice) if j is not None]
            for choice in itertools.product(*options)
        ]
        best = max(
            merit(clean, perturbed, m) for m in matchings if len({j for _, j in m}) == len(m)
        )
        pairs = match(clean, perturbed, 0.5)
        assert pairs in matchings
        assert len({j for _, j in pairs}) == len(pairs)
        assert merit(clean, perturbed, pairs) == best
        # Long lists take another path.
        assert match(clean + far, perturbed + far, 0.5)[: -len(far)] == pairs


def test_importing_needs_no_slow_library():
    code = (
        "import sys, seta.relations, seta.geometry, seta.perturbations.seeded;"
        "print(*{'torch', 'scipy', 'numba', 'cv2', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""

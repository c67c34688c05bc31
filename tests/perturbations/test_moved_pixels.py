"""A perturbation that moves pixels unannounced would make a perfect detector fail."""

import os

import numpy as np
import pytest
from skimage import data
from torchvision.transforms import v2

import seta
from seta.perturbations import Perturbation, from_albumentations, from_torchvision
from seta.perturbations.moved_pixels import refuse_moved_pixels

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # Or importing it calls the network.
A = pytest.importorskip("albumentations")
PHOTO = data.astronaut()[::2, 64:448:2].copy()


def mirror(image, severity, rng):
    return image[:, ::-1].copy()


@pytest.mark.parametrize(
    "perturbation",
    [
        Perturbation("mirror", mirror),
        from_albumentations(A.HorizontalFlip(p=0.5)),
        from_albumentations(A.Affine(translate_percent=0.03, p=1)),
        from_albumentations(A.Rotate(limit=15, p=1)),
        from_torchvision(v2.RandomPerspective(p=1)),
        from_torchvision(v2.RandomResizedCrop(PHOTO.shape[:2], scale=(0.6, 0.8))),
    ],
    ids=lambda one: one.name,
)
def test_one_that_moves_them_is_refused(perturbation):
    with pytest.raises(seta.SetaError, match="moves pixels"):
        refuse_moved_pixels(perturbation, 3, PHOTO)


@pytest.mark.parametrize(
    "perturbation",
    [
        Perturbation("black", lambda image, severity, rng: image * 0),
        Perturbation(
            "unseeded",
            lambda image, *_: np.random.default_rng().integers(
                256, size=image.shape, dtype=np.uint8
            ),
        ),
        from_albumentations(A.RandomRain(p=1)),
        from_albumentations(A.CoarseDropout((8, 12), p=1)),
        from_albumentations(A.Equalize(p=1)),
        from_albumentations(A.MotionBlur(p=1)),
        from_albumentations(A.ImageCompression(quality_range=(5, 10), p=1)),
        from_torchvision(v2.GaussianBlur(31, 8)),
        from_torchvision(v2.ColorJitter(0.5, 0.5, 0.5, 0.2)),
        from_torchvision(v2.RandomErasing(p=1)),
        from_torchvision(v2.RandomSolarize(128, p=1)),
    ],
    ids=lambda one: one.name,
)
def test_one_that_leaves_them_in_place_is_not(perturbation):
    assert refuse_moved_pixels(perturbation, 3, PHOTO) is None


def test_only_a_pipeline_with_boxes_refuses(tmp_path):
    def run(relation):
        pipeline = seta.Pipeline("boxes")
        pipeline.component(name="find", relations=[relation])(lambda image: [(1, 1, 9, 9)])
        return seta.run(pipeline, [PHOTO], [mirror], [1], workspace=tmp_path)

    assert run(seta.relations.equal()).status == "finished"
    with pytest.raises(seta.SetaError, match="Use 'flip'"):
        run(seta.relations.detections())

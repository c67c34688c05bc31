import cloudpickle
import numpy as np
import pytest
from torchvision import transforms
from torchvision.transforms import v2

from seta import SetaError
from seta.perturbations import from_albumentations, from_torchvision
from seta.perturbations.seeded import perturb

IMAGE = np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8)


@pytest.fixture
def albumentations(monkeypatch):
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")  # Or importing it calls the network.
    return pytest.importorskip("albumentations")


def assert_seeded(perturbation):
    twin = cloudpickle.loads(cloudpickle.dumps(perturbation))
    first = perturb(IMAGE, perturbation, severity=3)
    assert not np.array_equal(first, IMAGE)
    assert not np.array_equal(first, perturb(IMAGE, perturbation, severity=3, seed=1))
    assert np.array_equal(first, perturb(IMAGE, perturbation, severity=3))
    assert np.array_equal(first, perturb(IMAGE, twin, severity=3))


@pytest.mark.parametrize(
    "transform",
    [
        transforms.ColorJitter(0.5),
        transforms.Compose([transforms.ColorJitter(0.5), transforms.ToTensor()]),
        v2.RandomErasing(p=1),
        lambda severity: v2.ColorJitter(0.1 * severity),
    ],
)
def test_torchvision_transforms_are_seeded(transform):
    assert_seeded(from_torchvision(transform))


def test_albumentations_transforms_are_seeded(albumentations):
    noise = albumentations.GaussNoise(p=1)
    jitter = albumentations.OneOf([albumentations.ColorJitter(p=1)], p=1)
    assert_seeded(from_albumentations(noise))
    assert_seeded(from_albumentations(albumentations.Compose([noise, jitter])))
    assert_seeded(from_albumentations(lambda s: albumentations.PixelDropout(0.1 * s, p=1)))


def test_the_severity_reaches_the_transform():
    posterize = from_torchvision(lambda severity: v2.RandomPosterize(6 - severity, p=1))
    assert posterize.name == "RandomPosterize"
    assert [len(np.unique(perturb(IMAGE, posterize, severity=s))) for s in (1, 5)] == [32, 2]


def test_results_come_back_as_images():
    assert np.array_equal(
        perturb(IMAGE, from_torchvision(transforms.ToTensor()), severity=1), IMAGE
    )
    assert perturb(IMAGE, from_torchvision(v2.Grayscale()), severity=1).shape == IMAGE.shape


def test_mistakes_are_explained():
    normalize = transforms.Compose([transforms.ToTensor(), transforms.Normalize(0.5, 0.25)])
    with pytest.raises(SetaError, match="Leave Normalize out"):
        perturb(IMAGE, from_torchvision(normalize), severity=1)
    with pytest.raises(SetaError, match="from_torchvision"):
        perturb(IMAGE, v2.ColorJitter(0.5), severity=1)
    for wrong in (v2.ColorJitter, v2.functional.invert, "blur"):
        with pytest.raises(SetaError, match="Give a torchvision transform object"):
            from_torchvision(wrong)

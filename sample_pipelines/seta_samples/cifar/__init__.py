"""An ensemble: three CIFAR-10 classifiers and their majority vote.

seta run cifar --data my_images.npz
"""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

import seta
from seta import relations
from seta_samples import SAMPLES
from seta_samples.cifar.data import CLASSES, built_in

Scores = dict[str, float]

pipeline = seta.Pipeline(
    "cifar",
    source="image",
    description=SAMPLES["cifar"].description,
    samples=built_in,
    # These keep their meaning at 32 px; the blurs are sized for ImageNet and wipe such an image.
    perturbations=["gaussian_noise", "brightness", "contrast", "jpeg_compression"],
    severities=[1, 3],
)


@pipeline.resource
def networks(device: str) -> Any:
    """A function from a member's name and a list of images to their class probabilities."""
    from seta_samples.cifar.members import TRAINED_PARTS, as_batch, trained

    members = {name: trained(name, device) for name in TRAINED_PARTS}

    def classify(name: str, images: list[NDArray[np.uint8]]) -> list[Scores]:
        batch = as_batch(images)
        seta.show("32 px input", list((batch * 255).round().byte().permute(0, 2, 3, 1).numpy()))
        rows = members[name](batch.to(device)).softmax(1).tolist()
        return [dict(zip(CLASSES, row, strict=True)) for row in rows]

    return classify


def likeliest(scores: Scores) -> str:
    return max(scores, key=scores.__getitem__)


def is_label(output: Scores | str, label: Any) -> bool | None:
    """Labels are class names or CIFAR's class numbers. Any other cannot be judged."""
    name = {str(number): name for number, name in enumerate(CLASSES)}.get(str(label), label)
    if name not in CLASSES:
        return None
    return bool(name == (output if isinstance(output, str) else likeliest(output)))


@pipeline.component(relations=[relations.same_label()], batch=32, correct=is_label)
def resnet18(image: list[NDArray[np.uint8]], networks: Any) -> Any:
    return networks("resnet18", image)


@pipeline.component(relations=[relations.same_label()], batch=32, correct=is_label)
def vgg16(image: list[NDArray[np.uint8]], networks: Any) -> Any:
    return networks("vgg16", image)


@pipeline.component(relations=[relations.same_label()], batch=32, correct=is_label)
def small_cnn(image: list[NDArray[np.uint8]], networks: Any) -> Any:
    return networks("small_cnn", image)


@pipeline.component(relations=[relations.equal()], role="vote", correct=is_label)
def vote(resnet18: Scores, vgg16: Scores, small_cnn: Scores) -> str:
    """The class that two members agree on. A tie-break would favour one of them."""
    [(name, votes)] = Counter(map(likeliest, [resnet18, vgg16, small_cnn])).most_common(1)
    return name if votes >= 2 else "no majority"

"""What is in a street photo: a detector routes each object to the classifier for its kind.

seta run street --data my_photos/
"""

from collections import Counter
from math import ceil, floor
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

import seta
from seta import relations
from seta_samples import SAMPLES
from seta_samples.built_in.photos import photos

Pixels = NDArray[np.uint8]
Scores = dict[str, float]

# The detector's labels that each classifier gets.
VEHICLES = {"bicycle", "bus", "car", "motorcycle", "train", "truck"}
ANIMALS = {"bear", "bird", "cat", "cow", "dog", "elephant", "horse", "sheep", "zebra"}
# Each classifier's answers, as the ImageNet classes that count towards them.
VEHICLE_TYPES = {
    "bicycle": [444, 671],
    "bus": [654, 779, 874],
    "car": [436, 468, 511, 609, 627, 656, 751, 817],
    "emergency vehicle": [407, 555, 734],
    "motorcycle": [665, 670],
    "train": [466, 547, 565, 705, 820, 829],
    "truck": [569, 675, 717, 864, 867],
}
SPECIES = {
    "bear": [*range(294, 298)],
    "bird": [*range(7, 25), *range(80, 101), *range(127, 147)],
    "cat": [*range(281, 286)],
    "cow": [345, 346],
    "dog": [*range(151, 269)],
    "elephant": [385, 386],
    "horse": [339, 603],
    "sheep": [348, 349],
    "zebra": [340],
}
# Hues in degrees. Green lamps are bluish, and red ones photograph as orange.
LAMPS = {"red": (-30, 25), "amber": (25, 70), "green": (100, 195)}

pipeline = seta.Pipeline(
    "street",
    source="image",
    description=SAMPLES["street"].description,
    samples=photos,
    perturbations=["fog", "motion_blur", "gaussian_noise"],
    severities=[1, 3],
)


@pipeline.resource
def detr(device: str) -> Any:
    import transformers

    model = transformers.pipeline("object-detection", "facebook/detr-resnet-50", device=device)
    # Half of DETR's usual side, which is four times as quick on a CPU.
    model.image_processor.size = {"shortest_edge": 400, "longest_edge": 666}
    return model


@pipeline.resource
def resnet(device: str) -> Any:
    """A function from a 224 px square to ImageNet's 1,000 probabilities."""
    import timm
    from torchvision.transforms.functional import normalize, to_tensor

    model = timm.create_model("resnet18.a1_in1k", pretrained=True)
    model.eval().requires_grad_(False).to(device)

    def probabilities(square: Pixels) -> Any:
        pixels = normalize(to_tensor(square), *(model.pretrained_cfg[k] for k in ("mean", "std")))
        return model(pixels[None].to(device))[0].softmax(0).cpu().numpy()

    return probabilities


@pipeline.component(relations=[relations.detections(iou=0.75)])
def detector(image: Pixels, detr: Any) -> list[seta.Detection]:
    return [
        seta.Detection(tuple(found["box"].values()), found["label"], found["score"])
        for found in detr(Image.fromarray(image), threshold=0.9)
        if found["label"] in {*VEHICLES, *ANIMALS, "traffic light"}
    ]


@pipeline.component(
    for_each="detector",
    when=lambda detector: detector.label in VEHICLES,
    relations=[relations.same_label()],
)
def vehicle(image: Pixels, detector: seta.Detection, resnet: Any) -> Scores:
    return grouped(resnet(crop(image, detector, (224, 224))), VEHICLE_TYPES)


@pipeline.component(
    for_each="detector",
    when=lambda detector: detector.label in ANIMALS,
    relations=[relations.same_label()],
)
def animal(image: Pixels, detector: seta.Detection, resnet: Any) -> Scores:
    return grouped(resnet(crop(image, detector, (224, 224))), SPECIES)


@pipeline.component(
    for_each="detector",
    when=lambda detector: detector.label == "traffic light",
    relations=[relations.equal()],
)
def traffic_light(image: Pixels, detector: seta.Detection) -> str:
    """The colour with the most bright, saturated pixels."""
    hsv = np.asarray(Image.fromarray(crop(image, detector, (32, 64))).convert("HSV")) / 255
    hues = hsv[(hsv[..., 1] > 0.4) & (hsv[..., 2] > 0.6), 0] * 360
    lit = {name: np.sum((hues - low) % 360 < high - low) for name, (low, high) in LAMPS.items()}
    colour = max(lit, key=lit.__getitem__)
    return f"{colour} light" if lit[colour] >= 20 else "unlit light"


@pipeline.component(relations=[relations.equal()])
def verdict(vehicle: list[Scores], animal: list[Scores], traffic_light: list[str]) -> list[str]:
    """How many there are of each thing. Sorted, so that the detector's order cannot matter."""
    things = [max(scores, key=scores.__getitem__) for scores in vehicle + animal] + traffic_light
    return [f"{count} × {thing}" for thing, count in sorted(Counter(things).items())]


def crop(image: Pixels, found: seta.Detection, size: tuple[int, int]) -> Pixels:
    x0, y0, x1, y1 = found.box
    box = floor(x0), floor(y0), max(ceil(x1), floor(x0) + 1), max(ceil(y1), floor(y0) + 1)
    pixels = np.array(ImageOps.pad(Image.fromarray(image).crop(box), size, color="grey"))
    seta.show("crop", pixels)
    return pixels


def grouped(probabilities: NDArray[np.float32], groups: dict[str, list[int]]) -> Scores:
    """Each group's mean, scaled to sum to 1. A sum would favour the 118 dog breeds."""
    means = {name: float(probabilities[classes].mean()) for name, classes in groups.items()}
    return {name: mean / sum(means.values()) for name, mean in means.items()}

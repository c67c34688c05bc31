"""A real classifier's accuracy under each corruption: the fast path against imagecorruptions.

    python benchmarks/corruptions_accuracy.py COCO [--limit N] [--only NAME ...] [--seeds N ...]

COCO is a folder with images/ and instances.json. Each object is cropped to 224 px and meets each
corruption at one severity, in rotation. The backends draw independently. Exits with 1 if a
difference is beyond sampling error, allowing for the number of comparisons.
"""

import argparse
import json
import sys
from itertools import product
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from scipy import stats

from seta.perturbations.corruptions import BACKENDS, CORRUPTIONS, corrupt

# The ImageNet classes that count as each COCO category.
CATEGORIES = {
    "bench": [703],
    "bicycle": [444, 671],
    "bird": [*range(7, 25), *range(80, 101), *range(127, 147)],
    "boat": [472, 484, 554, 625, 814, 871, 914],
    "bus": [654, 779, 874],
    "car": [436, 468, 511, 609, 627, 656, 661, 751, 817],
    "cat": [*range(281, 286)],
    "chair": [423, 559, 765],
    "cow": [345, 346, 347],
    "dog": [*range(151, 269)],
    "elephant": [101, 385, 386],
    "horse": [339],
    "laptop": [620, 681],
    "motorcycle": [665, 670],
    "sheep": [348, 349],
    "stop sign": [919],
    "traffic light": [920],
    "train": [466, 547, 565, 705, 820, 829],
    "truck": [555, 569, 675, 717, 734, 864, 867],
    "umbrella": [879],
}


def objects(folder):
    """(crop, category, photo) for each object of a known category that is 64 px or more a side."""
    coco = json.loads((folder / "instances.json").read_text())
    files = {image["id"]: folder / "images" / image["file_name"] for image in coco["images"]}
    names = {category["id"]: category["name"] for category in coco["categories"]}
    for box in coco["annotations"]:
        x, y, width, height = box["bbox"]
        name, path = names[box["category_id"]], files[box["image_id"]]
        if name in CATEGORIES and min(width, height) >= 64 and path.exists():
            crop = Image.open(path).convert("RGB").crop((x, y, x + width, y + height))
            yield np.array(crop.resize((224, 224))), list(CATEGORIES).index(name), box["image_id"]


@torch.inference_mode()
def classify(model, images):
    mean, spread = (torch.tensor(model.pretrained_cfg[key]) for key in ("mean", "std"))
    batch = (torch.from_numpy(np.stack(images)) / 255 - mean) / spread
    logits = model(batch.permute(0, 3, 1, 2))
    scores = [logits[:, classes].amax(dim=1) for classes in CATEGORIES.values()]
    return torch.stack(scores, dim=1).argmax(dim=1).numpy()


def paired(differences, photos):
    """The mean and its standard error. Crops of one photo are not independent, so photos count."""
    mean = differences.mean()
    totals = np.bincount(photos, differences - mean)
    return mean, np.sqrt((totals**2).sum() * len(totals) / (len(totals) - 1)) / len(differences)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--limit", type=int)
    parser.add_argument("--only", nargs="+", choices=CORRUPTIONS, default=list(CORRUPTIONS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0], help="one pass for each")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    model = model.to(memory_format=torch.channels_last)
    crops, labels, photos = zip(*list(objects(arguments.folder))[: arguments.limit], strict=True)
    photos = np.unique(photos, return_inverse=True)[1]
    severities = np.empty((len(crops), len(arguments.only), len(arguments.seeds)), int)

    clean, right = [], np.empty((*severities.shape, len(BACKENDS)))
    for i, (crop, label) in enumerate(zip(crops, labels, strict=True)):
        clean.append(classify(model, [crop])[0] == label)
        for (j, name), (k, seed) in product(enumerate(arguments.only), enumerate(arguments.seeds)):
            turn = [i, list(CORRUPTIONS).index(name), seed]
            rng, severity = np.random.default_rng(turn), sum(turn) % 5 + 1
            both = [corrupt(crop, name, severity, rng, backend=each) for each in BACKENDS]
            severities[i, j, k], right[i, j, k] = severity, classify(model, both) == label

    print(f"{len(crops)} crops from {photos.max() + 1} photos; clean: {np.mean(clean):.1%}")
    steps = ", ".join(f"{right[severities == level, 1].mean():.1%}" for level in range(1, 6))
    print(f"The library, by severity: {steps}\n")
    print("| Corruption | Library | Fast | Difference (points, 95%) |\n|---|--:|--:|--:|")
    rows = {f"`{name}`": right[:, j].mean(axis=1) for j, name in enumerate(arguments.only)}
    rows["All"] = right.mean(axis=(1, 2))
    usual, strict = stats.t.isf([0.025, 0.025 / len(rows)], photos.max())
    beyond = []
    for name, row in rows.items():
        fast, library = row.mean(axis=0)
        gap, error = paired(100 * (row[:, 0] - row[:, 1]), photos)
        print(f"| {name} | {library:.1%} | {fast:.1%} | {gap:+.1f} ± {usual * error:.1f} |")
        if abs(gap) > strict * error:
            beyond.append(name)
    if beyond:
        sys.exit(f"Beyond sampling error: {', '.join(beyond)}")


if __name__ == "__main__":
    main()

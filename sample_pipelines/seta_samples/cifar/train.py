"""Train the ensemble: `python -m seta_samples.cifar.train [--data TRAIN.npz ...]`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from seta import SetaError
from seta_samples.cifar import members
from seta_samples.cifar.data import download

EPOCHS = {"resnet18": 20, "vgg16": 9, "small_cnn": 6}
BATCH = 64
# A linear head gains little from more, and the backbone is the slow part.
HEAD_IMAGES = 10_000


def fit(network: nn.Module, inputs: torch.Tensor, labels: torch.Tensor, epochs: int) -> None:
    """Train in place, with one cycle of the learning rate."""
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    batches = max(1, len(inputs) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=epochs * batches)
    for epoch in range(1, epochs + 1):
        right = 0
        for chosen in torch.randperm(len(inputs)).tensor_split(batches):
            scores = network(_augmented(inputs[chosen]) if inputs.ndim == 4 else inputs[chosen])
            optimiser.zero_grad()
            torch.autograd.backward(nn.functional.cross_entropy(scores, labels[chosen]))
            optimiser.step()
            schedule.step()
            right += int((scores.argmax(1) == labels[chosen]).sum())
        print(f"  epoch {epoch}: {right / len(inputs):.1%} right in training", flush=True)


def _augmented(images: torch.Tensor) -> torch.Tensor:
    """Flips and shifts only: training on corruptions would hide what the sample shows."""
    flipped = torch.where(torch.rand(len(images), 1, 1, 1) < 0.5, images.flip(3), images)
    padded = nn.functional.pad(flipped, (2, 2, 2, 2), mode="reflect")
    x, y = torch.randint(5, (2,)).tolist()
    shifted = padded[:, :, y : y + members.SIDE, x : x + members.SIDE]
    return shifted.contiguous(memory_format=torch.channels_last)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Train the three networks of the cifar sample.")
    parser.add_argument(
        "--data",
        type=Path,
        nargs="+",
        help=".npz files with `images` and `labels` (default: CIFAR-10 through torchvision)",
    )
    parser.add_argument("--out", type=Path, default=members.WEIGHTS, help="folder for the weights")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(argv)
    try:
        if options.data:
            files = [np.load(path) for path in options.data]
            pixels = np.concatenate([file["images"] for file in files])
            classes = np.concatenate([file["labels"] for file in files])
        else:
            pixels, classes = download(train=True)
    except (SetaError, OSError, KeyError, ValueError) as error:
        parser.error(f"cannot read the training images: {error}")

    images, labels = members.as_batch(pixels), torch.tensor(classes).long()
    options.out.mkdir(parents=True, exist_ok=True)
    for name, build in members.TRAINED_PARTS.items():
        print(name, flush=True)
        inputs = images
        if name == "resnet18":
            backbone = members.backbone()
            with torch.no_grad():
                inputs = torch.cat(
                    [backbone(part) for part in torch.split(images[:HEAD_IMAGES], BATCH)]
                )
        torch.manual_seed(options.seed)
        network = build().to(memory_format=torch.channels_last)
        fit(network, inputs, labels, EPOCHS[name])
        torch.save(network.half().state_dict(), options.out / f"{name}.pt")


if __name__ == "__main__":
    main()

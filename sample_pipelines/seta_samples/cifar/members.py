"""The ensemble's three networks. Each takes a batch of RGB images with values from 0 to 1."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

WEIGHTS = Path(__file__).parent / "weights"
SIDE = 32
# ImageNet features need more pixels than CIFAR has; 224 would cost five times as much.
BACKBONE_SIDE = 96


def as_batch(images: Sequence[NDArray[np.uint8]] | NDArray[Any]) -> torch.Tensor:
    """Images of any size as one N×3×32×32 tensor."""
    planes = [torch.tensor(np.ascontiguousarray(image)).permute(2, 0, 1)[None] for image in images]
    small = [nn.functional.interpolate(p / 255, SIDE, mode="area") for p in planes]
    return torch.cat(small).contiguous(memory_format=torch.channels_last)


def backbone() -> nn.Module:
    """ImageNet's ResNet-18 from the model hub, giving 512 features. It is never trained here."""
    import timm
    from torchvision.transforms import Normalize

    resnet = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0)
    return nn.Sequential(
        nn.Upsample(BACKBONE_SIDE, mode="bilinear"),
        Normalize(resnet.pretrained_cfg["mean"], resnet.pretrained_cfg["std"]),
        resnet,
    ).eval()


def head() -> nn.Module:
    return nn.Sequential(nn.BatchNorm1d(512), nn.Dropout(0.2), nn.Linear(512, 10))


def vgg16() -> nn.Module:
    """VGG-16's thirteen convolutions at a quarter of their width, and one dense layer."""
    return _convolutions([[16] * 2, [32] * 2, [64] * 3, [128] * 3, [128] * 3])


def small_cnn() -> nn.Module:
    return _convolutions([[16], [32], [64]])


def _convolutions(stages: list[list[int]]) -> nn.Module:
    layers: list[nn.Module] = []
    channels = 3
    for stage in stages:
        for width in stage:
            layers += [nn.Conv2d(channels, width, 3, padding=1, bias=False), nn.BatchNorm2d(width)]
            layers.append(nn.ReLU(inplace=True))
            channels = width
        layers.append(nn.MaxPool2d(2))
    side = SIDE >> len(stages)
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(channels * side * side, 10))


TRAINED_PARTS: dict[str, Callable[[], nn.Module]] = {
    "resnet18": head,
    "vgg16": vgg16,
    "small_cnn": small_cnn,
}


def trained(name: str, device: str, folder: Path = WEIGHTS) -> nn.Module:
    """One member of the ensemble, ready to classify."""
    network = TRAINED_PARTS[name]()
    network.load_state_dict(torch.load(folder / f"{name}.pt", weights_only=True))
    if name == "resnet18":
        network = nn.Sequential(backbone(), network)
    return network.eval().requires_grad_(False).to(device)

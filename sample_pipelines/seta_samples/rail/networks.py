"""The six small CNNs: their layers, their weight files, and the way from pixels to answers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

import seta
from seta_samples.rail.rules import CLASSES, KINDS, NETWORKS, Reading
from seta_samples.rail.truth import iou
from seta_samples.rail.view import WIDTH

Pixels = NDArray[np.uint8]

STRIDE = 8
CROP = 40
MIN_SCORE = 0.4


class Network(nn.Module):
    """Convolutions, given as (channels, kernel, stride), and then a head."""

    # Saved with the weights. When set, the network sees only fine detail, which makes it fragile.
    high_pass: Tensor
    # Saved too: several classifiers have one shape, and would take each other's weights.
    identity: Tensor

    def __init__(self, name: str, layers: Sequence[tuple[int, int, int]], head: nn.Module) -> None:
        super().__init__()
        self.name = name
        self.register_buffer("identity", torch.tensor(NETWORKS.index(name)))
        self.register_buffer("high_pass", torch.tensor(False))
        self.body = nn.Sequential()
        before = 3
        for channels, kernel, stride in layers:
            convolution = nn.Conv2d(before, channels, kernel, stride, kernel % 2, bias=False)
            self.body.append(nn.Sequential(convolution, nn.BatchNorm2d(channels), nn.ReLU(True)))
            before = channels
        self.head = head

    def forward(self, images: Tensor) -> Tensor:
        output: Tensor = self.head(self.body(self.detail(images) if self.high_pass else images))
        return output

    def detail(self, images: Tensor) -> Tensor:
        return 4 * (images - blur(images))

    def load(self, path: str | Path, device: str = "cpu") -> Self:
        """Take these weights and become fit for inference only: batch norm is folded away."""
        refusal = seta.SetaError(
            f"'{path}' does not hold weights for '{self.name}'. "
            f"Make them with: python -m seta_samples.rail.train {self.name} --out FOLDER"
        )
        try:
            self.load_state_dict(torch.load(path, map_location="cpu", weights_only=True))
        except Exception as error:  # Torch raises many types on a foreign file.
            raise refusal from error
        if NETWORKS.index(self.name) != self.identity:
            raise refusal
        self.eval()
        for block in self.body:
            assert isinstance(block, nn.Sequential)
            convolution, norm, _ = block
            assert isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
            block[0] = fuse_conv_bn_eval(convolution, norm)
            del block[1]
        self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return self

    def infer(self, images: Pixels) -> Tensor:
        with torch.inference_mode():
            output: Tensor = self(as_input(images, self.high_pass.device))
        return output.cpu()


class Detector(Network):
    """After CenterNet. Each cell gives: is a centre here, the box's four edges, and its kind."""

    def __init__(self) -> None:
        layers = [(16, 4, 4), (32, 3, 2), (32, 3, 1), (32, 3, 1), (32, 3, 1), (32, 3, 1)]
        super().__init__("detector", layers, nn.Conv2d(32, 5 + len(KINDS), 1))

    def detect(self, image: Pixels) -> list[seta.Detection]:
        """The objects in an image of any size, from left to right, in its own coordinates."""
        height, width = image.shape[:2]
        shrink = min(1, WIDTH / max(height, width))
        size = (max(STRIDE, round(width * shrink)), max(STRIDE, round(height * shrink)))
        if size != (width, height):
            image = _resize(image, size)
        output = self.infer(image[None])
        scores, kinds = output[0, 0].sigmoid().numpy(), output[0, 5:].numpy()
        boxes = boxes_of(output)[0].numpy()

        found: list[seta.Detection] = []
        for row, column in sorted(np.argwhere(scores >= MIN_SCORE), key=lambda at: -scores[*at]):
            # The cells around a centre vote, so the box does not jump when the peak moves by one.
            near = np.s_[..., max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
            if scores[row, column] < scores[near].max():
                continue
            votes = scores[near] / scores[near].sum()
            edges = (boxes[near] * votes).sum((1, 2)).reshape(2, 2).clip(0, size) / size
            x0, y0, x1, y1 = (edges * (width, height)).round(1).ravel().tolist()
            if all(iou((x0, y0, x1, y1), other.box) < 0.2 for other in found):
                kind = KINDS[(kinds[near] * votes).sum((1, 2)).argmax()]
                score = round(float(scores[row, column]), 3)
                found.append(seta.Detection((x0, y0, x1, y1), kind, score))
        return sorted(found, key=lambda detection: detection.box)


class Classifier(Network):
    def __init__(self, kind: str) -> None:
        self.classes = CLASSES[kind]
        head = nn.Sequential(nn.Flatten(), nn.Linear(32 * (CROP // 8) ** 2, len(self.classes)))
        super().__init__(kind, [(16, 3, 2), (32, 3, 2), (32, 3, 2)], head)

    def detail(self, images: Tensor) -> Tensor:
        """The strength of the finest edges, in grey. Signed edges leave a classifier robust."""
        finest = super().detail(super().detail(images.mean(1, keepdim=True)))
        return finest.abs().expand_as(images).contiguous(memory_format=torch.channels_last)

    @staticmethod
    def crop(image: Pixels, box: Sequence[float]) -> Pixels:
        """What a classifier sees: the box with a margin, squeezed into a square."""
        height, width = image.shape[:2]
        x0, y0, x1, y1 = box
        margin = 0.1 * max(x1 - x0, y1 - y0)
        left, top = (
            min(max(round(v - margin), 0), end - 1) for v, end in ((x0, width), (y0, height))
        )
        right, bottom = max(round(x1 + margin), left + 1), max(round(y1 + margin), top + 1)
        return _resize(image[top:bottom, left:right], (CROP, CROP))

    def read(self, crops: Sequence[Pixels]) -> list[Reading]:
        confidences, best = self.infer(np.stack(crops)).softmax(1).max(1)
        return [
            Reading(self.classes[index], round(confidence, 3))
            for index, confidence in zip(best.tolist(), confidences.tolist(), strict=True)
        ]


def untrained(name: str) -> Detector | Classifier:
    return Detector() if name == "detector" else Classifier(name)


def as_input(images: Pixels, device: torch.device | str = "cpu") -> Tensor:
    """N×H×W×3 bytes as N×3×H×W values around 0; the channels stay last in memory."""
    scaled = images.astype(np.float32)
    scaled *= 1 / 255
    scaled -= 0.5
    return torch.from_numpy(scaled).to(device).permute(0, 3, 1, 2)


def blur(images: Tensor) -> Tensor:
    """A 3×3 mean. On three channels, slices are several times as fast as torch's pooling."""
    soft = images.clone()
    rows = images[:, :, :-2] + images[:, :, 1:-1] + images[:, :, 2:]
    soft[:, :, 1:-1, 1:-1] = (rows[..., :-2] + rows[..., 1:-1]).add_(rows[..., 2:]).div_(9)
    return soft


def cell_centres(output: Tensor) -> tuple[Tensor, Tensor]:
    """The x of each column and the y of each row of the detector's output, in pixels."""
    x, y = ((torch.arange(cells) + 0.5) * STRIDE for cells in (output.shape[3], output.shape[2]))
    return x[None, :], y[:, None]


def boxes_of(output: Tensor) -> Tensor:
    """Each cell's box (x0, y0, x1, y1), as N×4×rows×columns."""
    x, y = cell_centres(output)
    left, top, right, bottom = (16 + STRIDE * output[:, 1:5]).clamp(min=1).unbind(1)
    return torch.stack([x - left, y - top, x + right, y + bottom], 1)


def _resize(image: Pixels, size: tuple[int, int]) -> Pixels:
    return np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BILINEAR))

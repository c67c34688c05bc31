"""CIFAR-10 (Krizhevsky, 2009). Its images may not be shipped, so torchvision fetches them."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import seta

CLASSES = ("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck")


def download(*, train: bool) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """The images and their class numbers, kept beside torch's other downloads."""
    import torch
    from torchvision.datasets import CIFAR10

    folder = Path(torch.hub.get_dir()) / "datasets"
    try:
        dataset = CIFAR10(folder, train=train, download=True)
    except (OSError, RuntimeError) as error:
        raise seta.SetaError(
            f"CIFAR-10 could not be downloaded ({error}).\nPut cifar-10-python.tar.gz in {folder}, "
            "or name your own images with --data."
        ) from error
    return dataset.data, np.array(dataset.targets)


def built_in(count: int = 200) -> list[seta.Sample]:
    """The first images of the test set."""
    images, labels = download(train=False)
    return [seta.Sample(images[i], id=f"test/{i}", label=CLASSES[labels[i]]) for i in range(count)]

"""Transforms from torchvision and Albumentations as perturbations."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from seta.errors import SetaError
from seta.perturbations.base import Perturbation
from seta.severity import SEVERITIES
from seta.usercode.seeding import globals_restored, seed_globals
from seta.usercode.tensors import is_tensor, tensor_to_array
from seta.values.recognition import is_pil_image

if TYPE_CHECKING:
    from numpy.random import Generator


def from_torchvision(transform: Any, *, name: str | None = None) -> Perturbation:
    """A torchvision transform as a seeded perturbation.

    Args:
        transform: A v1 or v2 transform, or a function from a severity to one. Leave out
            `Normalize`, which belongs in the component.
        name: By default, that of the transform's class.

    Raises:
        SetaError: It is neither a transform nor a function that gives one.

    Example:
        >>> from torchvision.transforms import v2
        >>> from_torchvision(lambda severity: v2.ColorJitter(hue=0.05 * severity), name="hue")
    """
    return _adapted(transform, name, "torchvision", _with_torchvision)


def from_albumentations(transform: Any, *, name: str | None = None) -> Perturbation:
    """An Albumentations transform as a seeded perturbation.

    Args:
        transform: A transform, or a function from a severity to one. Give it `p=1`, or some samples
            stay clean.
        name: By default, that of the transform's class.

    Raises:
        SetaError: It is neither a transform nor a function that gives one.

    Example:
        >>> from albumentations import RandomRain
        >>> rain = from_albumentations(RandomRain(p=1))
    """
    return _adapted(transform, name, "Albumentations", _with_albumentations)


def _adapted(
    transform: Any, name: str | None, library: str, run: Callable[[Any, Any, int], Any]
) -> Perturbation:
    by_severity = inspect.isroutine(transform) or isinstance(transform, partial)
    advice = f"Give a {library} transform object, or a function from a severity to one."
    try:
        transforms: dict[float, Any] = {
            s: transform(s) if by_severity else transform for s in SEVERITIES
        }
    except Exception as error:
        raise SetaError(f"{advice} Called with a severity, it raised {error!r:.200}.") from error
    for made in transforms.values():
        if isinstance(made, type) or not callable(made):
            raise SetaError(f"{advice} This is {made!r:.60}.")

    def apply(image: Any, severity: float, rng: Generator) -> Any:
        seed = int(rng.integers(2**32))
        with globals_restored():
            if severity not in transforms:
                transforms[severity] = transform(severity)
            seed_globals(seed)
            return _as_image(run(transforms[severity], image, seed))

    kind = type(transforms[1]).__name__
    return Perturbation(
        name or kind,
        apply,
        modality="image",
        description=f"{kind} ({library}).",
        fractions=by_severity,
    )


def _with_torchvision(transform: Any, image: Any, seed: int) -> Any:
    import torch
    from PIL import Image

    try:
        return transform(torch.from_numpy(image.transpose(2, 0, 1).copy()))
    except TypeError:  # Some, such as ToTensor, take only PIL images.
        seed_globals(seed)
        return transform(Image.fromarray(image))


def _with_albumentations(transform: Any, image: Any, seed: int) -> Any:
    # Recent releases keep generators of their own; older ones use the global ones.
    if hasattr(transform, "set_random_seed"):
        transform.set_random_seed(seed)
    return transform(image=image)["image"]


def _as_image(result: Any) -> Any:
    if is_pil_image(result):
        return np.array(result.convert("RGB"))
    if is_tensor(result) and result.ndim == 3:
        result = tensor_to_array(result).transpose(1, 2, 0)
    if not isinstance(result, np.ndarray):
        return result
    if result.dtype.kind == "f":
        # Unclipped noise overshoots a little; normalised values overshoot a lot.
        if not -0.75 <= result.min() <= result.max() <= 1.75:
            raise SetaError(
                "The transform gave floats far outside 0 to 1, which are no image. "
                "Leave Normalize out: it belongs in the component."
            )
        result = np.rint(result.clip(0, 1) * 255).astype(np.uint8)
    result = np.atleast_3d(result)
    return np.ascontiguousarray(result.repeat(3, axis=2) if result.shape[2] == 1 else result)

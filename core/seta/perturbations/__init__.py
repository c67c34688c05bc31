"""Ways to degrade a sample. Built-in ones are asked for by name; these make your own."""

from seta.perturbations.adapters import from_albumentations, from_torchvision
from seta.perturbations.base import Perturbation
from seta.perturbations.registry import chain

__all__ = ["Perturbation", "chain", "from_albumentations", "from_torchvision"]

"""The 19 ImageNet-C corruptions, by a fast path of our own or by the imagecorruptions library."""

from seta.perturbations.corruptions.catalogue import CORRUPTIONS, CorruptionInfo
from seta.perturbations.corruptions.dispatch import BACKENDS, corrupt

__all__ = ["BACKENDS", "CORRUPTIONS", "CorruptionInfo", "corrupt"]

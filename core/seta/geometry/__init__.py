"""Carries boxes and masks between a clean image and its flipped, shifted or rotated copy."""

from seta.geometry.frame import Frame
from seta.geometry.mapping import comparable, move

__all__ = ["Frame", "comparable", "move"]

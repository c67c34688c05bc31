"""Find which component of a pipeline to fix when its input degrades."""

from seta.errors import SetaError
from seta.sample import Audio, Sample

__all__ = ["Audio", "Sample", "SetaError"]

"""The half of the samples that nothing is trained or chosen on, so that a gain on it is real."""

import hashlib

import numpy as np

from seta.analysis.results import Results
from seta.analysis.table import Array


def is_held_back(digest: str) -> bool:
    """Whether the sample with this hexadecimal digest of its content is in the held-back half.

    Neither seed, name, order nor the other samples matter, and copies of a sample stay together.
    Exported data sets rest on this split, so it must never change.
    """
    return hashlib.sha256(f"held back {digest}".encode()).digest()[0] < 128


def held_back_rows(results: Results) -> Array:
    """A mask over `results.table`: the pairs of the held-back samples."""
    held = [index for index, one in results.samples.items() if is_held_back(one.digest)]
    return np.isin(results.table.sample, held)

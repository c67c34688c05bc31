"""How many words, frames or sentences a fractional severity alters."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from seta.severity import SEVERITIES, between

if TYPE_CHECKING:
    from numpy.random import Generator


def count_at(severity: float, count: Callable[[int], int], rng: Generator) -> int:
    """From the `count` of each whole severity, and none at 0.

    It is rounded by chance, so that its mean over the samples rises evenly though each has few
    words. That leaves `rng` as it was, to draw what the next whole severity draws.
    """
    wanted = between([count(level) for level in SEVERITIES], severity)
    return math.floor(wanted + copy.deepcopy(rng).random()) if wanted % 1 else int(wanted)

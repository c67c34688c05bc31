"""What every perturbation is."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

    from seta.geometry import Frame

SEVERITIES = (1, 2, 3, 4, 5)
# What a perturbation returns to make a field None, since None itself is a forgotten `return`.
MISSING = ...
ALIASES = {
    "all": "all_corruptions",
    "case": "change_case",
    "elastic": "elastic_transform",
    "h264": "h264_compression",
    "jpeg": "jpeg_compression",
    "jpg": "jpeg_compression",
    "ocr": "ocr_confusions",
    "rotation": "rotate",
    "typos": "keyboard_typos",
}


@dataclass(frozen=True)
class Perturbed:
    """A perturbed sample. `frame` says where its pixels went, if they moved."""

    value: Any
    frame: Frame | None = None


@dataclass(frozen=True)
class Perturbation:
    """A named way to degrade a sample.

    Args:
        name: What runs call it. It seeds the perturbation too.
        apply: `(sample, severity, rng)` gives the new sample, or a `Perturbed` if pixels moved.
        family: The group that it is listed under.
        modality: The kind of sample that it suits, such as "image" or "text".
        description: One line, for New run.
        built_in: A stored run can make its samples again from the name alone. Not for your own.
        thread_safe: It leaves its input and the global generators alone, so it may run beside a
            model call.
        severity: Its only severity. It is then scored once, whatever severities a run has.

    Example:
        >>> Perturbation("shout", lambda text, severity, rng: text.upper(), severity=1).spec
        'shout:1'
    """

    name: str
    apply: Callable[[Any, int, np.random.Generator], Any]
    family: str = "own"
    modality: str = "any"
    description: str = ""
    built_in: bool = False
    thread_safe: bool = False
    severity: int | None = None

    @property
    def spec(self) -> str:
        """How to ask for it by name."""
        is_whole = self.severity is None or _has_one_severity(self.name)
        return self.name if is_whole else f"{self.name}:{self.severity}"


def count_conditions(specs: Sequence[str], severities: Sequence[int]) -> int:
    """Each once, so fog:3 adds none to fog at severities that include 3."""
    written = (
        [spec] if _has_one_severity(spec) else [f"{spec}:{level}" for level in severities]
        for spec in specs
    )
    return len({condition for some in written for condition in some})


def _has_one_severity(spec: str) -> bool:
    return all(re.search(r":[1-5]$", link) for link in spec.split("+"))

"""What every perturbation is."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from seta.errors import SetaError
from seta.severity import Strength, as_severity, read_severity

if TYPE_CHECKING:
    import numpy as np

    from seta.geometry import Frame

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
    "opus": "opus_compression",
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
        strength: How hard it hits, in its own unit. To state one says that `apply` takes any
            severity above 0, so that a search for limits may try fractions.
        fractions: With False, a severity that is not whole is refused.

    Example:
        >>> Perturbation("shout", lambda text, severity, rng: text.upper(), severity=1).spec
        'shout:1'
    """

    name: str
    apply: Callable[[Any, Any, np.random.Generator], Any]
    family: str = "own"
    modality: str = "any"
    description: str = ""
    built_in: bool = False
    thread_safe: bool = False
    severity: float | None = None
    strength: Strength | None = None
    fractions: bool = True

    def __post_init__(self) -> None:
        if self.severity:
            object.__setattr__(self, "severity", as_severity(self.severity))
        if not isinstance(self.strength, Strength | None):
            raise SetaError(
                f"The strength of '{self.name}' must be a seta.perturbations.Strength, such as "
                f"Strength((1, 2, 4, 8, 16), 'px'), not {self.strength!r:.60}."
            )

    @property
    def interpolates(self) -> bool:
        """Whether it is known to take fractions, so that they may be tried unasked."""
        return self.fractions and self.strength is not None and self.severity is None

    @property
    def spec(self) -> str:
        """How to ask for it by name."""
        is_whole = self.severity is None or _has_one_severity(self.name)
        return self.name if is_whole else f"{self.name}:{self.severity}"


def check_severity(perturbation: Perturbation, severity: float) -> None:
    if severity % 1 == 0 or perturbation.fractions:
        return
    name, why = perturbation.name, "it has no strength to interpolate"
    remedy = f"Give it a whole one of its own, as in {name}:1, or leave it out."
    if perturbation.strength and perturbation.built_in:
        why, remedy = "the 'library' backend has only 1 to 5", "Use the 'fast' backend."
    elif perturbation.family == "chain":
        why, remedy = "a link has no strength to interpolate", "Give that link its own: flip:1+fog."
    raise SetaError(f"'{name}' cannot take the severity {severity}, since {why}. {remedy}")


def split_severity(spec: str) -> tuple[str, float | None]:
    """From "fog:0.5", the name and the severity. From "fog", the name and None."""
    name, colon, written = spec.rpartition(":")
    severity = read_severity(written) if colon else None
    return (name.strip(), severity) if severity else (spec, None)


def count_conditions(specs: Sequence[str], severities: Sequence[float]) -> int:
    """Each once, so fog:3 adds none to fog at severities that include 3."""
    written = (
        [spec] if _has_one_severity(spec) else [f"{spec}:{level}" for level in severities]
        for spec in specs
    )
    return len({condition for some in written for condition in some})


def _has_one_severity(spec: str) -> bool:
    return all(split_severity(link)[1] for link in spec.split("+"))

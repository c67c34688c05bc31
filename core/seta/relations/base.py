"""What every relation is: measures of (clean, perturbed), each held against a threshold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Geometry = Literal["boxes", "masks"]


@dataclass(frozen=True)
class Criterion:
    """One named measure and its threshold. A yes-or-no one measures 1 or 0 and needs 1."""

    name: str
    threshold: float = 1.0
    at_least: bool = True
    measured: bool = False

    def holds(self, value: float) -> bool:
        """NaN, the measure of an output that could not be compared, never holds."""
        return value >= self.threshold if self.at_least else value <= self.threshold

    def describe(self, value: float) -> str:
        """As a person reads it: "IoU 0.71, needs at least 0.9"."""
        if value != value:
            return f"{self.name}: the outputs cannot be compared"
        if not self.measured:
            return f"{self.name}: {'yes' if self.holds(value) else 'no'}"
        digits = 3
        # A value that only just fails must not read the same as its threshold.
        while digits < 17 and self.holds(float(f"{value:.{digits}g}")) != self.holds(value):
            digits += 1
        bound = "at least" if self.at_least else "at most"
        return f"{self.name} {value:.{digits}g}, needs {bound} {self.threshold:g}"


@dataclass(frozen=True)
class Relation:
    """Compares a component's clean output with its perturbed one.

    `measure(clean, perturbed, inputs)` gives one value for each criterion. `inputs` holds the
    perturbed call's arguments that `reads` names.
    """

    criteria: tuple[Criterion, ...]
    measure: Callable[[Any, Any, Mapping[str, Any]], Sequence[float]]
    reads: tuple[str, ...] = ()
    geometry: Geometry | None = None
    # Users' code gets copies, since it may alter its arguments.
    users_code: bool = False

    def __call__(self, clean: Any, perturbed: Any, **inputs: Any) -> bool:
        values = self.measure(clean, perturbed, inputs)
        return all(c.holds(v) for c, v in zip(self.criteria, values, strict=True))

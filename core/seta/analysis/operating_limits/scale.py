"""Severities as they read in a perturbation's own unit."""

import re
from dataclasses import dataclass
from typing import Any

from seta.errors import SetaError
from seta.perturbations import strength_of
from seta.severity import LEVELS, NUMBER, SEVERITIES, Strength, read_severity
from seta.store.records import Condition


@dataclass(frozen=True)
class Scale:
    """A perturbation's strength. Without a unit that moves one way, the severity stands for it."""

    perturbation: str
    strength: Strength

    @classmethod
    def of(cls, condition: Condition) -> "Scale":
        strength = strength_of(condition)
        return cls(condition.perturbation, strength if strength and strength.direction else LEVELS)

    @property
    def has_unit(self) -> bool:
        return self.strength != LEVELS

    @property
    def up_to(self) -> str:
        return "up to" if self.strength.direction > 0 else "down to"

    @property
    def beyond(self) -> str:
        return "above" if self.strength.direction > 0 else "below"

    def describe(self, severity: float) -> str:
        """With the severity beside it, where a whole one shares that strength."""
        words = self.strength.describe(severity)
        others = (self.strength.describe(one) for one in SEVERITIES if one != severity)
        return f"{words} at severity {severity}" if words in others else words

    def reaches(self, severity: float | None, wanted: Any) -> bool:
        """Whether that severity is at least as harsh as a severity, or a strength like "14 dB"."""
        if level := read_severity(wanted):
            return severity is not None and severity >= level
        value = self._read(wanted)
        # As it is shown, so that a stated limit meets itself.
        reached = severity and self._read(self.strength.describe(severity))
        return reached is not None and self.strength.direction * (reached - value) >= 0

    def _read(self, written: Any) -> float:
        """The unit may be cut short, as in "10%" for "10% of words"."""
        text = "".join(str(written).lower().replace("−", "-").split())
        before, _, after = "".join(self.strength.unit.lower().split()).partition("{}")
        number = rf"-?(?:[0-9]{{1,3}}(?:,[0-9]{{3}})+|{NUMBER})(?:e-?[0-9]+)?"
        found = re.fullmatch(rf"{re.escape(before)}({number})(.*)", text)
        if not (found and after.startswith(found[2]) and (before or found[2] or not after)):
            unit = f", or a strength such as '{self.strength.describe(2)}'" * self.has_unit
            raise SetaError(
                f"{self.perturbation} must hold to a severity above 0 and up to 5{unit}; not "
                f"'{written!s:.40}'."
            )
        return float(found[1].replace(",", ""))

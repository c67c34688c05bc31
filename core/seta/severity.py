"""Severities, and the strength that a perturbation has at each.

A severity is an int if it is whole and a float otherwise, so it prints as 3 or 0.5.
"""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Any

from seta.errors import SetaError

SEVERITIES = (1, 2, 3, 4, 5)
NUMBER = r"[0-9]+(?:\.[0-9]+)?|\.[0-9]+"
# Enough to ask for any level, and few enough that 0.1 + 0.2 is 0.3.
_DECIMALS = 4


def read_severity(given: Any) -> float | None:
    """The severity that a number or a text stands for, if it does for any."""
    if not re.fullmatch(NUMBER, str(given).strip()):
        return None
    level = round(float(given), _DECIMALS)
    if not 0 < level <= max(SEVERITIES):
        return None
    return int(level) if level.is_integer() else level


def as_severity(given: Any) -> float:
    if (level := read_severity(given)) is None:
        raise SetaError(
            f"'{given!s:.40}' is no severity. Severities are numbers above 0 and up to 5, "
            "written 3, 1,3,5 or 1-5, and fractions with a point: 0.5,1.5."
        )
    return level


def parse_severities(severities: str | float | Iterable[float | str]) -> list[float]:
    """Reads "1-5", "0.5,1,3" or numbers, and gives them in rising order and without repeats."""
    given: list[Any] = [severities]
    if isinstance(severities, Iterable) and not isinstance(severities, str):
        given = list(severities)
    found: set[float] = set()
    for item in given:
        for part in re.findall(r"[^\s,;]+", re.sub(r"\s*(?:-|–|\.\.)\s*", "-", str(item))):
            first, dash, last = part.partition("-")
            low, high = read_severity(first), read_severity(last)
            if not (dash and low and high and low <= high):
                found.add(as_severity(part))
            elif isinstance(low, int) and isinstance(high, int):
                found.update(range(low, high + 1))
            else:
                raise SetaError(
                    f"The range '{part:.40}' must run between whole severities. "
                    "List fractions one by one, as in 0.5,1-3."
                )
    if not found:
        raise SetaError("No severity is given. Write 3, 1,3,5 or 1-5.")
    return sorted(found)


def between(values: Sequence[float], severity: float, clean: float = 0) -> float:
    """The value at a severity, on straight lines through `clean` at 0 and `values` at 1 to 5."""
    above = math.ceil(severity)
    low, high = (clean, *values)[above - 1 : above + 1]
    return high if severity == above else low + (high - low) * (severity - above + 1)


@dataclass(frozen=True)
class Strength:
    """How hard a perturbation hits at each severity, in its own unit.

    Args:
        values: The strength at severities 1 to 5. Between them it lies on a straight line.
        unit: Such as "px". With braces it says where the number goes: "σ {}".
        quantity: What is measured, for the title of an axis.
        clean: The strength at severity 0. If it is infinite, as a signal-to-noise ratio is, the
            value of severity 1 is divided by the severity's square, or in "dB" raised as much.
        step: Values between the severities are rounded to a multiple of it.

    Raises:
        SetaError: `values` are not five finite numbers, or the unit is not text.

    Example:
        >>> Strength((2, 4, 8, 16, 32), "px", "blur radius").describe(2.5)
        '6 px'
    """

    values: Sequence[float]
    unit: str = "{}"
    quantity: str = "strength"
    clean: float = 0
    step: float = 0

    def __post_init__(self) -> None:
        values = tuple(self.values) if isinstance(self.values, Iterable) else ()
        is_numeric = all(isinstance(one, Real) for one in (*values, self.clean, self.step))
        if len(values) != len(SEVERITIES) or not is_numeric or not all(map(math.isfinite, values)):
            raise SetaError(
                "A Strength has a finite number for each severity from 1 to 5, and numbers as "
                f"clean= and step=. Its values are {self.values!r:.60}."
            )
        if not (isinstance(self.unit, str) and isinstance(self.quantity, str)):
            raise SetaError(f'A unit and a quantity are text, such as "px", not {self.unit!r:.40}.')
        object.__setattr__(self, "values", values)
        if "{}" not in self.unit:
            object.__setattr__(self, "unit", f"{{}} {self.unit}".replace(" %", "%").strip())

    def at(self, severity: float) -> float:
        """The strength as a number.

        Args:
            severity: Above 0 and up to 5.

        Example:
            >>> Strength((2, 4, 8, 16, 32)).at(0.5)
            1.0
        """
        severity = as_severity(severity)
        if severity >= 1 or math.isfinite(self.clean):
            value = between(self.values, severity, self.clean)
        elif "dB" in self.unit:
            value = self.values[0] - math.copysign(20, self.clean) * math.log10(severity)
        else:
            value = self.values[0] / severity**2
        return round(value / self.step) * self.step if self.step and severity % 1 else value

    def describe(self, severity: float) -> str:
        """The strength in words.

        Args:
            severity: Above 0 and up to 5.

        Example:
            >>> Strength((30, 20, 10, 5, 0), "dB").describe(2.6)
            '14 dB'
        """
        value = self.at(severity)
        return self.unit.replace("{}", f"{value:.4g}" if abs(value) < 1000 else f"{value:,.0f}", 1)

    @property
    def direction(self) -> int:
        """1 if it rises with the severity, -1 if it falls, and 0 if it does both or neither."""
        steps = list(pairwise(self.values))
        return int(any(a < b for a, b in steps)) - int(any(a > b for a, b in steps))


# Of what takes fractions, and has no single quantity to state.
LEVELS = Strength(SEVERITIES, "severity {}", "severity")

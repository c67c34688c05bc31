"""A gate's verdict, its checks, and how a rate reads beside its limit."""

from dataclasses import dataclass

from seta.analysis.phrasing import counted, percent
from seta.analysis.resampling import Estimate
from seta.usercode.notebooks import Displayed

FAILS = {"any": "break a relation", "output": "change the answer", "wrong": "turn wrong"}


@dataclass(frozen=True)
class Check:
    """One check of a gate. One that `warns` has passed, yet somebody should look."""

    name: str
    passed: bool
    reason: str
    warns: bool = False

    @property
    def outcome(self) -> str:
        return "WARN" if self.warns else "pass" if self.passed else "FAIL"

    def __str__(self) -> str:
        return f"{self.outcome}  {self.name}: {self.reason}"


@dataclass(frozen=True)
class Verdict(Displayed):
    """True if every check passed. `str(verdict)` gives the reasons."""

    name: str
    checks: tuple[Check, ...]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def headline(self) -> str:
        total, failed = counted(len(self.checks), "check"), sum(not c.passed for c in self.checks)
        if failed:
            return f"'{self.name}' fails the gate on {failed} of {total}."
        warnings = "".join(f" Warning: {check.reason}" for check in self.checks if check.warns)
        return f"'{self.name}' passes the gate on all {total}.{warnings}"

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return "\n".join([*map(str, self.checks), self.headline])


def at_most(name: str, measured: Estimate | None, limit: float, what: str) -> Check:
    if measured is None:
        return Check(name, False, "No scored pair tests this limit. Add samples that do.")
    return Check(
        name,
        is_within(measured.value, limit),
        f"{beside(measured.value, limit)} of pairs {what} (95% interval {percent(measured.low)} "
        f"to {percent(measured.high)}); {limit_text(limit)}",
    )


def is_within(value: float, limit: float) -> bool:
    return value <= limit + 1e-12


def limit_text(limit: float) -> str:
    return f"the limit is {limit * 100:g}%."


def beside(value: float, limit: float, sign: int = 1) -> str:
    """A rate, in enough digits to show on which side of its limit it is. -1 is for a minimum."""
    digits, holds = 1, is_within(sign * value, sign * limit)
    while digits < 10 and is_within(sign * round(value, digits + 2), sign * limit) != holds:
        digits += 1
    return f"{value:.{digits}%}"

"""The limit of each perturbation, and how to say it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from seta.analysis.operating_limits.evidence import levels_by_perturbation
from seta.analysis.operating_limits.levels import (
    Level,
    first_exceeding,
    held,
    least_samples,
    samples_to_hold,
)
from seta.analysis.operating_limits.scale import Scale
from seta.analysis.operating_limits.weak_point import WeakPoint, weak_point
from seta.analysis.phrasing import counted, listed, percent, with_interval
from seta.analysis.results import Results
from seta.analysis.table import Array, Table
from seta.errors import SetaError
from seta.store.settings import USUAL_LIMIT_RATE

# A perturbation that leaves more of its samples as they were tests nothing.
MOST_UNCHANGED = 0.9


@dataclass(frozen=True)
class Limit:
    """How strong one perturbation may be.

    Every tested level up to `holds` is shown to be within `max_rate`, and `fails` is over it.

    `doubtful` is the first level beyond the limit, unless that is `fails`. A perturbation that is
    not `graded` has only one level to speak of, and one that is `idle` changes next to nothing.
    `down` names the parts that commonly raise on clean samples.
    """

    scale: Scale
    max_rate: float
    holds: Level | None
    doubtful: Level | None
    fails: Level | None
    weak_point: WeakPoint | None
    is_graded: bool
    is_idle: bool
    down: str

    @property
    def perturbation(self) -> str:
        return self.scale.perturbation

    @property
    def severity(self) -> float | None:
        return self.holds.severity if self.holds else None

    @property
    def reach(self) -> str | None:
        """Such as "down to 14 dB"."""
        return f"{self.scale.up_to} {words}" if (words := self.words(self.holds)) else None

    @property
    def shortage(self) -> str:
        """A sentence if its mildest level would not be shown to hold even with no failure."""
        level, least = self.doubtful or self.fails, least_samples(self.max_rate)
        if level is None or self.holds or self.is_idle or level.trials >= least:
            return ""
        least = math.ceil(round(least * level.samples / level.trials, 6)) if level.trials else least
        return (
            f"To show any limit takes at least {counted(least, 'sample')}, and there "
            f"{'is' if level.samples == 1 else 'are'} {level.samples:,}."
        )

    @property
    def samples_needed(self) -> int | None:
        """In all, to show that the doubtful level holds, if its rate stays as it is."""
        if self.doubtful is None or self.is_idle:
            return None
        needed = samples_to_hold(self.doubtful, self.max_rate)
        return needed if needed and needed > self.doubtful.samples else None

    @property
    def summary(self) -> str:
        """Such as "Holds down to 14 dB; below that, asr gives way."."""
        return " ".join(filter(None, self._sentences()))

    def words(self, level: Level | None) -> str | None:
        return self.scale.describe(level.severity) if level and self.is_graded else None

    def as_row(self) -> dict[str, Any]:
        point, has_unit = self.weak_point, self.is_graded and self.scale.has_unit
        return {
            "severity": self.severity,
            "strength": self.scale.strength.at(self.severity)
            if self.severity and has_unit
            else None,
            "holds_to": self.words(self.holds),
            "failure_rate": self.holds.rate.value if self.holds else None,
            "failure_rate_high": self.holds.rate.high if self.holds else None,
            "fails_at_severity": self.fails.severity if self.fails else None,
            "fails_at": self.words(self.fails),
            "gives_way": point.name if point else None,
            "components": point.components if point else (),
            "verdict": point.verdict if point else None,
            "samples_needed": self.samples_needed,
            "summary": self.summary,
        }

    def _sentences(self) -> Iterator[str]:
        point, fails_at = self.weak_point, self.words(self.fails)
        holds = f"Holds {self.reach}"
        if self.is_idle:
            yield "Cannot tell: it changes next to nothing in these samples."
        elif self.holds and not self.is_graded:
            yield "Holds."
        elif self.holds and point:
            yield f"{holds}; {self.scale.beyond} that, {point.clause}."
        elif self.holds and self.doubtful:
            yield f"{holds}; {self.scale.beyond} that, cannot tell."
        elif self.holds:
            yield f"{holds}, the strongest tested."
        elif point:
            where = f" at {fails_at}" + ", the mildest tested" * (self.doubtful is None)
            yield f"Fails{where * self.is_graded}{f': {point.clause}' * (point.name is not None)}."
        yield point.remark if point else ""
        if self.holds and self.fails:
            yield f"At {fails_at}, {percent(self.fails.rate.value)} of pairs fail."
        if self.holds and self.down:
            yield f"That may be the limit of a fallback, since {self.down} raises on clean input."
        if self.doubtful and not self.is_idle:
            yield from [self.shortage] if self.shortage else self._doubts(self.doubtful)

    def _doubts(self, level: Level) -> Iterator[str]:
        """What stands in the way of a limit, or of a stronger one."""
        at, needed = f" at {self.words(level)}" * self.is_graded, self.samples_needed
        if not self.holds:
            yield f"Not shown to hold{at}, where {with_interval(level.rate)} of pairs fail."
        if level.unknown:
            yield f"For want of a verdict, {counted(level.unknown, 'pair')}{at} counted as failed."
        elif needed and not (self.holds and self.fails):
            yield f"About {round(needed, 2 - len(str(needed))):,} samples may settle it."


def checked_rate(results: Results, max_rate: float | None) -> float:
    """The failure rate for limits: as given, or that of the run's search, or the usual one."""
    if max_rate is None:
        return results.header.settings.find_limits or USUAL_LIMIT_RATE
    if not (isinstance(max_rate, Real) and 0 < float(max_rate) < 1):
        why = " No number of samples can show that a rate is 0." if max_rate == 0 else ""
        raise SetaError(
            "A limit's failure rate must lie above 0 and below 1, such as 0.05 for 5%, "
            f"not {max_rate!r}.{why}"
        )
    return float(max_rate)


def limits_of(
    results: Results,
    max_rate: float | None = None,
    failure: str = "output",
    among: Array | None = None,
    blame: bool = True,
) -> list[Limit]:
    """The limit of each perturbation. Weights play no part.

    `among` are the only samples to count. Without `blame`, none has a `weak_point`.
    """
    max_rate, results = checked_rate(results, max_rate), results.as_stored
    table = results.with_added_levels.table.under(failure)
    table = table if among is None else table.select(np.isin(table.sample, among))
    return [
        _limit(results, table.where(name), name, levels, max_rate, failure, blame)
        for name, levels in levels_by_perturbation(results, failure, among).items()
    ]


def _limit(
    results: Results,
    table: Table,
    name: str,
    levels: Sequence[Level],
    max_rate: float,
    failure: str,
    blame: bool,
) -> Limit:
    condition = next(one for one in table.conditions if one.perturbation == name)
    is_alike = any(condition.id in group for group in table.alike)
    within, fails, point = held(levels, max_rate), first_exceeding(levels, max_rate), None
    beyond, is_graded = levels[len(within) :], condition.has_severity and not is_alike
    within = [] if beyond and not is_graded else within
    if fails and blame:
        severities = [one.severity for one in beyond if one.severity <= fails.severity]
        pairs = table.where(severity=severities)
        point = weak_point(results, pairs, severities, max_rate, failure)
    unchanged = table.where(severity=levels[-1].severity).unchanged
    is_idle = bool(not fails and len(unchanged) and unchanged.mean() > MOST_UNCHANGED)
    return Limit(
        Scale.of(condition),
        max_rate,
        holds=within[-1] if within and not is_idle else None,
        doubtful=beyond[0] if beyond and beyond[0] is not fails else None,
        fails=fails,
        weak_point=point,
        is_graded=is_graded,
        is_idle=is_idle,
        down=listed([part.name for part in results.raising if part.exceeds()]),
    )

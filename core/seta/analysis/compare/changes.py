"""The difference of a figure between two runs, with its interval and its test."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from seta.analysis.resampling import (
    Estimate,
    by_sample,
    critical_value,
    group_size,
    resampled_ratios,
    signs,
    with_room,
)
from seta.analysis.table import Array, Table
from seta.analysis.triage.enrichment import holm

LEVEL = 0.05
# Numerators and denominators, each pair × column.
Ratios = tuple[Array, Array]


@dataclass(frozen=True)
class Change:
    """`difference` is after − before. It is None if a side is: α of a run where nothing failed.

    Rates have a `p_value`, which is under 0.05 just when the interval leaves out 0.
    """

    before: float | None
    after: float | None
    difference: Estimate | None
    p_value: float | None = None

    @property
    def direction(self) -> int:
        """1 if it rose significantly, -1 if it fell, and else 0."""
        if self.difference is None or self.p_value is None or self.p_value >= LEVEL:
            return 0
        return 1 if self.difference.value > 0 else -1


@dataclass(frozen=True)
class Shift:
    """The failure rate over some pairs. `verdict` is "better", "worse" or "unclear".

    `more_often_right` is set where it is worse, yet labels show significantly more right answers
    on those perturbed samples: the baseline held on to wrong ones.
    """

    pairs: int
    before: float
    after: float
    difference: Estimate
    fixed: int
    broken: int
    p_value: float
    verdict: str
    more_often_right: bool = False

    @property
    def is_regression(self) -> bool:
        return self.verdict == "worse" and not self.more_often_right


def tested_changes(
    table: Table, before: Ratios, after: Ratios, *, corrected: bool = False
) -> list[Change]:
    """For rates, no denominator of which is 0. `corrected` allows for the number of columns.

    The test flips the sign of each sample's change. The interval holds every difference that this
    test would not reject, so the two cannot disagree: a flip is as extreme as the data when the
    difference lies between the mean change of the flipped samples and that of the others.
    """
    (old, old_scatter, old_part), (new, new_scatter, new_part) = (
        _by_sample(table, *side) for side in (before, after)
    )
    value, part = new - old, (old_part + new_part) / 2
    flipped = signs(len(part)) < 0
    change, size = flipped @ (new_scatter - old_scatter + value * part), flipped @ part
    with np.errstate(invalid="ignore", divide="ignore"):
        means = np.round([change / size, (value - change) / (1 - size)], 12)
    moves_all = (size < 1e-12) | (size > 1 - 1e-12)
    lows = np.sort(np.where(moves_all, -1, means.min(axis=0)), axis=0)
    highs = -np.sort(-np.where(moves_all, 1, means.max(axis=0)), axis=0)
    flips = len(flipped) + 1
    as_extreme = np.minimum((lows <= 0).sum(axis=0), (highs >= 0).sum(axis=0))
    p_values, levels = (1 + as_extreme) / flips, np.full(len(value), LEVEL)
    if corrected:
        p_values, levels = holm(p_values), _holm_levels(p_values)
    changes = []
    for column, level in enumerate(levels):
        point, rank = round(float(value[column]), 14) + 0.0, math.ceil(level * flips) - 2
        low, high = (lows[rank, column], highs[rank, column]) if rank >= 0 else (-1, 1)
        found = Estimate(point, max(float(low), -1.0) + 0.0, min(float(high), 1.0) + 0.0)
        sides = round(float(old[column]), 14), round(float(new[column]), 14)
        interval = _widened_within_verdict(found, table.distinct_samples)
        changes.append(Change(*sides, interval, float(p_values[column])))
    return changes


def _widened_within_verdict(found: Estimate, samples: int) -> Estimate:
    """An end stays where it is if the room would take in 0, against the test's verdict."""
    wide = with_room(found, samples, least=-1)
    return Estimate(
        found.value,
        found.low if wide.low <= 0 < found.low else wide.low,
        found.high if found.high < 0 <= wide.high else wide.high,
    )


def _by_sample(table: Table, above: Array, below: Array) -> tuple[Array, Array, Array]:
    """The ratios; and for each sample, how far it pulls on them and its part of the whole."""
    tops, bottoms = np.broadcast_arrays(by_sample(table, above), by_sample(table, below))
    total = bottoms.sum(axis=0)
    ratio = tops.sum(axis=0) / total
    return ratio, (tops - ratio * bottoms) / total, bottoms / total


def _holm_levels(p_values: Array) -> Array:
    """The level that Holm's steps held each to. Those after the last step taken share its level."""
    step = np.argsort(np.argsort(p_values, kind="stable"))
    return np.asarray(LEVEL / (len(step) - np.minimum(step, (holm(p_values) < LEVEL).sum())))


def resampled_changes(table: Table, before: Ratios, after: Ratios) -> list[Change]:
    """For fractions of the failures, which may be few or none. Both see the same resamples."""
    (old, old_draws, old_groups), (new, new_draws, new_groups) = (
        resampled_ratios(table, *side) for side in (before, after)
    )
    changes = []
    for column, draws in enumerate((new_draws - old_draws).T):
        groups = min(old_groups[column], new_groups[column])
        difference, value = None, round(new[column] - old[column], 14) + 0.0
        if groups > 1:
            tail = NormalDist().cdf(-critical_value(groups))
            low, high = np.nanquantile(draws, [tail, 1 - tail]).round(14).tolist()
            difference = with_room(Estimate(value, low, high), groups * group_size(table), least=-1)
        elif groups:
            difference = Estimate(value, min(value, -1.0), max(value, 1.0))
        changes.append(
            Change(
                old[column] if old_groups[column] else None,
                new[column] if new_groups[column] else None,
                difference,
            )
        )
    return changes


def points(difference: Estimate) -> str:
    """A difference of rates, such as "−12.0 points (−15.1 to −9.2)".

    An interval that only just leaves out 0 gets the digits that show it.
    """
    ends = [100 * x for x in (difference.value, difference.low, difference.high)]
    gap, digits = max(ends[1], -ends[2]), 1
    while gap > 0 and not round(gap, digits):
        digits += 1
    return "{} points ({} to {})".format(*(signed(end, digits) for end in ends))


def signed(value: float, digits: int) -> str:
    return f"{value:+.{digits}f}".replace("-", "−") if round(value, digits) else f"{0:.{digits}f}"


def chance(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"

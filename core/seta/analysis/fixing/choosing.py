"""Choosing among fixes on one half of the samples, and confirming the choice on the other.

Whatever is tried on the first half, only one choice is tested on the second. So useless fixes are
recommended in at most 2.5% of trials, the one side of a test at 5%, however many they are.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from seta.analysis.compare.changes import Change, tested_changes
from seta.analysis.fixing.outcomes import Outcomes
from seta.analysis.resampling import by_sample
from seta.analysis.table import Array, Table

Fixes = tuple[str, ...]
# A fix that has changed nothing is dropped once the baseline has failed on so many samples.
_FAILING_SAMPLES = 8
# A further fix joins a combination only on this much evidence, as each is more code to ship.
_LEVEL_TO_JOIN = 0.2


@dataclass(frozen=True)
class Half:
    """Some of the baseline's pairs, and the baseline's own outcomes."""

    table: Table
    rows: Array
    baseline: Outcomes

    def gain(self, outcomes: Outcomes) -> float:
        """How far the loss fell."""
        return self.mean(self.baseline.loss - outcomes.loss, outcomes)

    def mean(self, values: Array, outcomes: Outcomes) -> float:
        rows = self.rows & outcomes.tried
        weights = self.table.weight[rows]
        return round(float(weights @ values[rows] / weights.sum()), 12) if rows.any() else 0.0

    def change(self, before: Array, after: Array, outcomes: Outcomes) -> Change | None:
        if not (rows := self.rows & outcomes.tried).any():
            return None
        ones = np.ones(rows.sum())
        return tested_changes(self.table.select(rows), (before[rows], ones), (after[rows], ones))[0]

    def loses_accuracy(self, outcomes: Outcomes) -> bool:
        """Significantly, on clean samples."""
        if self.mean(outcomes.clean_wrong - self.baseline.clean_wrong, outcomes) <= 0:
            return False
        change = self.change(self.baseline.clean_wrong, outcomes.clean_wrong, outcomes)
        return change is not None and change.direction > 0

    def harms_clean(self, outcomes: Outcomes) -> bool:
        """It loses as much on clean samples as it gains on others, or their accuracy or variety."""
        cost = self.mean(outcomes.clean_loss - self.baseline.clean_loss, outcomes)
        costs_more = cost > 0 and cost >= self.gain(outcomes)
        return costs_more or outcomes.ignores_input or self.loses_accuracy(outcomes)

    def is_hopeless(self, outcomes: Outcomes) -> bool:
        """Of a fix tried on some samples: a standard error more would still be no gain."""
        rows = self.rows & outcomes.tried
        table, loss = self.table.select(rows), self.baseline.loss[rows]
        gains = by_sample(table, loss - outcomes.loss[rows])
        if len(gains) < _FAILING_SAMPLES:
            return False
        hope = round(float(gains.sum() + gains.std(ddof=1) * np.sqrt(len(gains))), 12)
        had_its_chance = int(np.count_nonzero(by_sample(table, loss))) >= _FAILING_SAMPLES
        return hope < 0 or (hope == 0 and had_its_chance) or self.loses_accuracy(outcomes)

    def confirms(self, outcomes: Outcomes) -> bool:
        change = self.change(self.baseline.loss, outcomes.loss, outcomes)
        return change is not None and change.direction < 0 and not self.harms_clean(outcomes)


@dataclass
class Search:
    """Tries each fix, and then combinations."""

    half: Half
    try_out: Callable[[Fixes], Outcomes]
    can_combine: Callable[[Fixes], bool]
    tried: dict[Fixes, Outcomes] = field(default_factory=dict)
    _order: Sequence[str] = ()

    def choose(self, names: Sequence[str], replacements: Sequence[str] = ()) -> Fixes:
        """The fixes that did best, or (). Of equally good ones, the first in `names`.

        `replacements` are also tried all together, since two parts may both need fixing before
        any answer is saved.
        """
        self._order = names
        winners = sorted((n for n in names if self.helps((n,))), key=lambda n: -self._gain((n,)))
        best: Fixes = tuple(winners[:1])
        for name in winners[1:]:
            if self.can_combine(more := self._joined(best, name)) and self._beats(more, best):
                best = more
        together = self._together(best, replacements)
        if len(together) > max(len(best), 1) and self._beats(together, best):
            best = together
            for name in together:
                fewer = tuple(one for one in best if one != name)
                if fewer and self.helps(fewer) and not self._beats(best, fewer):
                    best = fewer
        return best

    def helps(self, fixes: Fixes) -> bool:
        if fixes not in self.tried:
            self.tried[fixes] = self.try_out(fixes)
        found = self.tried[fixes]
        is_whole = not (found.failure or found.is_dropped)
        return is_whole and self._gain(fixes) > 0 and not self.half.harms_clean(found)

    def _gain(self, fixes: Fixes) -> float:
        return self.half.gain(self.tried[fixes])

    def _joined(self, fixes: Fixes, name: str) -> Fixes:
        return tuple(one for one in self._order if one in (*fixes, name))

    def _beats(self, more: Fixes, fewer: Fixes) -> bool:
        if not self.helps(more):
            return False
        if not fewer:
            return True
        change = self.half.change(self.tried[fewer].loss, self.tried[more].loss, self.tried[more])
        is_likely = change is not None and (change.p_value or 1) < _LEVEL_TO_JOIN
        return is_likely and self._gain(more) > self._gain(fewer)

    def _together(self, best: Fixes, replacements: Sequence[str]) -> Fixes:
        """`best`, with each other component's most promising replacement that does no harm."""
        half = self.half

        def promise(name: str) -> tuple[float, float]:
            found = self.tried[name,]
            return half.gain(found), half.mean(half.baseline.violations - found.violations, found)

        for name in sorted(replacements, key=promise, reverse=True):
            found = self.tried[name,]
            is_harmless = not (found.failure or half.gain(found) < 0 or half.harms_clean(found))
            if is_harmless and self.can_combine(more := self._joined(best, name)):
                best = more
        return best

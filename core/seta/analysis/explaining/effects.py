"""Each change's effect, the changes that harm only together, and the best mix, with intervals."""

import math
from collections.abc import Sequence

import numpy as np

from seta.analysis.compare.changes import tested_changes
from seta.analysis.explaining.explanation import Effect
from seta.analysis.explaining.search import Played
from seta.analysis.resampling import Estimate, critical_value
from seta.analysis.table import Array, Table
from seta.games.trees import members

_LARGEST_GROUP = 3


class Effects:
    """`played` has a score for each row of `table`. `shown` are the pairs that Triage can open."""

    def __init__(self, table: Table, played: Played, shown: Array) -> None:
        self._table, self._played, self._shown = table, played, shown
        self._scores, self._all = played.scores, 2 ** len(played.players) - 1

    def mean(self, is_new: bool) -> float:
        return float(np.average(self._scores[self._all * is_new], weights=self._table.weight))

    def total(self) -> Effect:
        return self._tested("all changes", self._all, self._scores[self._all] - self._scores[0])

    def of_changes(self) -> tuple[Effect, ...]:
        """The worst first. The intervals allow for their number, and for the orders drawn."""
        if not self._played.players:
            return ()
        draws = self._played.shapley_values()
        by_pair, by_draw = draws.mean(axis=0), np.average(draws, axis=1, weights=self._table.weight)
        estimates = _means(self._table, list(by_pair.T), corrected=True)
        found = [
            self._effect(" + ".join(names), 1 << at, _widened(one, by_draw[:, at]), by_pair[:, at])
            for at, (names, one) in enumerate(zip(self._played.players, estimates, strict=True))
        ]
        return tuple(sorted(found, key=lambda one: one.effect.value))

    def together(self) -> tuple[Effect, ...]:
        """Groups that harm, where no part of the group does, and each member is needed for it."""
        scores = self._scores
        small = [mask for mask in scores if 0 < mask.bit_count() <= _LARGEST_GROUP]
        groups = [
            m for m in small if m.bit_count() > 1 and all(m ^ 1 << p in scores for p in members(m))
        ]
        if not groups:
            return ()
        alone = _means(self._table, [scores[mask] - scores[0] for mask in small])
        suspect = [mask for mask, one in zip(small, alone, strict=True) if one.high < 0]
        harms = _means(self._table, [scores[mask] - scores[0] for mask in groups], corrected=True)
        found = []
        for mask, harm in zip(groups, harms, strict=True):
            if harm.high >= 0 or any(part != mask and part & mask == part for part in suspect):
                continue
            last = [scores[mask] - scores[mask ^ 1 << player] for player in members(mask)]
            if all(one.high < 0 for one in _means(self._table, last)):
                name = f"{' and '.join(self._names(mask))} together"
                found.append(self._effect(name, mask, harm, scores[mask] - scores[0]))
        return tuple(found)

    def best(self, held_back: Array) -> Effect | None:
        """Chosen on the other pairs, and of equals the newest. None if a half is empty."""
        if held_back.all() or not held_back.any():
            return None
        weight = self._table.weight * ~held_back
        mask = max(self._scores, key=lambda m: (round(self._scores[m] @ weight, 9), m.bit_count()))
        gain = (self._scores[mask] - self._scores[self._all]) * held_back
        [estimate] = _means(self._table.select(held_back), [gain[held_back]])
        return self._effect("the best mix", mask, estimate, gain)

    def _tested(self, name: str, mask: int, by_pair: Array) -> Effect:
        return self._effect(name, mask, _means(self._table, [by_pair])[0], by_pair)

    def _effect(self, name: str, mask: int, estimate: Estimate, by_pair: Array) -> Effect:
        harmed, helped = (
            tuple(np.intersect1d(self._table.ids[sign * by_pair > 1e-8], self._shown).tolist())
            for sign in (-1, 1)
        )
        return Effect(name, self._names(mask), estimate, harmed, helped)

    def _names(self, mask: int) -> tuple[str, ...]:
        return tuple(name for player in members(mask) for name in self._played.players[player])


def _means(table: Table, differences: Sequence[Array], corrected: bool = False) -> list[Estimate]:
    columns, ones = np.column_stack(differences), np.ones(len(table))
    changes = tested_changes(table, (0 * columns, ones), (columns, ones), corrected=corrected)
    return [change.difference for change in changes if change.difference]


def _widened(estimate: Estimate, by_draw: Array) -> Estimate:
    """Adds the error of having drawn only some orders to that of having only some samples."""
    if (count := len(by_draw)) < 2:
        return estimate
    error, value = critical_value(count) * float(by_draw.std()) / math.sqrt(count), estimate.value
    low, high = (math.hypot(end - value, error) for end in (estimate.low, estimate.high))
    return Estimate(value, max(value - low, -1.0), min(value + high, 1.0))

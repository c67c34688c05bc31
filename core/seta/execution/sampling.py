"""Choosing `limit` samples so that rarely routed components are reached, without bias.

Clean traces of shuffled samples show who reaches what. Samples that reach a rare component are
then over-sampled, and weighted back by the shares seen in that screening.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# Fewer distinct samples than this make a component low confidence.
QUOTA = 30
# No more than this many samples are screened for each one that is wanted.
SCREENING_FACTOR = 50


@dataclass(frozen=True)
class Stratum:
    """Samples that reach `component` and no rarer one. None stands for all the rest."""

    component: str | None
    screened: int
    chosen: int


def shuffled(count: int, seed: int) -> list[int]:
    """The order of samples: random, so that a run that is cut short has seen a fair part."""
    return [int(index) for index in np.random.Generator(np.random.PCG64(seed)).permutation(count)]


class Screening:
    """Collects which components each sample reaches, in shuffled order, until it has enough."""

    def __init__(self, routed: Sequence[str], limit: int) -> None:
        self.routed = routed
        self.limit = limit
        self.reaches: list[frozenset[str]] = []
        self.is_enough = False
        self._counts: Counter[str] = Counter()

    def add(self, reach: frozenset[str]) -> None:
        if self.is_enough:
            return
        self._counts.update(reach)
        fewest = min(self._counts[name] for name in self.routed)
        if len(self.reaches) >= self.limit and fewest > QUOTA:
            # Counting the sample that ends the search would overstate how common its kind is.
            self.is_enough = True
            return
        self.reaches.append(reach)
        self.is_enough = len(self.reaches) == self.limit and fewest >= QUOTA

    def choose(self) -> tuple[dict[int, float], list[Stratum]]:
        """The weight of each chosen place in the shuffle, with a mean of 1."""
        reaches, limit = self.reaches, self.limit
        counts = Counter(name for reach in reaches for name in reach)
        rare = [
            name for name in self.routed if 0 < counts[name] * limit < 1.5 * QUOTA * len(reaches)
        ]
        rare.sort(key=counts.__getitem__)
        turns: dict[str | None, list[int]] = {}
        for turn, reach in enumerate(reaches):
            turns.setdefault(next((name for name in rare if name in reach), None), []).append(turn)
        if len(reaches) <= limit or not rare or 2 * len(turns) > limit:
            return dict.fromkeys(range(limit), 1.0), []
        sizes = self._allocate(turns, rare)
        weights = {
            turn: len(members) / sizes[name] * limit / len(reaches)
            for name, members in turns.items()
            for turn in members[: sizes[name]]
        }
        strata = [Stratum(name, len(members), sizes[name]) for name, members in turns.items()]
        return dict(sorted(weights.items())), strata

    def _allocate(
        self, turns: dict[str | None, list[int]], rare: list[str]
    ) -> dict[str | None, int]:
        """Each stratum's size: quotas first, while a quarter stays for the rest; then by share."""
        sizes = {name: min(2, len(members)) for name, members in turns.items()}
        if None in turns:
            sizes[None] = min(len(turns[None]), max(2, (self.limit - sum(sizes.values())) // 4))
        for _ in range(self.limit - sum(sizes.values())):
            unfilled = [name for name in turns if sizes[name] < len(turns[name])]
            short = [name for name in rare if name in unfilled and sizes[name] < QUOTA]
            if short:
                sizes[min(short, key=sizes.__getitem__)] += 1
            else:
                sizes[max(unfilled, key=lambda name: len(turns[name]) / sizes[name])] += 1
        return sizes

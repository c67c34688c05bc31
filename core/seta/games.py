"""Cooperative games given as decision trees, and their Shapley values.

Players are bit positions and coalitions are bit masks. Nothing here knows about pipelines.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations
from math import factorial
from typing import NamedTuple, Self


class Leaf(NamedTuple):
    """The `outcome` of every coalition that has all of `inside` and none of `outside`."""

    inside: int
    outside: int
    outcome: int


Payoff = Callable[[int], float]


def members(coalition: int) -> Iterator[int]:
    return (player for player in range(coalition.bit_length()) if coalition >> player & 1)


@dataclass(frozen=True)
class Game:
    """Its leaves cover every coalition, unless it was sampled along `orders` of the players."""

    leaves: tuple[Leaf, ...]
    orders: tuple[tuple[int, ...], ...] = ()

    def outcome(self, coalition: int) -> int:
        """In a sampled game, an unseen coalition takes the nearest seen one inside it."""
        within = (leaf for leaf in self.leaves if not leaf.inside & ~coalition)
        return min(within, key=lambda leaf: (leaf.outside & coalition).bit_count()).outcome

    def shapley(self, payoff: Payoff, players: int) -> list[float]:
        """Each player's mean marginal payoff over all orders of arrival.

        A leaf with a players inside and b outside gives each inside (a-1)! b! / (a+b)! of its
        payoff, and takes a! (b-1)! / (a+b)! from each outside.
        """
        values = [0.0] * players
        for order in self.orders:
            coalition, before = 0, payoff(self.outcome(0))
            for player in order:
                coalition |= 1 << player
                after = payoff(self.outcome(coalition))
                values[player] += (after - before) / len(self.orders)
                before = after
        if not self.orders:
            for (player,), value in self._indices(payoff, 1).items():
                values[player] = value
        return values

    def interactions(self, payoff: Payoff) -> dict[tuple[int, ...], float]:
        """The Shapley interaction index of each two players that meet. Not for sampled games."""
        return {} if self.orders else self._indices(payoff, 2)

    def _indices(self, payoff: Payoff, size: int) -> dict[tuple[int, ...], float]:
        totals: dict[tuple[int, ...], float] = {}
        for inside, outside, outcome in self.leaves:
            if not (worth := payoff(outcome)):
                continue
            for group in combinations(members(inside | outside), size):
                absent = sum(outside >> player & 1 for player in group)
                a, b = inside.bit_count() - (size - absent), outside.bit_count() - absent
                weight = (-1) ** absent * factorial(a) * factorial(b) / factorial(a + b + 1)
                totals[group] = totals.get(group, 0.0) + worth * weight
        # Leaves that cancel out leave rounding dust, which would read as a negative share.
        return {group: round(total, 13) + 0.0 for group, total in totals.items()}

    def blocking_sets(self, payoff: Payoff) -> list[int]:
        """The smallest sets whose absence alone leaves no payoff. Not for sampled games."""
        losing = set() if self.orders else {f.outside for f in self.leaves if not payoff(f.outcome)}
        return sorted(s for s in losing if not any(t != s and t & s == t for t in losing))

    def to_json(self) -> str:
        return json.dumps([self.leaves, self.orders], separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Self:
        leaves, orders = json.loads(text)
        return cls(tuple(Leaf(*leaf) for leaf in leaves), tuple(map(tuple, orders)))

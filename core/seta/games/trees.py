"""Cooperative games given as decision trees, and their Shapley values.

Players are bit positions and coalitions are bit masks. Nothing here knows about pipelines.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, combinations, pairwise
from math import factorial
from operator import or_
from typing import NamedTuple, Self

import numpy as np


class Leaf(NamedTuple):
    """The `outcome` of every coalition that has all of `inside` and none of `outside`."""

    inside: int
    outside: int
    outcome: int


Payoff = Callable[[int], float]


def mask_of(players: Iterable[int]) -> int:
    return sum(1 << int(player) for player in set(players))


def members(coalition: int) -> Iterator[int]:
    while coalition:
        lowest = coalition & -coalition
        yield lowest.bit_length() - 1
        coalition ^= lowest


def _transposed(masks: list[int], width: int) -> list[int]:
    """Bit n of the kth result is bit k of the nth mask."""
    size = width // 8 + 1
    rows = np.frombuffer(b"".join([mask.to_bytes(size, "little") for mask in masks]), np.uint8)
    bits = np.unpackbits(rows.reshape(-1, size), axis=1, count=width, bitorder="little")
    columns = np.packbits(np.ascontiguousarray(bits.T), axis=1, bitorder="little")
    return [int.from_bytes(column.tobytes(), "little") for column in columns]


@dataclass(frozen=True)
class Game:
    """Its leaves cover every coalition, unless it was sampled along `orders` of the players."""

    leaves: tuple[Leaf, ...]
    orders: tuple[tuple[int, ...], ...] = ()

    def outcome(self, coalition: int) -> int:
        """In a sampled game, an unseen coalition takes the nearest seen one inside it."""
        needing, barring = self._leaves_by_player
        unmet = barred = 0
        for player in range(len(needing)):
            if coalition >> player & 1:
                barred |= barring[player]
            else:
                unmet |= needing[player]
        return self._outcome(coalition, unmet, barred)

    def _outcome(self, coalition: int, unmet: int, barred: int) -> int:
        """The leaves in `unmet` need a player that it lacks; those in `barred` bar one it has."""
        within = ((1 << len(self.leaves)) - 1) ^ unmet
        if exact := within & ~barred:
            return self.leaves[next(members(exact))].outcome
        leaves = (self.leaves[index] for index in members(within))
        return min(leaves, key=lambda leaf: (leaf.outside & coalition).bit_count()).outcome

    @cached_property
    def _leaves_by_player(self) -> tuple[list[int], list[int]]:
        """For each player, a mask of the leaves that have it inside, and of those outside.

        A sampled game has thousands of leaves and is asked thousands of times.
        """
        inside, outside = ([leaf[side] for leaf in self.leaves] for side in (0, 1))
        width = max(max(inside).bit_length(), max(outside).bit_length(), *map(len, self.orders))
        return _transposed(inside, width), _transposed(outside, width)

    @cached_property
    def _outcomes_along_orders(self) -> list[list[int]]:
        """For each order, the outcome before anybody has arrived, and after each arrival."""
        needing, barring = self._leaves_by_player
        found = []
        for order in self.orders:
            coalitions = accumulate((1 << player for player in order), or_, initial=0)
            barred = accumulate((barring[player] for player in order), or_, initial=0)
            unmet = [*accumulate((needing[player] for player in reversed(order)), or_, initial=0)]
            found.append(list(map(self._outcome, coalitions, reversed(unmet), barred)))
        return found

    def shapley(self, payoff: Payoff, players: int) -> list[float]:
        """Each player's mean marginal payoff over all orders of arrival.

        A leaf with a players inside and b outside gives each inside (a-1)! b! / (a+b)! of its
        payoff, and takes a! (b-1)! / (a+b)! from each outside.
        """
        values = [0.0] * players
        if not self.orders:
            for (player,), value in self._indices(payoff, 1).items():
                values[player] = value
            return values
        for order, outcomes in zip(self.orders, self._outcomes_along_orders, strict=True):
            for player, (before, after) in zip(order, pairwise(map(payoff, outcomes)), strict=True):
                values[player] += (after - before) / len(self.orders)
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
        return cls(tuple(map(Leaf._make, leaves)), tuple(map(tuple, orders)))

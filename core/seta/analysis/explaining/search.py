"""Which mixes of two versions to run, within a budget, and which changes only run together."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations

import numpy as np

from seta.analysis.table import Array
from seta.games.trees import Game, Leaf, mask_of, members

# The components that have their new code.
Mix = frozenset[str]
# The rest of a budget goes to mixes of the changes that look worst.
_FOR_ORDERS = 0.8
_SUSPECTS = 4


@dataclass(frozen=True)
class Played:
    """`scores` has, for each mask of `players` that was run, a score from 0 to 1 for each pair.

    Without `orders` that is every mask. Otherwise it includes those along each and its reverse.
    """

    players: list[tuple[str, ...]]
    scores: dict[int, Array]
    orders: list[tuple[int, ...]]

    def shapley_values(self) -> Array:
        """Draw × pair × player. An exact game has one draw; a sampled one has one an order."""
        count, masks = len(self.players), range(len(self.scores))
        leaves = tuple(Leaf(mask, 2**count - 1 - mask, at) for at, mask in enumerate(self.scores))
        games = [Game(leaves, (order, order[::-1])) for order in self.orders] or [Game(leaves)]
        # The values are linear in the scores, so each mix's weights serve every pair.
        weights = [[game.shapley(mask.__eq__, count) for mask in masks] for game in games]
        return np.asarray((np.column_stack([*self.scores.values()]) @ np.array(weights)).round(10))


class _CannotRunError(Exception):
    def __init__(self, mask: int) -> None:
        self.mask = mask


def least_runs(changes: int) -> int:
    """Two orders and their reverses, or else all the mixes."""
    return int(min(2**changes, 4 * (changes - 1) + 2))


class MixSearch:
    """`play` runs a mix, and gives None if it cannot run."""

    def __init__(
        self,
        changed: Sequence[str],
        play: Callable[[Mix], Array | None],
        max_runs: int,
        seed: int,
    ) -> None:
        self._players: list[tuple[str, ...]] = [(name,) for name in changed]
        self._play, self._max_runs, self._seed = play, max_runs, seed
        self._known: dict[Mix, Array | None] = {}

    def run(self, choosing: Array) -> Played:
        """`choosing` masks the pairs by which further mixes may be chosen."""
        while True:
            try:
                return self._game(choosing)
            except _CannotRunError as error:
                self._tie(error.mask)

    def _game(self, choosing: Array) -> Played:
        count = len(self._players)
        played = Played(self._players, {}, [])
        if 2**count <= self._max_runs:
            self._add(played, sorted(range(2**count), key=int.bit_count))
            return played
        generator = np.random.Generator(np.random.PCG64(self._seed))
        room = _FOR_ORDERS * self._max_runs - 2 * (count - 1)
        while len(played.orders) < 2 or len(self._known) <= room:
            played.orders.append(order := tuple(generator.permutation(count).tolist()))
            for arrivals in (order, order[::-1]):
                self._add(played, accumulate((1 << player for player in arrivals), initial=0))
        effects = played.shapley_values()[:, choosing].sum(axis=(0, 1))
        suspects = [int(player) for player in np.argsort(effects) if effects[player] < 0]
        for mask in _follow_ups(suspects[:_SUSPECTS], count):
            if len(self._known) < self._max_runs:
                self._add(played, [mask])
        return played

    def _add(self, played: Played, masks: Iterable[int]) -> None:
        for mask in masks:
            if (scores := self._scores(mask)) is None:
                raise _CannotRunError(mask)
            played.scores[mask] = scores

    def _scores(self, mask: int) -> Array | None:
        mix = frozenset(name for player in members(mask) for name in self._players[player])
        if mix not in self._known:
            self._known[mix] = self._play(mix)
        return self._known[mix]

    def _tie(self, mask: int) -> None:
        """Joins the least part of this mix that cannot run with the fewest others that let it."""
        while smaller := [p for p in members(mask) if self._scores(mask ^ 1 << p) is None]:
            mask ^= 1 << smaller[0]
        others = [player for player in range(len(self._players)) if not mask >> player & 1]
        # An interface lies between neighbours, and the players are in running order.
        others.sort(key=lambda other: min(abs(other - player) for player in members(mask)))
        additions = [*combinations(others, 1), *combinations(others, 2), others]
        masks = (mask | mask_of(some) for some in additions)
        tied = list(members(next(one for one in masks if self._scores(one) is not None)))
        joined = tuple(name for player in tied for name in self._players[player])
        players = [joined if at == tied[0] else one for at, one in enumerate(self._players)]
        self._players = [one for at, one in enumerate(players) if at not in tied[1:]]


def _follow_ups(suspects: list[int], players: int) -> Iterator[int]:
    """The new version without the worst changes; and those alone and in small groups."""
    for count in range(1, len(suspects) + 1):
        yield 2**players - 1 - mask_of(suspects[:count])
    for size in (1, 2, 3):
        yield from map(mask_of, combinations(suspects, size))

"""A run's distinct replay games, asked all at once. Results are indexed by a game's id."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from seta.games.trees import Game, Payoff


def passing(judged: int) -> Payoff:
    """A leaf's outcome is the mask of components that are out of spec in its world."""
    return lambda out_of_spec: not out_of_spec & judged


class Worlds:
    """Id 0 stands for the pairs with no violation, which pass whatever is hardened."""

    def __init__(self, games: dict[int, Game], players: int) -> None:
        self.games = games
        self.players = players
        self.size = max(games, default=0) + 1
        self.sampled = np.zeros(self.size, bool)
        self.sampled[[index for index, game in games.items() if game.orders]] = True
        exact = [(i, *leaf) for i, game in games.items() if not game.orders for leaf in game.leaves]
        columns = np.array(exact, np.int64 if players < 63 else object).reshape(-1, 4).T
        self._owner = columns[0].astype(np.int64)
        self._inside, self._outside, self._outcome = columns[1:]
        self._sampled_outcomes: dict[int, list[int]] = {}
        self._shares: dict[int, NDArray[Any]] = {}

    def failing(self, hardened: int, judged: int) -> NDArray[Any]:
        fails = np.zeros(self.size, bool)
        reached = ((self._inside & ~hardened) == 0) & ((self._outside & hardened) == 0)
        fails[self._owner[reached]] = (self._outcome[reached] & judged) != 0
        if len(sampled := np.flatnonzero(self.sampled)):
            if hardened not in self._sampled_outcomes:
                found = [self.games[index].outcome(hardened) for index in sampled.tolist()]
                self._sampled_outcomes[hardened] = found
            fails[sampled] = [outcome & judged != 0 for outcome in self._sampled_outcomes[hardened]]
        return fails

    def shares(self, judged: int) -> NDArray[Any]:
        """Game × player."""
        if judged not in self._shares:
            values = np.zeros((self.size, self.players))
            for index, game in self.games.items():
                values[index] = game.shapley(passing(judged), self.players)
            self._shares[judged] = values
        return self._shares[judged]

"""A game whose players are interventions, played out as a decision tree."""

from collections.abc import Callable
from typing import Any, NamedTuple

from seta.games.trees import Leaf, mask_of
from seta.tracing.trace import Job, Trace

MOST_BRANCHES = 1024


class Played(NamedTuple):
    """One world. Only the `players` may make a difference to it, and they are tried in order."""

    trace: Trace
    outcome: int
    players: tuple[int, ...]
    state: Any = None


# From a world with some of a coalition's players to that with all: the same, if they do nothing.
Play = Callable[[Played, int], Job[Played]]


class GameTree:
    """The worlds that have been played, and the leaves that they make."""

    def __init__(self, nobody: Played, play: Play) -> None:
        self.leaves: set[Leaf] = set()
        self._play = play
        self._worlds = {0: nobody}
        # Once the tree is whole, the world of each leaf.
        self._whole: dict[Leaf, Played] = {}

    def explore(self, is_too_large: Callable[[], bool]) -> Job[bool]:
        """Grows the whole tree, or gives up."""
        waiting = [(0, 0, 0)]
        while waiting:
            inside, outside, idle = waiting.pop()
            world = self._worlds[inside]
            for bit in (1 << player for player in world.players):
                if bit & (inside | outside | idle):
                    continue
                if is_too_large():
                    return False
                if (yield from self._world(world, inside | bit)) is not world:
                    # What was idle may matter once another player has joined.
                    waiting += [(inside, outside | bit, idle), (inside | bit, outside, 0)]
                    break
                idle |= bit
            else:
                self.leaves.add(Leaf(inside, outside, world.outcome))
        self._whole = {leaf: self._worlds[leaf.inside] for leaf in self.leaves}
        return True

    def visit(self, coalition: int) -> Job[Played]:
        """The coalition's world, which gets a leaf if the tree is not whole."""
        for leaf, world in self._whole.items():
            if not (leaf.inside & ~coalition or leaf.outside & coalition):
                return world
        inside, world, outside = 0, self._worlds[0], 0
        while True:
            players = mask_of(world.players)
            outside |= players & ~coalition
            if not (due := players & coalition & ~inside):
                self.leaves.add(Leaf(inside, outside, world.outcome))
                return world
            inside |= due
            world = yield from self._world(world, inside)

    def _world(self, base: Played, coalition: int) -> Job[Played]:
        if coalition not in self._worlds:
            self._worlds[coalition] = yield from self._play(base, coalition)
        return self._worlds[coalition]

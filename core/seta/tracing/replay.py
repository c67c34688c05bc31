"""Which sets of hardened components make a pair pass.

The worlds form a tree. It forks only where a call violates: hardened, or not.
"""

import random
from dataclasses import dataclass, field
from typing import Any, Protocol

from seta.games.trees import Game, Leaf
from seta.pipelines.plan import Component
from seta.tracing.clips import frozen_frames
from seta.tracing.context import Context
from seta.tracing.graph_worlds import GraphWorlds
from seta.tracing.labels import outcome_of
from seta.tracing.plain.worlds import PlainWorlds
from seta.tracing.trace import Fork, Job, Trace

MOST_BRANCHES = 1024
MOST_CALLS = 2000
PERMUTATIONS = 64


@dataclass(slots=True)
class Replay:
    """`alone`: each component's stage with all the others hardened.

    `sensitive`: the in-spec upstream components whose differences are enough to break it.
    """

    game: Game
    alone: Trace
    sensitive: dict[str, set[str]]


class Worlds(Protocol):
    """How one form of pipeline is replayed. What a state is, is its own affair."""

    @property
    def start(self) -> Any: ...

    def advance(self, state: Any, hardened: int, unhardened: int) -> Job[Fork | Trace]:
        """Goes on to the next component whose hardening matters, or else to the end."""

    def sensitivities(self, alone: Trace, all_hardened: Trace, /) -> Job[dict[str, set[str]]]: ...


@dataclass(slots=True, eq=False)
class _Branch:
    """Once grown, a leaf, or a fork at `component` with two `sides`: unhardened, hardened.

    A leaf keeps its `trace` only if at most one component is unhardened.
    """

    state: Any
    hardened: int = 0
    unhardened: int = 0
    leaf: Leaf | None = None
    trace: Trace = field(default_factory=dict)
    component: Component | None = None
    sides: list["_Branch"] = field(default_factory=list)


def replay(context: Context, observed: Trace) -> Job[Replay]:
    main = context.plan.main
    worlds: Worlds = PlainWorlds(context, main) if main else GraphWorlds(context, observed)
    tree = _Tree(context, worlds)
    everyone = (1 << len(tree.components)) - 1
    all_hardened = yield from tree.visit(everyone)
    alone = {}
    for component in tree.components:
        trace = yield from tree.visit(everyone ^ 1 << component.index)
        alone[component.name] = trace[component.name]
    sensitive: dict[str, set[str]] = {}
    # A stalled stream passes a detector's relations however tight they are.
    if not frozen_frames(context.subject.value, context.sample):
        sensitive = yield from worlds.sensitivities(alone, all_hardened)
    orders: list[tuple[int, ...]] = []
    if not (yield from tree.explore()):
        orders = yield from tree.sample(everyone)
    return Replay(Game(tuple(sorted(tree.leaves)), tuple(orders)), alone, sensitive)


class _Tree:
    def __init__(self, context: Context, worlds: Worlds) -> None:
        self.context = context
        self.worlds = worlds
        self.components = list(context.plan.components.values())
        self.root = _Branch(worlds.start)
        self.leaves: list[Leaf] = []
        self.calls_before = len(context.new_calls)

    @property
    def calls(self) -> int:
        return len(self.context.new_calls) - self.calls_before

    def visit(self, hardened: int) -> Job[Trace]:
        branch = self.root
        while True:
            yield from self._grow(branch)
            if branch.component is None:
                return branch.trace
            branch = branch.sides[hardened >> branch.component.index & 1]

    def explore(self) -> Job[bool]:
        """Grows the whole tree, or gives up."""
        waiting = [self.root]
        while waiting:
            branch = waiting.pop()
            if not (branch.leaf or branch.sides):
                if len(self.leaves) >= MOST_BRANCHES or self.calls >= MOST_CALLS:
                    return False
                yield from self._grow(branch)
            waiting += branch.sides
        return True

    def sample(self, everyone: int) -> Job[list[tuple[int, ...]]]:
        """Evaluates the worlds along random orders of hardening, each with its reverse."""
        for hardened in (0, *(1 << component.index for component in self.components)):
            yield from self.visit(hardened)
            yield from self.visit(everyone ^ hardened)
        rng = random.Random(self.context.subject.seed + self.context.sample.digest)
        orders: list[tuple[int, ...]] = []
        while not orders or (len(orders) < PERMUTATIONS and self.calls < 2 * MOST_CALLS):
            order = tuple(rng.sample(range(len(self.components)), len(self.components)))
            for direction in (order, order[::-1]):
                hardened = 0
                for player in direction:
                    hardened |= 1 << player
                    yield from self.visit(hardened)
                orders.append(direction)
        return orders

    def _grow(self, branch: _Branch) -> Job[None]:
        if branch.leaf or branch.sides:
            return
        hardened, unhardened, state = branch.hardened, branch.unhardened, branch.state
        reached = yield from self.worlds.advance(state, hardened, unhardened)
        branch.state = None
        if isinstance(reached, Fork):
            bit, branch.component = 1 << reached.component.index, reached.component
            branch.sides = [
                _Branch(reached.unhardened, hardened, unhardened | bit),
                _Branch(reached.hardened, hardened | bit, unhardened),
            ]
            return
        outcome = outcome_of(self.context, reached)
        if hardened and not unhardened:
            # By definition, everything is in spec then. An answer in spec may yet be wrong.
            outcome &= 1 << len(self.components)
        branch.leaf = Leaf(hardened, unhardened, outcome)
        self.leaves.append(branch.leaf)
        if unhardened.bit_count() <= 1:
            branch.trace = reached

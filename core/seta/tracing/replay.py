"""Replay: which sets of hardened components make a pair pass.

A world is the pair's trace with some components hardened. Only one that violates there makes a
difference, so the worlds form a tree that forks at each of those: hardened, or not.
"""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from seta.games.trees import Game, Leaf, mask_of
from seta.pipelines.plan import Component
from seta.tracing.clips import frozen_frames
from seta.tracing.context import Context
from seta.tracing.game_tree import MOST_BRANCHES, GameTree, Played
from seta.tracing.graph_worlds import GraphWorlds
from seta.tracing.plain.worlds import PlainWorlds
from seta.tracing.trace import Job, Stage, Trace

# Past this many calls, runs of the main function included, worlds are sampled.
MOST_CALLS = 2000
PERMUTATIONS = 64
# Each world of a random pipeline is paid for, and samples average over the orders anyway.
_RANDOM_BRANCHES, _RANDOM_PERMUTATIONS = 16, 2


@dataclass(slots=True)
class Replay:
    """A replayed pair. `alone` has each component's stage with all the others hardened.

    `sensitive`: the in-spec upstream components whose differences are enough to break it.
    `is_explained`: it gave the trace again with nothing hardened, and passed with everything.
    """

    game: Game
    alone: Trace
    sensitive: dict[str, set[str]] = field(default_factory=dict)
    # The components whose arguments differ only by what other components gave.
    blind: set[str] = field(default_factory=set)
    is_explained: bool = True


def most_real_calls(context: Context, observed: Trace) -> int:
    """The bound on a pair's replay: a multiple of the calls in its longer trace."""
    calls = max(sum(len(s.calls) for s in one.values()) for one in (context.clean, observed))
    return (20 + 4 * len(context.plan.components)) * calls


def replay(context: Context, observed: Trace) -> Job[Replay]:
    components, is_random = list(context.plan.components.values()), context.plan.is_random
    worlds = PlainWorlds(context) if context.plan.main else GraphWorlds(context, observed)
    first = yield from worlds.play(None, 0)
    if not (is_random or (yield from worlds.repeats())):
        return Replay(Game((Leaf(0, 0, first.outcome),)), {}, is_explained=False)
    calls, real = len(context.new_calls), context.real_calls
    allowed = most_real_calls(context, observed) if context.plan.main else math.inf
    context.most_real_calls = real + allowed

    def has_spent(share: float) -> bool:
        # Sampling takes a few worlds for each component, so it saves nothing on a smaller tree.
        is_large = len(tree.leaves) >= 2 * len(components)
        is_dear = is_large and context.real_calls - real >= share * allowed / 4
        return is_dear or len(context.new_calls) - calls >= share * MOST_CALLS

    tree, orders = GameTree(first, worlds.play), []
    most = _RANDOM_BRANCHES if is_random else MOST_BRANCHES
    if not (yield from tree.explore(lambda: len(tree.leaves) >= most or has_spent(1))):
        orders = yield from _sample(context, tree, lambda: has_spent(2))
    everyone = (1 << len(components)) - 1
    all_hardened, alone = (yield from tree.visit(everyone)), {}
    for component in components:
        alone[component.name] = yield from tree.visit(everyone ^ 1 << component.index)
    found = Replay(
        Game(tuple(sorted(tree.leaves)), tuple(orders)),
        {one.name: _own(one, alone[one.name], all_hardened) for one in components},
        blind=(yield from worlds.blind_components()),
        is_explained=is_random or not all_hardened.outcome & mask_of(context.plan.graph.judged),
    )
    # A stalled stream passes a detector's relations however tight they are.
    if not frozen_frames(context.subject.value, context.sample):
        sensitive = yield from worlds.sensitivities(alone, all_hardened)
        found.sensitive = {
            name: one for name, one in sensitive.items() if found.alone[name].violating
        }
    return found


def _own(component: Component, alone: Played, all_hardened: Played) -> Stage:
    """Its stage with all the others hardened, less what it inherits from their chance errors."""
    stage, hardened = alone.trace[component.name], all_hardened.trace[component.name]
    if component.is_random or not hardened.violating:
        return stage
    inherited = {hardened.twins[path] for path in hardened.violating}
    return replace(stage, violating={p for p in stage.violating if stage.twins[p] not in inherited})


def _sample(
    context: Context, tree: GameTree, has_spent: Callable[[], bool]
) -> Job[list[tuple[int, ...]]]:
    """Plays the worlds along random orders of hardening, each with its reverse."""
    players = len(context.plan.components)
    for hardened in (0, *(1 << player for player in range(players))):
        yield from tree.visit(hardened)
    rng = random.Random(context.subject.seed + context.sample.digest)
    most = _RANDOM_PERMUTATIONS if context.plan.is_random else PERMUTATIONS
    orders: list[tuple[int, ...]] = []
    while not orders or (len(orders) < most and not has_spent()):
        order = tuple(rng.sample(range(players), players))
        for direction in (order, order[::-1]):
            hardened = 0
            for player in direction:
                hardened |= 1 << player
                yield from tree.visit(hardened)
            orders.append(direction)
    return orders

"""What a set of fixes would give, and the order in which to make them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from seta.analysis.advice.ranking import LEVEL, best_set, by_share
from seta.analysis.causes import shared_out
from seta.analysis.resampling import Estimate, p_value, rate
from seta.analysis.suspects import with_stretches
from seta.analysis.table import Table
from seta.games.trees import mask_of, members


@dataclass(frozen=True)
class Outcome:
    """With `hardened` hardened. `remaining`, `repaired` and `broken` count pairs.

    `removes` is the net fraction of the failures, or of those above the noise floor.
    """

    hardened: tuple[str, ...]
    rate: Estimate
    removes: float
    remaining: int
    repaired: int
    broken: int


def outcome(table: Table, failure: str, hardened: Sequence[str]) -> Outcome:
    before, after = table.failed(failure), table.failed(failure, map(table.graph.index, hardened))
    gain = table.weight @ before - table.weight @ after
    at_stake = table.weight @ shared_out(table, failure)
    return Outcome(
        tuple(hardened),
        rate(table, after),
        float(gain / at_stake) if at_stake else 0.0,
        int(after.sum()),
        int((before & ~after).sum()),
        int((after & ~before).sum()),
    )


def order_of_fixes(table: Table, failure: str, candidates: Sequence[str]) -> list[tuple[str, ...]]:
    """Each step is the fix that removes most of what still fails, by the rule of the advice.

    That is one component, or a small set where no single one helps much, with the rest of any
    stretch. With a noise floor, they end at the first gain that may be chance.
    """
    if not shared_out(table, failure).any():
        return []
    judged = table.failing_mask(failure)
    weights = np.bincount(table.game, table.weight, table.worlds.size) / table.weight.sum()
    stuck = float(np.average(table.failed(failure) & (table.game == 0), weights=table.weight))

    @cache
    def failing(hardened: int) -> float:
        return round(float(weights @ table.worlds.failing(hardened, judged)) + stuck, 12)

    left = by_share(table, failure, [table.graph.index(name) for name in candidates])
    steps, done = [], 0
    floor = failing(mask_of(range(len(table.graph.names)))) if table.has_noise_floor else 0.0

    def removes(group: Sequence[int]) -> float:
        return (failing(done) - failing(done | mask_of(group))) / (failing(done) - floor)

    while left and failing(done) > floor and removes(best := best_set(removes, left)) > 0:
        step = with_stretches(table, best)
        if table.has_noise_floor:
            before, after = (
                table.failed(failure, members(m)) for m in (done, done | mask_of(step))
            )
            if p_value(table, before.astype(np.int8) - after) >= LEVEL:
                break
        steps.append(tuple(table.graph.names[index] for index in step))
        done |= mask_of(step)
        left = [index for index in left if index not in step]
    return steps

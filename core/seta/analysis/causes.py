"""Causal figures, read from the stored replay of each pair."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from seta.analysis.replays import passing
from seta.analysis.resampling import Estimate, p_value, rates, ratios
from seta.analysis.suspects import Suspect, each_alone, membership
from seta.analysis.table import Array, Table
from seta.games.trees import Game, members

_LEVEL = 0.05


@dataclass(frozen=True)
class Cause:
    """`what_if` is the failure rate with this component, or stretch, alone hardened."""

    share: Estimate
    fixed_alone: float
    what_if: Estimate


def pair_shares(table: Table, failure: str) -> Array:
    """Pair × component: the Shapley values of each failed pair, and 0 for the others.

    With a noise floor, a pair that passed by luck counts too, against what hardening gains by luck.
    """
    table.require_replay()
    values = table.worlds.shares(table.failing_mask(failure))[table.game]
    if table.has_noise_floor:
        return np.asarray(values * exceeds_noise_floor(table, failure))
    return np.asarray(values * table.failed(failure)[:, None])


def exceeds_noise_floor(table: Table, failure: str) -> bool:
    """Whether the perturbations surely add failures. Otherwise there is nothing to share out."""
    excess = table.at_stake(failure)
    return bool(table.weight @ excess > 0 and p_value(table, excess) < _LEVEL)


def shared_out(table: Table, failure: str) -> Array:
    """What shares and gains divide, by pair. Within the noise floor, that is nothing."""
    is_sure = not table.has_noise_floor or exceeds_noise_floor(table, failure)
    return table.at_stake(failure) * is_sure


def shares(table: Table, failure: str, among: Sequence[Suspect] = ()) -> list[Estimate]:
    """Of each component, or else of each suspect: the sum of its components' shares."""
    values = pair_shares(table, failure)
    values = values @ membership(table, among) if among else values
    return ratios(table, values, shared_out(table, failure))


def causes(table: Table, failure: str, among: Sequence[Suspect] = ()) -> dict[str, Cause]:
    """Of each component, or else of each suspect."""
    among, failed = among or each_alone(table), table.failed(failure)
    still_failed = np.column_stack(
        [table.failed(failure, map(table.graph.index, one.components)) for one in among]
    )
    mended = failed[:, None] & ~still_failed
    if table.has_noise_floor:
        mended = (failed[:, None] * 1 - still_failed) * exceeds_noise_floor(table, failure)
    found = shares(table, failure, among)
    fixed = table.weight @ mended / (table.weight @ table.at_stake(failure) or 1)
    what_if = rates(table, still_failed)
    return {one.name: Cause(found[i], float(fixed[i]), what_if[i]) for i, one in enumerate(among)}


def interactions(table: Table, failure: str) -> dict[tuple[str, str], float]:
    """The mean Shapley interaction index: above 0 if both need fixing, below if either will do."""
    payoff, names = passing(table.failing_mask(failure)), table.graph.names
    totals: dict[tuple[str, str], float] = {}
    for game, fraction, _ in _exact_games(table, failure):
        for (first, second), index in game.interactions(payoff).items():
            key = names[first], names[second]
            totals[key] = totals.get(key, 0.0) + fraction * index
    return {key: value for key, value in totals.items() if abs(value) > 1e-12}


def cut_sets(table: Table, failure: str) -> dict[tuple[str, ...], tuple[int, float]]:
    """Each smallest set of unhardened components that fails a pair, the commonest first.

    With it, the number of failed pairs that have it, and their fraction. A pair may have several.
    """
    payoff, names = passing(table.failing_mask(failure)), table.graph.names
    pairs: Counter[int] = Counter()
    fractions: dict[int, float] = {}
    for game, fraction, count in _exact_games(table, failure):
        for blocking in game.blocking_sets(payoff):
            pairs[blocking] += count
            fractions[blocking] = fractions.get(blocking, 0.0) + fraction
    return {
        tuple(names[i] for i in members(blocking)): (pairs[blocking], fractions[blocking])
        for blocking in sorted(fractions, key=lambda blocking: (-fractions[blocking], blocking))
    }


def _exact_games(table: Table, failure: str) -> Iterator[tuple[Game, float, int]]:
    """The games of failed pairs that were replayed in full, with their fraction and count."""
    table.require_replay()
    rows = table.failed(failure) & ~table.worlds.sampled[table.game] & (table.game > 0)
    weights, counts = (
        np.bincount(table.game[rows], table.weight[rows]),
        np.bincount(table.game[rows]),
    )
    total = weights.sum()
    for index in np.flatnonzero(counts).tolist():
        yield table.worlds.games[index], float(weights[index] / total), int(counts[index])

"""Which components cause the errors on clean data, from replay with their right outputs put in."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from seta.analysis.replays import passing
from seta.analysis.resampling import Estimate, rate, ratios
from seta.analysis.table import Array, Table
from seta.errors import SetaError
from seta.games.trees import Game
from seta.store.records import Count

_WRONG = 1


@dataclass(frozen=True)
class CleanCause:
    """`repaired` marks one pair of each sample that this component's right output alone mends."""

    share: Estimate
    fixed_alone: float
    repaired: Array


@dataclass(frozen=True)
class CleanErrors:
    """`wrong` marks one pair of each sample whose clean answer is wrong.

    Shares are of those samples. `unexplained` stay wrong with every known right output put in.
    """

    accuracy: Estimate
    wrong: Array
    causes: dict[str, CleanCause]
    unexplained: float


def clean_errors(table: Table, games: Mapping[int, str]) -> CleanErrors | None:
    """None without labels. `games` are by sample, and `causes` is empty without `truth=`."""
    first = np.zeros(len(table), bool)
    first[table.sample_starts] = True
    first &= table.labelled
    if not first.any():
        return None
    tally = table.tally[:, table.judged("output")]
    wrong = first & (tally[..., Count.RIGHT_CLEAN] < tally[..., Count.LABELLED]).any(axis=1)
    samples = table.one_for_each_sample(first)
    accuracy = rate(samples, ~wrong[first])
    known = [i for i, info in enumerate(table.graph.components) if info.has_truth]
    if not (known and table.replayed):
        return CleanErrors(accuracy, wrong, {}, 1.0)
    players, payoff = len(table.graph.components), passing(_WRONG)
    shares, repaired = np.zeros((len(table), players)), np.zeros((len(table), players), bool)
    for row in np.flatnonzero(wrong):
        if text := games.get(int(table.sample[row])):
            game = Game.from_json(text)
            shares[row] = game.shapley(payoff, players)
            repaired[row] = [payoff(game.outcome(1 << i)) for i in range(players)]
    by_share, alone = (ratios(samples, part[first], wrong[first]) for part in (shares, repaired))
    causes = {
        table.graph.names[i]: CleanCause(by_share[i], alone[i].value, repaired[:, i]) for i in known
    }
    explained = sum(cause.share.value for cause in causes.values())
    return CleanErrors(accuracy, wrong, causes, round(wrong.any() - explained, 12))


def attributed(errors: CleanErrors | None) -> CleanErrors:
    if errors is None:
        raise SetaError(
            "Errors on clean data need labels, and correct= on an output. Add them and run again."
        )
    if not errors.causes:
        raise SetaError(
            "Errors on clean data are attributed by replay with right outputs put in. Give truth= "
            "to the components whose right output you know, and run again with replay on."
        )
    return errors

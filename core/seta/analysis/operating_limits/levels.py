"""What each tested level of a perturbation shows about the true failure rate there.

A level has one pair for each sample, so its bounds are exact binomial ones.
Clopper and Pearson (1934), "The Use of Confidence or Fiducial Limits Illustrated in the Case of
the Binomial".
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from seta.analysis.resampling import Estimate
from seta.analysis.table import Array

# Levels are tested from the mildest up, until one is not shown to hold. A limit is then too
# generous only if the first level that is truly over the rate passes. A search adds one second
# such sequence, of tenths, so each may err half of 5%. Bisection would have four chances to err.
_ERROR = 0.025
PASSED, FAILED, UNKNOWN = 0, 1, 2


@dataclass(frozen=True)
class Level:
    """One severity of one perturbation.

    `rate` is of the judged pairs. Its upper bound counts the `unknown` ones as failed, and its
    lower bound as passed. `trials` is how many equal, independent samples its `samples` are worth.
    """

    severity: float
    rate: Estimate
    samples: int
    trials: float
    unknown: int

    def holds(self, max_rate: float) -> bool:
        return self.rate.high <= max_rate

    def exceeds(self, max_rate: float) -> bool:
        return self.rate.low > max_rate


def level_of(severity: float, outcome: Array, weight: Array, content: Array) -> Level:
    """By sample: PASSED, FAILED or UNKNOWN; its weight; and a number that only its copies share."""
    from scipy.special import betaincinv

    if not len(outcome):
        return Level(severity, Estimate(0.0, 0.0, 1.0), 0, 0.0, 0)
    passed, failed, _ = np.bincount(outcome, weight, 3) / weight.sum()
    trials = _trials(weight, content)
    low = betaincinv(failed * trials, (1 - failed) * trials + 1, _ERROR) if failed else 0
    value, high = failed / (passed + failed or 1), _upper_bound(1 - passed, trials)
    rate = Estimate(float(value), float(low), high)
    return Level(severity, rate, len(outcome), trials, int((outcome == UNKNOWN).sum()))


def held(levels: Sequence[Level], max_rate: float) -> list[Level]:
    """Of levels in rising order, those before the first that is not shown to hold."""
    return list(takewhile(lambda one: one.holds(max_rate), levels))


def first_exceeding(levels: Sequence[Level], max_rate: float) -> Level | None:
    return next((one for one in levels if one.exceeds(max_rate)), None)


def least_samples(max_rate: float) -> int:
    """How many must all pass for a level to hold."""
    return math.ceil(math.log(_ERROR) / math.log1p(-max_rate))


def samples_to_hold(level: Level, max_rate: float) -> int | None:
    """How many samples like its own would show that it holds. None if its rate is too near."""
    least = least_samples(max_rate)
    for trials in (least * 1.05**step for step in range(100)):
        if level.trials and _upper_bound(level.rate.value, trials) <= max_rate:
            return math.ceil(round(trials * level.samples / level.trials, 6))
    return None


def _upper_bound(rate: float, trials: float) -> float:
    from scipy.special import betaincinv

    if rate >= 1:
        return 1.0
    return float(betaincinv(max(rate, 0) * trials + 1, (1 - rate) * trials, 1 - _ERROR))


def _trials(weight: Array, content: Array) -> float:
    """Counted in units of the heaviest sample, since all the failures may lie among its kind.

    Copies count once, and for less still where many of them decide the rate.
    """
    _, first, kind = np.unique(content, return_index=True, return_inverse=True)
    with_copies = np.bincount(kind, weight)
    by_heaviest = weight[first].sum() / weight.max()
    return round(float(min(by_heaviest, with_copies.sum() ** 2 / (with_copies**2).sum())), 9)

"""Whether a subset's scores are higher than those of a random subset of its size."""

import numpy as np

from seta.analysis.table import Array

# Scores are rounded to at most so many levels.
FINEST_SCORE = 75
_STEPS = 60


def upper_tails(scores: Array, sizes: Array, sums: Array) -> Array:
    """log P(a random subset of `sizes[k]` of the whole-number `scores` sums to `sums[k]` or more).

    This is a permutation test, by Skovgaard's double saddlepoint with a continuity correction. The
    normal approximation is far too bold for small subsets and rare failures, and drawing
    permutations is too slow for the small p-values that many comparisons need.
    """
    # The logistic function and the normal tail, without the second that scipy.stats takes to load.
    from scipy.special import expit, log_ndtr

    tails = np.zeros(len(sizes))
    levels, counts = np.unique(scores, return_counts=True)
    if len(levels) < 2 or not len(sizes):
        return tails
    step, mean, spread = np.gcd.reduce(np.diff(levels)), scores.mean(), scores.std()
    excess = (sums - step / 2 - sizes * mean) / spread
    # At or near the mean the formula is 0 ÷ 0, and nothing is significant.
    high = excess > 0.1 * np.sqrt(sizes * (1 - sizes / len(scores)))
    design = np.column_stack([np.ones(len(levels)), (levels - mean) / spread])
    wanted, share = np.column_stack([sizes, excess])[high], sizes[high] / len(scores)

    def likelihood(tilt: Array) -> Array:
        return np.asarray((tilt * wanted).sum(axis=1) - np.logaddexp(0, tilt @ design.T) @ counts)

    tilt = np.column_stack([np.log(share / (1 - share)), np.zeros(len(share))])
    untilted = likelihood(tilt)
    for _ in range(_STEPS):
        chance = expit(tilt @ design.T)
        curvature = np.einsum("kl,li,lj->kij", chance * (1 - chance) * counts, design, design)
        slope = wanted - (chance * counts) @ design
        move = np.linalg.solve(curvature + 1e-12 * np.eye(2), slope[..., None])[..., 0]
        if not len(move) or np.abs(move).max() < 1e-8:
            break
        floor = likelihood(tilt) - 1e-9
        for _ in range(_STEPS):
            if not (overshoots := likelihood(tilt + move) < floor).any():
                break
            move[overshoots] /= 2
        tilt += move
    root = np.sqrt(2 * (likelihood(tilt) - untilted))
    information = np.linalg.det(curvature).clip(1e-300) / (len(scores) * share * (1 - share))
    wald = 2 * np.sinh(np.minimum(tilt[:, 1] * step / spread / 2, 50)) * spread / step
    tails[high] = log_ndtr(-(root + np.log(wald * np.sqrt(information) / root) / root))
    return tails


def clustered_tail(sums: Array) -> float:
    """log P(a total this high), where each sample gives one of `sums`, whose mean is 0 by chance.

    The total is held against its own spread, so that no one sample can make it significant.
    """
    from scipy.special import log_ndtr

    spread = np.sqrt(sums @ sums)
    return float(log_ndtr(-sums.sum() / spread)) if spread > 1e-12 else 0.0


def holm(p_values: Array) -> Array:
    """Corrected so that the chance of any false finding is at most the level they are held to."""
    order = np.argsort(p_values, kind="stable")
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1.0)

"""Which fix removes most failures, and whether its lead is more than chance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from seta.analysis.causes import pair_shares
from seta.analysis.resampling import p_value, samples_to_settle
from seta.analysis.stretches import stretch_from
from seta.analysis.table import Array, Table

# The leader was picked from the data, so it must beat every rival in a two-sided test (Hung and
# Fithian, 2019). The level is under 5% to leave room for skewed differences.
LEVEL = 0.04
# Sets are searched among this many components, those with the largest shares.
_MOST_SEARCHED = 12
# A single fix that removes less than this gives way to a set whose parts need each other.
HELPS_MUCH = 0.2
_SYNERGY = 1.25


@dataclass(frozen=True)
class Fix:
    """A set of hardened components. `gain` is 1 on a pair that it repairs, -1 on one it breaks.

    `removes` is the net fraction of all failures, or of those above the noise floor.
    """

    components: tuple[int, ...]
    gain: Array
    removes: float


@dataclass(frozen=True)
class Lead:
    """`equals` repair the very same pairs as `best`. `rival` is the least surely beaten."""

    best: Fix
    equals: tuple[Fix, ...]
    rival: Fix
    p_value: float
    more_samples: int | None

    @property
    def is_significant(self) -> bool:
        return self.p_value < LEVEL and self.best.removes > 0


def fix(table: Table, failure: str, components: Sequence[int], failed: Array | None = None) -> Fix:
    """Without replay, a failure is put down to the component that went wrong first."""
    failed = table.failed(failure) if failed is None else failed
    if table.replayed:
        gain = failed.astype(np.int8) - table.failed(failure, components)
    else:
        gain = (failed & np.isin(table.first, components)).astype(np.int8)
    at_stake = table.at_stake(failure) if table.has_noise_floor else failed
    removes = float(table.weight @ gain / (abs(table.weight @ at_stake) or 1))
    return Fix(tuple(components), gain, round(removes, 14))


def best_set(removes: Callable[[Sequence[int]], float], by_share: Sequence[int]) -> tuple[int, ...]:
    """The component that removes most, or a small set where no single one helps much."""
    best: tuple[int, ...] = max(combinations(sorted(by_share), 1), key=removes)
    alone = max(removes(best), 0.0)
    for size in range(2, len(by_share) + 1):
        if removes(best) >= HELPS_MUCH:
            break
        groups = combinations(sorted(by_share[: _MOST_SEARCHED if size <= 3 else size]), size)
        group = max(groups, key=removes)
        if removes(group) > _SYNERGY * max(size * alone, removes(best)) + 1e-9:
            best = group
    return best


def lead_among(table: Table, failure: str, candidates: Sequence[int]) -> Lead:
    """The best fix against its rivals. The rest of its own stretch is no rival to it."""
    fixes = ranked_fixes(table, failure, candidates, 1)
    if table.replayed and fixes[0].removes < HELPS_MUCH:
        failed, order = table.failed(failure), by_share(table, failure, candidates)
        best = best_set(lambda group: round(fix(table, failure, group, failed).removes, 12), order)
        fixes = [fix(table, failure, best)] if len(best) > 3 else fixes
        fixes = (
            ranked_fixes(table, failure, candidates, len(best)) if len(best) in (2, 3) else fixes
        )
    return lead_of(table, without_its_stretch(table, fixes))


def without_its_stretch(table: Table, fixes: list[Fix]) -> list[Fix]:
    """`fixes` are ranked."""
    best, *others = fixes
    stretch = stretch_from(table, best.components[0]) if len(best.components) == 1 else None
    within = stretch.components if stretch else ()
    return [best, *(one for one in others if one.components[0] not in within)]


def ranked_fixes(table: Table, failure: str, candidates: Sequence[int], size: int) -> list[Fix]:
    if size > 1 and len(candidates) > _MOST_SEARCHED:
        candidates = sorted(by_share(table, failure, candidates)[:_MOST_SEARCHED])
    failed = table.failed(failure)
    fixes = [fix(table, failure, group, failed) for group in combinations(candidates, size)]
    return sorted(fixes, key=lambda one: -round(one.removes, 12))


def by_share(table: Table, failure: str, candidates: Sequence[int]) -> list[int]:
    totals = table.weight @ pair_shares(table, failure)
    return sorted(candidates, key=lambda index: -totals[index])


def lead_of(table: Table, fixes: list[Fix]) -> Lead:
    """`fixes` are ranked. Fixing nothing is always a rival."""
    best = fixes[0]
    equals = [one for one in fixes[1:] if np.array_equal(one.gain, best.gain)]
    rivals = [one for one in fixes[1:] if not np.array_equal(one.gain, best.gain)]
    rivals.append(Fix((), np.zeros_like(best.gain), 0.0))
    p_values = [p_value(table, best.gain - r.gain, unseen=_unseen(table, r)) for r in rivals]
    rival = rivals[int(np.argmax(p_values))]
    more = samples_to_settle(table, best.gain - rival.gain, LEVEL, unseen=_unseen(table, rival))
    # Two digits are more than the estimate deserves.
    more = more and round(more, 2 - len(str(more)))
    return Lead(best, tuple(equals), rival, max(p_values), more)


def _unseen(table: Table, rival: Fix) -> float:
    """All the pairs of one sample, which the rival might repair on a kind that the run missed.

    A component that fails on few samples, but on most pairs of each, usually looks better than it
    is, or never fails at all. Without this allowance its equal wins in 15% of simulated runs.
    """
    if not rival.components:
        return 0.0
    return float(np.add.reduceat(table.weight, table.sample_starts).max())

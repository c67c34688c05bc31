"""Which fix removes most failures, and whether its lead is more than chance."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from seta.analysis.causes import pair_shares
from seta.analysis.resampling import p_value, samples_to_settle
from seta.analysis.table import Array, Table
from seta.store.records import NOT_REDRAWN, REDRAWN_BY_UPSTREAM

# The leader was picked from the data, so it must beat every rival in a two-sided test (Hung and
# Fithian, 2019). The level is under 5% to leave room for skewed differences.
LEVEL = 0.04
# Sets are searched among this many components, those with the largest shares.
_MOST_SEARCHED = 12


@dataclass(frozen=True)
class Fix:
    """`gain` is 1 on a pair that it repairs, and -1 on one that it breaks.

    Taken off that is what hardening gains only by silencing randomness. `removes` is the net
    fraction of all failures.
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
    if table.randomness.is_measured:
        gain = gain - (~failed + gain) * silenced(table, failure, components)
    removes = float(table.weight @ gain / (table.weight @ failed or 1))
    return Fix(tuple(components), gain, round(removes, 14))


def silenced(table: Table, failure: str, components: Sequence[int]) -> Array:
    """For each pair, the chance that it would fail by the randomness which hardening takes away.

    A hardened call gets the clean trace's draw, and so do readers whose inputs it restores. A
    robust component would be as random as before.
    """
    spared, acts = np.ones(len(table)), table.differs[:, list(components)].any(axis=1)
    for source, blamed, chance in table.randomness.chances(
        table.failing_mask(failure), table.sample
    ):
        redrawn = table.redrawn[:, source]
        restored = acts & ((source in components) | (redrawn == REDRAWN_BY_UPSTREAM))
        spared *= 1 - chance * ((redrawn != NOT_REDRAWN) & (restored | (blamed in components)))
    return 1 - spared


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
    return Lead(best, tuple(equals), rival, max(p_values), more)


def _unseen(table: Table, rival: Fix) -> float:
    """All the pairs of one sample, which the rival might repair on a kind that the run missed.

    A component that fails on few samples, but on most pairs of each, usually looks better than it
    is, or never fails at all. Without this allowance its equal wins in 15% of simulated runs.
    """
    if not rival.components:
        return 0.0
    return float(np.add.reduceat(table.weight, table.sample_starts).max())

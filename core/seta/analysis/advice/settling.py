"""Whether the advice is settled, by a test that stays valid however often it is looked at.

A gambler bets on each sample that the leader repairs more than a rival. If it does not on average,
the chance that his wealth ever reaches 1/a is at most a (Ville's inequality). That assumes only
that samples come in random order, and that a sample's difference lies between -1 and 1.
"""

import math
from collections.abc import Iterator

import numpy as np

from seta.analysis.advice.ranking import HELPS_MUCH, ranked_fixes, without_its_stretch
from seta.analysis.results import Results
from seta.analysis.scores import ENOUGH_SAMPLES
from seta.analysis.stretches import may_prove_a_relay, stretch_from
from seta.analysis.table import Array, Table

# By the size of the fix. A run that never stops early ends with the ordinary test, at 4%; together
# they stay within 5%.
_LEVELS = {1: 0.008, 2: 0.001, 3: 0.001}
# Each gambler's stake, as a part of his wealth, and the part of the money that he starts with.
# Most samples differ little, so the boldest usually wins.
_STAKES, _PURSES = np.array([0.95, 0.6, 0.3, 0.1]), np.array([0.55, 0.2, 0.15, 0.1])
_GROWTH = 1.2


def looks(samples: int) -> Iterator[int]:
    """The numbers of samples after which to look. The last is all of them."""
    count = ENOUGH_SAMPLES
    while count < samples:
        yield count
        count = math.ceil(count * _GROWTH)
    yield samples


def is_settled(results: Results) -> bool:
    """The default advice names a fix that surely saves more final answers than any other."""
    table = results.table
    if table.distinct_samples < ENOUGH_SAMPLES:
        return False
    [best, *_] = ranked_fixes(table, "output", range(len(table.graph.components)), 1)
    sizes = [1] if best.removes >= HELPS_MUCH else list(_LEVELS)
    proven = [leaders for size in sizes if (leaders := _proven(table, size))]
    if not proven or set((advice := results.advice()).components) not in proven:
        return False
    # The headline must also be sure whether the leader only hands a change on.
    is_single = advice.verdict in ("fix", "between") and len(sizes) == 1
    return not (is_single and may_prove_a_relay(table, best.components[0]))


def _proven(table: Table, size: int) -> set[str]:
    """The best fix of that size, with its equals and stretches, if it has beaten all others."""
    everyone = range(len(table.graph.components))
    if size > (len(everyone) if table.replayed else 1):
        return set()
    best, *others = without_its_stretch(table, ranked_fixes(table, "output", everyone, size))
    equals = [one for one in others if np.array_equal(one.gain, best.gain)]
    rivals = [one.gain for one in others if not np.array_equal(one.gain, best.gain)]
    # Any of the fixes could have come out ahead by chance, so they share the level.
    needed = math.log(math.comb(len(everyone), size) / _LEVELS[size])
    if any(_log_wealth(table, best.gain - gain) < needed for gain in (0, *rivals)):
        return set()
    leaders = [index for one in (best, *equals) for index in one.components]
    stretches = filter(None, (stretch_from(table, index) for index in leaders))
    leaders += [index for one in stretches for index in one.components]
    return {table.graph.names[index] for index in leaders}


def _log_wealth(table: Table, differences: Array) -> float:
    starts = table.sample_starts
    whole = np.add.reduceat(table.weight, starts).max()
    leads = np.add.reduceat(table.weight * differences, starts) / whole
    # A copy of a sample is no new evidence.
    leads = leads[np.unique(table.distinct_sample, return_index=True)[1]]
    wealth = np.log1p(_STAKES[:, None] * leads).sum(axis=1)
    return float(np.logaddexp.reduce(wealth + np.log(_PURSES)))

"""What a run shows of each pair, as the counts that calibration needs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from seta.analysis.resampling import Estimate, rate
from seta.analysis.table import Table
from seta.faulttree.diagram import Floats, Indices
from seta.faulttree.expression import ANY
from seta.pipelines.graph import Graph
from seta.store.records import FAILURE_CLASSES, Count

Flags = NDArray[np.bool_]
RESAMPLES = 400


@dataclass(frozen=True, eq=False)
class Observations:
    """A table of pairs, with its samples and conditions numbered from 0 without gaps."""

    table: Table
    failure: str

    @property
    def graph(self) -> Graph:
        return self.table.graph

    def shown(self, component: str, code: str = ANY) -> Flags:
        """The pairs on which the component had this class of failure, as it ran."""
        return self._having(Count.CLASSES, component, code)

    def own(self, component: str, code: str = ANY) -> Flags:
        """The pairs on which it has this class with every other component hardened."""
        return self._having(Count.OWN_CLASSES, component, code)

    def inherited(self, component: str) -> Flags:
        """The pairs on which it fails for a cause upstream, whether or not it has its own too."""
        bit = 1 << self.graph.index(component)
        despite_hardening = self.table.worlds.failing(bit, bit)[self.table.game]
        return np.asarray(self.shown(component) & (~self.own(component) | despite_hardening))

    def _having(self, column: Count, component: str, code: str) -> Flags:
        wanted = sum(1 << bit for bit, kind in enumerate(FAILURE_CLASSES) if code in (kind, ANY))
        return np.asarray(self._classes[column][self.graph.index(component)] & wanted > 0)

    @cached_property
    def _classes(self) -> dict[Count, NDArray[np.uint8]]:
        """Component × pair, since reading a column of the tally again and again is slow."""
        columns = (Count.CLASSES, Count.OWN_CLASSES)
        return {c: np.ascontiguousarray(self.table.count(c).T, np.uint8) for c in columns}

    @property
    def judged(self) -> list[str]:
        """The components whose failure fails a pair."""
        return [self.graph.names[index] for index in self.table.judged(self.failure)]

    def deviating(self, code: str) -> Flags:
        """The pairs on which one of those had this class of failure."""
        return np.asarray(np.any([self.shown(name, code) for name in self.judged], axis=0))

    def failing(self, code: str) -> Flags:
        if self.failure != "wrong":
            return self.deviating(code)
        return np.asarray(self.table.turned_wrong & (code == ANY or self.deviating(code)))

    @cached_property
    def sample(self) -> Indices:
        return np.unique(self.table.copy_of, return_inverse=True)[1]

    @cached_property
    def condition(self) -> Indices:
        return np.unique(self.table.condition, return_inverse=True)[1]

    @property
    def samples(self) -> int:
        return self.table.distinct_samples

    @cached_property
    def conditions(self) -> list[tuple[str, float]]:
        present = (self.table.conditions[index] for index in np.unique(self.table.condition))
        return [(condition.perturbation, condition.severity) for condition in present]

    @cached_property
    def pairs(self) -> Floats:
        return self.count(np.ones(len(self.table), bool))

    def count(self, flags: Flags | Indices) -> Floats:
        """The flagged pairs of each condition: row 0 as run, then each resample of the samples.

        A prediction is no ratio of two sums, so it needs the resamples themselves.
        """
        from scipy.sparse import csr_array

        places = (self.condition[flags], self.sample[flags])
        grid = csr_array((self._pair_weights[flags], places), (len(self.conditions), self.samples))
        return np.asarray(grid @ self._weights).T

    def tally(self, flags: Flags) -> Indices:
        """The plain number of flagged pairs in each condition, and last in all."""
        return np.append(
            np.bincount(self.condition[flags], None, len(self.conditions)), flags.sum()
        )

    def rates(self, flags: Flags) -> list[Estimate]:
        """Their share in each condition, and last in all, just as the run reports it elsewhere."""
        return [*(rate(part, flags[rows]) for rows, part in self._parts), rate(self.table, flags)]

    @cached_property
    def _parts(self) -> list[tuple[Indices, Table]]:
        rows = (np.flatnonzero(self.condition == c) for c in range(len(self.conditions)))
        return [(part, self.table.select(part)) for part in rows]

    @cached_property
    def _weights(self) -> Floats:
        even = np.full(self.samples, 1 / self.samples)
        drawn = np.random.default_rng(0).multinomial(self.samples, even, RESAMPLES)
        return np.ascontiguousarray(np.vstack([np.ones(self.samples), drawn]).T)

    @cached_property
    def _pair_weights(self) -> Floats:
        return np.asarray(self.table.weight / self.table.weight.mean())


def pooled(counts: Floats) -> Floats:
    """Counts by condition, with their sum as a last column."""
    return np.column_stack([counts, counts.sum(axis=1)])


def estimate(values: Floats, trials: float = 0) -> tuple[float, float, float]:
    """Entry 0 with the 95% range of its resamples.

    Resamples of a rate of 0 are all 0, so given `trials` the interval is at least Wilson's.
    """
    value = float(values[0])
    ends = [value, *np.quantile(values, [0.025, 0.975])]
    if trials:
        z2 = 1.96**2 / trials
        half = np.sqrt(z2 * max(0, value * (1 - value)) + z2 * z2 / 4)
        ends += [(value + z2 / 2 + side * half) / (1 + z2) for side in (-1, 1)]
    return value, min(value, max(0.0, float(min(ends)))), max(value, min(1.0, float(max(ends))))

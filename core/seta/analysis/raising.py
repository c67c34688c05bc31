"""Parts of plain code that raise on clean samples, which a fallback hides from every failure rate.

A model that is down raises in both traces of a pair, so the pair passes. An exception can also be
an ordinary outcome, such as "not found". Only how often it comes tells the two apart.
"""

import json
from dataclasses import dataclass

import numpy as np

from seta.analysis.phrasing import counted, percent
from seta.analysis.table import Array, Table
from seta.store.header import Header
from seta.store.reader import read_run
from seta.store.records import Count

# Under a half, since a client that always falls back to a second model raises on half of its calls.
MAX_RAISED = 0.4
# A rarely reached part may meet nothing but "not found" on a few samples.
_ENOUGH_SAMPLES = 5
_ERROR_CHARACTERS = 120


@dataclass(frozen=True)
class RaisingPart:
    """A part that raised in `share` of its clean calls. `error` is the commonest message."""

    name: str
    share: float
    samples: int
    on_enough_samples: bool
    error: str

    def exceeds(self, limit: float = MAX_RAISED) -> bool:
        return self.share > limit + 1e-12 and self.on_enough_samples

    def __str__(self) -> str:
        return (
            f"{self.name} raised in {percent(self.share)} of its calls on clean input, on "
            f"{counted(self.samples, 'sample')} ({self.error})."
        )


@dataclass(frozen=True)
class CleanRaises:
    """`counts` is pair × component, for the pairs `ids`: its clean calls that raised."""

    ids: Array
    counts: Array
    errors: dict[int, str]

    def parts(self, table: Table) -> list[RaisingPart]:
        """Those that raised in `table`, a selection of the run's pairs, the most often first."""
        starts, found = table.sample_starts, []
        counts = self.counts[np.searchsorted(self.ids, table.ids[starts])]
        calls = table.count(Count.CLEAN_CALLS)[starts]
        weight = np.add.reduceat(table.weight, starts) if len(starts) else table.weight
        for index, error in self.errors.items():
            if samples := int(np.count_nonzero(counts[:, index])):
                share = float(weight @ counts[:, index] / (weight @ calls[:, index]))
                enough = samples >= min(_ENOUGH_SAMPLES, len(starts))
                found.append(RaisingPart(table.graph.names[index], share, samples, enough, error))
        return sorted(found, key=lambda part: (not part.on_enough_samples, -part.share))


def clean_raises(header: Header, table: Table) -> CleanRaises:
    counts = np.zeros((len(table), len(table.graph.components)), np.uint16)
    errors: dict[int, str] = {}
    # In a graph nothing catches an exception, and the sample is set aside.
    if table.graph.main:
        with read_run(header.path) as stored:
            for component, error in stored.commonest_clean_errors().items():
                message = " ".join(json.loads(error)[0].split())
                errors[component] = message[:_ERROR_CHARACTERS].rstrip(".")
            found = np.array(stored.clean_raises() if errors else [], np.int64).reshape(-1, 3)
        # A live run has gained pairs since the table was read.
        pairs, components, raised = found[np.isin(found[:, 0], table.ids)].T
        counts[np.searchsorted(table.ids, pairs), components] = raised
    return CleanRaises(table.ids, counts, errors)

"""The failed pairs that are most worth showing to someone else."""

import numpy as np

from seta.analysis.table import Table


def worst_pairs(table: Table, failure: str, count: int | None = None) -> list[int]:
    """Ids of failed pairs: a changed final answer first, then the mildest perturbation, then the
    most components out of spec. No sample comes twice before every failing one has come once."""
    rows = np.flatnonzero(table.failed(failure))
    severity = np.array([c.severity for c in table.conditions], int)[table.condition[rows]]
    keys = -table.violated[rows].sum(axis=1), severity, ~table.failed("output")[rows]
    rows = rows[np.lexsort(keys)]
    by_sample = np.argsort(table.sample[rows], kind="stable")
    samples = table.sample[rows][by_sample]
    turn = np.empty(len(rows), int)
    turn[by_sample] = np.arange(len(rows)) - np.searchsorted(samples, samples)
    return list(table.ids[rows[np.argsort(turn, kind="stable")][:count]].tolist())

"""The failed pairs that are most worth showing to someone else."""

import numpy as np

from seta.analysis.ordering import worst_first
from seta.analysis.table import Table


def worst_pairs(table: Table, failure: str, count: int | None = None) -> list[int]:
    """Their ids, the worst first; but no sample comes twice before each failing one has come."""
    if not len(table):
        return []
    rows = worst_first(table, table.failed(failure), failure)
    by_sample = np.argsort(table.sample[rows], kind="stable")
    samples = table.sample[rows][by_sample]
    turn = np.empty(len(rows), int)
    turn[by_sample] = np.arange(len(rows)) - np.searchsorted(samples, samples)
    return list(table.ids[rows[np.argsort(turn, kind="stable")][:count]].tolist())

"""The failed pairs that are most worth showing to someone else."""

import numpy as np

from seta.analysis.table import Array, Table
from seta.analysis.triage.order import worst_first


def worst_pairs(
    table: Table, failure: str, count: int | None = None, among: Array | bool = True
) -> list[int]:
    """Their ids, the worst first, but varied: samples take turns, and so do perturbations.

    `among` is a mask of the pairs to choose from.
    """
    if not len(table):
        return []
    rows = worst_first(table, table.failed(failure) & among, failure)
    names = np.unique([one.perturbation for one in table.conditions], return_inverse=True)[1]
    # A pair whose final answer stands comes after those of its round whose answer changed.
    rank = 2 * _turns(table.sample[rows]) + ~table.failed("output")[rows]
    order = np.lexsort((_turns(rank * len(names) + names[table.condition[rows]]), rank))
    return list(table.ids[rows[order][:count]].tolist())


def _turns(groups: Array) -> Array:
    """How many earlier entries are of the same group."""
    order = np.argsort(groups, kind="stable")
    turns = np.empty(len(groups), np.int64)
    turns[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return turns

"""A run's pairs as the levels of each perturbation."""

import numpy as np

from seta.analysis.operating_limits.levels import FAILED, PASSED, UNKNOWN, Level, level_of
from seta.analysis.results import Results
from seta.analysis.table import Array
from seta.store.records import FAULT, NOT_A_PAIR, TRACED, condition_of, sample_of

_NO_PAIR = -1


def levels_by_perturbation(
    results: Results, failure: str, among: Array | None = None
) -> dict[str, list[Level]]:
    """The levels in rising order, added ones included. `among` are the only samples to count.

    A pair that is unscored, or not done yet, may have failed: the hard ones are the likeliest lost.
    """
    results = results.with_added_levels
    table, samples = results.table, results.samples
    judged = table.under(failure)
    begun = {index for index, one in samples.items() if one.status == TRACED}
    begun |= {sample_of(one.pair) for one in results.unscored if one.status not in NOT_A_PAIR}
    begun -= set(np.setdiff1d(table.sample, judged.sample).tolist())
    ids = np.array(sorted(begun), np.int64)

    outcome = np.full((max(samples, default=0) + 1, len(table.conditions)), UNKNOWN, np.int8)
    outcome[table.sample, table.condition] = _NO_PAIR
    outcome[judged.sample, judged.condition] = np.where(judged.failed(failure), FAILED, PASSED)
    for one in results.unscored:
        if one.status in NOT_A_PAIR and condition_of(one.pair) < len(table.conditions):
            outcome[sample_of(one.pair), condition_of(one.pair)] = _NO_PAIR

    ids = ids if among is None else np.intersect1d(ids, among)
    weight = np.array([samples[index].weight for index in ids.tolist()])
    digests = [samples[index].digest or str(index) for index in ids.tolist()]
    content = np.unique(np.array(digests, str), return_inverse=True)[1]
    found: dict[str, list[Level]] = {}
    for condition in table.conditions:
        if condition.family != FAULT:
            rows = (column := outcome[ids, condition.id]) != _NO_PAIR
            level = level_of(condition.severity, column[rows], weight[rows], content[rows])
            found.setdefault(condition.perturbation, []).append(level)
    return {name: sorted(own, key=lambda one: one.severity) for name, own in found.items()}

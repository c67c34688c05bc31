"""A few of the pairs that one run fixed or broke, to show beside the figures."""

from seta.analysis.compare.common_pairs import pair_up
from seta.analysis.results import Results
from seta.analysis.triage.worst import worst_pairs


def changed_examples(
    baseline: Results, results: Results, failure: str, held_back: bool | None, count: int
) -> dict[str, list[tuple[int, int]]]:
    """Under "fixed" and "broken", each pair's id in both runs. They are of different samples.

    Runs with different seeds saw different inputs, and so have none.
    """
    old, new = baseline.as_stored, results.as_stored
    if old.header.settings.seed != new.header.settings.seed:
        return {"fixed": [], "broken": []}
    pairing = pair_up(old, new, failure, held_back)
    pairing = (pairing.weighted(results.weights) if results.weights else pairing).under(failure)
    before, after = pairing.failed(failure)
    twin = dict(
        zip(pairing.after.ids.tolist(), old.table.ids[pairing.old_rows].tolist(), strict=True)
    )
    found = {}
    for change, table, rows in (
        ("fixed", pairing.before, before & ~after),
        ("broken", pairing.after, after & ~before),
    ):
        most = min(count, len(set(table.sample[rows].tolist())))
        found[change] = [(twin[pair], pair) for pair in worst_pairs(table, failure, most, rows)]
    return found

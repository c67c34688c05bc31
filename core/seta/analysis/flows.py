"""Where routers sent their items when clean, and where when perturbed."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from seta.analysis.table import Array, Table


@dataclass(frozen=True)
class Flow:
    """A route is the components called for one item. `router` is None for calls without one.

    `items` and `pairs` are counts; `rate` is the weighted fraction of all pairs that have it.
    """

    router: str | None
    clean: tuple[str, ...]
    perturbed: tuple[str, ...]
    items: int
    pairs: int
    rate: float

    @property
    def diverges(self) -> bool:
        return self.clean != self.perturbed


def flows(table: Table) -> list[Flow]:
    """The commonest first."""
    names, total = table.graph.names, table.weight.sum()
    pairs, weights = np.bincount(table.route), np.bincount(table.route, table.weight)
    sums: defaultdict[tuple[int, tuple[int, ...], tuple[int, ...]], list[float]]
    sums = defaultdict(lambda: [0, 0, 0.0])
    for key in np.flatnonzero(pairs).tolist():
        count, weight = int(pairs[key]), float(weights[key])
        for router, old, new, items in table.routes[key]:
            so_far = sums[router, old, new]
            so_far[:] = so_far[0] + items * count, so_far[1] + count, so_far[2] + weight
    found = [
        Flow(
            names[router] if router >= 0 else None,
            tuple(names[index] for index in old),
            tuple(names[index] for index in new),
            int(items),
            int(count),
            float(weight / total),
        )
        for (router, old, new), (items, count, weight) in sorted(sums.items())
    ]
    return sorted(found, key=lambda flow: (-flow.rate, -flow.items))


def mildest(table: Table, rows: Array, most: int) -> list[int]:
    """Ids of pairs among the mask `rows`, from different samples, the lowest severities first.

    A mild example shows a weakness, where a harsh one shows only a ruined input.
    """
    chosen = np.flatnonzero(rows)
    severities = np.array([condition.severity for condition in table.conditions], float)
    chosen = chosen[np.argsort(severities[table.condition[chosen]], kind="stable")]
    firsts = np.sort(np.unique(table.sample[chosen], return_index=True)[1])
    return [int(pair) for pair in table.ids[chosen[firsts[:most]]]]

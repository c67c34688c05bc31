"""Which label a component gives in place of which."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from seta.analysis.groups.own_errors import Errors
from seta.analysis.groups.patterns import Pattern, with_sides
from seta.analysis.table import Table
from seta.differences.difference import Kind

_MOST_LABELS = 12


@dataclass(frozen=True)
class Confusions:
    """By (clean label, perturbed label): the number of `pairs`, and their weighted `shares` of all.

    `labels` are the most confused ones, and `others` is how many more there are.
    """

    component: str
    kind: Kind
    labels: tuple[str, ...]
    others: int
    pairs: dict[tuple[str, str], int]
    shares: dict[tuple[str, str], float]

    def pattern(self, before: str, after: str) -> Pattern:
        return Pattern(self.component, self.kind, (before, after))


def confusions(table: Table, errors: Errors, failure: str) -> list[Confusions]:
    """Of the own errors in the failed pairs, for each component that gives labels."""
    errors, found = errors.among(table, table.failed(failure)), []
    for kind in (Kind.LABEL, Kind.RELABELLED):
        of_kind = errors.select(errors.of_kind(kind) & ~with_sides(errors, ("", "")))
        for index in np.unique(of_kind.component).tolist():
            own = of_kind.of([index])
            # A pair counts once in a cell, however many of its calls make that mistake.
            change, row = np.divmod(
                np.unique(own.change * len(table) + own.rows(table)), len(table)
            )
            counts, weights = np.bincount(change), np.bincount(change, table.weight[row])
            cells = {own.changes[one][1:]: one for one in np.flatnonzero(counts).tolist()}
            involved: Counter[str] = Counter()
            for cell, one in cells.items():
                involved.update(dict.fromkeys(cell, weights[one]))
            # More labels than errors are answers in a few words, and no classes.
            if len(involved) > max(_MOST_LABELS, len(row)):
                continue
            labels = sorted((name for name, _ in involved.most_common(_MOST_LABELS)), key=_in_order)
            found.append(
                Confusions(
                    table.graph.names[index],
                    kind,
                    tuple(labels),
                    len(involved) - len(labels),
                    {cell: int(counts[one]) for cell, one in cells.items()},
                    {cell: float(weights[one] / table.weight.sum()) for cell, one in cells.items()},
                )
            )
    return found


def _in_order(label: str) -> tuple[int, str]:
    """So that 30 comes before 120."""
    return len(label) if label.isdecimal() else 0, label

"""Rates and attributions for parts of a run: by perturbation, by severity, or by both."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from seta.analysis.causes import pair_shares, shares
from seta.analysis.resampling import Estimate, rates
from seta.analysis.scores import scores
from seta.analysis.suspects import Suspect, each_alone, membership
from seta.analysis.table import Table
from seta.store.records import Count

Measure = Literal["per pair", "per call", "own", "alpha", "share"]
# (perturbation, severity), where None stands for all.
Part = tuple[str | None, float | None]


@dataclass(frozen=True)
class Point:
    """`pairs` counts those that add to the estimate, unweighted."""

    estimate: Estimate
    pairs: int


def parts(table: Table, *, perturbation: bool, severity: bool) -> Iterator[tuple[Part, Table]]:
    """Splits by what is asked, in the run's order and by rising severity. No part is empty."""
    order = list(dict.fromkeys(one.perturbation for one in table.conditions))
    members: dict[Part, list[int]] = {}
    for one in sorted(
        table.conditions, key=lambda c: (perturbation * order.index(c.perturbation), c.severity)
    ):
        part = one.perturbation if perturbation else None, one.severity if severity else None
        members.setdefault(part, []).append(one.id)
    for part, ids in members.items():
        wanted = np.zeros(len(table.conditions), bool)
        wanted[ids] = True
        if len(rows := np.flatnonzero(wanted[table.condition])):
            yield part, table.select(rows)


def measured(
    table: Table, failure: str, measure: Measure, among: Sequence[Suspect] = ()
) -> dict[str | None, Point]:
    """By component, leaving out what is undefined: a rate of no calls, a share of no failures.

    A component with no relations has only a share. "per pair" also gives the failure rate of the
    pipeline, first and under the key None. Shares are by suspect, if `among` is given.
    """
    names: list[str | None] = [*table.graph.names]
    failed, behind = table.failed(failure), table.violated
    defined = table.active.any(axis=0) & table.is_judged
    if measure == "per pair":
        names, defined = [None, *names], np.append(bool(len(table)), defined)
        behind = np.column_stack([failed, behind])
        estimates = rates(table, behind)
    elif measure == "per call":
        estimates = rates(table, table.count(Count.VIOLATING), table.count(Count.CALLS))
    elif measure == "own":
        table.require_replay()
        behind = table.count(Count.OWN) > 0
        estimates = rates(table, behind)
    elif not failed.any():
        return {}
    elif measure == "alpha":
        behind, defined = behind & failed[:, None], table.is_judged
        estimates = [score.alpha for score in scores(table, failure).values()]
    else:
        among = among or each_alone(table)
        names, defined = [one.name for one in among], np.ones(len(among), bool)
        behind = (pair_shares(table, failure) != 0) @ membership(table, among) > 0
        estimates = shares(table, failure, among)
    columns = zip(names, estimates, behind.sum(axis=0).tolist(), defined.flat, strict=True)
    return {name: Point(estimate, pairs) for name, estimate, pairs, known in columns if known}


def crossing(curve: Mapping[float, float], level: float) -> float | None:
    """The lowest tested severity whose rate reaches `level`. Nothing is interpolated."""
    return min((severity for severity, rate in curve.items() if rate >= level), default=None)

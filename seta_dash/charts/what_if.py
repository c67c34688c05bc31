"""Plot data for the What if page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from seta.analysis import (
    Outcome,
    Point,
    Selection,
    Suspect,
    Table,
    causes,
    components_of,
    holding,
    is_movable,
    order_of_fixes,
    outcome,
    percent,
    rate,
    rescored,
    scores,
    suspects_of,
)
from seta.relations import Criterion
from seta_dash.charts.blame import left_over_rate
from seta_dash.charts.marks import Mark
from seta_dash.charts.measures import mark_of

BOTH, EITHER = "both need fixing", "either fix will do"
_MOST_STOPS = 60


@dataclass(frozen=True)
class Dial:
    """A threshold that can move. `column` is its place in `graph.criteria`."""

    column: int
    component: str
    criterion: Criterion
    stops: tuple[float, ...]


def remaining(result: Outcome, series: str = "", at: str = "") -> Mark:
    note = "of pairs still fail" if result.hardened else "of pairs fail"
    behind = Selection(hardened=result.hardened)
    return mark_of(Point(result.rate, result.remaining), series, at, behind, note=note)


def fix_order(
    table: Table, failure: str, candidates: Sequence[str], most: int | None = None
) -> list[Mark]:
    """The failure rate as it is, after each step, and with everything hardened if that is not 0."""
    among = suspects_of(table)
    marks, done = [remaining(outcome(table, failure, ()), at="as it is")], list[str]()
    for number, step in enumerate(order_of_fixes(table, failure, candidates)[:most], 1):
        done += step
        names = [one.name for one in holding(among, step)]
        series, at = names[0] if len(names) == 1 else "", f"{number}. {' and '.join(names)}"
        marks.append(remaining(outcome(table, failure, done), series, at))
    return marks + left_over_rate(table, failure)


def interaction_marks(table: Table, failure: str, most: int) -> list[Mark]:
    """The strongest first. Each leads to the pairs that the two fixes repair together."""
    among, totals = suspects_of(table), dict[tuple[Suspect, ...], float]()
    for names, index in causes.interactions(table, failure).items():
        if len(two := tuple(sorted(holding(among, names), key=among.index))) == 2:
            totals[two] = totals.get(two, 0.0) + index
    marks = []
    for two, index in sorted(totals.items(), key=lambda item: -abs(item[1]))[:most]:
        both = outcome(table, failure, components_of(two))
        alone = " and ".join(
            percent(outcome(table, failure, one.components).removes) for one in two
        )
        marks.append(
            Mark(
                BOTH if index > 0 else EITHER,
                " + ".join(one.name for one in two),
                index,
                both.repaired,
                Selection(hardened=both.hardened, effect="repaired"),
                is_rate=False,
                note=f"alone they remove {alone} of failures, together {percent(both.removes)}",
                which=" that the two repair",
            )
        )
    return marks


def dials(table: Table) -> list[Dial]:
    """The measured criteria that the run has values for, with round stops across those values."""
    found = []
    for column, (name, criterion) in enumerate(table.graph.criteria):
        values = table.worst[:, column]
        if is_movable(criterion) and len(values := values[np.isfinite(values)]):
            found.append(Dial(column, name, criterion, _stops(values, criterion.threshold)))
    return [dial for dial in found if len(dial.stops) > 1]


def rescored_marks(table: Table, failure: str, thresholds: Mapping[int, float]) -> list[Mark]:
    """The failure rate under `thresholds`, and then each component's α."""
    violated = rescored(table, thresholds)
    failed = table.failed_given(violated, failure)
    blamed = (violated & failed[:, None]).sum(axis=0).tolist()
    whole = Point(rate(table, failed), int(failed.sum()))
    return [
        mark_of(whole, "", "", Selection(thresholds=thresholds)),
        *(
            mark_of(
                Point(score.alpha, pairs),
                "α",
                name,
                Selection(component=name, thresholds=thresholds),
                is_rate=False,
                low_confidence=score.low_confidence,
            )
            for (name, score), pairs in zip(
                scores(table, failure, violated).items(), blamed, strict=True
            )
            if score.judged
        ),
    ]


def _stops(values: np.ndarray, threshold: float) -> tuple[float, ...]:
    """Even steps where most values lie, and a few among the outliers, up to the farthest."""
    # Of the distinct values, since most pairs may have the very same one.
    distinct = np.unique(values)
    first, third = np.quantile(distinct, [0.25, 0.75], method="lower")
    reach = 3 * (third - first) or np.inf
    is_near = (first - reach <= distinct) & (distinct <= third + reach)
    low, high = distinct[is_near][[0, -1]]
    if low == high:
        low, high = min(low, threshold), max(high, threshold)
    if low == high:
        return (threshold,)
    power = 10.0 ** np.floor(np.log10((high - low) / _MOST_STOPS))
    step = next(k * power for k in (1, 2, 5, 10) if (high - low) / (k * power) <= _MOST_STOPS)
    if threshold % 1 == 0 and not (values % 1).any():
        step = max(step, 1)
    multiples = [*np.arange(np.floor(low / step), np.ceil(high / step) + 1)]
    for outliers, outwards in (
        (distinct[distinct < low], np.floor),
        (distinct[distinct > high], np.ceil),
    ):
        if len(outliers):
            multiples += [
                *outwards(np.quantile(outliers, np.linspace(0, 1, 5), method="nearest") / step)
            ]
    return tuple(sorted({threshold, *(float(f"{k * step:.10g}") + 0.0 for k in multiples)}))

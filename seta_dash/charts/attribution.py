"""Plot data for the Attribution page, beyond the plain rates of `measures`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from seta.analysis import (
    EVENTS,
    CleanErrors,
    Point,
    Results,
    Selection,
    Suspect,
    Table,
    accuracies,
    broken_criteria,
    causes,
    counted,
    edges,
    outcome,
    percent,
    rate,
    rates,
    scores,
    suspects_of,
)
from seta.pair_filters import relation_names
from seta.store import Count
from seta_dash.charts.blame import cut_set_names
from seta_dash.charts.marks import Mark
from seta_dash.charts.measures import mark_of

PASSED_ON, MASKED = "passed on", "masked"


def failure_rate(table: Table, failure: str) -> Mark:
    table = table.under(failure)
    failed = table.failed(failure)
    return mark_of(Point(rate(table, failed), int(failed.sum())), "", "", Selection())


def score_cells(table: Table, failure: str) -> list[Mark]:
    """The FC table: each mark's series is its column."""
    failed, cells = table.failed(failure), []
    blamed = (table.violated & failed[:, None]).sum(axis=0).tolist()
    for (name, score), pairs in zip(scores(table, failure).items(), blamed, strict=True):
        counts = (
            ("Activations", score.activations, Selection(outcome="all", called=name)),
            ("Violations", score.violations, Selection(outcome="all", component=name)),
        )
        row = [Mark(title, name, n, n, behind, text=f"{n:,}") for title, n, behind in counts]
        row.append(Mark("FC", name, score.fc, pairs, Selection(component=name), is_rate=False))
        cells += row if score.judged else row[:1]
    if table.replayed:
        cells += fixed_alone_marks(table, failure, suspects_of(table))
    return cells


def fixed_alone_marks(table: Table, failure: str, among: Sequence[Suspect]) -> list[Mark]:
    marks = []
    for one, cause in zip(among, causes.causes(table, failure, among).values(), strict=True):
        repaired = outcome(table, failure, one.components).repaired
        behind = Selection(hardened=one.components, effect="repaired")
        marks.append(Mark("Fixed alone", one.name, cause.fixed_alone, repaired, behind))
    return marks


def edge_fates(table: Table) -> dict[tuple[str, str], list[Mark]]:
    """For each edge that an error reached: how often it was passed on, and how often masked."""
    found = {}
    for ends, edge in edges(table).items():
        up, down = ends
        on = Selection(outcome="all", edge=ends, passed_on=True)
        if table.replayed:
            on = replace(on, component=down, origin="inherited")
        fates = [
            (PASSED_ON, edge.passed_on, on),
            (MASKED, edge.masked, Selection(outcome="all", edge=ends, passed_on=False)),
        ]
        amiss = "is out of spec" if table.is_judged[table.graph.index(up)] else "changes"
        note = f"of the {counted(edge.pairs, 'pair')} where {up} {amiss} and {down} is called"
        found[ends] = [
            mark_of(point, fate, f"{up} → {down}", behind, note=note)
            for fate, point, behind in fates
        ]
    return found


def broken_relations(table: Table, failure: str) -> list[Mark]:
    """The fraction of failed pairs with each, the commonest first. The series is the component."""
    failed, broken = table.failed(failure), broken_criteria(table)
    criteria, causes_of = table.graph.criteria, {}
    for index in table.graph.judged:
        name = table.graph.names[index]
        for relation in relation_names(table, name):
            columns = [i for i, (o, c) in enumerate(criteria) if (o, c.name) == (name, relation)]
            hit = broken[:, columns].any(axis=1)
            if relation in EVENTS:
                hit |= table.count(Count[relation.upper()])[:, index] > 0
            if (hit := hit & failed).any():
                causes_of[name, relation] = hit
    if not causes_of:
        return []
    estimates = rates(table, np.column_stack(list(causes_of.values())), failed)
    marks = [
        mark_of(
            Point(estimate, int(hit.sum())),
            name,
            f"{name} · {EVENTS.get(relation, relation)}",
            Selection(component=name, relation=relation),
            note="of failed pairs",
        )
        for ((name, relation), hit), estimate in zip(causes_of.items(), estimates, strict=True)
    ]
    return sorted(marks, key=lambda mark: -mark.value)


def cut_set_marks(table: Table, failure: str) -> list[Mark]:
    among = suspects_of(table)
    return [
        Mark(
            cut_set_names(among, names)[0] if len(names) == 1 else "",
            " + ".join(cut_set_names(among, names)),
            fraction,
            pairs,
            Selection(cut_set=names) if names else None,
            note="of failed pairs",
        )
        for names, (pairs, fraction) in causes.cut_sets(table, failure).items()
    ]


def accuracy_marks(table: Table) -> list[Mark]:
    """Each leads to the pairs with a wrong call."""
    marks = []
    for name, accuracy in accuracies(table).items():
        tally = table.tally[:, table.graph.index(name)]
        for side, estimate, right in (
            ("clean", accuracy.clean, Count.RIGHT_CLEAN),
            ("perturbed", accuracy.perturbed, Count.RIGHT_PERTURBED),
        ):
            wrong = int((tally[:, Count.LABELLED] > tally[:, right]).sum())
            behind = Selection(outcome="all", called=name, wrong=side)
            note = f"right, of {counted(accuracy.calls, 'labelled call')}"
            marks.append(
                mark_of(
                    Point(estimate, wrong),
                    side,
                    name,
                    behind,
                    note=note,
                    which=" with a wrong call",
                )
            )
    return marks


def clean_error_marks(errors: CleanErrors) -> list[Mark]:
    """Each leads to the samples that the component's right output mends, by one pair of each."""
    return [
        mark_of(
            Point(cause.share, int(cause.repaired.sum())),
            "share of clean errors",
            name,
            Selection(clean_error=name),
            is_rate=False,
            note=f"its right output alone mends {percent(cause.fixed_alone)}",
            which=", one of each sample that it mends",
        )
        for name, cause in errors.causes.items()
    ]


def floor_marks(results: Results) -> list[Mark]:
    """A floor compares clean runs with each other, so no pair is behind it."""
    return [
        Mark(
            "noise floor",
            name,
            floor.rate.value,
            0,
            None,
            (floor.rate.low, floor.rate.high),
            note="of clean runs disagree with the reference",
        )
        for name, floor in results.floors().items()
        if results.table.is_judged[results.table.graph.index(name)]
    ]

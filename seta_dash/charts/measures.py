"""Plot data for rates and attributions, over a whole run or split by condition."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from seta.analysis import (
    Measure,
    Part,
    Point,
    Selection,
    Suspect,
    Table,
    crossing,
    is_low_confidence,
    measured,
    parts,
    percent,
    scores,
    suspects_of,
)
from seta_dash.charts.blame import left_over_share
from seta_dash.charts.marks import Mark, within

# Its space is a non-breaking one, so that no component's name is the same.
PIPELINE = "whole\u00a0pipeline"
_NEVER = "–"
_MEANINGS: dict[Measure, str] = {
    "per pair": "of pairs have it out of spec",
    "per call": "of its calls are out of spec",
    "own": "of pairs, with every other component hardened",
    "alpha": "α",
    "share": "causal share",
}


def mark_of(point: Point, series: str, at: str | float, selection: Selection, **more: Any) -> Mark:
    estimate = point.estimate
    interval = estimate.low, estimate.high
    return Mark(series, at, estimate.value, point.pairs, selection, interval, **more)


def by_component(table: Table, failure: str, measure: Measure, series: str) -> list[Mark]:
    """Over the whole run, with each component as a place.

    Shares have a place for each suspect, and last one for what no hardening mends.
    """
    among = _among(table, measure)
    thin = {name: score.low_confidence for name, score in scores(table, failure).items()}
    thin |= {one.name: any(thin[name] for name in one.components) for one in among}
    marks = _marks(table, failure, measure, (None, None), (), among)
    marks += left_over_share(table, failure) if among and table.has_noise_floor else []
    return [
        replace(mark, series=series, at=mark.series, low_confidence=thin.get(mark.series, False))
        for mark in marks
        if mark.series != PIPELINE
    ]


def by_perturbation(table: Table, failure: str, measure: Measure) -> list[Mark]:
    split, among = parts(table, perturbation=True, severity=False), _among(table, measure)
    return [m for part, rows in split for m in _marks(rows, failure, measure, part, (), among)]


def by_severity(
    table: Table, failure: str, measure: Measure, perturbations: Sequence[str] = ()
) -> list[Mark]:
    """Pooled over `perturbations`, or over all. Recorded ones would pass for the mildest."""
    asked = table.conditions_where(perturbations or None)
    pooled = [one for one in table.conditions if asked[one.id]]
    if 0 < len(graded := [one.perturbation for one in pooled if one.has_severity]) < len(pooled):
        perturbations = tuple(dict.fromkeys(graded))
    split = parts(table.where(perturbations or None), perturbation=False, severity=True)
    among = _among(table, measure)
    return [
        m
        for part, rows in split
        for m in _marks(rows, failure, measure, part, perturbations, among)
    ]


def by_condition(table: Table, failure: str, measure: Measure) -> dict[str, list[Mark]]:
    """The curves over severity under each perturbation."""
    curves, among = dict[str, list[Mark]](), _among(table, measure)
    for part, rows in parts(table, perturbation=True, severity=True):
        curves.setdefault(str(part[0]), []).extend(_marks(rows, failure, measure, part, (), among))
    return curves


def pipeline_curves(curves: dict[str, list[Mark]]) -> list[Mark]:
    """From `by_condition`: one series for each perturbation."""
    return [
        replace(mark, series=perturbation)
        for perturbation, marks in curves.items()
        for mark in marks
        if mark.series == PIPELINE
    ]


def crossings(curves: dict[str, list[Mark]], level: float) -> list[Mark]:
    """From `by_condition`: the point where each curve reaches `level`, or else its highest."""
    found = []
    for perturbation, marks in curves.items():
        for series in dict.fromkeys(mark.series for mark in marks):
            curve = {float(mark.at): mark for mark in marks if mark.series == series}
            first = crossing({severity: mark.value for severity, mark in curve.items()}, level)
            if first is None:
                mark = max(curve.values(), key=lambda mark: mark.value)
                note = f"never reaches {percent(level)}; this is its highest, at severity {mark.at}"
            else:
                mark, note = curve[first], f"first reaches {percent(level)} at severity {first:g}"
            text = f"{first:g}" if first else _NEVER
            found.append(replace(mark, at=perturbation, note=note, text=text))
    return found


def earliness(mark: Mark) -> float:
    """Of one of `crossings`: 1 up to severity 1, and 0 for never."""
    return 0 if mark.text == _NEVER else min(6 - float(mark.text), 5) / 5


def tabulated(curves: Sequence[Mark]) -> list[Mark]:
    """A row for each series and a column for each severity."""
    return [replace(mark, series=f"Severity {mark.at}", at=mark.series) for mark in curves]


def _among(table: Table, measure: Measure) -> list[Suspect]:
    """Found on the whole run, so that all its parts have the same ones."""
    return suspects_of(table) if measure == "share" else []


def _marks(
    table: Table,
    failure: str,
    measure: Measure,
    part: Part,
    pooled: Sequence[str],
    among: Sequence[Suspect],
) -> list[Mark]:
    perturbation, severity = part
    where = Selection(perturbation=perturbation or pooled, severity=severity)
    is_rate = measure not in ("alpha", "share")
    thin = not is_rate and is_low_confidence(table, table.failed(failure))
    place = severity or perturbation or ""
    # With a noise floor, a pair that passed by luck has shares too.
    shared = replace(where, outcome="all") if table.has_noise_floor else where
    blamed = {one.name: replace(shared, blamed=one.components) for one in among}
    marks = [
        mark_of(
            point,
            name or PIPELINE,
            place,
            blamed[name] if name in blamed else _behind(where, name, measure),
            is_rate=is_rate,
            low_confidence=thin,
            note=_MEANINGS[measure] if name else "of pairs fail",
        )
        for name, point in measured(table, failure, measure, among).items()
    ]
    unexplained = left_over_share(table, failure) if among and not table.has_noise_floor else []
    filters = {"perturbation": where.perturbation, "severity": severity}
    return marks + [replace(within(mark, **filters), at=place) for mark in unexplained]


def _behind(where: Selection, name: str | None, measure: Measure) -> Selection:
    if name is None or measure == "alpha":
        return replace(where, component=name)
    origin = "alone" if measure == "own" else None
    return replace(where, outcome="all", component=name, origin=origin)

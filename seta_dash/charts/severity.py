"""The pipeline's curve under each perturbation, with its strengths and its limit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import plotly.graph_objects as go

from seta.analysis import Limit, Results
from seta.perturbations import Strength, strength_of
from seta_dash.charts import measures
from seta_dash.charts.grids import Guides, curve_figure
from seta_dash.charts.marks import Mark


def strengths(results: Results) -> dict[str, Strength]:
    """Of the perturbations that have a unit."""
    conditions = {one.perturbation: one for one in results.table.conditions}
    found = {name: strength_of(condition) for name, condition in conditions.items()}
    return {name: one for name, one in found.items() if one and one.quantity != "severity"}


def severity_marks(results: Results, failure: str) -> list[Mark]:
    """With the levels that a search added. One level's rate pools nothing, so they bias none."""
    marks = measures.pipeline_curves(measures.by_condition(results.table, failure, "per pair"))
    order, units = list(dict.fromkeys(mark.series for mark in marks)), strengths(results)
    if added := [one.id for one in results.header.added_levels if one.perturbation in order]:
        table = results.with_added_levels.table.under(failure)
        table = table.select(np.isin(table.condition, added))
        marks += measures.pipeline_curves(measures.by_condition(table, failure, "per pair"))
    return [
        replace(mark, note=f"{mark.note} at {units[mark.series].describe(float(mark.at))}")
        if mark.series in units
        else mark
        for mark in sorted(marks, key=lambda mark: (order.index(mark.series), mark.at))
    ]


def severity_figure(
    results: Results, failure: str, limits: Sequence[Limit], dark: bool = False
) -> go.Figure:
    """The rate to hold is drawn only on curves of the final answer, which limits are about."""
    units, table = strengths(results), results.table
    is_of_the_answer = table.judged(failure) == table.judged("output")
    guides = {
        one.perturbation: Guides(
            units.get(one.perturbation),
            one.severity if one.is_graded else None,
            one.max_rate if is_of_the_answer else None,
        )
        for one in limits
    }
    return curve_figure(severity_marks(results, failure), {}, guides, dark=dark)

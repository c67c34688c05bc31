"""A component's confusion matrix."""

from dataclasses import replace
from itertools import product

import plotly.graph_objects as go

from seta.analysis import Confusions, Selection, percent
from seta_dash.charts.grids import heat_figure
from seta_dash.charts.marks import Mark


def confusion_marks(found: Confusions, within: Selection) -> list[Mark]:
    """A row for each clean label, and a column for each perturbed one. The diagonal is empty."""
    marks = []
    for cell in product(found.labels, found.labels):
        before, after = (label or "nothing" for label in cell)
        pairs, share = found.pairs.get(cell, 0), found.shares.get(cell, 0.0)
        marks.append(
            Mark(
                after,
                before,
                share,
                pairs,
                replace(within, group=found.pattern(*cell).token) if pairs else None,
                note=f"{before} as {after}, in {percent(share)} of pairs" * (before != after),
                text="·" if before == after else f"{pairs:,}",
            )
        )
    return marks


def confusion_figure(found: Confusions, within: Selection, *, dark: bool) -> go.Figure:
    marks = confusion_marks(found, within)
    return heat_figure(marks, list(dict.fromkeys(mark.series for mark in marks)), dark=dark)

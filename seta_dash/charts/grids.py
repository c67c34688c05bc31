"""Marks as a heat map, and as small panels of curves."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import plotly.graph_objects as go

from seta_dash.charts.marks import (
    ALARM,
    CALM,
    NEUTRAL,
    Mark,
    axis,
    figure_of,
    ink,
    named_axis,
    pointing,
    series_of,
    shortened,
    tinted,
)
from seta_dash.charts.theme import plotly_text

_MOST_PANELS_ACROSS = 5
_PANEL_PIXELS, _TITLE_PIXELS, _TICK_PIXELS = 125, 26, 24


def heat_figure(
    marks: Sequence[Mark],
    order: Sequence[str],
    *,
    heat: Callable[[Mark], float] | None = None,
    dark: bool = False,
) -> go.Figure:
    """A row for each place, and a column for each series in `order`. `heat` runs from 0 to 1.

    The cells are bars, because Streamlit reports no click on Plotly's own heat map.
    """
    rows = list(dict.fromkeys(str(mark.at) for mark in marks))
    columns = [name for name in order if any(mark.series == name for mark in marks)]
    most = max(abs(mark.value) for mark in marks) or 1
    heats = [heat(mark) if heat else mark.value / most for mark in marks]
    cells = {
        "type": "bar",
        "orientation": "h",
        "base": [columns.index(mark.series) - 0.49 for mark in marks],
        "x": [0.98] * len(marks),
        "y": [rows.index(str(mark.at)) for mark in marks],
        "width": 0.92,
        "marker": {
            "color": [
                tinted(ALARM if one > 0 else CALM, 0.06 + 0.6 * abs(one))
                if one
                else tinted(NEUTRAL, 0.08)
                for one in heats
            ],
            "line": {"width": 0},
        },
        "text": [mark.label for mark in marks],
        "textposition": "inside",
        "insidetextanchor": "middle",
        "textangle": 0,
        "textfont": {"size": 12, "color": ink(dark)},
    }
    titles = [shortened(name, 24) for name in columns]
    slanted = len(titles) * max(map(len, titles)) > 130
    return figure_of(
        [cells | pointing(list(marks))],
        29 * len(rows) + (90 if slanted else 40),
        least_width=130 + 7 * len(titles) * max(7, *map(len, titles)),
        barmode="overlay",
        xaxis=named_axis(titles, dark, side="top", range=[-0.5, len(columns) - 0.5]),
        yaxis=named_axis([shortened(row, 32) for row in rows], dark, range=[len(rows) - 0.5, -0.5]),
    )


def curve_figure(
    marks: Sequence[Mark],
    colours: Mapping[str, str],
    *,
    dark: bool = False,
) -> go.Figure:
    """A panel for each series, on one scale, with its band."""
    panels = series_of(marks)
    down = math.ceil(len(panels) / _MOST_PANELS_ACROSS)
    across = math.ceil(len(panels) / down)
    pitch = _TITLE_PIXELS + _PANEL_PIXELS + _TICK_PIXELS + 40 * (down == 1)
    severities = sorted({float(mark.at) for mark in marks})
    top = min(1.0, max(0.05, *(mark.interval[1] for mark in marks if mark.interval)))
    traces: list[dict[str, Any]] = []
    layout: dict[str, Any] = {"annotations": []}
    for index, (series, curve) in enumerate(panels.items()):
        row, column = divmod(index, across)
        x, y = (f"{letter}{index + 1 if index else ''}" for letter in "xy")
        upper = 1 - (row + _TITLE_PIXELS / pitch) / down
        lower = 1 - (row + 1 - _TICK_PIXELS / pitch) / down
        layout[f"xaxis{x[1:]}"] = axis(
            anchor=y,
            domain=[(column + 0.04) / across, (column + 0.96) / across],
            range=[severities[0] - 0.35, severities[-1] + 0.35],
            tickvals=severities,
            showgrid=False,
            zeroline=False,
            automargin=False,
        )
        layout[f"yaxis{y[1:]}"] = axis(
            anchor=x,
            domain=[lower, upper],
            range=[-0.05 * top, 1.05 * top],
            tickformat=".0%",
            nticks=5,
            showticklabels=not column,
            automargin=False,
        )
        title = {
            "text": plotly_text(shortened(series, 22)),
            "font": {"size": 13, "color": ink(dark)},
        }
        place = {"xref": f"{x} domain", "yref": f"{y} domain", "x": 0, "y": 1}
        layout["annotations"].append(
            title | place | {"xanchor": "left", "yanchor": "bottom", "showarrow": False}
        )
        drawn = _curve(curve, colours.get(series, ALARM))
        traces += [trace | {"type": "scatter", "xaxis": x, "yaxis": y} for trace in drawn]
    least_width = 44 + across * (10 + 7 * min(22, max(8, *map(len, panels))))
    return figure_of(
        traces, pitch * down, least_width, margin={"l": 44, "r": 0, "t": 0, "b": 0}, **layout
    )


def _curve(curve: list[Mark], colour: str) -> list[dict[str, Any]]:
    x = [mark.at for mark in curve]
    lows, highs = zip(*(mark.interval or (mark.value,) * 2 for mark in curve), strict=True)
    shade = tinted(colour, 0.2)
    band = {
        "x": x + x[::-1],
        "y": highs + lows[::-1],
        "mode": "lines",
        "fill": "toself",
        "fillcolor": shade,
        # One severity has a band of no width.
        "line": {"width": 12 if len(curve) == 1 else 0, "color": shade},
        "hoverinfo": "skip",
    }
    line = {
        "x": x,
        "y": [mark.value for mark in curve],
        "mode": "lines+markers",
        "line": {"color": colour, "width": 2},
        "marker": {"color": colour, "size": 8},
    }
    return [band, line | pointing(curve)]

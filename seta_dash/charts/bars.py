"""Marks as bars: side by side with their intervals, or stacked."""

from collections.abc import Mapping, Sequence
from typing import Any

import plotly.graph_objects as go

from seta_dash.charts.marks import (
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

_ROW_PIXELS = 30


def bar_figure(
    marks: Sequence[Mark],
    colours: Mapping[str, str],
    *,
    shades: Mapping[str, float] | None = None,
    scale: Sequence[Mark] = (),
    dark: bool = False,
) -> go.Figure:
    """A row for each place, coloured by its name or series. Low confidence is hatched.

    `shades` gives each of its series a bar in every row, at that opacity. The axis also spans
    `scale`.
    """
    rows = list(dict.fromkeys(str(mark.at) for mark in marks))
    groups = series_of(marks) if shades else {"": list(marks)}
    width = 0.72 / len(groups)
    traces: list[dict[str, Any]] = []
    for position, (series, group) in enumerate(groups.items()):
        y = [rows.index(str(m.at)) + (position + 0.5) * width - 0.36 for m in group]
        spans = [_span(mark) for mark in group]
        fills = [colours.get(str(m.at), colours.get(m.series, NEUTRAL)) for m in group]
        if shades:
            fills = [tinted(fill, shades[series]) for fill in fills]
            swatch = {"name": series, "marker": {"color": tinted(NEUTRAL, shades[series])}}
            traces.append({"type": "bar", "orientation": "h", "x": [None], "y": [None]} | swatch)
        hatching = {"shape": ["/" * m.low_confidence for m in group], "solidity": 0.55, "size": 6}
        bars = {
            "type": "bar",
            "showlegend": False,
            "orientation": "h",
            "x": [mark.value for mark in group],
            "y": y,
            "width": width,
            "marker": {"color": fills, "pattern": hatching, "line": {"width": 0}},
            "error_x": {
                "array": [high - m.value for m, (_, high) in zip(group, spans, strict=True)],
                "arrayminus": [m.value - low for m, (low, _) in zip(group, spans, strict=True)],
                "visible": any(mark.interval for mark in group),
                "color": ink(dark),
                "thickness": 1,
                "width": 3,
            },
        }
        # The figure beside a bar takes a click too, since the bar may be a sliver.
        figures = {
            "type": "scatter",
            "mode": "markers+text",
            "x": [max(high, 0) for _, high in spans],
            "y": y,
            "text": [f" {mark.label}{' *' * mark.low_confidence}" for mark in group],
            "textposition": "middle right",
            "textfont": {"color": ink(dark), "size": 12},
            "marker": {"color": "rgba(0,0,0,0)", "size": 8},
            "cliponaxis": False,
            "showlegend": False,
        }
        traces += [bars | pointing(group), figures | pointing(group)]
    ends = [0.0, *(end for mark in (*marks, *scale) for end in _span(mark))]
    room = (max(ends) - min(ends)) or 1
    pitch = max(_ROW_PIXELS, 19 * len(groups))
    return figure_of(
        traces,
        pitch * len(rows) + 36 + 28 * bool(shades),
        # Plotly would keep 64 pixels for a single row, and cut off the axis for them.
        minreducedheight=_ROW_PIXELS,
        barmode="overlay",
        margin={"l": 4, "r": 26, "t": 4, "b": 4},
        showlegend=bool(shades),
        xaxis=_value_axis(marks, range=[min(ends) * 1.1, max(ends) + 0.18 * room], nticks=5),
        yaxis=named_axis([shortened(row, 44) for row in rows], dark, range=[len(rows) - 0.5, -0.5]),
    )


def stack_figure(marks: Sequence[Mark], colours: Mapping[str, str]) -> go.Figure:
    """A column for each severity, in parts that sum to 1. Negative parts hang below."""
    levels = sorted({mark.at for mark in marks})
    traces = [
        {
            "type": "bar",
            "name": plotly_text(series),
            "x": [levels.index(mark.at) for mark in group],
            "y": [mark.value for mark in group],
            "text": [mark.label if abs(mark.value) >= 0.07 else "" for mark in group],
            "textposition": "inside",
            "insidetextanchor": "middle",
            "textangle": 0,
            "marker": {"color": colours[series], "line": {"width": 0}},
        }
        | pointing(group)
        for series, group in series_of(marks).items()
    ]
    thin = {mark.at for mark in marks if mark.low_confidence}
    titles = [f"{level}{' *' * (level in thin)}" for level in levels]
    return figure_of(
        traces,
        370,
        barmode="relative",
        showlegend=True,
        xaxis=axis(
            tickvals=list(range(len(levels))),
            ticktext=titles,
            title={"text": "severity", "standoff": 4},
        ),
        yaxis=_value_axis(marks),
    )


def _span(mark: Mark) -> tuple[float, float]:
    return mark.interval or (mark.value, mark.value)


def _value_axis(marks: Sequence[Mark], **settings: Any) -> dict[str, Any]:
    is_rate = any(mark.is_rate for mark in marks)
    return axis(tickformat=".1~%" if is_rate else ".2~f", showgrid=True, **settings)

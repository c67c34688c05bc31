"""Marks as a heat map, and as small panels of curves."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import plotly.graph_objects as go

from seta.perturbations import Strength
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
_UNIT_PIXELS = 36
# Labels of severities that are closer than this part of the axis would touch.
_TICK_GAP = 0.17


@dataclass(frozen=True)
class Guides:
    """What a panel shows beside its curve: a second scale, where it holds, and the rate to hold."""

    strength: Strength | None = None
    holds_to: float | None = None
    max_rate: float | None = None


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
        # Plotly would keep 64 pixels for a single row, and cut off the titles for them.
        minreducedheight=29,
        barmode="overlay",
        xaxis=named_axis(titles, dark, side="top", range=[-0.5, len(columns) - 0.5]),
        yaxis=named_axis([shortened(row, 32) for row in rows], dark, range=[len(rows) - 0.5, -0.5]),
    )


def curve_figure(
    marks: Sequence[Mark],
    colours: Mapping[str, str],
    guides: Mapping[str, Guides] | None = None,
    *,
    dark: bool = False,
) -> go.Figure:
    """A panel for each series, on one scale, with its band."""
    panels, guides = series_of(marks), guides or {}
    below = _TICK_PIXELS + _UNIT_PIXELS * any(one.strength for one in guides.values())
    down = math.ceil(len(panels) / _MOST_PANELS_ACROSS)
    across = math.ceil(len(panels) / down)
    pitch = _TITLE_PIXELS + _PANEL_PIXELS + below + 40 * (down == 1)
    severities = sorted({float(mark.at) for mark in marks})
    ticks = _ticks(severities)
    top = min(1.0, max(0.05, *(mark.interval[1] for mark in marks if mark.interval)))
    traces: list[dict[str, Any]] = []
    layout: dict[str, Any] = {"annotations": [], "shapes": []}
    for index, (series, curve) in enumerate(panels.items()):
        (row, column), guide = divmod(index, across), guides.get(series, Guides())
        x, y = (f"{letter}{index + 1 if index else ''}" for letter in "xy")
        upper = 1 - (row + _TITLE_PIXELS / pitch) / down
        lower = 1 - (row + 1 - below / pitch) / down
        layout[f"xaxis{x[1:]}"] = axis(
            anchor=y,
            domain=[(column + 0.04) / across, (column + 0.96) / across],
            range=[severities[0] - 0.35, severities[-1] + 0.35],
            **_scale(ticks, guide.strength),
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
        layout["shapes"] += _guides(guide, x, y, severities[0] - 0.35)
        drawn = _curve(curve, colours.get(series, ALARM))
        traces += [trace | {"type": "scatter", "xaxis": x, "yaxis": y} for trace in drawn]
    least_width = 44 + across * (10 + 7 * min(22, max(8, *map(len, panels))))
    return figure_of(
        traces, pitch * down, least_width, margin={"l": 44, "r": 0, "t": 0, "b": 0}, **layout
    )


def _ticks(severities: list[float]) -> list[float]:
    """The whole ones, and as many of the others as there is room for."""
    gap, ticks = _TICK_GAP * (severities[-1] - severities[0] + 0.7), list[float]()
    for level in sorted(severities, key=lambda level: level % 1 > 0):
        if level % 1 == 0 or all(abs(level - other) >= gap for other in ticks):
            ticks.append(level)
    return sorted(ticks)


def _scale(ticks: list[float], strength: Strength | None) -> dict[str, Any]:
    """Each severity, and under it the strength."""
    if strength is None:
        return {"tickvals": ticks}
    unit = strength.unit.replace("{}", "").strip()
    title = strength.quantity + f" ({unit})" * (unit.lower() not in strength.quantity.lower())
    values = (float(f"{strength.at(level):.3g}") for level in ticks)
    return {
        "tickvals": ticks,
        "ticktext": [f"{at:g}<br><b>{one:g}</b>" for at, one in zip(ticks, values, strict=True)],
        "tickangle": 0,
        "tickfont": {"size": 11},
        "title": {"text": plotly_text(shortened(title, 34)), "font": {"size": 11}, "standoff": 2},
    }


def _guides(guide: Guides, x: str, y: str, start: float) -> list[dict[str, Any]]:
    shapes: list[dict[str, Any]] = []
    if guide.holds_to:
        place = {
            "xref": x,
            "x0": start,
            "x1": guide.holds_to,
            "yref": f"{y} domain",
            "y0": 0,
            "y1": 1,
        }
        look = {"fillcolor": tinted(CALM, 0.13), "line": {"width": 0}}
        shapes.append({"type": "rect", "layer": "below"} | place | look)
    if rate := guide.max_rate:
        place = {"xref": f"{x} domain", "x0": 0, "x1": 1, "yref": y, "y0": rate, "y1": rate}
        shapes.append({"type": "line", "line": {"color": CALM, "width": 1, "dash": "dot"}} | place)
    return shapes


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
        "marker": {"color": colour, "size": [5 if float(at) % 1 else 8 for at in x]},
    }
    return [band, line | pointing(curve)]

"""A baseline and its candidates in one figure: a panel for each measure, a bar for each run."""

from dataclasses import dataclass
from typing import Any

import plotly.graph_objects as go

from seta.analysis import Candidates, Standing, duration, percent, with_interval
from seta_dash.charts.marks import NEUTRAL, axis, figure_of, ink, named_axis, shortened
from seta_dash.charts.theme import PALETTE, plotly_text

WHOLE = "Whole pipeline"
_RATES = {
    "changed": "Answers changed",
    "clean_accuracy": "Right, clean",
    "perturbed_accuracy": "Right, perturbed",
}
LATENCY = "Latency, median to 95th"
_GAP = 0.03


@dataclass(frozen=True)
class Bar:
    """Its whisker runs from `low` to `high`."""

    run: str
    component: str | None
    value: float
    low: float
    high: float
    label: str
    hover: str


def panels(found: Candidates) -> dict[str, list[Bar]]:
    """By title. A measure that no run has is left out."""
    bars: dict[str, list[Bar]] = {title: [] for title in (*_RATES.values(), LATENCY)}
    for one in found.standings:
        for measure, title in _RATES.items():
            if rate := getattr(one, measure):
                texts = percent(rate.value), with_interval(rate)
                bars[title].append(Bar(*_place(one), rate.value, rate.low, rate.high, *texts))
        median, p95 = one.median_seconds, one.p95_seconds
        if median is not None and p95 is not None:
            bars[LATENCY].append(latency_bar(*_place(one), median, p95))
    return {title: some for title, some in bars.items() if some}


def latency_bar(run: str, component: str | None, median: float, p95: float) -> Bar:
    hover = f"median {duration(median)}, 95th percentile {duration(p95)}"
    return Bar(run, component, median, median, p95, duration(median), hover)


def _place(standing: Standing) -> tuple[str, str | None]:
    return standing.run, standing.component


def candidates_figure(found: Candidates, *, dark: bool = False) -> go.Figure:
    runs = list(dict.fromkeys(one.run for one in found.standings))
    parts = list(dict.fromkeys(one.component for one in found.standings))
    shown, thickness = panels(found), 0.76 / len(runs)
    traces: list[dict[str, Any]] = []
    axes: dict[str, Any] = {}
    for number, (title, bars) in enumerate(shown.items(), 1):
        axes[f"xaxis{number}"] = panel_axis(title, bars, number, len(shown))
        for position, run in enumerate(runs):
            own = [bar for bar in bars if bar.run == run]
            rows = [parts.index(bar.component) + (position + 0.5) * thickness - 0.38 for bar in own]
            common = {"y": rows, "xaxis": f"x{number}", "legendgroup": run}
            colour = PALETTE[(position - 1) % len(PALETTE)] if position else NEUTRAL
            named = {"name": plotly_text(shortened(run, 40)), "showlegend": number == 1}
            traces.append(bar_trace(own, colour, dark) | common | named | {"width": thickness})
            traces.append(bar_labels(own, dark) | common)
    titles = [WHOLE if part is None else shortened(part, 30) for part in parts]
    return figure_of(
        traces,
        (19 * len(runs) + 14) * len(parts) + 96,
        barmode="overlay",
        showlegend=True,
        legend={"orientation": "h", "y": 0, "yanchor": "top"},
        margin={"l": 4, "r": 4, "t": 46, "b": 4},
        yaxis=named_axis(titles, dark, range=[len(parts) - 0.5, -0.5]),
        **axes,
    )


def panel_axis(title: str, bars: list[Bar], number: int, panels: int) -> dict[str, Any]:
    return axis(
        domain=[(number - 1) / panels, number / panels - _GAP],
        anchor="y",
        side="top",
        title={"text": _two_lines(title), "font": {"size": 13}, "standoff": 6},
        range=[0, (1.9 if title == LATENCY else 1.3) * max(bar.high for bar in bars) or 1],
        showticklabels=False,
        showgrid=False,
    )


def _two_lines(title: str) -> str:
    """Plotly does not wrap a title, and four on one line each overlap in a narrow window."""
    return title.replace(" ", "<br>", 1)


def bar_trace(bars: list[Bar], colour: str | list[str], dark: bool) -> dict[str, Any]:
    return {
        "type": "bar",
        "orientation": "h",
        "x": [bar.value for bar in bars],
        "marker": {"color": colour, "line": {"width": 0}},
        "error_x": {
            "array": [bar.high - bar.value for bar in bars],
            "arrayminus": [bar.value - bar.low for bar in bars],
            "color": ink(dark),
            "thickness": 1,
            "width": 3,
        },
        "hovertext": [f"{plotly_text(bar.run)}: {bar.hover}" for bar in bars],
        "hoverinfo": "text",
    }


def bar_labels(bars: list[Bar], dark: bool) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "text",
        "x": [bar.high for bar in bars],
        "text": [f" {bar.label}" for bar in bars],
        "textposition": "middle right",
        "textfont": {"color": ink(dark), "size": 12},
        "cliponaxis": False,
        "showlegend": False,
        "hoverinfo": "skip",
    }

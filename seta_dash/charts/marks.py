"""The plot data of every chart: numbers that each know the pairs behind them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

import plotly.graph_objects as go

from seta.analysis import Selection, counted, percent
from seta_dash.charts.theme import plotly_text

# None of these is a component's colour.
NEUTRAL = "#64748B"
ALARM = "#D92D3A"
CALM = "#4C74F5"
_WIDEST_PIXELS = 900


@dataclass(frozen=True)
class Mark:
    """One bar, point or cell. `selection` names exactly `pairs` pairs, and None names no pairs.

    `series` picks its colour, panel or column, and `at` is its place along the other axis.
    """

    series: str
    at: str | float
    value: float
    pairs: int
    selection: Selection | None
    interval: tuple[float, float] | None = None
    is_rate: bool = True
    low_confidence: bool = False
    note: str = ""
    text: str = ""
    # What the pairs are, where the number does not count them itself.
    which: str = ""

    @property
    def label(self) -> str:
        return self.text or self._written(self.value)

    @property
    def span(self) -> str:
        return " to ".join(map(self._written, self.interval or ()))

    @cached_property
    def link(self) -> str:
        """The query of its triage page."""
        if self.selection is None:
            return ""
        return urlencode({"outcome": self.selection.outcome} | self.selection.to_params())

    @cached_property
    def hover(self) -> str:
        place = self.at if isinstance(self.at, str) else f"severity {self.at}"
        figure = self.label
        if self.interval:
            figure = f"{self._written(self.value)} (95% interval {self.span})"
        lines = [
            f"<b>{plotly_text(' · '.join(dict.fromkeys(filter(None, (self.series, place)))))}</b>",
            figure + ", low confidence" * self.low_confidence,
            plotly_text(self.note),
            f"<i>Click for {counted(self.pairs, 'pair')}{self.which}</i>" if self.selection else "",
        ]
        return "<br>".join(filter(None, lines))

    def _written(self, value: float) -> str:
        return percent(value) if self.is_rate else f"{round(value, 2) + 0.0:.2f}"


def series_of(marks: Sequence[Mark]) -> dict[str, list[Mark]]:
    found: dict[str, list[Mark]] = {}
    for mark in marks:
        found.setdefault(mark.series, []).append(mark)
    return found


def within(mark: Mark, **filters: Any) -> Mark:
    """For a mark that was computed on the part of a run that `filters` name."""
    return replace(mark, selection=mark.selection and replace(mark.selection, **filters))


def pointing(marks: list[Mark]) -> dict[str, Any]:
    """What makes a trace answer a hover and a click. Streamlit hears only bars and scatters."""
    return {
        "customdata": [mark.link for mark in marks],
        "hovertext": [mark.hover for mark in marks],
        "hoverinfo": "text",
        "unselected": {"marker": {"opacity": 1}},
    }


def figure_of(
    traces: list[dict[str, Any]], height: int, least_width: int = 0, **layout: Any
) -> go.Figure:
    """Under `least_width` its words would collide, so a narrower page scrolls it sideways."""
    plain = {
        "height": height,
        "margin": {"l": 4, "r": 4, "t": 4, "b": 4},
        "showlegend": False,
        "meta": {"least_width": min(least_width, _WIDEST_PIXELS)},
        # Dragging would zoom, where a reader means to click.
        "dragmode": False,
        "hovermode": "closest",
        "hoverlabel": {"align": "left"},
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1,
            "yanchor": "bottom",
            "traceorder": "normal",
            "itemclick": False,
            "itemdoubleclick": False,
        },
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
    }
    # Validation would take most of a chart's time, so the tests do it instead.
    return go.Figure(traces, plain | layout, _validate=False)


def axis(**settings: Any) -> dict[str, Any]:
    grid = tinted(NEUTRAL, 0.2)
    plain = {"fixedrange": True, "automargin": True, "gridcolor": grid, "zerolinecolor": grid}
    return plain | settings


def named_axis(names: list[str], dark: bool, **settings: Any) -> dict[str, Any]:
    """Places 0, 1, 2..., since Plotly would take a name such as "007" for a number."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": [plotly_text(n) for n in names]}
    return axis(
        **ticks,
        tickfont={"color": ink(dark), "size": 12},
        showgrid=False,
        zeroline=False,
        **settings,
    )


def tinted(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity:.3f})"


def ink(dark: bool) -> str:
    return "#E7EBF0" if dark else "#1B2430"


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"

"""Tried fixes in one figure: a row for each fix, and a panel for each measure."""

from typing import Any

import plotly.graph_objects as go

from seta.analysis import Trial, TriedFixes, percent, with_interval
from seta_dash.charts.candidates import LATENCY, Bar, bar_labels, bar_trace, latency_bar, panel_axis
from seta_dash.charts.marks import NEUTRAL, figure_of, named_axis, shortened
from seta_dash.charts.theme import PALETTE

_RATES = {
    "against_baseline": "Changed, against baseline",
    "accuracy": "Right, perturbed",
    "clean_changed": "Clean answers changed",
}
_IDEAL = "Ideal reached"


def share_of_ideal(share: float) -> str:
    """A fix that also mends clean errors can exceed a small ideal many times over."""
    if abs(share) > 1.005:
        return "over 100%" if share > 0 else "under −100%"
    return f"{share:.0%}".replace("-0%", "0%").replace("-", "−")


def panels(tried: TriedFixes) -> dict[str, list[Bar]]:
    """By title. A measure that no fix has is left out, and a loss has no bar."""
    bars: dict[str, list[Bar]] = {title: [] for title in (*_RATES.values(), _IDEAL, LATENCY)}
    for one in tried.trials:
        for measure, title in _RATES.items():
            if rate := getattr(one, measure):
                texts = percent(rate.value), with_interval(rate)
                bars[title].append(Bar(one.name, None, rate.value, rate.low, rate.high, *texts))
        if one.ideal_reached is not None:
            length, text = min(max(one.ideal_reached, 0), 1), share_of_ideal(one.ideal_reached)
            bars[_IDEAL].append(Bar(one.name, None, length, length, length, text, text))
        if one.median_seconds is not None and one.p95_seconds is not None:
            bars[LATENCY].append(latency_bar(one.name, None, one.median_seconds, one.p95_seconds))
    return {title: some for title, some in bars.items() if some}


def fixes_figure(tried: TriedFixes, *, dark: bool = False) -> go.Figure:
    """The fix to ship is the one in colour."""

    def colour(trial: Trial) -> str:
        return PALETTE[0] if tried.best and trial.fixes == tried.best else NEUTRAL

    names, shown = [one.name for one in tried.trials], panels(tried)
    traces: list[dict[str, Any]] = []
    axes: dict[str, Any] = {}
    for number, (title, bars) in enumerate(shown.items(), 1):
        axes[f"xaxis{number}"] = panel_axis(title, bars, number, len(shown))
        rows = [names.index(bar.run) for bar in bars]
        common = {"y": rows, "xaxis": f"x{number}", "showlegend": False}
        colours = [colour(tried.trials[row]) for row in rows]
        traces += [bar_trace(bars, colours, dark) | common | {"width": 0.6}]
        traces += [bar_labels(bars, dark) | common]
    titles = [shortened(name, 40) for name in names]
    return figure_of(
        traces,
        30 * len(names) + 60,
        margin={"l": 4, "r": 4, "t": 46, "b": 4},
        yaxis=named_axis(titles, dark, range=[len(names) - 0.5, -0.5]),
        **axes,
    )

"""A fault tree's charts: prediction by condition, cut sets beside measured ones, and importance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import plotly.graph_objects as go

from seta.analysis import Selection, Suspect
from seta.faulttree import Calibration, Solution
from seta_dash.charts.bars import bar_figure
from seta_dash.charts.blame import cut_set_names
from seta_dash.charts.marks import ALARM, CALM, NEUTRAL, Mark, axis, figure_of, ink, pointing
from seta_dash.charts.theme import plotly_text
from seta_dash.charts.tree_study import chance

IMPORTANCE = {
    "fussell_vesely": ("Fussell–Vesely", "The share of the risk that goes if the event does."),
    "birnbaum": ("Birnbaum", "The top probability with the event certain, less that without it."),
    "risk_achievement": ("Risk achievement", "How many times the risk grows if it is certain."),
    "risk_reduction": ("Risk reduction", "How many times the risk shrinks if the event goes."),
}
_MEASURED, _PREDICTED = "measured by replay", "predicted by the tree"
_EVIDENCE_COLOURS = {"measured": "#0072B2", "override": "#E69F00", "entropy": "#CC79A7"}


@dataclass(frozen=True)
class ConditionCheck:
    """One condition. `observed` has its perturbation as series and its severity as place."""

    observed: Mark
    predicted: float
    inside: bool


def checks(calibration: Calibration) -> list[ConditionCheck]:
    """Each perturbation's severities together, in rising order."""
    rows = calibration.by_condition().to_dict("records")
    order = list(dict.fromkeys(row["perturbation"] for row in rows))
    found = []
    for row in sorted(rows, key=lambda row: (order.index(row["perturbation"]), row["severity"])):
        name, severity = row["perturbation"], row["severity"]
        where = "inside" if row["inside"] else "outside"
        observed = Mark(
            *(name, severity, row["observed"], row["failed"]),
            Selection(perturbation=name, severity=severity),
            (row["observed_low"], row["observed_high"]),
            note=f"The tree predicts {row['predicted']:.1%}, {where} that interval",
        )
        found.append(ConditionCheck(observed, row["predicted"], row["inside"]))
    return found


def verdict_of(calibration: Calibration, found: Sequence[ConditionCheck]) -> list[str]:
    if len(found) == 1:
        return calibration.verdict
    inside = f"{sum(check.inside for check in found)} of {len(found)} conditions"
    return [*calibration.verdict, f"The prediction lies in the observed interval in {inside}."]


def check_figure(found: Sequence[ConditionCheck], *, dark: bool = False) -> go.Figure:
    marks = [check.observed for check in found]
    names = list(dict.fromkeys(mark.series for mark in marks))
    x = [place + names.index(mark.series) for place, mark in enumerate(marks)]
    lows, highs = zip(*(mark.interval or (mark.value, mark.value) for mark in marks), strict=True)
    bars = {
        "array": [high - mark.value for mark, high in zip(marks, highs, strict=True)],
        "arrayminus": [mark.value - low for mark, low in zip(marks, lows, strict=True)],
        "color": NEUTRAL,
        "thickness": 1.5,
        "width": 0,
    }
    traces: list[dict[str, Any]] = [
        {
            "name": "observed, with its 95% interval",
            "x": x,
            "y": [mark.value for mark in marks],
            "marker": {"color": NEUTRAL, "size": 7},
            "error_y": bars,
        }
        | pointing(marks)
    ]
    kinds = (
        (True, "predicted", CALM, "diamond-open"),
        (False, "predicted, outside that interval", ALARM, "x-thin-open"),
    )
    for inside, name, colour, symbol in kinds:
        chosen = [place for place, check in enumerate(found) if check.inside == inside]
        style = {"color": colour, "symbol": symbol, "size": 10, "line": {"width": 2}}
        traces.append(
            {"name": name, "x": [x[i] for i in chosen], "y": [found[i].predicted for i in chosen]}
            | {"marker": style}
            | pointing([marks[i] for i in chosen])
        )
    severities = {
        "mode": "text",
        "x": x,
        "y": [1.03 * max(high, check.predicted) for high, check in zip(highs, found, strict=True)],
        "text": [str(mark.at) for mark in marks],
        "textposition": "top center",
        "textfont": {"color": NEUTRAL, "size": 11},
        "hoverinfo": "skip",
        "showlegend": False,
    }
    groups = ([at for at, mark in zip(x, marks, strict=True) if mark.series == n] for n in names)
    return figure_of(
        [
            {"type": "scatter", "mode": "markers", "cliponaxis": False} | t
            for t in (*traces, severities)
        ],
        290,
        least_width=70 + len(names) * (10 + 7 * max(map(len, names))),
        showlegend=True,
        xaxis=axis(
            tickvals=[(group[0] + group[-1]) / 2 for group in groups],
            ticktext=[plotly_text(name) for name in names],
            tickfont={"color": ink(dark), "size": 12},
            range=[-1, x[-1] + 1],
            showgrid=False,
            zeroline=False,
        ),
        yaxis=axis(tickformat=".1~%", rangemode="tozero", title={"text": "pairs that fail"}),
    )


def cut_set_marks(
    calibration: Calibration, chosen: Selection, limit: int, among: Sequence[Suspect] = ()
) -> list[Mark]:
    """`chosen` holds the filters that were calibrated on."""
    marks = []
    for cut in calibration.component_cut_sets(limit=limit):
        at = " · ".join(cut_set_names(among, cut.components))
        selection = (
            replace(chosen, cut_set=cut.components) if cut.pairs and cut.components else None
        )
        marks += [
            Mark(_MEASURED, at, cut.measured, cut.pairs, selection),
            Mark(_PREDICTED, at, cut.predicted, 0, None),
        ]
    return marks


def cut_set_figure(marks: Sequence[Mark], *, dark: bool = False) -> go.Figure:
    return bar_figure(marks, {}, shades={_MEASURED: 1, _PREDICTED: 0.4}, dark=dark)


def importance_marks(solution: Solution, measure: str, limit: int) -> list[Mark]:
    """The events that rank highest, each with its evidence as series. ∞ gets the longest bar."""
    ranked = solution.importance()[measure].dropna().sort_values(ascending=False, kind="stable")
    longest = 1.15 * max(filter(math.isfinite, ranked), default=1.0)
    marks = []
    for name, value in ranked.head(limit).items():
        event = solution.tree.events[str(name)]
        text = f"{chance(value) if math.isfinite(value) else '∞'} · {event.evidence}"
        place = (event.evidence, event.name, min(value, longest))
        marks.append(Mark(*place, 0, None, is_rate=False, note=event.reason, text=text))
    return marks


def importance_figure(marks: Sequence[Mark], *, dark: bool = False) -> go.Figure:
    """A click gives the event's name."""
    figure = bar_figure(marks, _EVIDENCE_COLOURS, dark=dark)
    figure.update_traces(
        customdata=[mark.at for mark in marks],
        hovertext=["<br>".join(map(plotly_text, (m.at, m.text, m.note))) for m in marks],
    )
    reach = 1.3 * max(mark.value for mark in marks) or 1
    return figure.update_xaxes(tickformat=".3~g", range=[0, reach])

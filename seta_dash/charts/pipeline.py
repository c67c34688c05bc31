"""A pipeline drawn in layers, with its routing, fan-out and relations, or else with its blame."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import plotly.graph_objects as go

from seta.pipelines import ROUTING, ComponentInfo, Graph
from seta.relations import Criterion
from seta_dash.charts.graph_layout import Layers, Place, eased, layered
from seta_dash.charts.marks import (
    ALARM,
    NEUTRAL,
    Mark,
    axis,
    figure_of,
    ink,
    pointing,
    shortened,
    tinted,
)
from seta_dash.charts.theme import component_colours, plotly_text

_INPUT = ""
_MOST_COLUMNS = 5
_LINE_PIXELS = 16
_LINE_CHARACTERS = 26
_CURVE_STEPS, _LABEL_STEPS = 16, 6


@dataclass(frozen=True)
class Box:
    name: str
    title: str
    lines: tuple[str, ...]
    details: tuple[str, ...] = ()


@dataclass(frozen=True)
class Arrow:
    """`kind` is "reads", "routes" (taken only at times) or "calls" (plain code, unrun)."""

    start: str
    end: str
    kind: str


def requirement(criterion: Criterion) -> str:
    if not criterion.measured:
        return criterion.name
    return f"{criterion.name} {'≥' if criterion.at_least else '≤'} {criterion.threshold:g}"


def boxes(graph: Graph, blame: Mapping[str, Mark] | None = None) -> list[Box]:
    found = [Box(_INPUT, graph.source, ("the sample",))]
    is_unseen = graph.main and not graph.follows
    for name in sorted(graph.running_order, key=lambda name: not is_unseen or name != graph.main):
        component = graph.components[graph.index(name)]
        wiring = _wiring(graph, component)
        needs = [requirement(one) for one in component.criteria if one != ROUTING]
        needs = needs if component.judged else ["not judged"]
        if blame is None:
            summary = textwrap.wrap(
                ", ".join(needs), _LINE_CHARACTERS, max_lines=3, placeholder="…"
            )
            lines = [*textwrap.wrap(", ".join(wiring), _LINE_CHARACTERS), *summary]
        else:
            mark = blame.get(component.name)
            lines = [f"{mark.series} {mark.label}{' *' * mark.low_confidence}"] if mark else []
            lines += ["of its whole stretch"] * bool(mark and mark.at != component.name)
            lines += _loops(graph, component)
            lines += ["not judged"] * (not mark and not component.judged)
        details = [
            *textwrap.wrap(component.description, 60, max_lines=3),
            *wiring,
            *[f"also reads {graph.source}"] * (component.reads_sample and bool(component.reads)),
            *(f"through the glue {name}" for name in component.glue),
            *(f"needs: {requirement(one)}" for one in component.criteria if component.judged),
        ]
        found.append(Box(component.name, component.name, tuple(lines), tuple(details)))
    return found


def arrows(graph: Graph) -> list[Arrow]:
    if graph.follows:
        turn = {name: n for n, name in enumerate([_INPUT, *graph.running_order])}
        steps = [(start, end) for start, end in graph.follows if turn[start] < turn[end]]
        # A part that no clean trace called still needs a place.
        unseen = [name for name in graph.names if all(end != name for _, end in steps)]
        return [Arrow(*step, "reads") for step in steps] + [
            Arrow(_INPUT, n, "routes") for n in unseen
        ]
    if graph.main:
        parts = [name for name in graph.names if name != graph.main]
        return [Arrow(_INPUT, graph.main, "reads"), *(Arrow(graph.main, p, "calls") for p in parts)]
    return [
        Arrow(start, component.name, "routes" if start == component.when else "reads")
        for component in graph.components
        for start in component.reads or [_INPUT]
    ]


def arrows_note(graph: Graph) -> str:
    """What a caption must say, where an arrow can mean something else than "reads"."""
    if graph.follows:
        return (
            "Arrows show which call ended after which, whether or not it read the other, so a part "
            "stands after those that it calls."
        )
    return "Dashed arrows are routed." if any(one.when for one in graph.components) else ""


def pipeline_figure(
    graph: Graph,
    *,
    blame: Mapping[str, Mark] | None = None,
    edges: Mapping[tuple[str, str], Mark] | None = None,
    dark: bool = False,
) -> go.Figure:
    """Dashed arrows are taken only at times. `blame` shades the boxes and `edges` labels arrows."""
    drawn, links = boxes(graph, blame), arrows(graph)
    layers = layered({box.name: [a.start for a in links if a.end == box.name] for box in drawn})
    sheet = _Sheet(
        layers,
        14 + _LINE_PIXELS * (1 + max(len(box.lines) for box in drawn)),
        0.56 if edges else 0.7,
    )
    traces, labels = [], []
    for arrow in links:
        mark = (edges or {}).get((arrow.start, arrow.end))
        curve = sheet.curve(layers.paths[arrow.start, arrow.end])
        traces.append(_arrow(curve, arrow.kind, mark, sheet.sideways))
        if mark:
            # Towards the end that fewer arrows share, so that labels do not meet.
            fans_out = sum(a.start == arrow.start for a in links) > sum(
                a.end == arrow.end for a in links
            )
            labels.append((mark, curve[-1 - _LABEL_STEPS if fans_out else _LABEL_STEPS]))
    traces.append(_boxes(sheet, drawn, component_colours(graph), blame or {}, dark))
    if labels:
        traces.append(_labels(labels, dark))
    along = axis(
        visible=False, range=[-sheet.length / 2 - 0.02, layers.depth - 0.98 + sheet.length / 2]
    )
    half = layers.breadth / 2 if sheet.sideways else max(layers.breadth, 2.5) / 2
    across = axis(visible=False, range=[-half, half])
    x, y = (along, across) if sheet.sideways else (across, along)
    columns = layers.depth if sheet.sideways else 2 * half
    return figure_of(
        traces, sheet.height, round(140 * columns), xaxis=x, yaxis=y | {"range": y["range"][::-1]}
    )


def _wiring(graph: Graph, component: ComponentInfo) -> list[str]:
    found = [f"per {component.for_each} item"] if component.for_each else []
    found = found or ["per frame"] * component.per_frame
    if component.when:
        found.append(
            "if routed"
            if component.when == component.for_each
            else f"if {component.when} routes it"
        )
    found += _loops(graph, component)
    return (
        found + ["main function"] * (component.name == graph.main) + ["output"] * component.output
    )


def _loops(graph: Graph, component: ComponentInfo) -> list[str]:
    name = component.name
    back = [
        end for start, end in graph.follows if start == name and end in (name, *component.reads)
    ]
    return ["↻ repeats" if end == name else f"↻ back to {shortened(end, 16)}" for end in back]


@dataclass(frozen=True)
class _Sheet:
    """Layers run left to right, or top to bottom if that leaves the boxes wider."""

    layers: Layers
    box_pixels: int
    box_length: float

    @property
    def sideways(self) -> bool:
        return self.layers.depth <= max(_MOST_COLUMNS, self.layers.breadth)

    @property
    def pitch(self) -> int:
        return self.box_pixels + (22 if self.sideways else 56)

    @property
    def length(self) -> float:
        """A box's size along the layers; `thickness` is that across them."""
        return self.box_length if self.sideways else self.box_pixels / self.pitch

    @property
    def thickness(self) -> float:
        return self.box_pixels / self.pitch if self.sideways else 0.9

    @property
    def height(self) -> int:
        rows = self.layers.breadth if self.sideways else self.layers.depth - 0.96 + self.length
        return round(8 + self.pitch * rows)

    def curve(self, path: list[Place]) -> list[tuple[float, float]]:
        points: list[tuple[float, float]] = []
        for (layer, start), (_, end) in pairwise(path):
            along = np.linspace(self.length / 2, 1 - self.length / 2, _CURVE_STEPS + 1) + layer
            points += zip(along.tolist(), eased(start, end, _CURVE_STEPS), strict=True)
        return points if self.sideways else [(across, along) for along, across in points]


def _arrow(
    curve: list[tuple[float, float]], kind: str, mark: Mark | None, sideways: bool
) -> dict[str, Any]:
    x, y = zip(*curve, strict=True)
    dash = {"reads": "solid", "routes": "6px,3px", "calls": "2px,3px"}[kind]
    return {
        "type": "scatter",
        "x": x,
        "y": y,
        "mode": "lines+markers",
        "line": {"color": NEUTRAL, "width": 1.2 + 2.5 * (mark.value if mark else 0), "dash": dash},
        "marker": {
            "symbol": "arrow-right" if sideways else "arrow-down",
            "size": [0] * (len(curve) - 1) + [10],
            "color": NEUTRAL,
            "opacity": 1,
            "line": {"width": 0},
        },
        "hoverinfo": "skip",
    }


def _boxes(
    sheet: _Sheet, drawn: list[Box], colours: dict[str, str], blame: Mapping[str, Mark], dark: bool
) -> dict[str, Any]:
    """Bars, since all of a bar takes a click and its text shrinks to fit."""
    layers, across = zip(*(sheet.layers.places[box.name] for box in drawn), strict=True)
    most = max((mark.value for mark in blame.values()), default=0) or 1
    borders = [colours.get(box.name, NEUTRAL) for box in drawn]
    fills, hovers = [], []
    for box, border in zip(drawn, borders, strict=True):
        mark = blame.get(box.name)
        shade = tinted(ALARM, 0.6 * max(mark.value, 0) / most) if mark else tinted(border, 0.12)
        fills.append(shade)
        heading = mark.hover if mark else f"<b>{plotly_text(box.title)}</b>"
        hovers.append("<br>".join([heading, *map(plotly_text, box.details)]))
    lengths = [sheet.length] * len(drawn)
    return {
        "type": "bar",
        "orientation": "h" if sheet.sideways else "v",
        "base": [layer - sheet.length / 2 for layer in layers],
        "x": lengths if sheet.sideways else across,
        "y": across if sheet.sideways else lengths,
        "width": sheet.thickness,
        "marker": {"color": fills, "line": {"color": borders, "width": 2}, "cornerradius": 6},
        "text": [
            "<br>".join(
                [f"<b>{plotly_text(shortened(box.title, 28))}</b>", *map(plotly_text, box.lines)]
            )
            for box in drawn
        ],
        "textposition": "inside",
        "insidetextanchor": "middle",
        "textangle": 0,
        "textfont": {"size": 12, "color": ink(dark)},
        "customdata": [blame[box.name].link if box.name in blame else "" for box in drawn],
        "hovertext": hovers,
        "hoverinfo": "text",
    }


def _labels(labels: list[tuple[Mark, tuple[float, float]]], dark: bool) -> dict[str, Any]:
    marks = [mark for mark, _ in labels]
    return {
        "type": "scatter",
        "x": [x for _, (x, _) in labels],
        "y": [y for _, (_, y) in labels],
        "mode": "markers+text",
        "text": [mark.label.replace("under ", "&lt;").replace("over ", "&gt;") for mark in marks],
        "textfont": {"size": 10, "color": ink(dark)},
        "marker": {
            "size": 31,
            "color": ink(not dark),
            "opacity": 1,
            "line": {"color": NEUTRAL, "width": 1},
        },
    } | pointing(marks)

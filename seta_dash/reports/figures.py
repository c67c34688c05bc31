"""The dashboard's charts, as the HTML report embeds them."""

from dataclasses import replace
from typing import Any

from seta.analysis import Results, limits_of
from seta_dash.charts import attribution, measures
from seta_dash.charts.bars import bar_figure
from seta_dash.charts.blame import blame_colours, by_box
from seta_dash.charts.faults import fault_grid
from seta_dash.charts.grids import heat_figure
from seta_dash.charts.marks import ink
from seta_dash.charts.pipeline import pipeline_figure
from seta_dash.charts.severity import severity_figure
from seta_dash.charts.what_if import fix_order
from seta_dash.reports.limits import failure_of_limits

_MOST_BARS = 8


def charts(results: Results, failure: str) -> dict[str, str]:
    """Plotly's JSON by name. A chart is left out where the run has nothing to put in it."""
    table, graph = results.table, results.table.graph
    colours, figures = blame_colours(graph, results.suspects), dict[str, Any]()
    blame = []
    if table.failed(failure).any():
        blame = alphas = measures.by_component(table, failure, "alpha", "α")
        if table.replayed:
            blame = measures.by_component(table, failure, "share", "share")
            figures["share"] = bar_figure(blame, colours, scale=alphas)
            steps = fix_order(table, failure, results.rivals, _MOST_BARS - 1)
            figures["fixes"] = bar_figure(
                [replace(m, low_confidence=False) for m in steps], colours
            )
        figures["alpha"] = bar_figure(alphas, colours, scale=blame)
        if broken := attribution.broken_relations(table, failure)[:_MOST_BARS]:
            figures["relations"] = bar_figure(broken, colours)
    figures["pipeline"] = pipeline_figure(graph, blame=by_box(blame, results.suspects) or None)
    if len(table):
        cells = measures.by_perturbation(table, failure, "per pair")
        figures["heat"] = heat_figure(cells, [measures.PIPELINE, *graph.names])
    if len(table) and len({one.severity for one in results.with_added_levels.table.conditions}) > 1:
        limits = limits_of(results, failure=failure_of_limits(failure), blame=False)
        figures["severity"] = severity_figure(results, failure, limits)
    if results.fault_effects:
        figures["faults"] = fault_grid(results, "silent")
    font = {"family": "system-ui, sans-serif", "color": ink(False)}
    return {
        name: figure.update_layout(template="none", font=font, yaxis_ticklabelstandoff=6).to_json()
        for name, figure in figures.items()
    }

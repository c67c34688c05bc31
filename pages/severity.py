"""How failures grow as the input degrades."""

from typing import Any

import streamlit as st

from seta.analysis.curves import Measure
from seta_dash.charts import measures
from seta_dash.charts.bars import stack_figure
from seta_dash.charts.grids import curve_figure, heat_figure
from seta_dash.charts.marks import Mark
from seta_dash.charts.theme import component_colours
from seta_dash.glossary import HELP
from seta_dash.widgets.controls import pick_percentage, pick_perturbations, switch
from seta_dash.widgets.numbers import lacks_replay, show_cell_table, show_linked, stop_if_empty
from seta_dash.widgets.state import cached, current_results, failure
from seta_dash.widgets.text import empty_state

UNITS: dict[Measure, str] = {"per pair": "Per pair", "per call": "Per call"}
UNIT_NOTES = {
    "per pair": "The fraction of all pairs on which it is out of spec.",
    "per call": "The fraction of its calls that are out of spec, however seldom it is called.",
}

st.title("Severity", anchor=False, help=HELP["severity"])
results, definition = current_results(), failure()
stop_if_empty(results)
table = results.table
colours = component_colours(table.graph)


def curves(measure: Measure) -> dict[str, list[Mark]]:
    key = "curves", definition, measure
    return cached(results, key, lambda: measures.by_condition(table, definition, measure))


def pooled(measure: Measure) -> list[Mark]:
    key = "pooled", definition, measure, chosen
    marks = cached(results, key, lambda: measures.by_severity(table, definition, measure, chosen))
    return [mark for mark in marks if mark.series != measures.PIPELINE]


def show_parts(measure: Measure) -> None:
    if marks := pooled(measure):
        show_linked(
            results, f"{measure}-by-severity", lambda _: stack_figure(marks, colours), chosen
        )
    else:
        empty_state("Nothing failed here.", "Choose other perturbations, or run higher severities.")


def crossing_figure(dark: bool) -> Any:
    marks = measures.crossings(curves(unit), level / 100)
    order = [measures.PIPELINE, *table.graph.names]
    return heat_figure(marks, order, heat=measures.earliness, dark=dark)


st.subheader("The pipeline's failure rate", help=HELP["failure rate"], anchor=False)
st.caption(
    "Severity runs along each panel. Bands are 95% intervals. Click a point to see its pairs."
)
system = measures.pipeline_curves(curves("per pair"))
show_linked(results, "system-curves", lambda dark: curve_figure(system, {}, dark=dark))
with st.expander("As a table"):
    show_cell_table(measures.tabulated(system), "Perturbation", key="failure-rates")

st.subheader("Each component", help=HELP["violation"], anchor=False)
with st.container(horizontal=True):
    chosen = pick_perturbations(results)
    unit = switch("Rate", "unit", UNITS)
st.caption(UNIT_NOTES[unit])
if components := pooled(unit):
    show_linked(
        results,
        "component-curves",
        lambda dark: curve_figure(components, colours, dark=dark),
        chosen,
        unit,
    )
else:
    empty_state("No pair has been scored under these perturbations.", "Choose others, or wait.")

left, right = st.columns(2, gap="medium")
with left:
    st.subheader("Causal share by severity", help=HELP["share"], anchor=False)
    if not lacks_replay(results, "Causal shares"):
        show_parts("share")
with right:
    st.subheader("α by severity", help=HELP["alpha"], anchor=False)
    show_parts("alpha")

meaning = "The lowest tested severity at which a rate reaches the level that you choose."
st.subheader("Where each one gives way", help=meaning, anchor=False)
level = pick_percentage(f"Rate to reach, {unit}", "level", 25)
st.caption(f"The first severity at which the rate {unit} reaches {level}%. A dash means never.")
if any(curves(unit).values()):
    show_linked(results, "crossings", crossing_figure, unit, level)

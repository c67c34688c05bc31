"""Which component to fix, and the evidence."""

from functools import partial

import streamlit as st

from seta_dash.widgets.attribution import charts
from seta_dash.widgets.attribution.recommendation import (
    show_health,
    show_left_out,
    show_recommendation,
    show_usage,
)
from seta_dash.widgets.attribution.slices import show_slices
from seta_dash.widgets.controls import show_tabs
from seta_dash.widgets.fragments import end_page
from seta_dash.widgets.linked_numbers import stop_if_empty
from seta_dash.widgets.loaded_runs import current_results
from seta_dash.widgets.navigation import failure
from seta_dash.widgets.text import empty_state

st.title("Attribution", anchor=False)
whole, definition = current_results(whole=True), failure()
results = whole.under(definition)
if results.header.has_only_faults or len(results.as_stored.table):
    stop_if_empty(results)

if len(results.table):
    show_recommendation(whole, definition)
elif results.header.is_live:
    empty_state("No pair has been scored yet.", "The recommendation appears as soon as one is.")
else:
    empty_state("This run scored no pair.", "The reasons are below.")
show_health(results, definition)
show_left_out(results)
show_usage(results)
if not len(results.table):
    end_page()

if results.table.failed(definition).any():
    charts.show_blame(results, definition)
sections = {
    "graph": ("Pipeline", charts.show_graph),
    "scores": ("FC table", charts.show_scores),
    "heat": ("Perturbations", charts.show_heat_map),
    "relations": ("Relations and cut sets", charts.show_breakages),
    "rates": ("Own rates and accuracy", charts.show_rates),
}
if results.clean_errors:
    sections["clean"] = ("Errors on clean data", charts.show_clean_errors)
show_tabs(
    "evidence",
    {name: (title, partial(show, results, definition)) for name, (title, show) in sections.items()},
)
show_slices(results, definition)

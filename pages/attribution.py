"""Which component to fix, and the evidence."""

from functools import partial

import streamlit as st

from seta_dash.widgets import blame
from seta_dash.widgets.controls import show_tabs
from seta_dash.widgets.recommendation import show_health, show_left_out, show_recommendation
from seta_dash.widgets.slices import show_slices
from seta_dash.widgets.state import current_results, failure
from seta_dash.widgets.text import empty_state

st.title("Attribution", anchor=False)
results, definition = current_results(), failure()

if len(results.table):
    show_recommendation(results, definition)
elif results.header.is_live:
    empty_state("No pair has been scored yet.", "The recommendation appears as soon as one is.")
else:
    empty_state("This run scored no pair.", "The reasons are below.")
show_health(results, definition)
show_left_out(results)
if not len(results.table):
    st.stop()

if results.table.failed(definition).any():
    blame.show_blame(results, definition)
sections = {
    "graph": ("Pipeline", blame.show_graph),
    "scores": ("FC table", blame.show_scores),
    "heat": ("Perturbations", blame.show_heat_map),
    "relations": ("Relations and cut sets", blame.show_breakages),
    "rates": ("Own rates and accuracy", blame.show_rates),
}
show_tabs(
    "evidence",
    {name: (title, partial(show, results, definition)) for name, (title, show) in sections.items()},
)
show_slices(results, definition)

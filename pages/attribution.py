"""Which component to fix, and the evidence."""

import streamlit as st

from seta_dash.widgets import blame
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

anything_failed = results.table.failed(definition).any()
if anything_failed:
    blame.show_blame(results, definition)
blame.show_graph(results, definition)
blame.show_scores(results, definition)
blame.show_heat_map(results, definition)
if anything_failed:
    blame.show_breakages(results, definition)
blame.show_rates(results, definition)
show_slices(results, definition)

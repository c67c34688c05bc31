"""The pairs behind a number, and one pair in full."""

import streamlit as st

from seta_dash.widgets.blame import note_origins
from seta_dash.widgets.loaded_runs import current_results
from seta_dash.widgets.navigation import param
from seta_dash.widgets.triage.filters import pairs_in_view, selected_pairs
from seta_dash.widgets.triage.grid import show_grid
from seta_dash.widgets.triage.pair import show_pair

pair = param("pair")
if pair:
    st.space("xxsmall")
else:
    st.title("Triage", anchor=False)
results = pairs_in_view(current_results(whole=True))
note_origins(results)
selection, pairs = selected_pairs(results)
if pair:
    show_pair(results, selection, pairs, pair)
else:
    show_grid(results, selection, pairs)

"""How the components fail, the pairs behind a number, and one pair in full."""

import streamlit as st

from seta_dash.widgets.blame import note_origins
from seta_dash.widgets.loaded_runs import current_results
from seta_dash.widgets.navigation import param
from seta_dash.widgets.triage.caveats import note_chance
from seta_dash.widgets.triage.filters import asks_for_groups, pairs_in_view, selected_pairs
from seta_dash.widgets.triage.grid import show_grid
from seta_dash.widgets.triage.groups import groups_of, show_groups
from seta_dash.widgets.triage.pair import show_pair
from seta_dash.widgets.triage.remarks import show_remark_message

pair = param("pair")
if pair:
    st.space("xxsmall")
else:
    st.title("Triage", anchor=False)
results = pairs_in_view(current_results(whole=True))
note_origins(results)
selection, pairs = selected_pairs(results)
note_chance(results, selection)
if pair:
    show_pair(results, selection, pairs, pair)
elif asks_for_groups(selection) and (param("list") or groups_of(results, selection).groups):
    show_groups(results, selection)
else:
    show_grid(results, selection, pairs)
show_remark_message()

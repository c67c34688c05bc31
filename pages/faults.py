"""Which injected faults the pipeline survives, flags, or passes on in silence."""

import pandas as pd
import streamlit as st

from seta.analysis import Selection
from seta_dash.charts.faults import fault_grid
from seta_dash.reports import faults
from seta_dash.widgets.advice import show_follow_up
from seta_dash.widgets.controls import switch
from seta_dash.widgets.fragments import end_page
from seta_dash.widgets.linked_numbers import link_to, show_linked
from seta_dash.widgets.loaded_runs import cached, current_results
from seta_dash.widgets.navigation import go
from seta_dash.widgets.tables import show_text_table
from seta_dash.widgets.text import empty_state, escape

_ENDINGS = {"silent": "Silent", "flagged": "Flagged", "tolerated": "Tolerated"}

st.title("Faults", anchor=False, help="What happens when one component fails on a clean sample.")
results = current_results(whole=True)
if not results.header.has_faults:
    empty_state("This run injected no fault.", "Choose some under Faults, in New run.")
    end_page()

advice = cached(results, "fault advice", results.fault_advice)
with st.container(border=True, key="recommendation", gap="xsmall"):
    st.caption("FINDING")
    st.header(escape(advice.headline), anchor=False)
    show_follow_up(advice)
    if not (effects := results.fault_effects):
        end_page()
    if gravest := next((one for one in effects if one.silent.value), None):
        link_to(Selection(ending="silent", fault=gravest.name), "See those pairs")

st.subheader("Components by faults", anchor=False)
ending = switch("Ending", "show", _ENDINGS)
show_linked(results, "fault-grid", lambda dark: fault_grid(results, ending, dark=dark), ending)
st.caption(f"{faults.EFFECTS_NOTE} A blank cell did not suit the output, or hit no call.")

st.subheader("Failure modes and effects", anchor=False)
sheet = faults.effects(results, narrow=False)
saved = pd.DataFrame([one.as_row() for one in effects])
frame = pd.DataFrame(sheet.rows, columns=list(sheet.columns))
if click := show_text_table(frame, key="fault-effects", download=saved):
    clicked = sheet.columns[click[1]].lower()
    chosen = Selection(
        ending=clicked if clicked in _ENDINGS else "any", fault=effects[click[0]].name
    )
    go("triage", **chosen.to_params())

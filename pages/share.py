"""A run for someone else: a report, tables, the run itself, or a data set; and the way back in."""

import streamlit as st

from seta_dash.hosting.access import can_edit
from seta_dash.widgets import share
from seta_dash.widgets.loaded_runs import current_results
from seta_dash.widgets.navigation import failure

with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Share", anchor=False)
    if can_edit():
        share.show_import()
results, kind = current_results(whole=True), failure()
report, handover = st.columns(2, border=True)
tables, dataset = st.columns(2, border=True)
with report:
    share.show_report(results, kind)
with handover:
    share.show_handover(results.as_stored, kind)
with tables:
    share.show_tables(results.as_stored)
with dataset:
    share.show_dataset(results.as_stored, kind)

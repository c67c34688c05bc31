"""A run for someone else: a report, tables, the run itself, or a data set; and the way back in."""

import streamlit as st

from seta_dash.access import can_edit
from seta_dash.widgets import downloads
from seta_dash.widgets.state import current_results, failure

with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Share", anchor=False)
    if can_edit():
        downloads.show_import()
results, kind = current_results(), failure()
report, handover = st.columns(2, border=True)
tables, dataset = st.columns(2, border=True)
with report:
    downloads.show_report(results, kind)
with handover:
    downloads.show_handover(results, kind)
with tables:
    downloads.show_tables(results)
with dataset:
    downloads.show_dataset(results, kind)

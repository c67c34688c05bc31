"""The advice on a page: its summary, and the rest folded away."""

import streamlit as st

from seta.analysis import Advice
from seta_dash.widgets.text import escape


def show_follow_up(advice: Advice) -> None:
    """All that comes after the headline."""
    if advice.follow_up:
        st.markdown(escape(advice.follow_up))
    if advice.details:
        with st.expander("Details"):
            st.markdown("\n".join(f"- {escape(line)}" for line in advice.details))

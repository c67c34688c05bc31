"""The advice on a page: its summary, and the rest folded away."""

import streamlit as st

from seta.analysis import Advice
from seta_dash.widgets.navigation import page_link
from seta_dash.widgets.text import escape


def show_silent_faults(advice: Advice, run: str) -> None:
    """What comes before the headline, in a run that has faults beside its perturbations."""
    if advice.on_faults:
        st.markdown(escape(advice.on_faults[0]))
        page_link("faults", ":primary[All injected faults]", icon=":material/bolt:", run=run)


def show_follow_up(advice: Advice) -> None:
    """All that comes after the headline."""
    if advice.follow_up:
        st.markdown(escape(advice.follow_up))
    if advice.details:
        with st.expander("Details"):
            st.markdown("\n".join(f"- {escape(line)}" for line in advice.details))

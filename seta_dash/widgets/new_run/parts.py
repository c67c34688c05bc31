"""Finding the parts of a bare function, which takes running it."""

from dataclasses import replace

import streamlit as st

from seta.store import Settings
from seta_dash.widgets.new_run.preview import answer
from seta_dash.widgets.text import errors_shown


def find_parts(source: Settings) -> Settings | None:
    """`source` with the parts. None until the person has agreed, or if the function raises."""
    st.header("Parts", anchor=False)
    if st.session_state.get("new:surveyed") != source:
        st.button(
            "Find its models", on_click=st.session_state.update, args=({"new:surveyed": source},)
        )
        st.caption("This really calls the function, and any tools that it has, on a few samples.")
        return None
    with errors_shown():
        found = answer("parts", source, "Running the function…")
        st.code(found.report, language=None, wrap_lines=True)
        return replace(source, parts=found.parts)
    return None

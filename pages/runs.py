"""The first page: a welcome, or else every run with its finding."""

from math import ceil

import streamlit as st

from seta.store import FINISHED, list_runs
from seta_dash.hosting import actions
from seta_dash.hosting.access import can_edit
from seta_dash.settings.config import load_config
from seta_dash.settings.first_run import FIRST_RUN
from seta_dash.widgets.clicks import once
from seta_dash.widgets.navigation import ADVISED, go, page_link, param, set_params
from seta_dash.widgets.run_cards import show_open_dialog, show_run, show_unreadable
from seta_dash.widgets.text import empty_state

PAGE_SIZE = 8
STEPS = {
    "1 · Perturb": "Each sample runs clean, then under fog, blur, noise or typos.",
    "2 · Trace": "Every model's output is held against its own clean output.",
    "3 · Attribute": "Replay tells who caused a failure from who only passed it on.",
}

headers, unreadable = list_runs(load_config().workspace)
for header in headers:
    if header.path.stem == param("await") and not header.is_live:
        set_params(**{"await": None})
        if header.status == FINISHED:
            go("attribution", run=header.path.stem, failure=ADVISED)

if headers:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title("Runs", anchor=False)
        if can_edit() and st.button("New run", icon=":material/add:"):
            go("new")
else:
    st.title("Which model should you fix?", anchor=False)
    st.markdown(
        "SETA Dash degrades the input of a pipeline of several models and traces every failure "
        "back to the model that caused it. It tells you which one to fix first, how much that "
        "would gain, and shows the examples behind each number."
    )
    for column, (step, text) in zip(st.columns(3, border=True), STEPS.items(), strict=True):
        column.markdown(f"**{step}**  \n{text}")
    if can_edit():
        if st.button(
            "Run the rail example", key="once-rail", type="primary", icon=":material/play_arrow:"
        ):
            run = once("rail", lambda: actions.launch("rail", FIRST_RUN)).stem
            set_params(**{"run": run, "await": run, "failure": ADVISED})
            st.rerun()
        st.caption("Six small networks on synthetic railway scenes. It takes under a minute.")
        own = "Or run your own pipeline" if load_config().pipelines else None
        page_link("new", own or "Or choose a pipeline and data", icon=":material/tune:")
    else:
        empty_state("There is no run here yet.", "You are a viewer: ask an editor to add one.")

latest = next((one for one in headers if one.scored and not one.is_live), None)
cards = st.container()
number = 1
if len(headers) > PAGE_SIZE:
    number = st.pagination(ceil(len(headers) / PAGE_SIZE))
with cards:
    for header in headers[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]:
        show_run(header, in_full=header is latest)
for path, problem in unreadable.items():
    show_unreadable(path, problem)
show_open_dialog()

"""Where the fault-tree page takes its trees from."""

from functools import partial

import streamlit as st

from seta.analysis import Results, Selection
from seta.faulttree import role_model
from seta_dash.charts.tree_study import MOST_BYTES, Study, study_run, study_upload
from seta_dash.hosting.access import can_edit
from seta_dash.widgets.controls import (
    bound,
    filter_in_url,
    kept,
    pick_perturbations,
    set_filter,
    switch,
)
from seta_dash.widgets.fragments import end_page
from seta_dash.widgets.loaded_runs import cached, results_of
from seta_dash.widgets.navigation import failure, param, set_params
from seta_dash.widgets.text import empty_state
from seta_dash.widgets.uploads import kept_upload

_SOURCES = {"measured": "Measured", "roles": "Roles (placeholders)", "file": "From a file"}


def pick_source() -> str:
    """One of "measured", "roles" and "file", as far as the run allows."""
    offered = dict(_SOURCES)
    if (run := param("run")) is None:
        return "file"
    if not results_of(run).header.settings.replay:
        del offered["measured"]
    return switch("Trees", "trees", offered)


def pick_conditions(results: Results) -> Selection:
    perturbations = pick_perturbations(results)
    levels = sorted({condition.severity for condition in results.table.conditions})
    asked = filter_in_url("severity")
    results.table.conditions_where(severity=asked)  # Refuses one that the run lacks.
    chosen = [level for level in levels if level in (asked if type(asked) is tuple else [asked])]
    bound(
        st.multiselect,
        "Severities",
        key="severity",
        value=chosen,
        write=lambda value: set_filter("severity", value),
        options=levels,
        placeholder="All severities",
        label_visibility="collapsed",
        width=220,
    )
    return Selection(perturbation=perturbations, severity=chosen)


def measured_study(results: Results, chosen: Selection) -> Study:
    measure = partial(study_run, results, failure(), chosen.perturbation, chosen.severity)
    return cached(results, ("calibration", failure(), chosen), measure)


def role_study(results: Results) -> Study:
    return cached(results, "role trees", lambda: Study(role_model(results)))


def uploaded_study() -> Study:
    """Stops the page until there is a file. It stays in this browser's session only."""
    if not can_edit():
        empty_state(
            "Only an editor can open a file here, since solving one can be costly.",
            "Ask an editor, or run `seta tree FILE` on your own machine.",
        )
        end_page()
    uploads = kept_upload(
        "An architecture (.toml) or an Open-PSA fault tree (.xml)",
        type=["toml", "xml"],
        max_upload_size=MOST_BYTES // 10**6,
        key="tree:upload",
        on_change=lambda: set_params(edits=None, picked=None),
    )
    if not uploads:
        empty_state(
            "Open a file to see its fault trees. It needs no run.",
            "An architecture lists components by role, as docs/reference/fault-trees.md shows.",
        )
        end_page()
    [upload], top = uploads, ""
    if upload.name.lower().endswith(".xml"):
        hint = "The one that feeds no other"
        top = kept(
            st.text_input,
            "Top gate",
            key=f"top:{upload.file_id}",
            value="",
            placeholder=hint,
            width=300,
        )
    asked = upload.file_id, top.strip() or None
    if st.session_state.get("tree:file", [None])[0] != asked:
        st.session_state["tree:file"] = (
            asked,
            study_upload(upload.name, upload.getvalue(), asked[1]),
        )
    study: Study = st.session_state["tree:file"][1]
    return study

"""The paged grid of a selection's pairs."""

import math

import streamlit as st

from seta.analysis import Array, Results, Selection, counted
from seta_dash.hosting.access import can_edit
from seta_dash.reports import selection_archive as archive
from seta_dash.widgets.controls import bound
from seta_dash.widgets.downloads import download
from seta_dash.widgets.gallery import show_examples
from seta_dash.widgets.navigation import failure, param, set_params
from seta_dash.widgets.text import empty_state
from seta_dash.widgets.triage.caveats import note_tagged
from seta_dash.widgets.triage.filters import (
    link_params,
    show_active_filters,
    show_filters,
    show_order,
    show_outcome,
    show_view_switch,
)
from seta_dash.widgets.triage.remarks import show_tag_all

PAGE_SIZE = 12
# Any narrower, and Streamlit hides the page numbers.
PAGER_WIDTH = 380


def show_grid(results: Results, selection: Selection, pairs: Array) -> None:
    show_filters(results, selection)
    show_active_filters(results, selection)
    if param("thresholds") and not selection.thresholds:
        st.info(
            "**The moved threshold is not applied here.** What hardening or another run changes "
            "is known only at the run's own thresholds.",
            icon=":material/info:",
        )
    with st.container(horizontal=True, vertical_alignment="center"):
        show_view_switch(selection, "pairs")
        show_outcome(selection)
        st.markdown(f"**{counted(len(pairs), 'pair')}** of {len(results.table):,}", width="stretch")
        show_order()
        if can_edit():
            show_tag_all(results.header, pairs.tolist(), selection.tag)
        show_download(results, pairs.tolist(), "selection", selection)
    note_tagged(results, selection)
    if not len(pairs):
        _show_nothing(results, selection)
        return
    if selection.thresholds or selection.hardened:
        st.caption("Each pair is shown as it was observed, under the run's own thresholds.")
    pages, asked = math.ceil(len(pairs) / PAGE_SIZE), param("page") or ""
    page = min(max(int(asked), 1), pages) if asked.isdecimal() and len(asked) < 10 else 1
    shown = pairs[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    show_examples(results, shown, key="triage:grid", params=link_params(selection))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(_footnote(results), width="stretch")
        if pages > 1:
            bound(
                st.pagination,
                pages,
                key="triage:page",
                value=page,
                write=lambda chosen: set_params(page=chosen),
                width=PAGER_WIDTH,
            )


def show_download(
    results: Results, pair_ids: list[int], name: str, selection: Selection | None = None
) -> None:
    kind = failure()
    caps = (
        f" Samples stop at {archive.MOST_PAIRS} pairs, {archive.MOST_MEGABYTES} MB or "
        f"{archive.MOST_SECONDS} s; the table lists every pair."
    )
    download(
        "Download",
        lambda: archive.selection_archive(results, pair_ids, selection, kind),
        f"{results.header.path.stem}-{name}.zip",
        help="A zip of the clean and perturbed samples, with a table." + caps * (len(pair_ids) > 1),
        disabled=not pair_ids,
    )


def _footnote(results: Results) -> str:
    text = "Previews: clean on the left, perturbed on the right. Open a pair to see it exactly."
    if param("ending"):
        text = "A fault leaves the sample as it is. Open a pair to see the injected call."
    if unscored := len(results.unscored):
        text += f" Left out: {counted(unscored, 'unscored pair')}."
    return text


def _show_nothing(results: Results, selection: Selection) -> None:
    if not len(results.table):
        remedy = (
            "They appear here as they come." if results.header.is_live else "See the Runs page."
        )
        empty_state("This run has scored no pair.", remedy)
    elif results.weights and not len(
        results.table.where(selection.perturbation, selection.severity)
    ):
        empty_state("The weights leave these conditions out.", "Give them one in the sidebar.")
    elif selection == Selection():
        empty_state("No pair failed.", "Choose Passed to see them, or try harsher perturbations.")
    else:
        remedy = "Remove one." if selection.outcome == "all" else "Remove one, or choose All."
        empty_state("No pair meets these filters.", remedy)

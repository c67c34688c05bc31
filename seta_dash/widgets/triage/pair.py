"""One pair of the Triage page: its samples, its other severities, and the way to its neighbours."""

import numpy as np
import streamlit as st
from markupsafe import Markup

from seta import SetaError
from seta.analysis import (
    Array,
    PairDetail,
    Pattern,
    Results,
    Seen,
    Selection,
    across_severities,
    brief_of,
    clean_sample,
    explanation_in,
    in_stretches,
    load_pair,
    load_remarks,
    row_of,
)
from seta.store import Header
from seta_dash.hosting.access import can_edit
from seta_dash.panels.heading import heading
from seta_dash.panels.kinds import view_of
from seta_dash.panels.samples import seen_by_models
from seta_dash.panels.scene import scene
from seta_dash.widgets.controls import kept
from seta_dash.widgets.gallery import show_severities
from seta_dash.widgets.navigation import failure, page_link, set_params
from seta_dash.widgets.panel import show_panel
from seta_dash.widgets.text import escape
from seta_dash.widgets.triage.filters import PLACE, link_params
from seta_dash.widgets.triage.frame import show_scene
from seta_dash.widgets.triage.grid import PAGE_SIZE, show_download
from seta_dash.widgets.triage.remarks import show_remark_fields
from seta_dash.widgets.triage.trace import show_trace

_PAIRS_KEPT = 4


def show_pair(results: Results, selection: Selection, pairs: Array, asked: str) -> None:
    header = results.header
    pair = int(asked) if asked.isdecimal() and len(asked) < 19 else None
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        _show_steps(results, selection, pairs, pair)
        tools = st.container(width="content", horizontal=True, gap="xsmall")
    if pair is None:
        raise SetaError(f"This run has no pair '{asked:.40}'. Choose one from its list.")
    if row_of(results.table, pair) is None and row_of(results.as_stored.table, pair) is not None:
        st.caption("This pair is in no figure here: it has no weight, or its sample no label.")
        results = results.as_stored
    detail = in_stretches(load_pair(header, pair), results.suspects)
    remarks = load_remarks(header)
    if can_edit():
        with tools.popover("Tag", icon=":material/sell:", help="Tag this pair, or comment on it."):
            show_remark_fields(header, pair, remarks)
    brief = None if row_of(results.table, pair) is None else brief_of(results, pair, failure())
    if brief:
        with tools:
            show_download(results, [pair], f"pair-{pair}")
    if (selection.harmed_by or selection.helped_by) and (found := explanation_in(header.path)):
        with tools:
            page_link("triage", "In the old version", run=found.old_run, outcome="all", pair=pair)
    title = heading(detail, results, brief, *remarks.get(pair, ([], "")))
    show_panel(title, key="triage:heading", scroll_up_for=pair)

    identity = str(header.path), header.created, pair, detail.status
    clean, perturbed = _samples(identity, header, detail)
    values = clean.value, perturbed.value
    whole = view_of(*values).can_be_whole(*values) and kept(
        st.toggle, "Load every pixel", key="every pixel", value=False
    )
    drawn = _scene(identity, whole, detail, clean, perturbed)
    show_scene(drawn, detail, results.table.graph, clean, perturbed)
    if len(siblings := across_severities(results.table, pair)) > 1:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.subheader("Across severities", anchor=False)
            everything = Selection(
                outcome="all", sample=detail.sample, ending="any" if selection.ending else None
            ).to_params()
            page_link(
                "triage",
                "Every pair of this sample",
                icon=":material/grid_view:",
                order="sample",
                **everything,
            )
        show_severities(results, siblings, pair, link_params(selection))
    if detail.calls:
        show_trace(results.table, detail, values, _calls_of_group(results, selection, pair))


def _calls_of_group(results: Results, selection: Selection, pair: int) -> set[int]:
    """The clean twins of the calls that put this pair in the selection's failure group."""
    if not selection.group:
        return set()
    errors, pattern = results.own_errors.errors, Pattern.from_token(selection.group)
    return set(pattern.errors_in(results.table, errors.select(errors.pair == pair)).twin.tolist())


@st.cache_resource(max_entries=_PAIRS_KEPT, show_spinner="Loading the perturbed sample")
def _samples(identity: object, _header: Header, _detail: PairDetail) -> tuple[Seen, Seen]:
    return clean_sample(_header, _detail.sample), seen_by_models(_header, _detail.id)


@st.cache_resource(max_entries=_PAIRS_KEPT, show_spinner=False)
def _scene(
    identity: object, whole: bool, _detail: PairDetail, _clean: Seen, _perturbed: Seen
) -> Markup:
    return scene(_detail, _clean, _perturbed, whole=whole)


def _show_steps(results: Results, selection: Selection, pairs: Array, pair: int | None) -> None:
    place = next(iter(np.flatnonzero(pairs == (-1 if pair is None else pair)).tolist()), None)
    page = None if place is None or place < PAGE_SIZE else place // PAGE_SIZE + 1
    st.button(
        "All pairs",
        icon=":material/grid_view:",
        on_click=_move,
        kwargs={"page": page, "list": "pairs"},
    )
    described = ", ".join(selection.describe(results.table.graph)).removeprefix("all ")
    where = "Not among the" if place is None else f"**{place + 1:,}** of"
    st.markdown(f"{where} {len(pairs):,} {escape(described[:300])}", width="stretch")
    before, after = (-1, 0) if place is None else (place - 1, place + 1)
    for label, arrow, target in (("Previous", "Left", before), ("Next", "Right", after)):
        exists = 0 <= target < len(pairs)
        st.button(
            label,
            shortcut=arrow,
            disabled=not exists,
            on_click=_move,
            kwargs={"pair": int(pairs[target]) if exists else None},
        )


def _move(**place: int | str | None) -> None:
    set_params(**dict.fromkeys(PLACE) | place)

"""The sidebar's menu: the pages that have something to show, under the questions they answer."""

from collections.abc import Mapping, Sequence
from itertools import groupby

import streamlit as st

from seta.analysis import TRIED_FIXES
from seta.pipelines import Graph
from seta.store import Header
from seta_dash.widgets.navigation import View

_NOT_CARRIED = ("await", "like")


def offered(header: Header | None, headers: Sequence[Header], can_edit: bool) -> set[str]:
    """The names of the pages that can show something of this run, among all of the workspace."""
    # An editor needs no run to open a tree's file, or to import a run.
    names = {"runs", *(("new", "fault-tree", "share") if can_edit else ())}
    if header is None:
        return names
    if header.graph is None or not (header.scored or header.is_live):
        return names | {"attribution"}  # It says why, and follows the run.
    perturbs, settings = not header.has_only_faults, header.settings
    can_try = can_edit and settings.pipeline and not (settings.fixes or header.meta.get("sealed"))
    shows = {
        **dict.fromkeys(("triage", "fault-tree", "share"), True),
        **dict.fromkeys(("attribution", "severity", "what-if"), perturbs),
        "routing": perturbs and can_route(header.graph),
        "faults": header.has_faults,
        "fixes": can_try or TRIED_FIXES in header.meta,
        "compare": any(one.scored and one.path != header.path for one in headers),
    }
    return names | {name for name, has_something in shows.items() if has_something}


def can_route(graph: Graph) -> bool:
    """Whether its calls can depend on what its components return."""
    return bool(graph.main) or any(one.when or one.for_each for one in graph.components)


def show_menu(pages: Mapping[View, st.Page]) -> None:
    carried = {name: value for name, value in st.query_params.items() if name not in _NOT_CARRIED}
    for question, views in groupby(pages, lambda view: view.question):
        st.caption(question)
        for view in views:
            st.page_link(pages[view], query_params=carried, width="stretch")

"""A pair's aligned trace: the outline of all its calls, and a few at a time in full."""

import math
from typing import Any

import streamlit as st

from seta.analysis import PairDetail, Table, counted
from seta_dash.panels.call_order import call_order, in_order_of_time
from seta_dash.panels.calls import call_view
from seta_dash.panels.markup import joined
from seta_dash.panels.trace import calls_to_show, outline
from seta_dash.widgets.controls import switch
from seta_dash.widgets.navigation import param, set_params
from seta_dash.widgets.panel import show_panel, take_click
from seta_dash.widgets.text import escape
from seta_dash.widgets.triage.grid import PAGER_WIDTH

_CALLS_A_PAGE = 8
_ORDERS = {"component": "By component", "time": "In order of time"}


def show_trace(table: Table, detail: PairDetail, samples: tuple[Any, Any], first: set[int]) -> None:
    """The URL's `node` narrows it to a component's calls, and `call` to one call.

    The calls whose twins are in `first` come before the others.
    """
    if click := take_click("triage:outline"):
        set_params(node=click.get("node"), call=click.get("call"))
    graph, component, call = table.graph, param("node"), param("call")
    st.subheader(
        "Trace",
        anchor=False,
        help="Each clean call beside its perturbed twin. Click a component or a call to see it.",
    )
    if component is not None and component not in {one.info.name for one in detail.calls}:
        st.warning(escape(f"This pair has no call of '{component:.80}'."))
        component = None
    # An error on clean data breaks no relation, so its cause is shown beside the answer.
    cause = param("clean_error") if component is None and call is None else None
    position = {str(i): i for i in range(len(detail.calls))}.get(call or "")
    if call is not None and position is None:
        st.warning(escape(f"This pair has no call {call:.40}."))
    if not table.replayed and not detail.condition.fault:
        st.caption(
            "This run was made without replay, so own and inherited errors are not told apart."
        )
    if in_order_of_time(detail) and switch("Calls", "calls", _ORDERS) == "time":
        show_panel(call_order(detail, graph, position), key="triage:outline")
    else:
        show_panel(outline(detail, graph, component, position), key="triage:outline")

    positions = calls_to_show(detail, component) if position is None else [position]
    if cause:
        positions = [
            i for i, one in enumerate(detail.calls) if one.info.name == cause or one.info.output
        ]
    positions.sort(key=lambda i: detail.calls[i].twin_position not in first)
    violating = sum(one.differs for one in detail.calls)
    narrowed, page = component is not None or position is not None, 1
    with st.container(horizontal=True, vertical_alignment="center"):
        what = "call" if narrowed or cause or not violating else "failing call"
        of = f" of {escape(component)}" if component is not None and position is None else ""
        st.markdown(f"**{counted(len(positions), what)}{of}**", width="stretch")
        if narrowed:
            label = "Show the failing calls" if violating else "Show all calls"
            st.button(label, on_click=set_params, kwargs={"node": None, "call": None})
        if len(positions) > _CALLS_A_PAGE:
            pages = math.ceil(len(positions) / _CALLS_A_PAGE)
            page = st.pagination(
                pages, width=PAGER_WIDTH, key=f"triage:calls:{detail.id}:{component}"
            )
    shown = positions[(page - 1) * _CALLS_A_PAGE : page * _CALLS_A_PAGE]
    views = (call_view(detail.calls[i], detail, graph, samples) for i in shown)
    show_panel(joined(views), key="triage:calls")

"""The sections of the What if page that rest on replay."""

from functools import partial

import streamlit as st

from seta.analysis import Outcome, Results, Selection, counted, outcome, percent
from seta_dash.charts import what_if
from seta_dash.charts.bars import bar_figure
from seta_dash.charts.marks import CALM
from seta_dash.charts.theme import component_colours
from seta_dash.panels.glossary import HELP
from seta_dash.widgets.controls import bound, filter_in_url, set_filter
from seta_dash.widgets.linked_numbers import link_to, show_linked, show_rate
from seta_dash.widgets.loaded_runs import cached
from seta_dash.widgets.navigation import set_params
from seta_dash.widgets.text import empty_state, escape

_MOST_INTERACTIONS = 8


def show_hardening(results: Results, failure: str) -> None:
    graph = results.table.graph
    asked = {graph.index(name) for name in filter_in_url("hardened") or ()}
    hardened = [graph.names[index] for index in sorted(asked)]

    def under(names: list[str]) -> Outcome:
        return cached(
            results, ("outcome", failure, *names), lambda: outcome(results.table, failure, names)
        )

    def tick(name: str, ticked: bool) -> None:
        set_params(effect=None)
        now = filter_in_url("hardened") or ()
        set_filter("hardened", [n for n in graph.names if (ticked if n == name else n in now)])

    st.subheader("Harden components", help=HELP["hardened"], anchor=False)
    st.caption("Hardening is a perfectly robust replacement. A real one may gain more or less.")
    with st.container(horizontal=True, key="harden"):
        for name in graph.names:
            bound(
                st.checkbox,
                escape(name),
                key=f"harden:{name}",
                value=name in hardened,
                write=partial(tick, name),
            )
    before, after = under([]), under(hardened)
    now, then, net = st.columns(3)
    with now:
        show_rate("Failure rate now", what_if.remaining(before), help=HELP["failure rate"])
    with then, st.container(key="what-if-rate"):
        show_rate("With those hardened", what_if.remaining(after), help=HELP["what-if"])
    with net.container(border=True, gap="xxsmall", height="stretch"):
        meaning = "The net drop in failures; a fix can also uncover an error that was hidden."
        st.metric("Failures removed", percent(after.removes), help=meaning)
        if not hardened:
            st.caption("Tick a component above.")
        with st.container(horizontal=True, gap="xxsmall"):
            for effect, pairs in (("repaired", after.repaired), ("broken", after.broken)):
                if pairs:
                    link_to(
                        Selection(hardened=hardened, effect=effect),
                        f"{counted(pairs, 'pair')} {effect}",
                    )


def show_order(results: Results, failure: str) -> None:
    table = results.table
    meaning = "Each step is the fix that removes most of what still fails."
    st.subheader("The best order of fixes", help=meaning, anchor=False)
    floors = cached(results, "noise floors", results.floors)
    names = [n for n in table.graph.names if not (n in floors and floors[n].is_within)]
    noisy = " Components within their noise floor are left out." * (names != table.graph.names)
    st.caption(f"The failure rate after each step.{noisy}")
    colours = component_colours(table.graph)
    show_linked(
        results,
        "order",
        lambda dark: bar_figure(what_if.fix_order(table, failure, names), colours, dark=dark),
    )


def show_interactions(results: Results, failure: str) -> None:
    st.subheader("Fixes that interact", help=HELP["interaction"], anchor=False)
    marks = cached(
        results,
        ("interactions", failure),
        lambda: what_if.interaction_marks(results.table, failure, _MOST_INTERACTIONS),
    )
    if not marks:
        empty_state(
            "No two fixes interact.", "Their gains simply add up, so take them in any order."
        )
        return
    st.caption(f"The strongest. Above 0, {what_if.BOTH}; below 0, {what_if.EITHER}.")
    colours = {what_if.EITHER: CALM}
    show_linked(results, "interactions", lambda dark: bar_figure(marks, colours, dark=dark))

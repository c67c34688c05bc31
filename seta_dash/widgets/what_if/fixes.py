"""The sections of the What if page that rest on replay."""

from functools import partial

import streamlit as st

from seta.analysis import (
    Outcome,
    Results,
    Selection,
    Suspect,
    components_of,
    counted,
    holding,
    outcome,
    percent,
)
from seta_dash.charts import what_if
from seta_dash.charts.bars import bar_figure
from seta_dash.charts.blame import blame_colours
from seta_dash.charts.marks import CALM
from seta_dash.panels.glossary import HELP
from seta_dash.widgets.blame import note_floor, note_stretches
from seta_dash.widgets.controls import bound, filter_in_url, set_filter
from seta_dash.widgets.linked_numbers import link_to, show_linked, show_rate
from seta_dash.widgets.loaded_runs import cached
from seta_dash.widgets.navigation import set_params
from seta_dash.widgets.text import empty_state, escape

_MOST_INTERACTIONS = 8


def show_hardening(results: Results, failure: str) -> None:
    graph, among = results.table.graph, results.suspects

    def asked() -> list[Suspect]:
        indices = sorted(map(graph.index, filter_in_url("hardened") or ()))
        return holding(among, (graph.names[index] for index in indices))

    chosen = asked()
    hardened = components_of(chosen)

    def under(names: tuple[str, ...]) -> Outcome:
        return cached(
            results, ("outcome", failure, *names), lambda: outcome(results.table, failure, names)
        )

    def tick(which: Suspect, ticked: bool) -> None:
        set_params(effect=None)
        now = (one for one in among if (ticked if one == which else one in asked()))
        set_filter("hardened", components_of(now))

    st.subheader("Harden components", help=HELP["hardened"], anchor=False)
    st.caption("Hardening is a perfectly robust replacement. A real one may gain more or less.")
    with st.container(horizontal=True, key="harden"):
        for one in among:
            bound(
                st.checkbox,
                escape(one.name),
                key=f"harden:{one.name}",
                value=one in chosen,
                write=partial(tick, one),
            )
    note_stretches(results)
    note_floor(results, failure)
    before, after = under(()), under(hardened)
    now, then, net = st.columns(3)
    with now:
        show_rate("Failure rate now", what_if.remaining(before), help=HELP["failure rate"])
    with then, st.container(key="what-if-rate"):
        show_rate("With those hardened", what_if.remaining(after), help=HELP["what-if"])
    with net.container(border=True, gap="xxsmall", height="stretch"):
        meaning = "The net drop in failures; a fix can also uncover an error that was hidden."
        above = ", above the floor" * results.table.has_noise_floor
        st.metric(f"Failures removed{above}", percent(after.removes), help=meaning)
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
    names = results.rivals
    noisy = " Components within their noise floor are left out." * (
        len(names) < len(table.graph.names)
    )
    noisy += " A gain that may be chance is left out." * table.has_noise_floor
    st.caption(f"The failure rate after each step.{noisy}")
    colours = blame_colours(table.graph, results.suspects)
    show_linked(
        results,
        "order",
        lambda dark: bar_figure(what_if.fix_order(table, failure, names), colours, dark=dark),
    )


def show_interactions(results: Results, failure: str) -> None:
    st.subheader("Fixes that interact", help=HELP["interaction"], anchor=False)
    if results.table.has_noise_floor:
        empty_state(
            "Interactions would be mixed with chance.", "Tick two components to see their gain."
        )
        return
    marks = cached(
        results,
        ("interactions", failure),
        lambda: what_if.interaction_marks(results.table, failure, _MOST_INTERACTIONS),
    )
    table = results.table
    if not marks and table.worlds.sampled[table.game].any():
        empty_state("No interaction was measured.", "That takes pairs that were replayed in full.")
        return
    if not marks:
        empty_state(
            "No two fixes interact.", "Their gains simply add up, so take them in any order."
        )
        return
    st.caption(f"The strongest. Above 0, {what_if.BOTH}; below 0, {what_if.EITHER}.")
    colours = {what_if.EITHER: CALM}
    show_linked(results, "interactions", lambda dark: bar_figure(marks, colours, dark=dark))

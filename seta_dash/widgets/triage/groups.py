"""The first view of Triage: the ways in which components fail, each a click from its pairs."""

import weakref
from dataclasses import replace

import pandas as pd
import streamlit as st

from seta.analysis import FailureGroups, Group, Results, Selection, counted, percent, with_interval
from seta_dash.charts.confusions import confusion_figure
from seta_dash.reports.groups import groups_note
from seta_dash.widgets.controls import kept
from seta_dash.widgets.gallery import show_examples
from seta_dash.widgets.linked_numbers import link_to, show_linked
from seta_dash.widgets.loaded_runs import cached
from seta_dash.widgets.navigation import failure, go
from seta_dash.widgets.tables import show_text_table
from seta_dash.widgets.text import empty_state, escape
from seta_dash.widgets.triage.filters import show_filters, show_view_switch

_IN_FULL = 4
_SHARE_HELP = "The answers in which this error occurred, and its component has a causal share."


def groups_of(results: Results, selection: Selection) -> FailureGroups:
    def find() -> FailureGroups:
        table = results.table.where(selection.perturbation, selection.severity)
        # The cache lets go of a run only if nothing in it holds on to that run.
        return FailureGroups(weakref.proxy(results), failure(), table, selection.component)

    return cached(results, ("groups", repr(selection), failure()), find)


def show_groups(results: Results, selection: Selection) -> None:
    """`selection` has only the filters that groups take."""
    found = groups_of(results, selection)
    show_filters(results, selection, for_groups=True)
    with st.container(horizontal=True, vertical_alignment="center"):
        show_view_switch(selection, "groups")
        failed = counted(int(found.table.failed(failure()).sum()), "failed pair")
        st.markdown(f"**{counted(len(found.groups), 'group')}** in {failed}", width="stretch")
    if not found.groups:
        empty_state("No own error meets these filters.", "Remove one, or choose Pairs.")
        return
    st.caption(escape(" ".join([groups_note(found), *found.notes])))
    for place, group in enumerate(found.groups[:_IN_FULL]):
        _show_group(results, found, group, _pairs_of(group, selection), place)
    if len(found.groups) > _IN_FULL:
        _show_all(found, selection)
    if found.confusions:
        _show_confusions(results, found, selection)


def _pairs_of(group: Group, within: Selection) -> Selection:
    return replace(within, group=group.pattern.token)


def _show_group(
    results: Results, found: FailureGroups, group: Group, pairs: Selection, place: int
) -> None:
    with st.container(border=True, gap="xsmall", key=f"group-{place}"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.subheader(escape(group.pattern.title), anchor=False, width="stretch")
            link_to(pairs, counted(len(group.rows), "pair"), order="mildest")
        figures = f"In {percent(group.rate.value)} of pairs, on "
        figures += f"{counted(found.samples(group), 'sample')}."
        if found.has_turned_answers:
            figures = f"**{percent(group.share.value)} of the {found.answers}.** {figures}"
        if where := str(found.concentration(group)):
            figures += f" Concentrates {escape(where)}."
        st.markdown(figures, help=_SHARE_HELP if found.has_turned_answers else None)
        params = pairs.to_params() | {"order": "mildest"}
        show_examples(results, found.examples(group), key=f"group:{place}", params=params)


def _show_all(found: FailureGroups, selection: Selection) -> None:
    st.subheader("All groups", anchor=False)
    share = f"Of the {found.answers}"
    frame = pd.DataFrame(
        {
            "Group": one.pattern.title,
            "Pairs": f"{len(one.rows):,}",
            "Of all pairs": percent(one.rate.value),
            share: with_interval(one.share) if found.has_turned_answers else "",
        }
        for one in found.groups
    )
    if click := show_text_table(frame, key="groups", helps={share: _SHARE_HELP}):
        go("triage", **_pairs_of(found.groups[click[0]], selection).to_params(), order="mildest")


def _show_confusions(results: Results, found: FailureGroups, selection: Selection) -> None:
    st.subheader("Confusion matrix", anchor=False)
    by_name = {one.component: one for one in reversed(found.confusions)}
    names = list(dict.fromkeys(one.component for one in found.confusions))
    name = names[0]
    if len(names) > 1:
        name = kept(
            st.selectbox, "Labels of", key="confusions", value=name, options=names, width=300
        )
    shown = by_name[name]
    note = f"Pairs with an own error of {name}. Each row is a clean label, and each column what "
    note += "it became." + f" Left out: {counted(shown.others, 'rarer label')}." * bool(
        shown.others
    )
    st.caption(escape(note))
    show_linked(
        results,
        "confusions",
        lambda dark: confusion_figure(shown, selection, dark=dark),
        (name, repr(selection)),
    )

"""The filters of the Triage page. The URL holds them; the controls only mirror it."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import streamlit as st

from seta import SetaError
from seta.analysis import (
    EVENTS,
    FILTERS,
    OUTCOMES,
    Array,
    Results,
    Selection,
    load_remarks,
    ordered,
    samples_by_label,
)
from seta.pair_filters import relation_names, selected_rows
from seta.store import condition_of
from seta_dash.panels.glossary import HELP
from seta_dash.widgets.controls import bound, filter_in_url
from seta_dash.widgets.fragments import end_page
from seta_dash.widgets.loaded_runs import cached
from seta_dash.widgets.navigation import address, failure, param, set_params
from seta_dash.widgets.text import escape, show_error

# What says where the reader is within a selection.
PLACE = ("page", "pair", "node", "call", "frame")
_ORIGINS = {"own": "own error", "inherited": "inherited", "alone": "with all else hardened"}
_ORDERS = {"worst": "Worst first", "mildest": "Mildest first", "sample": "By sample"}
_MOST_LABELS = 500
_OF_GROUPS = ("component", "perturbation", "severity")


def pairs_in_view(results: Results) -> Results:
    """Those with an injected fault, if the URL asks for one or the run has no others.

    The levels that a search added are in view only if the URL names one, a pair or a tag.
    """
    header, pair = results.header, param("pair") or ""
    opened = condition_of(int(pair)) if pair.isdecimal() and len(pair) < 19 else None
    faults = {one.id for one in header.conditions if one.fault}
    if not param("ending") and (opened in faults or header.has_only_faults):
        set_params(ending="any")
    if param("ending"):
        return results.as_stored.with_faults
    if param("tag") or any(one.id == opened for one in header.added_levels):
        results = results.with_added_levels
    # `selected_pairs` says what is wrong with a filter.
    with suppress(SetaError):
        results = results.showing(filter_in_url("perturbation"), filter_in_url("severity"))
    # These name pairs one by one, whether or not the weights or the labels count them.
    return results.as_stored if param("tag") or param("sample") else results.under(failure())


def asks_for_groups(selection: Selection) -> bool:
    """With no `list`, an address with filters is a link to some pairs."""
    if param("list") == "groups":
        return selection.to_params().keys() <= set(_OF_GROUPS)
    return not any(map(param, (*FILTERS, "list", "order", "page")))


def show_view_switch(selection: Selection, shown: str) -> None:
    def switch_to(view: str) -> None:
        others = [name for name in FILTERS if name not in _OF_GROUPS and view == "groups"]
        set_params(**dict.fromkeys((*others, *PLACE, "order")), list=view)

    if not selection.ending:
        bound(
            st.segmented_control,
            "View",
            key="triage:list",
            value=shown,
            write=switch_to,
            options=("groups", "pairs"),
            format_func=str.capitalize,
            required=True,
            label_visibility="collapsed",
        )


def selected_pairs(results: Results) -> tuple[Selection, Array]:
    """The URL's filters and their pairs' ids, in order. Stops the page if they are wrong."""
    order = param("order") or "worst"
    try:
        selection = Selection.from_params({"outcome": _usual_outcome(param("tag"))} | address())

        def compute() -> Array:
            rows = selected_rows(selection, results, failure())
            return results.table.ids[ordered(results.table, rows, failure(), order)]

        # Tags and another run can change while these results stand.
        if selection.tag or selection.baseline:
            return selection, compute()
        return selection, cached(results, ("triage", repr(selection), failure(), order), compute)
    except SetaError as error:
        show_error(f"This link's filters do not fit this run. {error}")
        st.button("Clear the filters", type="primary", on_click=_replace, args=(Selection(), None))
        end_page()


def link_params(selection: Selection) -> dict[str, str]:
    """What a link needs to list the same pairs in the same order."""
    order = param("order")
    return _params(selection) | ({"order": order} if order else {})


def show_filters(results: Results, selection: Selection, *, for_groups: bool = False) -> None:
    table, params = results.table, selection.to_params()
    labels = cached(results, "triage labels", lambda: samples_by_label(results.samples))
    commonest = sorted(labels, key=lambda text: -len(labels[text]))[:_MOST_LABELS]
    tags = {tag for tags, _ in load_remarks(results.header).values() for tag in tags}
    relations = relation_names(table, selection.component)
    choices = {
        "component": _plain(table.graph.names),
        "relation": {name: EVENTS.get(name, name) for name in relations},
        "origin": (_ORIGINS if table.replayed else {}) | {"first": "first violation"},
        "perturbation": {
            Selection(perturbation=c.perturbation).to_params()["perturbation"]: c.perturbation
            for c in table.conditions
        },
        "severity": _plain(sorted({c.severity for c in table.conditions})),
        "label": {text: text[:80] for text in sorted(commonest)},
        "tag": _plain(sorted(tags)),
    }
    if selection.ending:
        del choices["origin"], choices["perturbation"]
        choices = {"fault": _plain(list(results.fault_pairs.faults))} | choices
    hints = HELP | {
        "fault": "What was injected, and at which component.",
        "component": "Pairs on which this component is out of spec.",
        "label": "The label that the sample came with.",
        "tag": "A tag that someone gave the pair.",
    }
    offered = [name for name, options in choices.items() if options or name in params]
    if for_groups:
        offered, hints["component"] = list(_OF_GROUPS), "The groups of this component."
    widths = [
        4 if name in ("fault", "component", "relation", "perturbation") else 3 for name in offered
    ]
    for name, column in zip(offered, st.columns(widths, gap="xsmall"), strict=True):
        with column:
            _show_choice(name, choices[name], params.get(name), hints[name], for_groups)


def show_outcome(selection: Selection) -> None:
    if selection.ending:
        bound(
            st.segmented_control,
            "Ending",
            options=("silent", "flagged", "tolerated", "any"),
            format_func=str.capitalize,
            required=True,
            label_visibility="collapsed",
            **_filter("ending", selection.ending),
        )
        return
    bound(
        st.segmented_control,
        "Outcome",
        options=OUTCOMES,
        format_func=str.capitalize,
        required=True,
        disabled=bool(selection.effect or selection.change),
        label_visibility="collapsed",
        **_filter("outcome", selection.outcome, default=_usual_outcome(selection.tag)),
    )


def show_order() -> None:
    bound(
        st.selectbox,
        "Order",
        options=_ORDERS,
        format_func=_ORDERS.__getitem__,
        label_visibility="collapsed",
        width=140,
        **_filter("order", param("order") or "worst", default="worst"),
    )


def show_active_filters(results: Results, selection: Selection) -> None:
    """Each as a button that removes it."""
    phrases = selection.phrases(results.table.graph)
    del phrases["outcome"]
    if results.header.has_only_faults:
        phrases.pop("ending", None)
    if not phrases:
        return
    with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
        for name, phrase in phrases.items():
            st.button(
                escape(phrase[:200]),
                key=f"triage:drop:{name}",
                icon=":material/close:",
                icon_position="right",
                on_click=_replace,
                args=(selection.without(name), param("order")),
            )
        if len(phrases) > 1:
            cleared = Selection(), param("order")
            st.button("Clear all", type="tertiary", on_click=_replace, args=cleared)


def _usual_outcome(tag: str | None) -> str:
    """A tag is on a pair, whether or not that failed."""
    return "all" if tag else "failed"


def _params(selection: Selection) -> dict[str, str]:
    return selection.to_params() | ({"outcome": selection.outcome} if selection.tag else {})


def _plain(values: list[str] | list[float]) -> dict[str, str]:
    return {str(value): str(value) for value in values}


def _show_choice(
    name: str, options: Mapping[str, str], chosen: str | None, hint: str, for_groups: bool
) -> None:
    # A link may ask for what the list lacks, such as two severities.
    options = {**({chosen: chosen} if chosen else {}), **options}
    bound(
        st.selectbox,
        name.capitalize(),
        options=options,
        clearable=True,
        format_func=options.__getitem__,
        placeholder="Any",
        help=hint,
        **_filter(name, chosen, view="groups" if for_groups else "pairs"),
    )


def _filter(
    name: str, shown: str | None, default: str | None = None, view: str = "pairs"
) -> dict[str, Any]:
    def apply(value: str | None) -> None:
        # Relations belong to a component.
        stale = (*PLACE, "relation") if name == "component" and value else PLACE
        set_params(
            **dict.fromkeys(stale) | {"list": view, name: None if value == default else value}
        )

    return {"key": f"triage:{name}", "value": shown, "write": apply}


def _replace(selection: Selection, order: str | None) -> None:
    place = dict.fromkeys((*FILTERS, *PLACE)) | {"order": order, "list": "pairs"}
    set_params(**place | _params(selection))

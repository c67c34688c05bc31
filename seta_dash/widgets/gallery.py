"""Pairs as cards that open in Triage. What is stored shows at once; the rest follows."""

import time
from collections.abc import Callable, Iterable, Mapping

import streamlit as st
from markupsafe import Markup

from seta import SetaError
from seta.analysis import (
    Brief,
    Pattern,
    Results,
    Selection,
    brief_of,
    clean_sample,
    is_stored,
    load_pair,
    load_remarks,
)
from seta.store import Header
from seta_dash.panels.cards import Preview, card, preview_of, severity_tile
from seta_dash.panels.markup import tag
from seta_dash.panels.samples import seen_by_models
from seta_dash.widgets.fragments import fragment
from seta_dash.widgets.navigation import failure, go, link
from seta_dash.widgets.panel import show_panel, take_click

# How long one draw may spend on previews before it shows what it has.
_SECONDS = 0.3
_PREVIEWS_KEPT = 400


def show_examples(
    results: Results,
    pair_ids: Iterable[int],
    *,
    key: str,
    params: Mapping[str, str] | None = None,
) -> None:
    """A click opens that pair in Triage, with `params` such as a `Selection`'s."""
    remarks, graph = load_remarks(results.header), results.table.graph
    asked = Selection.from_params(params or {})
    focus = Pattern.from_token(asked.group).component if asked.group else asked.component

    def draw(brief: Brief, preview: Preview | None, href: str) -> Markup:
        tags, comment = remarks.get(brief.id, ([], ""))
        return card(brief, graph, preview, href=href, tags=tags, comment=comment, focus=focus)

    _show(results, [int(pair) for pair in pair_ids], key, dict(params or {}), "grid", draw)


def show_severities(
    results: Results, pair_ids: Iterable[int], chosen: int, params: Mapping[str, str]
) -> None:
    def draw(brief: Brief, preview: Preview | None, href: str) -> Markup:
        return severity_tile(brief, preview, href, chosen=brief.id == chosen)

    _show(results, [int(pair) for pair in pair_ids], "severities", dict(params), "strip", draw)


@fragment()
def _show(
    results: Results,
    pairs: list[int],
    key: str,
    params: dict[str, str],
    layout: str,
    draw: Callable[[Brief, Preview | None, str], Markup],
) -> None:
    click = take_click(key)
    if "pair" in click:
        go("triage", **params | {"pair": click["pair"]})
    previews = _previews(results.header, pairs, exact=layout == "strip", patient="more" in click)
    cards = [
        draw(
            brief_of(results, pair, failure()),
            previews.get(pair),
            link("triage", **params | {"pair": pair}),
        )
        for pair in pairs
    ]
    show_panel(tag("div", layout, cards), key=key)


def _previews(
    header: Header, pairs: list[int], *, exact: bool, patient: bool
) -> dict[int, Preview]:
    """As many as there is time for. Only a `patient` call makes a perturbed sample again."""
    deadline, found = time.monotonic() + _SECONDS, {}
    for pair in pairs:
        slot = _slot(str(header.path), header.created, pair, exact)
        if (
            not slot
            and time.monotonic() < deadline
            and (patient or is_stored(header, pair) or header.settings.private)
        ):
            slot.append(_preview(header, pair, exact))
        if slot:
            found[pair] = slot[0]
    return found


@st.cache_resource(max_entries=_PREVIEWS_KEPT, show_spinner=False)
def _slot(path: str, created: float, pair: int, exact: bool) -> list[Preview]:
    """Empty until it is filled. A scored pair never changes, so it outlives a run's revisions."""
    return []


def _preview(header: Header, pair: int, exact: bool) -> Preview:
    try:
        detail = load_pair(header, pair)
        clean = clean_sample(header, detail.sample)
        return preview_of(detail, clean, seen_by_models(header, pair), exact=exact)
    except SetaError as error:
        return Preview(Markup(), Markup(), str(error))

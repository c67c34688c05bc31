"""Numbers on a page. A click on any of them opens its pairs in Triage."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any
from urllib.parse import parse_qsl

import pandas as pd
import streamlit as st

from seta.analysis import Results, Selection, counted
from seta_dash.charts.marks import Mark
from seta_dash.widgets.figures import is_dark, show_chart
from seta_dash.widgets.fragments import end_page
from seta_dash.widgets.loaded_runs import cached
from seta_dash.widgets.navigation import failure, go, page_link
from seta_dash.widgets.tables import show_text_table
from seta_dash.widgets.text import empty_state


def show_linked(
    results: Results, key: str, draw: Callable[[bool], Any], *inputs: Hashable, **params: str
) -> None:
    """`draw(dark)` makes the figure from only the run, `failure()` and `inputs`.

    `params` join its links.
    """
    dark = is_dark()
    figure = cached(results, ("figure", key, failure(), dark, inputs), lambda: draw(dark))
    _follow(show_chart(figure, key=key), **params)


def show_rate(
    title: str, mark: Mark, *, help: str, change: str | None = None, **params: str
) -> None:
    """A headline rate. `title` is Markdown, and `params` join its link."""
    with st.container(border=True, gap="xxsmall"):
        st.metric(title, mark.label, change, delta_color="inverse", help=help)
        with st.container(
            horizontal=True,
            vertical_alignment="center",
            gap="xxsmall",
            horizontal_alignment="distribute",
        ):
            if mark.interval:
                st.caption(f"95% interval {mark.span}", width="content")
            if mark.selection:
                link_to(mark.selection, counted(mark.pairs, "pair"), **params)


def link_to(selection: Selection, label: str, **params: str) -> None:
    """`label` is Markdown."""
    page_link(
        "triage",
        f":primary[{label}]",
        icon=":material/photo_library:",
        **_listing(selection),
        **params,
    )


def show_cell_table(
    marks: Sequence[Mark], heading: str, *, key: str, helps: dict[str, str] | None = None
) -> None:
    """A row for each place and a column for each series. The download has unrounded figures."""
    cells = {(mark.at, mark.series): mark for mark in marks}
    shown: dict[str | float, dict[str, Any]] = {}
    saved: dict[str | float, dict[str, Any]] = {}
    for (row, column), mark in cells.items():
        shown.setdefault(row, {heading: row})[column] = mark.label + " *" * mark.low_confidence
        saved.setdefault(row, {heading: row})[column] = mark.value
        if mark.interval:
            shown[row][column] += f"  ({mark.span})"
            saved[row] |= dict(zip((f"{column} low", f"{column} high"), mark.interval, strict=True))
        if mark.low_confidence:
            saved[row]["Low confidence"] = True
    frame = pd.DataFrame(list(shown.values())).fillna("")
    if click := show_text_table(
        frame, key=key, download=pd.DataFrame(list(saved.values())), helps=helps
    ):
        row, column = list(shown)[click[0]], frame.columns[click[1]]
        first = next(mark for mark in marks if mark.at == row)
        _follow(cells.get((row, column), first).link)


def note_weighting(results: Results) -> None:
    if results.table.weight.min() < results.table.weight.max():
        st.caption(
            "Rates here are **weighted**, while counts of pairs and items are raw.",
            help="A sample that was drawn more often, to reach a rare component, weighs less. "
            "The sidebar's weights count too.",
        )


def counted_part(results: Results, perturbations: Sequence[str] = ()) -> str:
    """What to add to a claim that nothing happened, if some of these pairs are left out."""
    whole = results.as_stored.table.where(perturbations or None)
    shown = results.table.where(perturbations or None)
    if len(shown) == len(whole):
        return ""
    return f" in the {len(shown):,} of {counted(len(whole), 'pair')} that count here"


def lacks_pairs(results: Results, perturbations: Any = None, severities: Any = None) -> bool:
    """Whether no pair under these conditions counts. It then says why."""
    chosen = perturbations or None, severities or None
    if len(results.table.where(*chosen)):
        return False
    stored = results.as_stored
    if not len(stored.table.where(*chosen)):
        empty_state("No pair has been scored under these conditions.", "Choose others, or wait.")
    elif len(stored.weighted(results.weights).table.where(*chosen)):
        empty_state(
            "No pair under these conditions has a label to judge it by.",
            "Choose another definition of failure in the sidebar.",
        )
    else:
        empty_state(
            "The weights leave these conditions out, so none of their pairs counts here.",
            "Give them a weight in the sidebar, or choose others.",
        )
    return True


def stop_if_empty(results: Results) -> None:
    if len(results.table):
        return
    if results.header.has_only_faults:
        empty_state("This run has only injected faults.", "This page is about perturbations.")
        page_link("faults", ":primary[See the faults]", icon=":material/bolt:")
    elif len(results.as_stored.table):
        lacks_pairs(results)
    elif results.header.is_live:
        empty_state("No pair has been scored yet.", "The charts appear as soon as one is.")
    else:
        empty_state("This run scored no pair.", "The Attribution page says why.")
    end_page()


def lacks_replay(results: Results, what: str) -> bool:
    """Says so, if it does. `what` is plural."""
    if not results.table.replayed:
        empty_state(f"{what} need replay.", "This run had it off. Repeat the run with replay on.")
    return not results.table.replayed


def _follow(link: str | None, **params: str) -> None:
    if link:
        go("triage", **_listing(Selection.from_params(dict(parse_qsl(link)))), **params)


def _listing(selection: Selection) -> dict[str, str]:
    """With no filter, Triage would open on the groups."""
    return selection.to_params() or {"list": "pairs"}

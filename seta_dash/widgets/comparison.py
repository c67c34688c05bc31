"""The parts of the Compare page."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from seta.analysis import (
    HELD_BACK_CHOICES,
    Candidates,
    Comparison,
    Results,
    Selection,
    Shift,
    listed,
    percent,
    points,
)
from seta.store import Header, list_runs
from seta_dash.charts import changes as charts
from seta_dash.charts.bars import bar_figure
from seta_dash.charts.candidates import candidates_figure
from seta_dash.charts.marks import NEUTRAL, Mark, series_of
from seta_dash.charts.theme import component_colours
from seta_dash.reports import changes, limits
from seta_dash.reports.contents import Sheet
from seta_dash.widgets.controls import bound, kept
from seta_dash.widgets.figures import is_dark, show_chart
from seta_dash.widgets.fragments import end_page
from seta_dash.widgets.linked_numbers import link_to, show_linked
from seta_dash.widgets.navigation import failure, page_link, param, set_params
from seta_dash.widgets.run_facts import run_titles
from seta_dash.widgets.tables import show_text_table
from seta_dash.widgets.text import empty_state, escape

_ANSWER_FIRST = "answer"
_JUDGED_BY = {
    _ANSWER_FIRST: "The answer, then components",
    "any": "Any component",
    "output": "Changed answers",
    "wrong": "Answers turned wrong",
}
_SAMPLES = {
    "unexported": "Not exported for training",
    "held-back": "The held-back half",
    "all": "All: nothing was trained",
}


def choose_baseline(header: Header) -> str | None:
    """The URL's `against`; else the most alike earlier run of this pipeline, the latest first."""
    others = _others(header)
    titles, asked = run_titles(others), param("against")
    if not others:
        return None
    chosen: str | None = asked
    if asked is None:
        earlier = [one for one in others if one.created < header.created and _akin(header, one)]
        best = min(earlier, key=lambda one: _unlikeness(header, one), default=None)
        chosen = best.path.stem if best else None
        set_params(against=chosen)
    elif asked not in titles:
        st.warning(escape(f"There is no other run '{asked}' with results here. Choose one."))
        chosen = None
    bound(
        st.selectbox,
        f"Compare **{escape(header.name)}** (after) with (before)",
        key="against",
        value=chosen,
        write=lambda run: set_params(against=run),
        options=titles,
        format_func=titles.__getitem__,
        width=480,
    )
    if chosen is None:
        if asked is None:
            empty_state(
                "No run of this pipeline is older than this one.",
                "Choose a later run in the sidebar, or repeat this one after a change.",
            )
        end_page()
    if next(one for one in others if one.path.stem == chosen).created > header.created:
        st.warning("The run taken as *before* is the newer one, so a fix reads as a regression.")
        page_link(
            "compare",
            "Swap them",
            icon=":material/swap_horiz:",
            run=chosen,
            against=header.path.stem,
        )
    return chosen


def choose_candidates(header: Header, baseline: str) -> list[str]:
    """The URL's `also`: further fixes, to set beside this run."""
    titles = run_titles([one for one in _others(header) if one.path.stem != baseline])
    asked = list(dict.fromkeys(filter(None, (param("also") or "").split("/"))))
    if gone := [run for run in asked if run not in (*titles, baseline, header.path.stem)]:
        st.warning(escape(f"There is no run {listed(gone, 'or')} with results here."))
    chosen = [run for run in asked if run in titles]
    if titles:
        bound(
            st.multiselect,
            "Other candidates",
            key="also",
            value=chosen,
            write=lambda runs: set_params(also="/".join(runs) or None),
            options=titles,
            format_func=titles.__getitem__,
            placeholder="Add other fixes, to choose between them",
            width=480,
        )
    return chosen


def choose_definition(results: Results) -> str | None:
    """The URL's `by`, as the `failure` of a comparison. Without it, it judges as the gate does."""
    options = [one for one in _JUDGED_BY if one in (_ANSWER_FIRST, *results.table.failures)]
    # The other two definitions are written into every link, whether or not anybody chose them.
    asked = param("by", "wrong" if failure() == "wrong" else None)
    chosen = asked if asked in options else _ANSWER_FIRST
    bound(
        st.selectbox,
        "Judge by",
        key="by",
        value=chosen,
        write=lambda definition: set_params(by=definition),
        options=options,
        format_func=_JUDGED_BY.__getitem__,
        width=260,
    )
    return None if chosen == _ANSWER_FIRST else chosen


def choose_samples() -> bool | None:
    """The URL's `samples`, as the `held_back` of a comparison."""
    bound(
        st.selectbox,
        "On the samples",
        key="samples",
        value=_among() or "unexported",
        write=lambda samples: set_params(samples=samples),
        options=_SAMPLES,
        format_func=_SAMPLES.__getitem__,
        width=240,
    )
    return HELD_BACK_CHOICES.get(_among() or "")


def _among() -> str | None:
    return param("samples") if param("samples") in HELD_BACK_CHOICES else None


def _others(header: Header) -> list[Header]:
    headers = list_runs(header.path.parent)[0]
    return [
        one for one in headers if one.path.name != header.path.name and one.graph and one.scored
    ]


def _akin(header: Header, other: Header) -> bool:
    """A fix may be a pipeline of another name, with the same components."""
    assert header.graph and other.graph
    return header.graph.name == other.graph.name or {*header.graph.names} == {*other.graph.names}


def _unlikeness(header: Header, other: Header) -> tuple[bool, ...]:
    names = [one.graph and one.graph.name for one in (header, other)]
    return (
        names[0] != names[1],
        header.settings.seed != other.settings.seed,
        header.planned != other.planned,
    )


def show_side_by_side(found: Candidates) -> None:
    if found.standings:
        st.subheader("Side by side", anchor=False)
        show_chart(candidates_figure(found, dark=is_dark()), key="candidates", clickable=False)
        _show_sheet(changes.side_by_side(found), "side-by-side")


def show_verdict(comparison: Comparison) -> None:
    mixed = any(shift.is_regression for shift in comparison.perturbations.values())
    mixed = mixed or any(change.direction > 0 for change in comparison.moved.values())
    mixed = mixed or (comparison.verdict == "unclear" and bool(comparison.reason))
    box = {"better": st.success, "worse": st.error, "unclear": st.info}.get(comparison.verdict)
    box = st.warning if box is None or (mixed and comparison.verdict != "worse") else box
    reasons = [f"- {escape(caveat.text)}" for caveat in comparison.caveats if caveat.blocks]
    title = f"**{escape(comparison.name)}** against **{escape(comparison.baseline)}**"
    box("\n".join([title, "", escape(comparison.headline), *reasons]))
    for caveat in comparison.caveats:
        # The top of the page has the weights already.
        if not caveat.blocks and caveat.check != "weights":
            st.caption(escape(caveat.text))


def link_to_details(run: str, baseline: str) -> None:
    """To one of several candidates on its own."""
    page_link(
        "compare",
        ":primary[Its details]",
        icon=":material/compare_arrows:",
        run=run,
        against=baseline,
        also=None,
        by=param("by"),
        samples=_among(),
    )


def show_totals(overall: Shift, definition: str, baseline: str) -> None:
    rate, fixed, broken = st.columns([1.4, 1, 1], border=True)
    rate.metric(changes.RATES[definition], f"{percent(overall.before)} → {percent(overall.after)}")
    rate.caption(f"{points(overall.difference)}, over {overall.pairs:,} pairs")
    for column, title, change, count in (
        (fixed, "Pairs fixed", "fixed", overall.fixed),
        (broken, "Pairs newly broken", "broken", overall.broken),
    ):
        with column:
            st.metric(title, f"{count:,}")
            if count:
                selection = Selection(baseline=baseline, change=change, among=_among())
                link_to(selection, "See them in Triage", failure=definition)


def show_perturbations(results: Results, comparison: Comparison, baseline: str) -> None:
    st.subheader("By perturbation", anchor=False)
    _show_sheet(changes.failure_rates(comparison), "failure-rates")
    marks = charts.changed_pairs(comparison, baseline, _among())
    if not any(mark.pairs for mark in marks):
        return
    for column, (title, some) in zip(st.columns(2), series_of(marks).items(), strict=True):
        with column:
            st.caption(f"**Pairs {title}.** Click a bar for its examples.")
            draw = partial(_counts_figure, some, marks)
            show_linked(results, title.replace(" ", "-"), draw, *marks, failure=comparison.failure)


def _counts_figure(marks: list[Mark], scale: list[Mark], dark: bool) -> Any:
    return bar_figure(marks, charts.COLOURS, scale=scale, dark=dark)


def show_limits(comparison: Comparison) -> None:
    if comparison.limits:
        st.subheader("Limits", anchor=False)
        _show_sheet(limits.changes(comparison.limits, comparison.failure), "limit-changes")


def show_components(results: Results, comparison: Comparison) -> None:
    if not (measures := changes.measures(comparison)):
        return
    st.subheader("By component", anchor=False)
    measure = kept(
        st.segmented_control,
        "Measure",
        key="measure",
        options=measures,
        format_func=changes.MEASURES.__getitem__,
        value=measures[0],
        required=True,
        label_visibility="collapsed",
    )
    table, chart = st.columns([1.3, 1])
    with table:
        _show_sheet(changes.by_component(comparison, measure), "component-changes")
    if marks := charts.before_and_after(comparison, measure, measure not in changes.FRACTIONS):
        with chart:
            colours = component_colours(results.table.graph)
            for name, stretch in comparison.stretches.items():
                colours = colours | {name: colours.get(stretch.components[0], NEUTRAL)}
            figure = bar_figure(marks, colours, shades=charts.SHADES, dark=is_dark())
            show_chart(figure, key="before-and-after", clickable=False)


def _show_sheet(sheet: Sheet, key: str) -> None:
    st.caption(escape(sheet.note))
    frame = pd.DataFrame(list(sheet.rows), columns=list(sheet.columns))
    show_text_table(frame, key=key, clickable=False)

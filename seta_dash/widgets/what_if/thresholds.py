"""Moving thresholds, and scoring the stored values again."""

from functools import partial

import streamlit as st

from seta.analysis import Results
from seta_dash.charts import what_if
from seta_dash.charts.bars import bar_figure
from seta_dash.charts.marks import Mark
from seta_dash.charts.theme import component_colours
from seta_dash.hosting import actions
from seta_dash.hosting.access import can_edit
from seta_dash.panels.glossary import HELP
from seta_dash.widgets.clicks import once
from seta_dash.widgets.controls import bound, filter_in_url, set_filter
from seta_dash.widgets.linked_numbers import show_linked, show_rate
from seta_dash.widgets.loaded_runs import cached
from seta_dash.widgets.navigation import ADVISED, go
from seta_dash.widgets.text import empty_state, errors_shown, escape


def show_thresholds(results: Results, failure: str) -> None:
    table = results.table
    st.subheader("Move a threshold", help=HELP["relation"], anchor=False)
    dials = cached(results, "dials", lambda: what_if.dials(table))
    if not dials:
        empty_state(
            "No relation of this run has a threshold that would change a verdict.",
            "Measured relations, such as detections() or levenshtein(), can be moved here.",
        )
        return
    moved: dict[int, float] = filter_in_url("thresholds") or {}

    def marks_under(thresholds: dict[int, float]) -> list[Mark]:
        key = "rescored", failure, *thresholds.items()
        return cached(results, key, lambda: what_if.rescored_marks(table, failure, thresholds))

    def move(dial: what_if.Dial, value: float) -> None:
        others = dict(filter_in_url("thresholds") or {})
        others.pop(dial.column, None)
        set_filter(
            "thresholds",
            others | ({dial.column: value} if value != dial.criterion.threshold else {}),
        )

    (rate_before, *before), (rate, *after) = marks_under({}), marks_under(moved)
    st.caption(
        "Scored again from the stored values, with no model run. "
        "Missing, extra and raised calls, routes and the matching of boxes stay as they were."
    )
    controls, chart = st.columns(2, gap="medium")
    with controls, st.container(key="dials"):
        for dial in dials:
            criterion = dial.criterion
            value = moved.get(dial.column, float(criterion.threshold))
            bound_word = "at least" if criterion.at_least else "at most"
            bound(
                st.select_slider,
                f"**{escape(dial.component)}**: {escape(criterion.name)}, {bound_word} "
                f":gray[(the run used {criterion.threshold:g})]",
                key=f"dial:{dial.column}",
                value=value,
                write=partial(move, dial),
                options=sorted({*map(float, dial.stops), value}),
                format_func="{:g}".format,
            )
        st.button(
            "Reset thresholds", disabled=not moved, on_click=set_filter, args=("thresholds", None)
        )
    with chart:
        points = 100 * (rate.value - rate_before.value)
        change = f"{points:+.1f} points, from {rate_before.label}" if points else None
        with st.container(key="rescored-rate"):
            show_rate(
                "Failure rate at these thresholds", rate, help=HELP["failure rate"], change=change
            )
        if rate.pairs:
            st.markdown("**α at these thresholds**", help=HELP["alpha"])
            colours = component_colours(table.graph)
            show_linked(
                results,
                "rescored",
                lambda dark: bar_figure(after, colours, scale=before, dark=dark),
                *moved.items(),
            )
            if any(mark.low_confidence for mark in after):
                st.caption("\\* Low confidence.", help=HELP["low confidence"])
    if moved:
        with controls:
            _offer_run(results, moved)


def _offer_run(results: Results, moved: dict[int, float]) -> None:
    header, criteria = results.header, results.table.graph.criteria
    can_run = can_edit() and header.settings.pipeline and not header.meta.get("sealed")
    remedy = "" if can_run else " To get them for these, edit the relations and run again."
    st.info(
        "Causal shares, what-if figures and the recommendation belong to the original "
        f"thresholds.{remedy}",
        icon=":material/info:",
    )
    if not can_run:
        return
    clicked = st.button(
        "Get shares and advice for these",
        key="once-thresholds",
        type="primary",
        icon=":material/cached:",
    )
    if header.keeps_calls:
        st.caption("Starts a run that reuses this one's calls.", help=HELP["reuse"])
    else:
        st.caption("Starts a run that makes every call again, as this one kept none for reuse.")
    if clicked:
        thresholds = [(criteria[at][0], criteria[at][1].name, to) for at, to in moved.items()]
        start = partial(
            actions.repeat, header.path, reuse=header.keeps_calls, thresholds=thresholds
        )
        with errors_shown():
            path = once(f"thresholds {header.path} {thresholds}", start)
            go("runs", run=path.stem, against=header.path.stem, failure=ADVISED)

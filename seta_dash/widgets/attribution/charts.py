"""The charts of the Attribution page."""

from dataclasses import replace
from typing import Any

import streamlit as st

from seta.analysis import Measure, Results, counted, listed, negative_shares
from seta_dash.charts import attribution
from seta_dash.charts.bars import bar_figure
from seta_dash.charts.blame import NOISE_FLOOR, UNEXPLAINED, blame_colours, by_box
from seta_dash.charts.grids import heat_figure
from seta_dash.charts.marks import Mark
from seta_dash.charts.measures import PIPELINE, by_component, by_perturbation
from seta_dash.charts.pipeline import arrows_note, pipeline_figure
from seta_dash.charts.theme import component_colours
from seta_dash.panels.glossary import HELP
from seta_dash.reports.contents import clean_errors_note
from seta_dash.widgets.blame import note_floor, note_origins, note_stretches
from seta_dash.widgets.controls import switch
from seta_dash.widgets.linked_numbers import lacks_replay, show_cell_table, show_linked
from seta_dash.widgets.loaded_runs import cached
from seta_dash.widgets.text import empty_state, escape

_TITLES: dict[Measure, str] = {
    "per pair": "out of spec",
    "own": "by itself",
    "alpha": "α",
    "share": "share",
}
_COLUMN_HELP = {
    "Activations": HELP["activation"],
    "Violations": HELP["violation"],
    "FC": HELP["fc"],
    "α": HELP["alpha"],
    "Share": HELP["share"],
    "Fixed alone": HELP["fixed alone"],
}
_TRAVEL = (
    "Of the pairs where a component is out of spec and its reader is called, the reader inherits "
    "an error (passed on), stays in spec (masked), or else fails by itself."
)
_FATES = {
    attribution.PASSED_ON: "is passed on to its reader",
    attribution.MASKED: "leaves its reader in spec",
}
_MOST_BARS = 12


def overall(results: Results, failure: str, measure: Measure) -> list[Mark]:
    return cached(
        results,
        ("overall", failure, measure),
        lambda: by_component(results.table, failure, measure, _TITLES[measure]),
    )


def show_blame(results: Results, failure: str) -> None:
    table, colours = results.table, blame_colours(results.table.graph, results.suspects)
    alphas = overall(results, failure, "alpha")
    shares = overall(results, failure, "share") if table.replayed else []
    left, right = st.columns(2, gap="medium")
    with left:
        st.subheader("Who causes failures: causal share", help=HELP["share"], anchor=False)
        if not lacks_replay(results, "Causal shares"):
            show_linked(
                results, "share", lambda dark: bar_figure(shares, colours, scale=alphas, dark=dark)
            )
            note_stretches(results)
            note_floor(results, failure)
    with right:
        st.subheader("Who is out of spec in them: α", help=HELP["alpha"], anchor=False)
        show_linked(
            results, "alpha", lambda dark: bar_figure(alphas, colours, scale=shares, dark=dark)
        )
        if unjudged := [info.name for info in table.graph.components if not info.judged]:
            st.caption(f"Without relations, so with no α: {escape(listed(unjudged))}.")
    thin = any(mark.low_confidence for mark in alphas)
    st.caption(
        "Whiskers are 95% intervals. Click any bar, box or cell to see its pairs."
        + " \\* Hatched bars are low confidence." * thin,
        help=HELP["low confidence" if thin else "interval"],
    )
    if any(mark.value < 0 for mark in shares):
        for sentence in negative_shares(table, failure):
            st.info(escape(sentence), icon=":material/swap_vert:")


def show_graph(results: Results, failure: str) -> None:
    table = results.table
    measure: Measure = "share" if table.replayed else "alpha"
    blame = by_box(overall(results, failure, measure), results.suspects)
    fates = cached(results, "edges", lambda: attribution.edge_fates(table))
    st.subheader("How errors travel", help=_TRAVEL, anchor=False)
    caption = f"The deeper a box's red, the larger its {_TITLES[measure]}."
    fate = attribution.PASSED_ON
    if fates:
        fate = switch("Edges", "edges", {name: name.capitalize() for name in _FATES})
        caption += f" A circle says how often an error upstream {_FATES[fate]}."
        caption += " Without replay, a reader's own failure counts as passed on." * (
            not table.replayed
        )
    st.caption(f"{caption} {arrows_note(table.graph)}")
    edges = {ends: m for ends, marks in fates.items() for m in marks if m.series == fate}
    show_linked(
        results,
        "graph",
        lambda dark: pipeline_figure(table.graph, blame=blame, edges=edges, dark=dark),
        fate,
    )


def show_scores(results: Results, failure: str) -> None:
    table = results.table
    st.subheader("Failure contributions", help=HELP["fc"], anchor=False)
    cells = cached(results, ("cells", failure), lambda: attribution.score_cells(table, failure))
    alphas = overall(results, failure, "alpha")
    shares = overall(results, failure, "share") if table.replayed else []
    shares = [replace(mark, series="Share") for mark in shares if mark.at != NOISE_FLOOR]
    marks = [*cells, *alphas, *shares]
    marks.sort(key=lambda mark: list(_COLUMN_HELP).index(mark.series))
    show_cell_table(marks, "Component", key="scores", helps=_COLUMN_HELP)
    note_floor(results, failure)


def show_heat_map(results: Results, failure: str) -> None:
    table = results.table
    st.subheader("Under which perturbation", help=HELP["perturbation"], anchor=False)
    titles: dict[Measure, str] = {"per pair": "Out of spec", "alpha": "α"}
    if table.replayed:
        titles |= {"share": "Causal share", "own": "Own failure rate"}
    measure = switch("Heat map of", "heat", titles)
    marks = cached(
        results, ("heat", failure, measure), lambda: by_perturbation(table, failure, measure)
    )
    if not marks:
        empty_state("Nothing failed, so there is nothing to share out.", "Try higher severities.")
        return
    stretches = [one.name for one in results.suspects if one.is_stretch]
    order = [PIPELINE, *stretches, *table.graph.names, UNEXPLAINED]
    show_linked(results, "heat", lambda dark: heat_figure(marks, order, dark=dark), measure)


def show_breakages(results: Results, failure: str) -> None:
    table = results.table
    if not table.failed(failure).any():
        empty_state("No pair failed.", "Try more samples or higher severities.")
        return
    left, right = st.columns(2, gap="medium")
    with left:
        st.subheader("Which relation broke", help=HELP["relation"], anchor=False)
        marks = cached(
            results, ("relations", failure), lambda: attribution.broken_relations(table, failure)
        )
        _show_ranked(results, marks, "relations", "Relation")
    with right:
        st.subheader("What is enough to fail: cut sets", help=HELP["cut set"], anchor=False)
        if not lacks_replay(results, "Cut sets"):
            marks = cached(
                results, ("cut sets", failure), lambda: attribution.cut_set_marks(table, failure)
            )
            _show_ranked(results, marks, "cut-sets", "Cut set")


def show_rates(results: Results, failure: str) -> None:
    table = results.table
    rates = [
        *overall(results, failure, "per pair"),
        *(overall(results, failure, "own") if table.replayed else ()),
        *cached(results, "floors", lambda: attribution.floor_marks(results)),
    ]
    accuracy = cached(results, "accuracy", lambda: attribution.accuracy_marks(table))
    columns = st.columns(2 if accuracy else 1, gap="medium")
    with columns[0]:
        title = "Own failure rates" if table.replayed else "Violation rates"
        st.subheader(
            title, help=HELP["own failure rate" if table.replayed else "violation"], anchor=False
        )
        floor = " A noise floor is how often clean runs disagree." * any(
            mark.selection is None for mark in rates
        )
        st.caption(f"Of all pairs.{floor}")
        note_origins(results)
        _show_grouped(
            results,
            rates,
            "rates",
            {"out of spec": 0.4, "by itself": 1, "noise floor": 0.15},
        )
    if accuracy:
        with columns[1]:
            meaning = "The fraction of calls that the samples' labels call right."
            st.subheader("True accuracy", help=meaning, anchor=False)
            st.caption("Against the labels. A click shows the pairs with a wrong call.")
            _show_grouped(results, accuracy, "accuracy", {"clean": 0.4, "perturbed": 1})


def show_clean_errors(results: Results, failure: str) -> None:
    errors = results.clean_errors
    assert errors
    st.subheader("Who causes errors on clean data", help=HELP["clean errors"], anchor=False)
    st.caption(escape(clean_errors_note(errors)))
    if not errors.wrong.any():
        return
    if not errors.causes:
        empty_state(
            "Their causes need right outputs, and replay.",
            "Give truth= to the components whose right output you know, and run again.",
        )
        return
    marks, colours = attribution.clean_error_marks(errors), component_colours(results.table.graph)
    show_linked(results, "clean-errors", lambda dark: bar_figure(marks, colours, dark=dark))


def _show_grouped(results: Results, marks: list[Mark], key: str, shades: dict[str, float]) -> None:
    colours = component_colours(results.table.graph)
    plain = [replace(mark, low_confidence=False) for mark in marks]
    show_linked(results, key, lambda dark: bar_figure(plain, colours, shades=shades, dark=dark))


def _show_ranked(results: Results, marks: list[Mark], key: str, heading: str) -> None:
    if not marks:
        empty_state("None was measured.", "No failed pair was replayed in full.")
        return
    st.caption("Of failed pairs. One pair can have several.")
    colours = blame_colours(results.table.graph, results.suspects)

    def draw(dark: bool) -> Any:
        return bar_figure(marks[:_MOST_BARS], colours, dark=dark)

    show_linked(results, key, draw)
    if len(marks) > _MOST_BARS:
        with st.expander(f"All {counted(len(marks), heading.lower())}"):
            cells = [replace(mark, series="Of failed pairs") for mark in marks]
            show_cell_table(cells, heading, key=f"all-{key}")

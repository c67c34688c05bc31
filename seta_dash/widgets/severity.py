"""The limits and the charts of the Severity page."""

from contextlib import suppress
from functools import partial
from typing import Any

import streamlit as st

from seta.analysis import Limit, Measure, Results, checked_rate, limits_of, listed
from seta_dash.charts import measures
from seta_dash.charts.bars import stack_figure
from seta_dash.charts.blame import blame_colours
from seta_dash.charts.grids import Guides, curve_figure, heat_figure
from seta_dash.charts.marks import Mark
from seta_dash.charts.severity import severity_figure, strengths
from seta_dash.charts.theme import component_colours
from seta_dash.panels.glossary import HELP
from seta_dash.reports import limits as wording
from seta_dash.widgets.blame import note_stretches
from seta_dash.widgets.controls import bound, pick_percentage, pick_perturbations, switch
from seta_dash.widgets.linked_numbers import (
    counted_part,
    lacks_pairs,
    lacks_replay,
    show_cell_table,
    show_linked,
)
from seta_dash.widgets.loaded_runs import cached
from seta_dash.widgets.navigation import param, set_params
from seta_dash.widgets.text import empty_state, escape

_LIMITS_SHOWN = 6
_UNITS: dict[Measure, str] = {"per pair": "Per pair", "per call": "Per call"}
_UNIT_NOTES = {
    "per pair": "The fraction of all pairs on which it is out of spec, by severity.",
    "per call": "The fraction of its calls that are out of spec, however seldom it is called.",
}


def show_limits(results: Results, failure: str) -> list[Limit]:
    st.subheader("Limits", anchor=False)
    max_rate, judged = _pick_rate(results), wording.failure_of_limits(failure)
    limits = cached(
        results.as_stored,
        ("limits", judged, max_rate),
        lambda: limits_of(results, max_rate, judged),
    )
    lines = [f"- {escape(line)}" for line in wording.lines(limits)]
    st.markdown("\n".join(lines[:_LIMITS_SHOWN]))
    if rest := lines[_LIMITS_SHOWN:]:
        st.expander(f"{len(rest)} more").markdown("\n".join(rest))
    st.caption(escape(wording.note(results, limits, failure)))
    return limits


def _pick_rate(results: Results) -> float:
    """The URL's `within`, in percent."""
    percent = 100 * checked_rate(results, None)
    with suppress(ValueError):
        percent = asked if 0 < (asked := float(param("within") or "")) < 100 else percent
    bound(
        st.number_input,
        "Failure rate to stay within, in percent",
        key="within",
        value=round(percent, 10),
        write=lambda value: set_params(within=f"{value:g}"),
        min_value=min(percent, 0.1),
        max_value=max(percent, 99.0),
        step=1.0,
        format="%g",
        width=280,
    )
    return round(percent / 100, 12)


def show_pipeline(results: Results, failure: str, limits: list[Limit]) -> None:
    st.subheader("The pipeline's failure rate", help=HELP["failure rate"], anchor=False)
    st.caption(
        "Severity runs along each panel, with any strength in bold. Bands are 95% intervals, and "
        "the final answer holds where it is blue. Click a point for its pairs."
    )
    if not all(one.has_severity for one in results.table.conditions):
        st.caption("Recorded samples have no severity. They stand at 1, and join no other's curve.")
    draw = partial(severity_figure, results, failure, limits)
    show_linked(results, "system-curves", draw, limits[0].max_rate)


def show_failure_rates(results: Results, failure: str) -> None:
    st.caption("The pipeline's failure rate, with its 95% interval.")
    system = measures.pipeline_curves(_curves(results, failure, "per pair"))
    show_cell_table(measures.tabulated(system), "Perturbation", key="failure-rates")


def show_components(results: Results, failure: str) -> None:
    with st.container(horizontal=True):
        chosen, unit = pick_perturbations(results), switch("Rate", "unit", _UNITS)
    if lacks_pairs(results, chosen):
        return
    st.caption(_UNIT_NOTES[unit])
    marks, colours = _pooled(results, failure, unit, chosen), component_colours(results.table.graph)
    # Pooled perturbations have no one unit.
    names = chosen or {one.perturbation for one in results.table.conditions}
    strength = strengths(results).get(min(names)) if len(names) == 1 else None
    guides = dict.fromkeys(colours, Guides(strength))
    if marks:
        show_linked(
            results,
            "component-curves",
            lambda dark: curve_figure(marks, colours, guides, dark=dark),
            chosen,
            unit,
        )
    else:
        empty_state("No component was judged under these perturbations.", "Choose others.")
    if unjudged := [info.name for info in results.table.graph.components if not info.judged]:
        st.caption(f"Without relations, so with no curve: {escape(listed(unjudged))}.")


def show_shares(results: Results, failure: str) -> None:
    chosen = pick_perturbations(results)
    if lacks_pairs(results, chosen):
        return
    colours = blame_colours(results.table.graph, results.suspects)

    def show(measure: Measure) -> None:
        if marks := _pooled(results, failure, measure, chosen):
            show_linked(results, f"{measure}-parts", lambda _: stack_figure(marks, colours), chosen)
        else:
            empty_state(
                f"Nothing failed{counted_part(results, chosen) or ' here'}.",
                "Choose other perturbations, or higher severities.",
            )

    left, right = st.columns(2, gap="medium")
    with left:
        st.subheader("Causal share by severity", help=HELP["share"], anchor=False)
        if not lacks_replay(results, "Causal shares"):
            show("share")
            note_stretches(results)
            if results.table.has_noise_floor:
                st.caption(
                    "Shares divide the failures above the noise floor. A column is empty where "
                    "they are not surely above it.",
                    help=HELP["noise floor"],
                )
    with right:
        st.subheader("α by severity", help=HELP["alpha"], anchor=False)
        show("alpha")
    if any(mark.low_confidence for mark in _pooled(results, failure, "alpha", chosen)):
        st.caption("\\* Low confidence at this severity.", help=HELP["low confidence"])


def show_crossings(results: Results, failure: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        level, unit = pick_percentage("Rate to reach", "level", 25), switch("Rate", "unit", _UNITS)
    st.caption(
        f"The first tested severity at which the rate {unit} reaches {level}%. A dash is never"
        f"{counted_part(results)}."
    )

    def draw(dark: bool) -> Any:
        marks = measures.crossings(_curves(results, failure, unit), level / 100)
        order = [measures.PIPELINE, *results.table.graph.names]
        return heat_figure(marks, order, heat=measures.earliness, dark=dark)

    if any(_curves(results, failure, unit).values()):
        show_linked(results, "crossings", draw, unit, level)


def _curves(results: Results, failure: str, measure: Measure) -> dict[str, list[Mark]]:
    key = "curves", failure, measure
    return cached(results, key, lambda: measures.by_condition(results.table, failure, measure))


def _pooled(
    results: Results, failure: str, measure: Measure, chosen: tuple[str, ...]
) -> list[Mark]:
    marks = cached(
        results,
        ("pooled", failure, measure, chosen),
        lambda: measures.by_severity(results.table, failure, measure, chosen),
    )
    return [mark for mark in marks if mark.series != measures.PIPELINE]

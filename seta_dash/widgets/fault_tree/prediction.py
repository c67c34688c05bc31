"""A measured tree held against its run: the prediction, and the cut sets."""

import math
from typing import Any

import streamlit as st

from seta.analysis import Results, Selection
from seta.faulttree import Calibration
from seta_dash.charts.attribution import fixed_alone_marks
from seta_dash.charts.bars import bar_figure
from seta_dash.charts.blame import blame_colours
from seta_dash.charts.fault_tree import (
    check_figure,
    checks,
    cut_set_figure,
    cut_set_marks,
    verdict_of,
)
from seta_dash.charts.marks import Mark, within
from seta_dash.widgets.linked_numbers import show_linked, show_rate
from seta_dash.widgets.loaded_runs import cached
from seta_dash.widgets.navigation import failure
from seta_dash.widgets.text import escape

_CUT_SETS = 8


def show_prediction(results: Results, calibration: Calibration, chosen: Selection) -> None:
    found = calibration.prediction()
    st.subheader("Predicted beside observed", anchor=False)
    predicted, observed, ratio = st.columns(3)
    with predicted:
        span = found.predicted_low, found.predicted_high
        show_rate(
            "Predicted failure rate",
            Mark("", "", found.predicted, 0, None, span, text=f"{found.predicted:.1%}"),
            help="The tree solved in each condition with independent components, then averaged.",
        )
    with observed:
        span = found.observed_low, found.observed_high
        show_rate(
            "Observed failure rate",
            Mark("", "", found.observed, found.failed, chosen, span, text=f"{found.observed:.1%}"),
            help="The fraction of pairs that failed in the run.",
        )
    with ratio:
        is_known = math.isfinite(found.ratio)
        ends = (found.ratio_low, found.ratio_high) if is_known else None
        show_rate(
            "Observed ÷ predicted",
            Mark("", "", found.ratio, 0, None, ends, is_rate=False, text="" if is_known else "–"),
            help="1 is what independent components would give.",
        )
    by_condition = cached(results, ("checks", failure(), chosen), lambda: checks(calibration))
    first, *rest = map(escape, verdict_of(calibration, by_condition))
    say = st.warning if found.differs else st.info
    say("\n- ".join([f"**{first}**", *rest]), icon=":material/balance:")
    if len(by_condition) > 1:
        show_linked(results, "checks", lambda dark: check_figure(by_condition, dark=dark), chosen)
        st.caption(
            "Small numbers are severities; click a point for its failed pairs. The tree's rates "
            "come from this same run, so the prediction is no forecast for other data."
        )


def show_measured_importance(results: Results, chosen: Selection) -> None:
    def draw(dark: bool) -> Any:
        filters = {"perturbation": chosen.perturbation, "severity": chosen.severity}
        marks = fixed_alone_marks(results.table.where(**filters), failure(), results.suspects)
        ranked = sorted((within(mark, **filters) for mark in marks), key=lambda mark: -mark.value)
        return bar_figure(ranked, blame_colours(results.table.graph, results.suspects), dark=dark)

    above = " above the noise floor" * results.table.has_noise_floor
    st.caption(
        f"**By component**, for any class and without your edits: the share of the failures{above} "
        "that hardening it alone removes in replay. Click a bar for those pairs."
    )
    show_linked(results, "fixed-alone", draw, chosen)


def show_measured_cut_sets(results: Results, calibration: Calibration, chosen: Selection) -> None:
    marks = cached(
        results,
        ("cut sets", failure(), chosen),
        lambda: cut_set_marks(calibration, chosen, _CUT_SETS, results.suspects),
    )
    st.caption(
        "**By component**, for any class and without your edits: the share of pairs on which these "
        "components, and no fewer, are enough to fail. Click a measured bar for its pairs."
    )
    if marks:
        show_linked(results, "cut-sets", lambda dark: cut_set_figure(marks, dark=dark), chosen)

"""Which change broke it, on the Compare page."""

import pandas as pd
import streamlit as st

from seta.analysis import Effect, ExplainedChange, Results, Selection, explanation_in, signed
from seta_dash.charts.bars import bar_figure
from seta_dash.charts.marks import ALARM, CALM, NEUTRAL, Mark
from seta_dash.reports.explained import effects_of, effects_sheet, explain_command
from seta_dash.widgets.linked_numbers import show_linked
from seta_dash.widgets.navigation import go
from seta_dash.widgets.tables import show_text_table
from seta_dash.widgets.text import escape

_COLOURS = {"harms": ALARM, "helps": CALM, "no clear effect": NEUTRAL}


def show_explanation(baseline: Results, results: Results, is_worse: bool) -> None:
    """What `seta explain` found between these runs; or else, after a regression, its command."""
    found = explanation_in(results.header.path)
    if found and found.old_run == baseline.header.path.stem:
        st.subheader("Which change broke it?", anchor=False)
        st.markdown(escape(found.headline))
        _show_effects(results, found)
        for note in found.notes:
            st.caption(escape(note))
    elif is_worse:
        with st.expander("Which change broke it?"):
            st.caption("This runs mixes of the two versions, and gives a link back to this page.")
            st.code(explain_command(baseline.header, results.header), "shell", wrap_lines=True)


def _show_effects(results: Results, found: ExplainedChange) -> None:
    sheet, (table, chart) = effects_sheet(found), st.columns([1.3, 1])
    with table:
        frame = pd.DataFrame(list(sheet.rows), columns=list(sheet.columns))
        if click := show_text_table(frame, key="effects"):
            row, column = click
            is_help = column == len(sheet.columns) - 1
            go("triage", **_behind(effects_of(found)[row], is_help).to_params())
        st.caption(escape(f"{sheet.note} Click a figure for its pairs."))
    if marks := [_mark(change) for change in found.changes]:
        with chart:
            show_linked(
                results,
                "effects-chart",
                lambda dark: bar_figure(marks, _COLOURS, dark=dark),
                *marks,
            )


def _behind(change: Effect, is_help: bool) -> Selection:
    return Selection(helped_by=change.name) if is_help else Selection(harmed_by=change.name)


def _mark(change: Effect) -> Mark:
    effect, is_help = change.effect, change.effect.value > 0
    return Mark(
        "harms" if effect.high < 0 else "helps" if effect.low > 0 else "no clear effect",
        change.name,
        effect.value,
        len(change.helped if is_help else change.harmed),
        _behind(change, is_help),
        (effect.low, effect.high),
        text=f"{signed(100 * effect.value, 1)} points",
    )

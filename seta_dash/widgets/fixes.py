"""The Fixes page: starting the trials, following them, and what they found."""

from pathlib import Path

import pandas as pd
import streamlit as st

from seta.analysis import Results, Trial, TriedFixes, has_asked_a_model, tools_caution
from seta.execution import attempt_on
from seta.store import Header, list_runs
from seta_dash.charts.fixes import fixes_figure
from seta_dash.hosting import actions
from seta_dash.hosting.access import Role, role
from seta_dash.reports.fixes import fixes_sheet
from seta_dash.widgets.figures import is_dark, show_chart
from seta_dash.widgets.fragments import fragment
from seta_dash.widgets.loaded_runs import default_advice
from seta_dash.widgets.navigation import go, page_link
from seta_dash.widgets.progress import POLL_SECONDS, show_progress
from seta_dash.widgets.tables import show_text_table
from seta_dash.widgets.text import empty_state, errors_shown, escape

_EXAMPLE = """@pipeline.fix("{}")
def my_fix(...):  # the parameters of the component
    ..."""


def show_start(results: Results, again: bool) -> None:
    header = results.header
    if header.settings.fixes:
        empty_state("This run has a fix in place.", "Open the run that it came from.")
        return
    if not again:
        st.markdown(
            "Runs the pipeline with each of its own fixes, and with the built-in cleaners that "
            "suit its samples. Each repeats only the calls that it changes. The best is chosen on "
            "one half of the samples, and confirmed on the other. To add a fix of your own:"
        )
        st.code(_EXAMPLE.format(_part_to_fix(results)))
        if header.settings.parts is not None:
            st.caption(
                "This run is of a bare function, so that needs Python: `pipeline` is what "
                "`seta.discover` returns. Stub its tools there too."
            )
    if caution := _real_effects(header):
        st.warning(escape(caution), icon=":material/warning:")
    if header.settings.pipeline is None:
        st.caption("This run was made in Python. Call `seta.try_fixes(pipeline, reuse=run)` there.")
    elif role() is not Role.EDITOR:
        st.caption("A viewer cannot start the trials.")
    elif st.button(
        "Try the fixes again" if again else "Start the trials",
        type="secondary" if again else "primary",
        icon=":material/science:",
        disabled=header.is_live,
    ):
        with errors_shown():
            actions.try_fixes(header.path)
            st.rerun()


def _part_to_fix(results: Results) -> str:
    leaders = default_advice(results).leaders
    return (*leaders, *results.table.graph.names)[0]


def _real_effects(header: Header) -> str:
    """What the trials will pay for, send or save. Empty if this run did none of that."""
    paying = "Each trial is a run of its own, which calls the models' services again."
    tools = tools_caution(header.graph, "This run's stubs stay in place.") if header.graph else ""
    return " ".join(filter(None, [paying * has_asked_a_model(header), tools]))


@fragment(every=POLL_SECONDS)
def follow(header: Header) -> None:
    attempt = attempt_on(header.path)
    if not attempt.is_live:
        st.rerun()
    runs = list_runs(header.path.parent)[0]
    current = next((one for one in runs if one.is_live and one.name == attempt.run), None)
    if current is None:
        st.progress(0.0, "Preparing the next run. Runs take turns.")
        return
    show_progress(current, f"{escape(current.name)}: ")
    if role() is Role.EDITOR and st.button("Cancel"):
        actions.cancel(current.path)


def show_result(tried: TriedFixes) -> None:
    baseline, *trials = tried.trials
    with st.container(border=True, key="fix-to-ship", gap="xsmall"):
        st.subheader(escape(tried.headline), anchor=False)
        st.markdown("\n".join(f"- {escape(note)}" for note in tried.notes))
        for best in (one for one in trials if one.fixes == tried.best):
            label = ":primary[Compare it with the baseline]"
            page_link("compare", label, icon=":material/compare_arrows:", **_versus(best, baseline))
    show_chart(fixes_figure(tried, dark=is_dark()), key="fixes-chart", clickable=False)
    sheet = fixes_sheet(tried)
    clicked = show_text_table(
        pd.DataFrame(list(sheet.rows), columns=list(sheet.columns)), key="fixes"
    )
    st.caption(f"{escape(sheet.note)} Click a fix to compare it with the baseline.")
    if clicked and clicked[0]:
        go("compare", **_versus(tried.trials[clicked[0]], baseline))


def _versus(trial: Trial, baseline: Trial) -> dict[str, str]:
    return {"run": Path(trial.run).stem, "against": Path(baseline.run).stem, "samples": "held-back"}

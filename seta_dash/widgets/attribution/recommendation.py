"""The top of the Attribution page: what to fix, and how far to trust the run."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from seta.analysis import Advice, Results, Selection, counted, holding, listed, order_of_fixes
from seta.store import SET_ASIDE, condition_of, sample_of
from seta_dash.charts.attribution import failure_rate
from seta_dash.hosting.access import Role, role
from seta_dash.panels.glossary import HELP
from seta_dash.reports.contents import usage
from seta_dash.widgets.advice import show_follow_up, show_silent_faults
from seta_dash.widgets.linked_numbers import link_to, show_rate
from seta_dash.widgets.loaded_runs import cached, default_advice
from seta_dash.widgets.menu import offered
from seta_dash.widgets.navigation import page_link
from seta_dash.widgets.tables import show_table, show_text_table
from seta_dash.widgets.text import escape, without_flags

_RATES = {
    "any": (
        "Any relation broke",
        "The fraction of pairs with any component out of spec.",
    ),
    "output": ("The final answer changed", "The fraction of pairs with an output out of spec."),
    "wrong": ("A right answer turned wrong", "The fraction of the pairs that have a label."),
}
_WARNINGS_SHOWN = 3


def show_recommendation(results: Results, failure: str) -> None:
    table = results.table
    advice = default_advice(results)
    if advice.failure != failure:
        advice = cached(results, ("advice", failure), lambda: results.advice(failure))
    with st.container(border=True, key="recommendation", gap="xsmall"):
        show_silent_faults(advice, results.header.path.stem)
        st.caption("RECOMMENDATION")
        st.header(escape(advice.headline), anchor=False)
        show_follow_up(advice)
        with st.container(horizontal=True):
            _show_next_steps(results.under(failure), failure, advice)
    for kind, column in zip(table.failures, st.columns(len(table.failures)), strict=True):
        title, meaning = _RATES[kind]
        mark = cached(results, ("rate", kind), partial(failure_rate, table, kind))
        with column:
            show_rate(title, mark, help=meaning, failure=kind)
    with st.container(horizontal=True, vertical_alignment="center"):
        link_to(Selection(outcome="all"), f"All {counted(len(table), 'pair')}")
        size = f"From {counted(len(table.sample_starts), 'sample')}"
        if table.is_weighted:
            meaning = "Samples that reach rare components were drawn more often, and weigh less."
            st.caption(f"{size}, weighted", help=meaning, width="content")
        else:
            st.caption(size)


def _show_next_steps(results: Results, failure: str, advice: Advice) -> None:
    fix = advice.leaders[:1]
    if advice.leaders[1:] and results.table.replayed:
        # They are one set or stretch, or equal choices of which any one shows the same pairs.
        steps = cached(
            results,
            ("first fix", failure),
            lambda: order_of_fixes(results.table, failure, advice.leaders),
        )
        fix = steps[0] if steps else advice.leaders
    if fix and results.table.replayed:
        repaired = Selection(hardened=fix, effect="repaired")
        named = listed([one.name for one in holding(results.suspects, fix)])
        link_to(repaired, f"Pairs that hardening {escape(named)} repairs")
        hardened = repaired.to_params()["hardened"]
        page_link("what-if", ":primary[Harden others]", icon=":material/build:", hardened=hardened)
    elif fix:
        first = Selection(component=fix[0], origin="first")
        link_to(first, f"Pairs where {escape(fix[0])} differs first")
    pages = offered(results.header, (), can_edit=role() is Role.EDITOR)
    if results.table.failed(failure).any() and "fixes" in pages:
        page_link("fixes", ":primary[**Try fixes**]", icon=":material/science:")


def show_health(results: Results, failure: str) -> None:
    findings = cached(results, ("health", failure), lambda: results.health(failure))
    # A live run's progress is at the top of the page already.
    findings = [f for f in findings if not (f.check == "incomplete" and results.header.is_live)]
    lines = [
        f"**{escape(finding.seen)}** {escape(without_flags(finding.remedy))}"
        for finding in findings
    ]
    if not lines:
        return
    with st.container(key="health", gap="xsmall"):
        for line in lines[:_WARNINGS_SHOWN]:
            st.warning(line, icon=":material/warning:")
        if more := lines[_WARNINGS_SHOWN:]:
            with st.expander(counted(len(more), "more warning"), icon=":material/warning:"):
                st.markdown("\n".join(f"- {line}" for line in more))


def show_usage(results: Results) -> None:
    """What the run's calls to models cost, and which tools really ran."""
    if sheet := usage(results.header):
        with st.expander("Real calls, tokens and cost", icon=":material/payments:"):
            frame = pd.DataFrame(list(sheet.rows), columns=list(sheet.columns))
            show_text_table(frame, key="usage", clickable=False)
            st.caption(escape(sheet.note))


def show_left_out(results: Results) -> None:
    """Notes on the data, and what is in no figure."""
    samples, conditions = results.samples, results.table.conditions
    if notes := results.header.meta.get("notes"):
        with st.expander(f"{counted(len(notes), 'note')} on the data", icon=":material/info:"):
            st.markdown("\n".join(f"- {escape(note)}" for note in notes))
    if aside := [one for one in samples.values() if one.status == SET_ASIDE]:
        with st.expander(f"{counted(len(aside), 'sample')} set aside", icon=":material/block:"):
            rows = [{"Sample": one.name, "Reason": one.reason} for one in aside]
            _show_reasons(rows, [one.traceback for one in aside], "set aside")
    # A resumed run may have added conditions since its table was read.
    if unscored := [u for u in results.unscored if condition_of(u.pair) < len(conditions)]:
        with st.expander(counted(len(unscored), "unscored pair"), icon=":material/block:"):
            rows = [
                {
                    "Sample": samples[sample_of(one.pair)].name,
                    "Perturbation": conditions[condition_of(one.pair)].perturbation,
                    "Severity": conditions[condition_of(one.pair)].severity,
                    "Status": one.status,
                    "Reason": one.reason,
                }
                for one in unscored
            ]
            _show_reasons(rows, [one.traceback for one in unscored], "unscored")


def _show_reasons(rows: list[dict[str, Any]], tracebacks: Sequence[str], term: str) -> None:
    key = term.replace(" ", "-")
    st.caption(f"{HELP[term]} Click a row for its whole reason and traceback.")
    frame = pd.DataFrame(rows)
    clicked = show_table(frame, key=key)
    if clicked is not None:
        st.session_state[f"{key}:row"] = clicked
    row = min(st.session_state.get(f"{key}:row", 0), len(rows) - 1)
    st.markdown(f"**{escape(rows[row]['Sample'])}**: {escape(rows[row]['Reason'])}")
    if tracebacks[row]:
        st.code(tracebacks[row], language=None, wrap_lines=True)

"""Runs on their common pairs: what a fix mended and broke, or several fixes side by side."""

from functools import partial

import pandas as pd
import streamlit as st

from seta import compare_fixes
from seta_dash.reports.faults import effect_changes
from seta_dash.reports.formats import encoded
from seta_dash.reports.markdown import comparison_markdown
from seta_dash.reports.one_page import one_page_html
from seta_dash.widgets import comparison as parts
from seta_dash.widgets.controls import kept
from seta_dash.widgets.downloads import download
from seta_dash.widgets.explained import show_explanation
from seta_dash.widgets.fragments import end_page
from seta_dash.widgets.loaded_runs import cached, current_results, results_of, state_of
from seta_dash.widgets.navigation import go
from seta_dash.widgets.tables import show_text_table
from seta_dash.widgets.text import empty_state

st.title("Compare", anchor=False)
results = current_results(whole=True)
against = parts.choose_baseline(results.header)
if against is None:
    empty_state(
        "There is no other run to compare with.",
        "Change the pipeline, then repeat this run with the same seed and data.",
    )
    end_page()

with st.container(horizontal=True):
    others = parts.choose_candidates(results.header, against)
    kind = parts.choose_definition(results)
    held_back = parts.choose_samples()
runs = [results_of(against), results, *map(results_of, others)]
key = "comparison", *((run.header.path, run.header.name, state_of(run.header)) for run in runs)
found = cached(
    results,
    (*key, kind, held_back),
    lambda: compare_fixes(
        runs[0], runs[1:], failure=kind, weights=results.weights, held_back=held_back
    ),
)
save = partial(
    download, "Download as Markdown", lambda: encoded(comparison_markdown(found)), "comparison.md"
)
if others:
    parts.show_side_by_side(found)
    for run, comparison in zip(runs[1:], found.comparisons.values(), strict=True):
        parts.show_verdict(comparison)
        parts.link_to_details(run.header.path.stem, against)
    save()
    end_page()

[comparison] = found.comparisons.values()
parts.show_verdict(comparison)
show_explanation(runs[0], results, is_worse=comparison.verdict == "worse")
if comparison.faults:
    sheet = effect_changes(comparison.faults)
    st.subheader(sheet.title, anchor=False, help=sheet.note)
    frame = pd.DataFrame(list(sheet.rows), columns=list(sheet.columns))
    if click := show_text_table(frame, key="fault-changes"):
        go("triage", ending="any", fault=sheet.rows[click[0]][0])
if comparison.overall is None:
    end_page()
if comparison.verdict == "incomparable" and not kept(
    st.toggle, "Show the figures anyway", key=f"anyway:{key}", value=False
):
    end_page()
download(
    "Download one page",
    lambda: encoded(one_page_html(runs[0], results, found, held_back)),
    "before-and-after.html",
    help="For a manager: before and after, what it costs, and a few examples.",
)
parts.show_totals(comparison.overall, comparison.failure, against)
parts.show_limits(comparison)
parts.show_components(results, comparison)
parts.show_perturbations(results, comparison, against)
parts.show_side_by_side(found)
save()

"""Injected faults in comparisons, the gate, reports, exports, fault trees and the pages."""

import json
from pathlib import Path

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest
from typer.testing import CliRunner

import seta
from seta import SetaError, relations
from seta.analysis import Selection, load_pair, results_of
from seta.faulttree import calibrate, solve
from seta.pair_filters import selected_rows
from seta.pipelines.fixes import with_fixes
from seta_dash.charts.faults import fault_marks
from seta_dash.cli import app
from seta_dash.reports.html import run_html
from seta_dash.reports.markdown import run_markdown
from seta_dash.reports.one_page import one_page_html
from tests.faults import guarded

ROOT = Path(__file__).resolve().parents[2]
FAULTS = "empty@retrieve,raises@retrieve,cut_short@retrieve"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    workspace = tmp_path_factory.mktemp("runs")

    def start(name, *fixes, **options):
        pipeline = with_fixes(guarded.build(), fixes)
        return seta.run(pipeline, inject=FAULTS, name=name, workspace=workspace, **options)

    return {
        "before": start("before"),
        "guard": start("guard", "guard"),
        "never": start("never", "never_answer"),
        "both": start("both", perturbations=[guarded.mistype]),
        "both guard": start("both guard", "guard", perturbations=[guarded.mistype]),
    }


@pytest.mark.parametrize(("old", "new"), [("before", "guard"), ("both", "both guard")])
def test_a_comparison_shows_silent_failures_turned_into_flagged_ones(runs, old, new):
    found = seta.compare(runs[old], runs[new])

    assert found.verdict == "better"
    assert found.headline.startswith(
        "Under empty@retrieve, silent failures fall from 100% to 0%: 12 pairs turned flagged."
    )
    assert found.faults["raises@retrieve"].silent.direction == 0
    assert seta.compare(runs[new], runs[old]).verdict == "worse"
    assert seta.compare_fixes(runs[old], [runs[new]]).comparisons[new].verdict == "better"


@pytest.mark.parametrize(("old", "new"), [("before", "guard"), ("both", "both guard")])
def test_the_page_for_a_manager_says_in_plain_words_what_became_of_the_faults(runs, old, new):
    def plain_part(old, new):
        found = seta.compare_fixes(runs[old], [runs[new]])
        page = one_page_html(results_of(runs[old]), results_of(runs[new]), found, None)
        return page.partition("For engineers")[0]

    said = "When retrieve finds nothing, {}% of answers change with no warning, {} before."
    assert said.format(0, "down from 100%") in plain_part(old, new)
    assert said.format(100, "up from 0%") in plain_part(new, old)
    for sides, often in (((old, new), "less"), ((new, old), "more")):
        page = plain_part(*sides)
        assert "empty@retrieve" not in page
        assert (f"with no warning {often} often" in page) == (old == "both")


def test_a_guard_that_never_answers_is_no_gain(runs):
    assert runs["never"].fault_effects().silent.max() == 0
    assert seta.compare(runs["before"], runs["never"]).verdict == "worse"
    assert not seta.gate(runs["never"], max_silent=0)


def test_the_gate_limits_each_faults_silent_share(runs):
    verdict = seta.gate(runs["before"], max_silent=0.5)

    assert [one.name for one in verdict.checks if not one.passed] == ["silent under empty@retrieve"]
    assert seta.gate(runs["guard"], max_silent=0)
    assert seta.gate(runs["both"], max_silent=0, weights={"raises@retrieve": 1, "mistype": 1})
    for old, new in (("before", "guard"), ("both", "both guard")):
        assert seta.gate(runs[new], baseline=runs[old])
        assert not seta.gate(runs[old], baseline=runs[new])


@pytest.mark.parametrize("name", ["before", "both"])
def test_the_reports_lead_with_the_silent_fault(runs, name):
    results = results_of(runs[name])

    for report in (run_html(results, None), run_markdown(results, None), runs[name]._repr_html_()):
        assert "When retrieve finds nothing, 100% of answers change with no sign." in report
        assert "Stopped at" in report
    assert f"--inject {FAULTS}" in run_markdown(results, None)


def test_the_commands(runs, tmp_path):
    def command(*words, status=0):
        result = CliRunner().invoke(app, [*map(str, words), "--workspace", str(tmp_path)])
        assert result.exit_code == status, result.output
        return result.stdout

    report = json.loads(command("run", guarded.__file__, "--inject", "all@retrieve", "--json"))
    silent = {row["fault"]: row["silent"] for row in report["fault_effects"]}
    assert (silent["empty"], silent["raises"], report["pairs"]) == (1, 0, 0)
    assert "Injected faults" in command("report", "latest")
    assert "FAIL  silent under" in command("gate", "latest", "--max-silent", "10%", status=1)
    assert "100% → 0%" in command("compare", runs["before"].path, runs["guard"].path)


def test_a_cell_opens_just_its_pairs_with_the_injected_call_marked(runs):
    results = results_of(runs["both"])

    for mark in fault_marks(results, "silent"):
        rows = selected_rows(mark.selection, results.with_faults, "any")
        assert rows.sum() == mark.pairs == 12
        calls = load_pair(results.header, results.with_faults.table.ids[rows][0]).calls
        assert [call.info.name for call in calls if call.is_injected] == ["retrieve"]
    with pytest.raises(SetaError, match="no fault 'empty'"):
        selected_rows(Selection(ending="any", fault="empty"), results.with_faults, "any")


@pytest.mark.parametrize("name", ["before", "both"])
def test_every_page_opens(runs, name, monkeypatch):
    manager = "streamlit.components.v2.component_manager.BidiComponentManager"
    monkeypatch.setattr(f"{manager}.discover_and_register_components", lambda *_, **__: None)
    monkeypatch.setattr(type(st.context), "cookies", {})
    monkeypatch.setenv("SETA_WORKSPACE", str(runs[name].path.parent))
    pair = results_of(runs[name]).fault_pairs.table.ids[0]
    common = {"run": runs[name].path.stem, "weights": "empty@retrieve=0.1"}
    pages = ["faults", "attribution", "severity", "routing", "what_if", "fault_tree", "share"]
    views = [(page, {}) for page in pages]
    views += [("triage", {"ending": "silent"}), ("triage", {"pair": str(pair)})]
    views += [("compare", {"against": runs["guard"].path.stem})]

    shown = AppTest.from_file(ROOT / "seta_dash/app/streamlit_app.py", default_timeout=90).run()

    for page, params in views:
        shown.switch_page(str(ROOT / "pages" / f"{page}.py"))
        shown.query_params.clear()
        shown.query_params.update(common | params)
        shown.run()
        problems = [
            one.value for one in (*shown.exception, *shown.error) if "against" not in one.value
        ]
        assert not problems, page
        assert shown.title or "pair" in params
    menu = [link.proto.label for link in shown.sidebar.get("page_link")]
    assert "Faults" in menu and ("Severity" in menu) == (name == "both")


def test_a_stripped_copy_has_the_same_table(runs, tmp_path):
    copy = tmp_path / "stripped.seta"
    seta.handover.export_run(runs["both"], copy, strip=True)

    assert seta.open_run(copy).fault_effects().equals(runs["both"].fault_effects())


def test_fault_trees_learn_how_an_omission_travels_that_no_perturbation_caused(inject, pipeline):
    search = pipeline.watch(lambda x: [int(x)], name="search", relations=[relations.equal()])

    @pipeline.main
    def ask(x):
        try:
            return search(x)[0]
        except TimeoutError:
            # The fallback is right for one sample in four.
            return int(x) // 4 * 4

    def nudge(x, severity, rng):
        return x + (x % 2)

    options = {"perturbations": [nudge], "severities": [5], "samples": range(40)}
    without, run = inject(pipeline, None, **options), inject(pipeline, "raises@search", **options)
    calibration, name = calibrate(run), "O-search->ask.passes_as_VS"

    assert name not in calibrate(without).model.events
    event = calibration.tree("VS").events[name]
    assert (event.probability, event.evidence) == (0.75, "measured")
    assert "Measured with injected faults" in event.reason
    assert calibration.rates().set_index("event").injected[[name, "search.fails"]].tolist() == [
        True,
        False,
    ]
    given = calibration.tree("VS").override({"search.fails_O": 0.2, "search.fails_VS": 0})
    assert solve(given).probability == pytest.approx(0.15)
    assert calibration.by_class().equals(calibrate(without).by_class())
    results = results_of(run)
    examples = calibration.examples(name)
    assert (
        selected_rows(examples.selection, results.with_faults, "any").sum() == examples.pairs == 30
    )


def test_a_search_for_fixes_says_how_to_try_a_guard(tmp_path):
    with pytest.raises(SetaError, match="To try a guard"):
        seta.try_fixes(guarded.build(), inject="empty@retrieve", workspace=tmp_path)

"""Pages and reports on a run with glue, unjudged components and some labels."""

import json
from itertools import pairwise
from pathlib import Path

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

import seta
from seta import relations
from seta.analysis import onsets
from seta.store.workspace import set_remark
from seta_dash.charts.onsets import bands
from seta_dash.reports.formats import run_json
from seta_dash.reports.html import run_html
from seta_dash.reports.markdown import run_markdown

ROOT = Path(__file__).resolve().parents[2]


def shake(x, severity, rng):
    return x + rng.uniform(0, 0.15 * severity)


def build():
    pipeline = seta.Pipeline("parity", source="x")

    @pipeline.component(relations=[relations.close(abs=0.02)])
    def embed(x):
        return x

    @pipeline.component(truth=lambda label: label)
    def classifier(x):
        return "odd" if int(x + 0.7) % 2 or x < 8 else "even"

    @pipeline.glue
    def prompt(embed, classifier):
        return f"{classifier} {embed}"

    @pipeline.component(correct=lambda output, label: output == label)
    def answer(prompt):
        return prompt.split()[0]

    return pipeline


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    samples = [seta.Sample(i, label=["even", "odd"][i % 2] if i < 30 else None) for i in range(40)]
    return seta.run(build(), samples, [shake], [1, 5], workspace=tmp_path_factory.mktemp("runs"))


@pytest.fixture(scope="module")
def app():
    return AppTest.from_file(ROOT / "seta_dash" / "app" / "streamlit_app.py", default_timeout=90)


@pytest.fixture
def drawn(app, run, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(type(st.context), "cookies", {})
    monkeypatch.setenv("SETA_WORKSPACE", str(run.path.parent))
    if not app.title:
        app.run()

    def draw(page, **params):
        app.switch_page(ROOT / "pages" / f"{page}.py")
        app.session_state["address:trail"] = []
        app.query_params = params
        assert not app.run().exception, app.exception[0].stack_trace
        assert not app.error, app.error[0].value
        return app

    return draw


def test_a_run_opens_on_its_advice_and_an_old_link_keeps_its_meaning(drawn, run):
    for params in ({}, {"run": run.path.stem, "failure": "advised"}):
        app = drawn("attribution", **params)
        assert app.query_params["failure"] in ("output", ["output"])
        assert app.header[0].value.startswith("Fix classifier")
    app = drawn("attribution", run=run.path.stem)
    assert "failure" not in app.query_params
    assert app.sidebar.radio[0].value == "any"
    assert "embed" in app.header[0].value


@pytest.mark.parametrize(
    ("page", "params"),
    [
        *(("attribution", {"evidence": tab}) for tab in ("scores", "rates", "clean")),
        *((page, {}) for page in ("severity", "routing", "what_if", "fault_tree", "triage")),
        ("triage", {"clean_error": "classifier", "pair": "0"}),
    ],
)
def test_every_page_takes_failure_wrong(drawn, run, page, params):
    app = drawn(page, run=run.path.stem, failure="wrong", **params)
    assert app.sidebar.radio[0].value == "wrong"


def test_reports_give_the_default_advice_beside_figures_under_any(run):
    results = run._results()
    document = json.loads(run_json(results, None), parse_constant=pytest.fail)
    assert (document["failure"], document["advice"]["failure"]) == ("any", "output")
    assert document["advice"]["components"] == ["classifier"]
    assert document["components"]["classifier"]["alpha"] is None
    assert document["clean_errors"]["classifier"]["fixed_alone"] == 1
    wrong = json.loads(run_json(results, "wrong"))
    assert (wrong["pairs"], wrong["failures"]) == (60, run.pairs().turned_wrong.sum())
    assert "| classifier \\* | 80 | – | – | – |" in run_markdown(results, None)
    assert "Errors on clean data" in run_html(results, "wrong")


def test_a_report_says_when_its_advice_and_its_figures_count_different_pairs(run):
    apart = "but the recommendation counts pairs where answer is out of spec; --failure output"
    assert apart in run_markdown(run._results(), None)
    assert "recommendation counts" not in run_markdown(run._results(), "any")
    html = run_html(run._results(), None)
    assert apart in html
    assert "The worst examples" in html and "Large images" not in html


def test_the_threshold_plot_holds_every_pair_once_in_rising_bands(run):
    [onset] = onsets(run._results().table)
    found = bands(onset)
    assert sum(band.pairs for band in found) == 80
    assert all(one.high < other.low for one, other in pairwise(found))
    assert not any(band.changed for band in found)


def test_a_tag_finds_passing_pairs_too_unless_an_outcome_is_asked_for(drawn, run):
    table = run._results().table
    failed = table.failed("output")
    for pair in (table.ids[failed][0], *table.ids[~failed][:2]):
        set_remark(run.path, int(pair), ["odd"], "")

    def listed(app):
        return next(one.value for one in app.markdown if one.value.endswith("** of 80"))

    link = {"run": run.path.stem, "failure": "output", "tag": "odd"}
    app = drawn("triage", **link)
    assert listed(app) == "**3 pairs** of 80"
    assert listed(app.button_group[1].set_value("failed").run()) == "**1 pair** of 80"
    app = drawn("triage", **link, outcome="failed", severity="1,5")
    assert listed(app.button(key="triage:drop:severity").click().run()) == "**1 pair** of 80"


def test_the_fault_tree_follows_the_weights(drawn, run):
    weights = {"shake:1": 1, "shake:5": 9}
    app = drawn("fault_tree", run=run.path.stem, failure="output", weights="shake:1=1,shake:5=9")
    shown = {one.label: one.value for one in app.metric}
    rate = run.failure_rate("output", weights=weights).value
    assert shown["Observed failure rate"] == f"{rate:.1%}"
    assert rate > run.failure_rate("output").value + 0.05


def test_severity_names_the_components_that_have_no_curve(drawn, run):
    captions = [one.value for one in drawn("severity", run=run.path.stem).caption]
    assert "Without relations, so with no curve: classifier." in captions


def test_what_if_plots_no_measure_that_never_moved(drawn, tmp_path, monkeypatch):
    pipeline = seta.Pipeline("steady", source="x")
    pipeline.component(name="still", relations=[relations.close(abs=1)])(lambda x: 1.0)
    pipeline.component(name="moving", relations=[relations.close(abs=0.1)])(lambda x: x)
    pipeline.component(name="answer")(lambda still, moving: round(still + moving))
    run = seta.run(pipeline, range(10), [shake], [5], workspace=tmp_path / "runs")
    monkeypatch.setenv("SETA_WORKSPACE", str(run.path.parent))
    titles = [one.value.partition(":")[0] for one in drawn("what_if", run=run.path.stem).markdown]
    assert "**moving**" in titles and "**still**" not in titles


@pytest.mark.parametrize(("outcome", "is_offered"), [("failed", True), ("all", False)])
def test_an_empty_list_offers_all_pairs_only_if_they_are_not_chosen(
    drawn, run, outcome, is_offered
):
    app = drawn("triage", run=run.path.stem, tag="nobody's", outcome=outcome)
    assert ("choose All" in app.info[0].value) == is_offered

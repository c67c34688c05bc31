"""The fault-tree page on every kind of run, and on none."""

import json

import pytest
from streamlit.testing.v1 import AppTest

import seta
from seta import faulttree as ft
from seta_dash.widgets.text import escape
from tests.dashboard import depot
from tests.dashboard.test_analysis_pages import KINDS, ROOT, words

PAGE = ROOT / "pages" / "fault_tree.py"
JUDGE = ROOT / "docs" / "examples" / "judge.toml"
PLACEHOLDERS = "Placeholders, not measurements."


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    workspace = tmp_path_factory.mktemp("runs")
    kinds = ("full", "no replay", "plain code", "sturdy", "cancelling", "nothing scored")
    return {k: depot.run(workspace, KINDS[k][0](), count=10, **KINDS[k][1]) for k in kinds}


@pytest.fixture
def drawn(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def draw(run, **params):
        monkeypatch.setenv("SETA_WORKSPACE", str(run.path.parent if run else tmp_path))
        app = AppTest.from_file(ROOT / "seta_dash" / "app" / "streamlit_app.py", default_timeout=90)
        # AppTest knows a page's address only after one draw.
        app.run().switch_page(PAGE)
        app.query_params.update(params | ({"run": run.path.stem} if run else {}))
        return again(app)

    return draw


def again(app):
    assert not app.run().exception, app.exception[0].stack_trace
    assert app.title[0].value == "Fault tree"
    return app


def figures(app):
    return {metric.label: metric.value for metric in app.metric}


def test_the_advice_leads_and_the_prediction_is_kept_apart_from_the_pooled_top_event(drawn, runs):
    calibration = ft.calibrate(runs["full"], failure="output")
    predicted, pooled = calibration.prediction().predicted, ft.solve(calibration.tree()).probability
    assert abs(predicted - pooled) > 0.005
    app = drawn(runs["full"], failure="output")
    assert escape(runs["full"].advice("output").headline) in app.markdown[0].value
    assert figures(app)["Predicted failure rate"] == f"{predicted:.1%}"
    assert figures(app)["Top event, on pooled rates"] == f"{pooled:.3g}"
    assert f"The top event can differ from the prediction ({predicted:.1%})" in words(app)
    assert "the likeliest is" in words(drawn(runs["full"], trees="roles"))


def test_a_part_without_relations_is_changed_and_its_tree_is_not_called_flat(drawn, tmp_path):
    pipeline = seta.Pipeline("loose", source="x")
    halve = pipeline.watch(name="halve")(lambda x: x / 2)
    pipeline.main(name="main")(lambda x: int(halve(x)))

    def nudge(x, severity, rng):
        return x + 1

    run = seta.run(pipeline, list(range(8)), [nudge], [1], workspace=tmp_path)
    tree = ft.calibrate(run, failure="any").tree()
    assert {"halve: changed", "main: out of spec"} <= {gate.label for gate in tree.gates.values()}
    assert tree.events["halve.fails"].reason.startswith("Its output is changed")
    assert "flat" not in words(drawn(run, failure="any"))


def test_in_one_condition_the_top_event_is_the_prediction(drawn, runs):
    shown = figures(drawn(runs["full"], failure="output", perturbation="smudge", severity="5"))
    predicted = float(shown["Predicted failure rate"].rstrip("%")) / 100
    assert 0 < float(shown["Top event"]) == pytest.approx(predicted, abs=0.001)


def test_an_edit_moves_the_top_event_and_not_the_prediction(drawn, runs):
    app = drawn(runs["full"], picked="finder.fails")
    before = figures(app)
    app.number_input[0].set_value(0.0)
    edited = ft.calibrate(runs["full"], failure="any").tree().override({"finder.fails": 0})
    after = figures(again(app))
    assert after["Top event, on pooled rates"] == f"{ft.solve(edited).probability:.3g}"
    assert after["Top event, on pooled rates"] != before["Top event, on pooled rates"]
    assert after["Predicted failure rate"] == before["Predicted failure rate"]
    assert "1 override" in words(app)
    next(button for button in app.button if button.label == "Undo 1 edit").click()
    assert figures(again(app)) == before


@pytest.mark.parametrize("edits", ["{", "[1]", json.dumps({"finder.fails": 2})])
def test_edits_that_cannot_be_read_are_refused_aloud(drawn, runs, edits):
    said = words(drawn(runs["full"], edits=edits))
    assert "none is applied" in said
    assert "override" not in said


def test_every_table_draws(drawn, runs):
    app = drawn(runs["full"], failure="output", **{"class": "VS"})
    columns = {"fmea": "mitigation", "summary": "cut_sets", "conditions": "predicted"}
    for table, column in (columns | {"rates": "kind", "dependence": "together"}).items():
        app.query_params["table"] = table
        assert column in again(app).dataframe[-1].value
        assert len(app.dataframe[-1].value)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("no replay", ["Repeat the run with replay on", PLACEHOLDERS]),
        ("plain code", ["the tree predicts"]),
        ("sturdy", ["None of the 60 pairs failed", "No measured event"]),
        ("cancelling", ["the tree predicts"]),
        ("nothing scored", ["This run scored no pair"]),
    ],
)
def test_each_kind_of_run_says_what_it_has(drawn, runs, kind, expected):
    app = drawn(runs[kind])
    assert not app.error
    assert all(phrase in words(app) for phrase in expected), words(app)
    assert ("Predicted failure rate" in figures(app)) == (
        kind in ("sturdy", "cancelling", "plain code")
    )


def test_an_editor_opens_files_with_no_run(drawn, tmp_path):
    (tmp_path / "seta.toml").write_text('[hosting]\nmode = "editor"\n')
    app = drawn(None, **{"class": "VS"})
    app.file_uploader[0].set_value(("judge.toml", JUDGE.read_bytes(), "text/plain"))
    assert figures(again(app))["Top event"] == "0.263"
    assert "placeholders" in words(app)
    tree = ft.synthesise(ft.read_architecture(JUDGE)).tree("O")
    app.file_uploader[0].set_value(("o.xml", ft.to_openpsa(tree).encode(), "text/xml"))
    assert figures(again(app))["Minimal cut sets"] == "21"
    app.text_input[0].set_value("nowhere")
    assert "There is no gate 'nowhere'" in words(again(app))


def test_a_viewer_cannot_open_a_file(drawn, tmp_path):
    (tmp_path / "seta.toml").write_text('[hosting]\nmode = "viewer"\n')
    app = drawn(None)
    assert "Only an editor" in words(app)
    assert not app.file_uploader

"""What Triage lists and says, where weights, tags or chance come into it."""

import io
import json
import zipfile
from urllib.parse import parse_qsl

import numpy as np
import pandas as pd
import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

import seta
from seta import relations
from seta.analysis import Selection, brief_of, load_pair, load_remarks, percent, results_of
from seta.pair_filters import selected_rows
from seta.store.workspace import set_remark, set_tag
from seta_dash.panels.badges import verdict_badge
from seta_dash.panels.calls import call_view
from seta_dash.reports.selection_archive import selection_archive
from tests.analysis.test_failure_groups import changing, confused, ran, signs
from tests.dashboard.test_definitions_of_failure import ROOT


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return ran(signs(confused), range(20), tmp_path_factory.mktemp("runs"))


@pytest.fixture(scope="module")
def app():
    return AppTest.from_file(ROOT / "seta_dash" / "app" / "streamlit_app.py", default_timeout=90)


@pytest.fixture
def triage(app, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(type(st.context), "cookies", {})

    def draw(run, /, **params):
        monkeypatch.setenv("SETA_WORKSPACE", str(run.path.parent))
        if not app.title:
            app.run()
        app.switch_page(ROOT / "pages" / "triage.py")
        app.session_state["address:trail"] = []
        app.query_params = {"run": run.path.stem} | params
        assert not app.run().exception, app.exception[0].stack_trace
        assert not app.error, app.error[0].value
        return app

    return draw


def listed(app):
    return next(one.value for one in app.markdown if "** of " in one.value)


def test_it_opens_on_the_groups_unless_the_link_names_pairs(triage, run):
    titles = [one.value for one in triage(run).subheader]
    assert titles[0] == r"speed\_sign reads 80 as 30" and "Confusion matrix" in titles
    assert not triage(run, perturbation="fog").subheader
    assert titles[0] not in [
        one.value for one in triage(run, perturbation="snow", list="groups").subheader
    ]


def test_a_tagged_pair_is_found_and_has_its_verdict_whatever_the_weights(triage, run):
    pair = int(run.failure_groups().examples[0][0])
    set_tag(run.path, [pair], "foggy", True)
    assert listed(triage(run, tag="foggy", weights="snow=1")) == "**1 pair** of 80"
    opened = triage(run, pair=str(pair), weights="snow=1")
    assert "Across severities" in [one.value for one in opened.subheader]
    assert any("output changed" in str(one.proto) for one in opened.get("bidi_component"))
    assert "weights leave" in triage(run, perturbation="fog", weights="snow=1").info[0].value


def test_the_link_of_a_download_opens_the_same_pairs(triage, run):
    results = results_of(run).weighted({"fog": 1})
    pairs = results.table.ids[selected_rows(Selection(), results, "any")].tolist()
    opened = load_remarks(results.header).get(pairs[0], ([], ""))
    set_remark(run.path, pairs[0], ["wet, dark", "far"], "", opened)
    archive = zipfile.ZipFile(io.BytesIO(selection_archive(results, pairs, Selection())))
    link = archive.read("selection.txt").decode().split("/triage?")[1].strip()
    assert len(pairs) < run.pairs().failed.sum()
    assert listed(triage(run, **dict(parse_qsl(link)))) == f"**{len(pairs)} pairs** of 40"
    assert json.loads(pd.read_csv(archive.open("pairs.csv")).tags[0]) == ["wet, dark", "far"]


def test_a_run_s_first_tag_does_not_move_the_comment_field(triage, run, tmp_path):
    """The browser empties a field that moves, with what is being typed in it."""

    def places(block):
        for index, child in getattr(block, "children", {}).items():
            if child.type == "text_area":
                yield (index,)
            yield from ((index, *place) for place in places(child))

    (tmp_path / "seta.toml").write_text('[hosting]\nmode = "editor"')
    run = ran(signs(confused), range(3), run.path.parent)
    [before] = places(triage(run, pair="0").main)
    set_remark(run.path, 0, ["odd"], "")
    tagged = triage(run, pair="0")
    assert "Tags" in [one.label for one in tagged.multiselect]
    assert list(places(tagged.main)) == [before]


def test_a_change_by_chance_is_not_called_the_effect_of_a_fault(triage, tmp_path):
    pipeline, service = seta.Pipeline("chance", source="x"), np.random.default_rng(0)
    pipeline.component(name="find")(lambda x: [x, x + 1])
    pipeline.component(name="reply")(lambda find: bool(service.random() < 0.25))
    run = seta.run(pipeline, range(60), inject="empty@find", severities=[5], workspace=tmp_path)
    results, silent = results_of(run).with_faults, run.fault_effects().silent[0]
    ended = results.table.ids[results.fault_pairs.ending == "silent"]
    assert len(ended) / len(results.table) > silent + 0.1
    assert "or chance" in verdict_badge(brief_of(results, ended[0], "any"))
    note = triage(run, ending="silent", fault="empty@find").info[0].value.replace("\\", "")
    assert f"is silent in {percent(silent)}" in note


def test_a_call_opens_on_what_was_judged(tmp_path):
    pages = ({"page_num": [1, 1], "text": ["TOTAL", one]} for one in ("10", "1O"))
    relation = relations.levenshtein(0, of=lambda page: " ".join(page["text"]))
    results = results_of(changing(*pages, relation, tmp_path))
    detail = load_pair(results.header, 0)
    html = call_view(detail.calls[0], detail, results.table.graph, (None, None))
    on_show, _, folded = html.partition("The whole output")
    assert "TOTAL 1" in on_show and "page_num" not in on_show and "page_num" in folded

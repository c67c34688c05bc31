"""Words and files that must not mislead."""

import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import seta
from seta import handover
from seta.analysis import Selection, load_pair, load_remarks
from seta.pair_filters import selected_rows
from seta.store import Settings, list_runs, read_header, workspace
from seta_dash.charts import what_if
from seta_dash.panels.calls import call_view
from seta_dash.reports.selection_archive import selection_archive
from seta_dash.widgets.run_facts import facts, run_titles
from tests.dashboard import depot


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return depot.results_of(depot.run(tmp_path_factory.mktemp("runs"), count=10))


@pytest.mark.parametrize("outlier", [5000, -5000])
def test_one_outlier_leaves_a_slider_its_steps_where_the_values_are(outlier):
    values = np.append(np.linspace(0, 6, 50), outlier)
    stops = np.array(what_if._stops(values, 2.0))
    assert np.diff(stops[(stops >= 0) & (stops <= 6)]).max() < 0.21
    assert stops.min() <= values.min() and values.max() <= stops.max()
    assert {0, 6} <= set(stops)


def test_hardened_pairs_are_not_said_to_be_scored_again():
    selection = Selection.from_params({"hardened": "finder", "thresholds": '{"2":0.5}'})
    assert selection == Selection(hardened=["finder"])


def test_a_download_under_a_moved_threshold_says_so(results):
    [column] = [d.column for d in what_if.dials(results.table) if d.component == "finder"]
    selection = Selection(thresholds={column: 0.99})
    pairs = results.table.ids[selected_rows(selection, results, "any")].tolist()
    archive = zipfile.ZipFile(io.BytesIO(selection_archive(results, pairs, selection)))
    assert "finder's IoU at 0.99" in archive.read("selection.txt").decode()
    table = pd.read_csv(archive.open("pairs.csv"))
    assert table.failed_at_moved_thresholds.all() and not table.failed.all()


def test_a_detector_that_lost_every_object_is_not_called_subtle_and_has_no_overlap(results):
    details = (load_pair(results.header, int(pair)) for pair in results.table.ids)
    detail = next(one for one in details if one.calls[0].perturbed.output == [])
    html = call_view(detail.calls[0], detail, results.table.graph, (None, None))
    assert ">lost objects</span>" in html
    assert ">subtle value<" not in html and "✓ IoU" not in html


def test_runs_of_one_name_are_told_apart(results, tmp_path):
    for name, how in {"slim": {"worst": 1}, "bare": {"strip": True}}.items():
        handover.export_run(results, tmp_path / f"{name}.seta", **how)
    depot.run(tmp_path, count=2, seed=5, private=True)
    headers = list_runs(tmp_path)[0]
    assert {tuple(title.split(" · ")[:3]) for title in run_titles(headers).values()} == {
        ("depot", "slimmed", "seed 0"),
        ("depot", "stripped", "seed 0"),
        ("depot", "private", "seed 5"),
    }
    assert "seed 5 · 12 pairs" in facts(headers[0])


@pytest.mark.parametrize(
    ("typed", "stored", "kept"),
    [
        (([], ""), (["a"], "old"), ([], "")),
        ((["a", "b"], "old"), ([], "theirs"), (["b"], "theirs")),
        (([], "mine"), (["a", "c"], "old"), (["c"], "mine")),
        ((["a"], ""), (["a"], "theirs"), (["a"], "theirs")),
    ],
)
def test_saving_a_remark_changes_only_what_was_changed_in_the_form(typed, stored, kept, tmp_path):
    path = workspace.create(tmp_path, "remarked", Settings())
    workspace.set_remark(path, 0, *stored)
    assert workspace.set_remark(path, 0, *typed, (["a"], "old")) == kept
    assert load_remarks(read_header(path)).get(0, ([], "")) == kept


def test_remarks_that_are_saved_at_the_same_moment_are_all_kept(tmp_path):
    path, words = workspace.create(tmp_path, "remarked", Settings()), list("abcdefghijkl")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda word: workspace.set_remark(path, 0, [word], word), words))
    tags, comment = load_remarks(read_header(path))[0]
    assert sorted(tags) == sorted(comment.split()) == words


def test_a_card_names_a_recorded_condition_without_a_severity(tmp_path):
    pipeline = seta.Pipeline("length", source="text")
    pipeline.component(name="count")(lambda text: len(text))
    typed = seta.perturbations.recorded(["oen a", "two v"], name="typed")
    seta.run(pipeline, ["one a", "two b"], ["change_case:3", typed], workspace=tmp_path)
    assert facts(list_runs(tmp_path)[0][0]).endswith(" · change_case:3 and typed")

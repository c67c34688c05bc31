"""The drawn tree, its charts' data and its section of the report."""

import re
from pathlib import Path

import pytest

import seta
from seta import faulttree as ft
from seta.analysis.triage.selection import Selection
from seta.faulttree.tree import tree_under
from seta.pair_filters import selected_rows
from seta_dash.charts.fault_tree import checks, cut_set_marks, importance_marks
from seta_dash.charts.tree_study import MOST_BYTES, chance, study_upload
from seta_dash.panels.fault_tree import Drawing, legend
from seta_dash.panels.tree_outline import every_group, in_pieces, opened_to_fit, outline
from seta_dash.reports.fault_tree import fault_tree_section
from tests.dashboard import depot

EXAMPLES = Path(__file__).resolve().parents[2] / "docs" / "examples"


def example(name):
    return study_upload(f"{name}.toml", (EXAMPLES / f"{name}.toml").read_bytes())


def chain(length):
    gates = {f"g{i}": ft.Gate(1, (f"e{i}", f"g{i + 1}")) for i in range(length)}
    names = [*(f"e{i}" for i in range(length)), f"g{length}"]
    return tree_under("g0", gates, {name: ft.BasicEvent(name, 0.001) for name in names}, name="c")


def shown(branch, kind):
    return [one.name for one in branch.walk() if one.kind == kind]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return depot.results_of(depot.run(tmp_path_factory.mktemp("runs"), count=20))


def test_an_unfolded_tree_draws_each_gate_once_with_all_its_inputs():
    tree = example("judge").tree("VS")
    top = outline(tree, every_group(tree))
    assert sorted(shown(top, "open")) == sorted(tree.gates)
    assert set(shown(top, "event")) == set(tree.events)
    assert shown(top, "repeated")
    for branch in top.walk():
        if branch.kind == "open":
            assert tuple(one.name for one in branch.inputs) == tree.gates[branch.name].inputs


def test_folding_a_component_hides_its_events_and_leaves_what_others_read():
    tree = example("inspection").tree("VS")
    top = outline(tree, every_group(tree) - {"left"})
    assert shown(top, "folded") == ["VS-left.out"]
    assert set(tree.events) - set(shown(top, "event")) == {"left.wrong_output"}


def test_a_deep_tree_opens_to_fit_and_goes_on_in_another_drawing():
    tree = chain(1500)
    assert outline(tree, opened_to_fit(tree, 22)).rows == 22
    [rest] = shown(outline(tree, every_group(tree)), "continued")
    assert shown(outline(tree, (), rest), "event") == [rest.replace("g", "e")]


def test_a_tree_in_pieces_keeps_every_gate_and_event():
    tree = chain(7)
    pieces = in_pieces(tree, outline(tree, every_group(tree)), 720)
    assert [shown(piece, "open") for piece in pieces] == [
        ["g0", "g1"],
        ["g2", "g3"],
        ["g4", "g5"],
        ["g6"],
    ]
    assert [shown(piece, "continued") for piece in pieces] == [["g2"], ["g4"], ["g6"], []]
    assert {name for piece in pieces for name in shown(piece, "event")} == set(tree.events)


def test_every_gate_has_the_probability_of_its_own_subtree():
    tree = example("judge").tree("O")
    parts = {name: tree_under(name, tree.gates, tree.events, name="") for name in tree.gates}
    expected = {name: ft.solve(part).probability for name, part in parts.items()}
    assert ft.solve(tree).gate_probabilities == pytest.approx(expected)


def test_gates_and_kinds_of_evidence_are_told_apart():
    tree = example("inspection").tree("VS")
    html = Drawing(ft.solve(tree)).html(outline(tree, every_group(tree)))
    assert html.count("ft-atleast") == html.count(">2/3<") == 1
    kinds = re.findall(r'ft-event ft-(\w+)".*?<span>(.*?)</span>', html)
    assert {name: kind for kind, name in kinds} == {n: e.evidence for n, e in tree.events.items()}
    assert {kind for kind, _ in kinds} == {"placeholder", "given", "override"}
    assert "placeholder" in legend(tree)
    assert "measured:" not in legend(tree)


def test_only_certainty_reads_as_one():
    assert [*map(chance, (1, 0.99996, 0.25, 1.058e-13))] == ["1", ">0.999", "0.25", "1.06e-13"]


def test_an_event_that_carries_all_the_risk_has_the_longest_bar():
    events = {name: ft.BasicEvent(name, 0.1) for name in "abc"}
    gates = {"either": ft.Gate(1, ("b", "c")), "top": ft.Gate(2, ("a", "either"))}
    solution = ft.solve(tree_under("top", gates, events, name="t"))
    first, second, _ = importance_marks(solution, "risk_reduction", 5)
    assert (first.at, first.text, second.text) == ("a", "∞ · placeholder", "1.9 · placeholder")
    assert second.value < first.value < 3


@pytest.mark.parametrize("failure", ["any", "output"])
def test_each_point_and_bar_names_its_own_pairs(results, failure):
    calibration = ft.calibrate(results.table, failure=failure, perturbation="smudge")
    points = [check.observed for check in checks(calibration)]
    bars = cut_set_marks(calibration, Selection(perturbation="smudge"), 8)
    linked = [mark for mark in (*points, *bars) if mark.selection]
    assert [mark.at for mark in points] == [1, 3, 5]
    assert len(linked) > len(points)
    for mark in linked:
        assert selected_rows(mark.selection, results, failure).sum() == mark.pairs


def test_the_report_tells_the_prediction_from_the_top_event_and_needs_nothing_else(results):
    calibration = ft.calibrate(results.table, failure="output")
    section = fault_tree_section(results, "output")
    assert f"predicts that {calibration.prediction().predicted:.1%}" in section
    assert f"on pooled rates: {ft.solve(calibration.tree()).probability:.3g}." in section
    assert "ft-measured" in section.partition("</style>")[2]
    assert not re.search(r"<script|<button|https?:|src=|url\(", section)


def test_the_report_of_a_run_without_replay_has_labelled_placeholders(tmp_path):
    pipeline = depot.build()
    pipeline.component(name="<b>end</b>", relations=[seta.relations.equal()], output=True)(
        lambda count: count
    )
    run = depot.run(tmp_path, pipeline, count=3, replay=False)
    section = fault_tree_section(depot.results_of(run), "any").partition("</style>")[2]
    assert "Placeholders, not measurements." in section
    assert "ft-measured" not in section
    assert "&lt;b&gt;end" in section
    assert "<b>end" not in section


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("notes.txt", b"", r"Give an architecture \.toml"),
        ("big.xml", b" " * (MOST_BYTES + 1), "over 10 MB"),
        ("folder/plant.xml", b"<opsa-mef>", r"^plant\.xml is not well-formed"),
        ("EMPTY.TOML", b"", r"^EMPTY\.TOML: There is no component"),
    ],
    ids=["kind", "size", "broken", "empty"],
)
def test_a_bad_upload_is_refused_under_its_own_name(name, content, message):
    with pytest.raises(seta.SetaError, match=message):
        study_upload(name, content)

"""Pages and reports show a stretch as one, and give nobody the blame for chance."""

import json
from urllib.parse import parse_qsl

import pytest

import seta
from seta import relations
from seta.analysis import Selection, brief_of, causes, order_of_fixes, percent, results_of
from seta.pair_filters import selected_rows
from seta_dash.charts import attribution, fault_tree, measures, what_if
from seta_dash.charts.blame import NOISE_FLOOR, UNEXPLAINED
from seta_dash.charts.tree_study import study_run
from seta_dash.reports import contents
from seta_dash.reports.html import run_html
from seta_dash.reports.json_summary import summary
from seta_dash.reports.markdown import run_markdown
from seta_dash.reports.notebook import as_html
from seta_dash.reports.tree_text import tree_text
from tests.dashboard import chains
from tests.dashboard.chains import STRETCH
from tests.engine.test_unsteady_components import breaks


@pytest.fixture(scope="module")
def relayed(tmp_path_factory):
    return chains.run(chains.relayed(), tmp_path_factory.mktemp("relayed"))


@pytest.fixture(scope="module")
def dicey(tmp_path_factory):
    return chains.run(chains.dicey(0.5), tmp_path_factory.mktemp("dicey"), 150)


def by_place(marks):
    return {mark.at: mark for mark in marks}


def shares(run):
    return by_place(measures.by_component(results_of(run).table, "output", "share", "share"))


def steps(run):
    results = results_of(run)
    return by_place(what_if.fix_order(results.table, "output", results.rivals))


def test_a_stretch_has_one_bar_with_the_shares_of_its_rows(relayed):
    rows, bars = relayed.causes("output"), shares(relayed)
    assert list(bars) == [STRETCH, "other", "answer"]
    assert bars[STRETCH].value == pytest.approx(rows.share[rows.stretch == STRETCH].sum())
    assert bars["other"].value == pytest.approx(rows.share["other"])
    assert 0 < bars["other"].value < bars[STRETCH].value


def test_the_first_fix_is_the_stretch_and_gains_what_the_advice_says(relayed):
    advice, found = relayed.advice("output"), steps(relayed)
    assert list(found) == ["as it is", f"1. {STRETCH}", "2. other"]
    rate = relayed.failure_rate("output", advice.components).value
    assert found[f"1. {STRETCH}"].value == rate > 0
    assert f"to {percent(rate)}." in next(one for one in advice.details if STRETCH in one)


@pytest.mark.parametrize("kind", ["relayed", "dicey"])
def test_no_chart_of_blame_names_a_relay_alone_and_each_mark_opens_its_pairs(kind, request):
    results = results_of(request.getfixturevalue(kind))
    table = results.table
    marks = [
        *measures.by_component(table, "output", "share", "share"),
        *measures.by_severity(table, "output", "share"),
        *measures.by_perturbation(table, "output", "share"),
        *attribution.fixed_alone_marks(table, "output", results.suspects),
        *attribution.cut_set_marks(table, "output"),
        *what_if.fix_order(table, "output", results.rivals),
        *what_if.interaction_marks(table, "output", 8),
    ]
    for mark in marks:
        assert "resize" not in f"{mark.series} {mark.at}".replace(STRETCH, "")
        if mark.selection:
            asked = Selection.from_params(dict(parse_qsl(mark.link)))
            assert selected_rows(asked, results, "output").sum() == mark.pairs, mark


def test_a_card_leads_with_where_the_answer_turns_and_calls_no_error_the_relays_own(relayed):
    results = results_of(relayed)
    mended = selected_rows(Selection(hardened=["resize"], effect="repaired"), results, "output")
    violations = brief_of(results, int(results.table.ids[mended][0]), "output").violations
    assert [(one.component, one.origin) for one in violations] == [
        ("classify", "stretch"),
        ("resize", "stretch"),
        ("answer", "inherited"),
    ]
    html = run_html(results, "output")
    assert ">in a stretch<" in html


def test_reports_give_the_stretch_a_row_and_its_parts_no_share(relayed):
    results = results_of(relayed)
    sheet = contents.attribution(results.table, "output", narrow=True)
    cells = {row[0].rstrip(" *"): row[sheet.columns.index("Causal share")] for row in sheet.rows}
    assert cells["resize"] == cells["classify"] == ""
    assert cells[STRETCH].startswith(shares(relayed)[STRETCH].label)
    found = json.loads(json.dumps(summary(results, "output")))
    assert found["stretches"][STRETCH]["components"] == ["classify", "resize"]
    assert found["stretches"][STRETCH]["share"] == pytest.approx(shares(relayed)[STRETCH].value)


def test_every_report_has_the_summary_first_and_the_rest_under_details(relayed):
    results, advice = results_of(relayed), relayed.advice()
    reports = run_markdown(results, None), run_html(results, None, examples=0), as_html(advice)
    for text in reports:
        order = advice.headline, advice.follow_up, "Details", advice.details[0]
        places = [text.index(words, text.index(advice.headline)) for words in order]
        assert places == sorted(places)
    assert summary(results, None)["advice"]["summary"] == advice.summary


def test_a_measured_tree_leads_with_the_advice_and_names_the_stretch(relayed):
    study = study_run(results_of(relayed), "output")
    assert (
        tree_text(study, study.trees(), 8)
        .split("\n\n")[1]
        .startswith(relayed.advice("output").summary)
    )
    cuts = fault_tree.cut_set_marks(study.calibration, Selection(), 8, study.suspects)
    assert cuts[0].at == STRETCH
    assert STRETCH in study.tree("any").events["resize.fails"].mitigation


def test_a_reader_that_is_weak_by_itself_is_not_lost_in_a_lesser_stretch(tmp_path):
    pipeline = seta.Pipeline("both", source="x")
    pipeline.component(name="resize")(lambda x: [x])

    @pipeline.component(relations=[relations.equal()])
    def classify(x, resize):
        return breaks(x, "own", 0.6) + 2 * breaks(resize[0], "handed", 0.15)

    run = chains.run(pipeline, tmp_path)
    assert run.advice().leaders[0] == "classify"
    assert shares(run)["classify"].value > 0.5
    assert list(steps(run))[1] == "1. classify"


def test_the_noise_floor_has_its_own_bar_and_a_random_part_is_no_step(dicey):
    floor = dicey.failure_rate("output", ["dice", "model", "answer"]).value
    bars, found = shares(dicey), steps(dicey)
    assert bars[NOISE_FLOOR].label == f"{percent(floor)} of pairs"
    excess = dicey.failure_rate("output").value - floor
    assert bars[NOISE_FLOOR].value == pytest.approx(floor / excess)
    assert list(found) == ["as it is", "1. model", NOISE_FLOOR]
    assert found[NOISE_FLOOR].value == floor > 0
    assert summary(results_of(dicey), "output")["noise_floor"]["value"] == floor
    assert "too loose" not in str(dicey.advice())


def test_failures_within_the_noise_floor_have_no_fix(tmp_path):
    run = chains.run(chains.dicey(0), tmp_path)
    table = results_of(run).table
    assert run.advice("output").verdict == "noise"
    assert order_of_fixes(table, "output", table.graph.names) == []
    assert {name for name, bar in shares(run).items() if bar.value} == {NOISE_FLOOR}
    luckier = table.select(table.at_stake("output") < 0)
    assert causes.shares(luckier, "output")[0].value == 0


def test_what_no_hardening_mends_makes_the_shares_up_to_one(tmp_path):
    pipeline = seta.Pipeline("loose", source="x")

    @pipeline.component(
        relations=[relations.close(abs=0.15)], correct=lambda out, label: out == label
    )
    def gauge(x):
        return x

    samples = [seta.Sample(n, label=n) for n in range(20)]
    run = seta.run(pipeline, samples, [chains.nudge], [1, 2], workspace=tmp_path)
    bars = by_place(measures.by_component(results_of(run).table, "wrong", "share", "share"))
    assert {name: bar.value for name, bar in bars.items()} == {"gauge": 0.5, UNEXPLAINED: 0.5}

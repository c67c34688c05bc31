"""A selection holds the very pairs behind a number, and survives a link."""

import shutil
from urllib.parse import parse_qsl, urlencode

import numpy as np
import pytest

import seta
from seta import relations
from seta.analysis.causes import cut_sets, pair_shares
from seta.analysis.results import Results
from seta.analysis.triage.labels import label_texts
from seta.analysis.triage.order import ordered, worst_first
from seta.analysis.triage.selection import Selection
from seta.analysis.triage.summaries import across_severities, brief_of
from seta.pair_filters import selected_rows
from seta.store.header import read_header
from seta.store.workspace import set_remark
from tests.dashboard.yard import ODD, photos, results_of, yard

CONDITIONS = {
    "perturbations": ["gaussian_noise", "contrast", "brightness"],
    "severities": [1, 3, 5],
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return seta.run(yard(), photos(12), workspace=tmp_path_factory.mktemp("yard"), **CONDITIONS)


@pytest.fixture(scope="module")
def results(run):
    return results_of(run)


@pytest.fixture(scope="module")
def calls(run):
    return run.calls()


def chosen(results, failure="any", **filters):
    linked = dict(parse_qsl(urlencode(Selection(**filters).to_params())))
    return set(
        results.table.ids[selected_rows(Selection.from_params(linked), results, failure)].tolist()
    )


@pytest.mark.parametrize(
    ("filters", "query"),
    [
        ({}, "status != 'ok'"),
        ({"outcome": "masked"}, "masked"),
        ({"component": "shade"}, "component == 'shade' and status != 'ok'"),
        ({"called": "shade", "outcome": "all"}, "component == 'shade'"),
        ({"component": "shade", "origin": "own"}, "component == 'shade' and origin == 'own'"),
        ({"origin": "inherited"}, "origin == 'inherited'"),
        ({"component": "finder", "origin": "first"}, "component == 'finder' and first"),
        (
            {"relation": "missing", "component": "shade"},
            "component == 'shade' and status == 'missing'",
        ),
        ({"relation": "raised"}, "status == 'raised'"),
        (
            {"failure_class": "O", "component": "shade"},
            "component == 'shade' and failure_class == 'O'",
        ),
        (
            {"perturbation": "contrast", "severity": [1, 5]},
            "status != 'ok' and perturbation == 'contrast' and severity != 3",
        ),
        ({"sample": 3}, "status != 'ok' and pair // 10000 == 3"),
        ({"label": ODD}, "status != 'ok' and pair // 10000 % 2 == 1"),
    ],
)
def test_filters_agree_with_the_stored_calls(results, calls, filters, query):
    expected = set(calls.query(query)["pair"])
    assert expected
    assert chosen(results, **filters) == expected


def test_a_relation_is_found_by_name(results, calls):
    expected = {row.pair for row in calls.itertuples() if "lost objects" in row.broken}
    assert chosen(results, component="finder", relation="lost objects") == expected != set()


@pytest.mark.parametrize("failure", ["any", "output"])
def test_counts_equal_the_figures_that_link_to_them(run, results, failure):
    table, failed = results.table, chosen(results, failure)
    assert chosen(results, failure, outcome="passed") == set(table.ids.tolist()) - failed
    for index, (name, row) in enumerate(run.attribution(failure=failure).iterrows()):
        assert len(chosen(results, failure, outcome="all", component=name)) == row.violations
        assert len(chosen(results, failure, component=name)) == round(row.fc * len(failed))
        repaired, broken, remaining = (
            chosen(results, failure, hardened=[name], effect=effect)
            for effect in ("repaired", "broken", "remaining")
        )
        assert len(repaired) == round(run.causes(failure=failure).fixed_alone[name] * len(failed))
        assert remaining == (failed - repaired) | broken
        shares = pair_shares(table, failure)[:, index]
        assert len(chosen(results, failure, blamed=name)) == np.count_nonzero(shares)
    assert cut_sets(table, failure)
    for names, (count, _) in cut_sets(table, failure).items():
        assert len(chosen(results, failure, cut_set=names)) == count


def test_an_edge_splits_into_passed_on_and_stopped(results):
    edge = {"outcome": "all", "edge": ("shade", "verdict")}
    passed, stopped = (chosen(results, **edge, passed_on=on) for on in (True, False))
    assert passed == chosen(results, "output", component="shade") != set()
    assert stopped == chosen(results, outcome="masked", component="shade") != set()


def test_a_flow_holds_the_pairs_that_lost_such_a_call(results):
    lost = chosen(results, outcome="all", flow=("finder", ["shade"], []))
    assert lost == chosen(results, component="shade", relation="missing") != set()


def test_wrong_answers_are_found_by_the_label(results, calls):
    clean = calls.query("component == 'shade' and status != 'extra'")
    wrong = clean[(clean.clean_output == "pale") != (clean.pair // 10000 % 2 == 0)]
    assert chosen(results, outcome="all", called="shade", wrong="clean") == set(wrong.pair) != set()


def test_a_moved_threshold_selects_what_a_run_with_it_fails(tmp_path):
    def drifting(tolerance):
        pipeline = seta.Pipeline("drift", source="x")
        pipeline.component(relations=[relations.close(abs=tolerance)], name="echo")(lambda x: x)

        def drift(sample, severity, rng):
            return sample + severity

        return results_of(seta.run(pipeline, [1.0, 2.0], [drift], [1, 3, 5], workspace=tmp_path))

    strict, lax = drifting(0.5), drifting(3)
    assert chosen(strict, thresholds={0: 3}) == chosen(lax) != chosen(strict)
    assert chosen(lax, thresholds={0: 0.5}, relation=lax.table.graph.criteria[0][1].name) == chosen(
        strict
    )
    nearest_miss = worst_first(lax.table, ~lax.table.failed("any"))[0]
    assert lax.table.conditions[lax.table.condition[nearest_miss]].severity == 3


def test_tags_select_pairs(run, tmp_path):
    path = shutil.copyfile(run.path, tmp_path / "copy.seta")
    set_remark(path, 10001, ["look", ODD], "")
    set_remark(path, 20001, ["look"], "")
    assert chosen(Results(read_header(path)), outcome="all", tag=ODD) == {10001}


def test_awkward_names_survive_a_link():
    selection = Selection(
        hardened=['a, "b"', "c&d=é"],
        effect="broken",
        edge=("x,y", "z"),
        passed_on=False,
        flow=(None, [], None),
        sample=0,
        label="007",
        thresholds={2: 0.1 + 0.2},
    )
    linked = dict(parse_qsl(urlencode(selection.to_params())))
    assert Selection.from_params(linked | {"run": "r", "pair": "4"}) == selection
    assert selection.without("edge").passed_on is None
    assert selection.without("hardened").effect is None
    assert Selection().to_params() == {}


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"component": "shad"}, "Did you mean 'shade'"),
        ({"outcome": "faild"}, "Did you mean 'failed'"),
        ({"severity": "high"}, "severity=high cannot be read"),
        ({"severity": "2"}, "no severity '2'"),
        ({"component": "shade", "relation": "IoU"}, "'shade' has no relation 'IoU'"),
        ({"flow": '["finder",[1'}, "cannot be read"),
        ({"edge": "finder"}, "cannot be read"),
        ({"thresholds": '{"99":1}'}, "no threshold number 99"),
        ({"thresholds": '{"0":NaN}'}, "cannot be read"),
        ({"effect": "repaired"}, "needs 'hardened'"),
        ({"label": "evn"}, "Did you mean 'even'"),
        ({"sample": "9" * 30}, "no sample number"),
        ({"baseline": "../elsewhere", "change": "fixed"}, "no run '../elsewhere'"),
    ],
)
def test_a_bad_link_says_what_is_wrong(results, params, message):
    with pytest.raises(seta.SetaError, match=message):
        selected_rows(Selection.from_params(params), results, "any")


def test_origins_need_replay(tmp_path):
    plain = results_of(
        seta.run(yard(), photos(2), ["contrast"], [5], workspace=tmp_path, replay=False)
    )
    assert chosen(plain, origin="first")
    assert {violation.origin for violation in brief_of(plain, 0, "any").violations} == {None}
    with pytest.raises(seta.SetaError, match="without replay"):
        chosen(plain, origin="own")


def test_changed_outputs_come_first_and_passing_pairs_last(results):
    table, everything = results.table, np.ones(len(results.table), bool)
    order = worst_first(table, everything)
    rank = (table.failed("any").astype(int) + table.failed("output"))[order].tolist()
    assert sorted(order) == list(range(len(table)))
    assert rank == sorted(rank, reverse=True) and set(rank) == {0, 1, 2}
    mildest = [
        table.conditions[c].severity
        for c in table.condition[ordered(table, everything, "any", "mildest")]
    ]
    assert mildest == sorted(mildest)


def test_a_brief_blames_as_the_trace_does(results, calls):
    for pair, trace in calls.query("status != 'ok'").groupby("pair"):
        violations = brief_of(results, pair, "any").violations
        assert {violation.component for violation in violations} == set(trace.component)
        own = {violation.component for violation in violations if violation.origin == "own"}
        assert own == set(trace.query("origin == 'own'").component)
        assert all(violation.reasons for violation in violations)


def test_siblings_share_sample_and_perturbation(results):
    assert across_severities(results.table, 20004).tolist() == [20003, 20004, 20005]


def test_labels_of_any_shape_become_texts():
    boxes = [{"bbox": [0, 0, 1, 1], "label": name} for name in ("cat", "dog", "cat")]
    assert label_texts(boxes) == ["cat", "dog"]
    assert label_texts({"size": "small", "at": [0.1, 0.2]}) == ["size: small"]
    assert (label_texts(0), label_texts(None)) == (["0"], [])

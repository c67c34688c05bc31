"""Compare and the gate count stretches, chance and clean answers as each run's own report does."""

import numpy as np
import pytest

import seta
from seta import relations
from seta.analysis import Selection, results_of
from seta.pair_filters import selected_rows
from seta_dash.charts.changes import before_and_after
from seta_dash.reports import changes
from tests.dashboard import chains
from tests.dashboard.chains import STRETCH
from tests.engine.test_unsteady_components import EQUAL, breaks


def mended():
    """`chains.relayed` with a classifier that never errs, and so with no stretch."""
    pipeline = seta.Pipeline("relayed", source="x")
    pipeline.component(name="resize")(lambda x: [x])
    pipeline.component(name="classify", relations=EQUAL)(lambda resize: False)
    pipeline.component(name="other", relations=EQUAL)(lambda x: breaks(x, "other", 0.12))
    pipeline.component(name="answer", relations=EQUAL)(lambda classify, other: classify or other)
    return pipeline


def test_a_stretch_of_either_run_has_one_share_and_its_calls_no_origin(tmp_path):
    before, after = (chains.run(one, tmp_path) for one in (chains.relayed(), mended()))
    rows = before.causes("output")
    origins = before.calls().dropna(subset="origin").groupby("component").origin.agg(set)
    assert origins["resize"] == origins["classify"] == {"stretch"} and origins["other"] == {"own"}
    for found in (seta.compare(before, after), seta.compare(after, before)):
        names = [STRETCH, "other", "answer"]
        assert [row[0] for row in changes.by_component(found, "share").rows] == names
        assert list(dict.fromkeys(m.at for m in before_and_after(found, "share", False))) == names
        share = found.stretches[STRETCH].share
        both = sorted([share.before, share.after])
        assert both == pytest.approx([0, rows.share[rows.stretch == STRETCH].sum()])


def test_the_filter_for_own_errors_lists_none_of_a_stretch(tmp_path):
    run = chains.run(chains.relayed(), tmp_path)
    results, own = results_of(run), run.calls().query("origin == 'own'")
    for name in (None, "resize", "classify", "other"):
        rows = selected_rows(Selection(outcome="all", component=name, origin="own"), results, "any")
        expected = set(own.pair if name is None else own.pair[own.component == name])
        assert set(results.table.ids[rows]) == expected
        assert bool(expected) == (name in (None, "other"))


def faulty(folder, chance, seed):
    """Cutting `find` short does no harm, and emptying it changes every answer."""
    pipeline, service = seta.Pipeline("chance", source="x"), np.random.default_rng(seed)
    pipeline.component(name="find")(lambda x: [x, x])
    pipeline.component(name="reply")(lambda find: (find[:1], chance(service)))
    inject = ["cut_short@find", "empty@find"]
    return seta.run(pipeline, range(120), inject=inject, workspace=folder)


def test_chance_is_taken_off_the_silent_shares_of_both_runs(tmp_path):
    steady = faulty(tmp_path, lambda service: False, 0)
    dicey = faulty(tmp_path, lambda service: bool(service.random() < 0.25), 1)
    table = dicey.fault_effects().set_index("fault").silent
    found = seta.compare(steady, dicey).faults["cut_short@find"]
    assert found.silent.after == pytest.approx(table["cut_short"])
    assert found.silent.direction == 0 and found.newly_silent == round(120 * table["cut_short"])
    checks = {one.name: one.passed for one in seta.gate(dicey, baseline=steady).checks}
    assert checks["no more silent faults"]


def test_the_gate_lists_every_fault_and_fails_those_that_chance_hides(tmp_path):
    def silent(run):
        checks = seta.gate(run, max_silent=1).checks
        return {one.name: one.passed for one in checks if one.name.startswith("silent")}

    names = ["silent under empty@find", "silent under cut_short@find"]
    assert silent(faulty(tmp_path, lambda service: False, 0)) == dict.fromkeys(names, True)
    hidden = faulty(tmp_path, lambda service: service.random(), 0)
    assert silent(hidden) == dict.fromkeys(names, False)


def test_changed_clean_answers_warn_and_can_be_limited(tmp_path, command):
    def run(changed, **options):
        pipeline = seta.Pipeline("shifted", source="x")
        answer = pipeline.component(name="answer", relations=[relations.equal()])
        answer(lambda x: int(x) + 100 * (x < changed))
        nudge = [lambda x, severity, rng: x + 0.5]
        return seta.run(pipeline, range(40), nudge, [1], workspace=tmp_path / "runs", **options)

    before, after = run(0), run(8)
    verdict = seta.gate(after, baseline=before)
    assert verdict and "Warning: 8 of 40 clean answers changed" in verdict.headline
    assert "Warning" not in seta.gate(run(2), baseline=before).headline
    assert "Warning" not in seta.gate(after, baseline=before, max_clean_changed=0.2).headline
    status, said = command("gate", after.path, "--baseline", before.path, "--max-clean-changed=19%")
    assert status == 1 and "FAIL  clean answers changed: 8 of 40 (20.0%)" in said
    assert not seta.gate(run(0, private=True), baseline=before, max_clean_changed=1)
    with pytest.raises(seta.SetaError, match="needs a baseline"):
        seta.gate(after, max_clean_changed=0.1)

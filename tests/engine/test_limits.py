"""Operating limits, and the search that sharpens them."""

import json
import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

import seta
from benchmarks.generous_limits import CASES, measure
from seta import relations
from seta.analysis import limits_of, load_pair, load_remarks, results_of
from seta.analysis.operating_limits.levels import FAILED, PASSED, level_of
from seta.handover import import_run
from seta.pair_filters import selected_rows
from seta.perturbations import Perturbation, Strength
from seta.store import read_header, workspace
from seta_dash.charts.severity import severity_figure, severity_marks
from seta_dash.reports.html import run_html
from seta_dash.reports.json_summary import summary
from seta_dash.reports.markdown import run_markdown
from seta_dash.reports.one_page import one_page_html
from tests.sharing.conftest import command  # noqa: F401

ROOT = Path(__file__).parents[2]
COMPONENTS = "streamlit.components.v2.component_manager.BidiComponentManager"
EQUAL = [relations.equal()]
DECIBELS = Strength((30, 20, 10, 5, 0), "dB", "signal-to-noise ratio", clean=float("inf"))
SAMPLES = [(n, 0) for n in range(80)]
HOLDS = "Holds down to 14 dB; below that, asr gives way. At 13 dB, 25% of pairs fail."


def add_noise(sample, severity, rng):
    return sample[0], severity


NOISE = Perturbation("noise", add_noise, strength=DECIBELS)


def chain(asr=lambda n, level: level > 2.65 and n % 4 == 0, nlu=lambda n, level: level > 3.5):
    """By default asr errs on a quarter of the samples from 2.7, and nlu on all from 3.6."""
    pipeline = seta.Pipeline("chain", source="x")
    pipeline.component(name="asr", relations=EQUAL)(lambda x: bool(asr(*x)))
    pipeline.component(name="nlu", relations=EQUAL)(lambda x: bool(nlu(*x)))
    pipeline.component(name="answer", relations=EQUAL)(lambda x, asr, nlu: (x[0], asr or nlu))
    return pipeline


def start(folder, pipeline=None, samples=SAMPLES, perturbations=(NOISE,), **options):
    return seta.run(pipeline or chain(), samples, perturbations, workspace=folder, **options)


def added(run):
    return [one.severity for one in read_header(run.path).added_levels]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return start(tmp_path_factory.mktemp("plain"))


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    return start(tmp_path_factory.mktemp("searched"), find_limits=True)


def test_the_search_finds_the_limit_to_a_tenth_and_who_gives_way_first(plain, searched):
    row = searched.limits().loc["noise"]
    assert (row.severity, row.strength, row.fails_at_severity) == (2.6, pytest.approx(14), 2.7)
    assert (row.summary, row.components) == (HOLDS, ("asr",))
    assert searched.advice().components == ("nlu",)
    assert added(searched) == [2.1, 2.2, 2.3, 2.4, 2.5, 2.6, 2.7]
    assert len(searched.pairs(added=True)) == 12 * 80 <= 50 * 80 / 3
    assert plain.limits().severity["noise"] == 2
    assert searched.limits(max_failure_rate=0.4).loc["noise"].components == ("nlu",)


def test_added_levels_are_in_no_pooled_figure_but_can_be_asked_for(plain, searched):
    figures = [summary(results_of(run).weighted({"noise": 1}), None) for run in (plain, searched)]
    differing = {key for key in figures[0] if figures[0][key] != figures[1][key]}
    assert differing == {"path", "limits", "added_pairs"}
    counts = [
        (h.planned, h.done, h.scored, h.failed)
        for h in map(read_header, (plain.path, searched.path))
    ]
    assert counts[0] == counts[1]
    assert searched.failure_rate("output", severity=2.7).value == 0.25
    assert searched.advice(severity=2.7).components == ("asr",)
    assert len(searched.calls(severity=2.7)) == 3 * len(searched.pairs(severity=2.7)) == 240


def test_a_weight_or_a_gate_at_an_added_level_is_refused_with_the_reason(searched):
    with pytest.raises(seta.SetaError, match=r"Only the search for limits tested severity 2.7"):
        searched.failure_rate(weights={"noise:2.7": 1})
    with pytest.raises(seta.SetaError, match=r"Only the search .* --holds-to"):
        seta.gate(searched, conditions={"noise:2.7": 0.1})
    with pytest.raises(seta.SetaError, match=r"no severity '2.8'"):
        seta.gate(searched, conditions={"noise:2.8": 0.1})


def test_runs_with_different_added_levels_compare_on_what_was_asked(plain, searched, tmp_path):
    same = seta.compare(plain, searched)
    assert (same.pairs, same.caveats, same.limits["noise"].verdict) == (400, (), "unclear")
    weaker = start(tmp_path, chain(lambda n, level: level > 1.15 and n % 4 == 0), find_limits=True)
    found = seta.compare(searched, weaker)
    assert (found.pairs, found.verdict, found.overall.broken) == (400, "worse", 20)
    limit = found.limits["noise"]
    assert (limit.before, limit.after, limit.verdict) == ("down to 14 dB", "down to 29 dB", "worse")
    runs = results_of(searched), results_of(weaker)
    assert "down to 29 dB" in one_page_html(*runs, seta.compare_fixes(runs[0], runs[1:]), None)


def test_a_limit_that_falls_between_the_asked_levels_is_not_passed_over(searched, tmp_path):
    weaker = start(tmp_path, chain(lambda n, level: level > 2.15 and n % 4 == 0), find_limits=True)
    fell = "Its limit under noise fell: it held down to 14 dB, and now only down to 19 dB."
    found, verdict = seta.compare(searched, weaker), seta.gate(weaker, baseline=searched)
    assert found.verdict == "unclear" and fell in str(found)
    assert verdict.passed and any(one.warns and fell in one.reason for one in verdict.checks)
    assert "fell" not in str(seta.compare(weaker, searched))
    with pytest.raises(seta.SetaError, match="holds_to must be a dict"):
        seta.gate(weaker, holds_to="noise=2")


def test_a_search_that_is_stopped_resumes_to_the_same_end(searched, tmp_path):
    run = start(tmp_path, severities=[1, 5], max_calls=1500, find_limits=True)
    assert run.status == "stopped" and 0 < read_header(run.path).added_pairs < 9 * 80
    while run.status == "stopped":
        assert not run.limits().severity["noise"] > 2.6
        run = seta.resume(run, chain(), SAMPLES, [NOISE])
    assert added(run) == [2, 3, *added(searched)]
    assert run.limits().summary["noise"] == HOLDS
    assert read_header(run.path).added_pairs == 9 * 80 and len(run.pairs()) == 2 * 80


def test_an_extension_keeps_added_pairs_with_their_remarks(tmp_path, command):  # noqa: F811
    run = start(tmp_path, severities=[2, 3])
    run = seta.resume(run, chain(), SAMPLES, [NOISE], find_limits=True)
    pair = int(run.pairs(severity=2.7).pair[0])
    workspace.set_remark(run.path, pair, ["odd"], "")
    run = seta.resume(run, chain(), SAMPLES, [NOISE], [1, 2.3, 4])
    header = read_header(run.path)
    assert added(run) == [2.1, 2.2, 2.4, 2.5, 2.6, 2.7] and run.limits().summary["noise"] == HOLDS
    assert sorted(set(run.pairs().severity)) == [1, 2, 2.3, 3, 4]
    assert (header.scored, header.done, header.failed) == (400, 400, run.pairs().failed.sum())
    [moved] = load_remarks(header)
    assert moved != pair and load_pair(header, moved).condition.severity == 2.7
    assert run.calls(severity=2.7).query("component == 'asr'").output.sum() == 20
    status, said = command("export", run.path, "--handover", "sent.seta")
    assert status == 0 and seta.open_run("sent.seta").limits().summary["noise"] == HOLDS, said
    assert command("export", run.path, "--handover", "bare.seta", "--strip")[0] == 0
    copy = import_run(Path("bare.seta"), tmp_path / "theirs")
    assert seta.open_run(copy).limits().summary["noise"] == HOLDS


def test_workers_search_beside_injected_faults(tmp_path):
    run = start(tmp_path, severities=[2, 3], inject="raises@asr", workers=2, find_limits=True)
    assert run.limits().summary["noise"] == HOLDS
    assert run.fault_effects().flagged.tolist() == [1] and len(run.pairs()) == 160


def test_a_run_that_stops_when_settled_first_takes_enough_samples(tmp_path):
    pipeline, samples = chain(nlu=lambda n, level: level > 2.15), [(n, 0) for n in range(110)]
    run = start(tmp_path, pipeline, samples, severities=[3], until_settled=True, find_limits=True)
    assert 72 <= len(run.pairs()) < 110 and run.limits().severity["noise"] == 2.1
    run = seta.resume(run, pipeline, samples, [NOISE])
    assert len(run.pairs(added=True)) == 5 * 110 and run.limits().severity["noise"] == 2.1


def test_pairs_that_a_late_finding_outdates_are_done_again(tmp_path):
    dice = random.Random(0)
    pipeline = chain(nlu=lambda n, level: n > 70 and level == 2.1 and dice.random())
    run = start(tmp_path, pipeline, severities=[2, 3], find_limits=0.3)
    header = read_header(run.path)
    assert run.status == "finished" and header.done == header.scored == 160
    assert header.added_pairs == 80 * len(added(run))


def test_with_too_few_samples_it_says_how_many_and_adds_nothing(tmp_path):
    with pytest.warns(UserWarning, match="at least 72 samples"):
        run = start(tmp_path, samples=SAMPLES[:30], severities=[1, 2], find_limits=True)
    row = run.limits().loc["noise"]
    assert np.isnan(row.severity) and row.samples_needed == 72 and not added(run)
    assert row.summary == "To show any limit takes at least 72 samples, and there are 30."
    assert run.limits(0.2).summary["noise"] == "Holds down to 20 dB, the strongest tested."


def test_a_function_with_no_strength_gets_only_whole_levels(tmp_path):
    with pytest.warns(UserWarning, match="whole level only"):
        run = start(tmp_path, perturbations=[add_noise], severities=[1], find_limits=True)
    assert added(run) == [2, 3]
    assert run.limits().summary["add_noise"].startswith("Holds up to severity 2; above that, asr")


def relayed():
    pipeline = seta.Pipeline("relayed", source="x")
    pipeline.component(name="resize")(lambda x: list(x))
    classify = pipeline.component(name="classify", relations=EQUAL)
    classify(lambda resize: resize[1] > 1 and resize[0] % 4 == 0)
    return pipeline


def dicey():
    dice = random.Random(0)
    return chain(lambda n, level: dice.random() < 0.2, lambda n, level: False)


def each_on(asr, nlu, nlu_from=2):
    return chain(
        lambda n, level: level > 1 and n in asr, lambda n, level: level >= nlu_from and n in nlu
    )


@pytest.mark.parametrize(
    ("pipeline", "verdict", "gives_way"),
    [
        (relayed, "between", "resize → classify"),
        (dicey, "noise", None),
        (lambda: each_on(range(10), range(10, 18)), "undecided", None),
        # nlu fails far more, but only after asr may have crossed the rate.
        (lambda: each_on(range(6), range(10, 70), nlu_from=3), "undecided", None),
    ],
)
def test_nobody_is_named_on_thin_evidence(pipeline, verdict, gives_way, tmp_path):
    row = start(tmp_path, pipeline(), severities="1-3").limits().loc["noise"]
    assert (row.verdict, row.gives_way) == (verdict, gives_way)


def test_one_that_never_takes_the_rate_across_is_not_said_to_give_way(tmp_path):
    pipeline = chain(lambda n, level: level > 1 and n % 2, lambda n, level: level == 5)
    row = start(tmp_path, pipeline).limits(max_failure_rate=0.6).loc["noise"]
    assert (row.severity, row.fails_at_severity, row.gives_way) == (1, 5, None)


def test_a_limit_ends_at_the_first_level_that_fails_or_is_unscored(tmp_path):
    dip = chain(lambda n, level: level == 2, lambda n, level: False)
    assert start(tmp_path, dip, severities="1-3").limits().severity["noise"] == 1

    def brittle(sample, severity, rng):
        return sample[0], severity / (severity == 1 or sample[0] > 5)

    row = start(tmp_path, perturbations=[brittle], severities="1-2").limits().loc["brittle"]
    assert row.severity == 1 and "6 pairs at severity 2 counted as failed" in row.summary


def test_what_tests_nothing_is_not_said_to_hold_without_a_word(tmp_path):
    run = start(tmp_path, perturbations=[lambda sample, severity, rng: sample], severities=[1])
    assert run.limits().summary.tolist() == [
        "Cannot tell: it changes next to nothing in these samples."
    ]

    pipeline = seta.Pipeline("down", source="x")
    model = pipeline.watch(name="model")(lambda x: 1 / 0)

    @pipeline.main
    def main(x):
        with suppress(ZeroDivisionError):
            return model(x)

    summary = start(tmp_path, pipeline, severities=[1]).limits().summary["noise"]
    assert "the limit of a fallback, since model raises" in summary


def test_copies_and_over_sampling_are_no_extra_evidence():
    passes, even, distinct = np.full(100, PASSED), np.ones(100), np.arange(100)
    assert level_of(1, passes, even, distinct).rate.high == pytest.approx(1 - 0.025**0.01)
    assert level_of(1, passes, even, distinct // 2).trials == 50
    assert level_of(1, passes, np.where(distinct < 50, 1.8, 0.2), distinct).trials < 56
    # R's binom.test(10, 100).
    found = level_of(1, np.where(distinct < 10, FAILED, PASSED), even, distinct).rate
    assert (found.low, found.high) == pytest.approx((0.0490047, 0.1762226), abs=1e-6)


@pytest.mark.parametrize("name", CASES)
def test_a_limit_is_too_generous_in_at_most_5_runs_of_100(name):
    _, generous, mean, true, most_levels = measure(CASES[name], 300, False, trials=150)
    assert generous <= 0.05 and most_levels <= 50 / 3
    assert mean >= true - 0.5 or name not in ("steep", "a step at 2.4")


def test_the_reports_and_the_gate_state_it(searched, command):  # noqa: F811
    results = results_of(searched)
    assert HOLDS in run_markdown(results, None) and HOLDS in run_html(results, None, examples=0)
    assert f"noise: {HOLDS}" in command("report", searched.path)[1]
    limit = json.loads(command("report", searched.path, "--json")[1])["limits"]["noise"]
    assert (limit["holds_to"], limit["gives_way"]) == ("14 dB", "asr")
    for level, passes in {
        "14 dB": True,
        "15dB": True,
        2.6: True,
        "13.9 db": False,
        3: False,
    }.items():
        assert seta.gate(searched, holds_to={"Noise": level}).passed == passes
    assert seta.gate(searched, holds_to={"noise": 3}, holds_within=0.4)
    status, said = command("gate", searched.path, "--holds-to", "noise=10dB")
    assert status == 1 and f"FAIL  limit under noise: {HOLDS} It must hold down to 10dB" in said
    for wrong in ("14", "14 px", "loud"):
        with pytest.raises(seta.SetaError, match="such as '20 dB'"):
            seta.gate(searched, holds_to={"noise": wrong})


def test_the_pages_show_the_limit_and_open_an_added_levels_pairs(searched, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SETA_WORKSPACE", str(searched.path.parent))
    monkeypatch.setattr(f"{COMPONENTS}.discover_and_register_components", lambda *_, **__: None)

    def words(page, **params):
        app = AppTest.from_file(ROOT / "pages" / f"{page}.py", default_timeout=90)
        app.query_params = {"run": searched.path.stem, "failure": "output", **params}
        assert not app.run().exception
        return " ".join(part.value for part in (*app.markdown, *app.caption)).replace("\\", "")

    assert HOLDS in words("severity") and "nlu gives way" in words("severity", within="40")
    results = results_of(searched)
    mark = next(one for one in severity_marks(results, "output") if one.at == 2.7)
    assert (mark.value, mark.pairs, mark.note) == (0.25, 20, "of pairs fail at 13 dB")
    assert selected_rows(mark.selection, results.showing("noise", 2.7), "output").sum() == 20
    layout = severity_figure(results, "output", limits_of(results)).to_dict()["layout"]
    assert layout["xaxis"]["ticktext"][1] == "2<br><b>20</b>" and layout["shapes"][0]["x1"] == 2.6
    assert layout["xaxis"]["title"]["text"] == "signal-to-noise ratio (dB)"


def test_flags_and_the_file_ask_for_the_search(command):  # noqa: F811
    Path("noisy.py").write_text(
        "from tests.engine.test_limits import NOISE, SAMPLES, chain\n"
        "pipeline = chain()\npipeline.samples, pipeline.perturbations = SAMPLES[:20], [NOISE]"
    )
    Path("seta.toml").write_text('find_limits = "60%"\n[gate.holds_to]\nnoise = "9 dB"')
    assert "Holds down to 7.5 dB; below that, nlu" in command("run", "noisy.py", "-s", "3,4")[1]
    assert command("gate", "latest")[0] == 0
    status, said = command("run", "noisy.py", "--no-find-limits", "--max-failure-rate", "5%")
    assert status == 2 and "goes with --find-limits" in said


@pytest.mark.parametrize("rate", [0, 1, 5, "5%", float("nan")])
def test_a_rate_that_is_none_is_refused(plain, rate, tmp_path):
    with pytest.raises(seta.SetaError, match="above 0 and below 1"):
        plain.limits(rate)
    with pytest.raises(seta.SetaError, match="find_limits"):
        start(tmp_path, find_limits=rate)

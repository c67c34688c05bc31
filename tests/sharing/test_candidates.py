"""Choosing between fixes."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import plotly.graph_objects as go
import pytest

import seta
from seta import relations
from seta_dash.charts.candidates import candidates_figure, panels


def whole(found):
    return {one.run: one for one in found.standings if one.component is None}


def with_seconds(run, expression):
    with closing(sqlite3.connect(run.path)) as connection, connection:
        connection.execute(f"UPDATE calls SET seconds = {expression}")
    return run


def test_every_run_is_measured_on_the_pairs_that_all_have(numbers):
    baseline = numbers(fog_breaks=range(20), name="old")
    good = numbers(fog_breaks=[0, 39], samples=range(39, -1, -1), name="good")
    short = numbers(fog_breaks=range(20), samples=range(20), name="short")
    other = numbers(samples=range(100, 105), name="other")
    found = seta.compare_fixes(baseline, [good, short, other])
    assert found.pairs == 80
    changed = {run: one.changed.value for run, one in whole(found).items()}
    assert changed == {"old": 0.5, "good": 2 / 80, "short": 0.5}
    verdicts = {name: one.verdict for name, one in found.comparisons.items()}
    assert verdicts == {"good": "better", "short": "unclear", "other": "incomparable"}
    assert found.comparisons["good"].overall.after == 2 / 80


def test_latency_is_the_sum_of_a_traces_calls_and_follows_the_weights(numbers):
    """The reader takes as many seconds as its sample's number, and 100 more under snow."""
    slow = "iif(component = 0, pair / 10000 + 100 * (pair % 10000 > 1), 0.5)"
    runs = with_seconds(numbers(name="a"), slow), with_seconds(numbers(name="b"), 2)
    found = seta.compare_fixes(runs[0], runs[1:], weights={"fog": 1})
    times = {(s.run, s.component): (s.median_seconds, s.p95_seconds) for s in found.standings}
    assert times["a", "reader"] == (19, 37) and times["a", None] == (19.5, 37.5)
    assert times["b", "double"] == (2, 2) and times["b", None] == (4, 4)
    assert whole(seta.compare_fixes(runs[0], runs[1:]))["a"].p95_seconds == 135.5


def test_plain_code_counts_its_parts_once_and_shows_accuracy(tmp_path):
    def make(wrong):
        pipeline = seta.Pipeline("plain", source="x")
        part = pipeline.watch(name="part", relations=[relations.equal()])(lambda x: x >= wrong)
        pipeline.main(name="app", relations=[relations.equal()], correct=bool.__eq__)(
            lambda x: part(x)
        )
        samples = [seta.Sample(n, label=True) for n in range(10)]
        nudge = [lambda sample, severity, rng: sample - 1]
        return with_seconds(seta.run(pipeline, samples, nudge, [1], workspace=tmp_path), 1)

    found = seta.compare_fixes(make(2), [make(0)])
    first, second = whole(found).values()
    assert first.run != second.run and first.median_seconds == 1
    assert (first.clean_accuracy.value, first.perturbed_accuracy.value) == (0.8, 0.7)
    assert [bar.value for bar in panels(found)["Right, clean"][:2]] == [0.8, 1]
    go.Figure(candidates_figure(found).to_dict())


def test_the_command_takes_several_candidates(numbers, command):
    numbers(fog_breaks=range(20), name="old"), numbers(name="<b>"), numbers(range(30), name="c")
    status, text = command("compare", "old", "<b>", "c", "--plot", "fixes.html")
    assert status == 0 and "<b>: Better" in text and "c: Worse" in text
    assert "\\u0026lt;b" in (page := Path("fixes.html").read_text()) or "&lt;b&gt;" in page
    text = command("compare", "old", "<b>", "c", "--markdown")[1]
    assert "| Whole pipeline | c | worse | 38% |" in text and "| reader | old |  | 25% |" in text
    document = json.loads(command("compare", "old", "<b>", "c", "--json")[1])
    assert (len(document["standings"]), list(document["comparisons"])) == (9, ["<b>", "c"])


def test_a_list_is_not_taken_for_a_run(numbers):
    run = numbers(samples=range(3))
    with pytest.raises(seta.SetaError, match="compare_fixes"):
        seta.compare(run, [run])
    with pytest.raises(seta.SetaError, match="a list"):
        seta.compare_fixes(run, run)


def test_a_narrow_gain_among_several_fixes_may_be_chance(numbers):
    baseline, narrow = numbers(range(6)), numbers(name="narrow")
    assert seta.compare_fixes(baseline, [narrow]).comparisons["narrow"].verdict == "better"
    useless = [numbers(range(6), name=name) for name in "ab"]
    found = seta.compare_fixes(baseline, [narrow, *useless]).comparisons["narrow"]
    assert (found.verdict, found.reason) == ("unclear", "may be chance among 3 fixes")

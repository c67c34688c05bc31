"""What the dashboard shows of the shape of plain code, which only its calls reveal."""

import re
import time

import pytest

import seta
from seta.analysis import load_pair
from seta_dash.charts.pipeline import arrows, boxes
from seta_dash.panels.call_order import call_order, in_order_of_time
from seta_dash.reports.html import run_html


def nudge(sample, severity, rng):
    return sample + 0.5


def looping(pause=0.0):
    pipeline = seta.Pipeline("agent", source="x")
    lookup = pipeline.watch(name="lookup")(lambda turn: turn)
    tool = pipeline.watch(name="tool")(lambda turn: lookup(turn) + 1)
    planner = pipeline.watch(name="planner")(lambda x, turn: turn < (1 if x % 1 else 2))

    @pipeline.main
    def main(x):
        time.sleep(pause)
        turn = 0
        while planner(x, turn):
            turn = tool(turn)
        return turn

    return pipeline


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return seta.run(
        looping(), [1], [nudge], [1], workspace=tmp_path_factory.mktemp("runs")
    )._results()


def test_the_diagram_follows_the_calls_and_names_the_loop(results):
    graph = results.table.graph
    assert [(arrow.start, arrow.end) for arrow in arrows(graph)] == [
        ("", "planner"),
        ("planner", "lookup"),
        ("lookup", "tool"),
        ("planner", "main"),
    ]
    assert "↻ back to planner" in next(box for box in boxes(graph) if box.name == "tool").details


def test_the_report_says_that_its_arrows_are_not_reads(results):
    assert "Arrows show which call ended after which" in run_html(results, "any")


def test_a_trace_in_time_has_its_turns_its_nesting_and_what_is_missing(results):
    detail = load_pair(results.header, 0)
    calls = [detail.calls[row.position] for row in in_order_of_time(detail)]
    assert [(call.info.name, call.status == "missing") for call in calls] == [
        *((name, False) for name in ("main", "planner", "tool", "lookup", "planner")),
        *((name, True) for name in ("tool", "lookup", "planner")),
    ]
    html = call_order(detail, results.table.graph)
    assert re.findall(r"(?:clean )?turn \d", html) == ["turn 1", "turn 2", "clean turn 3"]
    assert re.findall(r"margin-left:(\d+)", html)[:4] == ["0", "22", "22", "44"]


def test_an_extra_call_stays_under_its_caller_when_the_next_call_is_missing(tmp_path):
    pipeline = seta.Pipeline("retrying", source="x")
    retry = pipeline.watch(name="retry")(lambda: False)
    read = pipeline.watch(name="read")(lambda x: retry() if x % 1 else True)
    save = pipeline.watch(name="save")(lambda: "saved")

    @pipeline.main
    def main(x):
        return read(x) and save()

    detail = load_pair(
        seta.run(pipeline, [1], [nudge], [1], workspace=tmp_path)._results().header, 0
    )
    names = [detail.calls[row.position].info.name for row in in_order_of_time(detail)]
    assert names == ["main", "read", "retry", "save"]


def scripted(clean, perturbed, workspace):
    """Each word is a call: a part's letter, then its argument. Gives the rows, turn by turn."""
    pipeline = seta.Pipeline("scripted", source="x")
    parts = {
        letter: pipeline.watch(name=letter, key=lambda what: what)(lambda what: what)
        for letter in {word[0] for word in f"{clean} {perturbed}".split()}
    }
    pipeline.main(name="main")(
        lambda x: [parts[word[0]](word) for word in (perturbed if x % 1 else clean).split()]
    )
    run = seta.run(pipeline, [1], [nudge], [1], workspace=workspace, replay=False)
    detail, shown = load_pair(run._results().header, 0), []
    for row in in_order_of_time(detail)[1:]:
        call = detail.calls[row.position]
        sign = {"missing": "-", "extra": "+"}.get(call.status, "")
        shown += [f"[{row.turn}]"] * bool(row.turn) + [sign + (call.perturbed or call.clean).output]
    return " ".join(shown)


@pytest.mark.parametrize(
    ("clean", "perturbed", "shown"),
    [
        # A tool with another argument is in the same turn as the call that it replaces.
        ("p1 ta p2", "p1 tb p2", "[turn 1] p1 -ta +tb [turn 2] p2"),
        ("p1 ta p2", "p1 ta p3", "[turn 1] p1 ta [turn 2] -p2 +p3"),
        # A tool that is called twice begins no turn.
        ("p1 ta tb p2", "p1 ta tb p2", "[turn 1] p1 ta tb [turn 2] p2"),
        (
            "p1 ta p2 ub p3 s",
            "p1 ub p2 s",
            "[turn 1] p1 -ta ub [turn 2] p2 [clean turn 3] -p3 s",
        ),
        ("p1 ta p2 tb p3", "p2 tb p3", "[clean turn 1] -p1 -ta [turn 1] p2 tb [turn 2] p3"),
        ("o p1 s", "o p1 ta p2", "o [turn 1] p1 +ta [turn 2] +p2 -s"),
        ("d1 d2 c1 c2", "d1 d2 c2", "[turn 1] d1 [turn 2] d2 [clean turn 1] -c1 [turn 1] c2"),
    ],
)
def test_each_call_is_in_the_turn_of_its_own_trace(clean, perturbed, shown, tmp_path):
    assert scripted(clean, perturbed, tmp_path) == shown


def test_time_outside_the_watched_parts_is_pointed_out(tmp_path):
    run = seta.run(looping(pause=0.05), [1], [nudge], [1], workspace=tmp_path)
    assert "unwatched" in [finding.check for finding in run.health()]

import csv
import io
import json
import re
import shlex
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

import seta
from seta.analysis import load_remarks
from seta.analysis.compare.comparison import compare, results_of
from seta.store import read_header, workspace
from seta_dash.reports import html
from seta_dash.reports.contents import reproduction
from seta_dash.reports.markdown import as_text, comparison_markdown, run_markdown


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data.replace("\u2060", "")


def rendered(markdown):
    return Page(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown))


def test_markup_stays_text_in_html(marked_up):
    run, markup = marked_up
    page = Page(html.run_html(results_of(run), "any"))
    assert page.tags.count("script") == 2 and not {"marquee", "a"} & set(page.tags)
    for place in (
        "run",
        "note",
        "component",
        "perturbation",
        "sample",
        "label",
        "output",
        "comment",
    ):
        assert f"{place} {markup}" in page.text, place


def test_markup_stays_text_in_markdown(marked_up):
    run, markup = marked_up
    for text in (
        run_markdown(results_of(run), "any"),
        comparison_markdown(seta.compare_fixes(run, [run])),
    ):
        page = rendered(text)
        assert not {"marquee", "script", "a", "em", "s", "img"} & set(page.tags)
        assert all(
            f"{place} {markup}" in page.text for place in ("run", "component", "perturbation")
        )


@pytest.mark.parametrize(
    "text", ["1. one", "123) x", "- a", "---", "# b", "> c", "_d_ e_f", "&amp;", "\\*", "<a@b.c>"]
)
def test_a_line_of_text_starts_no_block(text):
    page = rendered(as_text(text))
    assert (page.tags, page.text.strip()) == (["p"], text)


def test_markdown_mentions_nobody():
    assert not re.search(r"@\w|#\d|://|:\w+:", as_text("@ana #12 http://x.y :smile:"))


def test_tables_hold_every_pair_and_call_and_no_formula(marked_up, command):
    run, markup = marked_up
    workspace.set_remark(run.path, 0, ["a"], "=1+1", load_remarks(read_header(run.path))[0])
    assert command("export", run.path, "--csv", "--parquet", "-o", "out")[0] == 0
    pairs, calls = (pd.read_parquet(f"out/{run.path.stem}-{t}.parquet") for t in ("pairs", "calls"))
    assert list(pairs.failed) == list(run.pairs().failed) and len(calls) == len(run.calls())
    assert (pairs.comment[0], pairs.tags[0], pairs.label[0]) == (
        "=1+1",
        '["a"]',
        f"=label {markup}",
    )
    assert json.loads(calls.output[0]) == run.calls().output[0]
    for table, frame in (("pairs", pairs), ("calls", calls)):
        text = Path(f"out/{run.path.stem}-{table}.csv").read_text("utf-8-sig")
        rows = list(csv.reader(io.StringIO(text)))
        assert len(rows) == len(frame) + 1
        assert not [cell for row in rows for cell in row if cell.startswith(("=", "@", "+"))]


def test_the_report_drops_examples_to_stay_under_its_size(pictures, monkeypatch):
    results = results_of(pictures())
    whole = html.run_html(results, "any")
    assert whole.count("<article") == 8
    monkeypatch.setattr(html, "MOST_BYTES", len(whole.encode()) - 1)
    smaller = html.run_html(results, "any")
    assert 0 < smaller.count("<article") < 8 and len(smaller.encode()) <= html.MOST_BYTES
    assert html.run_html(results, "any", examples=10).count("<article") == 10


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_calls": 1},
        {"fog_breaks": [1], "replay": False},
        {"fog_breaks": [1], "private": True},
    ],
    ids=["nothing failed", "no pair", "no replay", "private"],
)
def test_every_kind_of_run_exports(numbers, command, options):
    run = numbers(samples=range(3), **options)
    formats = "--html", "--markdown", "--json", "--csv", "--parquet", "--handover"
    status, printed = command("export", "latest", *formats)
    assert status == 0 and sorted(printed.split()) == sorted(map(str, Path().iterdir()))
    assert run.advice().headline in Page(Path(f"{run.path.stem}.html").read_text()).text
    assert json.loads(Path(f"{run.path.stem}.json").read_text())["pairs"] == len(run.pairs())


def test_the_printed_command_makes_the_same_run(command, tmp_path):
    file = tmp_path / "it's $HOME.py"
    file.write_text(
        "import seta\n"
        "pipeline = seta.Pipeline('p', source='text', samples=['a cat', 'a dog', 'an owl'])\n"
        "@pipeline.component(relations=[seta.relations.equal()])\n"
        "def echo(text): return text\n"
    )
    command("run", file, *shlex.split("-p keyboard_typos -s 2,5 --seed 7 --limit 2 --no-replay"))
    [first] = workspace.list_runs(tmp_path / "runs")[0]
    assert command(*shlex.split(reproduction(first, "any")[0])[1:])[0] == 0
    second = workspace.list_runs(tmp_path / "runs")[0][0]
    assert second.path != first.path and second.settings == first.settings


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Choose a format"),
        (["--html", "x.seta"], "for --handover alone"),
        (["--csv", "-o", "-"], "can be printed"),
        (["--json", "--worst", "3"], "--worst goes with"),
        (["--dataset", "--strip"], "Drop one"),
        (["--json", "-o", "taken/x.json"], "Cannot write"),
    ],
)
def test_bad_requests_are_explained(numbers, command, words, message):
    Path("taken").write_text("")
    status, printed = command("export", numbers(samples=[1]).path, *words)
    assert status == 2 and message in printed


def test_a_files_name_can_choose_the_format(numbers, command):
    run = numbers(samples=[1])
    assert command("export", run.path, "report.md") == (0, "report.md\n")
    assert command("export", run.path, "--markdown", "-")[1] == Path("report.md").read_text()
    assert command("export", run.path, "sent.seta")[0] == 0
    assert seta.open_run("sent.seta").failure_rate() == run.failure_rate()


def test_plain_code_on_sound_is_reported_and_compared(tmp_path):
    pipeline = seta.Pipeline("listen", source="clip")

    @pipeline.watch(relations=[seta.relations.equal()])
    def loudness(clip):
        return float(clip.waveform.max())

    @pipeline.main(relations=[seta.relations.equal()])
    def main(clip):
        if loudness(clip) != 0.25:
            raise ValueError("too loud")

    clips = [seta.Audio(np.full(800 + n, 0.25, np.float32), 16_000) for n in range(2)]
    run = seta.run(pipeline, clips, ["audio_noise"], [5], workspace=tmp_path)
    page = Page(html.run_html(results_of(run), "any"))
    assert page.tags.count("audio") >= 4 and "too loud" in page.text
    assert {"violation_rate", "alpha", "share"} <= set(compare(run, run).components["loudness"])

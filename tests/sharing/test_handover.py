import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import seta
from seta.analysis.compare.comparison import compare, results_of
from seta.analysis.triage.detail import clean_sample, load_pair, load_remarks, perturbed_sample
from seta.analysis.triage.slices import find_slices
from seta.analysis.triage.worst import worst_pairs
from seta.handover import export_run, import_run
from seta.store import workspace
from seta.store.database import editing, write_meta
from seta.store.header import read_header
from seta.store.writer import writing
from seta.values.encoding import Unstored
from seta_dash.reports.json_summary import summary


def figures(run):
    found = summary(results_of(run), "any")
    calls = seta.open_run(results_of(run).header.path).calls()
    verdicts = calls[["pair", "component", "status", "origin", "measures"]].to_dict()
    return {key: found[key] for key in found.keys() - {"path", "health"}} | verdicts


def stored_pairs(path):
    with closing(sqlite3.connect(path)) as connection:
        return {
            row[0] for row in connection.execute("SELECT id FROM pairs JOIN vals USING (digest)")
        }


def test_a_run_moves_whole_with_its_remarks_and_perturbed_samples(pictures, tmp_path):
    run = pictures(example_megabytes=0)
    workspace.set_remark(run.path, 1, ["glare"], "Seen in the field")
    assert stored_pairs(run.path) == set()
    moved = import_run(export_run(run, tmp_path / "out" / "run.seta"), tmp_path / "elsewhere")
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["run.seta"]
    assert list(moved.parent.iterdir()) == [moved]
    header = read_header(moved)
    assert load_remarks(header) == {1: (["glare"], "Seen in the field")}
    assert figures(moved) == figures(run) and len(stored_pairs(moved)) == 12
    assert np.array_equal(
        perturbed_sample(header, 1).value, perturbed_sample(read_header(run.path), 1).value
    )


def test_slimming_keeps_every_figure_and_the_worst_and_remarked_samples(pictures, tmp_path):
    run = pictures(count=12)
    worst = worst_pairs(results_of(run).table, "any", 2)
    remarked = int(run.pairs().pair.max())
    workspace.set_remark(run.path, remarked, [], "Look at this")
    slim = export_run(run, tmp_path / "slim.seta", worst=2)
    header = read_header(slim)
    assert figures(slim) == figures(run)
    assert find_slices(results_of(slim), "any") == find_slices(results_of(run), "any")
    assert stored_pairs(slim) == {*worst, remarked} and len({p // 10_000 for p in worst}) == 2
    assert slim.stat().st_size < run.path.stat().st_size / 2
    [call] = load_pair(header, worst[0]).calls
    assert call.perturbed.shown["half"].shape == call.clean.shown["half"].shape == (48, 32, 3)
    assert isinstance(clean_sample(header, 5).value, Unstored)
    assert isinstance(perturbed_sample(header, 50_000).value, Unstored)


def test_a_live_run_is_copied_with_what_is_still_in_its_journal(numbers, tmp_path):
    run = numbers(fog_breaks=range(9))
    with writing(run.path) as writer:
        writer.plan(status="running", note="only in the journal")
        copy = export_run(run.path, tmp_path / "live.seta")
        assert run.status == "running"
    header = read_header(copy)
    assert (header.status, header.note) == ("interrupted", "only in the journal")
    assert seta.open_run(copy).failure_rate() == run.failure_rate()


SECRET_PIPELINE = """
import seta
from seta import relations

def smudge(sample, severity, rng):
    if "7" in sample:
        raise ValueError(f"zzperturbation {sample}")
    return f"{sample} {'zzperturbed' * 9}{severity}"

pipeline = seta.Pipeline("intake", source="text", perturbations=[smudge])

def judge(output, label):
    raise KeyError(f"zzcheck {label}")

@pipeline.component(relations=[relations.equal()], correct=judge)
def reader(text):
    print("zzlog", text)
    seta.show("seen", f"zzshown {text}")
    if text.startswith("zzsample 3") or text.endswith("2"):
        raise ValueError(f"zzerror {text}")
    return f"zzoutput {text[-1]}"
"""


@pytest.fixture
def secretive(tmp_path, command):
    """Everything that belongs to the data begins with zz."""
    folder = tmp_path / "zzfolder"
    folder.mkdir()
    (folder / "zzpipeline.py").write_text(SECRET_PIPELINE)
    rows = [f"zzname{n},zzsample {n}.,zzlabel,zzmeta" for n in range(10)]
    (folder / "zzdata.csv").write_text("\n".join(["id,text,label,zzcolumn", *rows]))

    def make(*flags):
        words = "run", folder / "zzpipeline.py", "--data", folder / "zzdata.csv", "-s", "1,2"
        assert command(*words, *flags)[0] == 0
        [path] = (tmp_path / "runs").glob("*.seta")
        return path

    return make


SECRETS = [
    *("sample", "perturbed", "output", "shown", "label", "meta", "column", "name", "error"),
    *("perturbation", "check", "log", "folder", "pipeline", "data", "note", "comment"),
]


def secrets_in(path):
    data = Path(path).read_bytes()
    return {word for word in SECRETS if f"zz{word}".encode() in data}


def test_stripping_leaves_no_byte_of_the_data_in_any_format(secretive, command, tmp_path):
    path = secretive()
    workspace.describe(path, note="zznote")
    workspace.set_remark(path, 0, ["ocr"], "zzcomment")
    assert secrets_in(path) == set(SECRETS)
    formats = "--handover", "--html", "--markdown", "--json", "--csv"
    assert command("export", path, "--strip", *formats, "-o", "out")[0] == 0
    files = list(Path("out").iterdir())
    assert len(files) == 6 and [secrets_in(file) for file in files] == [set()] * 6
    [stripped] = Path("out").glob("*.seta")
    header = read_header(import_run(stripped, tmp_path / "elsewhere"))
    assert header.settings.private and load_remarks(header) == {0: (["ocr"], "")}
    # The advice quotes why a pair was not scored, which the stripped run withholds.
    after, before = (figures(one) | {"notes": []} for one in (stripped, path))
    assert after.pop("advice")["headline"] == before.pop("advice")["headline"]
    assert after.pop("failure_groups")[0]["title"] == "reader raises an error"
    del before["failure_groups"]
    assert after == before
    assert compare(path, stripped).overall.pairs == 16


def test_a_private_run_holds_nothing_of_the_data_and_its_hand_over_no_path(secretive, tmp_path):
    path = secretive("--private")
    # It keeps the two paths that it is resumed by.
    assert secrets_in(path) <= {"folder", "pipeline", "data"}
    assert secrets_in(export_run(path, tmp_path / "out.seta")) == set()


def test_an_imported_run_names_nothing_that_could_be_loaded(numbers, command, tmp_path):
    planted, mark = tmp_path / "planted.py", tmp_path / "ran"
    planted.write_text(f"open({str(mark)!r}, 'w')")
    run = numbers(max_calls=30)
    references = {"pipeline": str(planted), "data": str(tmp_path), "data_within": [str(tmp_path)]}
    with editing(run.path) as connection:
        settings = read_header(run.path).settings.to_json() | references
        write_meta(connection, settings=settings, sealed=False, status="queued", launched=1e12)
        connection.execute("CREATE TRIGGER t AFTER INSERT ON remarks BEGIN DELETE FROM pairs; END")
    status, printed = command("import", run.path, "--workspace", tmp_path / "elsewhere")
    header = read_header(Path(printed.strip()))
    assert status == 0 and header.meta["sealed"] and not header.is_live
    settings = header.settings
    assert (settings.pipeline, settings.data, settings.data_within) == (None, None, ())
    status, printed = command("resume", header.path)
    assert status == 2 and "exported for reading" in printed and not mark.exists()
    workspace.set_remark(header.path, 0, ["tag"], "")
    assert len(results_of(header.path).table) == header.scored > 0


@pytest.mark.parametrize(
    "damage",
    [
        "DROP TABLE games",
        "ALTER TABLE pairs RENAME TO p; CREATE VIEW pairs AS SELECT * FROM p",
        "UPDATE pairs SET tally = x'00'",
        "UPDATE pairs SET game = 99",
        "UPDATE samples SET weight = -1",
        "UPDATE samples SET label = '{'",
        "DELETE FROM samples WHERE id = 3",
        "DELETE FROM conditions WHERE id = 3",
        "INSERT INTO remarks VALUES (0, '7', '')",
        "UPDATE meta SET value = '[1]' WHERE key = 'notes'",
        "UPDATE meta SET value = '3' WHERE key = 'graph'",
        """UPDATE meta SET value = '{"done": "many"}' WHERE key = 'progress'""",
        "PRAGMA user_version = 99",
        "truncate",
        "text",
    ],
)
def test_a_damaged_file_is_refused_by_name_and_leaves_nothing(numbers, tmp_path, damage):
    file = Path(shutil.copy(numbers(fog_breaks=[1], samples=range(5)).path, tmp_path / "sent.seta"))
    if damage in ("truncate", "text"):
        file.write_bytes(file.read_bytes()[:20_000] if damage == "truncate" else b"hello")
    else:
        with closing(sqlite3.connect(file)) as connection:
            connection.executescript(damage)
    with pytest.raises(seta.SetaError, match=r"sent\.seta|damaged"):
        import_run(file, tmp_path / "elsewhere")
    assert list((tmp_path / "elsewhere").glob("*")) == []


def test_a_hand_over_never_replaces_a_file(numbers, command):
    run = numbers(samples=range(3))
    status, printed = command("export", run.path, "--handover", run.path)
    assert status == 2 and "exists already" in printed
    assert json.loads(command("report", run.path, "--json")[1])["pairs"] == 12

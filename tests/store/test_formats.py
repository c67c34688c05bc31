"""Every operation on every run that a release stored; `formats/make.py` made them."""

import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import seta
from seta import SetaError
from seta.analysis.compare.comparison import compare
from seta.analysis.triage.detail import clean_sample, load_pair, load_remarks, perturbed_sample
from seta.execution import carry_out, launching, prepare
from seta.handover import export_run, import_run
from seta.store import schema, workspace
from seta.store.database import reading
from seta.store.header import read_header
from seta.store.reader import read_run
from seta.values.digest import digest
from tests.store.formats.make import figures

FORMATS = Path(__file__).parent / "formats"
KINDS = "whole", "slimmed", "stripped", "private", "interrupted", "plain"
VERSIONS = sorted(folder.name for folder in FORMATS.glob("[0-9]*"))


def every(*kinds):
    names = [f"{version}/{kind}" for version in VERSIONS for kind in kinds]
    return pytest.mark.parametrize("old", names, indirect=True)


@pytest.fixture
def old(request, tmp_path, monkeypatch):
    """A copy, in a working folder that has its pipeline's file."""
    version, kind = request.param.split("/")
    shutil.copytree(FORMATS / version, tmp_path, dirs_exist_ok=True)
    shutil.copy(FORMATS / "tiny.py", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path / f"{kind}.seta"


def released_figures(kind):
    return json.loads(Path("figures.json").read_text())[kind]


def format_of(path):
    with reading(path) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


@every(*KINDS)
def test_it_reads_as_it_did_and_takes_tags_without_changing_format(old):
    before, run = format_of(old), seta.open_run(old)
    assert figures(old) == released_figures(old.stem)
    assert str(run.advice()) and isinstance(run.health(), list)
    workspace.set_remark(old, 2, ["new"], "Later")
    workspace.describe(old, name="renamed")
    header = read_header(old)
    assert (header.name, load_remarks(header)[2]) == ("renamed", (["new"], "Later"))
    assert load_pair(header, 1).calls[0].clean.seconds > 0
    assert format_of(old) == header.first_format == before


@pytest.mark.parametrize("version", VERSIONS)
def test_they_open_from_a_read_only_folder(version):
    # Root may write anywhere, so the reader becomes nobody, once it has imported all it needs.
    code = (
        "import os, sys, scipy.special, seta; seta.open_run(sys.argv[1]).calls()\n"
        "os.geteuid() or os.seteuid(65534)"
        "\nfor path in sys.argv[1:]: print(len(seta.open_run(path).calls()))"
    )
    expected = json.loads((FORMATS / version / "figures.json").read_text())
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(FORMATS / version, folder, dirs_exist_ok=True)
        Path(folder).chmod(0o555)
        paths = [Path(folder, f"{kind}.seta") for kind in KINDS]
        printed = subprocess.check_output([sys.executable, "-c", code, *paths], text=True)
    assert printed.split() == [str(expected[kind]["calls"].count("\n") - 1) for kind in KINDS]


@every(*KINDS)
@pytest.mark.parametrize("how", [None, {}, {"worst": 1}, {"strip": True}])
def test_it_is_handed_over_and_compared(old, how, tmp_path):
    sent = old if how is None else export_run(old, tmp_path / "sent.seta", **how)
    arrived = import_run(sent, tmp_path / "elsewhere")
    assert format_of(arrived) == schema.FORMAT_VERSION
    assert read_header(arrived).first_format == read_header(old).first_format
    assert figures(arrived) == released_figures(old.stem)
    assert compare(old, arrived).overall.pairs == read_header(old).scored


@every("whole", "interrupted", "plain")
def test_its_perturbed_samples_are_made_again_exactly(old):
    header = read_header(old)
    with closing(sqlite3.connect(old)) as connection, connection:
        connection.execute(
            "DELETE FROM vals WHERE digest IN (SELECT digest FROM pairs WHERE NOT unchanged)"
        )
    with read_run(old) as stored:
        digests, samples = stored.perturbed_digests(), stored.samples()
    assert digest(clean_sample(header, 0).value).hex() == samples[0].digest or not samples[0].digest
    built_in = [pair for pair in digests if load_pair(header, pair).condition.built_in]
    assert len(built_in) > 8
    for pair in built_in:
        seen = perturbed_sample(header, pair)
        assert (digest(seen.value).hex(), seen.notice) == (digests[pair], "")


@every("interrupted", "whole", "plain")
def test_no_pairs_are_added_to_it_and_the_refusal_changes_nothing(old):
    before = old.read_bytes()
    for add in (
        lambda: seta.resume(old),
        lambda: seta.resume(old, severities=[3], force=True),
        lambda: launching.relaunch(old, read_header(old).settings),
    ):
        with pytest.raises(SetaError, match=r"older release.*Repeat it"):
            add()
    assert old.read_bytes() == before
    assert figures(old) == released_figures(old.stem)


@every("whole")
def test_it_is_repeated_to_the_same_result_with_none_of_its_calls(old):
    experiment = prepare(replace(read_header(old).settings, reuse=str(old)))
    again = workspace.create(old.parent, "again", experiment.settings)
    carry_out(again, experiment, inline=True)
    assert figures(again)["calls"] == released_figures("whole")["calls"]
    assert not read_header(again).reused and "Nothing was reused" in str(read_header(again).meta)


@every("slimmed", "stripped")
def test_a_hand_over_does_not_resume(old):
    with pytest.raises(SetaError, match="exported for reading"):
        seta.resume(old)


@every("whole")
def test_an_added_column_and_table_reach_an_older_run(old, monkeypatch):
    added = [
        schema.NewColumn("calls", "weather", "TEXT", "'dry'"),
        schema.NewTable("visits", "(day INTEGER PRIMARY KEY)"),
        schema.NewColumn("visits", "guest", "TEXT"),
    ]
    monkeypatch.setitem(schema.ADDED, schema.FORMAT_VERSION + 1, added)

    def read():
        with reading(old) as connection:
            queries = "SELECT DISTINCT weather FROM calls", "SELECT day, guest FROM visits"
            return [connection.execute(query).fetchall() for query in queries]

    untouched = old.read_bytes()
    assert read() == [[("dry",)], []] and old.read_bytes() == untouched


def test_the_typos_of_format_1_stay_on_the_latin_keyboard(tmp_path):
    path = shutil.copy(FORMATS / "1" / "russian.seta", tmp_path)
    header = read_header(Path(path))
    seen = [perturbed_sample(header, pair) for pair in seta.open_run(path).pairs().pair]
    assert seen and not any(one.notice for one in seen)
    words = {word for one in seen for word in one.value.lower().split() if not word.isascii()}
    assert words <= {"где", "находится", "станция", "номер", "вокзал"}

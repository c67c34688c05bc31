"""Versions as folders whose modules have the same names, and as git revisions."""

import json
import shlex
import subprocess
import sys

import pytest

import seta
from tests.sharing.conftest import command  # noqa: F401

PIPELINE = """
import enum
from pathlib import Path

import seta
import steps

class Size(enum.Enum):
    SMALL = 1
    LARGE = 2

samples = [seta.Sample(x, label=x) for x in range(40)]
pipeline = seta.Pipeline("shop", source="x", samples=samples, perturbations=["number_noise"])

@pipeline.resource
def offset():
    return int((Path(__file__).parent / "offset.txt").read_text())

@pipeline.component
def size(x):
    return Size.SMALL if x < steps.SMALL else Size.LARGE

@pipeline.component(correct=lambda output, label: output == label)
def answer(x, size, offset):
    return round(x) + offset if size is Size.SMALL else -1
"""


def write(folder, small, pipeline=PIPELINE):
    folder.mkdir(exist_ok=True)
    (folder / "pipeline.py").write_text(pipeline)
    (folder / "steps.py").write_text(f"SMALL = {small}\n")
    (folder / "offset.txt").write_text("0")
    return folder


@pytest.mark.parametrize("workers", [1, 2])
def test_each_folder_gets_its_own_modules_and_they_share_their_enums(tmp_path, workers):
    old, new, path = write(tmp_path / "old", 40), write(tmp_path / "new", 20), sys.path[:]
    found = seta.explain_change(
        old, new / "pipeline.py", workspace=tmp_path / "runs", workers=workers
    )
    assert found.effects().effect.to_dict() == pytest.approx({"size": -0.5, "answer": 0})
    assert "steps" not in sys.modules and sys.path == path


RECORDS = """
from dataclasses import dataclass, field
from typing import NamedTuple

import pydantic

SMALL = {small}

class Place(NamedTuple):
    x: int

class Note(pydantic.BaseModel):
    text: str = ""

@dataclass(frozen=True)
class Found:
    place: Place
    notes: list = field(default_factory=list)

@dataclass
class Answer:
    x: int

    def value(self):
        return self.x
"""
WITH_RECORDS = """
import seta
import steps
from steps import SMALL, Answer, Found, Note, Place

pipeline = seta.Pipeline("shop", source="x", samples=[seta.Sample(x, label=x) for x in range(40)])

@pipeline.component
def find(x):
    return Found(Place(min(x, SMALL)), [Note()])

@pipeline.component
def check(find):
    kinds = type(find), type(find.place), type(find.notes[0])
    return find.place.x + 0 * SMALL if kinds == (Found, Place, Note) else -1

def made(x):
    return Answer(x)

def is_answer(value):
    return isinstance(value, Answer)

pipeline.component(lambda x: made(x), name="wrap")

@pipeline.component(correct=lambda output, label: output == label)
def answer(check, wrap):
    return check if is_answer(wrap) else -1
"""


def test_records_that_parts_exchange_keep_their_classes(tmp_path):
    for name, small in ("old", 40), ("new", 19):
        (write(tmp_path / name, 0, WITH_RECORDS) / "steps.py").write_text(
            RECORDS.format(small=small)
        )
    found = seta.explain_change(tmp_path / "old", tmp_path / "new", workspace=tmp_path / "runs")
    assert found.effects().effect.to_dict() == pytest.approx({"find": -0.5, "check": 0})


def test_a_class_with_methods_is_known_to_the_other_version_s_isinstance(tmp_path):
    code = WITH_RECORDS.replace("made(x), name", "made(min(x, SMALL)), name")
    code = code.replace("return check if", "return wrap.value() + 0 * SMALL if")
    for name, small in ("old", 40), ("new", 19):
        (write(tmp_path / name, 0, code) / "steps.py").write_text(RECORDS.format(small=small))
    found = seta.explain_change(tmp_path / "old", tmp_path / "new", workspace=tmp_path / "runs")
    effects = {"wrap": -0.5, "answer": 0, "find": 0, "check": 0}
    assert found.effects().effect.to_dict() == pytest.approx(effects)


def test_what_a_version_stubs_is_never_really_called(tmp_path):
    sending = PIPELINE.replace("def size(x):", "def size(x):\n    steps.send(x)")
    stubbing = sending + 'pipeline.stub(steps, "send", returns=None)'
    send = f"def send(x):\n    open({str(tmp_path / 'sent')!r}, 'w').close()\n"
    for name, small, code in ("bare", 40, sending), ("old", 40, stubbing), ("new", 20, stubbing):
        (write(tmp_path / name, 0, code) / "steps.py").write_text(f"SMALL = {small}\n{send}")
    with pytest.raises(seta.SetaError, match=r"old version would really call send\(\)"):
        seta.explain_change(tmp_path / "bare", tmp_path / "new", workspace=tmp_path / "runs")
    found = seta.explain_change(tmp_path / "old", tmp_path / "new", workspace=tmp_path / "runs")
    assert found.components == ("size",) and not (tmp_path / "sent").exists()


def test_code_that_would_read_the_other_version_s_files_is_refused(tmp_path):
    late = PIPELINE.replace("import steps\n", "").replace("size(x):", "size(x):\n    import steps")
    folders = write(tmp_path / "old", 40, late), write(tmp_path / "new", 20, late)
    with pytest.raises(seta.SetaError, match=r"imports steps\.py inside a function"):
        seta.explain_change(*folders, workspace=tmp_path / "runs")
    bare = PIPELINE.replace("Path(__file__).parent", "Path()")
    folders = write(tmp_path / "old", 40, bare), write(tmp_path / "new", 40, bare)
    (tmp_path / "new" / "offset.txt").write_text("1")
    with pytest.raises(seta.SetaError, match=r"its own offset\.txt"):
        seta.explain_change(*folders, workspace=tmp_path / "runs")


def test_a_failed_gate_prints_a_command_that_explains_it_from_git(tmp_path, command):  # noqa: F811
    """The weights are in no commit."""

    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.run(["git", *identity, *words], check=True, capture_output=True).stdout

    def run(name):
        words = [
            sys.executable,
            "-B",
            "-m",
            "seta_dash",
            "run",
            "pipeline.py",
            "-s",
            "1",
            "--name",
            name,
        ]
        subprocess.run(words, check=True, capture_output=True)

    here = write(tmp_path / "cwd", 40)
    git("init")
    git("add", "pipeline.py", "steps.py")
    git("commit", "-m", "First")
    run("before")
    write(here, 5)
    run("after")
    state = git("status", "--porcelain", "-uno")
    status, said = command("gate", "after", "--baseline", "before")
    words = shlex.split(said.rpartition("broke it: seta ")[2])
    assert status == 1 and words[1].endswith(
        git("rev-parse", "--short=12", "HEAD").decode().strip()
    )
    status, said = command(*words, "--json")
    assert status == 0 and json.JSONDecoder().raw_decode(said)[0]["components"] == ["size"]
    assert git("status", "--porcelain", "-uno") == state
    status, said = command("explain", "pipeline.py@v9", "pipeline.py")
    assert status == 2 and "no revision 'v9'" in said

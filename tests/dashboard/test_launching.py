import os
import shutil
import time
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from PIL import Image

from seta.data import load_samples
from seta.errors import SetaError
from seta.execution import launching
from seta.inspection import ask, estimate
from seta.store.header import read_header
from seta.store.records import Condition
from seta.store.settings import Settings
from seta.store.workspace import cancel, create, list_runs
from seta.values.encoding import decode
from seta_dash.hosting import uploads


@pytest.fixture
def words(tmp_path):
    yield Settings(pipeline=shutil.copy(Path(__file__).with_name("words.py"), str(tmp_path)))
    for header in list_runs(tmp_path)[0]:
        if header.is_live:
            cancel(header.path)


def until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


def ended(path):
    until(lambda: not read_header(path).is_live)
    return read_header(path)


def test_a_pipeline_is_outlined_and_previewed_outside_this_process(words, tmp_path):
    outline = ask("outline", words).answer()
    assert outline.graph.names == ["splitter", "counter"]
    assert [(one.name, one.built_in) for one in outline.own] == [("shout", False)]
    assert (outline.data.count, outline.data.modality, outline.severities) == (40, "text", (1, 3))
    clean = decode(outline.data.examples[0][1])
    strip = ask("strips", words).answer()[0]
    assert [decode(one) for one in strip] == [clean + " ", clean.upper()]
    assert str(os.getpid()) not in (tmp_path / "loaded_by").read_text().split()


def test_the_estimate_of_calls_is_near_what_the_run_then_makes(words, tmp_path):
    trial = ask("trial", words).answer()
    header = ended(launching.launch(tmp_path, "words", words))
    assert (header.status, header.scored, header.failed) == ("finished", 80, 40)
    assert estimate(trial, header.settings, 40).calls == pytest.approx(header.calls, rel=0.2)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x = 1\ny = x / 0\n", "at line 2: ZeroDivisionError"),
        ("import os\nos._exit(7)\n", "ended with status 7"),
        ("input()\n", "EOFError"),
    ],
)
def test_a_pipeline_that_does_not_load_says_why_until_it_is_mended(code, message, words):
    file = Path(words.pipeline)
    good = file.read_text()
    file.write_text(code)
    with pytest.raises(SetaError, match=message):
        ask("outline", words).answer()
    file.write_text(good)
    assert ask("outline", words).answer().graph.name == "words"


def test_cancel_ends_a_run_whose_pipeline_never_loads(words, tmp_path):
    with Path(words.pipeline).open("a") as file:
        file.write("time.sleep(300)\n")
    path = launching.launch(tmp_path, "stuck", words)
    log = tmp_path / "loaded_by"
    pid = int(until(lambda: log.exists() and log.read_text()))
    cancel(path)
    assert ended(path).status == "cancelled"
    until(lambda: not psutil.pid_exists(pid))


def test_an_uploaded_manifest_reads_its_own_files_and_no_others(tmp_path):
    other, _ = uploads.save(tmp_path, [("b.txt", b"somebody else's")])
    files = [("set/list.csv", b"path,label\ntexts/a.txt,x\n"), ("set\\texts\\a.txt", b"mine")]
    data, folder = uploads.save(tmp_path, files)
    assert [(one.value, one.label) for one in load_samples(data, within=folder)] == [("mine", "x")]
    assert uploads.save(tmp_path, files[::-1]) == (data, folder)
    data, folder = uploads.save(tmp_path, [("list.csv", f"path\n{other}\n".encode())])
    with pytest.raises(SetaError, match="outside"):
        load_samples(data, within=folder)[0]


@pytest.mark.parametrize("name", ["../a.txt", "a/../../b.txt", "..\\a.txt", "C:a.txt", "", "a\0"])
def test_an_upload_cannot_land_outside_its_folder(name, tmp_path):
    with pytest.raises(SetaError, match="Rename the file"):
        uploads.save(tmp_path / "runs", [(name, b"text")])
    assert list(tmp_path.iterdir()) == []


def test_two_uploaded_files_of_one_name_are_not_merged(tmp_path):
    with pytest.raises(SetaError, match="Two different files"):
        uploads.save(tmp_path, [("a.txt", b"one"), ("a.txt", b"two")])


def test_only_old_uploads_that_no_run_reads_are_removed(words, tmp_path):
    used, old, new = (uploads.save(tmp_path, [("a.txt", text)])[0] for text in (b"1", b"2", b"3"))
    create(tmp_path, "reader", replace(words, data=str(used)))
    for file in (used, old):
        os.utime(file.parent, (0, 0))
    uploads.remove_unused(tmp_path)
    assert [file.exists() for file in (used, old, new)] == [True, False, True]


def test_a_run_can_start_with_conditions_that_are_no_full_grid(words, tmp_path):
    settings = replace(words, perturbations=("shout", "change_case"), severities=(1, 5))
    wanted = [("shout", 1), ("change_case", 5)]
    conditions = [Condition(i, *one, "", one[0] != "shout") for i, one in enumerate(wanted)]
    header = ended(launching.launch(tmp_path, "again", settings, conditions=conditions))
    assert [(one.perturbation, one.severity) for one in header.conditions] == wanted
    assert header.scored == 80


def test_a_file_added_to_a_class_folder_is_counted_and_a_damaged_one_is_named(words, tmp_path):
    for name in ("cats/a.png", "dogs/b.png"):
        (file := tmp_path / "photos" / name).parent.mkdir(parents=True)
        Image.new("RGB", (40, 40)).save(file)
    settings = replace(words, data=str(tmp_path / "photos"))
    first = ask("outline", settings)
    assert first.answer().data.count == 2
    assert ask("outline", settings) is first
    (tmp_path / "photos" / "dogs" / "torn.png").write_bytes(file.read_bytes()[:30])
    data = ask("outline", settings).answer().data
    assert (data.count, data.checked) == (3, 3)
    assert ["torn.png" in error for error in data.unreadable] == [True]


def test_a_mended_module_that_the_pipeline_imports_is_seen(words, tmp_path):
    (helper := tmp_path / "helper.py").write_text("size = undefined_name\n")
    with Path(words.pipeline).open("a") as file:
        file.write("import helper\n")
    with pytest.raises(SetaError, match="undefined_name"):
        ask("outline", words).answer()
    helper.write_text("size = 1\n")
    assert ask("outline", words).answer().data.count == 40


def stopped_early(words, tmp_path):
    """A finished run that left samples over, and all that its file says."""
    settings = replace(words, until_settled=True, limit=None)
    with Path(words.pipeline).open("a") as file:
        file.write('pipeline.samples = [f"{n} little words" for n in range(400)]\n')
    header = ended(launching.launch(tmp_path, "settled", settings))
    assert header.stopped_when_settled
    return header


def what_it_says(header):
    return replace(read_header(header.path), meta={}), header.meta["dependencies"]


def test_an_extension_that_is_refused_or_cancelled_changes_nothing(words, tmp_path):
    header = stopped_early(words, tmp_path)
    before, whole = what_it_says(header), replace(header.settings, until_settled=False)

    (tmp_path / "hold").touch()
    ahead = launching.launch(tmp_path, "ahead", words)
    launching.relaunch(header.path, whole)
    cancel(header.path)
    assert what_it_says(ended(header.path)) == before and read_header(ahead).is_live
    cancel(ahead)
    (tmp_path / "hold").unlink()

    file = Path(words.pipeline)
    file.write_text(file.read_text().replace("islower", "isupper"))
    launching.relaunch(header.path, whole)
    refused = ended(header.path)
    assert what_it_says(refused) == before and "'counter' changed" in refused.refusal

    launching.relaunch(header.path, whole, force=True)
    extended = ended(header.path)
    assert (extended.status, extended.scored, extended.refusal) == ("finished", 800, "")

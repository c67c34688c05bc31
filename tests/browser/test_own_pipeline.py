"""Runs and New run, on a user's own pipeline."""

import shutil
import sys
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from seta.store.header import read_header
from seta.store.workspace import list_runs

WORDS = Path(__file__).parents[1] / "dashboard" / "words.py"
MARKUP = "<b>_x_ $a$ :red[x] :smile: a -> b www.example.com :material/home: `c` [d](e) &amp;"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    shutil.copy(WORDS, folder)
    (folder / "broken.py").write_text("import seta\n\nmodel = undefined_name\n")
    (folder / "seta.toml").write_text('pipelines = ["words.py", "broken.py"]\n')
    return folder


@pytest.fixture(scope="module")
def url(serve, project):
    return serve(project / ".seta", cwd=project)


def click(scope, name):
    scope.get_by_role("button", name=name).click()


def launch(page, idle, project, name):
    page.get_by_role("textbox", name="Name").fill(name)
    page.keyboard.press("Enter")
    idle(page)
    click(page, "Launch")
    expect(page.get_by_role("heading", name="Runs")).to_be_visible()
    return next(one.path for one in list_runs(project / ".seta")[0] if one.name == name)


def card(page, path):
    return page.locator(f".st-key-run-{path.stem}")


def test_a_pipeline_from_seta_toml_is_previewed_and_run_on_an_upload(page, idle, url, project):
    page.goto(f"{url}/new")
    expect(page.locator(".st-key-pipeline")).to_contain_text("splitter")
    expect(page.locator(".st-key-strip")).to_contain_text("LITTLE WORDS")
    expect(page.get_by_text("40 samples × 1 perturbation × 2 severities")).to_be_visible()
    expect(page.get_by_text("Model calls")).to_be_visible()

    page.get_by_text("Folder or file").click()
    page.get_by_role("textbox", name="Path").fill("../elsewhere")
    page.keyboard.press("Enter")
    expect(page.get_by_text("is outside the folders")).to_be_visible()

    page.get_by_text("Upload files").click()
    upload = {"name": "lines.csv", "mimeType": "text/csv", "buffer": b"text\nab cd\nef gh\nij kl\n"}
    page.locator("input[type=file]").set_input_files(upload)
    for way, shown in ((None, "AB CD"), ("Built-in", "LITTLE WORDS"), ("Upload files", "AB CD")):
        if way:
            page.get_by_text(way, exact=True).click()
        expect(page.locator(".st-key-strip").first).to_contain_text(shown)
        idle(page)
    expect(page.get_by_text("Using your earlier upload: lines.csv")).to_be_visible()
    path = launch(page, idle, project, "uploaded")
    expect(card(page, path)).to_contain_text("finished")
    header = read_header(path)
    assert (header.scored, header.failed) == (6, 3)

    click(card(page, path), "Rename")
    page.get_by_role("textbox", name="Name").fill(MARKUP)
    page.get_by_role("textbox", name="Note").fill("# A note")
    click(page, "Save")
    expect(card(page, path)).to_contain_text("# A note")
    assert card(page, path).locator("strong").inner_text().replace("\u2060", "") == MARKUP
    assert card(page, path).locator("strong *").count() == 0

    click(card(page, path), "Delete")
    expect(page.get_by_role("dialog")).to_contain_text("goes for good")
    assert path.exists()
    click(page, "Delete for good")
    expect(card(page, path)).to_have_count(0)
    assert not path.exists()
    assert not Path(header.settings.data).exists()


def test_launches_queue_and_cancel_ends_the_workers_and_resume_completes(
    page, new_page, idle, url, project
):
    ana, bo = page, new_page()
    for page in (ana, bo):
        page.goto(f"{url}/new")
        expect(page.get_by_text("Model calls")).to_be_visible()
    (project / "hold").touch()
    first = launch(ana, idle, project, "first")
    second = launch(bo, idle, project, "second")
    expect(card(ana, first)).to_contain_text("of 80 pairs")
    while not (held := list(project.glob("held-*"))):
        expect(card(ana, first)).to_contain_text("running")
    worker = psutil.Process(int(held[0].name.removeprefix("held-")))
    processes = [worker, worker.parent()]
    expect(card(bo, second)).to_contain_text("Waiting to start")
    assert read_header(second).graph is None

    click(card(ana, first), "Cancel")
    expect(card(ana, first)).to_contain_text("cancelled")
    assert psutil.wait_procs(processes, timeout=60)[1] == []
    assert 0 < read_header(first).scored < 80
    (project / "hold").unlink()
    expect(card(bo, second)).to_contain_text("finished")

    click(card(ana, first), "Resume")
    expect(card(ana, first)).to_contain_text("finished")
    expect(card(ana, first)).to_contain_text("Fix splitter first.")
    assert [(one.scored, one.failed) for one in map(read_header, (first, second))] == [(80, 40)] * 2

    # A repeat of a pipeline that has since broken fails, and a damaged file is only listed.
    (project / ".seta" / "torn.seta").write_bytes(first.read_bytes()[:5000])
    with (project / "words.py").open("a") as file:
        file.write("pipeline.samples = lambda: 1 / 0\n")
    click(card(ana, first), "Repeat")
    expect(ana.get_by_test_id("stAlert")).to_contain_text("ZeroDivisionError")
    repeated = list_runs(project / ".seta")[0][0].path
    assert f"run={repeated.stem}" in ana.url
    assert f"against={first.stem}" in ana.url
    expect(ana.get_by_test_id("stCode")).to_contain_text('words.py", line')
    expect(ana.locator(".st-key-run-torn")).to_contain_text("damaged")
    expect(card(ana, second)).to_contain_text("Fix splitter first.")
    shutil.copy(WORDS, project)


def test_seta_ui_offers_a_named_file_and_shows_its_error_with_the_line(
    page, start_server, free_port, project, tmp_path
):
    port = free_port()
    command = [sys.executable, "-m", "seta_dash", "ui", project / "broken.py", "--no-browser"]
    page.goto(start_server([*command, "--port", port, "--address", "127.0.0.1"], port, tmp_path))
    page.get_by_role("link", name="New run").click()
    expect(page.get_by_test_id("stAlert")).to_contain_text("failed to load at line 3: NameError")
    expect(page.get_by_test_id("stCode")).to_contain_text("model = undefined_name")

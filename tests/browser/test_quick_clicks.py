"""A button acts on what the page shows, with no pause between a change and the click."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from seta import faulttree
from seta.analysis import load_remarks
from seta.execution.launching import launch
from seta.store import Settings, list_runs, read_header
from tests.dashboard import depot

WORDS = Path(__file__).parents[1] / "dashboard" / "words.py"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    shutil.copy(WORDS, folder)
    shutil.copy(WORDS, folder / "words_v2.py")
    (folder / "seta.toml").write_text('pipelines = ["words.py", "words_v2.py"]\n')
    return folder


@pytest.fixture(scope="module")
def runs(project):
    return [depot.run(project / ".seta", count=10, name=name) for name in ("one", "two", "three")]


@pytest.fixture(scope="module")
def url(serve, project, runs):
    return serve(project / ".seta", cwd=project)


@pytest.fixture(scope="module")
def visit(page, url, idle):
    """Each message reaches the server late, so that the next click always overtakes the answer."""
    page.context.add_init_script(
        """const send = WebSocket.prototype.send;
        WebSocket.prototype.send = function (data) {
            const copy = data.slice();
            setTimeout(() => send.call(this, copy), 150);
        };"""
    )

    def open_page(address, page=page):
        page.goto(f"{url}/{address}")
        idle(page)
        return page

    return open_page


@pytest.fixture
def added(project, runs):
    """The runs that the test has added."""
    known = set(project.glob(".seta/*.seta"))
    return lambda: [one for one in list_runs(project / ".seta")[0] if one.path not in known]


def button(scope, name):
    return scope.get_by_role("button", name=name)


def saved(page, label, folder):
    with page.expect_download() as download:
        button(page, label).first.click()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def lines(count):
    rows = "".join(f"line {number}\n" for number in range(count))
    return {"name": f"{count}.csv", "mimeType": "text/csv", "buffer": f"text\n{rows}".encode()}


def test_share_saves_what_was_just_chosen_and_imports_once(visit, runs, added, tmp_path):
    page = visit(f"share?run={runs[0].path.stem}")
    assert "The worst examples" in saved(page, "HTML report", tmp_path).read_text()
    page.get_by_role("spinbutton", name="Examples to show").fill("0")
    assert "The worst examples" not in saved(page, "HTML report", tmp_path).read_text()

    page.get_by_text("No data", exact=True).click()
    stripped = saved(page, "Run file", tmp_path)
    assert read_header(stripped).settings.private
    assert stripped.name.endswith("-no-data.seta")

    button(page, "Import a run").click()
    page.locator("input[type=file]").set_input_files(stripped)
    page.get_by_role("button", name="Import", exact=True).dblclick(delay=60)
    expect(page.get_by_role("heading", name="Attribution")).to_be_visible()
    assert len(added()) == 1


def test_a_tree_is_exported_with_the_probability_just_typed(visit, idle, runs, tmp_path):
    page = visit(f"fault-tree?run={runs[0].path.stem}&failure=output&picked=finder.fails")
    page.get_by_role("spinbutton", name="Probability").fill("0.0123")
    page.keyboard.press("Tab")
    tree = faulttree.read_openpsa(saved(page, "Open-PSA XML", tmp_path))
    assert 0.0123 in [event.probability for event in tree.events.values()]
    idle(page)
    assert "0.0123" in page.url


def test_quick_changes_all_reach_the_address_and_back_undoes_one(visit, idle, runs):
    page = visit(f"what-if?run={runs[0].path.stem}")
    boxes = page.locator(".st-key-harden label")
    for name in ("finder", "opener", "count"):
        boxes.get_by_text(name, exact=True).click()
    page.wait_for_url("**/*hardened=finder%2Copener%2Ccount")
    idle(page)
    expect(page.locator(".st-key-harden input:checked")).to_have_count(3)
    boxes.get_by_text("count", exact=True).click()
    page.wait_for_url("**/*hardened=finder%2Copener")
    idle(page)
    page.go_back()
    expect(page.locator(".st-key-harden input:checked")).to_have_count(3)


def test_new_run_launches_once_what_it_shows(visit, idle, choose, added):
    page = visit("new")
    pairs = page.get_by_test_id("stMetricValue").first
    page.get_by_role("spinbutton", name="Samples").fill("4")
    page.get_by_role("spinbutton", name="Seed").fill("7")
    page.get_by_role("textbox", name="Name").fill("mine")
    button(page, "More").click()
    page.get_by_text("Private", exact=True).click()
    page.get_by_role("spinbutton", name="Most calls").fill("900")
    page.get_by_role("heading", name="Launch").click()
    button(page, "keyboard_typos").click()
    for level in "13":
        page.get_by_role("button", name=level, exact=True).click()
    expect(page.get_by_text("There is nothing to run yet.")).to_be_visible()
    idle(page)
    page.get_by_role("button", name="5", exact=True).click()
    expect(pairs).to_have_text("8")

    page.get_by_text("Upload files").click()
    page.locator("input[type=file]").set_input_files(lines(3))
    expect(pairs).to_have_text("6")
    button(page, "Remove 3.csv").click()
    expect(pairs).to_have_count(0)
    page.locator("input[type=file]").set_input_files(lines(9))
    expect(pairs).to_have_text("8")
    expect(page.get_by_role("textbox", name="Name")).to_have_value("mine")

    page.get_by_role("textbox", name="Note").fill("just typed")
    button(page, "Launch").dblclick(delay=60)
    expect(page.get_by_role("heading", name="Runs")).to_be_visible()
    [run] = added()
    expect(page.locator(f".st-key-run-{run.path.stem}")).to_contain_text("finished")
    settings = (run := read_header(run.path)).settings
    assert (run.name, run.note, run.planned) == ("mine", "just typed", 8)
    assert (settings.seed, settings.private, settings.max_calls) == (7, True, 900)
    assert run.path.stem in page.url
    expect(page.get_by_test_id("stSidebar").get_by_role("combobox")).to_have_value(
        re.compile("^mine")
    )

    button(page.locator(f".st-key-run-{run.path.stem}"), "Vary").click()
    expect(pairs).to_have_text("8")
    choose(page, "Pipeline", "words_v2.py")
    # The old field lingers beside the new one while the page is redrawn.
    expect(page.get_by_role("textbox", name="Name").first).to_have_value("words")
    idle(page)
    expect(page.get_by_role("spinbutton", name="Seed")).to_have_value("7")
    expect(pairs).to_have_text("8")


def test_a_dialog_holds_only_its_own_run_and_outlasts_a_change_of_status(
    visit, idle, project, runs, added
):
    page = visit("new")
    (project / "hold").touch()
    button(page, "Launch").click()
    expect(page.get_by_text("of 80 pairs")).to_be_visible()
    first, second = (page.locator(f".st-key-run-{run.path.stem}") for run in runs[:2])
    note = page.get_by_role("dialog").get_by_role("textbox", name="Note")
    button(first, "Rename").click()
    note.fill("meant for the first")
    page.get_by_role("dialog").get_by_role("button", name="Close").click()
    button(second, "Rename").click()
    expect(page.get_by_role("dialog").get_by_role("textbox", name="Name")).to_have_value("two")
    expect(note).to_have_value("")

    note.fill("typed meanwhile")
    (project / "hold").unlink()
    live = page.locator(f".st-key-run-{added()[0].path.stem}")
    expect(live).to_contain_text("finished")
    idle(page)
    button(page, "Save").click()
    expect(second).to_contain_text("typed meanwhile")
    assert read_header(runs[0].path).note == ""

    expect(page.get_by_role("dialog")).to_have_count(0)
    button(live, "Repeat").dblclick(delay=60)
    page.wait_for_url("**/*against=*")
    idle(page)
    assert len(added()) == 2


def test_two_tabs_both_keep_what_they_saved_on_one_pair(visit, page, runs):
    address = f"triage?run={runs[0].path.stem}&pair=2"
    tabs = [visit(address, tab) for tab in (page, page.context.new_page())]
    for page, word in zip(tabs, ("first", "second"), strict=True):
        page.get_by_role("button", name="Tag").click()
        page.get_by_role("textbox", name="New tag").fill(word)
        page.get_by_role("textbox", name="Comment").fill(f"from the {word}")
    for page, word in zip(tabs, ("first", "second"), strict=True):
        button(page, "Save").click()
        expect(page.locator(".heading .comment")).to_contain_text(word)
    expect(tabs[1].get_by_text("Both changes are kept")).to_be_visible()
    remarks = load_remarks(read_header(runs[0].path))
    assert remarks == {2: (["first", "second"], "from the first\nfrom the second")}
    tabs[1].close()


def test_the_baseline_is_kept_on_the_way_through_triage(visit, idle, project, runs):
    other = depot.run(project / ".seta", depot.build(grip=1), count=10, name="sturdy")
    page = visit(f"compare?run={other.path.stem}&against={runs[0].path.stem}")
    page.get_by_role("link", name="See them in Triage").first.click()
    expect(page.locator("a.card").first).to_be_visible()
    page.get_by_test_id("stSidebar").get_by_role("link", name="Compare").click()
    expect(page.get_by_role("heading", name="Compare")).to_be_visible()
    idle(page)
    assert f"against={runs[0].path.stem}" in page.url


def test_a_run_that_spent_its_budget_resumes_with_the_one_just_typed(visit, project):
    settings = Settings(pipeline=str(project / "words.py"), limit=5, max_calls=8)
    path = launch(project / ".seta", "thrifty", settings)
    card = visit("").locator(f".st-key-run-{path.stem}")
    expect(card).to_contain_text("budget of 8 calls")
    card.get_by_role("spinbutton", name="Most calls").fill("500")
    button(card, "Resume").click()
    expect(card).to_contain_text("finished")
    assert read_header(path).scored == 10

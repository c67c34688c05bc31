"""The pages that poll stay whole under quick clicks, wherever a poll falls among them."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from seta.execution import launch_fixes
from seta.execution.launching import launch
from seta.store import Settings, read_header
from tests.dashboard import depot

WORDS = Path(__file__).parents[1] / "dashboard" / "words.py"
ROUNDS, CLICKS = 8, 13
# The load: polls come some fifty times as often, and every message reaches the server late.
HURRY = """
const every = setInterval, send = WebSocket.prototype.send;
window.polls = 0;
window.setInterval = (act, wait, ...rest) => [1000, 1500].includes(wait)
    && String(act).includes("sendUpdateWidgetsMessage")
    ? every(() => { window.polls++; act(); window.lastPoll = window.lastSent; }, 30)
    : every(act, wait, ...rest);
WebSocket.prototype.send = function (data) {
    const copy = data.slice();
    (window.lastSent = () => setTimeout(() => send.call(this, copy), 60))();
};
"""
# A busy machine stalls the server between two draws, with its other threads or without them.
STALLING = """
import ctypes, gc, random, time
from streamlit.web.cli import main
stalls = [lambda: time.sleep(0.04), lambda: ctypes.PyDLL(None).usleep(40_000)]
gc.collect = lambda *_, pick=random.Random(0).choice: pick(stalls)()
main(auto_envvar_prefix="STREAMLIT")
"""
# Each round waits for polls, and then clicks alone or in a burst. Gives how deep each title lay.
CLICK = """async ([selector, label, rounds, clicks]) => {
    const end = Date.now() + 600_000;
    const pause = (ms) => new Promise((done, fail) =>
        Date.now() < end ? setTimeout(done, ms) : fail(Error("No poll, or nothing to click")));
    const depth = (node) => node ? 1 + depth(node.parentElement) : 0;
    const depths = new Set(), isBlank = () => !document.querySelector('[data-testid="stMain"]');
    const watch = new MutationObserver(() =>
        document.querySelectorAll("h1").forEach((title) => depths.add(depth(title))));
    watch.observe(document.body, {childList: true, subtree: true});
    let seed = 1, made = 0;
    for (let round = 0; round < rounds && !isBlank(); round++) {
        for (const goal = polls + 3; polls < goal && !isBlank();) await pause(10);
        for (let left = round % 2 ? 2 * clicks - 1 : 1; left && !isBlank();) {
            const found = [...document.querySelectorAll(selector)]
                .filter((one) => new RegExp(label).test(one.innerText));
            if (found.length) { found[made++ % found.length].click(); left--; }
            await pause((seed = seed * 48271 % 2147483647) % 10);
        }
        await pause(100);
    }
    watch.disconnect();
    return depths.size;
}"""
# Sends the last poll again and again, from the click until the next page has been drawn.
LEAVE = """async (button) => {
    const late = window.lastPoll;
    button.click();
    for (let tries = 0; tries < 100; tries++) {
        late();
        await new Promise((done) => setTimeout(done, 10));
        if (document.querySelector(".st-key-recommendation")) return;
    }
}"""
FAILURES = '[data-testid="stSidebar"] [data-testid="stRadio"] label', "breaks|changes"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Its trial never ends, one run is held half-way, and another's fixes wait for that."""
    folder = tmp_path_factory.mktemp("project")
    shutil.copy(WORDS, folder)
    (folder / "slow.py").write_text(
        WORDS.read_text().replace("while len(seen) > 25 and", "while").replace("0.05", "1")
    )
    (folder / "seta.toml").write_text('pipelines = ["slow.py", "words.py"]\n')
    (folder / "hold").touch()
    yield folder
    (folder / "hold").unlink()


@pytest.fixture(scope="module")
def runs(project):
    finished = depot.run(project / ".seta", count=4).path
    settings = Settings(pipeline=str(project / "words.py"), stratify=False)
    held = launch(project / ".seta", "held", settings)
    launch_fixes(finished, read_header(finished).settings)
    return {"finished": finished.stem, "held": held.stem}


@pytest.fixture(scope="module")
def url(serve, project, runs):
    stalls = {"script": STALLING, "STREAMLIT_RUNNER_POST_SCRIPT_GC": "true"}
    return serve(project / ".seta", cwd=project, **stalls)


@pytest.fixture(scope="module")
def errors(page):
    seen = []
    page.on("pageerror", lambda error: seen.append(error.message))
    page.add_init_script(HURRY)
    return seen


@pytest.fixture
def visit(page, errors, url, runs):
    errors.clear()
    yield lambda address: page.goto(f"{url}/{address.format(**runs)}")
    assert errors == []
    assert page.get_by_test_id("stException").all_inner_texts() == []


@pytest.mark.parametrize(
    ("address", "polled", "targets"),
    [
        ("new", "Timing a few pairs", ("button", "^[245]$")),
        ("?run={held}&failure=any", "of 80 pairs", FAILURES),
        ("routing?run={held}&failure=any", "Partial results", FAILURES),
        ("fixes?run={finished}&failure=any", "Preparing the next run", FAILURES),
    ],
    ids=["new run", "runs", "partial results", "fixes"],
)
def test_a_hundred_clicks_among_polls_leave_the_page_whole(page, visit, address, polled, targets):
    visit(address)
    expect(page.get_by_text(polled)).to_be_visible()
    assert page.evaluate(CLICK, [*targets, ROUNDS, CLICKS]) == 1
    expect(page.get_by_text(polled)).to_be_visible()


def test_a_late_poll_of_the_page_before_does_not_empty_the_next(page, visit, idle):
    visit("")
    page.wait_for_function("window.lastPoll")
    page.get_by_role("button", name="See the result").evaluate(LEAVE)
    expect(page.locator(".st-key-recommendation")).to_be_visible()
    idle(page)
    assert "/attribution" in page.url

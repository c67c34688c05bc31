"""Real servers on 127.0.0.1 and a real Chromium."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from seta.errors import SetaError
from seta.store.workspace import cancel, list_runs

APP = Path(__file__).resolve().parents[2] / "seta_dash" / "app" / "streamlit_app.py"
PATIENCE_MS = 90_000
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    # Without a graphics card, Chromium would imitate one.
    "--disable-gpu",
    "--disable-software-rasterizer",
]
# Spinners and fades would take the processor for as long as a test waits.
STILL = """{
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("* { animation: none !important; transition: none !important }");
    document.adoptedStyleSheets.push(sheet);
}"""
IDLE = """() => {
    const app = document.querySelector('[data-testid="stApp"]');
    const idle = app?.dataset.testScriptState === 'notRunning'
        && app.dataset.testConnectionState === 'CONNECTED'
        && document.querySelector('[data-testid="stMain"] [data-testid="stElementContainer"]')
        && !document.querySelector('[data-stale="true"], [data-testid="stSkeleton"]');
    window.idleSince = idle ? window.idleSince ?? Date.now() : null;
    return idle && Date.now() - window.idleSince > 400;
}"""


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            return probe.getsockname()[1]

    return find


@pytest.fixture(scope="module")
def start_server(tmp_path_factory):
    """`start_server(command, port, cwd=, env=)` returns once it listens, for this module."""
    processes = []

    def start(command, port, cwd=None, env=None):
        log = tmp_path_factory.mktemp("server") / "log.txt"
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("SETA_")}
        with log.open("w") as file:
            process = subprocess.Popen(
                [str(part) for part in command],
                cwd=cwd or log.parent,
                env=inherited | {k: str(v) for k, v in (env or {}).items()},
                stdout=file,
                stderr=subprocess.STDOUT,
            )
        processes.append(process)
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                return f"http://127.0.0.1:{port}"
            time.sleep(0.1)
        pytest.fail(f"The server did not start:\n{log.read_text()}")

    yield start
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def serve(start_server, free_port):
    """`serve(workspace, cwd=None, port=None, **env)` is the URL of a plain `streamlit run`.

    A `script` is run in place of that command.
    """
    workspaces = []

    def start(workspace, cwd=None, port=None, script=None, **env):
        port = port or free_port()
        workspaces.append(Path(workspace))
        program = ["-c", script] if script else ["-m", "streamlit"]
        command = [sys.executable, *program, "run", APP, f"--server.port={port}"]
        command += ["--server.address=127.0.0.1", "--server.headless=true"]
        return start_server(command, port, cwd, {"SETA_WORKSPACE": workspace, **env})

    yield start
    for workspace in workspaces:
        for header in list_runs(workspace)[0]:
            if header.is_live:
                with suppress(SetaError):
                    cancel(header.path)


@pytest.fixture(scope="module")
def browser():
    # By module, as Playwright's event loop would disturb later tests that start their own.
    names = ("chromium", "chromium-browser", "google-chrome")
    found = next(filter(None, map(shutil.which, names)), None)
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=QUIET)


def open_tab(browser, **options):
    context = browser.new_context(**{"viewport": {"width": 1440, "height": 900}} | options)
    context.set_default_timeout(PATIENCE_MS)
    context.add_init_script(STILL)
    return context.new_page()


@pytest.fixture
def new_page(browser):
    """`new_page(**context_options)` is a page in a browser context of its own."""
    pages = []

    def open_page(**options):
        pages.append(open_tab(browser, **options))
        return pages[-1]

    yield open_page
    for page in pages:
        page.context.close()


@pytest.fixture(scope="module")
def page(browser):
    """One tab for a module, as Streamlit's scripts load three times as fast in one that has them.

    Each `goto` is a new session on the server. A test that signs in takes a `new_page`.
    """
    return open_tab(browser)


@pytest.fixture(scope="session")
def idle():
    """`idle(page)` waits until Streamlit has drawn the page, and fails if it drew a traceback."""

    def wait(page):
        page.evaluate("window.idleSince = null")
        try:
            page.wait_for_function(IDLE, polling=100, timeout=2 * PATIENCE_MS)
        except Error as error:
            state = page.get_by_test_id("stApp").get_attribute("data-test-script-state")
            stale = page.locator('[data-stale="true"]').all_inner_texts()
            pytest.fail(f"{page.url} is not idle. Script: {state}. Stale: {stale}. {error}")
        assert page.get_by_test_id("stException").all_inner_texts() == []

    return wait


@pytest.fixture(scope="session")
def choose(idle):
    """`choose(page, label, option)` in a select box. A late scroll or redraw closes its list."""

    def pick(page, label, option):
        for is_last in (False, False, True):
            idle(page)
            page.get_by_role("combobox", name=label).click()
            try:
                return page.get_by_role("option", name=option).click(timeout=15_000)
            except Error:
                if is_last:
                    raise
                page.keyboard.press("Escape")

    return pick


@pytest.fixture(scope="session")
def rail_workspace(tmp_path_factory):
    """One small finished run. Copy the folder before changing anything in it."""
    workspace = tmp_path_factory.mktemp("rail")
    command = "run rail -p gaussian_noise,snow -s 1,3,5 --limit 12 --no-stratify --workspace"
    subprocess.run(
        [sys.executable, "-m", "seta_dash", *command.split(), workspace],
        cwd=workspace,
        check=True,
        stdout=subprocess.DEVNULL,
    )
    return workspace

"""Time every page of the dashboard on one large run, in a real Chromium.

    python benchmarks/large_run.py large
    python benchmarks/pages.py large/*.seta [PAGE ...] [--repeats 3]

A time runs from the click in the menu until the script has ended and every chart is drawn. Cold is
a run that the server has not read; warm is the same page again. "First" is the very first draw of
a page, which also imports its modules and loads its JavaScript, and has no target. In brackets
are the CPU seconds of the server and of the browser's main thread, which overlap in part; they
hold better than wall times on a busy machine.
"""

import argparse
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

from seta.store.header import read_header
from seta_dash.widgets.navigation import VIEWS

APP = Path(__file__).resolve().parents[1] / "seta_dash" / "app" / "streamlit_app.py"
COLD_SECONDS, WARM_SECONDS = 2, 1
PATIENCE_SECONDS = 180
QUIET = "--disable-background-networking --disable-component-update --disable-sync --no-first-run"
PICK_RUN = """(query) => {
    history.pushState({}, '', query);
    dispatchEvent(new PopStateEvent('popstate'));
}"""
OPEN = """async (link, title) => {
    const app = document.querySelector('[data-testid="stApp"]');
    const all = (selector) => [...document.querySelectorAll(selector)];
    const drawn = () => document.title.startsWith(title)
        && app.dataset.testScriptState === 'notRunning'
        && !all('[data-stale="true"], [data-testid="stSkeleton"]').length
        && all('[data-testid="stPlotlyChart"]').every((chart) => chart.querySelector('.trace'));
    const start = performance.now();
    link.click();
    do await new Promise((wake) => setTimeout(wake, 20)); while (!drawn());
    await new Promise(requestAnimationFrame);
    return (performance.now() - start) / 1000;
}"""


@contextmanager
def serving(workspace):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--server.address=127.0.0.1", f"--server.port={port}", "--server.headless=true"]
    server = psutil.Popen(
        [sys.executable, "-m", "streamlit", "run", APP, *options],
        cwd=workspace,
        env=os.environ | {"SETA_WORKSPACE": str(workspace)},
        stdout=subprocess.DEVNULL,
    )
    try:
        for _ in range(PATIENCE_SECONDS * 10):
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.1)
        yield server, f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


def cpu_clock(page, server):
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def read():
        metrics = {m["name"]: m["value"] for m in session.send("Performance.getMetrics")["metrics"]}
        return sum(server.cpu_times()[:2]), metrics["ThreadTime"]

    return read


def opened(page, clock, view):
    """Wall seconds, and then the CPU seconds of the server and of the browser."""
    page.wait_for_function(
        "document.querySelector('[data-testid=stApp]')?.dataset.testScriptState === 'notRunning'"
        " && document.querySelector('h1')"
    )
    link = page.get_by_test_id("stSidebar").get_by_role("link", name=view.title)
    link.wait_for()
    page.wait_for_timeout(1000)
    before = clock()
    seconds = link.evaluate(OPEN, view.title)
    spent = [now - then for now, then in zip(clock(), before, strict=True)]
    problems = page.locator('[data-testid="stException"], [data-testid="stAlertContentError"]')
    if problems.count():
        sys.exit(f"{view.title} failed: {problems.first.inner_text()}")
    return seconds, *spent


def time_view(page, clock, url, workspace, view, repeats):
    away = next(one for one in VIEWS if one.name == ("runs" if view.name == "new" else "new"))
    colds, warms = [], []
    for repeat in range(repeats + 1):
        # Under new names, the runs are new to the server.
        runs = [
            file.rename(workspace / f"{view.name}-{repeat}-{index}.seta")
            for index, file in enumerate(sorted(workspace.glob("*.seta")))
        ]
        query = f"?run={runs[0].stem}&against={runs[1].stem}"
        if repeat:
            # Without a reload, which would fetch and compile the JavaScript again.
            page.evaluate(PICK_RUN, query)
        else:
            page.goto(f"{url}/{away.name.replace('runs', '')}{query}")
        colds.append(opened(page, clock, view))
        opened(page, clock, away)
        warms.append(opened(page, clock, view))
        opened(page, clock, away)
    cold, warm = ([*map(statistics.median, zip(*some, strict=True))] for some in (colds[1:], warms))
    return colds[0], cold, warm


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("run", type=Path)
    parser.add_argument("pages", nargs="*", help="addresses, such as what-if; all by default")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    views = [view for view in VIEWS if view.script.is_file()]
    if unknown := set(arguments.pages) - {view.name for view in views}:
        parser.error(f"no such page: {', '.join(unknown)}")
    print(
        f"{read_header(arguments.run).scored:,} pairs; medians of {arguments.repeats}, in seconds"
    )
    print(f"\n| Page | First | Cold (under {COLD_SECONDS}) | Warm (under {WARM_SECONDS}) | Met |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        workspace = Path(folder)
        # Two, so that Compare has a baseline.
        for name in "ab":
            shutil.copyfile(arguments.run, workspace / f"{name}.seta")
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=QUIET.split()
        )
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        with serving(workspace) as (server, url):
            clock = cpu_clock(page, server)
            for view in views:
                if view.name in (arguments.pages or [view.name]):
                    times = time_view(page, clock, url, workspace, view, arguments.repeats)
                    met = times[1][0] < COLD_SECONDS and times[2][0] < WARM_SECONDS
                    cells = " | ".join("{:.2f} ({:.2f}, {:.2f})".format(*one) for one in times)
                    print(f"| {view.title} | {cells} | {'yes' if met else 'no'} |", flush=True)


if __name__ == "__main__":
    main()

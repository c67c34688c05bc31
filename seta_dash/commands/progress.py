"""A run's progress on standard error: a bar in a terminal, occasional lines in a log."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout

from rich.progress import BarColumn, MofNCompleteColumn, TextColumn
from rich.progress import Progress as Bar

from seta.execution import Progress
from seta_dash.reports.terminal import plain_console

_LINE_SECONDS = 10


@contextmanager
def foreground() -> Iterator[None]:
    """Keeps users' prints out of the report, and takes a termination signal as Ctrl-C."""
    sys.stdout.flush()
    report = os.dup(1)
    os.dup2(2, 1)
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        signal.signal(signal.SIGTERM, previous)
        sys.stdout.flush()
        os.dup2(report, 1)
        os.close(report)


@contextmanager
def progress_display() -> Iterator[Callable[[Progress], None]]:
    console = plain_console(stderr=True)
    columns = BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}")
    with Bar(*columns, console=console, disable=not console.is_terminal, transient=True) as bar:
        task = bar.add_task("starting", total=None)
        last_line = -float(_LINE_SECONDS)

        def show(progress: Progress) -> None:
            nonlocal last_line
            text = _describe(progress)
            bar.update(
                task, completed=progress.done, total=progress.planned or None, description=text
            )
            is_due = time.monotonic() - last_line > _LINE_SECONDS or (
                0 < progress.planned == progress.done and not progress.added
            )
            if is_due and not console.is_terminal:
                console.print(f"{progress.done}/{progress.planned} {text}")
                last_line = time.monotonic()

        yield show


def _describe(progress: Progress) -> str:
    if not progress.planned:
        return "pairs; loading the models and choosing samples"
    return progress.in_words

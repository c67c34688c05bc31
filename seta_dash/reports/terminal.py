"""A run as text for a terminal. It ends in the recommendation."""

import re

from rich import box
from rich.console import Console
from rich.table import Table as Grid

from seta.analysis import Results
from seta_dash.reports import contents, limits

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_PIPED_WIDTH = 110


def printable(text: object) -> str:
    """Users' text must not steer the terminal."""
    return _CONTROL.sub("?", str(text))


def plain_console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = max(console.width, _PIPED_WIDTH)
    return console


def print_report(results: Results, asked: str | None) -> None:
    results, failure, advice = contents.framed(results, asked)
    console, header = plain_console(), results.header

    def say(text: str = "", style: str | None = None) -> None:
        console.print(printable(text), style=style, soft_wrap=True)

    say(f"{header.name}, seed {header.settings.seed}", "bold")
    say(str(header.path))
    say(contents.subtitle(results, failure, advice))
    for sheet in contents.sheets(results, failure, narrow=True).values():
        say()
        console.print(text_table(sheet))
        if sheet.note:
            console.print(printable(sheet.note), style="dim")
    note, stated = limits.section(results, failure)
    if stated:
        say("\nLimits", "bold")
        say("\n".join(f"- {line}" for line in stated))
        say(note, "dim")
    for title, lines in (
        ("Notes", header.meta.get("notes", [])),
        ("Health", results.health(failure)),
    ):
        if lines:
            say(f"\n{title}", "bold")
        for line in lines:
            say(f"- {line}")
    say("\nRecommendation", "bold")
    for line in str(advice).splitlines():
        say(line, "bold" if line == advice.headline else None)


def text_table(sheet: contents.Sheet) -> Grid:
    grid = Grid(
        title=printable(sheet.title),
        box=box.SIMPLE_HEAD,
        title_justify="left",
        title_style="bold",
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
        min_width=min(len(sheet.title), 80),
    )
    for position, column in enumerate(sheet.columns):
        grid.add_column(column, justify="right" if position else "left", overflow="fold")
    for row in sheet.rows:
        grid.add_row(*map(printable, row))
    return grid

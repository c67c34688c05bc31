"""The `seta` command. Exit status: 0 done, 1 a gate failed, 2 bad input."""

import io
import sys
from typing import Annotated

import typer

from seta import SetaError
from seta_dash.commands import compare, explain, export, fix, gate, init, run, tree, ui

app = typer.Typer(
    help="Find which model of a pipeline to fix when its input degrades.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    init.init,
    ui.ui,
    run.run,
    run.report,
    run.resume,
    fix.fix,
    compare.compare,
    explain.explain,
    gate.gate,
    export.export,
    tree.tree,
):
    app.command()(command)
app.command("import")(export.import_run)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"seta {version('seta-dash')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A terminal without α still gets its report.
            stream.reconfigure(errors="replace")
    try:
        app(prog_name="seta")
    except SetaError as error:
        from seta_dash.reports.terminal import printable

        detail = getattr(error, "detail", "")
        print(printable(f"{detail}\nError: {error}".lstrip()), file=sys.stderr)
        sys.exit(2)

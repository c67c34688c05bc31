"""`seta compare`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from seta import SetaError
from seta_dash.commands.common import (
    Failure,
    HeldBackOption,
    JsonOption,
    WeightsOption,
    WorkspaceOption,
    find_path,
    load_results,
)


def compare(
    baseline: Annotated[str, typer.Argument(help="The earlier run: its file or its name.")],
    runs: Annotated[
        list[str],
        typer.Argument(help="The later run, or several fixes: files, names, or 'latest'."),
    ],
    failure: Annotated[
        Failure | None,
        typer.Option(
            help="What fails a pair. If not given: the final answer, then the components."
        ),
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown instead.")] = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also draw the runs side by side.")
    ] = None,
    html: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="Also write one page for a manager, with examples."),
    ] = None,
    weights: WeightsOption = None,
    held_back: HeldBackOption = None,
) -> None:
    """Say what changed since a baseline, on the samples and conditions in common."""
    import seta
    from seta.analysis import results_of
    from seta_dash.charts.candidates import candidates_figure
    from seta_dash.reports import changes
    from seta_dash.reports.formats import encoded, save
    from seta_dash.reports.markdown import comparison_markdown
    from seta_dash.reports.one_page import one_page_html
    from seta_dash.reports.terminal import plain_console, printable, text_table

    if as_json and markdown:
        raise SetaError("--json and --markdown cannot be printed together. Choose one.")
    for flag, file in (("--plot", plot), ("--html", html)):
        if file and file.suffix.lower() != ".html":
            raise SetaError(f"{flag} writes a web page. Name a file such as fix.html, not {file}.")
    before, *after = (find_path(one, workspace) for one in (baseline, *runs))
    results = load_results(after[0], weights)
    found = seta.compare_fixes(
        before,
        after,
        failure=failure and failure.value,
        weights=results.weights,
        held_back=held_back,
    )
    lone = next(iter(found.comparisons.values())) if len(after) == 1 else None
    if html:
        page = one_page_html(results_of(before), results, found, held_back)
        save(html.expanduser(), encoded(page))
    if plot and found.standings:
        save(plot.expanduser(), encoded(candidates_figure(found).to_html()))
    if as_json:
        document = asdict(found)
        if lone:
            document = asdict(lone) | {"standings": document["standings"]}
        print(json.dumps(document, indent=2))
    elif markdown:
        print(comparison_markdown(found), end="")
    else:
        console = plain_console()
        for line in (f"Before: {before}", *(f"After:  {path}" for path in after), ""):
            console.print(printable(line), soft_wrap=True)
        for sheet in changes.sheets(found):
            console.print(text_table(sheet))
            console.print()
        console.print(printable(lone or found), soft_wrap=True)

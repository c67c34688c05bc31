"""`seta fix`."""

from __future__ import annotations

import json
import sys
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from seta import SetaError
from seta_dash.commands.common import JsonOption, WorkspaceOption, find_path, workspace_of
from seta_dash.commands.run import (
    Concurrency,
    Device,
    Perturbations,
    Severities,
    Timeout,
    Workers,
    fix_names,
)

if TYPE_CHECKING:
    from seta.analysis import TriedFixes
    from seta.store import Settings


def fix(
    target: Annotated[
        str,
        typer.Argument(metavar="RUN", help="A run, whose settings are taken; or else a pipeline."),
    ],
    fixes: Annotated[
        list[str] | None,
        Option(
            "--fix",
            help="Try only these: fuzzy,denoise,sharpen@reader. If not given, the pipeline's "
            "own and the cleaners that suit it.",
        ),
    ] = None,
    pipeline: Annotated[
        str | None, Option(metavar="FILE.py", help="The file with the fixes, if not the run's.")
    ] = None,
    data: Annotated[str | None, Option(metavar="PATH", help="A folder, file or glob.")] = None,
    perturbations: Perturbations = None,
    severities: Severities = None,
    limit: Annotated[int | None, Option(help="Use this many samples, drawn by the seed.")] = None,
    seed: Annotated[int | None, Option(help="Decides the samples and perturbations.")] = None,
    workers: Workers = None,
    concurrency: Concurrency = None,
    timeout: Timeout = None,
    device: Device = None,
    workspace: WorkspaceOption = None,
    plot: Annotated[Path | None, Option(metavar="FILE.html", help="Also draw the table.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Try the pipeline's fixes and the built-in cleaners, and say which to ship."""
    from seta.execution import Trials, prepare
    from seta.perturbations import parse_severities
    from seta_dash.charts.fixes import fixes_figure
    from seta_dash.commands.announcing import announce
    from seta_dash.commands.progress import foreground, progress_display
    from seta_dash.reports.formats import encoded, save
    from seta_dash.reports.terminal import printable
    from seta_dash.settings.pipeline_names import pipeline_reference

    if plot and plot.suffix.lower() != ".html":
        raise SetaError(f"--plot writes a web page. Name a file such as fixes.html, not {plot}.")
    given: dict[str, Any] = {
        "pipeline": pipeline and pipeline_reference(pipeline),
        "data": data and str(Path(data).expanduser().absolute()),
        "perturbations": perturbations and tuple(perturbations),
        "severities": severities and tuple(parse_severities(severities)),
        **{"limit": limit, "seed": seed, "workers": workers, "concurrency": concurrency},
        **{"timeout": timeout, "device": device},
    }
    settings, title = _starting_point(target, workspace)
    settings = replace(settings, **{key: one for key, one in given.items() if one is not None})
    if settings.pipeline is None:
        raise SetaError("This run was started from Python. Give --pipeline, or use seta.try_fixes.")
    with foreground(), progress_display() as show:

        def watch(run: str) -> Any:
            print(printable(f"Running {run}"), file=sys.stderr)
            return show

        announce(experiment := prepare(settings), asks=False)
        trials = Trials(experiment, workspace_of(workspace), watch)
        tried = trials.run(fix_names(fixes) or None, title)
    if plot:
        save(plot.expanduser(), encoded(fixes_figure(tried).to_html()))
    if as_json:
        print(json.dumps(asdict(tried), indent=2))
    else:
        _print(tried)


def _starting_point(target: str, workspace: Path | None) -> tuple[Settings, str | None]:
    """The settings and the name of the run, or else the usual settings for the pipeline."""
    from seta.store import Settings, read_header
    from seta_dash.settings.config import load_config
    from seta_dash.settings.pipeline_names import pipeline_reference

    reference = None
    with suppress(SetaError):
        reference = pipeline_reference(target)
    is_file = ".py" in target.lower()
    try:
        header = None if is_file and reference else read_header(find_path(target, workspace))
    except SetaError:
        if not (reference or is_file):
            raise
        header = None
    if header:
        return replace(header.settings, reuse=str(header.path)), header.name
    config = load_config()
    usual = Settings(workers=config.workers or 1, device=config.device or "cpu")
    return replace(usual, pipeline=pipeline_reference(target)), None


def _print(tried: TriedFixes) -> None:
    from seta_dash.reports.fixes import narrow_sheets
    from seta_dash.reports.terminal import plain_console, printable, text_table

    console = plain_console()
    for sheet in narrow_sheets(tried):
        console.print(text_table(sheet))
        console.print(printable(f"{sheet.note}\n"), style="dim")
    console.print(printable(tried), soft_wrap=True)
    for best in (one for one in tried.trials[1:] if one.fixes == tried.best):
        runs = f'"{tried.trials[0].run}" "{best.run}"'
        console.print(printable(f"In detail: seta compare {runs} --held-back"), soft_wrap=True)

"""`seta explain`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from seta_dash.commands.common import HeldBackOption, JsonOption, WorkspaceOption, workspace_of
from seta_dash.commands.run import (
    Concurrency,
    Device,
    Perturbations,
    Recorded,
    Severities,
    Timeout,
    Workers,
)


def explain(
    old: Annotated[str, typer.Argument(help="file.py[:name], its folder, or file.py@revision.")],
    new: Annotated[str, typer.Argument(help="The later version, likewise.")],
    data: Annotated[str | None, Option(metavar="PATH", help="A folder, file or glob.")] = None,
    clips: Annotated[str | None, Option(help="Cut, thin and reduce video: 4s,5fps,640px.")] = None,
    perturbations: Perturbations = None,
    severities: Severities = None,
    recorded: Recorded = None,
    limit: Annotated[int | None, Option(help="Use this many samples, drawn by the seed.")] = None,
    seed: Annotated[int, Option(help="Decides the samples and perturbations.")] = 0,
    max_runs: Annotated[int, Option(help="With more mixes than this, estimate the effects.")] = 80,
    replay: Annotated[
        bool, Option(help="Let plain code run again for a sample, and reuse calls.")
    ] = True,
    held_back: HeldBackOption = None,
    workers: Workers = None,
    concurrency: Concurrency = None,
    timeout: Timeout = None,
    device: Device = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say which change between two versions broke it. It needs no perturbation."""
    from seta.execution import explained
    from seta.perturbations import as_setting, parse_severities
    from seta.store import Settings
    from seta_dash.commands.progress import foreground, progress_display
    from seta_dash.reports.explained import effects_sheet
    from seta_dash.reports.terminal import plain_console, printable, text_table
    from seta_dash.settings.config import load_config

    config = load_config()
    settings = Settings(
        data=None if data is None else str(Path(data).expanduser().absolute()),
        clips=clips,
        severities=tuple(parse_severities(severities)) if severities else (),
        recorded=tuple(map(as_setting, recorded or ())),
        limit=limit,
        seed=seed,
        replay=replay,
        workers=config.workers or 1 if workers is None else workers,
        concurrency=1 if concurrency is None else concurrency,
        timeout=timeout,
        device=device or config.device or "cpu",
    )
    with foreground(), progress_display() as show:

        def watch(run: str) -> Any:
            print(printable(f"Running {run}"), file=sys.stderr)
            return show

        found = explained(
            (_version(old), _version(new)),
            settings,
            workspace_of(workspace),
            watch,
            perturbations=perturbations,
            max_runs=max_runs,
            held_back=held_back,
        )
    if as_json:
        print(json.dumps(asdict(found) | {"components": found.components}, indent=2))
        return
    console, sheet = plain_console(), effects_sheet(found)
    console.print(text_table(sheet))
    console.print(printable(f"\n{found}"), soft_wrap=True)
    page = f"compare?run={Path(found.new_run).stem}&against={Path(found.old_run).stem}"
    console.print(printable(f"The samples behind each figure: seta ui, at /{page}"), soft_wrap=True)


def _version(given: str) -> str:
    from seta.pipelines import split_revision
    from seta_dash.settings.pipeline_names import pipeline_reference

    reference, revision = split_revision(given)
    return given if revision else pipeline_reference(reference)

"""`seta run`, `seta resume` and `seta report`."""

from __future__ import annotations

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from seta import SetaError
from seta_dash.commands.common import (
    AdvisedFailureOption,
    JsonOption,
    RunArgument,
    WeightsOption,
    WorkspaceOption,
    find_path,
    print_run,
    rate_of,
    weights_of,
    workspace_of,
)

if TYPE_CHECKING:
    from seta.execution import Experiment

_PRINTED_LINES = 10
_UNTIL_SETTLED = "Take samples in random order, and stop once the advice is settled."

Perturbations = Annotated[
    list[str] | None,
    Option(
        "--perturbations",
        "-p",
        help="Names, presets or chains: fog,snow or fog:1+jpeg:5. Of a record's field: fog@image.",
    ),
]
Recorded = Annotated[
    list[str] | None,
    Option(
        metavar="NAME=PATH",
        help="Real degraded samples, matched by id, as a condition. For a field: NAME@FIELD=PATH.",
    ),
]
Inject = Annotated[
    list[str] | None,
    Option(
        metavar="FAULT@COMPONENT", help="Faults to inject: empty@retrieve,raises@search or all."
    ),
]
Severities = Annotated[
    list[str] | None, Option("--severities", "-s", help="Such as 0.5,1,3 or 1-5.")
]
Workers = Annotated[int | None, Option(help="Worker processes; each loads the models once.")]
Concurrency = Annotated[int | None, Option(help="Calls that each worker waits for at once.")]
MaxCalls = Annotated[int | None, Option(help="Stop, resumably, before more model calls than this.")]
MaxCost = Annotated[
    float | None, Option(help="Stop, resumably, at this cost, by seta.toml's prices.")
]
Timeout = Annotated[float | None, Option(help="Seconds that one call may take; 600 if not given.")]
Device = Annotated[str | None, Option(help="Handed to resources: cpu, cuda, cuda:1, mps.")]
FindLimits = Annotated[
    bool | None, Option(help="Add levels, down to tenths, where answers start to change.")
]
LimitRate = Annotated[
    str | None, Option(metavar="RATE", help="The rate that --find-limits looks for: 5%.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Work on this Dask scheduler.")]


def run(
    pipeline: Annotated[
        str,
        typer.Argument(help="A sample, or file.py[:pipeline or function]."),
    ],
    data: Annotated[str | None, Option(metavar="PATH", help="A folder, file or glob.")] = None,
    clips: Annotated[str | None, Option(help="Cut, thin and reduce video: 4s,5fps,640px.")] = None,
    perturbations: Perturbations = None,
    severities: Severities = None,
    recorded: Recorded = None,
    inject: Inject = None,
    limit: Annotated[int | None, Option(help="Use this many samples, drawn by the seed.")] = None,
    seed: Annotated[int, Option(help="Decides the samples drawn, and their perturbations.")] = 0,
    workers: Workers = None,
    concurrency: Concurrency = None,
    workspace: WorkspaceOption = None,
    name: Annotated[str | None, Option(help="The run's name; the pipeline's if not given.")] = None,
    replay: Annotated[bool, Option(help="Replay failures to find their cause.")] = True,
    stratify: Annotated[
        bool, Option(help="With --limit, seek out rarely routed components.")
    ] = True,
    repeats: Annotated[int | None, Option(help="Clean traces a sample, for random models.")] = None,
    max_calls: MaxCalls = None,
    max_cost: MaxCost = None,
    stub: Annotated[
        list[str] | None,
        Option(metavar="NAME[=RESULT]", help="A tool or function that must never really run."),
    ] = None,
    estimate: Annotated[
        bool | None,
        Option(help="First run a few pairs, to estimate calls and cost. By default, for chats."),
    ] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask before tools or a run.")] = False,
    timeout: Timeout = None,
    device: Device = None,
    scheduler: Scheduler = None,
    corruptions: Annotated[
        str, Option(help="fast, or library for imagecorruptions itself.")
    ] = "fast",
    example_megabytes: Annotated[float, Option(help="Room for perturbed samples.")] = 200,
    output_megabytes: Annotated[float, Option(help="Room for large outputs.")] = 500,
    reuse: Annotated[
        str | None, Option(metavar="RUN", help="Take unchanged calls from this earlier run.")
    ] = None,
    fixes: Annotated[
        list[str] | None, Option("--fix", help="Run with these fixes in place: fuzzy,denoise.")
    ] = None,
    private: Annotated[bool, Option("--private", help="Store no samples and no outputs.")] = False,
    failure: AdvisedFailureOption = None,
    as_json: JsonOption = False,
    weights: WeightsOption = None,
    until_settled: Annotated[bool, Option("--until-settled", help=_UNTIL_SETTLED)] = False,
    find_limits: FindLimits = None,
    max_failure_rate: LimitRate = None,
) -> None:
    """Perturb the samples, trace the pipeline, and say which component to fix."""
    from seta.execution import prepare
    from seta.perturbations import as_setting, parse_severities
    from seta.store import Settings, create
    from seta_dash.commands.announcing import announce
    from seta_dash.commands.progress import foreground
    from seta_dash.settings.config import load_config
    from seta_dash.settings.pipeline_names import pipeline_reference

    config = load_config()
    weights_of(weights)  # A slip in them must not wait for the end of the run.
    settings = Settings(
        pipeline=pipeline_reference(pipeline),
        data=None if data is None else str(Path(data).expanduser().absolute()),
        clips=clips,
        perturbations=tuple(perturbations or ()),
        severities=tuple(parse_severities(severities)) if severities else (),
        recorded=tuple(map(as_setting, recorded or ())),
        inject=tuple(inject or ()),
        limit=limit,
        seed=seed,
        workers=config.workers or 1 if workers is None else workers,
        concurrency=1 if concurrency is None else concurrency,
        replay=replay,
        stratify=stratify,
        repeats=repeats,
        max_calls=max_calls,
        max_cost=max_cost,
        prices=config.price_list,
        timeout=timeout,
        device=device or config.device or "cpu",
        scheduler=scheduler,
        corruptions=corruptions,
        example_megabytes=example_megabytes,
        private=private,
        fixes=fix_names(fixes),
        stubs=tuple(stub or ()),
        until_settled=until_settled,
        find_limits=_search(find_limits, max_failure_rate, config.find_limits),
        output_megabytes=output_megabytes,
        reuse=None if reuse is None else str(find_path(reuse, workspace).absolute()),
    )
    with foreground():
        experiment = prepare(settings)
        announce(experiment, estimate, asks=not yes)
        title = name or experiment.plan.graph.name
        path = create(workspace_of(workspace), title, experiment.settings)
        _carry_out(path, experiment, force=False)
    print_run(path, failure and failure.value, as_json, weights)


def resume(
    run: RunArgument,
    perturbations: Perturbations = None,
    severities: Severities = None,
    recorded: Recorded = None,
    inject: Inject = None,
    force: Annotated[
        bool, Option("--force", help="Go on although pipeline or data changed.")
    ] = False,
    workers: Workers = None,
    concurrency: Concurrency = None,
    max_calls: MaxCalls = None,
    max_cost: MaxCost = None,
    timeout: Timeout = None,
    device: Device = None,
    scheduler: Scheduler = None,
    workspace: WorkspaceOption = None,
    failure: AdvisedFailureOption = None,
    as_json: JsonOption = False,
    weights: WeightsOption = None,
    until_settled: Annotated[bool | None, Option(help=_UNTIL_SETTLED)] = None,
    find_limits: FindLimits = None,
    max_failure_rate: LimitRate = None,
) -> None:
    """Do the pairs that a run lacks. -p, -s, --recorded and --inject extend it."""
    from seta.execution import reopen
    from seta.perturbations import as_setting
    from seta.store import read_header
    from seta_dash.commands.progress import foreground
    from seta_dash.settings.config import load_config

    path = find_path(run, workspace)
    overrides = {
        "workers": workers,
        "concurrency": concurrency,
        "max_calls": max_calls,
        "max_cost": max_cost,
        "prices": load_config().price_list or None,
        "timeout": timeout,
    }
    overrides["until_settled"] = until_settled
    if find_limits is not None or max_failure_rate:
        own = read_header(path).settings.find_limits
        overrides["find_limits"] = _search(find_limits, max_failure_rate, own) or False
    added = [as_setting(typed) for typed in recorded or ()]
    # One of an earlier name takes its place, as when a folder has moved.
    every = {
        re.split("[@=]", one)[0]: one for one in (*read_header(path).settings.recorded, *added)
    }
    with foreground():
        experiment = reopen(
            path,
            overrides
            | {"device": device, "scheduler": scheduler, "recorded": tuple(every.values())},
            perturbations=perturbations or [one.partition("=")[0] for one in added] or None,
            severities=",".join(severities) if severities else None,
            inject=inject or None,
        )
        _carry_out(path, experiment, force)
    print_run(path, failure and failure.value, as_json, weights)


def report(
    run: RunArgument,
    workspace: WorkspaceOption = None,
    failure: AdvisedFailureOption = None,
    as_json: JsonOption = False,
    weights: WeightsOption = None,
) -> None:
    """Print the report of a stored run."""
    print_run(find_path(run, workspace), failure and failure.value, as_json, weights)


def fix_names(typed: list[str] | None) -> tuple[str, ...]:
    return tuple(name.strip() for one in typed or () for name in one.split(",") if name.strip())


def _search(is_asked: bool | None, typed_rate: str | None, stored: float | None) -> float | None:
    """The rate to find limits for. `stored` is seta.toml's, or the run's own."""
    from seta.store import USUAL_LIMIT_RATE

    if is_asked or (stored and is_asked is None):
        rate = rate_of("--max-failure-rate", typed_rate) if typed_rate else None
        if rate in (0, 1):
            raise SetaError("--max-failure-rate must lie above 0 and below 1, such as 5%.")
        return rate or stored or USUAL_LIMIT_RATE
    if typed_rate:
        raise SetaError("--max-failure-rate goes with --find-limits. To fail a run, use seta gate.")
    return None


def _carry_out(path: Path, experiment: Experiment, force: bool) -> None:
    from seta.execution import carry_out
    from seta.store import read_header
    from seta_dash.commands.progress import progress_display
    from seta_dash.reports.terminal import printable

    try:
        with progress_display() as show:
            carry_out(path, experiment, inline=False, force=force, on_progress=show)
    except KeyboardInterrupt:
        print(f'Interrupted. Nothing is lost; to go on: seta resume "{path}"', file=sys.stderr)
        raise typer.Exit(130) from None
    if printed := read_header(path).meta.get("log", "").strip():
        lines = [printable(line[:200]) for line in printed.splitlines()[-_PRINTED_LINES:]]
        print("The last that the pipeline printed:", *lines, sep="\n  ", file=sys.stderr)

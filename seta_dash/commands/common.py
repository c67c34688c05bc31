"""What several commands share: options, finding a run, and printing one."""

from __future__ import annotations

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from seta import SetaError
from seta.errors import suggest

if TYPE_CHECKING:
    from seta.analysis import Results


class Failure(StrEnum):
    any = "any"
    output = "output"
    wrong = "wrong"


_FAILS = "A pair fails when any relation breaks, the output changes, or it turns wrong."
RunArgument = Annotated[
    str, typer.Argument(metavar="RUN", help="A run's file, its name, or 'latest'.")
]
WorkspaceOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The folder of runs: .seta, unless seta.toml names another."),
]
AdvisedFailureOption = Annotated[
    Failure | None,
    typer.Option(help=f"{_FAILS} If not given: any, with advice that helps the final answer."),
]
WeightsOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=NUMBER",
        help="How often each condition occurs: fog=0.05,snow:3=0.3. Or none.",
    ),
]
HeldBackOption = Annotated[
    bool | None,
    typer.Option(
        "--held-back/--all-samples",
        help="Judge on the held-back half, or on all samples since nothing was trained on an "
        "export. If not given: samples that were exported are left out.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]


def workspace_of(given: Path | None) -> Path:
    from seta_dash.settings.config import load_config

    return load_config().workspace if given is None else Path(given).expanduser()


def find_path(reference: str, workspace: Path | None = None) -> Path:
    """Of several runs with one name, the newest."""
    from seta.store import list_runs

    if (path := Path(reference).expanduser()).is_file():
        return path.absolute()
    folder = workspace_of(workspace)
    headers, unreadable = list_runs(folder)
    for header in headers:
        if reference in (header.name, header.path.name, header.path.stem, "latest"):
            return header.path.absolute()
    for path, problem in unreadable.items():
        if reference in (path.name, path.stem):
            raise SetaError(problem)
    hint = (
        suggest(reference, {one.name for one in headers[:10]})
        if headers
        else "Make one: seta run rail"
    )
    raise SetaError(f"There is no run '{reference}', as a file or in {folder}. {hint}")


def weights_of(given: list[str] | None) -> dict[str, float]:
    """The flag's, or else those in seta.toml."""
    from seta.analysis import parse_weights
    from seta_dash.settings.config import load_config

    return parse_weights(given) if given else load_config().weights


def load_results(path: Path, weights: list[str] | None = None) -> Results:
    """The weights in seta.toml are for all runs, so they may name what this one lacks."""
    from seta.analysis import Results
    from seta.store import read_header
    from seta_dash.reports.terminal import printable

    results, chosen = Results(read_header(path)), weights_of(weights)
    if chosen and not weights:
        chosen, note = results.applicable(chosen)
        if note:
            print(printable(f"[weights] in seta.toml: {note}"), file=sys.stderr)
    return results.weighted(chosen)


def print_run(path: Path, failure: str | None, as_json: bool, weights: list[str] | None) -> None:
    results = load_results(path, weights)
    if as_json:
        from seta_dash.reports.json_summary import summary

        print(json.dumps(summary(results, failure), indent=2))
    else:
        from seta_dash.reports.terminal import print_report

        print_report(results, failure)


def rate_of(flag: str, text: str) -> float:
    from seta_dash.settings.config_values import as_rate

    try:
        return as_rate(text)
    except ValueError as error:
        raise SetaError(f"{flag} {error}") from error

"""`seta export` and `seta import`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from seta import SetaError
from seta_dash.commands.common import (
    AdvisedFailureOption,
    RunArgument,
    WeightsOption,
    WorkspaceOption,
    find_path,
    load_results,
    workspace_of,
)

if TYPE_CHECKING:
    from seta.analysis import Results

# What each format adds to the run's id to name its file.
_ENDINGS = {
    "html": ".html",
    "markdown": ".md",
    "json": ".json",
    "csv": ".csv",
    "parquet": ".parquet",
    "handover": "-handover.seta",
    "dataset": "-failures",
}
_BY_SUFFIX = {Path(f"x{end}").suffix or ".zip": kind for kind, end in _ENDINGS.items()}
_PRINTABLE = ("html", "markdown", "json")


def export(
    run: RunArgument,
    to: Annotated[str | None, typer.Argument(metavar="[TO]", help="The same as --out.")] = None,
    html: Annotated[bool, Option("--html", help="A report in one file, for a browser.")] = False,
    markdown: Annotated[bool, Option("--markdown", help="A report for a pull request.")] = False,
    as_json: Annotated[bool, Option("--json", help="The figures, for programs.")] = False,
    csv: Annotated[bool, Option("--csv", help="Two tables: pairs and calls.")] = False,
    parquet: Annotated[bool, Option("--parquet", help="The same two tables.")] = False,
    handover: Annotated[bool, Option("--handover", help="The run, for `seta import`.")] = False,
    dataset: Annotated[bool, Option("--dataset", help="Failing samples, to retrain on.")] = False,
    out: Annotated[
        str | None, Option("--out", "-o", metavar="PATH", help="A file, a folder, or - to print.")
    ] = None,
    worst: Annotated[
        int | None, Option(min=0, help="Examples in the HTML report, hand-over or data set.")
    ] = None,
    strip: Annotated[bool, Option("--strip", help="Leave out all samples and outputs.")] = False,
    failure: AdvisedFailureOption = None,
    workspace: WorkspaceOption = None,
    weights: WeightsOption = None,
    component: Annotated[
        str | None, Option(metavar="NAME", help="A data set of this component's own calls.")
    ] = None,
    hold_back: Annotated[
        bool, Option(help="Keep half of the samples out of the data set, to judge on.")
    ] = True,
) -> None:
    """Write a run as a report, as tables, as one file to hand over, or as a data set."""
    flags = html, markdown, as_json, csv, parquet, handover, dataset
    if to is not None and out is not None:
        raise SetaError(f"Two places to write to: '{to}' and '{out}'. Give one.")
    place = out if to is None else to
    kinds = _kinds([kind for kind, flag in zip(_ENDINGS, flags, strict=True) if flag], place)
    if worst is not None and (strip or not {"html", "handover", "dataset"} & set(kinds)):
        raise SetaError("--worst goes with --html, --handover or --dataset, and not with --strip.")
    if strip and "dataset" in kinds:
        raise SetaError(
            "A data set is made of samples, which --strip leaves out. Drop one of them."
        )
    if (component is not None or not hold_back) and "dataset" not in kinds:
        raise SetaError("--component and --no-hold-back go with --dataset. Add it, or drop them.")
    path = find_path(run, workspace)
    targets = {kind: _target(kind, place, path.stem, len(kinds) > 1) for kind in kinds}

    import tempfile

    from seta.handover import export_dataset, export_run

    with tempfile.TemporaryDirectory(prefix="seta-export-") as folder:
        # Every format is written from the stripped copy, so that none of them can leak.
        source = export_run(path, Path(folder, path.name), strip=True) if strip else path
        results = load_results(source, weights)
        for kind, target in targets.items():
            if kind == "dataset" and target:
                made = export_dataset(
                    results,
                    target,
                    failure=failure.value if failure else "any",
                    worst=worst,
                    component=component,
                    hold_back=hold_back,
                )
                print(made, file=sys.stderr)
                print(target)
                continue
            # Only reports are weighted: the other formats hold the pairs themselves.
            _write(
                kind,
                results if kind in _PRINTABLE else results.as_stored,
                failure and failure.value,
                target,
                worst,
            )


def import_run(
    file: Annotated[Path, typer.Argument(help="A file from `seta export --handover`.")],
    workspace: WorkspaceOption = None,
) -> None:
    """Check a run from elsewhere and add it to the workspace. None of its code is run."""
    from seta import handover

    print(handover.import_run(file.expanduser(), workspace_of(workspace)))


def _kinds(chosen: list[str], place: str | None) -> list[str]:
    implied = _BY_SUFFIX.get(Path(place or "").suffix.lower())
    if not chosen and not implied:
        raise SetaError(f"Choose a format: {', '.join(f'--{kind}' for kind in _ENDINGS)}.")
    if implied and chosen not in ([], [implied]):
        raise SetaError(f"'{place}' is a name for --{implied} alone. Give another, or a folder.")
    if place == "-" and (len(chosen) > 1 or chosen[0] not in _PRINTABLE):
        raise SetaError("Only one of --html, --markdown and --json can be printed. Name a file.")
    return chosen or [str(implied)]


def _target(kind: str, place: str | None, run_id: str, several: bool) -> Path | None:
    """None stands for standard output."""
    if place == "-":
        return None
    path = Path(place or ".").expanduser()
    is_folder = several or path.is_dir() or str(place).endswith(("/", "\\"))
    if place is None or (is_folder and (several or kind != "dataset")):
        return path / f"{run_id}{_ENDINGS[kind]}"
    return path


def _write(
    kind: str, results: Results, failure: str | None, target: Path | None, worst: int | None
) -> None:
    from seta import handover
    from seta_dash.reports.formats import encoded, save

    if target is None:
        sys.stdout.buffer.write(encoded(_text(kind, results, failure, worst)))
    elif kind in _PRINTABLE:
        save(target, encoded(_text(kind, results, failure, worst)))
        print(target)
    elif kind == "handover":
        print(handover.export_run(results, target, worst=worst, failure=failure or "any"))
    else:
        from seta_dash.reports import flat_tables

        write = flat_tables.as_csv if kind == "csv" else flat_tables.as_parquet
        for table in flat_tables.TABLES:
            file = target.with_name(f"{target.stem}-{table}{_ENDINGS[kind]}")
            save(file, write(flat_tables.flat_table(results, table)))
            print(file)


def _text(kind: str, results: Results, failure: str | None, worst: int | None) -> str:
    if kind == "html":
        from seta_dash.reports.html import run_html

        return run_html(results, failure, examples=worst)
    from seta_dash.reports.formats import run_json
    from seta_dash.reports.markdown import run_markdown

    return (run_json if kind == "json" else run_markdown)(results, failure)

"""`seta tree`: solve the fault trees of an Open-PSA file, an architecture or a run."""

from __future__ import annotations

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from seta import SetaError
from seta_dash.commands.common import (
    Failure,
    JsonOption,
    WeightsOption,
    WorkspaceOption,
    find_path,
    load_results,
)

if TYPE_CHECKING:
    from seta_dash.charts.tree_study import Study, Trees


class Table(StrEnum):
    SUMMARY = "summary"
    CUT_SETS = "cut-sets"
    IMPORTANCE = "importance"
    EVENTS = "events"
    LOCAL = "local"
    FMEA = "fmea"
    CONDITIONS = "conditions"
    RATES = "rates"
    DEPENDENCE = "dependence"


def tree(
    source: Annotated[
        str, typer.Argument(help="An Open-PSA .xml, an architecture .toml or a run.")
    ],
    failure_class: Annotated[
        str | None, typer.Option("--class", "-c", help="O, C, VC, VS, E or L; for a run also any.")
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="EVENT=P", help="Replace a probability. Can be repeated."),
    ] = None,
    table: Annotated[Table | None, typer.Option(help="Print or export this table.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many cut sets to list.")] = 10,
    export: Annotated[Path | None, typer.Option(help="Write a .xml, .dot or .csv file.")] = None,
    as_json: JsonOption = False,
    top: Annotated[str | None, typer.Option(help="For .xml: the gate to solve.")] = None,
    unroll: Annotated[int | None, typer.Option(help="For .toml: passes of each loop.")] = None,
    roles: Annotated[
        bool, typer.Option("--roles", help="For a run: its roles' placeholders, not its rates.")
    ] = False,
    failure: Annotated[
        Failure | None, typer.Option(help="For a run: output (default), any or wrong.")
    ] = None,
    perturbation: Annotated[
        str | None, typer.Option("--perturbation", "-p", help="For a run: only this one.")
    ] = None,
    severity: Annotated[
        float | None, typer.Option("--severity", "-s", help="For a run: only this one.")
    ] = None,
    workspace: WorkspaceOption = None,
    weights: WeightsOption = None,
) -> None:
    """Solve fault trees: top probability, minimal cut sets and importance."""
    from seta import faulttree
    from seta.analysis import open_run, weights_note
    from seta_dash.charts.tree_study import Study, read_study, study_run
    from seta_dash.reports.terminal import printable
    from seta_dash.reports.tree_text import as_records, as_text, tree_json, tree_table, tree_text

    filters = {
        "failure": failure,
        "perturbation": perturbation,
        "severity": severity,
        "weights": weights,
    }
    edits = dict(map(_override, overrides or []))
    suffix = Path(source).suffix.lower()
    if suffix == ".xml":
        _refuse(
            "an Open-PSA file", {"class": failure_class, "unroll": unroll, "roles": roles} | filters
        )
        study = read_study(Path(source).expanduser(), top=top)
    elif suffix == ".toml":
        _refuse("an architecture", {"top": top, "roles": roles} | filters)
        study = read_study(Path(source).expanduser(), unroll=unroll)
    else:
        _refuse("a run", {"top": top, "unroll": unroll})
        path = find_path(source, workspace)
        if roles:
            _refuse("--roles", filters)
            study = Study(faulttree.role_model(open_run(path)))
        elif (results := load_results(path, weights)).header.settings.replay:
            if results.weights:
                typer.echo(printable(weights_note(results.table, results.weights)), err=True)
            study = study_run(results, failure or "output", perturbation, severity)
        else:
            raise SetaError(
                "Measured trees need a run with replay. "
                "--roles gives this run's trees on placeholder probabilities."
            )
    trees = study.overridden(edits, failure_class)

    if export:
        _export(study, trees, export, table, limit, Path(source))
    if as_json:
        found = (
            as_records(tree_table(study, trees, table, limit)) if table else tree_json(study, trees)
        )
        typer.echo(json.dumps(found, allow_nan=False))
    elif table and not export:
        typer.echo(as_text(tree_table(study, trees, table, limit)))
    elif not export:
        typer.echo(tree_text(study, trees, limit))


def _refuse(subject: str, options: dict[str, Any]) -> None:
    for name, value in options.items():
        if value is not None and value is not False:
            raise SetaError(f"--{name} does not apply to {subject}. Leave it out.")


def _override(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        return name.strip(), float(value)
    except ValueError:
        raise SetaError(f"Cannot read --set {text}. Write it as --set agent.slow=0.02.") from None


def _export(
    study: Study, trees: Trees, path: Path, table: Table | None, limit: int, source: Path
) -> None:
    from seta import faulttree
    from seta.formats.spreadsheet import to_csv
    from seta_dash.reports.tree_text import main_tree, tree_table

    path, suffix = path.expanduser(), path.suffix.lower()
    if path.resolve() == source.expanduser().resolve():
        raise SetaError(f"--export would overwrite {source}. Choose another name.")
    if suffix == ".csv":
        text = to_csv(tree_table(study, trees, table or Table.FMEA, limit))
    elif suffix in (".xml", ".dot", ".gv"):
        _refuse(f"a {suffix} export", {"table": table})
        text = (faulttree.to_openpsa if suffix == ".xml" else faulttree.to_dot)(main_tree(trees))
    else:
        raise SetaError(f"Cannot export to {path.name}. End the name in .xml, .dot or .csv.")
    try:
        # Excel needs the mark to read a CSV file as UTF-8.
        path.write_bytes(text.encode("utf-8-sig" if suffix == ".csv" else "utf-8"))
    except OSError as error:
        raise SetaError(f"Cannot write {path}: {error.strerror}.") from error
    typer.echo(f"Wrote {path}", err=True)

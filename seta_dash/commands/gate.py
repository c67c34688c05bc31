"""`seta gate`."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from seta import SetaError
from seta_dash.commands.common import (
    Failure,
    HeldBackOption,
    JsonOption,
    RunArgument,
    WeightsOption,
    WorkspaceOption,
    find_path,
    weights_of,
)


def gate(
    run: RunArgument,
    max_failure_rate: Annotated[
        str | None, Option(metavar="RATE", help="Over all pairs, as 0.2 or 20%.")
    ] = None,
    condition: Annotated[
        list[str] | None, Option(metavar="NAME=RATE", help="Such as fog=30% or snow:3=25%.")
    ] = None,
    component: Annotated[
        list[str] | None, Option(metavar="NAME=RATE", help="Pairs on which it is out of spec.")
    ] = None,
    baseline: Annotated[
        str | None, Option(metavar="RUN", help="Fail on a regression against this run.")
    ] = None,
    max_set_aside: Annotated[
        str | None, Option(metavar="RATE", help="Samples set aside, and pairs unscored: 5%.")
    ] = None,
    min_clean_accuracy: Annotated[
        str | None, Option(metavar="RATE", help="Right answers on clean samples; needs labels.")
    ] = None,
    min_perturbed_accuracy: Annotated[
        str | None, Option(metavar="RATE", help="The same on perturbed samples.")
    ] = None,
    max_raised: Annotated[
        str | None, Option(metavar="RATE", help="A part's clean calls that raise: 40%.")
    ] = None,
    max_silent: Annotated[
        str | None, Option(metavar="RATE", help="Pairs of each injected fault that end silent.")
    ] = None,
    max_clean_changed: Annotated[
        str | None, Option(metavar="RATE", help="Clean answers that differ from the baseline's.")
    ] = None,
    failure: Annotated[
        Failure | None,
        Option(
            help="What fails a pair. If not set: any for limits, the answer first for a baseline."
        ),
    ] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
    weights: WeightsOption = None,
    held_back: HeldBackOption = None,
) -> None:
    """Hold a run to limits, and exit 1 if it breaks one. Flags override [gate] in seta.toml."""
    import seta
    from seta.store import read_header
    from seta_dash.reports.explained import explain_command
    from seta_dash.reports.formats import encoded, save
    from seta_dash.reports.junit import junit_xml
    from seta_dash.reports.terminal import printable
    from seta_dash.settings.config import load_config

    stored = load_config().gate
    against = stored.baseline if baseline is None else baseline
    if junit and junit.suffix == ".seta":
        raise SetaError(f"--junit would overwrite the run {junit}. Name a file such as gate.xml.")
    path, earlier = (
        find_path(run, workspace),
        None if against is None else find_path(against, workspace),
    )
    verdict = seta.gate(
        path,
        failure=failure.value if failure else stored.failure,
        max_failure_rate=_rate("--max-failure-rate", max_failure_rate, stored.max_failure_rate),
        conditions=_limits("--condition", condition, stored.conditions),
        components=_limits("--component", component, stored.components),
        baseline=earlier,
        max_set_aside=_rate("--max-set-aside", max_set_aside, stored.max_set_aside),
        min_clean_accuracy=_rate(
            "--min-clean-accuracy", min_clean_accuracy, stored.min_clean_accuracy
        ),
        min_perturbed_accuracy=_rate(
            "--min-perturbed-accuracy", min_perturbed_accuracy, stored.min_perturbed_accuracy
        ),
        weights=weights_of(weights),
        max_raised=_rate("--max-raised", max_raised, stored.max_raised),
        max_silent=_rate("--max-silent", max_silent, stored.max_silent),
        max_clean_changed=_rate("--max-clean-changed", max_clean_changed, stored.max_clean_changed),
        held_back=held_back,
    )
    if junit:
        save(junit.expanduser(), encoded(junit_xml(verdict)))
    document = asdict(verdict) | {"passed": verdict.passed}
    print(json.dumps(document, indent=2) if as_json else printable(verdict))
    if earlier and not (verdict or as_json):
        command = explain_command(read_header(earlier), read_header(path))
        print(printable(f"To find which change broke it: {command}"))
    raise typer.Exit(0 if verdict else 1)


def _rate(flag: str, given: str | None, stored: float | None) -> float | None:
    return stored if given is None else _parsed(flag, given)


def _parsed(flag: str, text: str) -> float:
    from seta_dash.settings.config_values import as_rate

    try:
        return as_rate(text)
    except ValueError as error:
        raise SetaError(f"{flag} {error}") from error


def _limits(flag: str, given: list[str] | None, stored: Mapping[str, float]) -> dict[str, float]:
    def folded(name: str) -> str:
        is_condition = flag == "--condition"
        return "".join(c for c in name.lower() if c not in "-_ ") if is_condition else name

    limits: dict[str, float] = {}
    for text in given or ():
        name, _, rate = (part.strip() for part in text.rpartition("="))
        if not name or folded(name) in map(folded, limits):
            raise SetaError(f"{flag} takes NAME=RATE, once for each name, not '{text}'.")
        limits[name] = _parsed(f"{flag} {name}", rate)
    overridden = set(map(folded, limits))
    return {name: rate for name, rate in stored.items() if folded(name) not in overridden} | limits

"""`seta gate`."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, TypeVar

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
    rate_of,
    weights_of,
)

_T = TypeVar("_T")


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
    holds_to: Annotated[
        list[str] | None,
        Option(metavar="NAME=LEVEL", help="The least limit, such as fog=2.5 or audio_noise=14dB."),
    ] = None,
    holds_within: Annotated[
        str | None, Option(metavar="RATE", help="Of those limits: the run's own, or else 5%.")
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
        conditions=_by_name("--condition", condition, stored.conditions, rate_of),
        components=_by_name("--component", component, stored.components, rate_of),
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
        holds_to=_by_name("--holds-to", holds_to, stored.holds_to, lambda _, level: level),
        holds_within=_rate("--holds-within", holds_within, stored.holds_within),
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
    return stored if given is None else rate_of(flag, given)


def _by_name(
    flag: str, given: list[str] | None, stored: Mapping[str, _T], read: Callable[[str, str], _T]
) -> dict[str, _T]:
    def folded(name: str) -> str:
        is_condition = flag != "--component"
        return "".join(c for c in name.lower() if c not in "-_ ") if is_condition else name

    limits: dict[str, _T] = {}
    what = "LEVEL" if flag == "--holds-to" else "RATE"
    for text in given or ():
        name, _, rate = (part.strip() for part in text.rpartition("="))
        if not name or folded(name) in map(folded, limits):
            raise SetaError(f"{flag} takes NAME={what}, once for each name, not '{text}'.")
        limits[name] = read(f"{flag} {name}", rate)
    overridden = set(map(folded, limits))
    return {name: rate for name, rate in stored.items() if folded(name) not in overridden} | limits

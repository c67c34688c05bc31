"""What the terminal says before a run: the parts found, the tools that will run, an estimate."""

import sys
from dataclasses import replace

import typer

from seta import SetaError
from seta.analysis import counted, roughly
from seta.execution import Experiment, cautions
from seta.inspection import ask, calls_a_service, estimate, take_spent
from seta_dash.reports.terminal import printable

_STUBBING = "Keep one from running with seta run --stub NAME."


def announce(experiment: Experiment, estimates: bool | None = False, asks: bool = True) -> None:
    """With `estimates` None, a run that may use a model's service is estimated.

    A person at a terminal is asked before any tool runs, and again once there is an estimate.
    """
    settings = experiment.settings
    if experiment.findings:
        _say(experiment.findings)
    for caution in cautions(experiment, _STUBBING):
        _say(f"Warning: {caution}")
    asks = asks and sys.stdin.isatty() and sys.stderr.isatty()
    if asks and any(one.has_effects for one in experiment.plan.graph.components):
        typer.confirm("Run these tools?", abort=True, err=True)
    if estimates is None:
        estimates = not settings.max_calls and bool(
            settings.max_cost or calls_a_service(experiment.plan)
        )
    if estimates and settings.perturbations:
        _say("Running a few pairs, for an estimate. They count in the run's usage.")
        _say(_estimated(experiment))
        if asks:
            typer.confirm("Start the run?", default=True, abort=True, err=True)


def _estimated(experiment: Experiment) -> str:
    settings = experiment.settings
    try:
        trial = ask("trial", replace(settings, inject=(), reuse=None)).answer()
    except SetaError as error:
        return f"There is no estimate. {error}"
    finally:
        experiment.add_spent(take_spent(settings))
    whole = estimate(trial, settings, len(experiment.samples))
    figures = [f"{roughly(whole.calls)} real calls"]
    figures += [f"{roughly(whole.requests)} requests to models"] * bool(whole.requests)
    figures += [f"{roughly(whole.tokens)} tokens"] * bool(whole.tokens)
    figures += [f"a cost of {roughly(whole.money)}"] * bool(whole.money)
    amount, unit = (whole.seconds, "s") if whole.seconds < 90 else (whole.seconds / 60, "min")
    lines = [
        f"Estimate, from {counted(trial.pairs_timed, 'pair')}: about {', '.join(figures)} "
        f"and {roughly(amount)} {unit}.",
        *(f"Its cost leaves some out, since {clause}." for clause in trial.unknown_costs),
    ]
    if settings.inject or settings.reuse:
        lines.append("It takes no account of injected faults or of reuse.")
    return "\n".join(lines)


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr)

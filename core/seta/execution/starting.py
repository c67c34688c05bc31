"""Starting and resuming runs: from Python, and for the command line and the dashboard."""

import inspect
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from seta.analysis.run import Run, open_run
from seta.analysis.usage import tools_caution
from seta.data import UnreadableSample
from seta.errors import SetaError, suggest
from seta.execution.coordinator import carry_out
from seta.execution.experiment import Experiment, prepare
from seta.execution.limit_search import search_cautions
from seta.execution.progress import notebook_progress
from seta.execution.sampling import shuffled
from seta.faults.injection import of_the_sample
from seta.perturbations.idle import idle_perturbations
from seta.pipelines.definition import Pipeline
from seta.severity import parse_severities
from seta.store import workspace as workspaces
from seta.store.header import read_header
from seta.store.records import FAULT
from seta.store.settings import Settings
from seta.store.usage import as_prices
from seta.usercode.seeding import globals_restored

_SAMPLES_TRIED = 40
_STUBBING = "Keep one from running with pipeline.stub."


def run(
    pipeline: Pipeline,
    samples: Any = None,
    perturbations: Any = None,
    severities: Sequence[float] | str | None = None,
    *,
    seed: int = 0,
    workspace: str | os.PathLike[str] = ".seta",
    workers: int = 1,
    name: str | None = None,
    limit: int | None = None,
    stratify: bool = True,
    repeats: int | None = None,
    replay: bool = True,
    max_calls: int | None = None,
    timeout: float | None = None,
    device: str = "cpu",
    scheduler: str | None = None,
    corruptions: str = "fast",
    example_megabytes: float = 200,
    private: bool = False,
    reuse: Run | str | os.PathLike[str] | None = None,
    output_megabytes: float = 500,
    until_settled: bool = False,
    concurrency: int = 1,
    prices: Mapping[str, Mapping[str, float]] | None = None,
    max_cost: float | None = None,
    inject: Any = None,
    find_limits: bool | float = False,
) -> Run:
    """Traces `pipeline` on every sample under every condition, and stores the run in `workspace`.

    What is not given comes from the pipeline's own defaults. With one worker, the work is done in
    the calling process. In a notebook it shows its progress.

    Args:
        pipeline: What to test.
        samples: Values, `seta.Sample`s, or a path that `load_samples` reads.
        perturbations: Names, presets, chains or functions.
        severities: Such as [0.5, 1, 3] or "1-5".
        seed: Decides which samples are drawn, and how each is perturbed.
        workspace: The folder of runs.
        workers: Processes, each of which loads the models once.
        name: The run's; the pipeline's if not given.
        limit: Use only this many samples.
        stratify: With `limit`, seek out samples that reach rarely routed components.
        repeats: Clean traces of each sample, for random models.
        replay: Replay failures to find their cause.
        max_calls: Stop, resumably, rather than make more model calls.
        timeout: Seconds that one call may take.
        device: Handed to each resource that has such a parameter.
        scheduler: The address of a Dask scheduler to work on.
        corruptions: "fast", or "library" for imagecorruptions itself.
        example_megabytes: Room for perturbed samples.
        private: Store no samples and no outputs.
        reuse: An earlier run, whose calls are taken where nothing has changed.
        output_megabytes: Room for large outputs.
        until_settled: Take samples in random order, and stop once the default advice is settled.
        concurrency: Calls that each worker waits for at once, for models behind a service.
        prices: Of a million tokens, by model: `{"small": {"input": 0.1, "output": 0.4}}`.
        max_cost: Stop, resumably, once the calls have cost this much.
        inject: Faults to put at components: "empty@retrieve", `seta.fault`s, or "all". The
            pipeline's default perturbations are then left out. See `Run.fault_effects`.
        find_limits: Add levels, down to tenths, where the rate of changed answers crosses 5%, or
            the rate given. They sharpen `Run.limits`, and are in no pooled figure.

    Raises:
        SetaError: For bad input, or when nearly every pair comes to nothing.

    Example:
        >>> run = seta.run(pipeline, "photos/", ["fog", "snow"], until_settled=True)
        >>> print(run.advice())
    """
    if not isinstance(pipeline, Pipeline):
        raise SetaError(f"seta.run needs a seta.Pipeline, not {type(pipeline).__name__}.")
    settings = Settings(
        severities=() if severities is None else tuple(parse_severities(severities)),
        seed=seed,
        workers=workers,
        concurrency=concurrency,
        limit=limit,
        stratify=stratify,
        repeats=repeats,
        replay=replay,
        max_calls=max_calls,
        prices=as_prices(prices or {}),
        max_cost=max_cost,
        timeout=timeout,
        device=str(device),
        scheduler=scheduler,
        corruptions=corruptions,
        example_megabytes=example_megabytes,
        private=private,
        until_settled=until_settled,
        find_limits=find_limits,
        reuse=None
        if reuse is None
        else str((reuse if isinstance(reuse, Run) else Run(reuse)).path),
        output_megabytes=output_megabytes,
    )
    with globals_restored():
        experiment = prepare(settings, pipeline, samples, perturbations, inject=inject)
        for caution in cautions(experiment):
            warnings.warn(caution, stacklevel=2)
        path = workspaces.create(Path(workspace), name or pipeline.name, experiment.settings)
        try:
            carry_out(path, experiment, inline=True, on_progress=notebook_progress())
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f"What was done is kept in {path}; seta.resume goes on from there.")
            raise
    return open_run(path)


def resume(
    run: Run | str | os.PathLike[str],
    pipeline: Pipeline | None = None,
    samples: Any = None,
    perturbations: Any = None,
    severities: Sequence[float] | str | None = None,
    *,
    force: bool = False,
    workers: int | None = None,
    max_calls: int | None = None,
    until_settled: bool | None = None,
    concurrency: int | None = None,
    max_cost: float | None = None,
    inject: Any = None,
    find_limits: bool | float | None = None,
) -> Run:
    """Does the pairs that a run lacks. Further `perturbations` or `severities` extend it.

    Pass again whatever the run was given as an object: its pipeline, a list of samples,
    perturbation functions. A changed pipeline or changed data is refused unless `force` is set.

    Args:
        run: The run, or its path.
        pipeline: As it was given.
        samples: As they were given.
        perturbations: Its own functions again, and any further ones.
        severities: Further ones.
        force: Go on although the pipeline or the data changed.
        workers: In place of the run's own number.
        max_calls: A new budget.
        until_settled: By default as the run was started; but one that stopped when settled, and
            gets no further condition, goes on through all its samples.
        concurrency: In place of the run's own number.
        max_cost: A new limit, on what is spent from now on.
        inject: Its own faults again, and any further ones.
        find_limits: As for `run`; by default as the run was started.

    Raises:
        SetaError: The run is an export or from an older release, or something changed and
            `force` is not set.

    Example:
        >>> seta.resume(run, pipeline, samples, perturbations=["snow"])
    """
    path = run.path if isinstance(run, Run) else Path(run)
    overrides = {
        "workers": workers,
        "concurrency": concurrency,
        "max_calls": max_calls,
        "max_cost": max_cost,
        "until_settled": until_settled,
        "find_limits": find_limits,
    }
    with globals_restored():
        experiment = reopen(
            path, overrides, pipeline, samples, perturbations, severities, inject=inject
        )
        carry_out(path, experiment, inline=True, force=force, on_progress=notebook_progress())
    return open_run(path)


def settings_from(
    caller: str, severities: Sequence[float] | str | None, options: dict[str, Any]
) -> tuple[Settings, Path, str | None]:
    """The settings, the workspace and the name, for a function that takes the options of `run`."""
    known, options = inspect.signature(run).parameters, dict(options)
    for option in options.keys() - known:
        raise SetaError(f"{caller} has no option {option}=. {suggest(option, known)}")
    if options.pop("inject", None):
        raise SetaError(
            f"{caller} judges by perturbations, and takes no inject=. To try a guard, make a run "
            "with it and one without, and give both to seta.compare."
        )
    workspace, name = Path(options.pop("workspace", ".seta")), options.pop("name", None)
    if (reuse := options.get("reuse")) is not None:
        options["reuse"] = os.fspath((reuse if isinstance(reuse, Run) else Run(reuse)).path)
    options["device"] = str(options.get("device", "cpu"))
    levels = () if severities is None else tuple(parse_severities(severities))
    options["prices"] = as_prices(options.get("prices") or {})
    return Settings(severities=levels, **options), workspace, name


def cautions(experiment: Experiment, stubbing: str = _STUBBING) -> list[str]:
    """What to tell whoever starts the run, before any model is called."""

    def drawn_values() -> Iterator[Any]:
        for index in shuffled(len(experiment.samples), 0)[:_SAMPLES_TRIED]:
            with suppress(UnreadableSample):
                yield experiment.sample(index).value

    applied = (of_the_sample(*condition)[0] for condition in experiment.conditions)
    idle = idle_perturbations((one for one in applied if one.family != FAULT), drawn_values())
    return [
        *idle,
        *search_cautions(experiment),
        *filter(None, [tools_caution(experiment.plan.graph, stubbing)]),
    ]


def reopen(
    path: Path,
    overrides: dict[str, Any],
    pipeline: Pipeline | None = None,
    samples: Any = None,
    perturbations: Any = None,
    severities: Sequence[float] | str | None = None,
    settings: Settings | None = None,
    inject: Any = None,
) -> Experiment:
    """The experiment of a stored run. `overrides` replaces the settings that it gives a value."""
    header = read_header(path)
    if header.why_not_resumable:
        raise SetaError(header.why_not_resumable)
    given = {name: value for name, value in overrides.items() if value is not None}
    if given.get("find_limits") is True:
        given["find_limits"] = header.settings.find_limits or True
    settings = replace(settings or header.settings, **given)
    if severities is not None:
        settings = replace(settings, severities=tuple(parse_severities(severities)))
    experiment = prepare(settings, pipeline, samples, perturbations, header.conditions, inject)
    if header.conditions and perturbations is None and severities is None and inject is None:
        # An extended run may not have every perturbation at every severity, and stays so.
        experiment = replace(experiment, conditions=experiment.conditions[: len(header.conditions)])
    asks_nothing_new = len(experiment.conditions) == len(header.conditions)
    asks_nothing_new &= not given.get("find_limits")
    if header.stopped_when_settled and asks_nothing_new and not overrides.get("until_settled"):
        return replace(experiment, settings=replace(experiment.settings, until_settled=False))
    return experiment

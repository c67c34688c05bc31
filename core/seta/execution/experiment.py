"""Settings, resolved: the checked pipeline, its samples and its conditions. No model has run."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from seta.data import SampleSet, UnreadableSample, load_samples
from seta.errors import SetaError
from seta.perturbations import registry
from seta.perturbations.base import SEVERITIES, Perturbation
from seta.perturbations.fit import check_defaults
from seta.pipelines.definition import Pipeline
from seta.pipelines.loading import load_pipeline
from seta.pipelines.plan import Plan, make_plan
from seta.pipelines.signatures import code_digest
from seta.sample import Sample
from seta.seeding import seed_globals
from seta.store.records import MOST_CONDITIONS, Condition
from seta.store.settings import Settings
from seta.tracebacks import UsersCodeError, summarise, users_traceback

_TRIES_TO_READ = 1000


@dataclass(frozen=True)
class Experiment:
    plan: Plan
    samples: SampleSet
    conditions: tuple[tuple[Perturbation, int], ...]
    settings: Settings

    @property
    def reads_on_any_thread(self) -> bool:
        """Our own file readers do; users' readers may draw from the global generators."""
        return self.samples.from_files and self.plan.pipeline.load is None

    def sample(self, index: int) -> Sample:
        """The same each time, even from a data set that augments at random."""
        if not self.reads_on_any_thread:
            seed_globals(self.settings.seed + index)
        return self.samples[index]

    @property
    def stored_conditions(self) -> list[Condition]:
        return [
            Condition(
                index,
                one.name,
                severity,
                one.family,
                one.built_in,
                "" if one.built_in else code_digest([one.apply]),
            )
            for index, (one, severity) in enumerate(self.conditions)
        ]


def prepare(
    settings: Settings,
    pipeline: Pipeline | None = None,
    samples: Any = None,
    perturbations: Any = None,
    existing: Sequence[Condition] = (),
) -> Experiment:
    """Objects that are passed take the place of the references in `settings`.

    `existing` conditions, those of a run that is resumed, keep their places.
    """
    if pipeline is None:
        if settings.pipeline is None:
            raise SetaError(
                "This run was started from Python. Resume it there: seta.resume(run, pipeline)."
            )
        pipeline = load_pipeline(settings.pipeline)
    plan = make_plan(pipeline)
    if isinstance(samples, str | os.PathLike):
        settings, samples = replace(settings, data=str(Path(samples).expanduser().absolute())), None
    data = samples_of(pipeline, settings, samples)
    first = first_readable(data).value
    backend = settings.corruptions
    own = own_perturbations(pipeline, backend)
    asked = settings.perturbations or None if perturbations is None else perturbations
    if asked is None:
        check_defaults(pipeline.name, own, first)
    chosen = own if asked is None else registry.resolve(asked, backend=backend, own=own)
    chosen = chosen or registry.resolve(registry.defaults_for(first), backend=backend)
    given = settings.severities or (
        SEVERITIES if pipeline.severities is None else pipeline.severities
    )
    severities = registry.parse_severities(given)
    known = {perturbation.name: perturbation for perturbation in chosen}
    for earlier in existing:
        if (name := earlier.perturbation) not in known:
            try:
                [known[name]] = registry.resolve([name], backend=backend, own=own)
            except SetaError:
                raise SetaError(
                    f"The run has a perturbation of your own, '{name}'. Pass it again in "
                    "perturbations=, beside any new ones."
                ) from None
    for perturbation in known.values():
        registry.check_fit(perturbation, first)
    pairs = dict.fromkeys((one.perturbation, one.severity) for one in existing)
    pairs |= dict.fromkeys((one.name, severity) for one in chosen for severity in severities)
    if len(pairs) > MOST_CONDITIONS:
        raise SetaError(f"A run holds at most {MOST_CONDITIONS:,} conditions. Split it in several.")
    settings = replace(
        settings,
        perturbations=tuple(dict.fromkeys(name for name, _ in pairs)),
        severities=tuple(sorted({severity for _, severity in pairs})),
        repeats=settings.repeats or pipeline.repeats,
    )
    return Experiment(plan, data, tuple((known[name], level) for name, level in pairs), settings)


def own_perturbations(pipeline: Pipeline, backend: str = "fast") -> list[Perturbation]:
    return (
        registry.resolve(pipeline.perturbations, backend=backend) if pipeline.perturbations else []
    )


def samples_of(pipeline: Pipeline, settings: Settings, samples: Any = None) -> SampleSet:
    if samples is None and settings.data is not None:
        return load_samples(settings.data, load=pipeline.load, within=settings.data_within or None)
    if samples is None:
        samples = _default_samples(pipeline)
    return load_samples(
        samples, load=pipeline.load if isinstance(samples, str | os.PathLike) else None
    )


def _default_samples(pipeline: Pipeline) -> Any:
    default = pipeline.samples
    if default is None:
        raise SetaError(
            f"Pipeline '{pipeline.name}' has no samples of its own. "
            "Give it data: --data PATH, or samples= in Python."
        )
    try:
        return default() if callable(default) and not hasattr(default, "__len__") else default
    except SetaError:
        raise
    except Exception as error:
        message = f"The samples= of pipeline '{pipeline.name}' raised {summarise(error)}"
        raise UsersCodeError(message, users_traceback(error)) from error


def first_readable(samples: SampleSet) -> Sample:
    problem = None
    for index in range(min(len(samples), _TRIES_TO_READ)):
        try:
            return samples[index]
        except UnreadableSample as error:
            problem = problem or error
    raise SetaError(f"No sample of {samples.origin} could be read. {problem}")

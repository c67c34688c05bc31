"""Settings, resolved: the checked pipeline, its samples and its conditions. No model has run."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from seta.analysis.results import Results
from seta.data import SampleSet, UnreadableSample, load_samples
from seta.data.sources import source_of
from seta.data.twins import Twins
from seta.errors import SetaError
from seta.execution.conditions import Conditions, plan_conditions
from seta.execution.discovering import find_parts, open_pipeline
from seta.execution.injected import with_faults
from seta.faults.injection import injection_of, of_the_sample
from seta.kinds import kind_of
from seta.perturbations import seeded
from seta.perturbations.moved_pixels import refuse_moved_pixels
from seta.perturbations.recordings import recordings_in, with_twins
from seta.pipelines.definition import Pipeline
from seta.pipelines.fixes import with_fixes
from seta.pipelines.plan import Plan, make_plan
from seta.pipelines.thresholds import with_thresholds
from seta.sample import Sample
from seta.store.records import FAULT, Condition
from seta.store.settings import Settings
from seta.store.usage import Usage
from seta.usercode.seeding import seed_globals
from seta.usercode.tracebacks import UsersCodeError, summarise, users_traceback
from seta.values.digest import digest

_TRIES_TO_READ = 1000


@dataclass(frozen=True)
class Variation:
    """Makes a run a repeat of the one that it reuses, on the same samples, with some other code.

    The `unchanged` components were run or checked a moment ago, so none of their calls is made
    again as a check. `why_to_stop` is asked now and then, and gives "" to go on.
    """

    unchanged: frozenset[str]
    why_to_stop: Callable[[Results], str] | None = None


@dataclass(frozen=True)
class Experiment:
    """What a run traces. `twins` are the recorded perturbed samples, by their recording."""

    plan: Plan
    samples: SampleSet
    conditions: Conditions
    settings: Settings
    twins: Mapping[str, Twins] = field(default_factory=dict)
    variation: Variation | None = None
    # What was found in a bare function, if it was run for that just now.
    findings: str = ""

    @property
    def unchanged(self) -> frozenset[str]:
        return self.variation.unchanged if self.variation else frozenset()

    @property
    def reads_on_any_thread(self) -> bool:
        """Whether all readers are ours. Users' readers may draw from the global generators."""
        sets = (self.samples, *(twins.samples for twins in self.twins.values()))
        return all(one.from_files for one in sets) and self.plan.pipeline.load is None

    @property
    def notes(self) -> list[str]:
        return [*self.samples.notes, *(n for twins in self.twins.values() for n in twins.notes)]

    def add_spent(self, usage: Usage) -> None:
        """Has the run count what was used to prepare it."""
        self.plan.pipeline._spent.update(usage)

    def sample(self, index: int) -> Sample:
        """The sample, the same each time even from a data set that augments at random."""
        if not self.reads_on_any_thread:
            seed_globals(self.settings.seed + index)
        return self.samples[index]

    def recordings(self, conditions: Iterable[int]) -> list[str]:
        used = (self.conditions[condition][0] for condition in conditions if self.twins)
        return list(dict.fromkeys(found.name for one in used for found in recordings_in(one)))

    def lacks_twin(self, index: int, condition: int) -> bool:
        return any(index not in self.twins[name].places for name in self.recordings([condition]))

    def twins_of(self, index: int, conditions: Iterable[int]) -> dict[str, Any]:
        """The sample's twins by recording. Read them right after it, which seeds the readers."""
        return {name: self.twins[name].value(index) for name in self.recordings(conditions)}

    def files_of(self, index: int, value: Any, twins: Mapping[str, Any]) -> dict[bytes, bytes]:
        """By digest, the files from which a run can read the sample and its twins again."""
        places = [(self.samples, index, value)]
        places += [(self.twins[n].samples, self.twins[n].places[index][0], twins[n]) for n in twins]
        found = () if self.settings.private else ((p[2], source_of(*p)) for p in places)
        return {digest(one): source for one, source in found if source}

    def perturbed(self, index: int, condition: int) -> Any:
        """The value that the pipeline is given in that pair."""
        perturbation, severity = of_the_sample(*self.conditions[condition])
        value = self.sample(index).value
        if self.lacks_twin(index, condition):
            raise SetaError(f"The sample has no twin in '{perturbation.name}'.")
        ready = with_twins(perturbation, self.twins_of(index, [condition]))
        return seeded.apply(ready, value, severity, self.settings.seed, digest(value)).value

    @property
    def stored_conditions(self) -> list[Condition]:
        stored = []
        for index, (one, severity) in enumerate(self.conditions):
            strength = json.dumps(asdict(one.strength), default=float) if one.strength else None
            stored.append(
                Condition(index, one.name, severity, one.family, one.built_in, strength=strength)
            )
            if fault := injection_of(one):
                under = fault.under.spec if fault.under else None
                stored[-1] = stored[-1]._replace(
                    component=fault.component, fault=fault.label, under=under
                )
        return stored


def prepare(
    settings: Settings,
    pipeline: Pipeline | None = None,
    samples: Any = None,
    perturbations: Any = None,
    existing: Sequence[Condition] = (),
    inject: Any = None,
) -> Experiment:
    """The experiment that `settings` describe. Objects that are passed replace their references.

    `existing` conditions, those of a run that is resumed, keep their places.
    """
    if pipeline is None:
        if settings.pipeline is None:
            raise SetaError(
                "This run was started from Python. Resume it there: seta.resume(run, pipeline)."
            )
        pipeline = open_pipeline(settings)
    findings = ""
    if pipeline._bare:
        findings = find_parts(pipeline, lambda: samples_of(pipeline, settings, samples))
    if pipeline._found:
        settings = replace(settings, parts=pipeline._found.parts)
    if settings.max_cost and not settings.prices:
        raise SetaError("max_cost needs prices: [prices] in seta.toml, or prices= in Python.")
    plan = make_plan(with_fixes(pipeline, settings.fixes), settings.replay)
    plan = with_thresholds(plan, settings.thresholds)
    if isinstance(samples, str | os.PathLike):
        settings, samples = replace(settings, data=str(Path(samples).expanduser().absolute())), None
    data = samples_of(pipeline, settings, samples)
    first = first_readable(data).value
    has_faults = bool(inject or settings.inject)
    perturbed = [one for one in existing if one.family != FAULT]
    conditions, twins, settings = plan_conditions(
        pipeline, settings, data, first, perturbations, perturbed, has_faults
    )
    if kind_of(first).name == "image" and any(one.geometry for one in plan.graph.components):
        strongest = {one.name: (one, severity) for one, severity in conditions if not one.built_in}
        for perturbation, severity in strongest.values():
            refuse_moved_pixels(perturbation, severity, first)
    if has_faults:
        conditions, settings = with_faults(conditions, plan, settings, first, inject, existing)
    settings = replace(settings, repeats=settings.repeats or pipeline.repeats)
    return Experiment(plan, data, conditions, settings, twins, findings=findings)


def samples_of(pipeline: Pipeline, settings: Settings, samples: Any = None) -> SampleSet:
    within, clips = None, settings.clips or pipeline.clips
    if samples is None and settings.data is not None:
        samples, within = settings.data, settings.data_within or None
    elif samples is None:
        samples = _default_samples(pipeline)
    if not isinstance(samples, str | os.PathLike):
        return load_samples(samples, clips=clips, fields=pipeline.fields)
    return load_samples(
        samples, load=pipeline.load, within=within, clips=clips, fields=pipeline.fields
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

"""`seta.explain_change`."""

import os
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from seta.analysis.explaining.effects import Effects
from seta.analysis.explaining.explanation import UNPERTURBED, ExplainedChange, store_explanation
from seta.analysis.explaining.search import MixSearch, Played, least_runs
from seta.analysis.held_back import held_back_note, held_back_rows, maybe_trained_on, rows_without
from seta.analysis.phrasing import counted, listed
from seta.analysis.usage import tools_caution
from seta.errors import SetaError
from seta.execution.discovering import deferring_discovery
from seta.execution.experiment import prepare, samples_of
from seta.execution.explaining.found import with_movable_parts
from seta.execution.explaining.mixes import Mixes, Watch
from seta.execution.explaining.versions import Versions
from seta.execution.progress import notebook_progress
from seta.execution.starting import settings_from
from seta.perturbations.base import Perturbation
from seta.pipelines.definition import Pipeline
from seta.pipelines.versions import loaded_versions
from seta.store.records import SET_ASIDE
from seta.store.settings import Settings
from seta.usercode.seeding import globals_restored

Version = Pipeline | str | os.PathLike[str]
MAX_RUNS = 80


def _as_it_is(sample: Any, severity: float, rng: Any) -> Any:
    return sample


def explain_change(
    old: Version,
    new: Version,
    samples: Any = None,
    perturbations: Any = (),
    severities: Sequence[float] | str | None = None,
    *,
    max_runs: int = MAX_RUNS,
    held_back: bool | None = None,
    **options: Any,
) -> ExplainedChange:
    """Runs mixes of two versions, and divides the change among the components that differ.

    What is divided is accuracy where there are labels, and otherwise agreement with the old
    version's clean answers.

    Args:
        old: A pipeline; or its file, such as "old/pipeline.py" or "pipeline.py@v1.2".
        new: The same of the later version, which also gives the default samples.
        samples: As for `run`.
        perturbations: As for `run`. With none, the clean samples are judged.
        severities: As for `run`.
        max_runs: If there are more mixes than this, the effects are estimated from so many.
        held_back: Which samples count, as in `compare`.
        **options: As for `run`.

    Returns:
        A result to print. `.components` are those that made it significantly worse, the worst
        first. `.effects()` has each one's `effect`, `effect_low` and `effect_high`; below 0 is
        worse. `.together` are the changes that harm only together, and `.best.components` those
        to ship. `.old_run` and `.new_run` are the paths of the two runs that are kept.

    Raises:
        SetaError: For whatever `run` raises, or if the versions cannot be loaded side by side.

    Example:
        >>> found = seta.explain_change(pipeline, pipeline, "photos/")
        >>> found.components, found.effects()
    """
    settings, workspace, name = settings_from("seta.explain_change", severities, options)
    with globals_restored():
        return explained(
            (old, new),
            settings,
            workspace,
            lambda _: notebook_progress(),
            samples=samples,
            perturbations=perturbations,
            name=name,
            max_runs=max_runs,
            held_back=held_back,
        )


def explained(
    both: tuple[Version, Version],
    settings: Settings,
    workspace: Path,
    watch: Watch,
    *,
    samples: Any = None,
    perturbations: Any = (),
    name: str | None = None,
    max_runs: int = MAX_RUNS,
    held_back: bool | None = None,
) -> ExplainedChange:
    """`watch` is told of each run by its name, and gives what shows its progress."""
    for version in both:
        if not isinstance(version, Pipeline | str | os.PathLike):
            raise SetaError(
                f"A version is a seta.Pipeline or its file, not {type(version).__name__}."
            )
    if settings.inject:
        raise SetaError("A change is explained without injected faults. Drop inject.")
    if settings.find_limits:
        raise SetaError("Every mix must see the same levels. Drop find_limits.")
    if settings.until_settled:
        raise SetaError(
            "Every mix must see the same samples. Give limit in place of until_settled."
        )
    old, new = (one if isinstance(one, Pipeline) else os.fspath(one) for one in both)
    if is_clean := not (perturbations or settings.recorded):
        perturbations = [Perturbation(UNPERTURBED, _as_it_is, severity=1)]
    with (
        deferring_discovery(),
        loaded_versions(old, new) as pipelines,
        tempfile.TemporaryDirectory(prefix="seta-") as scratch,
    ):
        data = partial(samples_of, pipelines[1], settings, samples)
        versions = Versions(*with_movable_parts(pipelines, data))
        if not isinstance(max_runs, int) or max_runs < least_runs(len(versions.changed)):
            raise SetaError(
                f"{counted(len(versions.changed), 'component')} changed, which takes "
                f"{least_runs(len(versions.changed))} runs or more, not {max_runs!r}. "
                "Raise max_runs."
            )
        experiment = prepare(settings, versions.new, samples, perturbations or None)
        if caution := tools_caution(experiment.plan.graph, "Stub any such in both versions."):
            warnings.warn(caution, stacklevel=3)
        mixes = Mixes(
            versions, experiment, name or versions.new.name, workspace, Path(scratch), watch
        )
        search = MixSearch(versions.changed, mixes.play, max_runs, settings.seed)
        found = _explanation(mixes, search.run(~held_back_rows(mixes.old)), held_back)
    notes = [*found.notes, *versions.notes, *mixes.notes]
    if is_clean and found.changes and found.total.effect.high >= 0:
        remedy = "To explain a loss of robustness, give perturbations (-p)."
        notes.insert(0, f"Only clean samples were tried. {remedy}")
    found = replace(found, notes=tuple(notes))
    store_explanation(found)
    return found


def _explanation(mixes: Mixes, played: Played, held_back: bool | None) -> ExplainedChange:
    whole, notes = mixes.old.table, list(_notes(mixes, played))
    judged = ~np.isnan([*played.scores.values()]).any(axis=0)
    if not judged.any():
        raise SetaError("No pair could be judged in every mix. See the runs of the two versions.")
    if not judged.all():
        why = "have no label, or were" if mixes.has_labels else "were"
        notes.append(
            f"{counted(int((~judged).sum()), 'pair')} {why} unscored in some mix, and are left out."
        )
    kept = judged & rows_without(mixes.old, maybe_trained_on([mixes.old, mixes.new], held_back))
    if (kept != judged).any():
        notes.append(held_back_note(*(len(np.unique(whole.sample[m])) for m in (kept, judged))))
        if not kept.any():
            raise SetaError(notes[-1])
    table = whole.select(kept)
    played = replace(played, scores={mask: one[kept] for mask, one in played.scores.items()})
    effects = Effects(table, played, mixes.new.table.ids)
    return ExplainedChange(
        measure="accuracy" if mixes.has_labels else "agreement",
        before=effects.mean(is_new=False),
        after=effects.mean(is_new=True),
        samples=len(table.sample_starts),
        total=effects.total(),
        changes=effects.of_changes(),
        together=effects.together(),
        best=effects.best(held_back_rows(mixes.old)[kept]),
        runs=mixes.runs,
        notes=tuple(notes),
        old_run=str(mixes.old.header.path),
        new_run=str(mixes.new.header.path),
    )


def _notes(mixes: Mixes, played: Played) -> Iterator[str]:
    for names in (names for names in played.players if len(names) > 1):
        parts = (mix for mix in mixes.refusals if mix < set(names))
        seen = (
            f" With only the new {listed(sorted(mix))}: {mixes.refusals[mix]}"
            if (mix := next(parts, None))
            else ""
        )
        yield f"{listed(names)} run only together, and count as one change.{seen}"
    if played.orders:
        yield (
            f"The effects are estimated from {len(played.scores)} of {2 ** len(played.players):,} "
            "mixes, and their intervals allow for that. Raise max_runs for exact ones."
        )
    for results, fate in ((mixes.old, "are left out"), (mixes.new, "count as lost")):
        if aside := [one for one in results.samples.values() if one.status == SET_ASIDE]:
            yield (
                f"'{results.header.name}' set aside {counted(len(aside), 'sample')}, which {fate}. "
                f"The first: {aside[0].reason}"
            )
    if not mixes.has_labels:
        yield "There are no labels, so a changed answer counts as a loss even if it is better."

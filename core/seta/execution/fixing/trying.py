"""`seta.try_fixes`."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from seta.analysis.fixing.choosing import Fixes, Half, Search
from seta.analysis.fixing.outcomes import Outcomes, ignores_input, not_run, outcomes_of
from seta.analysis.fixing.report import (
    TRIED_FIXES,
    TriedFixes,
    as_json,
    report,
    with_stretch_settled,
)
from seta.analysis.held_back import held_back_rows, require_unexported_half
from seta.analysis.results import Results
from seta.errors import SetaError
from seta.execution import starting
from seta.execution.coordinator import OnProgress, carry_out
from seta.execution.experiment import Experiment, Variation, prepare
from seta.execution.fixing.baseline import why_outdated
from seta.execution.fixing.candidates import default_fixes
from seta.execution.fixing.clean_changes import CleanChanges
from seta.execution.progress import notebook_progress
from seta.pipelines.definition import Pipeline
from seta.pipelines.fixes import can_combine, changes_of, with_fixes
from seta.pipelines.plan import Plan, make_plan
from seta.pipelines.thresholds import with_thresholds
from seta.store import workspace as workspaces
from seta.store.header import CANCELLED, FINISHED, read_header
from seta.usercode.seeding import globals_restored
from seta.usercode.tracebacks import UsersCodeError

_DROPPED = "It was dropped early, as it did no better than the baseline."
_EXAMPLE_MEGABYTES = 20


def try_fixes(
    pipeline: Pipeline,
    samples: Any = None,
    perturbations: Any = None,
    severities: Sequence[float] | str | None = None,
    fixes: Any = None,
    **options: Any,
) -> TriedFixes:
    """Runs the pipeline with each fix, and says which to ship, if any.

    Fixes are chosen on one half of the samples, and confirmed and reported on the other. Each is
    stored as a run, which reuses the baseline's calls.

    Args:
        pipeline: What to fix.
        samples: As for `run`.
        perturbations: As for `run`.
        severities: As for `run`.
        fixes: Those of `Pipeline.fix`, or their names, and cleaners such as "denoise" or
            "sharpen@reader". By default the pipeline's own, and the cleaners that suit it.
        **options: As for `run`. The run in `reuse` is the baseline, if nothing has changed since.

    Raises:
        SetaError: For whatever `run` raises, an unknown fix, no fix to try, or a private run.

    Example:
        >>> tried = seta.try_fixes(pipeline, "photos/", ["fog"], fixes=["equalise"])
        >>> print(tried)
    """
    if not isinstance(pipeline, Pipeline):
        raise SetaError(f"seta.try_fixes needs a seta.Pipeline, not {type(pipeline).__name__}.")
    settings, workspace, name = starting.settings_from("seta.try_fixes", severities, options)
    with globals_restored():
        experiment = prepare(settings, pipeline, samples, perturbations)
        for caution in starting.cautions(experiment):
            warnings.warn(caution, stacklevel=2)
        names = None if fixes is None else _names(pipeline, fixes)
        return Trials(experiment, workspace, lambda _: notebook_progress()).run(names, name)


def _names(pipeline: Pipeline, fixes: Any) -> list[str]:
    declared = {
        one.function: name for name, places in pipeline._fixes.items() for one in places.values()
    }
    given = fixes if isinstance(fixes, Iterable) and not isinstance(fixes, str) else [fixes]
    return [declared.get(one) or str(getattr(one, "__name__", one)) for one in given]


class Trials:
    """The runs of one search. `watch` is told of each by its name, and gives what shows progress.

    With one worker they are done in this process, as starting another for each would take longer
    than most fixes do.
    """

    def __init__(
        self, experiment: Experiment, workspace: Path, watch: Callable[[str], OnProgress]
    ) -> None:
        if experiment.settings.private:
            raise SetaError(
                "Fixes are judged against the baseline's answers, which a private run does not "
                "store. Try them without private, and delete their runs afterwards."
            )
        if experiment.settings.inject and not experiment.settings.perturbations:
            raise SetaError(
                "Fixes are chosen under perturbations, and this run has only injected faults. "
                "Repeat it with --fix and a guard's name, and compare the two runs."
            )
        if experiment.settings.fixes:
            raise SetaError("This run has a fix in place. Try fixes on the run that it came from.")
        self._experiment, self._workspace, self._watch = experiment, workspace, watch
        self._pipeline = experiment.plan.pipeline
        self._runs: dict[Fixes, Path] = {}
        # Of the finished runs: the seconds of their calls that the baseline's could not replace.
        self._costs: dict[Fixes, float] = {(): 0.0}
        self._notes: list[str] = []

    def run(self, names: Sequence[str] | None = None, title: str | None = None) -> TriedFixes:
        for name in self._pipeline._fixes if names is None else names:
            self._plan((name,))
        self._baseline = baseline = self._make_baseline(title or self._pipeline.name)
        self._clean_changes = CleanChanges(self._experiment, baseline)
        require_unexported_half(baseline)
        choosing = ~held_back_rows(baseline)
        if names is None:
            names = default_fixes(self._experiment, baseline, choosing)
        if not names:
            raise SetaError(
                "There is no fix to try: declare one with @pipeline.fix. No built-in cleaner was "
                f"asked for, or suits these samples. The baseline is in {baseline.header.path}."
            )
        self._half = Half(baseline.table, choosing, outcomes_of(baseline, baseline, {}))
        search = Search(self._half, self._try_out, lambda fixes: can_combine(self._pipeline, fixes))
        names = list(dict.fromkeys(names))
        chosen = search.choose(names, [name for name in names if name in self._pipeline._fixes])
        runs = {fixes: str(path) for fixes, path in self._runs.items()}
        ideals = {fixes: self._hardened(fixes) for fixes in search.tried}
        notes = [*self._notes, *self._clean_changes.notes.values()]
        tried = report(search, chosen, runs, ideals, notes)
        tried = with_stretch_settled(tried, baseline.advice(), ideals, baseline.table.graph.names)
        workspaces.set_meta(baseline.header.path, **{TRIED_FIXES: as_json(tried)})
        return tried

    def _make_baseline(self, title: str) -> Results:
        experiment, earlier = self._experiment, self._experiment.settings.reuse
        if earlier and not (why := why_outdated(Path(earlier), experiment, self._workspace)):
            path = Path(earlier)
        else:
            self._notes += (
                [f"The earlier run was repeated as the baseline. {why}"] if earlier else []
            )
            path = workspaces.create(self._workspace, title, experiment.settings)
            carry_out(path, experiment, inline=True, on_progress=self._watch(title))
        self._runs[()], header = path, read_header(path)
        if header.status != FINISHED:
            raise SetaError(f"The baseline is {header.status}. {header.message}".strip())
        return Results(header)

    def _plan(self, fixes: Fixes) -> Plan:
        # The calls of plain code are kept and reused only where it may be replayed.
        replays = self._experiment.settings.replay and self._experiment.plan.main is not None
        try:
            plan = make_plan(with_fixes(self._pipeline, fixes), replays)
        except SetaError as error:
            raise SetaError(f"Fix '{' + '.join(fixes)}': {error}") from None
        moved = [one for one in self._experiment.settings.thresholds if one[0] in plan.components]
        return with_thresholds(plan, moved)

    def _try_out(self, fixes: Fixes) -> Outcomes:
        """A combination takes its calls from the run of its costliest part."""
        parts = (one for one in self._costs if set(one) < set(fixes))
        start = max(parts, key=self._costs.__getitem__)
        try:
            plan = self._plan(fixes)
        except SetaError as error:  # Two fixes may each be sound, and together form a cycle.
            self._runs[fixes] = self._runs[()]
            return not_run(len(self._baseline.table), str(error))
        asked = self._experiment.settings
        settings = replace(
            asked,
            fixes=fixes,
            reuse=str(self._runs[start]),
            replay=plan.replays,
            thresholds=tuple(one for one in asked.thresholds if one[0] in plan.components),
            until_settled=False,
            find_limits=None,
            example_megabytes=min(asked.example_megabytes, _EXAMPLE_MEGABYTES),
        )
        changes = changes_of(self._pipeline, set(fixes) ^ set(start))
        places = {one.component or plan.graph.main for one in changes}
        unchanged = plan.components.keys() & self._experiment.plan.components.keys() - places
        variation = Variation(frozenset(unchanged), self._why_hopeless)
        experiment = replace(self._experiment, plan=plan, settings=settings, variation=variation)
        title = f"{self._baseline.header.name} with {' + '.join(fixes)}"
        path = self._runs[fixes] = workspaces.create(self._workspace, title, settings)
        try:
            carry_out(path, experiment, inline=True, on_progress=self._watch(title))
        except UsersCodeError as error:
            return not_run(len(self._baseline.table), str(error))
        header = read_header(path)
        if header.status == CANCELLED:
            raise SetaError(f"The run '{title}' was cancelled, so no fix was chosen.")
        outcomes = self._outcomes(results := Results(header))
        if header.message == _DROPPED:
            return replace(outcomes, is_dropped=True)
        if header.status != FINISHED:
            return replace(outcomes, failure=header.message)
        self._costs[fixes] = self._costs[start] + header.meta["progress"]["model_seconds"]
        mended = self._half.mean(self._half.baseline.clean_wrong - outcomes.clean_wrong, outcomes)
        return replace(outcomes, ignores_input=ignores_input(self._baseline, results, mended > 0))

    def _outcomes(self, results: Results) -> Outcomes:
        return outcomes_of(self._baseline, results, self._clean_changes.of(results))

    def _why_hopeless(self, results: Results) -> str:
        return _DROPPED if self._half.is_hopeless(self._outcomes(results)) else ""

    def _hardened(self, fixes: Fixes) -> list[int]:
        """A cleaner before the whole pipeline could at best undo the perturbation."""
        places = {one.component for one in changes_of(self._pipeline, fixes)}
        names = self._baseline.table.graph.names
        return [index for index, name in enumerate(names) if places & {name, None}]

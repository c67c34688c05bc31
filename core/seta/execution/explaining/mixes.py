"""The runs of two versions and of their mixes, each reusing the calls of the nearest one."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from seta.analysis.explaining.search import Mix
from seta.analysis.fixing.outcomes import outcomes_of
from seta.analysis.phrasing import listed
from seta.analysis.results import Results
from seta.analysis.table import Array
from seta.errors import SetaError
from seta.execution.coordinator import OnProgress, carry_out
from seta.execution.experiment import Experiment, Variation
from seta.execution.explaining.versions import Versions
from seta.execution.fixing.clean_changes import CleanChanges
from seta.pipelines.plan import Plan, make_plan
from seta.pipelines.traits import RANDOM, having
from seta.store import workspace as workspaces
from seta.store.header import FINISHED, read_header
from seta.store.records import SET_ASIDE
from seta.usercode.tracebacks import UsersCodeError

Watch = Callable[[str], OnProgress]
# A mix that raises on more of the samples that both versions answer has mismatched parts.
_MOST_RAISING = 0.05


class Mixes:
    """Runs `old` and `new` in `workspace` at once, and each mix in `scratch` when it is played.

    A score is NaN where a pair could not be judged, and 0 where the sample made the code raise.
    """

    def __init__(
        self,
        versions: Versions,
        experiment: Experiment,
        name: str,
        workspace: Path,
        scratch: Path,
        watch: Watch,
    ) -> None:
        self._versions, self._experiment, self._name = versions, experiment, name
        self._scratch, self._watch = scratch, watch
        self._reusable: dict[Mix, Results] = {}
        self.runs = 0
        self.refusals: dict[Mix, str] = {}
        self.old = self._run(Mix(), f"{name}, old", workspace)
        self.has_labels = bool(self.old.table.labelled.any())
        if experiment.settings.private and not self.has_labels:
            raise SetaError(
                "Without labels, mixes are judged by the old version's answers, which a private "
                "run does not store. Give labels and a correct=, or drop private."
            )
        old_plan = self._plan(Mix())
        self._clean_changes = CleanChanges(replace(experiment, plan=old_plan), self.old)
        start = self.old
        if having(RANDOM, self.old.header.traits) and not self.has_labels:
            # The run that judges shares no draw with any other, or chance would count as change.
            start = self._run(Mix(), f"{name}, old again", scratch)
        self._reusable[Mix()] = start
        everything = Mix(versions.changed)
        self.new = self._run(everything, f"{name}, new", workspace)
        self._lost_by_new = self._lost(self.new)
        self._scores = {everything: self._scored(self.new), Mix(): self._scored(start)}
        if not self._lost_by_new.any():
            self._reusable.setdefault(everything, self.new)

    def play(self, mix: Mix) -> Array | None:
        """A score for each pair of the old run. None if the mix cannot run."""
        if mix in self._scores:
            return self._scores[mix]
        names = [name for name in self._versions.changed if name in mix]
        try:
            self._plan(mix)
        except SetaError as error:
            self.refusals[mix] = str(error)
            return None
        try:
            results = self._run(mix, f"{self._name} with the new {listed(names)}", self._scratch)
        except UsersCodeError as error:
            self.refusals[mix] = str(error)
            return None
        lost = self._lost(results)
        if (lost & ~self._lost_by_new).mean() > _MOST_RAISING:
            first = self.old.table.sample[lost & ~self._lost_by_new][0]
            self.refusals[mix] = results.samples[int(first)].reason
            return None
        if not lost.any():  # A run takes its samples from the one that it reuses.
            self._reusable[mix] = results
        return self._scored(results)

    def _plan(self, mix: Mix) -> Plan:
        # The calls of plain code are kept and reused only where it may be replayed.
        replays = self._experiment.settings.replay and self._versions.main is not None
        return make_plan(self._versions.mix(mix), replays)

    def _run(self, mix: Mix, title: str, folder: Path) -> Results:
        plan, asked = self._plan(mix), self._experiment.settings
        settings, variation = replace(asked, replay=plan.replays), None
        if self.runs and not self._reusable:  # The old version again.
            settings = replace(settings, reuse=None)
        elif self._reusable:
            nearest = max(self._reusable, key=lambda other: self._likeness(mix, other))
            settings = replace(settings, reuse=str(self._reusable[nearest].header.path))
            variation = Variation(frozenset(plan.components) - (mix ^ nearest))
        if folder == self._scratch:
            settings = replace(settings, example_megabytes=0)
        experiment = replace(self._experiment, plan=plan, settings=settings, variation=variation)
        path = workspaces.create(folder, title, settings)
        self.runs += 1
        carry_out(path, experiment, inline=True, on_progress=self._watch(title))
        if (header := read_header(path)).status != FINISHED:
            raise SetaError(f"The run '{title}' is {header.status}. {header.message}".strip())
        return Results(header)

    def _likeness(self, mix: Mix, other: Mix) -> tuple[bool, ...]:
        """Calls are reused up to the first component that differs, so early ones count most."""
        # In a graph's mixes the new code is borrowed, and the new version's own calls do not fit.
        fits = bool(self._versions.main) or len(other) < len(self._versions.changed)
        return fits, *((name in mix) == (name in other) for name in self._versions.changed)

    def _lost(self, results: Results) -> Array:
        aside = [index for index, one in results.samples.items() if one.status == SET_ASIDE]
        return np.isin(self.old.table.sample, aside)

    def _scored(self, results: Results) -> Array:
        table = self.old.table
        changes = {} if self.has_labels else self._clean_changes.of(results)
        outcomes = outcomes_of(self.old, results, changes)
        right = outcomes.figures["right"] / np.maximum(outcomes.figures["labelled"], 1)
        # A pair with no perturbation is a second draw, which would count chance twice.
        loss = np.where(table.unchanged, outcomes.clean_loss, outcomes.loss)
        scores = right if self.has_labels else 1 - loss
        is_judged = np.isin(table.ids, results.table.ids) | self._lost(results)
        return np.where(is_judged & (table.labelled | (not self.has_labels)), scores, np.nan)

    @property
    def notes(self) -> list[str]:
        return list(self._clean_changes.notes.values())

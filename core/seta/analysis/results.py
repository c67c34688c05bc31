"""One state of a run, loaded part by part as it is needed."""

from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from seta.analysis import health
from seta.analysis.advice.caveats import (
    early_stop,
    with_clean_errors,
    with_gaps,
    with_groups,
    with_raising,
)
from seta.analysis.advice.noise import Floor, noise_floors
from seta.analysis.advice.other_leaders import with_other_leaders
from seta.analysis.advice.recommendation import Advice, advise, rivals_of
from seta.analysis.clean_errors import CleanErrors, clean_errors
from seta.analysis.faults.advice import advise_on_faults, fault_findings, silent_ones
from seta.analysis.faults.effects import Effect, effects, parted_weights
from seta.analysis.faults.pairs import FaultPairs, load_fault_pairs
from seta.analysis.groups.at_risk import CleanOutputs
from seta.analysis.groups.gathering import find_groups
from seta.analysis.groups.own_errors import OwnErrors, load_own_errors
from seta.analysis.raising import CleanRaises, RaisingPart, clean_raises
from seta.analysis.suspects import Suspect, suspects_of
from seta.analysis.table import Table, load_table
from seta.analysis.triage.items import Items, load_items
from seta.analysis.unsteady import unsteady_components
from seta.analysis.weights import Weights, applicable, checked, weighted, weights_note
from seta.errors import SetaError, suggest
from seta.store.header import Header
from seta.store.reader import read_run
from seta.store.records import FAULT, PENDING, SampleInfo, Unscored, condition_of

_WEIGHTINGS_KEPT = 3


class Results:
    """What the dashboard and the reports work on. Make a new one when `header.revision` moves."""

    def __init__(self, header: Header) -> None:
        self.header = header
        self.weights: dict[str, float] = {}
        self.fault_weights: dict[str, float] = {}
        self._as_stored: Results | None = None
        self._weighted: dict[str, Results] = {}

    @property
    def as_stored(self) -> "Results":
        """The run as it is stored, before `weighted` and `under`."""
        return self._as_stored or self

    @cached_property
    def table(self) -> Table:
        return load_table(self.header)

    @cached_property
    def suspects(self) -> list[Suspect]:
        return suspects_of(self.table)

    @cached_property
    def rivals(self) -> list[str]:
        """The components that the advice may name."""
        return [self.table.graph.names[index] for index in rivals_of(self.table, self.floors())]

    @cached_property
    def samples(self) -> dict[int, SampleInfo]:
        # After the table, so that each of its pairs finds its sample while the run is growing.
        _ = self.table
        with read_run(self.header.path) as stored:
            samples = stored.samples()
        if self.header.stopped_when_settled:
            return {index: one for index, one in samples.items() if one.status != PENDING}
        return samples

    @cached_property
    def unscored(self) -> list[Unscored]:
        """Those under perturbations."""
        with read_run(self.header.path) as stored:
            found = stored.unscored_pairs()
        own = {one.id for one in self.header.conditions if one.family != FAULT}
        return [one for one in found if condition_of(one.pair) in own]

    @cached_property
    def with_added_levels(self) -> "Results":
        """The stored run with the levels that a search added, which would bias a pooled figure."""
        whole = self.as_stored
        if whole is not self:
            return whole.with_added_levels
        return Results(self.header.with_added_levels) if self.header.added_levels else self

    def showing(self, perturbation: Any, severity: Any) -> "Results":
        """`with_added_levels` if this selection names a severity that only a search has tested."""
        if severity is None or not self.header.added_levels:
            return self
        table = self.with_added_levels.table
        chosen = list(compress(table.conditions, table.conditions_where(perturbation, severity)))
        asked = {one.severity for one in chosen if not one.added and one.family != FAULT}
        is_added = any(one.added and one.severity not in asked for one in chosen)
        return self.with_added_levels if is_added else self

    @cached_property
    def own_errors(self) -> OwnErrors:
        """Of all its pairs, as it is stored."""
        if (whole := self.as_stored) is not self:
            return whole.own_errors
        return load_own_errors(self.header, self.table, self.suspects)

    @cached_property
    def items(self) -> dict[int, Items]:
        whole = self.as_stored
        return load_items(self.header, self.table.graph) if whole is self else whole.items

    @cached_property
    def clean_outputs(self) -> CleanOutputs:
        whole = self.as_stored
        return CleanOutputs(self.header, self.table.graph) if whole is self else whole.clean_outputs

    @cached_property
    def fault_pairs(self) -> FaultPairs:
        """Those with an injected fault, which `table` leaves out."""
        whole = self.as_stored
        return load_fault_pairs(self.header) if whole is self else whole.fault_pairs

    @cached_property
    def with_faults(self) -> "Results":
        """The same run with `fault_pairs` for its table, to show them one by one."""
        other = self._with(self.fault_pairs.table, {})
        other.unscored = self.fault_pairs.unscored
        return other

    @cached_property
    def fault_effects(self) -> list[Effect]:
        """The gravest first."""
        return effects(self.fault_pairs, self.fault_weights) if self.header.has_faults else []

    @cached_property
    def clean_errors(self) -> CleanErrors | None:
        if not self.table.labelled.any():
            return None
        table = self.table
        if self.weights:
            # Clean data are under no condition.
            table = self.as_stored.table.select(np.isin(self.as_stored.table.ids, table.ids))
        with read_run(self.header.path) as stored:
            return clean_errors(table, stored.clean_games())

    @cached_property
    def clean_raises(self) -> CleanRaises:
        """Of all its pairs, as it is stored."""
        whole = self.as_stored
        return clean_raises(self.header, self.table) if whole is self else whole.clean_raises

    @cached_property
    def raising(self) -> list[RaisingPart]:
        return self.clean_raises.parts(self.as_stored.table)

    @cached_property
    def _gaps(self) -> tuple[int, int, list[Unscored], int]:
        with read_run(self.header.path) as stored:
            set_aside, samples = stored.count_samples()
        if self.header.stopped_when_settled:
            samples = len(self.samples)
        # Without this shortcut, every page would scan all the pairs once more.
        unscored = self.unscored if self.header.scored < self.header.done else []
        return set_aside, samples, unscored, len(self.as_stored.table)

    @cached_property
    def _labelled(self) -> "Results":
        return self._with(self.table.under("wrong"), self.weights)

    def _with(self, table: Table, weights: Weights) -> "Results":
        other = Results(self.header)
        other.table, other.weights, other._as_stored = table, dict(weights), self.as_stored
        other.fault_weights = self.fault_weights
        return other

    def weighted(self, weights: Weights | None) -> "Results":
        """With each condition counting as often as it occurs. The same object for the same ones."""
        whole = self.as_stored
        if weights is None or not (weights := checked(weights)):
            return whole
        if (found := whole._weighted.get(key := repr(weights))) is None:
            weights, of_faults = parted_weights(whole.header.conditions, weights)
            if weights and whole.header.has_only_faults:
                name = str(next(iter(weights)))
                nearest = suggest(name, whole.fault_pairs.faults)
                raise SetaError(f"This run has no fault '{name}'. {nearest}")
            found = whole._with(weighted(whole.table, weights) if weights else whole.table, weights)
            found.fault_weights = of_faults
            whole._weighted = dict([*whole._weighted.items(), (key, found)][-_WEIGHTINGS_KEPT:])
        found.header = whole.header
        return found

    def applicable(self, weights: Weights) -> tuple[dict[str, float], str]:
        """Of weights meant for many runs, those that suit this one, and a word on the others."""
        others, of_faults = parted_weights(self.header.conditions, weights)
        kept, note = applicable(self.as_stored.table, others)
        return kept | (of_faults if any(of_faults.values()) else {}), note

    def under(self, failure: str | None) -> "Results":
        """With only the pairs that this definition of failure is about."""
        if failure != "wrong":
            return self
        self._labelled.header = self.header
        return self._labelled

    def floors(self, table: Table | None = None) -> dict[str, Floor]:
        if (self.header.settings.repeats or 1) == 1:
            return {}
        return noise_floors(self.table if table is None else table, self.samples)

    def advice(self, failure: str | None = None, table: Table | None = None) -> Advice:
        """`table` is a selection of the run's own."""
        if not self.header.has_faults:
            return self._on_perturbations(failure, table)
        if self.header.has_only_faults:
            return self.fault_advice()
        lead = silent_ones(self.fault_pairs, self.fault_effects)
        advice = self._on_perturbations(failure, table)
        headline = advice.headline
        if advice.verdict == "nothing failed":
            # It stands beside what did fail under the faults.
            headline = f"Under the perturbations, {headline[0].lower()}{headline[1:]}"
        return replace(advice, headline=headline, on_faults=lead)

    def fault_advice(self) -> Advice:
        return advise_on_faults(self.fault_pairs, self.fault_effects)

    def _on_perturbations(self, failure: str | None, table: Table | None) -> Advice:
        table = (self.table if table is None else table).under(failure or "any")
        advice = with_gaps(advise(table, failure, self.floors(table)), *self._gaps)
        advice = with_other_leaders(advice, table, unsteady_components(table))
        if self.weights:
            note = weights_note(self.as_stored.table, self.weights)
            advice = replace(advice, rates=f"{note} {advice.rates}".strip())
        if self.header.stopped_when_settled:
            advice = replace(advice, reasons=(*advice.reasons, early_stop(self.header)))
        if advice.components:
            errors = self.own_errors.errors.of(map(table.graph.index, advice.components))
            groups = find_groups(table, errors, self.as_stored.suspects, advice.failure)
            advice = with_groups(advice, groups)
        advice = with_clean_errors(advice, self.clean_errors)
        return with_raising(advice, self.raising, answers_hold=not table.failed("output").any())

    def health(self, failure: str) -> list[health.Finding]:
        return [
            *health.completeness(self.header, self.samples, self.unscored),
            *(fault_findings(self.fault_pairs) if self.header.has_faults else ()),
            *health.raising(self.raising),
            *health.steadiness(self.table, self.floors()),
            *health.unwatched(self.header),
            *(
                ()
                if self.header.has_only_faults
                else health.evidence(self.table.under(failure), failure)
            ),
        ]

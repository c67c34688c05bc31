"""The failure groups of some pairs, with where each concentrates and what cannot be told."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from seta.analysis.groups.confusions import Confusions, confusions
from seta.analysis.groups.gathering import (
    Group,
    find_groups,
    mildest_pairs,
    turned_answers,
    turning_of,
)
from seta.analysis.phrasing import listed
from seta.analysis.results import Results
from seta.analysis.table import Array, Table
from seta.analysis.triage.enrichment import clustered_tail, holm
from seta.analysis.triage.slices import LEVEL, Slice, Slicer
from seta.analysis.unsteady import unsteady_components
from seta.store.records import Count

EXAMPLES = 3
# A group concentrates only where it is this many times as common as elsewhere.
_LEAST_RATIO = 1.5
_MOST_PLACES = 3
GROUP_COLUMNS = (
    *("title", "component", "kind", "pairs", "samples", "rate", "changed_answers"),
    *("share", "share_low", "share_high", "conditions", "slices", "examples"),
)


@dataclass(frozen=True)
class Concentration:
    """The perturbations and the slices in which a group is significantly commoner."""

    perturbations: tuple[str, ...]
    slices: tuple[Slice, ...]

    def __str__(self) -> str:
        places = [f"under {listed(self.perturbations)}"] if self.perturbations else []
        places += [f"where {one.place}" for one in self.slices]
        return "; ".join(places)


class FailureGroups:
    """`table` is the run's own, or a selection of it. With a `component`, only its groups."""

    def __init__(
        self,
        results: Results,
        failure: str,
        table: Table | None = None,
        component: str | None = None,
    ) -> None:
        self.results, self.failure = results, failure
        self.table = (results.table if table is None else table).under(failure)
        self._errors = results.own_errors.errors
        if component is not None:
            self._errors = self._errors.of([self.table.graph.index(component)])
        self.groups = find_groups(self.table, self._errors, results.as_stored.suspects, failure)
        self._concentrations: dict[str, Concentration] = {}

    @property
    def answers(self) -> str:
        return turned_answers(self.failure)

    @property
    def has_turned_answers(self) -> bool:
        return bool(self.table.failed(turning_of(self.failure)).any())

    @cached_property
    def confusions(self) -> list[Confusions]:
        """The fullest first."""
        found = confusions(self.table, self._errors, self.failure)
        return sorted(found, key=lambda one: -sum(one.shares.values()))

    @cached_property
    def notes(self) -> list[str]:
        """What the groups of this run cannot show."""
        header, notes = self.results.header, []
        named = {one.pattern.component for one in self.groups}
        if header.settings.private:
            notes.append(
                "This run holds no outputs, so groups go by the relation that broke, and name no "
                "label, word or item."
            )
        elif not self.results.own_errors.is_stored:
            notes.append(
                "This run is from an earlier version, so groups are read from whole outputs, "
                "without any function that of= names."
            )
        if not self.results.as_stored.table.replayed:
            notes.append(
                "Without replay, an error counts as a component's own only if nothing before it "
                "differs, and the shares say what came with a changed answer, not what caused it."
            )
        notes += [
            f"{one.components[0]} is where the answer turns in the stretch {one.name}, so its "
            "errors may start earlier in that stretch."
            for one in self.results.as_stored.suspects
            if one.is_stretch and one.components[0] in named
        ]
        if noisy := [name for name in unsteady_components(self.table) if name in named]:
            notes.append(f"Some errors of {listed(noisy)} are chance: clean input gives them too.")
        return notes

    def samples(self, group: Group) -> int:
        return len(np.unique(self.table.sample[group.rows]))

    def examples(self, group: Group, count: int = EXAMPLES) -> list[int]:
        return mildest_pairs(self.table, group, count)

    def concentration(self, group: Group) -> Concentration:
        """Over all the groups, the chance of any false finding is at most `LEVEL`."""
        if (token := group.pattern.token) not in self._concentrations:
            table, level = self.table, LEVEL / len(self.groups) / 2
            index = table.graph.index(group.pattern.component)
            hit = group.errors.mask(table)
            # A component errs only where it is called on both sides, which is no finding.
            calls, missing = (
                table.count(one)[:, index] for one in (Count.CLEAN_CALLS, Count.MISSING)
            )
            called = calls > np.where(hit, 0, missing)
            # Nor is it one that "dark" is dropped from the longer texts, which alone have it.
            at_risk = self.results.clean_outputs.at_risk(group.pattern, group.errors)
            rows = called if at_risk is None else called & np.isin(table.sample, at_risk[:, 0])
            slices = self._slicer.search(
                hit, rows, group.errors, level, _LEAST_RATIO, group.pattern.sides[0], at_risk
            ).slices
            self._concentrations[token] = Concentration(
                _perturbations(table, hit, called, level), slices[:_MOST_PLACES]
            )
        return self._concentrations[token]

    def row(self, group: Group) -> dict[str, Any]:
        """As programs see it."""
        where, pattern, share = self.concentration(group), group.pattern, group.share
        values = (
            *(pattern.title, pattern.component, pattern.kind.value, len(group.rows)),
            *(self.samples(group), group.rate.value, len(group.turned)),
            *(share.value, share.low, share.high),
            *(where.perturbations, tuple(one.place for one in where.slices)),
            tuple(self.examples(group)),
        )
        return dict(zip(GROUP_COLUMNS, values, strict=True))

    @cached_property
    def _slicer(self) -> Slicer:
        return Slicer(self.results, self.table)


def _perturbations(table: Table, hit: Array, called: Array, level: float) -> tuple[str, ...]:
    """Each sample's rate under one perturbation is held against its own rate under the others."""
    names, codes = np.unique([one.perturbation for one in table.conditions], return_inverse=True)
    sample = np.unique(table.copy_of[called], return_inverse=True)[1]
    cell, shape = sample * len(names) + codes[table.condition[called]], (sample.max() + 1, -1)
    hits, trials = (
        np.bincount(cell, (table.weight * one)[called], shape[0] * len(names)).reshape(shape)
        for one in (hit, called)
    )
    other_hits, other_trials = (one.sum(axis=1, keepdims=True) - one for one in (hits, trials))
    with np.errstate(invalid="ignore", divide="ignore"):
        both = (trials > 0) & (other_trials > 1e-12)
        excess = np.where(both, hits / trials - other_hits / other_trials, 0)
        rate = hits.sum(axis=0) / trials.sum(axis=0)
        is_commoner = rate >= _LEAST_RATIO * other_hits.sum(axis=0) / other_trials.sum(axis=0)
    is_sure = holm(np.exp([clustered_tail(column) for column in excess.T])) < level
    chosen = np.flatnonzero(is_sure & is_commoner)
    return tuple(names[chosen[np.argsort(-rate[chosen], kind="stable")][:_MOST_PLACES]].tolist())

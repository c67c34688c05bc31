"""Scoring again under other thresholds, and finding where final answers start to change."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from seta.analysis.causes import pair_shares
from seta.analysis.phrasing import counted
from seta.analysis.scores import broken_criteria
from seta.analysis.table import Array, Table
from seta.errors import SetaError
from seta.pipelines.graph import DEADLINE
from seta.relations.base import Criterion
from seta.store.records import Count

EVENT_COUNTS = {"missing": Count.MISSING, "extra": Count.EXTRA, "raised": Count.RAISED}
# detections() counts these, but takes no threshold for them.
_FIXED = ("new objects", "lost objects")
# same_set() takes no threshold, and a deadline has no bearing on the answer.
_NOT_SUGGESTED = ("members added or lost", DEADLINE)
# This part of the changed answers may lie within a suggested threshold, as outliers.
_OUTLIERS = 0.02
_FEWEST_CHANGES = 5


@dataclass(frozen=True)
class Onset:
    """Where final answers start to change, along one measured criterion.

    `values` are its worst measures on the pairs at `rows`, where nothing else upstream or in the
    component is amiss. `changed` are those whose answer changed through it. `suggested` is the
    loosest round threshold that refuses them, or None, for the reason in `note`.
    """

    column: int
    component: str
    criterion: Criterion
    rows: Array
    values: Array
    changed: Array
    starts: float | None = None
    suggested: float | None = None
    note: str = ""

    @property
    def code(self) -> str:
        if self.suggested is None:
            return ""
        # Older runs did not keep how a relation was written.
        template = self.criterion.code or f"# {self.criterion.name}: {{}}"
        return template.replace("{}", f"{self.suggested:.12g}", 1)


def is_movable(criterion: Criterion) -> bool:
    return criterion.measured and not criterion.name.endswith(_FIXED)


def limits(table: Table, thresholds: Mapping[int, float]) -> Array:
    found = np.array([criterion.threshold for _, criterion in table.graph.criteria], float)
    for column, value in thresholds.items():
        if not 0 <= column < len(found):
            raise SetaError(f"This run has no threshold number {column}. Drop that filter.")
        found[column] = value
    return found


def by_owner(table: Table, by_criterion: Array, only: str | None = None) -> Array:
    """From pair × criterion to pair × component."""
    found = np.zeros_like(table.violated)
    for column, (owner, criterion) in enumerate(table.graph.criteria):
        if only in (None, criterion.name):
            found[:, table.graph.index(owner)] |= by_criterion[:, column]
    return found


def rescored(table: Table, thresholds: Mapping[int, float]) -> Array:
    """Z under other thresholds. What no threshold decided stays as it was."""
    before = by_owner(table, broken_criteria(table))
    after = by_owner(table, broken_criteria(table, limits(table, thresholds)))
    return np.asarray((after | _events(table) | (table.violated & ~before)) & table.is_judged)


def onsets(table: Table) -> list[Onset]:
    """One for each criterion that has a threshold to set."""
    broken, found = broken_criteria(table), []
    for column, (name, criterion) in enumerate(table.graph.criteria):
        if not is_movable(criterion) or criterion.name.endswith(_NOT_SUGGESTED):
            continue
        index = table.graph.index(name)
        others = broken & (np.arange(broken.shape[1]) != column)
        amiss = (by_owner(table, others) | _events(table))[:, index]
        upstream = [table.graph.index(other) for other in table.graph.upstream_of(name)]
        # An output's threshold says itself when the answer has changed, so only labels can test it.
        is_output = table.graph.components[index].output
        if not is_output:
            amiss |= table.violated[:, upstream].any(axis=1)
        usable = np.isfinite(table.worst[:, column]) & ~amiss
        rows = np.flatnonzero(usable & table.labelled if is_output else usable)
        changed = table.failed("wrong") if is_output else _changed_through(table, index)
        values = table.worst[rows, column]
        starts, suggested, note = _onset(values, changed[rows], criterion)
        if is_output and not table.labelled.any():
            note = (
                "It defines when the final answer has changed. Labels and correct= would test it."
            )
        elif is_output:
            note = f"{note} For this output, that means right answers turning wrong."
        found.append(
            Onset(column, name, criterion, rows, values, changed[rows], starts, suggested, note)
        )
    return found


def _events(table: Table) -> Array:
    return np.asarray(table.tally[:, :, list(EVENT_COUNTS.values())].any(axis=2))


def _changed_through(table: Table, index: int) -> Array:
    """Harmless wobble grows with severity too, so a change counts only if replay traces it here."""
    if not table.replayed:
        return np.asarray(table.failed("output") & (table.first == index))
    blamed = pair_shares(table, "output") > 0
    return np.asarray(blamed[:, index] | (blamed & table.broken_by_tolerated(index)).any(axis=1))


def _onset(
    values: Array, changed: Array, criterion: Criterion
) -> tuple[float | None, float | None, str]:
    sign = -1 if criterion.at_least else 1
    gaps, count = sign * values, int(changed.sum())
    if not len(values):
        return None, None, "No pair measures it with everything upstream in spec."
    if count < _FEWEST_CHANGES:
        reach = f"{'down' if criterion.at_least else 'up'} to {sign * gaps.max():.3g}"
        few = f"Only {counted(count, 'answer')}" if count else "No answer"
        return None, None, f"{few} changed through this measure alone, among values {reach}."
    starts = float(np.sort(gaps[changed])[int(_OUTLIERS * count)])
    if not (harmless := gaps[gaps < starts]).size:
        return sign * starts, None, "Answers change from the mildest value that the run has."
    refused = int((gaps >= starts).sum())
    note = f"From there on, {int(changed[gaps >= starts].sum()):,} of {refused:,} answers changed."
    return sign * starts, sign * _round_below(starts, harmless, gaps) + 0.0, note


def _round_below(starts: float, harmless: Array, gaps: Array) -> float:
    """The shortest number under `starts` that still accepts nearly all of the harmless values."""
    if not (gaps % 1).any():
        return float(harmless.max())
    least = float(np.quantile(harmless, 0.95, method="higher"))
    for digits in range(-3, 13):
        value = round((math.ceil(starts * 10.0**digits) - 1) / 10.0**digits, max(digits, 0))
        if least <= value < starts:
            return value
    return least

"""The search for limits: which levels to add to a run, and their place among its conditions.

Added levels were picked by their results, so they are in no pooled figure. They come after all the
conditions that were asked for, which keeps those numbered from 0.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from seta.analysis.operating_limits.evidence import levels_by_perturbation
from seta.analysis.operating_limits.levels import Level, first_exceeding, held, least_samples
from seta.analysis.phrasing import counted, listed
from seta.analysis.results import Results
from seta.execution.collector import Collector
from seta.execution.experiment import Experiment
from seta.perturbations.base import Perturbation
from seta.severity import SEVERITIES, as_severity
from seta.store.header import read_header
from seta.store.records import FAULT, MOST_CONDITIONS, Condition

_STEPS = 10  # To a level.


def next_level(levels: Sequence[Level], max_rate: float, in_tenths: bool) -> float | None:
    """Whole levels up to one that exceeds the rate, and then tenths upwards from the limit.

    With five whole levels and nine tenths at most, that is 14 of the 50. `levels` are in order.
    """
    if max(one.trials for one in levels) < least_samples(max_rate):
        return None
    tested, over = {one.severity for one in levels}, first_exceeding(levels, max_rate)
    for whole in SEVERITIES:
        if whole not in tested and not (over and over.severity < whole):
            return whole
    within = held(levels, max_rate)
    if not in_tenths or len(within) == len(levels):
        return None
    limit, doubtful = within[-1].severity if within else 0, levels[len(within)].severity
    # Going on to where it surely fails shows who gives way first. A flat curve is not worth that.
    end = over.severity if over and over.severity <= math.ceil(doubtful) else doubtful
    tenths = (as_severity(step / _STEPS) for step in range(1, max(SEVERITIES) * _STEPS))
    return next((one for one in tenths if limit < one < end and one not in tested), None)


def search_cautions(experiment: Experiment) -> list[str]:
    """What a search will not be able to do."""
    settings, found = experiment.settings, []
    if not settings.find_limits:
        return []
    samples = min(settings.limit or len(experiment.samples), len(experiment.samples))
    if samples < (least := least_samples(settings.find_limits)):
        found.append(
            f"To show a limit at {settings.find_limits * 100:g}% takes at least {least:,} samples. "
            f"With {counted(samples, 'sample')}, no level is added: give more, or a higher rate."
        )
    searched = _searched(experiment)
    if coarse := [one.name for one in searched if not one.interpolates and not one.built_in]:
        found.append(
            f"The limit of {listed(coarse)} is found to a whole level only. For tenths, make it a "
            "seta.perturbations.Perturbation with strength=."
        )
    return found


class AddedLevels:
    """The levels that a search has added to a run. `asked` is its experiment without them."""

    def __init__(self, asked: Experiment, collector: Collector, stored: Sequence[Condition]):
        self._asked, self._collector, self._writer = asked, collector, collector.writer
        self.conditions = list(stored)

    @property
    def for_workers(self) -> tuple[tuple[int, float], ...]:
        """Each as an asked condition of its perturbation, and its own severity."""
        like = {one.name: index for index, (one, _) in enumerate(self._asked.conditions)}
        return tuple((like[one.perturbation], one.severity) for one in self.conditions)

    @property
    def experiment(self) -> Experiment:
        asked = self._asked.conditions
        added = tuple((asked[like][0], severity) for like, severity in self.for_workers)
        return replace(self._asked, conditions=asked + added)

    def make_room(self) -> None:
        """Moves them behind an extension's conditions. One that is now asked for joins those."""
        asked = self._asked.stored_conditions
        if not self.conditions or self.conditions[0].id == len(asked):
            return
        ids = {(one.perturbation, one.severity): one.id for one in asked}
        moved = {
            one.id: ids.setdefault((one.perturbation, one.severity), len(ids))
            for one in self.conditions
        }
        renumbered = (one._replace(id=moved[one.id]) for one in self.conditions)
        self.conditions = [one for one in renumbered if one.id >= len(asked)]
        self._writer.move_conditions(moved, [*asked, *self.conditions])
        self._collector.examples.move(moved)
        table = Results(read_header(self._writer.path)).table
        joined = table.select(np.isin(table.condition, list(moved.values())))
        self._collector.progress.scored += len(joined)
        self._collector.progress.failed += int(joined.failed("any").sum())

    def add_next(self, max_rate: float) -> list[int]:
        """Stores one more level of each perturbation that needs it, and gives their ids."""
        results = Results(read_header(self._writer.path))
        levels, table = levels_by_perturbation(results, "output"), results.with_added_levels.table
        ignoring_severity = {table.conditions[group[0]].perturbation for group in table.alike}
        asked, before = self._asked.stored_conditions, len(self.conditions)
        like = {one.perturbation: one for one in asked}
        for searched in _searched(self._asked):
            name = searched.name
            severity = next_level(levels[name], max_rate, searched.interpolates)
            place = len(asked) + len(self.conditions)
            if severity and name not in ignoring_severity and place < MOST_CONDITIONS:
                self.conditions.append(like[name]._replace(id=place, severity=severity, added=True))
        self._writer.plan(new := self.conditions[before:])
        return [one.id for one in new]


def _searched(experiment: Experiment) -> list[Perturbation]:
    """Those that were asked for without a severity of their own, as "fog" is beside "fog:3"."""
    specs = experiment.settings.perturbations
    by_name = {one.name: one for one, _ in experiment.conditions if one.family != FAULT}
    return [
        replace(one, severity=None)
        for one in by_name.values()
        if one.severity is None or (one.name in specs and one.spec != one.name)
    ]

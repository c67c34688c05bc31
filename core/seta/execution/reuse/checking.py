"""Making a handful of each component's stored calls again, to see what code does not show."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, is_dataclass
from itertools import zip_longest
from typing import Any

import numpy as np

from seta.data import UnreadableSample
from seta.execution.experiment import Experiment
from seta.execution.reuse.source import Source
from seta.execution.tasks import Assignment, Earlier
from seta.store.kept_calls import CLEAN, KeptCall, KeptCalls
from seta.values.digest import digest
from seta.values.encoding import Unstored

HANDFUL = 5
# A stored call is not met again if something upstream has changed, so more are tried.
_CANDIDATES = 4 * HANDFUL
# Further calls that must all agree before a difference is put down to a change and not to chance.
_REPEATS = 6
# Batches and threads move a network's last digits.
_RELATIVE, _ABSOLUTE = 1e-4, 1e-6
_MOST_SEARCHED = 1000
_RAISED = Unstored("A call", "raised")

Place = tuple[str, ...]
Work = Callable[[list[Assignment]], Iterator[KeptCalls]]


@dataclass
class Check:
    """One component's calls made again. `unsteady` are fields that differ from call to call."""

    waiting: list[KeptCall]
    candidates: int
    same: int = 0
    differing: list[tuple[KeptCall, Any, set[Place]]] = field(default_factory=list)
    unsteady: set[Place] = field(default_factory=set)

    @property
    def count(self) -> int:
        return self.same + len(self.differing)

    @property
    def is_changed(self) -> bool:
        places = {place for _, _, found in self.differing for place in found}
        return any(all(p[: len(known)] != known for known in self.unsteady) for p in places)


def check(
    source: Source, experiment: Experiment, components: set[str], work: Work
) -> dict[str, Check]:
    """Checks each component, on violating calls first: a retrained model differs on those."""
    trial = _Trial(source, experiment, work)
    checks = {name: Check(some, len(some)) for name, some in trial.candidates(components).items()}
    while due := [call for one in checks.values() for call in _next_calls(one)]:
        for call, stored, output in trial.make(due):
            if places := differences(stored, output):
                checks[call.component].differing.append((call, output, places))
            else:
                checks[call.component].same += 1
    for turn in range(_REPEATS):
        doubted = [c.differing[turn % len(c.differing)] for c in checks.values() if c.is_changed]
        first = {call.identity: output for call, output, _ in doubted}
        for call, _, output in trial.make([call for call, _, _ in doubted]):
            checks[call.component].unsteady |= differences(first[call.identity], output)
    return checks


def _next_calls(one: Check) -> list[KeptCall]:
    count = HANDFUL - one.count
    due, one.waiting = one.waiting[:count], one.waiting[count:]
    return due


class _Trial:
    """Traces the pairs of chosen calls, with every other call taken from the run."""

    def __init__(self, source: Source, experiment: Experiment, work: Work) -> None:
        self.source, self.experiment, self.work = source, experiment, work
        now = {(one.name, level): at for at, (one, level) in enumerate(experiment.conditions)}
        self.conditions: dict[int | None, list[int]] = {CLEAN: []}
        for old in source.header.conditions:
            if (old.perturbation, old.severity) in now:
                self.conditions[old.id] = [now[old.perturbation, old.severity]]
        self._indices: dict[bytes, int] = {}
        self._unsearched = iter(range(min(len(experiment.samples), _MOST_SEARCHED)))
        self._by_name = {name: index for index, name in enumerate(experiment.samples.ids)}

    def candidates(self, components: set[str]) -> dict[str, list[KeptCall]]:
        found: dict[str, tuple[list[KeptCall], list[KeptCall]]] = defaultdict(lambda: ([], []))
        for call in self.source.some_calls(list(self.conditions), _CANDIDATES // 2):
            if call.component in components:
                found[call.component][not call.violated].append(call)
        return {
            name: [call for both in zip_longest(*kinds) for call in both if call]
            for name, kinds in found.items()
        }

    def make(self, calls: list[KeptCall]) -> Iterator[tuple[KeptCall, Any, Any]]:
        """Makes the calls again, and gives each that came up with its old and its new output."""
        withheld = {call.identity: call for call in calls}
        for sample in dict.fromkeys(call.sample for call in calls):
            if (index := self._index_of(sample)) is None:
                continue
            mine = [call for call in calls if call.sample == sample]
            conditions = sorted({c for call in mine for c in self.conditions[call.condition]})
            offer = self.source.offer(sample, without=withheld)
            conditions = [one for one in conditions if not self.experiment.lacks_twin(index, one)]
            assignment = Assignment(index, self.experiment.sample(index), conditions, earlier=offer)
            assignment.twins = self.experiment.twins_of(index, conditions)
            for record in self.work([assignment]):
                new = Earlier({}, {f"#{name}": data for name, data in record.values.items()})
                for made in record.calls:
                    if made.output is not None:
                        self.source.add_fresh(made, new.values)
                    if call := withheld.get(made.identity):
                        output = _RAISED if made.output is None else new.value(made.output)
                        yield call, self.source.output_of(call), output

    def _index_of(self, sample: bytes) -> int | None:
        """Where a stored sample is in the data now: under its old name, or else anywhere."""
        if sample not in self._indices:
            self._look_at(self._by_name.get(self.source.name_of(sample)))
        while sample not in self._indices and (index := next(self._unsearched, None)) is not None:
            self._look_at(index)
        return self._indices.get(sample)

    def _look_at(self, index: int | None) -> None:
        if index is not None:
            with suppress(UnreadableSample):
                self._indices.setdefault(digest(self.experiment.sample(index).value), index)


def differences(old: Any, new: Any, place: Place = ()) -> set[Place]:
    """The fields in which two stored values really differ. A list's items share one place."""
    if type(old) is not type(new):
        return {place}
    if is_dataclass(old):
        old, new = vars(old), vars(new)
    if isinstance(old, Mapping) and list(old) == list(new):
        return {found for k in old for found in differences(old[k], new[k], (*place, str(k)))}
    if isinstance(old, list | tuple) and len(old) == len(new):
        return {found for a, b in zip(old, new, strict=True) for found in differences(a, b, place)}
    is_inexact = isinstance(old, float) or (isinstance(old, np.ndarray) and old.dtype.kind in "fc")
    if is_inexact and np.shape(old) == np.shape(new):
        scale = np.abs(np.nan_to_num(old, posinf=0, neginf=0)).max(initial=0)
        same = np.allclose(new, old, 0, _RELATIVE * scale + _ABSOLUTE, equal_nan=True)
    else:
        same = digest(old) == digest(new)
    return set() if same else {place}

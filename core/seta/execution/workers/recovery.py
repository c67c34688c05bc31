"""What becomes of a task whose worker died."""

from dataclasses import replace

from seta.execution.devices import DeviceLost
from seta.execution.tasks import CallCount, Event, Reach, Task
from seta.store.records import SET_ASIDE, UNSCORED, PairRecord, SampleRecord
from seta.tracing.trace import Fault

_DEATHS_BEFORE_GIVING_UP = 3
# Ends the retries of a call that cannot be recognised again, having inputs with no digest.
_MOST_FAULTS = 500


class Outstanding:
    """A task, less what has come back of it."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.calls = 0
        self._pairs: set[tuple[int, int]] = set()
        self._samples: set[int] = set()

    def note(self, event: Event) -> None:
        if isinstance(event, CallCount):
            self.calls += event.calls
        elif isinstance(event, PairRecord):
            self._pairs.add((event.sample, event.condition))
        elif isinstance(event, Reach) or (
            isinstance(event, SampleRecord) and event.status == SET_ASIDE
        ):
            self._samples.add(event.sample)

    def rest(self) -> Task:
        assignments = []
        for one in self.task.assignments:
            conditions = [c for c in one.conditions if (one.index, c) not in self._pairs]
            if one.index not in self._samples and (conditions or not one.conditions):
                assignments.append(replace(one, conditions=conditions))
        return replace(self.task, assignments=assignments)


def after_fatal_call(
    task: Task, call: bytes, fault: Fault | None, in_batch: bool, cause: str
) -> tuple[list[Task], list[Event]]:
    """Tries again with the call's `fault` known, or first without batches, to find that call."""
    if fault and in_batch:
        return [replace(task, batching=False)], []
    if fault and call not in task.known_faults and len(task.known_faults) < _MOST_FAULTS:
        return [replace(task, known_faults=task.known_faults | {call: fault})], []
    return after_unexplained_death(task, cause)


def after_lost_device(task: Task, lost: DeviceLost) -> tuple[list[Task], list[Event]]:
    return after_fatal_call(task, lost.call, lost.fault, lost.in_batch, f"when {lost.cause}")


def after_unexplained_death(task: Task, cause: str) -> tuple[list[Task], list[Event]]:
    """Tries again, in halves from the second death on, until the pair that is to blame is alone."""
    task = replace(task, deaths=task.deaths + 1)
    if task.deaths == 1 or not task.assignments:
        return [task], []
    if len(task.assignments) > 1:
        half = len(task.assignments) // 2
        halves = [task.assignments[:half], task.assignments[half:]]
        return [replace(task, assignments=part, deaths=1) for part in halves], []
    [one] = task.assignments
    if len(one.conditions) > 1:
        half = len(one.conditions) // 2
        parts = [
            [replace(one, conditions=c)] for c in (one.conditions[:half], one.conditions[half:])
        ]
        return [replace(task, assignments=part, deaths=1) for part in parts], []
    if task.deaths < _DEATHS_BEFORE_GIVING_UP:
        return [task], []
    if not one.conditions:
        return [], [Reach(one.index, frozenset())]
    return [], [PairRecord(one.index, one.conditions[0], UNSCORED, f"Its worker died {cause}")]

"""Decoding samples as they are needed, and packing them into tasks of a useful size."""

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from seta.data import UnreadableSample
from seta.execution.experiment import Experiment
from seta.execution.reuse.source import Source
from seta.execution.tasks import Assignment, Other, TaskDone
from seta.execution.work import widest_batch
from seta.kinds import size_of
from seta.values.digest import digest

_Decoded = Assignment | UnreadableSample
_TASK_SECONDS = 0.25
_MOST_SAMPLES = 128
_ROUNDS = 16
_MOST_BYTES = 2**25
_STEADINESS_CHECKS = 5


class Due(NamedTuple):
    """A sample, by its place in the shuffle and in the data, and the conditions that it lacks.

    `before` is the sample of the turn before, if a fault needs another sample's outputs.
    """

    turn: int
    sample: int
    conditions: list[int]
    before: int | None = None


class TaskPacker:
    """Reads the samples that are due, and groups them by how long earlier tasks took."""

    def __init__(
        self, experiment: Experiment, set_aside: Callable[[int, str], None], source: Source | None
    ) -> None:
        self.source = source
        self.experiment = experiment
        self.set_aside = set_aside
        self._samples_per_task = 1

    def learn(self, done: TaskDone) -> None:
        """Sizes the next tasks: quick samples travel together, as each task costs a round trip."""
        fitting = _TASK_SECONDS * done.samples / max(done.seconds, 1e-6)
        self._samples_per_task = max(1, int(min(fitting, 4 * done.samples, _MOST_SAMPLES)))

    def groups(self, due: Iterable[Due]) -> Iterator[list[Assignment]]:
        settings, batch = self.experiment.settings, widest_batch(self.experiment.plan)
        group: list[Assignment] = []
        size = 0
        for (turn, index, conditions, _), decoded in self._decoded(due):
            if isinstance(decoded, UnreadableSample):
                self.set_aside(index, str(decoded))
                continue
            is_early = turn < _STEADINESS_CHECKS and bool(conditions)
            decoded.check_steadiness = settings.repeats == 1 and is_early
            group.append(decoded)
            size += sum(map(size_of, (decoded.sample.value, *decoded.twins.values())))
            size += sum(map(len, decoded.earlier.values.values())) if decoded.earlier else 0
            # Enough samples for a whole number of batches.
            whole = math.ceil(batch / max(1, len(conditions)))
            # Fewer calls are in flight while a task ends, so that must be a small part of it.
            for_concurrency = _ROUNDS * (settings.concurrency - 1) / (1 + len(conditions))
            least = max(1 if settings.has_budget else self._samples_per_task, for_concurrency)
            enough = len(group) >= least and (len(group) % whole == 0 or settings.has_budget)
            if enough or size > _MOST_BYTES:
                yield group
                group, size = [], 0
        if group:
            yield group

    def _decoded(self, due: Iterable[Due]) -> Iterator[tuple[Due, _Decoded]]:
        def read(index: int, conditions: list[int], before: int | None) -> _Decoded:
            other = None
            with suppress(UnreadableSample):
                other = None if before is None else Other(before, self.experiment.sample(before))
            try:
                sample = self.experiment.sample(index)
            except UnreadableSample as error:
                return error
            twins = self.experiment.twins_of(index, conditions)
            files = self.experiment.files_of(index, sample.value, twins) if conditions else {}
            earlier = self.source.offer(digest(sample.value)) if self.source else None
            return Assignment(
                index, sample, conditions, twins=twins, files=files, earlier=earlier, other=other
            )

        if not self.experiment.reads_on_any_thread:
            yield from ((entry, read(*entry[1:])) for entry in due)
            return
        with ThreadPoolExecutor(1, thread_name_prefix="seta-decode") as decoder:
            previous = None
            for entry in due:
                current = entry, decoder.submit(read, *entry[1:])
                if previous:
                    yield previous[0], previous[1].result()
                previous = current
            if previous:
                yield previous[0], previous[1].result()

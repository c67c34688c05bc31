"""Carrying a run from wherever it stands to its end. One process does this, and writes the file."""

import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import asdict
from itertools import chain, pairwise, takewhile
from pathlib import Path

from seta.analysis.advice.settling import is_settled, looks
from seta.analysis.operating_limits.levels import least_samples
from seta.analysis.results import Results
from seta.errors import SetaError
from seta.execution.changes import Changes, identity, versions
from seta.execution.collector import Collector, Stop
from seta.execution.experiment import Experiment
from seta.execution.injected import lenders
from seta.execution.limit_search import AddedLevels
from seta.execution.progress import Progress
from seta.execution.reuse.selection import source_for
from seta.execution.reuse.source import Source
from seta.execution.sampling import QUOTA, SCREENING_FACTOR, Screening, shuffled
from seta.execution.task_packer import Due, TaskPacker
from seta.execution.tasks import Assignment, Event, Pool, Reach, Task, TaskDone
from seta.execution.workers.pools import InlinePool, ProcessPool
from seta.pipelines.loading import source_commit
from seta.store import records
from seta.store.database import is_storage_error, storable
from seta.store.header import FAILED, FINISHED, INTERRUPTED, RUNNING, STOPPED, read_header
from seta.store.kept_calls import KeptCalls
from seta.store.records import PairRecord, SampleRecord, pair_id
from seta.store.writer import Writer, writing
from seta.usercode.tracebacks import summarise, users_traceback
from seta.values.digest import digest

OnProgress = Callable[[Progress], None] | None
# Checking stored calls and screening may take this much of a budget of calls.
_PRELIMINARY_SHARE = 0.25


def carry_out(
    path: Path,
    experiment: Experiment,
    *,
    inline: bool,
    force: bool = False,
    on_progress: OnProgress = None,
) -> None:
    """Returns when the run has ended. `inline` allows one worker to be the calling process."""
    with writing(path) as writer:
        writer.plan(cancel=False)
        Coordinator(writer, experiment, on_progress).run(inline, force)


def failure(error: BaseException) -> dict[str, str]:
    """The status, message and traceback of a run that `error` has ended."""
    if not isinstance(error, Exception) or is_storage_error(error):
        message = str(error) if isinstance(error, SetaError) else ""
        return {"status": INTERRUPTED, "message": message}
    if isinstance(error, SetaError):
        return {"status": FAILED, "message": str(error), "traceback": getattr(error, "detail", "")}
    return {"status": FAILED, "message": summarise(error), "traceback": users_traceback(error)}


class Coordinator:
    """Decides which pairs are due, and hands them to a pool of workers."""

    def __init__(self, writer: Writer, experiment: Experiment, on_progress: OnProgress = None):
        self.writer, self.experiment, self.settings = writer, experiment, experiment.settings
        self.header = read_header(writer.path)
        self.collector = Collector(writer, experiment, self.header, on_progress)
        self.added = AddedLevels(experiment, self.collector, self.header.added_levels)
        self.source: Source | None = None
        self._before: dict[int, int] = {}

    def run(self, inline: bool, force: bool) -> None:
        """A resume that is refused, or cancelled before it has begun, writes nothing."""
        collector, header, experiment = self.collector, self.header, self.experiment
        changes = None
        if header.graph and "sampling" in header.meta:
            changes = Changes(header, experiment, self.writer.stored, collector.dependencies)
            changes.refuse_unless(force)
        else:
            self._begin(
                graph=experiment.plan.graph.to_json(),
                data=identity(experiment),
                versions=versions(),
                commit=source_commit(self.settings.pipeline),
            )
        try:
            with closing(pool_for(experiment, inline)) as self.pool:
                if changes:
                    changes.check_calls(self._check_calls)
                    changes.refuse_unless(force)
                    self.writer.forget_calls(changes.accept())
                    forced = [{"time": time.time(), "changes": changes.found}] * bool(changes.found)
                    self._begin(forced=[*header.meta.get("forced", []), *forced])
                self.source, notes = source_for(
                    experiment, collector.dependencies, self._check_calls
                )
                collector.note(notes)
                if experiment.variation:
                    self._follow(Results(read_header(Path(str(self.settings.reuse)))))
                elif not changes:
                    self._choose_samples()
                self._sweep()
            collector.end(status=FINISHED)
        except Stop as stop:
            collector.end(status=stop.status, message=str(stop))
        except BaseException as error:
            # On a full disk this fails too, and the freed lock marks the run as interrupted.
            with suppress(SetaError):
                collector.end(**failure(error))
            raise

    def _begin(self, **meta: object) -> None:
        meta = {"forced": [], "message": "", "traceback": "", "request": None} | meta
        meta |= {"settings": self.settings.to_json(), "revision": time.time_ns()}
        self.added.make_room()
        self.writer.plan(self.experiment.stored_conditions, status=RUNNING, **meta)
        self.collector.has_begun = True

    def _check_calls(self, assignments: list[Assignment]) -> Iterator[KeptCalls]:
        """The calls that these need beyond what they bring. None of them is stored."""
        task = Task(assignments, self._allowance(_PRELIMINARY_SHARE), checking=True)
        task.money = self._money()
        for event in self.pool.run(iter([] if self.collector.is_budget_spent else [task])):
            self.collector.count(event)
            if isinstance(event, KeptCalls):
                yield event

    def _choose_samples(self) -> None:
        experiment, settings = self.experiment, self.settings
        order = shuffled(len(experiment.samples), settings.seed)
        if settings.limit and experiment.twins:
            # A sample that can make no pair must not use up the limit.
            conditions = range(len(experiment.conditions))
            usable = [i for i in order if not all(experiment.lacks_twin(i, c) for c in conditions)]
            order = usable or order
        limit = min(settings.limit or len(order), len(order))
        routed = [one.name for one in experiment.plan.graph.components if one.when or one.for_each]
        screening = Screening(routed, limit)
        # Over-sampled ones come last, so the first samples of such a run would be no fair draw.
        if (
            settings.stratify
            and not settings.until_settled
            and routed
            and QUOTA < limit < len(order)
        ):
            self._screen(screening, order[: limit * SCREENING_FACTOR])
        weights, strata = screening.choose()
        self.writer.plan(
            (),
            ((order[turn], self._name(order[turn]), weight) for turn, weight in weights.items()),
            sampling={"screened": len(screening.reaches), "strata": [*map(asdict, strata)]},
        )

    def _follow(self, earlier: Results) -> None:
        """Takes over an earlier run's samples, and the traits that it found."""
        traced = [(i, one) for i, one in earlier.samples.items() if one.status == records.TRACED]
        traced.sort(key=lambda entry: entry[1].turn)
        samples = ((index, one.name, one.weight) for index, one in traced)
        self.writer.plan((), samples, sampling=earlier.header.meta["sampling"])
        known = self.experiment.plan.components
        self.collector.traits |= {one for one in earlier.header.traits if one[0] in known}

    def _name(self, index: int) -> str:
        name = str(self.experiment.samples.ids[index])
        return digest(name).hex()[:12] if self.settings.private else name

    def _screen(self, screening: Screening, order: list[int]) -> None:
        reached: dict[int, frozenset[str]] = {}
        packer = TaskPacker(
            self.experiment, lambda i, _: reached.update({i: frozenset()}), self.source
        )
        due = (Due(turn, index, []) for turn, index in enumerate(order))
        turn, self.collector.is_budget_spent = 0, False
        for event in self._work(
            packer, takewhile(lambda _: not screening.is_enough, due), _PRELIMINARY_SHARE
        ):
            if isinstance(event, Reach):
                reached[event.sample] = event.components
            # In shuffled order, whichever worker answers first, so that the choice is repeatable.
            while turn < len(order) and order[turn] in reached:
                screening.add(reached.pop(order[turn]))
                turn += 1

    def _sweep(self) -> None:
        collector, packer = (
            self.collector,
            TaskPacker(self.experiment, self._set_aside, self.source),
        )
        collector.is_budget_spent = False
        for due in chain(self._rounds(), self._search_rounds()):
            packer.experiment = self.added.experiment
            for _ in self._work(packer, due, 1.0):
                pass
        if collector.is_budget_spent:
            most = f"{self.settings.max_cost:g} in cost" if self._is_out_of_money() else None
            spent = f"Its budget of {most or f'{self.settings.max_calls:,} calls'} is spent"
            if collector.tried:
                raise Stop(STOPPED, f"{spent}. Resume it to spend more.")
            raise Stop(STOPPED, f"{spent} before one pair is done. Resume it with a larger budget.")
        collector.require_results()

    def _set_aside(self, index: int, reason: str) -> None:
        shown = "The sample could not be read" if self.settings.private else reason
        self.collector.take(SampleRecord(index, records.SET_ASIDE, shown))

    def _work(self, packer: TaskPacker, due: Iterator[Due], share: float) -> Iterator[Event | None]:
        """Has the samples traced within that share of the budget, and stores what comes back."""
        collector = self.collector
        reused = frozenset(self.source.components if self.source else ())
        added = self.added.for_workers
        tasks = (
            Task(
                group,
                self._allowance(share),
                frozenset(collector.examples.full),
                ranks_with_room=self.writer.large_values.wanted,
                reused=reused,
                unchanged=self.experiment.unchanged,
                traits=collector.traits,
                money=self._money(),
                added=added,
            )
            for group in takewhile(lambda _: not collector.is_budget_spent, packer.groups(due))
        )
        for event in self.pool.run(tasks):
            collector.take(event)
            if isinstance(event, TaskDone):
                packer.learn(event)
            yield event

    def _allowance(self, share: float) -> int | None:
        budget = self.settings.max_calls or (sys.maxsize if self.settings.max_cost else None)
        return None if budget is None else max(0, int(budget * share) - self.collector.calls)

    def _money(self) -> float:
        return (self.settings.max_cost or math.inf) - self.collector.cost

    def _is_out_of_money(self) -> bool:
        # A worker adds the same costs up in another order.
        return self.settings.max_calls is None or self._money() <= 1e-9

    def _rounds(self) -> Iterator[Iterator[Due]]:
        """All the work at once, or else in rounds until there is reason to stop.

        Each round is done whole before the next, so that workers and their speed decide nothing.
        """
        collector, stored = self.collector, self.writer.stored
        samples, done = stored.samples(), stored.finished_pairs()
        collector.progress.planned = len(samples) * len(self.experiment.conditions)
        collector.progress.done = len(done)
        collector.commit()
        order = sorted((one.turn, index, one.name) for index, one in samples.items())
        variation, asked = self.experiment.variation, range(len(self.experiment.conditions))
        why_to_stop = variation and variation.why_to_stop
        ends = [*looks(len(order))] if why_to_stop else [len(order)]
        if self.settings.until_settled and all(one.weight == 1 for one in samples.values()):
            begun = sum(one.status != records.PENDING for one in samples.values())
            least = least_samples(self.settings.find_limits) if self.settings.find_limits else 0
            ends = [end for end in looks(len(order)) if end >= max(begun, min(least, len(order)))]
        if lenders(self.experiment.conditions) and len(order) > 1:
            indices = [index for _, index, _ in order if index < len(self.experiment.samples)]
            self._before = {index: indices[turn - 1] for turn, index in enumerate(indices)}
        for start, end in pairwise([0, *ends]):
            if start:
                collector.commit()
                so_far = Results(read_header(self.writer.path))
                if collector.is_budget_spent or (not why_to_stop and is_settled(so_far)):
                    return
                if why_to_stop and (reason := why_to_stop(so_far)):
                    raise Stop(STOPPED, reason)
            yield self._due(order[start:end], asked, done)
            while collector.has_outdated_pairs and not collector.is_budget_spent:
                collector.commit()
                collector.has_outdated_pairs, done = False, stored.finished_pairs()
                collector.progress.done = len(done)
                yield self._due(order[:end], asked, done)

    def _search_rounds(self) -> Iterator[Iterator[Due]]:
        """First what the added levels lack, and then one more of each perturbation at a time."""
        collector, stored, max_rate = self.collector, self.writer.stored, self.settings.find_limits
        if not max_rate or self.experiment.variation:
            return
        collector.is_searching = True
        wanted: Sequence[int] = [one.id for one in self.added.conditions]
        collector.commit()
        samples = stored.samples().items()
        order = sorted(
            (one.turn, i, one.name) for i, one in samples if one.status == records.TRACED
        )
        while order and not collector.is_budget_spent:
            done, added = stored.finished_pairs(), stored.finished_pairs(added=True)
            collector.progress.added = len(added)
            if collector.has_outdated_pairs:
                collector.has_outdated_pairs, collector.progress.done = False, len(done)
                wanted = range(len(self.added.experiment.conditions))
            elif not (wanted := wanted or self.added.add_next(max_rate)):
                return
            yield self._due(order, wanted, done | added)
            collector.commit()
            wanted = ()

    def _due(
        self, samples: list[tuple[int, int, str]], conditions: Sequence[int], done: set[int]
    ) -> Iterator[Due]:
        """Those of the (turn, index, name) that lack pairs under these conditions."""
        experiment = self.added.experiment
        for turn, index, name in samples:
            if not (lacking := [one for one in conditions if pair_id(index, one) not in done]):
                continue
            self.collector.owed[index] = len(lacking)
            if index >= len(experiment.samples) or storable(self._name(index)) != name:
                self._set_aside(index, "It is no longer at its place in the data")
                continue
            for one in [one for one in lacking if experiment.lacks_twin(index, one)]:
                reason = f"The sample has no twin in '{experiment.conditions[one][0].name}'"
                self.collector.take(PairRecord(index, one, records.NO_TWIN, reason))
                lacking.remove(one)
            if lacking:
                yield Due(turn, index, lacking, self._before.get(index))


def pool_for(experiment: Experiment, inline: bool) -> Pool:
    if experiment.settings.scheduler:
        from seta.execution.workers.cluster import ClusterPool

        return ClusterPool(experiment)
    if inline and experiment.settings.workers == 1:
        return InlinePool(experiment)
    return ProcessPool(experiment)

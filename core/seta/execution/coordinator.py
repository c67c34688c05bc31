"""Carrying a run from wherever it stands to its end. One process does this, and writes the file."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import asdict
from functools import partial
from itertools import pairwise, takewhile
from pathlib import Path

from seta.analysis.advice.settling import is_settled, looks
from seta.analysis.results import Results
from seta.errors import SetaError
from seta.execution.changes import changes, fits_tables, identity, versions
from seta.execution.collector import Collector, Stop
from seta.execution.experiment import Experiment
from seta.execution.progress import Progress
from seta.execution.reuse.fingerprints import fingerprints
from seta.execution.reuse.oversight import changed_since, source_for
from seta.execution.sampling import QUOTA, SCREENING_FACTOR, Screening, shuffled
from seta.execution.task_packer import TaskPacker
from seta.execution.tasks import Assignment, CallCount, Pool, Printed, Reach, Task, TaskDone
from seta.execution.workers.pools import InlinePool, ProcessPool
from seta.pipelines.graph import Graph
from seta.store import records
from seta.store.database import is_storage_error, storable
from seta.store.header import FAILED, FINISHED, INTERRUPTED, RUNNING, STOPPED, Header, read_header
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
        coordinate(writer, experiment, inline, force, on_progress)


def coordinate(
    writer: Writer,
    experiment: Experiment,
    inline: bool,
    force: bool,
    on_progress: OnProgress = None,
) -> None:
    header = read_header(writer.path)
    is_resumed = header.graph is not None and "sampling" in header.meta
    changed = changes(header, experiment, writer.stored) if is_resumed else []
    _require_force(header, experiment.plan.graph, changed, force)
    collector = Collector(writer, experiment, header, on_progress)
    # A resume that is refused leaves the run as it was.
    has_begun = not is_resumed
    if has_begun:
        _begin(collector, header, is_resumed, changed)
    try:
        with closing(_pool(experiment, inline)) as pool:
            work = partial(_check_calls, collector, pool)
            if is_resumed:
                stale = changed_since(header, experiment, work) if _has_work(collector) else []
                changed += [f"component '{name}' gives other results than it did" for name in stale]
                _require_force(header, experiment.plan.graph, changed, force)
                writer.forget_calls(stale)
                _begin(collector, header, is_resumed, changed)
                has_begun = True
            collector.source, notes = source_for(experiment, work)
            collector.note(notes)
            collector.is_budget_spent = False
            if "sampling" not in header.meta:
                _choose_samples(collector, pool)
            _sweep(collector, pool)
        collector.commit(status=FINISHED)
    except Stop as stop:
        collector.commit(status=stop.status, message=str(stop))
    except BaseException as error:
        # On a full disk this fails too, and the freed lock marks the run as interrupted.
        with suppress(SetaError):
            collector.commit(**failure(error) if has_begun else {})
        raise


def failure(error: BaseException) -> dict[str, str]:
    if not isinstance(error, Exception) or is_storage_error(error):
        return {
            "status": INTERRUPTED,
            "message": str(error) if isinstance(error, SetaError) else "",
        }
    if isinstance(error, SetaError):
        return {"status": FAILED, "message": str(error), "traceback": getattr(error, "detail", "")}
    return {"status": FAILED, "message": summarise(error), "traceback": users_traceback(error)}


def _begin(collector: Collector, header: Header, is_resumed: bool, changed: list[str]) -> None:
    writer, experiment = collector.writer, collector.experiment
    forced = header.meta.get("forced", [])
    forced = [*forced, {"time": time.time(), "changes": changed}] if changed else forced
    before, now = collector.fingerprints, fingerprints(experiment.plan, experiment.settings.device)
    writer.forget_calls(name for name in before if before[name] != now.get(name))
    collector.fingerprints = now | {name: None for name in before if before[name] is None}
    graph = experiment.plan.graph
    described: dict[str, object] = {"data": identity(experiment), "versions": versions()}
    if is_resumed and header.graph:
        # Earlier pairs were judged by the stored graph, and a later resume is held to it too.
        graph, described = header.graph, {}
    writer.plan(
        experiment.stored_conditions,
        graph=graph.to_json(),
        settings=experiment.settings.to_json(),
        status=RUNNING,
        message="",
        traceback="",
        forced=forced,
        revision=time.time_ns(),
        **described,
    )


def _require_force(header: Header, graph: Graph, changed: list[str], force: bool) -> None:
    if not (changed and header.graph):
        return
    what = f"Cannot resume {header.path.name}: {'; '.join(changed)}."
    if not fits_tables(header.graph, graph):
        raise SetaError(f"{what} Its stored results have another shape, so start a new run.")
    if not force:
        raise SetaError(f"{what} Start a new run, or resume with --force to mix the results.")


def _has_work(collector: Collector) -> bool:
    stored, conditions = collector.writer.stored, len(collector.experiment.conditions)
    return len(stored.finished_pairs()) < stored.count_samples()[1] * conditions


def _check_calls(
    collector: Collector, pool: Pool, assignments: list[Assignment]
) -> Iterator[KeptCalls]:
    """The calls that these need beyond what they bring. Nothing of it is recorded."""
    task = Task(assignments, _allowance(collector, _PRELIMINARY_SHARE), checking=True)
    for event in pool.run(iter([] if collector.is_budget_spent else [task])):
        if isinstance(event, KeptCalls):
            yield event
        collector.take(event if isinstance(event, CallCount | TaskDone | Printed) else None)


def _pool(experiment: Experiment, inline: bool) -> Pool:
    if experiment.settings.scheduler:
        from seta.execution.workers.cluster import ClusterPool

        return ClusterPool(experiment)
    if inline and experiment.settings.workers == 1:
        return InlinePool(experiment)
    return ProcessPool(experiment)


def _choose_samples(collector: Collector, pool: Pool) -> None:
    experiment = collector.experiment
    settings, samples = experiment.settings, experiment.samples
    order = shuffled(len(samples), settings.seed)
    if settings.limit and experiment.twins:
        # A sample that can make no pair must not use up the limit.
        conditions = range(len(experiment.conditions))
        usable = [i for i in order if not all(experiment.lacks_twin(i, c) for c in conditions)]
        order = usable or order
    limit = min(settings.limit or len(order), len(order))
    routed = [
        component.name
        for component in experiment.plan.graph.components
        if component.when or component.for_each
    ]
    screening = Screening(routed, limit)
    # Over-sampled ones come last, so the first samples of such a run would be no fair draw.
    if settings.stratify and not settings.until_settled and routed and QUOTA < limit < len(order):
        _screen(collector, pool, screening, order[: limit * SCREENING_FACTOR])
    weights, strata = screening.choose()
    collector.writer.plan(
        (),
        ((order[turn], _name(experiment, order[turn]), w) for turn, w in weights.items()),
        sampling={"screened": len(screening.reaches), "strata": [asdict(one) for one in strata]},
    )


def _name(experiment: Experiment, index: int) -> str:
    name = str(experiment.samples.ids[index])
    return digest(name).hex()[:12] if experiment.settings.private else name


def _screen(collector: Collector, pool: Pool, screening: Screening, order: list[int]) -> None:
    reached: dict[int, frozenset[str]] = {}
    packer = TaskPacker(
        collector.experiment,
        lambda index, _: reached.update({index: frozenset()}),
        collector.source,
    )
    due = ((turn, index, list[int]()) for turn, index in enumerate(order))
    tasks = _tasks(
        collector, packer, takewhile(lambda _: not screening.is_enough, due), _PRELIMINARY_SHARE
    )
    turn = 0
    for event in pool.run(tasks):
        collector.take(event)
        if isinstance(event, Reach):
            reached[event.sample] = event.components
        elif isinstance(event, TaskDone):
            packer.learn(event)
        # In shuffled order, whichever worker answers first, so that the choice is repeatable.
        while turn < len(order) and order[turn] in reached:
            screening.add(reached.pop(order[turn]))
            turn += 1
    collector.is_budget_spent = False


def _sweep(collector: Collector, pool: Pool) -> None:
    experiment = collector.experiment

    def set_aside(index: int, reason: str) -> None:
        shown = "The sample could not be read" if experiment.settings.private else reason
        collector.take(SampleRecord(index, records.SET_ASIDE, shown))

    packer = TaskPacker(experiment, set_aside, collector.source)
    for due in _rounds(collector):
        for event in pool.run(_tasks(collector, packer, due, 1.0)):
            collector.take(event)
            if isinstance(event, TaskDone):
                packer.learn(event)
    if collector.is_budget_spent:
        spent = f"Its budget of {experiment.settings.max_calls:,} calls is spent"
        if not collector.tried:
            raise Stop(STOPPED, f"{spent} before one pair is done. Resume it with a larger budget.")
        raise Stop(STOPPED, f"{spent}. Resume it to spend more.")
    collector.require_results()


def _tasks(
    collector: Collector,
    packer: TaskPacker,
    due: Iterator[tuple[int, int, list[int]]],
    share: float,
) -> Iterator[Task]:
    reused = frozenset(collector.source.components if collector.source else ())
    for group in packer.groups(due):
        if collector.is_budget_spent:
            return
        full, ranks = frozenset(collector.examples.full), collector.writer.large_values.wanted
        yield Task(group, _allowance(collector, share), full, ranks_with_room=ranks, reused=reused)


def _allowance(collector: Collector, share: float) -> int | None:
    budget = collector.experiment.settings.max_calls
    return None if budget is None else max(0, int(budget * share) - collector.calls)


def _rounds(collector: Collector) -> Iterator[Iterator[tuple[int, int, list[int]]]]:
    """All the work at once, or else in rounds until the advice is settled.

    Each round is done whole before the next, so that workers and their speed decide nothing.
    """
    experiment, stored, progress = collector.experiment, collector.writer.stored, collector.progress
    samples, done = stored.samples(), stored.finished_pairs()
    conditions = range(len(experiment.conditions))
    progress.planned, progress.done = len(samples) * len(conditions), len(done)
    collector.commit()
    order = sorted((one.turn, index, one.name) for index, one in samples.items())
    ends = [len(order)]
    if experiment.settings.until_settled and all(one.weight == 1 for one in samples.values()):
        begun = sum(one.status != records.PENDING for one in samples.values())
        ends = [end for end in looks(len(order)) if end >= begun]
    for start, end in pairwise([0, *ends]):
        if start:
            collector.commit()
            if collector.is_budget_spent or is_settled(Results(read_header(collector.writer.path))):
                return
        yield _due(collector, order[start:end], done)


def _due(
    collector: Collector, samples: list[tuple[int, int, str]], done: set[int]
) -> Iterator[tuple[int, int, list[int]]]:
    """Those of the (turn, index, name) that lack pairs."""
    experiment, conditions = collector.experiment, range(len(collector.experiment.conditions))
    for turn, index, name in samples:
        if lacking := [one for one in conditions if pair_id(index, one) not in done]:
            collector.owed[index] = len(lacking)
            if index < len(experiment.samples) and storable(_name(experiment, index)) == name:
                twinless = [one for one in lacking if experiment.lacks_twin(index, one)]
                for one in twinless:
                    reason = f"The sample has no twin in '{experiment.conditions[one][0].name}'"
                    collector.take(PairRecord(index, one, records.NO_TWIN, reason))
                if lacking := [one for one in lacking if one not in twinless]:
                    yield turn, index, lacking
            else:
                collector.take(
                    SampleRecord(
                        index, records.SET_ASIDE, "It is no longer at its place in the data"
                    )
                )

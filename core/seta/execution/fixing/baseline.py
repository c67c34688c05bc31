"""Whether an earlier run is still what the pipeline would give, and so can be the baseline."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from seta.execution.changes import Changes
from seta.execution.coordinator import pool_for
from seta.execution.experiment import Experiment
from seta.execution.reuse.dependencies import Dependencies
from seta.execution.reuse.selection import source_for
from seta.execution.tasks import Assignment, Task
from seta.store.header import FINISHED, Header, read_header
from seta.store.kept_calls import KeptCalls
from seta.store.reader import read_run

_DECIDING = ("seed", "limit", "stratify", "repeats", "replay", "corruptions", "recorded", "clips")


def still_holds(experiment: Experiment, workspace: Path, inline: bool) -> bool:
    """Of the run that it reuses. A handful of that run's calls are made again to see."""
    earlier = experiment.settings.reuse
    if earlier is None or Path(earlier).resolve().parent != workspace.resolve():
        return False
    header, now = read_header(Path(earlier)), Dependencies({})
    if not _was_asked_the_same(header, experiment):
        return False
    now.add_code(experiment)
    # Declaring the fixes has changed the pipeline's file. The digests show what else has.
    without_file = replace(experiment, settings=replace(experiment.settings, pipeline=None))
    with read_run(header.path) as stored:
        if Changes(header, without_file, stored, now).found:
            return False
    with closing(pool_for(experiment, inline)) as pool:

        def work(assignments: list[Assignment]) -> Iterator[KeptCalls]:
            for event in pool.run(iter([Task(assignments, checking=True, traits=header.traits)])):
                if isinstance(event, KeptCalls):
                    for name, reads in event.reads.items():
                        now.reads[name] |= reads
                    yield event

        source, _ = source_for(experiment, now, work)
    plan, before = experiment.plan, Dependencies(header.meta["dependencies"])
    # A main function is never reused, so nothing above has looked at its files.
    if plan.main and now.changed_files(before, [plan.main.name, *plan.main.resources]):
        return False
    return source is not None and source.components >= plan.components.keys() - {plan.graph.main}


def _was_asked_the_same(header: Header, experiment: Experiment) -> bool:
    old, new = header.settings, experiment.settings
    return (
        header.status == FINISHED
        and header.keeps_calls
        and not header.why_not_resumable
        and all(getattr(old, name) == getattr(new, name) for name in _DECIDING)
        and [one[1:3] for one in header.conditions]
        == [one[1:3] for one in experiment.stored_conditions]
    )

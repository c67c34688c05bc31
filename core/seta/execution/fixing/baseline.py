"""Whether an earlier run is still what the pipeline would give, and so can be the baseline."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from seta.analysis.phrasing import listed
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


def why_outdated(earlier: Path, experiment: Experiment, workspace: Path) -> str:
    """Of the run that it reuses, a handful of whose calls are made again. "" if it still holds."""
    if earlier.resolve().parent != workspace.resolve():
        return "It is in another workspace."
    header, now = read_header(earlier), Dependencies({})
    if header.status != FINISHED or not header.keeps_calls or header.why_not_resumable:
        return "It is unfinished, or keeps no calls that this release can use."
    if not _was_asked_the_same(header, experiment):
        return "It had other settings or conditions."
    now.add_code(experiment)
    # Declaring the fixes has changed the pipeline's file. The digests show what else has.
    without_file = replace(experiment, settings=replace(experiment.settings, pipeline=None))
    with read_run(header.path) as stored:
        if found := Changes(header, without_file, stored, now).found:
            return f"Since then, {'; '.join(found)}."
    with closing(pool_for(experiment, inline=True)) as pool:

        def work(assignments: list[Assignment]) -> Iterator[KeptCalls]:
            for event in pool.run(iter([Task(assignments, checking=True, traits=header.traits)])):
                if isinstance(event, KeptCalls):
                    for name, reads in event.reads.items():
                        now.reads[name] |= reads
                    yield event

        source, notes = source_for(experiment, now, work)
    plan, before = experiment.plan, Dependencies(header.meta["dependencies"])
    # A main function is never reused, so nothing above has looked at its files.
    if plan.main and (files := now.changed_files(before, [plan.main.name, *plan.main.resources])):
        return f"Since then, {listed(files, most=3)} changed."
    is_whole = source and source.components >= plan.components.keys() - {plan.graph.main}
    return "" if is_whole else " ".join(notes)


def _was_asked_the_same(header: Header, experiment: Experiment) -> bool:
    old, new = header.settings, experiment.settings
    return all(getattr(old, name) == getattr(new, name) for name in _DECIDING) and [
        one[1:3] for one in header.conditions
    ] == [one[1:3] for one in experiment.stored_conditions]

"""Checks on the experiment itself. Each says what was seen and what to do."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from seta.analysis.advice.explanations import unexplained
from seta.analysis.advice.noise import Floor
from seta.analysis.call_order import unwatched_share
from seta.analysis.phrasing import counted, listed, percent
from seta.analysis.raising import RaisingPart
from seta.analysis.scores import (
    ENOUGH_ACTIVATIONS,
    ENOUGH_FAILURES,
    ENOUGH_SAMPLES,
    broken_criteria,
    is_low_confidence,
    scores,
)
from seta.analysis.table import Table
from seta.analysis.unsteady import unsteady_components
from seta.severity import SEVERITIES
from seta.store import records
from seta.store.header import FAILED, FINISHED, Header
from seta.store.reader import read_run
from seta.store.records import Count, SampleInfo, Unscored
from seta.usercode.notebooks import Displayed

_SATURATED, _SATURATED_PAIRS = 0.9, 10
_UNCHANGED = 0.2
_COPIES = 0.1
_UNWATCHED = 0.3
_UNSCORED_REMEDIES = {
    records.UNSCORED: "This was not the model's doing. Resume the run to try them again.",
    records.RELATION_ERROR: "Mend the relation. No component was blamed for these pairs.",
    records.PERTURBATION_ERROR: "Mend the perturbation. No component was blamed for these pairs.",
    records.REPLAY_ERROR: "They have a violation, so failure rates are too low without them. Mend "
    "the cause and resume, or run without replay.",
    records.UNALIGNED: "They have a violation, so failure rates are too low without them.",
    records.OVER_LIMIT: "Cap the number of items that the component returns.",
    records.NO_TWIN: "They are in no figure. To include them, add twins and resume.",
    records.OUT_OF_FRAME: "The right answer changes with the image. Use lower severities, or keep "
    "its size.",
}


@dataclass(frozen=True)
class Finding:
    """`check` names the kind of finding, and `components` those that it is about."""

    check: str
    seen: str
    remedy: str
    components: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.seen} {self.remedy}"


class Findings(list[Finding], Displayed):
    """A list that a notebook can show."""


def unwatched(header: Header) -> Iterator[Finding]:
    graph = header.graph
    if graph is None or graph.main is None or len(graph.components) == 1:
        return
    with read_run(header.path) as stored:
        share = unwatched_share(stored.clean_timings())
    if share > _UNWATCHED:
        yield Finding(
            "unwatched",
            f"{percent(share)} of a trace's time is spent outside the watched parts.",
            f"If a model runs there, its errors count for the part that reads it, or for "
            f"{graph.main}. Watch it too.",
            (graph.main,),
        )


def completeness(
    header: Header, samples: Mapping[int, SampleInfo], unscored: Sequence[Unscored]
) -> Iterator[Finding]:
    if header.status != FINISHED:
        state = "has failed" if header.status == FAILED else f"is {header.status}"
        seen = f"The run {state}, with {header.done:,} of {header.planned:,} pairs done."
        remedy = "The figures will move." if header.is_live else header.message or "Resume it."
        yield Finding("incomplete", seen, remedy)
    if aside := [one for one in samples.values() if one.status == records.SET_ASIDE]:
        yield Finding(
            "set aside",
            f"{len(aside):,} of {counted(len(samples), 'sample')} set aside: "
            f"{listed([one.name for one in aside], most=4)}. "
            f"The first: {aside[0].reason.rstrip('.')}.",
            "They are in no figure. Mend the files and resume, or mend the code and run again.",
        )
    contents = Counter(one.digest for one in samples.values() if one.status == records.TRACED)
    if (copies := contents.total() - len(contents)) > _COPIES * contents.total():
        yield Finding(
            "duplicates",
            f"{copies:,} of {counted(contents.total(), 'sample')} are exact copies of others, and "
            "get the same perturbations.",
            "Intervals and tests count copies as one sample. Add distinct ones for more evidence.",
        )
    for status, count in Counter(pair.status for pair in unscored).items():
        reason = next(pair.reason for pair in unscored if pair.status == status).rstrip(".")
        seen = f"{counted(count, 'pair')} left unscored. The first: {reason}."
        yield Finding(status, seen, _UNSCORED_REMEDIES.get(status, ""))
    for forced in header.meta.get("forced", ()):
        seen = f"The run was resumed by force after this: {'; '.join(forced['changes'])}."
        yield Finding(
            "forced", seen, "Its pairs mix two versions. Run it again before relying on it."
        )


def raising(parts: Sequence[RaisingPart]) -> Iterator[Finding]:
    for part in parts:
        remedy = (
            "Where it raises on the perturbed sample too, the pair passes. If that is no ordinary "
            "outcome, mend it and run again."
        )
        yield Finding("raises when clean", str(part), remedy, (part.name,))


def evidence(table: Table, failure: str) -> Iterator[Finding]:
    if not len(table):
        return
    failed, by_name = table.failed(failure), scores(table, failure)
    if is_low_confidence(table, failed):
        distinct = "distinct " * (table.distinct_samples < len(table.sample_starts))
        yield Finding(
            "too few failures",
            f"{counted(table.distinct_pairs(failed), f'{distinct}pair')} failed, "
            f"from {counted(table.distinct_samples, f'{distinct}sample')}; "
            f"intervals need {ENOUGH_FAILURES} failed pairs and {ENOUGH_SAMPLES} samples.",
            "Add samples, perturbations or higher severities.",
        )
    if never := tuple(name for name, score in by_name.items() if not score.activations):
        seen = f"Never reached in a scored pair: {listed(never)}."
        yield Finding(
            "never reached",
            seen,
            "Check the routing and any samples set aside, or add samples that lead there.",
            never,
        )
    if rare := tuple(
        n for n, score in by_name.items() if 0 < score.activations < ENOUGH_ACTIVATIONS
    ):
        counts = listed([f"{name} ({by_name[name].activations})" for name in rare])
        seen = f"Called in under {ENOUGH_ACTIVATIONS} pairs: {counts}."
        remedy = "Add samples" + " that lead there" * (len(table) >= ENOUGH_ACTIVATIONS)
        yield Finding("too few activations", seen, f"{remedy}.", rare)
    yield from _saturated(table)
    yield from _unchanged(table)
    if alike := [table.conditions[group[0]].perturbation for group in table.alike]:
        seen = f"Every severity gave the same input under {listed(alike)}."
        yield Finding("same at every severity", seen, "Its pairs count once. One severity will do.")
    if sentence := unexplained(table, failure):
        remedy = (
            "The code may read something that replay cannot set, such as a clock or a database. "
            "Hand it to a watched part as an argument."
        )
        yield Finding("unexplained", sentence, remedy)
    if sampled := int(table.worlds.sampled[table.game].sum()):
        yield Finding(
            "sampled replay",
            f"{counted(sampled, 'pair')} had too many branches to replay in full.",
            "Their shares come from sampled orders, their what-if for two or more components is "
            "approximate, and they are left out of interactions and cut sets.",
        )


def steadiness(table: Table, floors: Mapping[str, Floor]) -> Iterator[Finding]:
    for name, one in unsteady_components(table).items():
        yield Finding("unsteady", one.seen, one.remedy, (name,))
    for name, floor in floors.items():
        if floor.is_within:
            yield Finding(
                "within noise floor",
                f"{name} violates no more under perturbation than its noise floor of "
                f"{percent(floor.rate.value)} explains.",
                "The advice does not count that. Make it steadier, or add samples.",
                (name,),
            )


def _saturated(table: Table) -> Iterator[Finding]:
    broken, measured = broken_criteria(table).sum(axis=0), (~np.isnan(table.worst)).sum(axis=0)
    for column, (name, criterion) in enumerate(table.graph.criteria):
        if measured[column] >= _SATURATED_PAIRS and broken[column] >= _SATURATED * measured[column]:
            index = table.graph.index(name)
            calls = (
                table.count(Count.VIOLATING)[:, index].sum()
                / table.count(Count.CALLS)[:, index].sum()
            )
            yield Finding(
                "saturated",
                f"'{criterion.name}' of {name} "
                f"fails in {percent(broken[column] / measured[column])} "
                f"of pairs (the component, in {percent(calls)} of its calls), which flattens α.",
                "Loosen it or add milder severities, and read the per-call rates.",
                (name,),
            )


def _unchanged(table: Table) -> Iterator[Finding]:
    size = len(table.conditions)
    same, pairs = (
        np.bincount(table.condition, table.unchanged, size),
        np.bincount(table.condition, None, size),
    )
    idle = [c for c in table.conditions if pairs[c.id] and same[c.id] >= _UNCHANGED * pairs[c.id]]
    for name in dict.fromkeys(condition.perturbation for condition in idle):
        ids = [c.id for c in idle if c.perturbation == name]
        levels = listed([str(table.conditions[index].severity) for index in ids])
        if not table.conditions[ids[0]].has_severity:
            share = percent(same[ids].sum() / pairs[ids].sum())
            seen = f"{share} of the samples of {name} are the same as their clean twins."
            yield Finding("changed nothing", seen, "Those pairs pass, which lowers its rate.")
            continue
        has_room = max(table.conditions[index].severity for index in ids) < max(SEVERITIES)
        yield Finding(
            "changed nothing",
            f"{name} changed nothing in {percent(same[ids].sum() / pairs[ids].sum())} "
            f"of its pairs at severity {levels}.",
            "Those pairs pass untested. Check that it suits the data"
            + (", or raise the severity." if has_room else "."),
        )

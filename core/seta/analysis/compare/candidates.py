"""A baseline and several candidate fixes side by side, on the pairs that they all scored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from seta.analysis.compare.accuracy import RIGHT, counted_in
from seta.analysis.compare.changes import LEVEL
from seta.analysis.compare.common_pairs import pair_up_all
from seta.analysis.compare.comparison import (
    Comparison,
    RunLike,
    compared,
    results_of,
    titles,
    with_fault_changes,
    with_limits,
)
from seta.analysis.faults.effects import parted_weights
from seta.analysis.resampling import Estimate, rate, rates
from seta.analysis.results import Results
from seta.analysis.table import Array, Table
from seta.analysis.triage.enrichment import holm
from seta.analysis.weights import Weights
from seta.errors import SetaError
from seta.store.reader import read_run
from seta.store.records import Count
from seta.usercode.notebooks import Displayed

_CALL = np.dtype([("pair", "i8"), ("component", "i8"), ("seconds", "f8")])


@dataclass(frozen=True)
class Standing:
    """One run's figures: for the whole pipeline, or for a `component`. None is not measured.

    `changed` is the share of pairs whose final answer changed, or on which the component is out of
    spec. Seconds are those of all calls in a perturbed trace, among the traces that have one.
    """

    run: str
    component: str | None
    changed: Estimate | None
    clean_accuracy: Estimate | None
    perturbed_accuracy: Estimate | None
    median_seconds: float | None
    p95_seconds: float | None


@dataclass(frozen=True)
class Candidates(Displayed):
    """`comparisons` has each candidate against the baseline, under a name of its own.

    An incomparable one has no `standings`, and takes no pairs from the others.
    """

    baseline: str
    pairs: int
    standings: tuple[Standing, ...]
    comparisons: dict[str, Comparison]

    def __str__(self) -> str:
        return "\n".join(f"{name}: {found}" for name, found in self.comparisons.items())


def compare_fixes(
    baseline: RunLike,
    candidates: Sequence[RunLike],
    *,
    failure: str | None = None,
    weights: Weights | None = None,
    held_back: bool | None = None,
) -> Candidates:
    """Changed answers, accuracy and latency of several fixes, overall and by component.

    Args:
        baseline: The run before any fix, or its path.
        candidates: A run for each fix.
        failure: What fails a pair, for each candidate's verdict, as in `compare`.
        weights: How often each condition occurs, by "fog" or "fog:3".
        held_back: Which samples count, as in `compare`.

    Raises:
        SetaError: If there is no candidate, or for whatever `compare` raises.

    Example:
        >>> found = seta.compare_fixes(before, [retrained, larger])
        >>> {name: one.verdict for name, one in found.comparisons.items()}
    """
    if isinstance(candidates, str) or not isinstance(candidates, Sequence) or not candidates:
        raise SetaError(f"The candidates must be a list of one run or more, not {candidates!r}.")
    old, *others = runs = [results_of(run) for run in (baseline, *candidates)]
    first, *names = titles(runs)
    weights = weights and parted_weights(others[0].header.conditions, weights)[0]
    if len(set(names)) < len(names):
        raise SetaError("Two candidates are the same run, or are named alike. Drop or rename one.")
    comparisons, tables, rejudged = {}, {}, {}
    changed: dict[str, Array | None] = {}
    pairings = pair_up_all(old, others, failure, held_back)
    for name, new, pairing in zip(names, others, pairings, strict=True):
        found = compared(old, new, pairing, failure, weights)
        comparisons[name] = with_limits(
            with_fault_changes(found, old, new, held_back), old, new, held_back
        )
        if found.verdict != "incomparable":
            pairing = pairing.weighted(weights) if weights else pairing
            # The stored times go by each run's own ids.
            tables[first] = old, replace(pairing.before, ids=old.table.ids[pairing.old_rows])
            tables[name] = new, pairing.after
            parts = pairing.parts
            changed[first] = pairing.before.failed("output")
            changed[name] = None if parts.lost_outputs else pairing.failed("output")[1]
            rejudged[name] = parts.rejudged
    comparisons = _among_several(comparisons)
    standings, pairs = list[Standing](), 0
    for name, (results, table) in tables.items():
        standings += _standings(name, results, table, changed[name], rejudged.get(name, ()))
        pairs = len(table)
    order = list(dict.fromkeys(one.component for one in standings))
    standings.sort(key=lambda one: order.index(one.component))
    return Candidates(first, pairs, tuple(standings), comparisons)


def _among_several(comparisons: dict[str, Comparison]) -> dict[str, Comparison]:
    """Of many useless fixes one looks better by chance, so that verdict allows for their number."""
    p_values = holm(np.array([_p_of_gain(one) for one in comparisons.values()]))
    for (name, one), p in zip(list(comparisons.items()), p_values, strict=True):
        if one.verdict == "better" and p >= LEVEL:
            reason = f"may be chance among {len(comparisons)} fixes"
            headline = f"The gain {reason}. Taken alone: {one.headline}"
            comparisons[name] = replace(one, verdict="unclear", reason=reason, headline=headline)
    return comparisons


def _p_of_gain(comparison: Comparison) -> float:
    if comparison.verdict != "better":
        return 1.0
    gains = [one for one in comparison.accuracy.values() if one.direction > 0]
    gains += [one for one in comparison.moved.values() if one.direction < 0]
    gains += [one.silent for one in comparison.faults.values() if one.silent.direction < 0]
    shift = comparison.overall
    overall = shift.p_value if shift and shift.verdict == "better" else 1.0
    return min(overall, *(one.p_value or 1.0 for one in gains), 1.0)


def _standings(
    run: str, results: Results, table: Table, answers: Array | None, rejudged: Sequence[str]
) -> Iterator[Standing]:
    """`answers` marks the changed ones. A rate under other relations than before is left out."""

    def standing(component: str | None, changed: Array | None, seconds: Array) -> Standing:
        labelled = counted_in(table, Count.LABELLED, component)
        clean, perturbed = (
            rates(table, counted_in(table, right, component), labelled)[0]
            if labelled.any()
            else None
            for right in RIGHT.values()
        )
        median = p95 = None
        if (called := ~np.isnan(seconds)).any():
            median, p95 = np.quantile(
                seconds[called], [0.5, 0.95], weights=table.weight[called], method="inverted_cdf"
            ).tolist()
        measured = None if changed is None else rate(table, changed)
        return Standing(run, component, measured, clean, perturbed, median, p95)

    graph, seconds = table.graph, seconds_by_component(results, table)
    # The time of plain code's main function includes that of its parts.
    whole = seconds[:, graph.index(graph.main)] if graph.main else np.nansum(seconds, axis=1)
    yield standing(None, answers, whole)
    for index, component in enumerate(graph.components):
        is_judged = table.is_judged[index] and table.active[:, index].any()
        violated = (
            table.violated[:, index] if is_judged and component.name not in rejudged else None
        )
        yield standing(component.name, violated, seconds[:, index])


def seconds_by_component(results: Results, table: Table) -> Array:
    """Pair × component, and NaN where it made no call."""
    with read_run(results.header.path) as stored:
        calls = np.fromiter(stored.call_seconds(), _CALL)
    calls = calls[np.isin(calls["pair"], table.ids)]
    order = np.argsort(table.ids)
    cells = order[np.searchsorted(table.ids, calls["pair"], sorter=order)], calls["component"]
    seconds = np.full((len(table), len(table.graph.components)), np.nan)
    seconds[cells] = 0
    np.add.at(seconds, cells, calls["seconds"])
    return seconds

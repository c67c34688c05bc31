"""What became of each of a baseline's pairs with a fix in place."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from seta.analysis.compare.candidates import seconds_by_component
from seta.analysis.compare.clean_answers import clean_answers
from seta.analysis.compare.common_pairs import pair_up
from seta.analysis.results import Results
from seta.analysis.table import Array
from seta.store.records import NOT_A_PAIR, SET_ASIDE, UNSCORED, Count


@dataclass(frozen=True)
class Outcomes:
    """Arrays over the baseline's pairs. A pair on which the fix gave no answer counts as lost.

    `loss` is what a fix is chosen by. For an output that a label judges, it is the share of wrong
    calls. For any other, it is 1 if the answer is not the baseline's clean one, so that a fix gains
    nothing by spoiling both traces alike. `clean_loss` is the same of the clean trace, and
    `clean_wrong` the part of it that labels show.
    """

    tried: Array
    loss: Array
    clean_loss: Array
    clean_wrong: Array
    # How many components are out of spec.
    violations: Array
    figures: dict[str, Any] = field(default_factory=dict)
    # Why the fix cannot be shipped or was not tried to the end, if so.
    failure: str = ""
    is_dropped: bool = False
    # Its clean answers have collapsed to a few. That can pass for a gain where one is common.
    ignores_input: bool = False


def outcomes_of(
    baseline: Results, results: Results, clean_changes: Mapping[str, Collection[int]]
) -> Outcomes:
    """`results` has the baseline's samples and conditions, under the same numbers.

    `clean_changes` has, by output, the samples whose clean answer is not the baseline's.
    """
    old, new = baseline.table, results.table
    scored = np.isin(old.ids, new.ids)
    rows = np.searchsorted(new.ids, old.ids[scored])

    def spread(values: Array, otherwise: float) -> Array:
        found = np.full((len(old), *values.shape[1:]), otherwise, float)
        found[scored] = values[rows]
        return found

    aside = [index for index, one in results.samples.items() if one.status == SET_ASIDE]
    lost = [one.pair for one in results.unscored if one.status not in (UNSCORED, *NOT_A_PAIR)]
    is_aside = np.isin(old.sample, aside)
    names = [old.graph.names[index] for index in old.judged("output")]
    outputs = [new.graph.index(name) for name in names]
    changed = spread(new.violated[:, outputs], 1) > 0
    moved = np.stack([np.isin(old.sample, list(clean_changes.get(n, ()))) for n in names], axis=1)
    moved |= is_aside[:, None]

    labelled = old.count(Count.LABELLED)[:, old.judged("output")]
    calls = np.maximum(labelled, spread(new.count(Count.LABELLED)[:, outputs], 0)) * (labelled > 0)
    right, clean_right = (
        spread(new.count(column)[:, outputs], 0) * (labelled > 0)
        for column in (Count.RIGHT_PERTURBED, Count.RIGHT_CLEAN)
    )
    wrong, clean_wrong = ((calls - one) / np.maximum(calls, 1) for one in (right, clean_right))
    return Outcomes(
        tried=scored | is_aside | np.isin(old.ids, lost),
        loss=np.where(labelled > 0, wrong, changed | moved).max(axis=1),
        clean_loss=np.where(labelled > 0, clean_wrong, moved).max(axis=1),
        clean_wrong=clean_wrong.max(axis=1),
        violations=spread(new.violated.sum(axis=1), len(old.graph.components)),
        figures={
            "changed": np.any(changed, axis=1),
            "against_baseline": np.any(changed | moved, axis=1),
            "clean_changed": np.any(moved, axis=1),
            "labelled": calls.sum(axis=1),
            "right": right.sum(axis=1),
            "clean_right": clean_right.sum(axis=1),
            "seconds": spread(_seconds(results), np.nan),
        },
    )


def ignores_input(baseline: Results, results: Results, is_more_accurate: bool) -> bool:
    pairing = pair_up(baseline, results, "output", held_back=False)
    return bool(clean_answers(baseline, results, pairing, is_more_accurate).warning)


def not_run(pairs: int, failure: str) -> Outcomes:
    none = np.zeros(pairs)
    return Outcomes(none > 0, none, none, none, none, failure=failure)


def _seconds(results: Results) -> Array:
    """Of each perturbed trace. A main function's time includes that of its parts."""
    graph, seconds = results.table.graph, seconds_by_component(results, results.table)
    return seconds[:, graph.index(graph.main)] if graph.main else np.nansum(seconds, axis=1)

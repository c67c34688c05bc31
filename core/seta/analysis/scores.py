"""The published SETA scores, and true accuracy where there are labels."""

from dataclasses import dataclass

import numpy as np

from seta.analysis.resampling import Estimate, rates, ratios
from seta.analysis.table import Array, Table
from seta.store.records import Count

ENOUGH_FAILURES = 100
ENOUGH_SAMPLES = 30
ENOUGH_ACTIVATIONS = 30


@dataclass(frozen=True)
class Score:
    """`activations` and `violations` count pairs, failed or not, and are never weighted."""

    activations: int
    violations: int
    violating_samples: int
    fc: float
    alpha: Estimate
    low_confidence: bool


@dataclass(frozen=True)
class Accuracy:
    """Over the clean calls that the label could judge. A missing or raising call is wrong."""

    calls: int
    clean: Estimate
    perturbed: Estimate


def is_low_confidence(table: Table, failed: Array) -> bool:
    return bool(failed.sum() < ENOUGH_FAILURES or len(table.sample_starts) < ENOUGH_SAMPLES)


def scores(table: Table, failure: str, violated: Array | None = None) -> dict[str, Score]:
    """FC_i = Σ Z_i over failed pairs ÷ failed pairs, and α_i = FC_i ÷ Σ FC_j.

    `violated` takes the place of the stored Z, for scoring again under other thresholds.
    """
    z = table.violated if violated is None else violated
    failed = np.asarray(z[:, table.judged(failure)].any(axis=1))
    blamed = z & failed[:, None]
    alphas = ratios(table, blamed, blamed.sum(axis=1))
    fcs = table.weight @ blamed / (table.weight @ failed or 1)
    samples = (
        np.logical_or.reduceat(z, table.sample_starts).sum(axis=0) if len(table) else z.sum(axis=0)
    )
    activations, violations = table.active.sum(axis=0), z.sum(axis=0)
    thin = (activations < ENOUGH_ACTIVATIONS) | (samples < ENOUGH_SAMPLES)
    thin |= is_low_confidence(table, failed)
    return {
        name: Score(
            int(activations[i]),
            int(violations[i]),
            int(samples[i]),
            float(fcs[i]),
            alphas[i],
            bool(thin[i]),
        )
        for i, name in enumerate(table.graph.names)
    }


def broken_criteria(table: Table, thresholds: Array | None = None) -> Array:
    """Pair × `graph.criteria`: whether some call broke it, at its own threshold or a given one."""
    criteria = [criterion for _, criterion in table.graph.criteria]
    limits = np.array([c.threshold for c in criteria]) if thresholds is None else thresholds
    at_least = np.array([criterion.at_least for criterion in criteria])
    return np.where(at_least, table.worst < limits, table.worst > limits)


def accuracies(table: Table) -> dict[str, Accuracy]:
    labelled = table.count(Count.LABELLED)
    clean = rates(table, table.count(Count.RIGHT_CLEAN), labelled)
    perturbed = rates(table, table.count(Count.RIGHT_PERTURBED), labelled)
    return {
        name: Accuracy(int(calls), clean[i], perturbed[i])
        for i, (name, calls) in enumerate(zip(table.graph.names, labelled.sum(axis=0), strict=True))
        if calls
    }

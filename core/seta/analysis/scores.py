"""The published SETA scores, and true accuracy where there are labels."""

from dataclasses import dataclass

import numpy as np

from seta.analysis.resampling import Estimate, rate, rates, ratios
from seta.analysis.table import Array, Table
from seta.store.records import Count

ENOUGH_FAILURES = 100
ENOUGH_SAMPLES = 30
ENOUGH_ACTIVATIONS = 30


@dataclass(frozen=True)
class Score:
    """`activations` and `violations` count pairs, failed or not, and are never weighted.

    A component that is not `judged` has no violations, FC or α: its figures are 0, and not shown.
    """

    activations: int
    violations: int
    fc: float
    alpha: Estimate
    low_confidence: bool
    judged: bool


@dataclass(frozen=True)
class Accuracy:
    """Over the clean calls that the label could judge. A missing or raising call is wrong."""

    calls: int
    clean: Estimate
    perturbed: Estimate


def failure_rates(table: Table) -> dict[str, Estimate]:
    """Under each definition of failure that the run can be put to."""
    parts = {failure: table.under(failure) for failure in table.failures}
    return {failure: rate(part, part.failed(failure)) for failure, part in parts.items()}


def is_low_confidence(table: Table, failed: Array) -> bool:
    return table.distinct_pairs(failed) < ENOUGH_FAILURES or table.distinct_samples < ENOUGH_SAMPLES


def scores(table: Table, failure: str, violated: Array | None = None) -> dict[str, Score]:
    """FC_i = Σ Z_i over failed pairs ÷ failed pairs, and α_i = FC_i ÷ Σ FC_j.

    `violated` takes the place of the stored Z, for scoring again under other thresholds.
    """
    z = table.violated if violated is None else violated
    failed = table.failed_given(z, failure)
    blamed = z & failed[:, None]
    alphas = ratios(table, blamed, blamed.sum(axis=1))
    fcs = table.weight @ blamed / (table.weight @ failed or 1)
    differing = z | (table.differs & ~table.is_judged)
    samples = np.zeros((table.distinct_samples, z.shape[1]), bool)
    if len(table):
        on_sample = np.logical_or.reduceat(differing, table.sample_starts)
        np.logical_or.at(samples, table.distinct_sample, on_sample)
    samples = samples.sum(axis=0)
    activations, violations = table.active.sum(axis=0), z.sum(axis=0)
    thin = (activations < ENOUGH_ACTIVATIONS) | (samples < ENOUGH_SAMPLES)
    thin |= is_low_confidence(table, failed)
    return {
        name: Score(
            int(activations[i]),
            int(violations[i]),
            float(fcs[i]),
            alphas[i],
            bool(thin[i]),
            bool(table.is_judged[i]),
        )
        for i, name in enumerate(table.graph.names)
    }


def broken_criteria(table: Table, thresholds: Array | None = None) -> Array:
    """Pair × `graph.criteria`: whether some call broke it, at its own threshold or a given one."""
    criteria = [criterion for _, criterion in table.graph.criteria]
    limits = np.array([c.threshold for c in criteria]) if thresholds is None else thresholds
    at_least = np.array([criterion.at_least for criterion in criteria])
    judged = [table.is_judged[table.graph.index(owner)] for owner, _ in table.graph.criteria]
    broken = np.where(at_least, table.worst < limits, table.worst > limits)
    return np.asarray(broken & np.array(judged, bool))


def accuracies(table: Table) -> dict[str, Accuracy]:
    labelled = table.count(Count.LABELLED)
    clean = rates(table, table.count(Count.RIGHT_CLEAN), labelled)
    perturbed = rates(table, table.count(Count.RIGHT_PERTURBED), labelled)
    return {
        name: Accuracy(int(calls), clean[i], perturbed[i])
        for i, (name, calls) in enumerate(zip(table.graph.names, labelled.sum(axis=0), strict=True))
        if calls
    }

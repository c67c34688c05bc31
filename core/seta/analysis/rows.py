"""The columns that programs see for each component, in DataFrames and in JSON."""

from typing import Any

from seta.analysis.causes import causes
from seta.analysis.clean_errors import CleanErrors
from seta.analysis.resampling import Estimate, rates
from seta.analysis.results import Results
from seta.analysis.scores import accuracies, scores
from seta.analysis.suspects import stretch_names, suspects_of
from seta.analysis.table import Table
from seta.store.records import Count

Rows = dict[str, dict[str, Any]]
_NEED_RELATIONS = ("fc", "alpha", "alpha_low", "alpha_high")


def attribution_rows(table: Table, failure: str) -> Rows:
    return {
        name: {"activations": score.activations, "violations": score.violations, "fc": score.fc}
        | _columns("alpha", score.alpha)
        | {"low_confidence": score.low_confidence}
        | ({} if score.judged else dict.fromkeys(_NEED_RELATIONS))
        for name, score in scores(table, failure).items()
    }


def cause_rows(table: Table, failure: str) -> Rows:
    within = stretch_names(suspects_of(table))
    return {
        name: _columns("share", cause.share)
        | {"fixed_alone": cause.fixed_alone, "stretch": within.get(name)}
        for name, cause in causes(table, failure).items()
    }


def stretch_rows(table: Table, failure: str) -> Rows:
    """The figures of each stretch as one."""
    among = [one for one in suspects_of(table) if one.is_stretch]
    found = causes(table, failure, among).values() if among else ()
    return {
        one.name: _columns("share", cause.share)
        | {"fixed_alone": cause.fixed_alone, "components": list(one.components)}
        for one, cause in zip(among, found, strict=True)
    }


def rate_rows(results: Results, table: Table) -> Rows:
    """A column is left out where the run lacks what it needs: replay, repeats or labels.

    A component with no relations has no rates but its accuracy.
    """
    names, own = table.graph.names, table.count(Count.OWN)
    measures = {
        "violation_rate": rates(table, table.violated),
        "violation_rate_per_call": rates(
            table, table.count(Count.VIOLATING), table.count(Count.CALLS)
        ),
    }
    if table.replayed:
        measures["own_rate"] = rates(table, own > 0)
        measures["own_rate_per_call"] = rates(table, own, table.count(Count.CLEAN_CALLS))
    rows: Rows = {name: {} for name in names}
    for measure, estimates in measures.items():
        for name, estimate in zip(names, estimates, strict=True):
            rows[name] |= _columns(measure, estimate)
    for name, floor in results.floors(table).items():
        rows[name] |= _columns("noise_floor", floor.rate)
    rows = {name: rows[name] if table.is_judged[i] else {} for i, name in enumerate(names)}
    for name, accuracy in accuracies(table).items():
        rows[name] |= _columns("clean_accuracy", accuracy.clean)
        rows[name] |= _columns("perturbed_accuracy", accuracy.perturbed)
    return rows


def clean_error_rows(errors: CleanErrors) -> Rows:
    return {
        name: _columns("share", cause.share) | {"fixed_alone": cause.fixed_alone}
        for name, cause in errors.causes.items()
    }


def _columns(name: str, estimate: Estimate) -> dict[str, Any]:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}

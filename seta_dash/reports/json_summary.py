"""A run as JSON."""

from dataclasses import asdict
from typing import Any

from seta.analysis import (
    FailureGroups,
    Results,
    attribution_rows,
    cause_rows,
    clean_error_rows,
    failure_rates,
    limits_of,
    rate,
    rate_rows,
    stretch_rows,
)
from seta.store import SET_ASIDE
from seta_dash.reports.contents import framed
from seta_dash.reports.groups import TOP_GROUPS
from seta_dash.reports.limits import failure_of_limits


def summary(results: Results, asked: str | None) -> dict[str, Any]:
    """`pairs` counts the scored ones."""
    rates = failure_rates(results.table)
    results, failure, advice = framed(results, asked)
    header, table = results.header, results.table
    parts = [attribution_rows(table, failure)]
    parts += [cause_rows(table, failure)] if table.replayed else []
    errors, groups = results.clean_errors, FailureGroups(results, failure)
    left_over = asdict(rate(table, table.left_over(failure))) if table.replayed else None
    return {
        "path": str(header.path),
        "name": header.name,
        "pipeline": table.graph.name,
        "status": header.status,
        "failure": failure,
        "weights": results.weights,
        "samples": len(table.sample_starts),
        "pairs": len(table),
        "failures": int(table.failed(failure).sum()),
        "unscored": len(results.unscored),
        "set_aside": sum(one.status == SET_ASIDE for one in results.samples.values()),
        "failure_rates": {kind: asdict(estimate) for kind, estimate in rates.items()},
        "components": {
            name: {column: value for part in parts for column, value in part[name].items()}
            for name in table.graph.names
        },
        "stretches": stretch_rows(table, failure),
        "noise_floor": left_over if table.has_noise_floor else None,
        "unexplained": None if table.has_noise_floor else left_over,
        "component_rates": rate_rows(results, table),
        "clean_errors": clean_error_rows(errors) if errors else {},
        "failure_groups": [groups.row(one) for one in groups.groups[:TOP_GROUPS]],
        "limits": {
            one.perturbation: {"max_failure_rate": one.max_rate} | one.as_row()
            for one in (limits_of(results, failure=failure_of_limits(asked)) if len(table) else ())
        },
        "added_pairs": header.added_pairs,
        "fault_effects": [one.as_row() for one in results.fault_effects],
        "advice": {"summary": advice.summary, "details": advice.details}
        | asdict(advice)
        | {"text": str(advice)},
        "health": [asdict(finding) for finding in results.health(failure)],
        "reused": header.reused,
        "notes": header.meta.get("notes", []),
    }

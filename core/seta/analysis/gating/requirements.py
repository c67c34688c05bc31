"""The checks of one run against the figures that were asked of it."""

from collections.abc import Iterator, Mapping
from typing import Any

from seta.analysis.compare.accuracy import RIGHT, counted_in
from seta.analysis.faults.effects import effects
from seta.analysis.gating.checks import FAILS, Check, at_most, beside, is_within
from seta.analysis.operating_limits.limit import limits_of
from seta.analysis.phrasing import counted, percent
from seta.analysis.resampling import rates
from seta.analysis.results import Results
from seta.analysis.table import Table
from seta.analysis.weights import Weights
from seta.severity import read_severity
from seta.store.records import Count


def silent_faults(results: Results, limit: float, weights: Weights) -> list[Check]:
    """A check for each fault that hit a call, the most often silent first."""
    if not results.header.has_faults:
        return [
            Check("silent faults", False, "The run injected no fault. Repeat it with --inject.")
        ]
    outputs = {one.name for one in results.table.graph.components if one.output}
    found = [one for one in effects(results.fault_pairs, weights) if one.component not in outputs]
    found.sort(key=lambda one: -one.silent.value)
    what = "change the answer with no sign"
    checks = [at_most(f"silent under {one.name}", one.silent, limit, what) for one in found]
    pairs, unknown = results.fault_pairs, "Nearly every answer changes by chance, with no fault."
    checks += [
        Check(f"silent under {name}", False, f"{unknown} Give the output a relation.")
        for name, one in pairs.faults.items()
        if one.component not in outputs
        and (not weights or name in weights)
        and pairs.select(pairs.rows_of(name)).is_mostly_chance
    ]
    untested = "No fault was measured at a component that something follows. Inject one there."
    return checks or [Check("silent faults", False, untested)]


def limits_reached(
    results: Results, table: Table, wanted: Mapping[str, Any], max_rate: float | None, failure: str
) -> Iterator[Check]:
    """Whether each perturbation's limit reaches what is wanted, on the samples of `table`."""
    limits = {one.perturbation: one for one in limits_of(results, max_rate, failure, table.sample)}
    for key, level in wanted.items():
        name = table.conditions[int(table.conditions_where(key).argmax())].perturbation
        limit = limits[name]
        passed = limit.scale.reaches(limit.severity, level)
        asked = limit.scale.describe(severity) if (severity := read_severity(level)) else level
        reason = (
            f"{limit.summary} It must hold {limit.scale.up_to} {asked}, where at most "
            f"{limit.max_rate * 100:g}% of pairs may {FAILS[failure]}."
        )
        surely_fails = limit.fails and not limit.scale.reaches(limit.fails.severity, level)
        if not (passed or surely_fails or limit.shortage or results.header.settings.find_limits):
            reason += " More levels may show it: seta resume --find-limits."
        yield Check(f"limit under {name}", passed, reason)


def least_accuracy(table: Table, kind: str, least: float) -> Check:
    name, labelled = f"{kind} accuracy", counted_in(table, Count.LABELLED)
    if not labelled.any():
        return Check(name, False, "No answer was judged. Give labels, and an output correct=.")
    [measured] = rates(table, counted_in(table, RIGHT[kind]), labelled)
    return Check(
        name,
        is_within(least, measured.value),
        f"{beside(measured.value, least, -1)} of {counted(int(labelled.sum()), 'answer')} are "
        f"right (95% interval {percent(measured.low)} to {percent(measured.high)}); the least "
        f"allowed is {least * 100:g}%.",
    )

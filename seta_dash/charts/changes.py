"""Plot data for the Compare page."""

from seta.analysis import Comparison, Selection
from seta_dash.charts.marks import ALARM, CALM, Mark

BEFORE, AFTER, FIXED, BROKEN = "before", "after", "fixed", "newly broken"
COLOURS = {FIXED: CALM, BROKEN: ALARM}
SHADES = {BEFORE: 0.35, AFTER: 1.0}


def changed_pairs(comparison: Comparison, baseline: str, among: str | None = None) -> list[Mark]:
    """For each perturbation. `baseline` is the earlier run's id."""
    return [
        Mark(
            series,
            name,
            count,
            count,
            Selection(baseline=baseline, change=change, among=among, perturbation=name),
            is_rate=False,
            text=f"{count:,}",
        )
        for name, shift in comparison.perturbations.items()
        for series, change, count in (
            (FIXED, "fixed", shift.fixed),
            (BROKEN, "broken", shift.broken),
        )
    ]


def failure_rates(comparison: Comparison) -> list[Mark]:
    return [
        Mark(series, name, value, 0, None)
        for name, shift in comparison.perturbations.items()
        for series, value in ((BEFORE, shift.before), (AFTER, shift.after))
    ]


def before_and_after(comparison: Comparison, measure: str, is_rate: bool) -> list[Mark]:
    """These are over the common pairs of two runs, which no one run's triage lists."""
    return [
        Mark(series, name, value, 0, None, is_rate=is_rate)
        for name, change in comparison.changes_in(measure).items()
        for series, value in ((BEFORE, change.before), (AFTER, change.after))
        if value is not None
    ]

"""A comparison of two runs, as tables of text."""

from dataclasses import astuple

from seta.analysis import (
    Candidates,
    Change,
    Comparison,
    Shift,
    counted,
    duration,
    percent,
    points,
    signed,
)
from seta_dash.charts.candidates import WHOLE
from seta_dash.reports import limits
from seta_dash.reports.faults import effect_changes
from seta_dash.reports.sheet import Sheet

MEASURES = {
    "share": "Causal share",
    "alpha": "α",
    "violation_rate": "Out of spec",
    "clean_accuracy": "Right, clean",
    "perturbed_accuracy": "Right, perturbed",
}
RATES = {"any": "Failure rate", "output": "Answers changed", "wrong": "Answers turned wrong"}
FRACTIONS = ("share", "alpha")
_NOTES = {
    "share": "Fixing one component raises the others' shares by itself. A stretch of either "
    "run, such as a → b, counts as one: replay cannot tell which part of it is weak.",
    "alpha": "α sums to 1, and counts inherited violations.",
    "violation_rate": "The share of all pairs on which the component is out of spec.",
    "clean_accuracy": "A model that ignores its input is perfectly robust, so this must not fall.",
    "perturbed_accuracy": "The share of calls on perturbed samples that match the label.",
}


def sheets(found: Candidates) -> list[Sheet]:
    """A lone candidate gets its changes in detail."""
    [first, *others], details = found.comparisons.values(), []
    if first.overall and not others:
        details = [failure_rates(first), *(by_component(first, m) for m in measures(first))]
    if first.limits and not others:
        details.insert(1, limits.changes(first.limits, first.failure))
    if first.faults and not others:
        details = [*details, effect_changes(first.faults)]
    return [*details, side_by_side(found)] if found.standings else details


def measures(comparison: Comparison) -> list[str]:
    return [key for key in MEASURES if any(key in one for one in comparison.components.values())]


def shifts(comparison: Comparison) -> list[tuple[str | None, Shift]]:
    """All pairs, under None, and then each perturbation."""
    return (
        [(None, comparison.overall), *comparison.perturbations.items()]
        if comparison.overall
        else []
    )


def failure_rates(comparison: Comparison) -> Sheet:
    rows = [
        [
            *("All pairs" if name is None else name, percent(shift.before), percent(shift.after)),
            *(points(shift.difference), f"{shift.fixed:,}", f"{shift.broken:,}"),
            _rate_verdict(comparison, shift),
        ]
        for name, shift in shifts(comparison)
    ]
    columns = [
        "Perturbation",
        "Before",
        "After",
        "Change (95%)",
        "Fixed",
        "Newly broken",
        "Verdict",
    ]
    note = "Verdicts are on this rate alone, and allow for the number of perturbations."
    return Sheet(RATES[comparison.failure], note, columns, rows)


def _rate_verdict(comparison: Comparison, shift: Shift) -> str:
    if comparison.verdict == "incomparable" or shift.verdict == "unclear":
        return ""
    return "in doubt" if shift.verdict == "better" and comparison.is_in_doubt else shift.verdict


def side_by_side(found: Candidates) -> Sheet:
    """A column that no run can fill is left out."""
    rows = []
    for one in found.standings:
        rates = one.changed, one.clean_accuracy, one.perturbed_accuracy
        is_judged = one.component is None and one.run in found.comparisons
        rows.append(
            [
                *(WHOLE if one.component is None else one.component, one.run),
                _verdict(found.comparisons[one.run]) if is_judged else "",
                *(percent(rate.value) if rate else "" for rate in rates),
                *("" if s is None else duration(s) for s in (one.median_seconds, one.p95_seconds)),
            ]
        )
    columns = ["Part", "Run", "Verdict", "Changed", "Right, clean", "Right, perturbed"]
    columns += ["Median", "95th pct."]
    filled = [cells for cells in zip(columns, *rows, strict=True) if any(cells[1:])]
    titles, *lines = [*zip(*filled, strict=True)] or [()]
    note = (
        f"On the {counted(found.pairs, 'pair')} that all runs scored. Changed: the final answer "
        "changed, or the component is out of spec. Times are of a perturbed trace, as measured "
        "when each call was made."
    )
    return Sheet("Side by side", note, titles, lines)


def _verdict(comparison: Comparison) -> str:
    return ": ".join(filter(None, (comparison.verdict, comparison.reason)))


def by_component(comparison: Comparison, measure: str) -> Sheet:
    rows = [
        [name, *_cells(change, measure in FRACTIONS)]
        for name, change in comparison.changes_in(measure).items()
    ]
    columns = ["Component", "Before", "After", "Change (95%)"]
    return Sheet(MEASURES[measure], _NOTES[measure], columns, rows)


def _cells(change: Change, is_fraction: bool) -> list[str]:
    def level(value: float | None) -> str:
        if value is None:
            return "nothing to share"
        return signed(value, 2).removeprefix("+") if is_fraction else percent(value)

    if (difference := change.difference) is None:
        moved = ""
    elif is_fraction:
        moved = "{} ({} to {})".format(*(signed(end, 2) for end in astuple(difference)))
    else:
        moved = points(difference)
    return [level(change.before), level(change.after), moved]

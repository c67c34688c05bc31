"""Tried fixes, as a table of text."""

from collections.abc import Sequence
from dataclasses import replace

from seta.analysis import Estimate, Trial, TriedFixes, duration, percent, points
from seta_dash.charts.fixes import share_of_ideal
from seta_dash.reports.contents import Sheet

MEANINGS = {
    "Samples": "the held-back ones that it was tried on",
    "Changed": "the final answer differs from the same run's clean one",
    "Against baseline": "or the fix changed that clean answer",
    "Right": "by the labels, on perturbed samples",
    "Gain": "in right answers where there are labels, and else against the baseline",
    "Of ideal": "the gain, as a share of what hardening the same components would give",
    "Latency": "the median perturbed trace",
    "Cost": "of a thousand answers, by the prices given",
}
_SUMMARY = ("Verdict", "Samples", "Gain", "Of ideal", "Latency")
_RATES = ("Changed", "Against baseline", "Right", "Right, clean", "Clean changed")


def narrow_sheets(tried: TriedFixes) -> list[Sheet]:
    """For a terminal."""
    return [fixes_sheet(tried, _RATES), replace(fixes_sheet(tried, _SUMMARY), title="")]


def fixes_sheet(tried: TriedFixes, only: Sequence[str] = (*_SUMMARY, *_RATES)) -> Sheet:
    """A column that no fix can fill is left out."""
    rows = [_cells(one) for one in tried.trials]
    columns = [
        title for title in rows[0] if title in ("Fix", *only) and any(row[title] for row in rows)
    ]
    note = " ".join(f"{title}: {MEANINGS[title]}." for title in columns if title in MEANINGS)
    lines = [[row[title] for title in columns] for row in rows]
    return Sheet("On held-back samples", note, columns, lines)


def _cells(trial: Trial) -> dict[str, str]:
    def rate(found: Estimate | None) -> str:
        return percent(found.value) if found else ""

    return {
        "Fix": trial.name,
        "Verdict": trial.verdict,
        "Samples": f"{trial.samples:,}",
        "Changed": rate(trial.failure_rate),
        "Against baseline": rate(trial.against_baseline),
        "Right": rate(trial.accuracy),
        "Right, clean": rate(trial.clean_accuracy),
        "Clean changed": rate(trial.clean_changed),
        "Gain": points(trial.gain).replace(" points", "") if trial.gain else "",
        "Of ideal": "" if trial.ideal_reached is None else share_of_ideal(trial.ideal_reached),
        "Latency": "" if trial.median_seconds is None else duration(trial.median_seconds),
        "Cost": "" if trial.cost is None else f"{1000 * trial.cost:,.2f}",
    }

"""The tables on injected faults, as text."""

from collections.abc import Mapping

from seta.analysis import Estimate, FaultChange, Results, percent, points, with_interval
from seta_dash.reports.sheet import Sheet

EFFECTS_NOTE = (
    "Of the pairs that each fault hit. Tolerated: the answer holds. Flagged: the pipeline raises "
    "or abstains. Silent: another answer, with no sign."
)
_VERDICTS = {-1: "better", 0: "no clear change", 1: "worse"}


def effects(results: Results, narrow: bool) -> Sheet:
    def written(estimate: Estimate) -> str:
        return percent(estimate.value) if narrow else with_interval(estimate)

    rows = [
        [
            *(one.name, f"{one.pairs:,}", written(one.tolerated), written(one.flagged)),
            *(with_interval(one.silent), one.stopped_at or "–"),
            *([] if one.risk is None else [f"{one.risk:.2g}"]),
        ]
        for one in results.fault_effects
    ]
    columns = ["Fault", "Pairs", "Tolerated", "Flagged", "Silent", "Stopped at"]
    note = EFFECTS_NOTE
    if results.fault_weights:
        columns.append("Risk")
        note += " Risk is a fault's weight times its silent share; those with none are left out."
    return Sheet("Injected faults", note, columns, rows)


def effect_changes(changes: Mapping[str, FaultChange]) -> Sheet:
    rows = [
        [
            name,
            f"{percent(one.silent.before or 0)} → {percent(one.silent.after or 0)}",
            points(one.silent.difference) if one.silent.difference else "",
            f"{percent(one.flagged.before or 0)} → {percent(one.flagged.after or 0)}",
            _VERDICTS[one.silent.direction],
        ]
        for name, one in changes.items()
    ]
    note = "Of the pairs that each fault hit in both runs. Intervals allow for their number."
    return Sheet("Injected faults", note, ["Fault", "Silent", "Change", "Flagged", "Verdict"], rows)

"""The pairs behind a measured event."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from seta.analysis.table import Table
from seta.analysis.triage.selection import Selection
from seta.errors import SetaError
from seta.faulttree.expression import ANY
from seta.faulttree.measured.observations import Flags, Observations
from seta.faulttree.measured.transmission import (
    CLASSES,
    WRONG,
    WRONG_IN_SPEC,
    Measure,
    deviations,
    trials_of,
)


@dataclass(frozen=True)
class Examples:
    """The pairs behind a measured event.

    Args:
        pairs: On how many it occurred.
        tested: On how many it could have.
        selection: Names those on which it occurred.

    Example:
        >>> found = calibration.examples("detector.fails")
        >>> found.pairs / found.tested
    """

    pairs: int
    tested: int
    selection: Selection


def examples_of(measure: Measure, chosen: Selection) -> Examples:
    """`chosen` names the pairs that were calibrated on."""
    selection = replace(chosen, component=measure.deviation.component)
    if measure.is_injected:
        return Examples(
            measure.occurrences,
            int(measure.trials[-1]),
            Selection(ending="any", event=measure.name),
        )
    if measure.kind == "own":
        code = measure.deviation.failure_class
        selection = replace(selection, origin="alone", failure_class=None if code == ANY else code)
    elif measure.kind in (WRONG, WRONG_IN_SPEC):
        selection = replace(chosen, event=measure.name)
    else:
        selection = replace(selection, event=measure.name)
    return Examples(measure.occurrences, int(measure.trials[-1]), selection)


def event_rows(table: Table, event: str, perturbation: Any = None, severity: Any = None) -> Flags:
    """A mask over `table`. Which events there are depends on the conditions, hence the filters."""
    table.require_replay()
    rows = table.conditions_where(perturbation, severity)[table.condition]
    failure = "wrong" if ".turns_wrong" in event else "any"
    rows &= failure != "wrong" or table.labelled
    seen = Observations(table.select(rows), failure)
    codes = [code for code in CLASSES if event.removesuffix("_shows").endswith(f"_{code}")]
    for deviation in deviations(seen, codes or [ANY]):
        for trial in trials_of(seen, deviation) if deviation.component in event else ():
            if trial.name == event:
                found = np.zeros(len(table), bool)
                found[rows] = trial.occurred
                return found
    raise SetaError(f"These pairs give no fault-tree event '{event}'. Drop that filter.")

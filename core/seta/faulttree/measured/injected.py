"""How omissions and wrong values travel, measured on the pairs with an injected fault."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from seta.analysis.table import Table
from seta.faulttree.expression import Deviation
from seta.faulttree.measured.observations import Flags, Observations
from seta.faulttree.measured.transmission import CLASSES, Measure, deviations, measures
from seta.store.records import Count

_INJECTABLE = ("O", "VC", "VS")
_SOURCE = "Measured with injected faults."
_NO_RATE = "No perturbation caused it, and injected faults do not tell how often it occurs."


def on_clean_samples(table: Table) -> Flags:
    """The fault pairs in which nothing else went wrong: those with no perturbation."""
    return np.array([not one.under for one in table.conditions], bool)[table.condition]


def as_own_failures(table: Table) -> Table:
    """Those pairs, in each of which the faulty component alone fails by itself."""
    table = table.select(on_clean_samples(table))
    at = [table.graph.index(one.component) if one.component else 0 for one in table.conditions]
    rows, faulty, tally = np.arange(len(table)), np.array(at)[table.condition], table.tally.copy()
    tally[rows, faulty, Count.OWN_CLASSES] = tally[rows, faulty, Count.CLASSES]
    # Nothing is left for replay to find.
    return replace(table, tally=tally, replayed=True)


def with_injected(
    found: Mapping[str, Measure], seen: Observations, injected: Observations
) -> dict[str, Measure]:
    """The measures by class, with those transmissions that the fault pairs put to the test.

    One value holds in every condition. A failure that only a fault caused becomes a placeholder.
    """
    merged = dict(found)
    for deviation in deviations(injected, CLASSES):
        for measure in measures(seen, deviation):
            merged.setdefault(measure.name, measure)
        for measure in measures(injected, deviation):
            earlier = merged.get(measure.name)
            if measure.kind == "own" and measure.occurrences and earlier and earlier.always(0):
                reason = f"{earlier.reason} {_NO_RATE}"
                trials = np.zeros_like(earlier.trials)
                merged[measure.name] = replace(
                    earlier, trials=trials, reason=reason, is_injected=True
                )
            elif measure.kind == "passes" and measure.measured and _is_wanted(measure, earlier):
                columns = len(seen.conditions) + 1
                merged[measure.name] = replace(
                    measure,
                    values=np.repeat(measure.values[:, -1:], columns, axis=1),
                    trials=np.full(columns, measure.trials[-1]),
                    reason=f"{measure.reason} {_SOURCE}",
                    is_injected=True,
                )
    return merged


def _is_wanted(measure: Measure, earlier: Measure | None) -> bool:
    trigger = measure.trigger
    is_of_a_fault = isinstance(trigger, Deviation) and trigger.failure_class in _INJECTABLE
    return is_of_a_fault or earlier is None or not earlier.measured

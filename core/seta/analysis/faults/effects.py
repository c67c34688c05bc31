"""The measured failure mode and effects table: how the pairs of each injected fault end."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from seta.analysis.faults.pairs import FaultPairs
from seta.analysis.resampling import Estimate, rates, ratios
from seta.analysis.weights import Weights
from seta.perturbations.base import ALIASES
from seta.store.records import ENDINGS, FAULT, Condition

COLUMNS = (
    *("component", "fault", "pairs"),
    *(ending + end for ending in ENDINGS for end in ("", "_low", "_high")),
    *("stopped_at", "risk"),
)


@dataclass(frozen=True)
class Effect:
    """One fault at one component. Its three rates are of the `pairs` that it hit.

    `stopped_at` is the component that most often absorbed or reported it. `risk` is how often it
    occurs times `silent`, if the former was given.
    """

    name: str
    component: str
    fault: str
    pairs: int
    tolerated: Estimate
    flagged: Estimate
    silent: Estimate
    stopped_at: str | None
    risk: float | None

    def as_row(self) -> dict[str, Any]:
        figures = [x for one in (self.tolerated, self.flagged, self.silent) for x in astuple(one)]
        values = self.component, self.fault, self.pairs, *figures, self.stopped_at, self.risk
        return dict(zip(COLUMNS, values, strict=True))


def effects(pairs: FaultPairs, weights: Weights | None = None) -> list[Effect]:
    """The gravest first: by risk, or else by the silent share.

    One that hit no pair has no row, nor has one whose answers nearly always change by chance.
    """
    found, graph = [], pairs.table.graph
    for name, condition in pairs.faults.items():
        own = pairs.select(pairs.rows_of(name))
        if not len(own.table) or (weights and name not in weights):
            continue
        tolerated, flagged, silent = rates(own.table, own.ending[:, None] == np.array(ENDINGS))
        if own.is_mostly_chance:
            continue
        if own.by_chance.any():
            tolerated, silent = _less_chance(own, flagged.value)
        stopped = own.stopped_at >= 0
        stops = np.bincount(own.stopped_at[stopped], own.table.weight[stopped])
        found.append(
            Effect(
                *(name, str(condition.component), str(condition.fault), len(own.table)),
                *(tolerated, flagged, silent),
                graph.names[int(stops.argmax())] if len(stops) else None,
                weights[name] * silent.value if weights else None,
            )
        )
    # A wrong output of the last component is silent by necessity, and says least.
    last = {one.name for one in graph.components if one.output}
    return sorted(
        found, key=lambda e: (-(e.risk or 0), e.component in last, -e.silent.value, -e.silent.low)
    )


def _less_chance(pairs: FaultPairs, flagged: float) -> tuple[Estimate, Estimate]:
    """The tolerated and the silent share, with chance taken off the latter."""
    [found] = ratios(pairs.table, *pairs.silent_beyond_chance)
    rest = 1 - flagged
    value, low, high = (min(max(one, 0.0), rest) for one in astuple(found))
    return Estimate(rest - value, rest - high, rest - low), Estimate(value, low, high)


def parted_weights(
    conditions: Sequence[Condition], weights: Weights
) -> tuple[dict[str, float], dict[str, float]]:
    """Those that are left for the perturbations, and those of the faults, by their stored names."""
    faults = {
        _folded(one.perturbation): one.perturbation for one in conditions if one.family == FAULT
    }
    of_faults = {
        faults[_folded(k)]: weight for k, weight in weights.items() if _folded(k) in faults
    }
    rest = {name: weight for name, weight in weights.items() if _folded(name) not in faults}
    return rest if any(rest.values()) else {}, of_faults


def _folded(name: str) -> str:
    kind, at, component = str(name).strip().partition("@")
    kind = kind.lower().replace("-", "_").replace(" ", "_")
    return ALIASES.get(kind, kind) + at + component

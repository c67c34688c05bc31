"""Noise floors: how often a component is out of spec against another clean trace."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from seta.analysis.resampling import Estimate, p_value, rates
from seta.analysis.samples import SampleInfo
from seta.analysis.table import Table

_LEVEL = 0.05


@dataclass(frozen=True)
class Floor:
    """`is_within`: it violates no more under perturbation than its floor can explain.

    `entropy` is the mean over samples, in nats, of its answers' entropy over the repeats.
    """

    rate: Estimate
    entropy: float
    is_within: bool


def noise_floors(table: Table, samples: Mapping[int, SampleInfo]) -> dict[str, Floor]:
    """Empty for a run without repeats."""
    names, starts = table.graph.names, table.sample_starts
    if not len(table) or "noise" not in samples[int(table.sample[0])].steadiness:
        return {}
    steadiness = [samples[index].steadiness for index in table.sample[starts].tolist()]
    noise, entropy = (
        np.array([[one[key][name] for name in names] for one in steadiness], float)
        for key in ("noise", "entropy")
    )
    per_pair = np.repeat(noise, np.diff(starts, append=len(table)), axis=0)
    floors, entropies = rates(table, per_pair), np.average(entropy, 0, table.weight[starts])
    excess = table.violated - per_pair
    return {
        name: Floor(
            floors[i],
            float(entropies[i]),
            floors[i].value > 0
            and bool(table.weight @ excess[:, i] <= 0 or p_value(table, excess[:, i]) >= _LEVEL),
        )
        for i, name in enumerate(names)
    }

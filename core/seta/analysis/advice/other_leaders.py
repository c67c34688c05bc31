"""Where the pooled advice does not hold: the conditions under which another component leads."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from seta.analysis.advice.explanations import what_if_only
from seta.analysis.advice.ranking import LEVEL, Fix, ranked_fixes
from seta.analysis.advice.recommendation import Advice
from seta.analysis.phrasing import listed
from seta.analysis.resampling import p_value
from seta.analysis.stretches import stretch_from
from seta.analysis.suspects import with_stretches
from seta.analysis.table import Array, Table

_MOST_NAMED = 3


def with_other_leaders(advice: Advice, table: Table, unsteady: Collection[str]) -> Advice:
    """One is named only if it beats the pooled leader there by more than chance."""
    if not advice.leaders or advice.verdict == "fix together" or len(table.conditions) < 2:
        return advice
    names = table.graph.names
    steady = [i for i, name in enumerate(names) if name not in unsteady or name in advice.leaders]
    fixes = ranked_fixes(table, advice.failure, steady, 1)
    pooled = next(one for one in fixes if names[one.components[0]] in advice.leaders)
    fixes = [
        one for one in fixes if one is pooled or names[one.components[0]] not in advice.leaders
    ]
    sentences = []
    for other, places in list(_places(table, fixes, pooled).items())[:_MOST_NAMED]:
        rows = np.any(list(places.values()), axis=0)
        leader = fixes[other].components
        stretch = stretch_from(table, leader[0])
        name = stretch.name(names) if stretch else names[leader[0]]
        sentence = f"Under {listed(list(places))}, {name} leads instead"
        if table.replayed:
            gain = what_if_only(table.select(rows), advice.failure, with_stretches(table, leader))
            sentence += f": there, hardening it {gain}"
        sentences.append(f"{sentence}.")
    if not sentences:
        return advice
    sentences.append("So the advice depends on the conditions' weights: how often each occurs.")
    return replace(advice, reasons=(" ".join(sentences), *advice.reasons))


def _places(table: Table, fixes: list[Fix], pooled: Fix) -> dict[int, dict[str, Array]]:
    """By place in `fixes`: the perturbations, or else single conditions, where that one leads."""
    size, parts = len(table.conditions), list(_parts(table))
    leads = np.array(
        [np.bincount(table.condition, table.weight * (f.gain - pooled.gain), size) for f in fixes]
    )
    own = np.bincount(table.condition, table.weight * pooled.gain, size)
    found: dict[int, dict[str, Array]] = {}
    covered = np.zeros(size, bool)
    for name, wanted in parts:
        best = int(np.argmax(lead := leads @ wanted))
        if covered[wanted].any() or lead[best] <= max(1e-9, -own @ wanted):
            continue
        rows = wanted[table.condition]
        if p_value(table, (fixes[best].gain - pooled.gain) * rows) < LEVEL / len(parts):
            found.setdefault(best, {})[name] = rows
            covered |= wanted
    return dict(sorted(found.items()))


def _parts(table: Table) -> Iterator[tuple[str, Array]]:
    """Masks over the conditions: each perturbation, and after it each of its severities."""
    present = [table.conditions[index] for index in np.unique(table.condition)]
    ids = np.arange(len(table.conditions))
    for name in dict.fromkeys(one.perturbation for one in present):
        own = [one for one in present if one.perturbation == name]
        if len(own) < len(present):
            yield name, np.isin(ids, [one.id for one in own])
        if len(own) > 1:
            yield from ((f"{name}:{one.severity}", ids == one.id) for one in own)

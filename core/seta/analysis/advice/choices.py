"""When a threshold decides which of two neighbours is blamed, the choice is the user's."""

from dataclasses import dataclass

import numpy as np

from seta.analysis.advice.ranking import Fix, fix, lead_of
from seta.analysis.table import Table

# A tighter relation upstream need only come this close to the leader's gain.
_NEARLY = 0.9


@dataclass(frozen=True)
class Choice:
    """`other` would be the one to fix under a tighter relation."""

    other: str
    headline: str
    reason: str


def choice(table: Table, failure: str, best: Fix) -> Choice | None:
    if not table.replayed or len(best.components) != 1:
        return None
    return _too_loose(table, failure, best)


def tiebreak(table: Table, failure: str, rivals: list[Fix]) -> Choice | None:
    """For a run with no clear leader: the one that a tighter relation would make clear."""
    tightened = _tightened(table, failure) if table.replayed else []
    if not tightened:
        return None
    best = tightened[0]
    others = [one for one in rivals if one.components != best.fix.components]
    if others and best.fix.removes <= others[0].removes:
        return None
    if not lead_of(table, [best.fix, *others]).is_significant:
        return None
    name, reader = (table.graph.names[index] for index in (*best.fix.components, best.reader))
    headline = (
        f"Cannot tell under these relations. Fix {name} if its relation is too loose: {reader} "
        "fails on differences that it accepts."
    )
    return Choice(name, headline, best.reason(table))


@dataclass(frozen=True)
class _Tightened:
    """A real repair also ends the tolerated differences that readers fail on, `reader` most."""

    fix: Fix
    tolerated: float
    reader: int

    def reason(self, table: Table) -> str:
        name, reader = (table.graph.names[i] for i in (*self.fix.components, self.reader))
        return (
            f"The relation of {name} may be too loose. If the differences that it accepts do no "
            f"harm, {reader} must tolerate them; if they do, they are {name}'s fault."
        )


def _tightened(table: Table, failure: str) -> list[_Tightened]:
    """The best first."""
    weight, found = table.weight / (table.weight @ table.failed(failure)), []
    for upstream in (i for i, one in enumerate(table.graph.components) if one.has_relations):
        breaks = table.broken_by_tolerated(upstream)
        gains = {
            reader: fix(table, failure, [reader]).gain * breaks[:, reader]
            for reader in np.flatnonzero(breaks.any(axis=0)).tolist()
        }
        if gains:
            own = fix(table, failure, [upstream]).gain
            gain = np.minimum(own + sum(gains.values()), 1)
            reader = max(gains, key=lambda one: weight @ gains[one])
            whole = Fix((upstream,), gain, float(weight @ gain))
            found.append(_Tightened(whole, float(weight @ sum(gains.values())), reader))
    return sorted(found, key=lambda one: -one.fix.removes)


def _too_loose(table: Table, failure: str, best: Fix) -> Choice | None:
    for one in _tightened(table, failure):
        matters = one.tolerated > (1 - _NEARLY) * best.removes
        is_rival = (
            one.fix.components != best.components and one.fix.removes >= _NEARLY * best.removes
        )
        if matters and is_rival:
            first, other, reader = (
                table.graph.names[i] for i in (*best.components, *one.fix.components, one.reader)
            )
            headline = (
                f"Fix {first}, or tighten the relation of {other} and fix that: {reader} fails on "
                "differences that it accepts."
            )
            return Choice(other, headline, one.reason(table))
    return None

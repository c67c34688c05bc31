"""How the shares of stretches differ between two runs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seta.analysis.causes import pair_shares, shared_out
from seta.analysis.compare.changes import Change, Ratios, resampled_changes
from seta.analysis.compare.common_pairs import Pairing
from seta.analysis.suspects import Suspect
from seta.analysis.table import Table


@dataclass(frozen=True)
class StretchChange:
    """`components` starts where the answer turns. `share` is the sum of theirs."""

    components: tuple[str, ...]
    share: Change


def stretch_changes(pairing: Pairing, suspects: Sequence[Suspect]) -> dict[str, StretchChange]:
    """By name. `suspects` are those of both runs: what either cannot tell apart is one in both."""
    found = _joined([one for one in suspects if one.is_stretch])
    if not found or not (pairing.before.replayed and pairing.after.replayed):
        return {}

    def shares(table: Table) -> Ratios:
        within = [[name in members for members in found.values()] for name in table.graph.names]
        of_pairs = pair_shares(table, pairing.failure) @ np.array(within, int)
        return of_pairs, shared_out(table, pairing.failure)

    changes = resampled_changes(pairing.after, shares(pairing.before), shares(pairing.after))
    return {
        name: StretchChange(members, change)
        for (name, members), change in zip(found.items(), changes, strict=True)
    }


def _joined(stretches: Sequence[Suspect]) -> dict[str, tuple[str, ...]]:
    """The members by name, with stretches that share a component made one."""
    groups: list[list[Suspect]] = []
    for stretch in sorted(stretches, key=lambda one: -len(one.components)):
        meeting = [group for group in groups if set(_members(group)) & set(stretch.components)]
        joined = [one for group in meeting for one in group]
        joined += [stretch] * (not set(stretch.components) <= set(_members(joined)))
        groups = [*(group for group in groups if group not in meeting), joined]
    return {" + ".join(one.name for one in group): _members(group) for group in groups}


def _members(group: Sequence[Suspect]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for one in group for name in one.components))

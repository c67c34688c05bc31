"""Suspects: what charts and reports give blame to. Each is a component, or a stretch as one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from seta.analysis.stretches import mends, stretches
from seta.analysis.table import Table


@dataclass(frozen=True)
class Suspect:
    """`components` starts where the answer turns. Hardening `source` alone is what mends it."""

    name: str
    components: tuple[str, ...]
    source: str

    @property
    def is_stretch(self) -> bool:
        return self.name != self.source


def suspects_of(table: Table) -> list[Suspect]:
    """Every component is in exactly one. They come in the graph's order.

    A component that mends more than its stretch's source has a weakness of its own, and stands
    alone. Where two stretches meet, the one that mends more has the components that they share.
    """
    names, owners = table.graph.names, dict[int, Suspect]()
    for stretch in stretches(table):
        most = mends(table, stretch.source)
        own = [i for i in stretch.components if i not in owners and mends(table, i) <= most]
        members = tuple(names[index] for index in own)
        owners |= dict.fromkeys(own, Suspect(stretch.name(names), members, names[stretch.source]))
    return list(dict.fromkeys(owners.get(i, one) for i, one in enumerate(each_alone(table))))


def each_alone(table: Table) -> list[Suspect]:
    return [Suspect(name, (name,), name) for name in table.graph.names]


def holding(among: Sequence[Suspect], components: Iterable[str]) -> list[Suspect]:
    """The suspects that these components are in."""
    owners = {name: one for one in among for name in one.components}
    return list(dict.fromkeys(owners[name] for name in components))


def components_of(among: Iterable[Suspect]) -> tuple[str, ...]:
    return tuple(name for one in among for name in one.components)


def with_stretches(table: Table, components: Iterable[int]) -> list[int]:
    """These components and the rest of their stretches, which are hardened as one."""
    found = holding(suspects_of(table), (table.graph.names[index] for index in components))
    return [table.graph.index(name) for name in components_of(found)]


def stretch_names(among: Iterable[Suspect]) -> dict[str, str]:
    """For each component in a stretch, the name of that stretch."""
    return {name: one.name for one in among if one.is_stretch for name in one.components}


def membership(table: Table, among: Sequence[Suspect]) -> np.ndarray:
    """Component × suspect: 1 where it is in that one."""
    return np.array([[name in one.components for one in among] for name in table.graph.names], int)

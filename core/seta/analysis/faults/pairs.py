"""A run's pairs with an injected fault, as arrays."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from seta.analysis.table import Array, Table, load_table
from seta.errors import SetaError
from seta.store.database import damaged
from seta.store.header import Header
from seta.store.reader import read_run
from seta.store.records import (
    ENDINGS,
    FAULT,
    FLAGGED,
    NOT_A_PAIR,
    SILENT,
    Condition,
    Unscored,
    condition_of,
)

# Where more answers than this change with no fault, a fault's effect cannot be told.
_MOSTLY_CHANCE = 0.8


@dataclass(frozen=True)
class FaultPairs:
    """`ending` and `stopped_at` go with the rows of `table`; the latter is a component, or -1.

    `unscored` are those that could not be judged, and `missed` those that the fault did not hit.
    """

    table: Table
    ending: Array
    stopped_at: Array
    # Whether the answer changed in a control without the fault.
    by_chance: Array
    unscored: list[Unscored]
    missed: list[Unscored]

    @property
    def faults(self) -> dict[str, Condition]:
        """By name, one condition of each fault."""
        return {one.perturbation: one for one in self.table.conditions if one.family == FAULT}

    @property
    def is_mostly_chance(self) -> bool:
        return bool(len(self.table) and self.by_chance.mean() > _MOSTLY_CHANCE)

    @property
    def silent_beyond_chance(self) -> tuple[Array, Array]:
        """By pair, the numerator and the denominator of the silent share.

        Chance c makes a tolerated fault look silent: silent = (seen − c × not flagged) ÷ (1 − c).
        """
        excess = (self.ending == SILENT) * 1 - (self.by_chance & (self.ending != FLAGGED))
        return excess, ~self.by_chance

    def rows_of(self, name: str) -> Array:
        """The mask of one fault's pairs, at all its severities."""
        is_named = np.array([one.perturbation == name for one in self.table.conditions], bool)
        return np.asarray(is_named[self.table.condition])

    def has_chance(self, name: str) -> bool:
        """Whether some control of this fault changed its answer."""
        return bool(self.by_chance[self.rows_of(name)].any())

    def select(self, rows: Array) -> Self:
        columns = {
            name: getattr(self, name)[rows] for name in ("ending", "stopped_at", "by_chance")
        }
        return replace(self, table=self.table.select(rows), **columns)

    def where(self, severity: Any = None) -> Self:
        return self.select(self.table.conditions_where(None, severity)[self.table.condition])


def load_fault_pairs(header: Header) -> FaultPairs:
    table = load_table(header, injected=True)
    with read_run(header.path) as stored:
        endings, others = stored.endings(), stored.unscored_pairs()
    # A live run may have dropped pairs since the table was read, to do them again.
    table = table.select(np.isin(table.ids, list(endings)))
    found = [endings[pair] for pair in table.ids.tolist()]
    places = range(-1, len(table.graph.components))
    if not all(ending in ENDINGS and stopped_at in places for ending, stopped_at, _ in found):
        raise SetaError(damaged(header.path, "a pair with a fault has no ending"))
    faults = {one.id for one in table.conditions if one.family == FAULT}
    others = [one for one in others if condition_of(one.pair) in faults]
    return FaultPairs(
        table,
        np.array([ending for ending, _, _ in found], str),
        np.array([stopped_at for _, stopped_at, _ in found], np.int64),
        np.array([by_chance for _, _, by_chance in found], bool),
        [one for one in others if one.status not in NOT_A_PAIR],
        [one for one in others if one.status in NOT_A_PAIR],
    )

"""Spreading the room for perturbed samples over conditions and components."""

from collections import Counter
from collections.abc import Iterable, Mapping

from seta.execution.recording import PASSING
from seta.store.records import PairRecord


class ExampleRoom:
    """The bytes for examples: equal for each condition, half first come and half by component."""

    def __init__(
        self, megabytes: float, conditions: int, components: int, used: Iterable[list[int]] = ()
    ) -> None:
        self.total = megabytes * 1e6
        self.each = self.total / conditions
        self.components = components
        self.by_cell = Counter({(condition, cell): size for condition, cell, size in used})
        self.by_condition: Counter[int] = Counter()
        for (condition, _), size in self.by_cell.items():
            self.by_condition[condition] += size
        self.full: set[tuple[int, int]] = set()

    def admit(self, pair: PairRecord) -> None:
        """Moves the pair's example among the values to store, or drops it."""
        size = sum(map(len, pair.example.values()))
        for cell in pair.cells if size else ():
            if self._fits(pair.condition, cell, size):
                self.by_cell[pair.condition, cell] += size
                self.by_condition[pair.condition] += size
                pair.values |= pair.example
                break
            self.full.add((pair.condition, cell))
        pair.example = {}

    def _fits(self, condition: int, cell: int, size: int) -> bool:
        used, taken = self.by_condition[condition] + size, self.by_cell[condition, cell]
        if used > self.each or self.by_condition.total() + size > self.total:
            return False
        if cell == PASSING:
            return taken + size <= self.each / 4
        return used <= self.each / 2 or taken < self.each / 2 / self.components

    def move(self, moved: Mapping[int, int]) -> None:
        """Follows conditions to their new ids."""
        cells = self.by_cell.items()
        self.by_cell = Counter({(moved.get(at, at), cell): size for (at, cell), size in cells})
        self.by_condition = Counter({moved.get(at, at): n for at, n in self.by_condition.items()})

    def to_json(self) -> list[list[int]]:
        return [[*cell, size] for cell, size in self.by_cell.items()]

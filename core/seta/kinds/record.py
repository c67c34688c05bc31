"""Records: dicts, dataclasses and named tuples whose fields are of the other kinds."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from seta.kinds.base import Kind
from seta.usercode.fields import fields_of

# Beyond these it is a table or a document, whose parts nobody picks one by one.
_DEEPEST, _LONGEST_LIST = 6, 16


class RecordKind(Kind):
    name, plural = "record", "records (dicts or dataclasses)"

    def __init__(self, kind_of: Callable[[Any], Kind]) -> None:
        self.kind_of = kind_of

    def holds(self, value: Any) -> bool:
        return fields_of(value) is not None

    def describe(self, value: Any) -> str:
        return "a record"

    def leaves(self, value: Any) -> dict[str, Any]:
        """The innermost fields by their dotted paths; none if `value` is no record."""
        return dict(self._walk(value, "", _DEEPEST)) if self.kind_of(value) is self else {}

    def _walk(self, value: Any, path: str, depth: int) -> Iterator[tuple[str, Any]]:
        kind = self.kind_of(value)
        parts = fields_of(value) if kind is self else None
        if kind.name == "any" and isinstance(value, list | tuple) and len(value) <= _LONGEST_LIST:
            is_vector = all(self.kind_of(item).name == "number" for item in value)
            parts = None if is_vector else dict(enumerate(value))
        if parts and depth:
            for name, part in parts.items():
                yield from self._walk(part, f"{path}{name}.", depth - 1)
        elif path:
            yield path[:-1], value

    def _of_other_kinds(self, value: Any) -> Iterator[tuple[str, Kind, Any]]:
        for path, part in self.leaves(value).items():
            if (kind := self.kind_of(part)) is not self:
                yield path, kind, part

    def size(self, value: Any) -> int:
        # Scores by class are the commonest large dict, and are asked about on every call.
        if all(type(part) in (int, float) for part in (fields_of(value) or {}).values()):
            return 0
        return sum(kind.size(part) for _, kind, part in self._of_other_kinds(value))

    def features(self, value: Any) -> dict[str, float]:
        found: dict[str, float] = {}
        for path, kind, part in self._of_other_kinds(value):
            found |= {f"{path} {name}": one for name, one in kind.features(part).items()}
            if kind.name == "number" and math.isfinite(part):
                found[path] = float(part)
        return found

    def with_pixels(self, value: Any) -> list[str]:
        """The fields that boxes may lie in."""
        return [path for path, kind, part in self._of_other_kinds(value) if kind.area(part)]

    def area(self, value: Any) -> int:
        areas = [area for _, kind, part in self._of_other_kinds(value) if (area := kind.area(part))]
        return areas[0] if len(areas) == 1 else 0

    def export(self, value: Any, root: Path, stem: str) -> dict[str, Any]:
        """A column for each innermost field."""
        cells = {"id": stem}
        for place, (path, part) in enumerate(self.leaves(value).items()):
            kind = self.kind_of(part)
            is_file = kind.folder and kind.is_usable(part)
            cell = kind.export(part, root, f"{stem}-{place}")["path"] if is_file else part
            cells["field_id" if path == "id" else path] = cell
        return cells

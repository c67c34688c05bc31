"""What a run knows of each sample, and of the pairs that it could not score."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from seta.store.database import reading
from seta.store.records import SCORED
from seta.values.encoding import decode


@dataclass(frozen=True)
class SampleInfo:
    """`status` is "traced", "set aside" (see `reason`) or "pending"."""

    name: str
    weight: float
    status: str
    reason: str
    traceback: str
    digest: str
    _label: str
    _meta: str
    _features: str
    _steadiness: str

    @cached_property
    def label(self) -> Any:
        return decode(self._label.encode())

    @cached_property
    def meta(self) -> dict[str, Any]:
        meta = decode(self._meta.encode())
        return meta if isinstance(meta, dict) else {}

    @cached_property
    def features(self) -> dict[str, float]:
        """Brightness, contrast and object size of an image; the length of a text."""
        return dict(json.loads(self._features))

    @cached_property
    def steadiness(self) -> dict[str, Any]:
        """With repeats, "noise", "own_noise" and "entropy" by component. Else maybe "unsteady"."""
        return {} if self._steadiness == "{}" else dict(json.loads(self._steadiness))


@dataclass(frozen=True)
class Unscored:
    pair: int
    status: str
    reason: str
    traceback: str


def load_samples_info(path: Path, only: int | None = None) -> dict[int, SampleInfo]:
    with reading(path) as connection:
        rows = connection.execute(
            "SELECT id, name, weight, status, ifnull(reason, ''), ifnull(traceback, ''), "
            "ifnull(digest, ''), ifnull(label, 'null'), ifnull(meta, '{}'), "
            "ifnull(features, '{}'), ifnull(steadiness, '{}') FROM samples "
            + ("ORDER BY id" if only is None else "WHERE id = ?"),
            () if only is None else (only,),
        )
        return {row[0]: SampleInfo(*row[1:]) for row in rows}


def load_unscored(path: Path) -> list[Unscored]:
    with reading(path) as connection:
        query = "SELECT id, status, reason, traceback FROM pairs WHERE status != ? ORDER BY id"
        return [Unscored(*row) for row in connection.execute(query, (SCORED,))]

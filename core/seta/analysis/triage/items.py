"""The items that each component was called for, or the objects that it found, on clean input."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from seta.analysis.groups.own_errors import Errors
from seta.analysis.table import Array, Table
from seta.analysis.triage.enrichment import FINEST_SCORE, clustered_tail
from seta.boxes.detection import Detection, as_detection
from seta.differences.difference import name_of
from seta.differences.picked import judged_parts
from seta.pipelines.graph import ComponentInfo, Graph
from seta.relations.base import WITH_BOXES
from seta.relations.objects import detections_in
from seta.store.header import Header
from seta.store.reader import NOT_KEPT, Reader, read_run
from seta.store.records import THE_SAMPLE, CallRecord, sample_of
from seta.values.encoding import image_size

CLASS = "class"
_WORDS = 3
_BITS = 20
_class_name = lru_cache(maxsize=1024)(name_of)


class _NotKept(Exception):
    """A run keeps the values of failures first, so those that are left would make a false slice."""


@dataclass(frozen=True)
class Items:
    """One component's. `twin` is the clean call, and `item` the object's place in it, or -1.

    `features` has, by name, the value of each item that has one.
    """

    sample: Array
    twin: Array
    item: Array
    features: dict[str, dict[int, Any]]

    def __len__(self) -> int:
        return len(self.sample)

    @property
    def are_objects(self) -> bool:
        return bool(self.item[0] >= 0)

    def positions(self, errors: Errors) -> Array:
        """The item that each entry is about, or -1."""
        item = errors.item if self.are_objects else np.full(len(errors), -1)
        wanted = _key(sample_of(errors.pair), errors.twin, item)
        found = np.searchsorted(self._keys, wanted).clip(max=len(self) - 1)
        return np.where(self._keys[found] == wanted, found, -1)

    @cached_property
    def _keys(self) -> Array:
        return _key(self.sample, self.twin, self.item)


class ItemOutcomes:
    """How often each item was put to the test in the mask `rows`, and how often it had `errors`.

    With a `label` that is a class of the items, only those of that class count. With `calls`, rows
    of (sample, clean call), only theirs do.
    """

    def __init__(
        self,
        table: Table,
        rows: Array,
        items: Items,
        errors: Errors,
        missing: Errors,
        label: str | None,
        calls: Array | None = None,
    ) -> None:
        self.table, self.items, self._rows = table, items, rows
        of_class = [place for place, name in items.features.get(CLASS, {}).items() if name == label]
        self._counts = np.isin(np.arange(len(items)), of_class) | (not of_class)
        if calls is not None:
            self._counts &= np.isin(
                items.sample << _BITS | items.twin, calls[:, 0] << _BITS | calls[:, 1]
            )
        self._hit, self._missed = (
            self._entries(one.among(table, rows)) for one in (errors, missing)
        )
        size = int(max(items.sample.max(), table.sample.max())) + 1
        weights = table.weight * rows
        self.hits, missed = (
            np.bincount(place, weights[row], len(items)) for row, place in (self._hit, self._missed)
        )
        trials = np.bincount(table.sample, weights, size)[items.sample] * self._counts - missed
        self.trials = np.where(trials > 1e-9, trials, 0)
        copy_of = np.zeros(size, np.int64)
        copy_of[table.sample] = table.copy_of
        self._cluster = copy_of[items.sample]
        self._residuals = self.hits - self.trials * self.hits.sum() / max(self.trials.sum(), 1e-9)
        steps = min(np.diff(table.sample_starts, append=len(table)).max(), FINEST_SCORE)
        self.scores = np.rint(self.hits / self.trials.clip(1e-9) * steps).astype(np.int64)

    def log_p(self, members: Array) -> float:
        """Of "these items have more errors than the others", with samples as the evidence."""
        centred = np.full(len(self.items), -self.trials[members].sum() / self.trials.sum())
        centred[members] += 1
        return clustered_tail(np.bincount(self._cluster, centred * self._residuals))

    def by_pair(self, members: Array) -> tuple[Array, Array]:
        """Pair × (these items, the others): how many had an error, and how many could have."""
        inside, table = np.isin(np.arange(len(self.items)), members), self.table
        hits, trials = np.zeros((2, len(table), 2))
        for column, side in enumerate((inside & self._counts, ~inside & self._counts)):
            hits[:, column], missed = (
                np.bincount(row, side[place], len(table))
                for row, place in (self._hit, self._missed)
            )
            in_sample = np.bincount(self.items.sample, side, table.sample.max() + 1)
            trials[:, column] = in_sample[table.sample] * self._rows - missed
        return hits, trials

    def _entries(self, errors: Errors) -> tuple[Array, Array]:
        """The row and the item of each, once however many ways it differs."""
        place = self.items.positions(errors)
        keys = (errors.rows(self.table) * len(self.items) + place)[
            (place >= 0) & self._counts[place]
        ]
        return np.divmod(np.unique(keys), len(self.items))


def load_items(header: Header, graph: Graph) -> dict[int, Items]:
    """By component, where it has any."""
    found = defaultdict[int, list[tuple[int, int, int, dict[str, Any]]]](list)
    incomplete: set[int] = set()
    if header.settings.private:
        return {}
    with read_run(header.path) as stored:
        calls = list(stored.first_clean_calls())
        counts = Counter((sample, call.component) for sample, call in calls)
        in_loops = {component for (_, component), count in counts.items() if count > 1}
        for sample, call in calls:
            info = graph.components[call.component]
            is_for_an_item = bool(info.for_each or (graph.main and call.component in in_loops))
            try:
                for item, features in _of_call(stored, info, call, is_for_an_item):
                    found[call.component].append((sample, call.position, item, features))
            except _NotKept:
                incomplete.add(call.component)
    return {index: _as_items(rows) for index, rows in found.items() if index not in incomplete}


def _key(sample: Array, twin: Array, item: Array) -> Array:
    return np.asarray((sample << _BITS | twin) << _BITS | item + 1)


def _as_items(rows: list[tuple[int, int, int, dict[str, Any]]]) -> Items:
    features = defaultdict[str, dict[int, Any]](dict)
    for position, row in enumerate(rows):
        for name, value in row[3].items():
            features[name][position] = value
    sample, twin, item = np.array([row[:3] for row in rows], np.int64).T
    return Items(sample, twin, item, dict(features))


def _of_call(
    stored: Reader, info: ComponentInfo, call: CallRecord, is_for_an_item: bool
) -> Iterator[tuple[int, dict[str, Any]]]:
    if info.geometry in WITH_BOXES and not info.for_each:
        if (output := stored.value(call.output)) is NOT_KEPT:
            raise _NotKept
        parts = judged_parts(info, output, stored.named_values(call.judged))
        boxes = (parts[i] for i, c in enumerate(info.criteria) if i in parts and "IoU" in c.name)
        for place, one in enumerate(detections_in(next(boxes, output), True) or ()):
            yield place, _of_object(one)
    elif is_for_an_item:
        features: dict[str, Any] = {}
        for name, reference in json.loads(call.inputs or "{}").items():
            if reference != THE_SAMPLE and info.for_each in (None, name):
                features = (
                    _of_input(stored, "item" if info.for_each else name, reference) | features
                )
        yield -1, features


def _of_input(stored: Reader, name: str, reference: str) -> dict[str, Any]:
    if (data := stored.encoded(reference)) is None:
        raise _NotKept
    if b"\0" in data[:200]:
        size = image_size(data)
        return {f"{name} size": math.sqrt(size[0] * size[1])} if size else {}
    value = stored.value(reference)
    if detection := as_detection(value):
        return _of_object(detection)
    if not isinstance(value, str):
        return {}
    return {f"{name} length": len(value)} | ({name: value} if len(value.split()) <= _WORDS else {})


def _of_object(found: Detection) -> dict[str, Any]:
    x0, y0, x1, y1 = found.box
    features: dict[str, Any] = {"box size": math.sqrt(abs((x1 - x0) * (y1 - y0)))}
    features |= {} if found.score is None else {"clean score": found.score}
    if found.label is not None:
        features[CLASS] = (_class_name if isinstance(found.label, str) else name_of)(found.label)
    return features

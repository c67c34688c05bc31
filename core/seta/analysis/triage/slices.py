"""Where failures concentrate: by label, `meta` field, a measure of the sample, or of an item."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from seta.analysis.groups.own_errors import Errors
from seta.analysis.resampling import Estimate, rates
from seta.analysis.results import Results
from seta.analysis.table import Array, Table
from seta.analysis.triage.enrichment import FINEST_SCORE, holm, upper_tails
from seta.analysis.triage.items import ItemOutcomes, Items
from seta.errors import SetaError

LEVEL = 0.05
FEWEST_SAMPLES = 5
_LONGEST_VALUE = 100
_MOST_VALUES = 1000
_MOST_SHOWN = 20
_TAILS = (0.1, 0.25, 0.5, 0.75, 0.9)
_BANDS = (0.2, 0.4, 0.6, 0.8)
_IDENTIFIER = re.compile(r"(^|[\W_])(?i:id|idx|index|row|key)$|[a-z]I[Dd]$")

# ("label", ""), ("meta", a key) or ("feature", its name).
Field = tuple[str, str]
# A value, or the bounds [low, high) of a range, where None is no bound.
Cut = str | tuple[float | None, float | None]


@dataclass(frozen=True)
class Slice:
    """`pairs` and `failed` are counts. `p_value` is corrected for all the slices tried.

    In a slice of a component's items, the rates are of items, and count its own errors.
    """

    token: str
    description: str
    samples: int
    pairs: int
    failed: int
    rate: Estimate
    rest: Estimate
    p_value: float

    @property
    def place(self) -> str:
        """As it reads after "where"."""
        return _place(self.token, "is ")

    @property
    def component(self) -> str | None:
        return _parsed(self.token)[2]


@dataclass(frozen=True)
class Search:
    """`slices` fail significantly more than the rest, the strongest evidence first."""

    slices: tuple[Slice, ...]
    tried: int
    fields: tuple[str, ...]


class _Column:
    """One field over the table's samples. If absent, its text is "" and the number NaN."""

    def __init__(self, cells: dict[int, Any], size: int) -> None:
        codes: dict[str, int] = {"": 0}
        self.codes = np.zeros(size, np.int64)
        self.codes[list(cells)] = [codes.setdefault(_text(c), len(codes)) for c in cells.values()]
        self.texts = list(codes)

    @cached_property
    def numbers(self) -> Array:
        return np.array([_number(text) for text in self.texts])[self.codes]

    def holds(self, cut: Cut) -> Array:
        if isinstance(cut, str):
            return np.asarray(self.codes == (self.texts.index(cut) if cut in self.texts else -1))
        low, high = cut
        above = self.numbers >= (-math.inf if low is None else low)
        return np.asarray(above & (self.numbers < (math.inf if high is None else high)))


class _Tried(NamedTuple):
    """`members` are positions among the samples, or among the items of `component`."""

    component: int | None
    field: Field
    cut: Cut
    members: Array
    log_p: float = 0.0


class Slicer:
    """Cuts a table's samples and items into slices, once for any number of searches."""

    def __init__(self, results: Results, table: Table) -> None:
        self.results, self.table = results, table
        self._samples = [
            _Tried(None, field, cut, members)
            for field, column in _columns(results, table).items()
            for cut, members in _cuts(field, column)
        ]
        self._of_items: dict[int, list[_Tried]] = {}

    def search(
        self,
        failed: Array,
        rows: Array,
        errors: Errors,
        level: float = LEVEL,
        ratio: float = 1.0,
        label: str | None = None,
        calls: Array | None = None,
    ) -> Search:
        """Within the mask `rows`: the samples that are `failed`, and the items with `errors`.

        A slice must exceed `ratio` times the rate of the rest. If the errors are all those of one
        `label`, it is no finding that they concentrate there. With `calls`, rows of (sample,
        clean call), only their items count.
        """
        table, items, missing = self.table, self.results.items, self.results.own_errors.missing
        outcomes = {
            index: ItemOutcomes(table, rows, items[index], errors, missing, label, calls)
            for index in np.unique(errors.component).tolist()
            if index in items
        }
        tried = [one for one in self._tested_samples(failed, rows) if one.cut != label]
        for index, outcome in outcomes.items():
            tried += self._tested_items(index, outcome)
        tails = np.array([one.log_p for one in tried])
        corrected, found = holm(np.exp(tails)), list[Slice]()
        covered = defaultdict[tuple[int | None, Field], set[int]](set)
        for position in np.argsort(tails, kind="stable"):
            if corrected[position] >= level or len(found) == _MOST_SHOWN:
                break
            index, field, cut, members, _ = tried[position]
            # Overlapping ranges of one field tell the same story, so the strongest stands for them.
            if not covered[index, field].isdisjoint(members.tolist()):
                continue
            if index is None:
                inside = _rows(table, np.isin(np.arange(len(table.sample_starts)), members))
                trials = np.column_stack([inside, ~inside]) & rows[:, None]
                hits = trials & failed[:, None]
            else:
                hits, trials = outcomes[index].by_pair(members)
            rate, rest = rates(table, hits, trials)
            if rate.value > ratio * rest.value:
                covered[index, field].update(members.tolist())
                of = () if index is None else (table.graph.names[index],)
                token = json.dumps([*field, cut, *of], separators=(",", ":"))
                inside = trials[:, 0] > 0
                counts = len(np.unique(table.sample[inside])), int(inside.sum())
                failing, p_value = int((hits[:, 0] > 0).sum()), float(corrected[position])
                found.append(Slice(token, describe(token), *counts, failing, rate, rest, p_value))
        fields = dict.fromkeys(_title(one.field) for one in tried)
        return Search(tuple(found), len(tried), tuple(fields))

    def _tested_samples(self, failed: Array, rows: Array) -> list[_Tried]:
        """Copies of a sample are no further evidence."""
        table = self.table
        is_present = np.zeros(len(table.sample_starts), bool)
        is_present[np.unique(table.distinct_sample, return_index=True)[1]] = True
        is_present &= np.add.reduceat(rows, table.sample_starts) > 0
        return _tested(self._samples, _scores(table, failed, rows), is_present)

    def _tested_items(self, index: int, outcome: ItemOutcomes) -> list[_Tried]:
        """The items of one sample fail together, so a slice must pass a test by samples too."""
        if index not in self._of_items:
            self._of_items[index] = [
                _Tried(index, field, cut, members)
                for field, column in _item_columns(outcome.items).items()
                for cut, members in _cuts(field, column)
            ]
        return [
            one._replace(log_p=max(one.log_p, outcome.log_p(one.members)) if one.log_p else 0)
            for one in _tested(self._of_items[index], outcome.scores, outcome.trials > 0)
        ]


def find_slices(results: Results, failure: str, table: Table | None = None) -> Search:
    """Tests each slice against the rest, at a family-wise level of 5%.

    Samples are judged by their failed pairs, and a component's items by its own errors in those.
    """
    table = results.table if table is None else table
    if not len(table):
        return Search((), 0, ())
    failed = table.failed(failure)
    errors = results.own_errors.errors.among(table, failed)
    return Slicer(results, table).search(failed, np.ones(len(table), bool), errors)


def rows_of(results: Results, token: str, errors: Errors | None = None) -> Array:
    """A mask over `results.table`: all the pairs of the slice's samples.

    Of a slice of items, the pairs with an own error on one of them, or with one of `errors`.
    """
    (field, cut, component), table = _parsed(token), results.table
    if component is None:
        column = _columns(results, table, field).get(field)
        return _rows(table, column.holds(cut)) if column else np.zeros(len(table), bool)
    items = results.items.get(index := table.graph.index(component))
    if items is None or (column := _item_columns(items).get(field)) is None:
        return np.zeros(len(table), bool)
    errors = (results.own_errors.errors if errors is None else errors).of([index])
    return errors.select(np.append(column.holds(cut), False)[items.positions(errors)]).mask(table)


def describe(token: str) -> str:
    """Such as "camera is north", or "classify, by item: box size under 12"."""
    component = _parsed(token)[2]
    return _place(token) if component is None else f"{component}, by item: {_place(token)}"


def _place(token: str, verb: str = "") -> str:
    field, cut, _ = _parsed(token)
    if isinstance(cut, str):
        return f"{_title(field)} is {cut}"
    low, high = (None if bound is None else _text(bound) for bound in cut)
    if low is None:
        return f"{_title(field)} {verb}under {high}"
    bounds = f"{low} or more" if high is None else f"{low} to under {high}"
    return f"{_title(field)} {verb}{bounds}"


def _parsed(token: str) -> tuple[Field, Cut, str | None]:
    try:
        source, name, cut, *component = json.loads(token)
        if not isinstance(cut, str):
            low, high = (None if bound is None else float(bound) for bound in cut)
            cut = low, high
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise SetaError("That link names no slice. Choose one on the attribution page.") from error
    return (str(source), str(name)), cut, str(component[0]) if component else None


def _title(field: Field) -> str:
    return field[1] or field[0]


def _tested(slices: list[_Tried], scores: Array, is_present: Array) -> list[_Tried]:
    """Those with enough on both sides, among what `is_present`."""
    sizes = np.array([is_present[one.members].sum() for one in slices], int)
    sums = np.array([scores[one.members] @ is_present[one.members] for one in slices])
    kept = np.flatnonzero((sizes >= FEWEST_SAMPLES) & (sizes <= is_present.sum() - FEWEST_SAMPLES))
    tails = upper_tails(scores[is_present], sizes[kept], sums[kept]).tolist()
    return [slices[i]._replace(log_p=tail) for i, tail in zip(kept, tails, strict=True)]


def _item_columns(items: Items) -> dict[Field, _Column]:
    """Numbers are measures, and texts classes."""
    return {
        ("label" if isinstance(next(iter(cells.values())), str) else "feature", name): _Column(
            cells, len(items)
        )
        for name, cells in items.features.items()
    }


def _rows(table: Table, samples: Array) -> Array:
    return np.repeat(samples, np.diff(table.sample_starts, append=len(table)))


def _columns(results: Results, table: Table, only: Field | None = None) -> dict[Field, _Column]:
    cells = defaultdict[Field, dict[int, Any]](dict)
    ids = table.sample[table.sample_starts].tolist()
    for source in ("label", "meta", "feature") if only is None else only[:1]:
        for position, sample in enumerate(map(results.samples.__getitem__, ids)):
            values = (
                {"": sample.label}
                if source == "label"
                else (sample.meta if source == "meta" else sample.features)
            )
            for name, value in values.items():
                if isinstance(value, str | int | float):
                    cells[source, str(name)][position] = value
    return {f: _Column(some, len(ids)) for f, some in cells.items() if only in (None, f)}


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return "" if math.isnan(cell) else repr(cell).removesuffix(".0")
    return str(cell)


def _number(text: str) -> float:
    try:
        # A European spreadsheet writes 1,5. With three digits after it, the comma may be either.
        number = float(
            re.sub(r"^(-?\d+),(\d{1,2}|\d{4,})$", r"\1.\2", text) if "," in text else text
        )
    except ValueError:
        return math.nan
    return number if math.isfinite(number) and "_" not in text else math.nan


def _cuts(field: Field, column: _Column) -> Iterator[tuple[Cut, Array]]:
    """Each with the positions of its samples. None of this looks at the failures."""
    counts = np.bincount(column.codes)
    for code in np.argsort(-counts, kind="stable")[:_MOST_VALUES].tolist():
        is_common = code and counts[code] >= FEWEST_SAMPLES and field[0] != "feature"
        if is_common and len(column.texts[code]) <= _LONGEST_VALUE:
            yield column.texts[code], np.flatnonzero(column.codes == code)
    numbers = column.numbers[~np.isnan(column.numbers)]
    if not _is_measure(field, numbers, int(counts[1:].sum())):
        return
    tails, bands = _edges(numbers, _TAILS), _edges(numbers, _BANDS)
    ranges: list[Cut] = [cut for edge in tails for cut in ((None, edge), (edge, None))]
    for cut in [*ranges, *pairwise(bands)]:
        yield cut, np.flatnonzero(column.holds(cut))


def _is_measure(field: Field, numbers: Array, filled: int) -> bool:
    """Whether ranges of it mean anything: class numbers and identifiers have no order."""
    distinct = len(np.unique(numbers))
    if field[0] == "feature":
        return distinct > 1
    # A few cells such as "n/a" do not make a column text.
    if distinct < 4 or len(numbers) < 0.7 * filled:
        return False
    if (numbers != np.round(numbers)).any():
        return True
    counts_rows = distinct == len(numbers) and np.ptp(numbers) < 2 * distinct
    return not (field[0] == "label" or counts_rows or _IDENTIFIER.search(field[1]))


def _edges(numbers: Array, fractions: tuple[float, ...]) -> list[float]:
    """Quantiles, rounded to what a person would write."""
    edges = np.quantile(numbers, fractions, method="higher")
    spread = np.ptp(edges) or np.ptp(numbers)
    digits = 2 - math.floor(math.log10(spread)) if math.isfinite(spread) else 0
    return sorted({round(float(edge), digits) for edge in edges})


def _scores(table: Table, failed: Array, rows: Array) -> Array:
    """How much each sample fails in `rows`, as a whole number, allowing for its conditions."""
    starts, size = table.sample_starts, len(table.conditions)
    pairs = np.add.reduceat(rows, starts, dtype=np.int64)
    counts = (np.bincount(table.condition, one, size) for one in (failed & rows, rows))
    usual = next(counts) / next(counts).clip(1)
    excess = np.add.reduceat((failed - usual[table.condition]) * rows, starts) / pairs.clip(1)
    scores = np.rint((excess + failed[rows].mean()) * min(pairs.max(), FINEST_SCORE))
    return np.asarray(scores, np.int64)

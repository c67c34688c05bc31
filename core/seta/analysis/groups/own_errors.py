"""A run's own errors as arrays: what changed in each call that a component itself got wrong."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from seta.analysis.causes import pair_shares
from seta.analysis.groups.from_outputs import differences_from_outputs
from seta.analysis.suspects import Suspect, membership
from seta.analysis.table import Array, Table
from seta.differences.difference import Kind
from seta.errors import SetaError
from seta.store.database import damaged
from seta.store.header import Header
from seta.store.reader import read_run
from seta.store.records import Count

# A difference without its item.
Change = tuple[Kind, str, str]
_COLUMNS = ("pair", "component", "twin", "item", "change")


@dataclass(frozen=True)
class Errors:
    """One entry for each difference. `change` indexes `changes`, and `twin` is its clean call."""

    changes: tuple[Change, ...]
    pair: Array
    component: Array
    twin: Array
    item: Array
    change: Array

    def __len__(self) -> int:
        return len(self.pair)

    def select(self, entries: Array) -> Self:
        return replace(self, **{name: getattr(self, name)[entries] for name in _COLUMNS})

    def of(self, components: Iterable[int]) -> Self:
        return self.select(np.isin(self.component, list(components)))

    def among(self, table: Table, rows: Array | None = None) -> Self:
        """Those of the table's pairs, or of the ones that the mask `rows` marks."""
        return self.select(_are_in(self.pair, table.ids if rows is None else table.ids[rows]))

    def rows(self, table: Table) -> Array:
        """Each entry's row. The table must have all their pairs."""
        return np.searchsorted(table.ids, self.pair)

    def mask(self, table: Table) -> Array:
        return np.bincount(self.among(table).rows(table), minlength=len(table)) > 0

    def of_kind(self, *kinds: Kind) -> Array:
        return np.array([kind in kinds for kind, _, _ in self.changes], bool)[self.change]

    @cached_property
    def unit(self) -> Array:
        """Numbers the calls, or the objects, that the entries are about."""
        order = np.lexsort((self.item, self.twin, self.pair))
        steps = [np.diff(one[order], prepend=-2) != 0 for one in (self.pair, self.twin, self.item)]
        numbers = np.empty(len(self), np.int64)
        numbers[order] = np.cumsum(np.any(steps, axis=0)) - 1
        return numbers


@dataclass(frozen=True)
class OwnErrors:
    """`missing` are the clean calls that a pair never made. `is_stored`: the run had them all."""

    errors: Errors
    missing: Errors
    is_stored: bool


def load_own_errors(header: Header, table: Table, suspects: Sequence[Suspect]) -> OwnErrors:
    # In a stretch, the errors that show are those of the component at which the answer turns.
    turning = [table.graph.index(one.components[0]) for one in suspects if one.is_stretch]
    try:
        with read_run(header.path) as stored:
            texts = dict(stored.differences())
            differing = table.ids[table.differs.any(axis=1)]
            lacking = differing[~_are_in(differing, np.sort(np.fromiter(texts, np.int64)))]
            texts |= differences_from_outputs(stored, table, lacking.tolist(), turning)
        found, is_own = _parsed(texts)
        if not np.isin(found.component, range(len(table.graph.components))).all():
            raise LookupError("a difference names no component")
        is_known = _are_in(found.pair, table.ids)
        found, is_own = found.select(is_known), is_own[is_known]
        is_missing = found.of_kind(Kind.MISSING)
        counts = _counts(table, suspects, turning, found, is_own) & ~is_missing
    except (ValueError, TypeError, LookupError) as error:
        raise SetaError(damaged(header.path, error)) from error
    errors = _with_routes_named(table, found.select(counts))
    return OwnErrors(errors, found.select(is_missing), not len(lacking))


def has_a_share(table: Table, suspects: Sequence[Suspect], failure: str) -> Array:
    """Pair × component: whether the pair fails, in part through it or through its stretch."""
    failed = table.failed(failure)[:, None]
    if not table.replayed:
        return np.asarray(failed & table.differs)
    within = membership(table, suspects)
    return np.asarray(failed & (pair_shares(table, failure) @ (within @ within.T) > 1e-12))


def _are_in(pairs: Array, ordered: Array) -> Array:
    """As `np.isin`, which is ten times slower on ids."""
    return np.asarray(np.append(ordered, -1)[np.searchsorted(ordered, pairs)] == pairs)


def _parsed(texts: dict[int, str]) -> tuple[Errors, Array]:
    """Most pairs share their text with many others, so each is read once."""
    numbers: dict[str, int] = {}
    text_of_pair = np.array([numbers.setdefault(t, len(numbers)) for t in texts.values()], int)
    lists: list[list[Any]] = json.loads(f"[{','.join(numbers)}]")
    changes: dict[tuple[str, str, str], int] = {}
    entries = [
        (component, twin, item, changes.setdefault((kind, before, after), len(changes)), is_own)
        for some in lists
        for component, twin, is_own, kind, before, after, item in some
    ]
    lengths = np.array([len(some) for some in lists], int)
    sizes, starts = lengths[text_of_pair], (np.cumsum(lengths) - lengths)[text_of_pair]
    chosen = np.repeat(starts - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
    *columns, is_own = np.array(entries, np.int64).reshape(-1, 5)[chosen].T
    named = tuple((Kind(kind), str(before), str(after)) for kind, before, after in changes)
    return Errors(named, np.repeat(np.array(list(texts), np.int64), sizes), *columns), is_own > 0


def _counts(
    table: Table, suspects: Sequence[Suspect], turning: list[int], found: Errors, is_own: Array
) -> Array:
    """Which entries are a component's own errors."""
    rows, graph = found.rows(table), table.graph
    if not table.replayed:
        is_own = _is_first(table)[rows, found.component]
    if table.is_judged.all() and not turning:
        return is_own
    matters = has_a_share(table, suspects, "output")[rows, found.component]
    relays = [graph.index(name) for one in suspects for name in one.components[1:]]
    # With no relation, a change is an error only where the answer turns on it.
    is_error = table.is_judged[found.component] | matters & ~np.isin(found.component, relays)
    # A relay's own relations show how it errs. What follows from that adds only its labels.
    blind = [
        graph.index(one.components[0])
        for one in suspects
        if one.is_stretch and not table.is_judged[[*map(graph.index, one.components[1:])]].any()
    ]
    tells = np.isin(found.component, blind) | found.of_kind(Kind.LABEL, Kind.RELABELLED)
    return np.asarray(is_own & is_error | matters & tells & np.isin(found.component, turning))


def _is_first(table: Table) -> Array:
    """Pair × component: nothing before it differs, so it can have inherited nothing."""
    graph = table.graph
    if graph.main:
        return np.asarray(table.first[:, None] == np.arange(len(graph.names)))
    upstream = [[*map(graph.index, graph.upstream_of(name))] for name in graph.names]
    return np.column_stack([~table.differs[:, some].any(axis=1) for some in upstream])


def _with_routes_named(table: Table, errors: Errors) -> Errors:
    """In place of each changed route, the components that were called less or more often."""
    is_route, graph = errors.of_kind(Kind.ROUTE), table.graph
    if not is_route.any():
        return errors
    routes, changes, parts = errors.select(is_route), list(errors.changes), []
    rows, is_named = routes.rows(table), np.zeros(len(routes), bool)
    # Plain code does not say who decides on a call, which is clear only if one part steered.
    steering = np.zeros_like(table.differs)
    steering[rows, routes.component] = True
    for index, info in enumerate(graph.components):
        deciding = [graph.index(name) for name in (info.for_each, info.when) if name in graph.names]
        decides = np.isin(routes.component, deciding)
        if graph.main:
            decides = (steering.sum(axis=1)[rows] == 1) & (routes.component != index)
        for kind, count in ((Kind.NOT_CALLED, Count.MISSING), (Kind.ALSO_CALLED, Count.EXTRA)):
            entries = decides & (table.tally[rows, index, count] > 0)
            some, is_named = routes.select(entries), is_named | entries
            parts.append(replace(some, change=np.full(len(some), len(changes))))
            changes.append((kind, info.name, ""))
    parts += [routes.select(~is_named), errors.select(~is_route)]
    columns = (np.concatenate([getattr(one, name) for one in parts]) for name in _COLUMNS)
    return Errors(tuple(changes), *columns)

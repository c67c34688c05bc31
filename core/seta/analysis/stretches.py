"""Stretches: components that replay cannot tell apart, since one only hands a change to another.

Hardening a relay, such as a resize, just takes the perturbation away from whatever reads it. That
proves nothing about a reader that sees the sample only through the relay.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, cast

import numpy as np

from seta.analysis.resampling import Estimate, rates
from seta.analysis.table import Array, Table
from seta.pipelines.traits import LEAVES_STATE, RANDOM, READS_STATE, having
from seta.store.records import FIELDS_SHIFT, Change, Count

Kind = Literal["relay", "hidden", "unknown"]
_MOST = 0.5
# Of the pairs that hardening a component mends: a reader is wrong in some, and seldom sees more.
_SOME, _SELDOM = 0.05, 0.1
_ENOUGH_PASSING = 10


@dataclass(frozen=True)
class Stretch:
    """Its `components` are those at which the answer turns, then the ones before, the last first.

    Hardening `source` alone mends the answers. `kind` says what joins them: a "relay", a "hidden"
    channel, or what is "unknown" for lack of pairs whose answer holds.
    """

    turning: tuple[int, ...]
    before: tuple[int, ...]
    source: int
    kind: Kind

    @property
    def components(self) -> tuple[int, ...]:
        return (*self.turning, *self.before)

    def name(self, names: Sequence[str]) -> str:
        """In running order, as in "resize → classify"."""
        turning = " / ".join(names[index] for index in self.turning)
        return " → ".join([*(names[index] for index in reversed(self.before)), turning])


def stretches(table: Table) -> list[Stretch]:
    """Those whose source mends some changed answers, the one that mends most first."""
    if not table.replayed:
        return []
    mended = [mends(table, index) for index in range(len(table.graph.components))]
    ranked = sorted(np.flatnonzero(mended).tolist(), key=lambda index: -mended[index])
    found: list[Stretch] = []
    for index in ranked:
        is_within = any(index in one.components for one in found)
        if not is_within and (stretch := stretch_from(table, index)):
            found.append(stretch)
    return found


def stretch_from(table: Table, source: int) -> Stretch | None:
    """None if what hardening `source` gains is its own."""
    if source not in table.known_stretches:
        table.known_stretches[source] = _stretch_from(table, source)
    return cast(Stretch | None, table.known_stretches[source])


def _stretch_from(table: Table, source: int) -> Stretch | None:
    if not table.replayed or not (mended := _mended(table, source)).any():
        return None
    if writers := _writers(table, source, mended):
        return Stretch((source,), _last_first(table, writers), source, "hidden")
    is_known = np.count_nonzero(_passing(table, source)) >= _ENOUGH_PASSING
    readers, handed, hidden, seeing = _readers(table, source, mended), [], [], []
    for reader, wrong in readers.items():
        if _part(table, _has_same_arguments(table, reader), wrong) >= _MOST:
            hidden.append(reader)
        elif not _is_blind(table, source, reader, wrong):
            seeing.append(reader)
        elif not is_known or _handing_rate(table, source, reader).value >= _MOST:
            handed.append(reader)
    relays = [one for one in handed if is_known and _only_hands_on(table, one, mended)]
    turning = [one for one in (*hidden, *handed) if one not in relays]
    if is_known:
        turning = [one for one in turning if not _inherits(table, one, turning, readers)]
    last = _last_first(table, relays)[0] if relays else source
    if not turning and is_known and (relays or not seeing):
        # Whatever the main function reads of an output that changes wholly, it is handed a change.
        has_main = table.graph.main and _changes_wholly(table, last)
        turning = [table.graph.index(str(table.graph.main)) if has_main else last]
    if turning in ([], [source]):
        return None
    before = _last_first(table, [source, *(one for one in relays if one not in turning)])
    kind: Kind = "hidden" if hidden and not handed else "relay" if is_known else "unknown"
    return Stretch(_last_first(table, turning)[::-1], before, source, kind)


def may_prove_a_relay(table: Table, source: int) -> bool:
    """Whether more samples could yet turn its verdict either way."""
    mended = _mended(table, source) if table.replayed else np.zeros(len(table), bool)
    readers = _readers(table, source, mended).items()
    blind = [reader for reader, wrong in readers if _is_blind(table, source, reader, wrong)]
    found = (_handing_rate(table, source, reader) for reader in blind)
    return any(rate.low < _MOST < rate.high for rate in found)


def mends(table: Table, component: int) -> float:
    """The weight of the changed answers that hardening it alone mends."""
    return float(table.weight @ _mended(table, component))


def _mended(table: Table, source: int) -> Array:
    return np.asarray(table.failed("output") & ~table.failed("output", [source]))


def _passing(table: Table, component: int) -> Array:
    """The pairs that call it on a changed sample, and whose answer holds."""
    return np.asarray(~table.failed("output") & ~table.unchanged & table.active[:, component])


def _readers(table: Table, source: int, mended: Array) -> dict[int, Array]:
    """By component: the mended pairs in which it is wrong until `source` is hardened.

    A later one that has no relation may differ even then, as with a time in its output.
    """
    found, graph = {}, table.graph
    for index, info in enumerate(graph.components):
        if index != source and info.name != graph.main:
            wrong = mended & _violates(table, index)
            stays_wrong = table.worlds.failing(1 << source, 1 << index)[table.game]
            is_later = graph.names[source] in graph.upstream_of(info.name)
            if info.has_relations or not is_later or _part(table, stays_wrong, mended) < 1 - _SOME:
                wrong &= ~stays_wrong
            if _part(table, wrong, mended) >= _SOME:
                found[index] = wrong
    return found


def _inherits(table: Table, reader: int, turning: list[int], wrong: dict[int, Array]) -> bool:
    """Whether it is wrong only where the answer has turned before it."""
    upstream = table.graph.upstream_of(table.graph.names[reader])
    earlier = [wrong[one] for one in turning if table.graph.names[one] in upstream]
    return bool(earlier) and _part(table, ~np.any(earlier, axis=0), wrong[reader]) <= _SELDOM


def _violates(table: Table, component: int) -> Array:
    """In a call that has a twin."""
    tally = table.tally[:, component]
    return np.asarray(tally[:, Count.VIOLATING] > tally[:, Count.MISSING] + tally[:, Count.EXTRA])


def _is_blind(table: Table, source: int, reader: int, rows: Array) -> bool:
    """Whether it sees the sample only through other components.

    One that is handed the sample, as in a graph's state, may never read it. If the sample alone
    never moves it, it counts as blind to a `source` that changes wholly.
    """
    others = (1 << len(table.graph.components)) - 1 - (1 << reader)
    is_moved = table.worlds.failing(others, 1 << reader)[table.game].any()
    if not is_moved and _changes_wholly(table, source):
        return True
    if not table.graph.main:
        return not table.graph.components[reader].reads_sample
    return _part(table, table.changed(Change.BY_SAMPLE)[:, reader], rows) <= _SELDOM


def _changes_wholly(table: Table, component: int) -> bool:
    """Whether it has no relation, and where the answer holds mostly keeps no field as it was."""
    wholly = table.changed(Change.WHOLLY)[:, component]
    return _part(table, wholly, _passing(table, component)) >= _MOST


def _has_same_arguments(table: Table, reader: int) -> Array:
    """But for volatile fields. Never, in a run that does not say."""
    differ = table.changed(Change.BY_PARTS | Change.BY_SAMPLE)
    return np.asarray(~differ[:, reader] & table.changes.any())


def _handing_rate(table: Table, source: int, reader: int) -> Estimate:
    """How often, where the answer holds, `source` differs and the reader's arguments do too."""
    passing = _passing(table, source) & table.active[:, reader]
    # A random component is hardened whether or not it violates.
    is_random = table.graph.names[source] in having(RANDOM, table.traits)
    handed = ~_has_same_arguments(table, reader) & (table.differs[:, source] | is_random)
    return rates(table, handed & passing, passing)[0]


def _only_hands_on(table: Table, component: int, mended: Array) -> bool:
    """Whether it differs where the answer holds, and in no further field where that changes."""
    passing = _passing(table, component)
    if _part(table, table.differs[:, component], passing) < _MOST:
        return False
    fields = table.changes[:, component] >> FIELDS_SHIFT
    return _part(table, fields > np.quantile(fields[passing], 1 - _SELDOM), mended) < _MOST


def _writers(table: Table, reader: int, mended: Array) -> list[int]:
    """The earlier parts that may have written what it reads beside its arguments, if it does."""
    graph = table.graph
    info = graph.components[reader]
    is_unexplained = _part(table, _has_same_arguments(table, reader), mended) >= _MOST
    is_random = info.name in having(RANDOM, table.traits)
    is_part = graph.main not in (None, info.name)
    reads_state = info.name in having(READS_STATE, table.traits)
    if is_random or not (reads_state or (is_part and is_unexplained)):
        return []
    known = having(LEAVES_STATE, table.traits) - {info.name}
    return [graph.index(name) for name in known or info.reads]


def _last_first(table: Table, components: list[int]) -> tuple[int, ...]:
    order = table.graph.running_order
    return tuple(sorted(set(components), key=lambda one: -order.index(table.graph.names[one])))


def _part(table: Table, some: Array, of: Array) -> float:
    return float(table.weight @ (some & of) / (table.weight @ of or 1))

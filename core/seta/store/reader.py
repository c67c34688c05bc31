"""The rows of a run file, by name."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seta.games.trees import mask_of
from seta.pipelines.graph import Graph
from seta.store.database import reading
from seta.store.kept_calls import KeptCall
from seta.store.records import (
    INJECTED,
    MOST_CONDITIONS,
    NOT_HIT,
    OUT_OF_FRAME,
    SCORED,
    SET_ASIDE,
    THE_SAMPLE,
    UNSUITED,
    WITHHELD,
    CallRecord,
    Condition,
    Retrace,
    SampleInfo,
    StoredPair,
    Timed,
    Unscored,
    sample_of,
)
from seta.store.schema import FIELD_OF, columns
from seta.values.encoding import SOURCE_MARK, Unstored, decode

NOT_KEPT = Unstored("A value", "not kept in this run")
_ROWS_AT_ONCE = 500
_SMALL_BYTES = 2**13


class ScoredPairs(NamedTuple):
    """Columns, in the order of `ids`. `game` is 0 for a pair that has none.

    For a pair of format 1, `turned_wrong` is -1 and `changes` is all 0.
    """

    tally: bytes
    worst: bytes
    changes: bytes
    ids: NDArray[Any]
    game: NDArray[Any]
    route: NDArray[Any]
    first: NDArray[Any]
    unchanged: NDArray[Any]
    turned_wrong: NDArray[Any]


@contextmanager
def read_run(path: Path) -> Iterator["Reader"]:
    """One consistent view of a run of any format, which stays as it is on disk."""
    with reading(path) as connection:
        yield Reader(connection)


class Reader:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._rows = connection.execute
        self._values: dict[str, Any] = {WITHHELD: Unstored("A value", "this run is private")}

    def meta(self) -> dict[str, Any]:
        return {key: json.loads(value) for key, value in self._rows("SELECT key, value FROM meta")}

    def conditions(self) -> tuple[Condition, ...]:
        query = f"SELECT {_listing('conditions', Condition._fields)} FROM conditions ORDER BY id"
        return tuple(map(Condition._make, self._rows(query)))

    def samples(self, only: int | None = None) -> dict[int, SampleInfo]:
        rows = self._rows(
            "SELECT id, turn, name, weight, status, ifnull(reason, ''), ifnull(traceback, ''), "
            "ifnull(digest, ''), ifnull(label, 'null'), ifnull(meta, '{}'), "
            "ifnull(features, '{}'), ifnull(steadiness, '{}') FROM samples "
            + ("ORDER BY id" if only is None else "WHERE id = ?"),
            () if only is None else (int(only),),
        )
        return {index: SampleInfo(*fields) for index, *fields in rows}

    def weights(self) -> dict[int, float]:
        return dict(self._rows("SELECT id, weight FROM samples ORDER BY id"))

    def count_samples(self) -> tuple[int, int]:
        """Those set aside, and all."""
        query = "SELECT count(*) FILTER (WHERE status = ?), count(*) FROM samples"
        [(set_aside, samples)] = self._rows(query, (SET_ASIDE,))
        return set_aside, samples

    def pair(self, pair: int) -> StoredPair | None:
        query = f"SELECT {_listing('pairs', StoredPair._fields)} FROM pairs WHERE id = ?"
        rows = self._rows(query, (int(pair),)) if 0 <= pair < 2**63 else ()
        return next(map(StoredPair._make, rows), None)

    def scored_pairs(self, components: int, status: str = SCORED) -> ScoredPairs:
        """A few rows at a time: holding all of them as Python objects is slower."""
        rows = self._rows(
            "SELECT tally, worst, ifnull(redrawn, zeroblob(?)), id, ifnull(game, 0), routes, "
            "first, unchanged, ifnull(turned_wrong, -1) FROM pairs WHERE status = ? ORDER BY id",
            (components, status),
        )
        numbers, blobs = [np.zeros((6, 0), np.int64)], [[b""] * 3]
        while some := rows.fetchmany(_ROWS_AT_ONCE):
            fields = list(zip(*some, strict=True))
            blobs.append([b"".join(column) for column in fields[:3]])
            numbers.append(np.array(fields[3:], np.int64))
        tally, worst, changes = map(b"".join, zip(*blobs, strict=True))
        return ScoredPairs(tally, worst, changes, *np.concatenate(numbers, axis=1))

    def unscored_pairs(self) -> list[Unscored]:
        rows = self._rows(
            "SELECT id, status, reason, traceback FROM pairs WHERE status NOT IN (?, ?) "
            "ORDER BY id",
            (SCORED, INJECTED),
        )
        return [Unscored(*row) for row in rows]

    def endings(self) -> dict[int, tuple[str, int, bool]]:
        """Of each pair with an injected fault: its `ending`, `stopped_at` and `by_chance`."""
        query = "SELECT id, ending, stopped_at, by_chance FROM pairs WHERE status = ?"
        rows = self._rows(query, (INJECTED,))
        return {pair: (ending, at, bool(by_chance)) for pair, ending, at, by_chance in rows}

    def finished_pairs(self, added: bool = False) -> set[int]:
        """Those that a resume does not do again: of the asked conditions, or of the added ones."""
        query = (
            f"SELECT id FROM pairs WHERE status IN (?, ?, ?, ?, ?) AND id % {MOST_CONDITIONS} IN "
            "(SELECT id FROM conditions WHERE added = ?)"
        )
        statuses = SCORED, OUT_OF_FRAME, INJECTED, NOT_HIT, UNSUITED
        return {pair for (pair,) in self._rows(query, (*statuses, added))}

    def perturbed_digests(self, most: int = -1) -> dict[int, str]:
        query = "SELECT id, digest FROM pairs WHERE status = ? ORDER BY id LIMIT ?"
        return dict(self._rows(query, (SCORED, most)))

    def sample_digests(self) -> dict[int, str]:
        return dict(self._rows("SELECT id, ifnull(digest, '') FROM samples ORDER BY id"))

    def clean_games(self) -> dict[int, str]:
        return dict(self._rows("SELECT id, clean_game FROM samples WHERE clean_game IS NOT NULL"))

    def retraces(self, graph: Graph) -> list[Retrace]:
        """Each format kept them in another place."""
        names, judged = graph.names, mask_of(graph.judged)
        query = "SELECT sample, varied FROM variations"
        found = [Retrace(sample, json.loads(text)) for sample, text in self._rows(query)]
        for sample, text in self._rows("SELECT sample, upsets FROM retraces"):
            sources = [names[index] for index, _, outcome in json.loads(text) if outcome & judged]
            found += [Retrace(sample, {name: [] for name in sources})] * bool(sources)
        query = "SELECT id, steadiness FROM samples WHERE steadiness LIKE '%\"unsteady\": [%'"
        for sample, text in self._rows(query):
            found.append(Retrace(sample, {name: [] for name in json.loads(text)["unsteady"]}))
        return found

    def sensitivities(self) -> list[tuple[int, int, int]]:
        """Each (pair, reader, upstream) of the pairs' `sensitive`."""
        rows = self._rows("SELECT id, sensitive FROM pairs WHERE sensitive IS NOT NULL")
        return [(pair, *link) for pair, text in rows for link in json.loads(text)]

    def differences(self) -> list[tuple[int, str]]:
        """Each pair that has its `differences` stored, with them."""
        query = "SELECT id, differences FROM pairs WHERE differences IS NOT NULL"
        return self._rows(query).fetchall()

    def differing_calls(
        self, pairs: Sequence[int]
    ) -> Iterator[tuple[int, str | None, CallRecord, CallRecord]]:
        """Of these pairs: the pair, its `frame`, a call that differs from its twin, and that."""
        fields = len(CallRecord._fields)
        for pair, frame, *both in self._rows(
            f"SELECT pair, frame, {_listing('calls', CallRecord._fields)}, "
            f"{_listing('clean_calls', CallRecord._fields)} FROM calls JOIN pairs ON id = pair "
            "JOIN clean_calls ON clean_calls.take = pairs.take AND clean_calls.position = twin "
            "WHERE pair IN (SELECT value FROM json_each(?)) AND class IS NOT NULL",
            (json.dumps(list(pairs)),),
        ):
            yield pair, frame, CallRecord._make(both[:fields]), CallRecord._make(both[fields:])

    def first_clean_calls(self) -> Iterator[tuple[int, CallRecord]]:
        """Each sample that has a scored pair, with each call of that pair's clean trace."""
        for pair, *call in self._rows(
            f"SELECT pair, {_listing('clean_calls', CallRecord._fields)} FROM (SELECT min(id) AS "
            f"pair, take FROM pairs WHERE status = ? GROUP BY id / {MOST_CONDITIONS}) "
            "JOIN clean_calls USING (take) ORDER BY pair, position",
            (SCORED,),
        ):
            yield sample_of(pair), CallRecord._make(call)

    def has_perturbed_sample(self, pair: int) -> bool:
        query = "SELECT 1 FROM pairs JOIN vals USING (digest) WHERE id = ?"
        return bool(self._rows(query, (int(pair),)).fetchall())

    def games(self) -> dict[int, str]:
        return dict(self._rows("SELECT id, json FROM games"))

    def routes(self) -> dict[int, str]:
        return dict(self._rows("SELECT id, json FROM routes"))

    def remarks(self) -> dict[int, tuple[list[str], str]]:
        """Each pair's tags and comment."""
        rows = self._rows("SELECT pair, tags, comment FROM remarks")
        return {pair: (json.loads(tags), comment) for pair, tags, comment in rows}

    def clean_calls(self, clean_trace: str) -> list[CallRecord]:
        return self._calls("clean_calls", "take", clean_trace)

    def clean_timings(self, most_traces: int = 500) -> list[list[Timed]]:
        """Of plain code, each trace's calls in the order in which they began."""
        rows = self._rows(
            "SELECT take, component, depth, seconds FROM clean_calls WHERE moment IS NOT NULL AND "
            "take IN (SELECT DISTINCT take FROM clean_calls LIMIT ?) ORDER BY take, moment",
            (most_traces,),
        )
        return [[Timed(*row[1:]) for row in trace] for _, trace in groupby(rows, itemgetter(0))]

    def clean_outputs(self, components: Sequence[int]) -> dict[tuple[int, int], list[str | None]]:
        """By (sample, component), the references that its calls gave in the first clean trace."""
        found = defaultdict[tuple[int, int], list[str | None]](list)
        traces: dict[int, str] = {}
        for pair, trace, component, output in self._rows(
            "SELECT pair, take, component, output FROM "
            "(SELECT min(id) AS pair, take FROM pairs WHERE status IN (?, ?) GROUP BY take) "
            f"JOIN clean_calls USING (take) WHERE component IN ({_numbers(components)}) "
            "ORDER BY pair, position",
            (SCORED, INJECTED),
        ):
            if traces.setdefault(sample_of(pair), trace) == trace:
                found[sample_of(pair), component].append(output)
        return found

    def commonest_clean_errors(self) -> dict[int, str]:
        """For each component that raised in a clean trace, its commonest stored `error`."""
        rows = self._rows(
            "SELECT component, error FROM clean_calls WHERE error IS NOT NULL "
            "GROUP BY component, error ORDER BY count(*)"
        )
        return dict(rows)

    def clean_raises(self) -> list[tuple[int, int, int]]:
        """(pair, component, how many of its calls raised in the pair's clean trace)."""
        return self._rows(
            "SELECT id, component, raised FROM pairs JOIN (SELECT take, component, count(*) AS "
            "raised FROM clean_calls WHERE error IS NOT NULL GROUP BY take, component) USING (take)"
        ).fetchall()

    def call_seconds(self) -> Iterator[tuple[int, int, float]]:
        """(pair, component, seconds) of each call in the perturbed traces."""
        return self._rows("SELECT pair, component, seconds FROM calls WHERE seconds IS NOT NULL")

    def small_values(self, references: Iterable[str | None]) -> dict[str | None, Any]:
        """What those references stand for that are quick to decode."""
        query = "SELECT 1 FROM vals WHERE digest = ? AND length(data) <= ?"
        return {
            one: self.value(one)
            for one in references
            if not (one and one.startswith("#"))
            or self._rows(query, (one[1:], _SMALL_BYTES)).fetchall()
        }

    def calls(self, pair: int) -> list[CallRecord]:
        return self._calls("calls", "pair", int(pair))

    def calls_with_twins(self) -> Iterator[tuple[int, CallRecord, CallRecord]]:
        """Every call: its pair, itself, and its clean twin's path, output and `correct`."""
        for pair, path, output, correct, *call in self._rows(
            "SELECT pair, twin.path, twin.output, twin.correct, "
            f"{_listing('calls', CallRecord._fields)} "
            "FROM calls JOIN pairs ON pairs.id = pair LEFT JOIN clean_calls twin "
            "ON twin.take = pairs.take AND twin.position = calls.twin ORDER BY pair, calls.position"
        ):
            twin = CallRecord(-1, -1, path, output=output, correct=correct)
            yield pair, CallRecord._make(call), twin

    def kept_calls(self, sample: bytes) -> list[KeptCall]:
        query = f"SELECT {_listing('kept_calls', KeptCall._fields)} FROM kept_calls"
        return list(map(KeptCall._make, self._rows(f"{query} WHERE sample = ?", (sample,))))

    def some_kept_calls(self, conditions: Sequence[int | None], each: int) -> list[KeptCall]:
        """Of each component, so many that violated and so many that did not, chosen by the seed."""
        rows = self._rows(
            f"SELECT {', '.join(KeptCall._fields)} FROM (SELECT *, row_number() OVER "
            "(PARTITION BY component, violated ORDER BY identity) AS turn FROM kept_calls "
            "WHERE condition IN (SELECT value FROM json_each(?)) AND (output NOT LIKE '#%' OR "
            "EXISTS (SELECT 1 FROM vals WHERE vals.digest = substr(output, 2)))) WHERE turn <= ?",
            (json.dumps(conditions), each),
        )
        return list(map(KeptCall._make, rows))

    def encoded(self, reference: str) -> bytes | None:
        if not reference.startswith("#"):
            return reference.encode()
        rows = self._rows("SELECT data FROM vals WHERE digest = ?", (reference[1:],))
        return next((data for (data,) in rows), None)

    def is_kept_as_file(self, digest: str) -> bool:
        return (self.encoded(f"#{digest}") or b"").startswith(SOURCE_MARK)

    def value(self, reference: str | None) -> Any:
        """What a reference stands for, decoded once."""
        if reference is None:
            return None
        if reference not in self._values:
            data = self.encoded(reference)
            self._values[reference] = NOT_KEPT if data is None else decoded(data, reference[1:])
        return self._values[reference]

    def named_values(self, references: str | None) -> dict[str, Any]:
        """A call's inputs or shown values, without the sample itself."""
        named = json.loads(references or "{}")
        return {name: self.value(one) for name, one in named.items() if one != THE_SAMPLE}

    def _calls(self, table: str, column: str, key: str | int) -> list[CallRecord]:
        listing = _listing(table, CallRecord._fields)
        query = f"SELECT {listing} FROM {table} WHERE {column} = ? ORDER BY position"
        return list(map(CallRecord._make, self._rows(query, (key,))))


def decoded(data: bytes, digest: str) -> Any:
    """A stored value. One that equals a sample may be stored as that sample's file."""
    if not data.startswith(SOURCE_MARK):
        return decode(data)
    from seta.data.sources import read_source

    return read_source(data, digest)


def _listing(table: str, fields: tuple[str, ...]) -> str:
    """The columns that fill a record's fields, with NULL for those that the table has none for."""
    column_of = {FIELD_OF.get(name, name): f"{table}.{name}" for name in columns()[table]}
    return ", ".join(column_of.get(field, "NULL") for field in fields)


def _numbers(numbers: Sequence[int]) -> str:
    return ", ".join(str(int(number)) for number in numbers)

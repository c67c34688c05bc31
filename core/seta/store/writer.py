"""Writing results in small transactions, so that a crash loses at most a moment's work."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from seta.store.database import (
    connect_for_writing,
    explained,
    insert,
    insert_values,
    set_journal,
    storable,
    write_meta,
)
from seta.store.file_systems import is_on_a_network
from seta.store.kept_calls import KeptCall, KeptCalls
from seta.store.large_values import LargeValues, Rank
from seta.store.locks import holding
from seta.store.reader import Reader
from seta.store.records import (
    MOST_CONDITIONS,
    PENDING,
    TRACED,
    CallRecord,
    Condition,
    PairRecord,
    Retrace,
    SampleRecord,
)
from seta.usercode.redaction import redacted

_COMMIT_SECONDS = 0.25
_COMMIT_BYTES = 2**24
# The columns that hold a pair's id, or a condition's.
_WITH_CONDITION = {"pairs": "id", "calls": "pair", "remarks": "pair", "kept_calls": "condition"}
_ASIDE = -MOST_CONDITIONS


@contextmanager
def writing(path: Path) -> Iterator["Writer"]:
    with holding(path), explained(path), closing(connect_for_writing(path)) as connection:
        # With a write-ahead log, readers never wait for the writer, nor it for them.
        # It needs shared memory, which machines that share a file do not have.
        set_journal(connection, "DELETE" if is_on_a_network(path) else "WAL", patience=30)
        connection.execute("PRAGMA synchronous = NORMAL")
        try:
            yield Writer(path, connection)
        finally:
            # Back to one file. If a reader lingers, the checkpoint has made that file whole.
            with suppress(sqlite3.Error):
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                set_journal(connection, "DELETE", patience=2)


class Writer:
    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path = path
        self.connection = connection
        self.stored = Reader(connection)
        self._samples: list[SampleRecord] = []
        self._pairs: list[PairRecord] = []
        self._retraces: list[Retrace] = []
        self._kept: list[KeptCalls] = []
        self._bytes = 0
        self._committed = time.monotonic()
        with self._transaction():
            self.large_values = LargeValues(connection)

    @property
    def is_due(self) -> bool:
        return self._bytes > _COMMIT_BYTES or time.monotonic() - self._committed > _COMMIT_SECONDS

    @property
    def cancel_requested(self) -> bool:
        query = "SELECT 1 FROM meta WHERE key = 'cancel' AND value = 'true'"
        return bool(self.connection.execute(query).fetchall())

    def add(self, record: SampleRecord | PairRecord) -> None:
        if isinstance(record, SampleRecord):
            self._samples.append(record)
        else:
            self._pairs.append(record)
        self._bytes += sum(map(len, (*record.values.values(), *record.large.values())))

    def add_kept(self, record: KeptCalls) -> None:
        self._kept.append(record)

    def forget_calls(self, components: Iterable[str]) -> None:
        """No later run may take the calls that these components have made so far."""
        with self._transaction():
            query = "DELETE FROM kept_calls WHERE component = ?"
            self.connection.executemany(query, [(name,) for name in components])

    def forget_pairs(self, unless_in_spec: bool) -> None:
        """Deletes all the pairs, or all but those that were scored and needed no replay."""
        self.commit()
        kept = "game IS NULL AND status = 'scored'" if unless_in_spec else "0"
        with self._transaction():
            self.connection.execute(f"DELETE FROM pairs WHERE NOT ({kept})")
            self.connection.execute("DELETE FROM calls WHERE pair NOT IN (SELECT id FROM pairs)")
            write_meta(self.connection, revision=time.time_ns())

    def move_conditions(self, moved: Mapping[int, int], conditions: Iterable[Condition]) -> None:
        """Gives pairs the new ids of their conditions. `conditions` replace all the stored ones."""
        shift = f"CASE {{0}} % {MOST_CONDITIONS} "
        shift += " ".join(f"WHEN {old:d} THEN {new - old:d}" for old, new in moved.items()) + " END"
        with self._transaction():
            for table, column in _WITH_CONDITION.items():
                by = shift.format(column)
                # By way of negative numbers, since a new id may still be another's old one.
                update = f"UPDATE {table} SET {column} ="
                self.connection.execute(f"{update} {_ASIDE} - {column} - {by} WHERE {by} NOT NULL")
                self.connection.execute(f"{update} {_ASIDE} - {column} WHERE {column} <= {_ASIDE}")
            self.connection.execute("DELETE FROM conditions")
            insert(self.connection, "conditions", Condition._fields, conditions)
            write_meta(self.connection, revision=time.time_ns())

    def add_retrace(self, retrace: Retrace) -> None:
        self._retraces.append(retrace)

    def plan(
        self,
        conditions: Iterable[Condition] = (),
        samples: Iterable[tuple[int, str, float]] = (),
        /,
        **meta: Any,
    ) -> None:
        """Adds conditions, and (index, name, weight) of samples in the order of their turns."""
        rows = (
            (index, turn, storable(name), weight, PENDING)
            for turn, (index, name, weight) in enumerate(samples)
        )
        with self._transaction():
            insert(self.connection, "conditions", Condition._fields, conditions)
            self.connection.executemany(
                "INSERT INTO samples (id, turn, name, weight, status) VALUES (?, ?, ?, ?, ?)", rows
            )
            write_meta(self.connection, **meta)

    def commit(self, **meta: Any) -> None:
        """A pair is written whole with all that it refers to, or not at all."""
        samples, pairs = self._samples, self._pairs
        with self._transaction():
            self._write_values()
            kept = (call for record in self._kept for call in record.calls)
            insert(self.connection, "kept_calls", KeptCall._fields, kept)
            self._write_samples(samples)
            self._write_pairs(pairs)
            varied = [(one.sample, json.dumps(one.varied)) for one in self._retraces]
            insert(self.connection, "variations", Retrace._fields, varied)
            if samples or pairs or self._retraces:
                meta["revision"] = time.time_ns()
            write_meta(self.connection, **meta)
        self._samples, self._pairs, self._retraces, self._kept = [], [], [], []
        self._bytes = 0
        self._committed = time.monotonic()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with explained(self.path), self.connection:
            self.connection.execute("BEGIN IMMEDIATE")
            yield

    def _write_values(self) -> None:
        for records in (self._samples, self._pairs, self._kept):
            values = [item for record in records for item in record.values.items()]
            insert_values(self.connection, values)
            self.large_values.exempt(digest for digest, _ in values)
        for pair in sorted(self._pairs, key=lambda pair: pair.rank):
            self.large_values.add(pair.large, pair.rank)
        for sample in self._samples:
            self.large_values.add(sample.large, Rank.CLEAN)

    def _write_samples(self, samples: list[SampleRecord]) -> None:
        for one in samples:
            figures = {name: json.dumps(getattr(one, name)) for name in ("features", "steadiness")}
            # A sample that has pairs keeps its record, whatever a later clean trace of it does.
            self.connection.execute(
                "UPDATE samples SET status = :status, reason = :reason, traceback = :traceback, "
                "digest = :digest, label = :label, meta = :meta, features = :features, "
                "steadiness = :steadiness, clean_game = :clean_game "
                f"WHERE id = :sample AND status != '{TRACED}'",
                _row(one) | figures,
            )
            calls = [(one.clean_trace, *call) for call in one.calls]
            insert(self.connection, "clean_calls", ("clean_trace", *CallRecord._fields), calls)

    def _write_pairs(self, pairs: list[PairRecord]) -> None:
        games = self._interned("games", {pair.game for pair in pairs})
        routes = self._interned("routes", {pair.routes for pair in pairs})
        rows = [
            _row(pair)
            | {"id": pair.id, "game": games.get(pair.game), "routes": routes[pair.routes]}
            for pair in pairs
        ]
        if rows:
            insert(self.connection, "pairs", list(rows[0]), [tuple(row.values()) for row in rows])
        calls = ((pair.id, *call) for pair in pairs for call in pair.calls)
        insert(self.connection, "calls", ("pair", *CallRecord._fields), calls)

    def _interned(self, table: str, texts: set[str | None]) -> dict[str | None, int]:
        """Most pairs share their game and their routes with many others."""
        ids: dict[str | None, int] = {}
        for text in sorted(filter(None, texts)):
            self.connection.execute(f"INSERT OR IGNORE INTO {table} (json) VALUES (?)", (text,))
            [(ids[text],)] = self.connection.execute(
                f"SELECT id FROM {table} WHERE json = ?", (text,)
            )
        return ids


def _row(record: SampleRecord | PairRecord) -> dict[str, Any]:
    row = {field.name: getattr(record, field.name) for field in fields(record)}
    return row | {name: storable(redacted(row[name])) for name in ("reason", "traceback")}

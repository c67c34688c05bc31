"""Writing results in small transactions, so that a crash loses at most a moment's work."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from seta.store.database import connect_for_writing, explained, set_journal, storable, write_meta
from seta.store.locks import holding
from seta.store.records import PENDING, TRACED, Condition, PairRecord, SampleRecord

_COMMIT_SECONDS = 0.25
_COMMIT_BYTES = 2**24


@contextmanager
def writing(path: Path) -> Iterator["Writer"]:
    with holding(path), explained(path), closing(connect_for_writing(path)) as connection:
        # With a write-ahead log, readers never wait for the writer, nor it for them.
        set_journal(connection, "WAL", patience=30)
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
        self._samples: list[SampleRecord] = []
        self._pairs: list[PairRecord] = []
        self._bytes = 0
        self._committed = time.monotonic()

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
        self._bytes += sum(map(len, record.values.values()))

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
            self._insert("OR REPLACE INTO conditions", [tuple(one) for one in conditions])
            self.connection.executemany(
                "INSERT INTO samples (id, turn, name, weight, status) VALUES (?, ?, ?, ?, ?)", rows
            )
            write_meta(self.connection, **meta)

    def commit(self, **meta: Any) -> None:
        """A pair is written whole with all that it refers to, or not at all."""
        samples, pairs = self._samples, self._pairs
        with self._transaction():
            values = [*(sample.values for sample in samples), *(pair.values for pair in pairs)]
            self._insert("OR IGNORE INTO vals", [row for some in values for row in some.items()])
            self._write_samples(samples)
            self._write_pairs(pairs)
            if samples or pairs:
                meta["revision"] = time.time_ns()
            write_meta(self.connection, **meta)
        self._samples, self._pairs, self._bytes = [], [], 0
        self._committed = time.monotonic()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with explained(self.path), self.connection:
            self.connection.execute("BEGIN IMMEDIATE")
            yield

    def _insert(self, target: str, rows: list[tuple[Any, ...]]) -> None:
        if rows:
            marks = ", ".join("?" * len(rows[0]))
            self.connection.executemany(f"INSERT {target} VALUES ({marks})", rows)

    def _write_samples(self, samples: list[SampleRecord]) -> None:
        # A sample that has pairs keeps its record, whatever a later clean trace of it does.
        self.connection.executemany(
            "UPDATE samples SET status = ?, reason = ?, traceback = ?, digest = ?, label = ?, "
            "meta = ?, features = ?, steadiness = ? WHERE id = ? AND status != ?",
            [
                (
                    *(one.status, storable(one.reason), storable(one.traceback), one.digest),
                    *(one.label, one.meta, json.dumps(one.features), json.dumps(one.steadiness)),
                    *(one.sample, TRACED),
                )
                for one in samples
            ],
        )
        calls = [(sample.take, *call) for sample in samples for call in sample.calls]
        self._insert("OR IGNORE INTO clean_calls", calls)

    def _write_pairs(self, pairs: list[PairRecord]) -> None:
        games = self._interned("games", {pair.game for pair in pairs})
        routes = self._interned("routes", {pair.routes for pair in pairs})
        rows = [
            (
                *(p.id, p.status, storable(p.reason), storable(p.traceback), p.take, p.digest),
                *(p.frame, p.unchanged, p.first, p.tally, p.worst, games.get(p.game)),
                *(routes[p.routes], p.seconds, p.replay_calls, p.replay_seconds),
            )
            for p in pairs
        ]
        self._insert("OR REPLACE INTO pairs", rows)
        self._insert("OR REPLACE INTO calls", [(p.id, *call) for p in pairs for call in p.calls])

    def _interned(self, table: str, texts: set[str | None]) -> dict[str | None, int]:
        """Most pairs share their game and their routes with many others."""
        ids: dict[str | None, int] = {}
        for text in sorted(filter(None, texts)):
            self.connection.execute(f"INSERT OR IGNORE INTO {table} (json) VALUES (?)", (text,))
            [(ids[text],)] = self.connection.execute(
                f"SELECT id FROM {table} WHERE json = ?", (text,)
            )
        return ids

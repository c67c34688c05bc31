"""The tables of a run file: those of format 1, and what each later format adds.

To store something new, add a line to `ADDED` and a field of that name to the table's record. A
stripped copy leaves it out unless `stripping.py` lists it.
"""

import sqlite3
from contextlib import closing
from functools import cache
from typing import NamedTuple

APPLICATION_ID = int.from_bytes(b"SETA")

_FORMAT_1 = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE conditions (
    id INTEGER PRIMARY KEY, perturbation TEXT, severity INTEGER, family TEXT, built_in INTEGER,
    code_digest TEXT
);
CREATE TABLE samples (
    id INTEGER PRIMARY KEY, turn INTEGER, name TEXT, weight REAL, status TEXT, reason TEXT,
    traceback TEXT, digest TEXT, label TEXT, meta TEXT, features TEXT, steadiness TEXT
);
CREATE TABLE clean_calls (
    take TEXT, position INTEGER, component INTEGER, path TEXT, inputs TEXT, output TEXT,
    error TEXT, shown TEXT, seconds REAL, PRIMARY KEY (take, position)
) WITHOUT ROWID;
CREATE TABLE pairs (
    id INTEGER PRIMARY KEY, status TEXT, reason TEXT, traceback TEXT, take TEXT, digest TEXT,
    frame TEXT, unchanged INTEGER, first INTEGER, tally BLOB, worst BLOB, game INTEGER,
    routes INTEGER, seconds REAL, replay_calls INTEGER, replay_seconds REAL
);
CREATE TABLE calls (
    pair INTEGER, position INTEGER, component INTEGER, path TEXT, twin INTEGER, status TEXT,
    class TEXT, own_class TEXT, first INTEGER, measures TEXT, inputs TEXT, output TEXT, error TEXT,
    shown TEXT, seconds REAL, PRIMARY KEY (pair, position)
) WITHOUT ROWID;
CREATE TABLE vals (digest TEXT PRIMARY KEY, data BLOB);
CREATE TABLE games (id INTEGER PRIMARY KEY, json TEXT UNIQUE);
CREATE TABLE routes (id INTEGER PRIMARY KEY, json TEXT UNIQUE);
CREATE TABLE remarks (pair INTEGER PRIMARY KEY, tags TEXT, comment TEXT);
"""
# Where a record's field has another name than its column.
FIELD_OF = {"take": "clean_trace", "class": "failure_class", "redrawn": "changes"}


class NewColumn(NamedTuple):
    """`default` is SQL, and is what the rows of older runs hold."""

    table: str
    name: str
    type: str
    default: str = "NULL"


class NewTable(NamedTuple):
    """`definition` is what follows the name in CREATE TABLE. Older runs have no rows in it."""

    table: str
    definition: str


ADDED: dict[int, list[NewColumn | NewTable]] = {
    2: [
        NewColumn("pairs", "turned_wrong", "INTEGER"),
        NewColumn("pairs", "redrawn", "BLOB"),
        NewColumn("calls", "correct", "INTEGER"),
        NewColumn("clean_calls", "correct", "INTEGER"),
        NewColumn("calls", "moment", "INTEGER"),
        NewColumn("calls", "depth", "INTEGER"),
        NewColumn("clean_calls", "moment", "INTEGER"),
        NewColumn("clean_calls", "depth", "INTEGER"),
        NewColumn("samples", "clean_game", "TEXT"),
        NewTable(
            "retraces",
            "(sample INTEGER PRIMARY KEY, draws INTEGER, upsets TEXT, causes TEXT, fields TEXT)",
        ),
        NewTable(
            "kept_calls",
            "(sample BLOB, identity BLOB, component TEXT, condition INTEGER, violated INTEGER, "
            "output TEXT, digest BLOB, types TEXT, delivery TEXT, shown TEXT, seconds REAL, "
            "PRIMARY KEY (sample, identity)) WITHOUT ROWID",
        ),
        NewTable("large_values", "(digest TEXT PRIMARY KEY, rank INTEGER, size INTEGER)"),
    ],
    3: [
        NewColumn("pairs", "sensitive", "TEXT"),
        NewColumn("pairs", "ending", "TEXT"),
        NewColumn("pairs", "stopped_at", "INTEGER"),
        NewColumn("pairs", "by_chance", "INTEGER", "0"),
        NewColumn("calls", "injected", "INTEGER"),
        NewColumn("conditions", "component", "TEXT"),
        NewColumn("conditions", "fault", "TEXT"),
        NewColumn("conditions", "under", "TEXT"),
        NewColumn("pairs", "differences", "TEXT"),
        NewColumn("calls", "judged", "TEXT"),
        NewColumn("clean_calls", "judged", "TEXT"),
        NewColumn("conditions", "strength", "TEXT"),
        NewColumn("calls", "video_frame", "INTEGER"),
        NewColumn("clean_calls", "video_frame", "INTEGER"),
        NewColumn("calls", "held_against", "INTEGER"),
        NewColumn("conditions", "added", "INTEGER", "0"),
        NewTable("variations", "(sample INTEGER PRIMARY KEY, varied TEXT)"),
    ],
}
FORMAT_VERSION = max(ADDED)


def create(connection: sqlite3.Connection) -> None:
    """Begins a transaction, and makes the tables of an empty file in it."""
    connection.executescript(f"BEGIN; PRAGMA application_id = {APPLICATION_ID}; {_FORMAT_1}")
    for new in lacking(connection):
        if isinstance(new, NewTable):
            connection.execute(f"CREATE TABLE {new.table} {new.definition}")
        else:
            column = f"{new.name} {new.type} DEFAULT {new.default}"
            connection.execute(f"ALTER TABLE {new.table} ADD {column}")
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def show_as_current(connection: sqlite3.Connection, replaced: dict[str, dict[str, str]]) -> None:
    """Lets an older file be read like a new one. Temporary objects hide its own, and spare it.

    `replaced` has, by table, the SQL to read in place of some columns.
    """
    missing = lacking(connection)
    tables = {new.table: new.definition for new in missing if isinstance(new, NewTable)}
    defaults: dict[str, list[str]] = {}
    for table, definition in tables.items():
        connection.execute(f"CREATE TEMP TABLE {table} {definition}")
    for new in missing:
        if isinstance(new, NewColumn) and new.table in tables:
            connection.execute(f"ALTER TABLE temp.{new.table} ADD {new.name}")
        elif isinstance(new, NewColumn):
            defaults.setdefault(new.table, []).append(f"{new.default} AS {new.name}")
    found = layout(connection) if defaults or replaced else {}
    for table in (defaults.keys() | replaced.keys()) & found.keys():
        own = [name for name in columns()[table] if name in found[table]]
        listed = [f"{replaced.get(table, {}).get(name, name)} AS {name}" for name in own]
        rows = f"SELECT {', '.join([*listed, *defaults.get(table, ())])} FROM main.{table}"
        connection.execute(f"CREATE TEMP VIEW {table} AS {rows}")


def lacking(connection: sqlite3.Connection) -> list[NewColumn | NewTable]:
    found = layout(connection)
    return [
        new
        for additions in ADDED.values()
        for new in additions
        if new.table not in found
        or (isinstance(new, NewColumn) and new.name not in found[new.table])
    ]


def layout(connection: sqlite3.Connection) -> dict[str, list[str]]:
    """The file's own tables and columns. Views, virtual tables and computed columns are none."""
    found: dict[str, list[str]] = {}
    for table, column in connection.execute(
        "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name, 'main') c "
        "WHERE t.type = 'table' AND t.rootpage > 0"
    ):
        found.setdefault(table, []).append(column)
    return found


@cache
def columns() -> dict[str, list[str]]:
    """Of each table of the current format."""
    with closing(sqlite3.connect(":memory:")) as blank:
        create(blank)
        return layout(blank)

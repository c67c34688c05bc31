"""Connections to a run file, which fail with a clear message."""

import json
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from operator import itemgetter
from pathlib import Path
from typing import Any

from seta.errors import SetaError
from seta.store.file_systems import sqlite_uri
from seta.store.older_secrets import TEXTS_IN_META, redacted_texts, redacting_columns
from seta.store.schema import (
    APPLICATION_ID,
    FIELD_OF,
    FORMAT_VERSION,
    columns,
    create,
    show_as_current,
)

SUFFIX = ".seta"
_LOCK_WAIT = 30.0
_NO_LOCKS = (
    "SQLITE_PROTOCOL",
    "SQLITE_IOERR_LOCK",
    "SQLITE_IOERR_RDLOCK",
    "SQLITE_IOERR_SHMMAP",
    "SQLITE_IOERR_SHMLOCK",
)


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """One consistent view, even while the run is being written or its folder is read-only."""
    with explained(path), ExitStack() as stack:
        try:
            connection = stack.enter_context(closing(_open(path, "mode=ro")))
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
                raise
            connection = stack.enter_context(_without_side_files(path))
        connection.execute("BEGIN")
        show_as_current(connection, redacting_columns(connection))
        yield connection


@contextmanager
def editing(path: Path) -> Iterator[sqlite3.Connection]:
    """One short transaction. The format stays, as an older release may be writing the file."""
    with explained(path), closing(connect_for_writing(path)) as connection, connection:
        connection.execute("BEGIN IMMEDIATE")
        yield connection


@contextmanager
def creating(path: Path) -> Iterator[sqlite3.Connection]:
    """A new file, which is of no use if this is cut short."""
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        create(connection)
        yield connection


def connect_for_writing(path: Path) -> sqlite3.Connection:
    return _open(path, "mode=rw")


def set_journal(connection: sqlite3.Connection, mode: str, patience: float) -> None:
    """SQLite does not wait for readers here, as it does for other locks."""
    deadline = time.monotonic() + patience
    while True:
        try:
            connection.execute(f"PRAGMA journal_mode = {mode}")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
        time.sleep(0.01)


def insert(
    connection: sqlite3.Connection, table: str, fields: Sequence[str], rows: Iterable[Sequence[Any]]
) -> None:
    """Each row has these `fields`, which cover the columns, and replaces a row with its key."""
    names = columns()[table]
    pick = itemgetter(*(fields.index(FIELD_OF.get(name, name)) for name in names))
    marks = ", ".join("?" * len(names))
    statement = f"INSERT OR REPLACE INTO {table} ({', '.join(names)}) VALUES ({marks})"
    connection.executemany(statement, map(pick, rows))


def insert_values(connection: sqlite3.Connection, values: Iterable[tuple[str, bytes]]) -> None:
    connection.executemany("INSERT OR IGNORE INTO vals VALUES (?, ?)", values)


def write_meta(connection: sqlite3.Connection, **entries: Any) -> None:
    entries |= {key: redacted_texts(entries[key]) for key in TEXTS_IN_META if key in entries}
    rows = [(key, json.dumps(value)) for key, value in entries.items()]
    connection.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", rows)


def storable(text: str) -> str:
    """File names and error messages can hold lone surrogates, which SQLite refuses."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(_NO_LOCKS):
            message = (
                f"Cannot use {path}: its file system does not give the locks or shared memory that "
                f"a run needs ({error}). Use a workspace on a local disk, and copy runs from there."
            )
        elif name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            message = (
                f"Cannot use {path}: the disk is full or failing ({error}). What was committed is "
                f'kept; free some space, then: seta resume "{path}"'
            )
        elif name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
            message = f"Cannot write to {path}: it is read-only. Copy it to a folder of your own."
        elif name.startswith("SQLITE_BUSY"):
            message = f"{path} is locked by another program. Close that, and try again."
        else:
            message = damaged(path, error)
        raise SetaError(message) from error


def is_storage_error(error: BaseException) -> bool:
    return isinstance(error.__cause__, sqlite3.Error)


def damaged(path: Path, cause: object) -> str:
    return f"{path} is damaged, or is not a run ({cause}). Restore it from a copy, or run again."


def _open(path: Path, options: str) -> sqlite3.Connection:
    if not path.is_file():
        raise SetaError(f"There is no run at {path}. Check the path.")
    uri = sqlite_uri(path.resolve(), options)
    connection = sqlite3.connect(uri, uri=True, timeout=_LOCK_WAIT, isolation_level=None)
    try:
        # A file from elsewhere may bring views and triggers of its own.
        connection.execute("PRAGMA trusted_schema = OFF")
        connection.execute("PRAGMA temp_store = MEMORY")
        [(application,)] = connection.execute("PRAGMA application_id")
        [(version,)] = connection.execute("PRAGMA user_version")
        if application != APPLICATION_ID:
            raise SetaError(damaged(path, "it lacks the mark of one"))
        if version > FORMAT_VERSION:
            raise SetaError(
                f"{path} is from a newer version of SETA Dash (format {version}; this one reads up "
                f"to {FORMAT_VERSION}). Upgrade to open it."
            )
    except BaseException:
        connection.close()
        raise
    return connection


@contextmanager
def _without_side_files(path: Path) -> Iterator[sqlite3.Connection]:
    """For a folder where SQLite cannot make its own files."""
    journals = [Path(f"{path}{end}") for end in ("-wal", "-journal")]
    journals = [journal for journal in journals if journal.exists() and journal.stat().st_size]
    with ExitStack() as stack:
        if journals:
            # An interrupted run's last pairs are in its journal, which `immutable` would ignore.
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            for file in (path, *journals):
                shutil.copyfile(file, folder / file.name)
            yield stack.enter_context(closing(_open(folder / path.name, "mode=rw")))
        else:
            yield stack.enter_context(closing(_open(path, "mode=ro&immutable=1")))

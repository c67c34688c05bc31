"""A sealed copy of a run, built row by row in a new file.

Nothing comes along that was not asked for: no deleted rows in free pages, and no triggers.
"""

import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from seta.errors import SetaError
from seta.store.database import SCHEMA
from seta.store.header import INTERRUPTED, QUEUED, RUNNING
from seta.store.settings import Settings


@contextmanager
def drafting(target: Path) -> Iterator[Path]:
    """A path to write to, which becomes `target` if all goes well."""
    draft = target.with_name(f".{secrets.token_hex(4)}.draft")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
        try:
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise SetaError(
            f"Cannot write {target}: {error.strerror}. Choose another place."
        ) from error


@contextmanager
def new_run_file(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript(f"PRAGMA journal_mode = OFF; BEGIN; {SCHEMA}")
        yield connection


def layout(connection: sqlite3.Connection) -> dict[str, list[Any]]:
    """The columns of each ordinary table. A view or a virtual table is not one."""
    tables = connection.execute(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"
    ).fetchall()
    query = "SELECT name, hidden FROM pragma_table_xinfo(?)"
    return {name: connection.execute(query, (name,)).fetchall() for (name,) in tables}


def insert(copy: sqlite3.Connection, table: str, rows: Iterable[Any]) -> None:
    marks = ", ".join("?" * len(layout(copy)[table]))
    copy.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)


def sealed(meta: dict[str, Any]) -> dict[str, Any]:
    """With no reference left that resuming or repeating the run could load or connect to.

    "source" keeps the pipeline and the data as text for people, unless the run is private.
    """
    settings = Settings.from_json(meta["settings"])
    source = {"pipeline": settings.pipeline, "data": settings.data}
    source = {key: str(text) for key, text in (source | meta.get("source", {})).items() if text}
    inert = replace(settings, pipeline=None, data=None, data_within=(), scheduler=None)
    meta = meta | {
        "sealed": True,
        "cancel": False,
        "settings": inert.to_json(),
        "source": {} if settings.private else source,
    }
    if meta["status"] in (QUEUED, RUNNING):
        meta |= {"status": INTERRUPTED, "message": "It was copied before it had finished."}
    return meta

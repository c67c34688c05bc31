"""A sealed copy of a run, built row by row in a new file.

Nothing comes along that was not asked for: no deleted rows in free pages, and no triggers.
"""

import json
import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from seta.errors import SetaError
from seta.store.database import creating, damaged, insert_values, reading, write_meta
from seta.store.header import INTERRUPTED, QUEUED, RUNNING
from seta.store.reader import Reader
from seta.store.records import sample_of
from seta.store.schema import NewColumn, columns, lacking, layout
from seta.store.settings import Settings
from seta.store.stripping import stripped_columns, stripped_meta

_SMALL_OUTPUT_BYTES = 2048
_ONLY_FOR_RUNNING = ("kept_calls", "large_values")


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


def copy_run(
    path: Path,
    draft: Path,
    *,
    strip: bool = False,
    slim_to: Sequence[int] | None = None,
    more_values: Iterable[tuple[str, bytes]] = (),
    more_meta: dict[str, Any] | None = None,
) -> None:
    """In the current format. `slim_to` are the only pairs whose large values come along."""
    with creating(draft) as copy:
        with reading(path) as source:
            meta = Reader(source).meta()
            whole = {table: {name: name for name in names} for table, names in columns().items()}
            for table, chosen in stripped_columns(source) if strip else whole.items():
                if table == "vals" and slim_to is not None:
                    insert_values(copy, _slimmed(source, slim_to))
                    meta["slimmed"] = len(slim_to)
                    meta.pop("dependencies", None)
                elif table != "meta" and (slim_to is None or table not in _ONLY_FOR_RUNNING):
                    marks = ", ".join("?" * len(chosen))
                    copy.executemany(
                        f"INSERT INTO {table} ({', '.join(chosen)}) VALUES ({marks})",
                        source.execute(f"SELECT {', '.join(chosen.values())} FROM {table}"),
                    )
        copy.execute("DELETE FROM remarks WHERE tags = '[]' AND comment = ''")
        write_meta(copy, **_sealed(stripped_meta(meta) if strip else meta) | (more_meta or {}))
        insert_values(copy, more_values)


def check_tables(path: Path) -> None:
    """Refuses a file from elsewhere whose tables are not those of any format."""
    with reading(path) as source:
        found = layout(source)
        for new in lacking(source):
            added = [new.name] if isinstance(new, NewColumn) else columns()[new.table]
            found.setdefault(new.table, []).extend(added)
        for table, names in columns().items():
            if set(found.get(table, ())) != set(names):
                raise SetaError(damaged(path, f"its table '{table}' is missing or altered"))
        if (problem := source.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise SetaError(damaged(path, problem.splitlines()[-1]))


def _slimmed(source: sqlite3.Connection, pairs: Sequence[int]) -> Iterator[tuple[str, bytes]]:
    """All that `pairs` refer to, and the small values that tables of calls and slices need."""
    stored, whole = Reader(source), set()
    for pair in pairs:
        if record := stored.pair(pair):
            [sample] = stored.samples(sample_of(pair)).values()
            whole |= {f"#{record.digest}", f"#{sample.digest}"}
            for call in (*stored.calls(pair), *stored.clean_calls(record.clean_trace)):
                named = (
                    json.loads(one or "{}").values()
                    for one in (call.inputs, call.shown, call.judged)
                )
                whole.update([call.output or ""], *named)
    outputs = source.execute(
        "SELECT output FROM calls UNION SELECT output FROM clean_calls "
        "UNION SELECT value FROM clean_calls, json_each(inputs) "
        "UNION SELECT value FROM clean_calls, json_each(judged)"
    )
    small = {output for (output,) in outputs}
    for digest, size in source.execute("SELECT digest, length(data) FROM vals"):
        if f"#{digest}" in whole or (size <= _SMALL_OUTPUT_BYTES and f"#{digest}" in small):
            yield from source.execute("SELECT digest, data FROM vals WHERE digest = ?", (digest,))


def _sealed(meta: dict[str, Any]) -> dict[str, Any]:
    """With no reference left that resuming or repeating the run could load or connect to.

    "source" keeps the pipeline and the data as text for people, unless the run is private.
    """
    settings = Settings.from_json(meta["settings"])
    source = {"pipeline": settings.pipeline, "data": settings.data}
    source = {key: str(text) for key, text in (source | meta.get("source", {})).items() if text}
    inert = replace(
        settings, pipeline=None, data=None, data_within=(), recorded=(), scheduler=None, reuse=None
    )
    meta = meta | {
        "sealed": True,
        "cancel": False,
        "request": None,
        "settings": inert.to_json(),
        "source": {} if settings.private else source,
    }
    if meta["status"] in (QUEUED, RUNNING):
        meta |= {"status": INTERRUPTED, "message": "It was copied before it had finished."}
    return meta

"""A folder of runs: making, listing, naming, cancelling and deleting them."""

import json
import re
import secrets
import time
from collections.abc import Sequence
from pathlib import Path

from seta.errors import SetaError
from seta.store.database import SUFFIX, creating, editing, explained, insert, storable, write_meta
from seta.store.header import QUEUED, Header, read_header
from seta.store.locks import lock_path
from seta.store.records import Condition
from seta.store.schema import FORMAT_VERSION
from seta.store.settings import Settings

# A pair's tags and comment.
Remark = tuple[list[str], str]


def new_path(workspace: Path, title: str) -> Path:
    slug = re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")[:40] or "run"
    try:
        workspace.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SetaError(
            f"Cannot make the workspace {workspace}: {error.strerror}. Choose another folder."
        ) from error
    name = f"{slug}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}{SUFFIX}"
    return workspace.resolve() / name


def short_id(path: Path) -> str:
    """The random end of a name that `new_path` made, or else all of the name."""
    made = re.fullmatch(r".*-\d{8}-\d{6}-([0-9a-f]{4})", path.stem)
    return made[1] if made else path.stem


def create(
    workspace: Path,
    name: str,
    settings: Settings,
    note: str = "",
    conditions: Sequence[Condition] = (),
) -> Path:
    """A queued run with no results yet. It appears whole or not at all."""
    path = new_path(workspace, name)
    draft = path.with_suffix(".draft")
    try:
        with explained(path), creating(draft) as connection:
            insert(connection, "conditions", Condition._fields, conditions)
            write_meta(connection, first_format=FORMAT_VERSION)
            now = time.time()
            write_meta(connection, name=name, note=note, settings=settings.to_json())
            write_meta(connection, status=QUEUED, created=now, queued=now, launched=now)
        draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)
    return path


def list_runs(workspace: Path) -> tuple[list[Header], dict[Path, str]]:
    """The runs, newest first, and why each other run file does not open."""
    headers, unreadable = [], {}
    for path in sorted(workspace.glob(f"*{SUFFIX}")):
        try:
            headers.append(read_header(path))
        except SetaError as error:
            if path.is_file():
                unreadable[path] = str(error)
    return sorted(headers, key=lambda header: -header.created), unreadable


def describe(path: Path, *, name: str | None = None, note: str | None = None) -> None:
    if name is not None and not name.strip():
        raise SetaError("A run's name cannot be empty. Type one.")
    entries = {key: text for key, text in (("name", name), ("note", note)) if text is not None}
    set_meta(path, **entries)


def set_meta(path: Path, **entries: object) -> None:
    with editing(path) as connection:
        write_meta(connection, **entries)


def set_remark(
    path: Path, pair: int, tags: list[str], comment: str, opened: Remark = ([], "")
) -> Remark:
    """Saves what differs from `opened`, beside what others have saved since. Returns the result."""
    with editing(path) as connection:
        found = connection.execute("SELECT tags, comment FROM remarks WHERE pair = ?", (int(pair),))
        stored_tags, stored_comment = found.fetchone() or ("[]", "")
        tags, comment = _merged(opened, (tags, comment), (json.loads(stored_tags), stored_comment))
        connection.execute("DELETE FROM remarks WHERE pair = ?", (int(pair),))
        if tags or comment:
            row = (int(pair), json.dumps(tags), storable(comment))
            connection.execute("INSERT INTO remarks (pair, tags, comment) VALUES (?, ?, ?)", row)
    return tags, comment


def _merged(opened: Remark, typed: Remark, stored: Remark) -> Remark:
    added = [tag for tag in typed[0] if tag not in opened[0]]
    left = [tag for tag in stored[0] if tag in typed[0] or tag not in opened[0]]
    comments = [one for one in (stored[1], typed[1]) if one != opened[1]] or [opened[1]]
    return list(dict.fromkeys(left + added)), "\n".join(dict.fromkeys(filter(None, comments)))


def set_tag(path: Path, pairs: Sequence[int], tag: str, is_given: bool) -> None:
    """Gives it to these pairs, or takes it off them. Their other tags and comments stay."""
    with editing(path) as connection:
        known = {row[0]: row[1:] for row in connection.execute("SELECT * FROM remarks")}
        rows = []
        for pair in map(int, pairs):
            tags, comment = known.get(pair, ("[]", ""))
            others = [one for one in json.loads(tags) if one != tag]
            rows.append((pair, json.dumps(others + [tag] * is_given), comment))
        connection.executemany("INSERT OR REPLACE INTO remarks VALUES (?, ?, ?)", rows)
        connection.execute("DELETE FROM remarks WHERE tags = '[]' AND comment = ''")


def cancel(path: Path) -> None:
    """Asks the run's process to end its workers and stop."""
    set_meta(path, cancel=True)


def delete(path: Path) -> None:
    try:
        live = read_header(path).is_live
    except SetaError:
        live = False
    if live:
        raise SetaError(f"{path.name} is still running. Cancel it first.")
    journals = [Path(f"{path}{end}") for end in ("-wal", "-shm", "-journal")]
    try:
        for file in (path, lock_path(path), *journals):
            file.unlink(missing_ok=True)
    except OSError as error:
        raise SetaError(f"Cannot delete {path}: {error.strerror}. Check its folder.") from error

"""A run without its data. What is kept is listed here, so that a new column cannot leak."""

import json
import sqlite3
from typing import Any

from seta.handover.copying import insert, layout
from seta.store.records import SCORED, SET_ASIDE, WITHHELD

_KEPT_META = (
    *("name", "created", "queued", "status", "settings", "graph", "progress", "revision"),
    *("versions", "sampling"),
)
_REASON = "'The reason is withheld'"
_ERROR = json.dumps(["The error is withheld", ""])
_OF_CALLS = {
    "output": f"iif(output IS NULL, NULL, '{WITHHELD}')",
    "error": f"iif(error IS NULL, NULL, '{_ERROR}')",
}
# For each table, the columns that are copied and those that are replaced. The rest become NULL.
_KEPT: dict[str, tuple[str, dict[str, str]]] = {
    "conditions": ("id perturbation severity family built_in code_digest", {}),
    "samples": (
        "id turn weight status digest steadiness",
        {"name": "'sample ' || id", "reason": f"iif(status = '{SET_ASIDE}', {_REASON}, '')"},
    ),
    "clean_calls": ("position component path seconds", _OF_CALLS | {"take": "renamed(take)"}),
    "pairs": (
        "id status digest frame unchanged first tally worst game routes seconds replay_calls "
        "replay_seconds",
        {
            "reason": f"iif(status = '{SCORED}', '', {_REASON})",
            "traceback": "''",
            "take": "renamed(take)",
        },
    ),
    "calls": (
        "pair position component path twin status class own_class first measures seconds",
        _OF_CALLS,
    ),
    "games": ("id json", {}),
    "routes": ("id json", {}),
    # A comment may quote the data.
    "remarks": ("pair tags", {"comment": "''"}),
}


def copy_stripped(source: sqlite3.Connection, copy: sqlite3.Connection) -> None:
    # A take is a digest of the clean outputs, from which a class label is easily guessed.
    takes: dict[str, str] = {}
    source.create_function(
        "renamed", 1, lambda take: take and takes.setdefault(take, f"t{len(takes)}")
    )
    columns = layout(copy)
    for table, (kept, replaced) in _KEPT.items():
        chosen = {name: name for name in kept.split()} | replaced
        listing = ", ".join(chosen.get(name, "NULL") for name, _ in columns[table])
        insert(copy, table, source.execute(f"SELECT {listing} FROM {table}"))
    copy.execute("DELETE FROM remarks WHERE tags = '[]'")


def stripped_meta(meta: dict[str, Any]) -> dict[str, Any]:
    kept = {key: meta[key] for key in _KEPT_META if key in meta}
    return kept | {
        "settings": meta["settings"] | {"private": True},
        "data": {"origin": "", "count": meta.get("data", {}).get("count")},
        "forced": [
            {"time": one["time"], "changes": ["the pipeline or the data changed"]}
            for one in meta.get("forced", ())
        ],
    }

"""A run without its data. What is kept is listed here, so that a new column cannot leak."""

import json
import sqlite3
from collections.abc import Iterator
from typing import Any

from seta.store.records import INJECTED, SCORED, SET_ASIDE, WITHHELD

_KEPT_META = (
    *("name", "created", "queued", "status", "settings", "graph", "progress", "revision"),
    *("versions", "sampling", "first_format", "reused", "answer_spreads", "traits"),
    *("exports", "usage", "commit"),
)
_REASON = "'The reason is withheld'"
_ERROR = json.dumps(["The error is withheld", ""])
_OF_CALLS = {
    "output": f"iif(output IS NULL, NULL, '{WITHHELD}')",
    "error": f"iif(error IS NULL, NULL, '{_ERROR}')",
}
# For each table, the columns that are copied and those that are replaced. The rest stay empty.
_KEPT: dict[str, tuple[str, dict[str, str]]] = {
    "conditions": (
        "id perturbation severity family built_in code_digest component fault under strength added",
        {},
    ),
    "samples": (
        "id turn weight status digest steadiness clean_game",
        {"name": "'sample ' || id", "reason": f"iif(status = '{SET_ASIDE}', {_REASON}, '')"},
    ),
    "clean_calls": (
        "position component path seconds correct moment depth video_frame",
        _OF_CALLS | {"take": "renamed(take)"},
    ),
    "pairs": (
        "id status digest frame unchanged first tally worst game routes seconds replay_calls "
        "replay_seconds turned_wrong redrawn sensitive ending stopped_at by_chance",
        {
            "reason": f"iif(status IN ('{SCORED}', '{INJECTED}'), '', {_REASON})",
            "traceback": "''",
            "take": "renamed(take)",
        },
    ),
    "calls": (
        "pair position component path twin status class own_class first measures seconds correct "
        "moment depth injected video_frame held_against",
        _OF_CALLS,
    ),
    # The keys of an output may be data.
    "retraces": ("sample draws upsets causes", {"fields": "'{}'"}),
    "variations": ("sample", {"varied": "without_fields(varied)"}),
    "games": ("id json", {}),
    "routes": ("id json", {}),
    # A comment may quote the data.
    "remarks": ("pair tags", {"comment": "''"}),
}


def stripped_columns(source: sqlite3.Connection) -> Iterator[tuple[str, dict[str, str]]]:
    """Each table that is kept, and the SQL that fills each of its columns from `source`."""
    # A clean trace's name is a digest of its outputs, from which a class label is easily guessed.
    names: dict[str, str] = {}
    source.create_function(
        "renamed", 1, lambda old: old and names.setdefault(old, f"t{len(names)}")
    )
    source.create_function(
        "without_fields", 1, lambda text: json.dumps({name: [] for name in json.loads(text)})
    )
    for table, (kept, replaced) in _KEPT.items():
        yield table, {name: name for name in kept.split()} | replaced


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

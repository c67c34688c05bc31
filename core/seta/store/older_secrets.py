"""Redacts runs of formats 1 and 2 as they are read or copied, since they hold secrets in clear."""

import json
import sqlite3
from functools import lru_cache
from typing import Any

from seta.errors import SetaError
from seta.usercode.redaction import REDACTED, is_secret, may_name_a_secret, redacted
from seta.values.encoding import SOURCE_MARK, decode, encode

# The entries of `meta` that hold what users' code printed or raised.
TEXTS_IN_META = ("message", "traceback", "log", "notes")
_FIRST_REDACTED_FORMAT = 3
_WITHOUT_TEXT = (SOURCE_MARK, *(b'{"$":"%s"' % tag for tag in (b"array", b"audio", b"video")))

_REASONS = {"reason": "redacted(reason)", "traceback": "redacted(traceback)"}
_OUTPUT = {"output": "iif(output LIKE '#%', output, redacted_value(output))"}
_CALLS = _OUTPUT | {name: f"redacted_references({name})" for name in ("inputs", "shown")}
_CALLS |= {"error": "redacted_json(error)"}
_COLUMNS = {
    "meta": {"value": f"iif(key IN {TEXTS_IN_META}, redacted_json(value), value)"},
    "samples": _REASONS | {"label": "redacted_value(label)", "meta": "redacted_value(meta)"},
    "pairs": _REASONS,
    "clean_calls": _CALLS,
    "calls": _CALLS,
    "kept_calls": _OUTPUT | {"shown": _CALLS["shown"]},
    "vals": {"data": "redacted_data(digest, data)"},
}


def redacting_columns(connection: sqlite3.Connection) -> dict[str, dict[str, str]]:
    """By table, the SQL that is read in place of each column that may hold a secret."""
    [(version,)] = connection.execute("PRAGMA user_version")
    if version >= _FIRST_REDACTED_FORMAT:
        return {}
    query = "SELECT 1 FROM meta WHERE key = 'settings' AND value LIKE '%\"private\": true%'"
    is_private = bool(connection.execute(query).fetchall())
    # A long key is a row of `vals`, and only the call that it was given to knows it for one.
    named_secrets: set[str] = set()

    def value_of(reference: str) -> Any:
        if reference.startswith("#"):
            query = "SELECT data FROM main.vals WHERE digest = ? AND length(data) < 8192"
            rows = connection.execute(query, (reference[1:],))
            return next((_decoded(data) for (data,) in rows), None)
        return _decoded(reference.encode())

    @lru_cache(maxsize=1024)
    def references(text: str | None) -> str | None:
        if text is None or is_private:
            return None
        named = json.loads(text)
        for name, reference in named.items():
            if may_name_a_secret(name) and is_secret(name, value_of(reference)):
                named_secrets.add(reference)
                named[name] = json.dumps(REDACTED)
            elif not reference.startswith("#"):
                named[name] = _redacted_value(reference)
        return json.dumps(named)

    def data(digest: str, stored: bytes) -> bytes:
        return encode(REDACTED) if f"#{digest}" in named_secrets else _redacted_data(stored)

    connection.create_function("redacted", 1, lambda text: text and redacted(text))
    connection.create_function("redacted_json", 1, _redacted_json)
    connection.create_function("redacted_value", 1, _redacted_value)
    connection.create_function("redacted_references", 1, references)
    connection.create_function("redacted_data", 2, data)
    return _COLUMNS


def redacted_texts(texts: Any) -> Any:
    """A text, or each of a list of them."""
    if isinstance(texts, list):
        return [redacted_texts(text) for text in texts]
    return redacted(texts) if isinstance(texts, str) else texts


def _redacted_json(text: str | None) -> str | None:
    return text and json.dumps(redacted_texts(json.loads(text)))


@lru_cache(maxsize=1024)
def _redacted_value(text: str | None) -> str | None:
    return text and _redacted_data(text.encode()).decode()


def _redacted_data(data: bytes) -> bytes:
    """Encoding redacts, so a value is stored anew. One without a secret keeps its bytes."""
    if data.startswith(_WITHOUT_TEXT) or (value := _decoded(data)) is None:
        return data
    anew = encode(value)
    return anew if REDACTED.encode() in anew.partition(b"\0")[0] else data


def _decoded(data: bytes) -> Any:
    """None for a mark such as "@sample", and for damage, which the reader reports."""
    try:
        return decode(data)
    except SetaError:
        return None

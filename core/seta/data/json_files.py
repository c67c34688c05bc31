"""JSON and JSON Lines, in the shapes that manifests take, as rows."""

from __future__ import annotations

import json
import re
from typing import Any

from seta.data.annotations import coco_rows, is_coco, is_squad, squad_rows
from seta.data.columns import LABEL_NAMES, PATH_NAMES, TEXT_NAMES, first_matching, fold, matching
from seta.data.sample_set import Note, check_count, some
from seta.data.tables import Row, names_a_file
from seta.data.text import numbered_lines
from seta.errors import SetaError

_KNOWN = frozenset((*PATH_NAMES, *TEXT_NAMES, *LABEL_NAMES, "id"))
_STRING = r'("(?:[^"\\]++|\\.)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|(?://|#).*")
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[]}}])")
_HALF_CHARACTER = re.compile(r"(?i)\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]..))")


def json_rows(text: str, name: str, note: Note) -> list[Row]:
    text = _HALF_CHARACTER.sub(lambda escape: _whole_character(escape, name, note), text)
    try:
        document = _parse(text)
    except ValueError as error:
        rows = _line_rows(text, name, error)
    else:
        if is_coco(document):
            return coco_rows(document, name, note)
        if is_squad(document):
            return squad_rows(document, name)
        records = _records(document, name, note)
        check_count(len(records), name)
        rows = [_row(record, f"{name}, item {i}") for i, record in enumerate(records, 1)]
    return _one_spelling(rows)


def _whole_character(escape: re.Match[str], name: str, note: Note) -> str:
    """Half of an emoji, as cutting a string leaves, is text that nothing can store."""
    if not escape[1]:
        return escape[0]
    note(f"{name} holds halves of characters, which were replaced by U+FFFD.")
    return "\ufffd"


def _parse(text: str) -> Any:
    try:
        try:
            return _DECODER.decode(text)
        except json.JSONDecodeError as error:
            if error.msg == "Extra data" and text.startswith("{", error.pos):
                raise  # JSON Lines: spare it a second pass.
            return _DECODER.decode(_tidied(text))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _tidied(text: str) -> str:
    """Without the comments and last commas that people type and JSON forbids."""
    return _LAST_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        for key, value in pairs:
            if record[key] != value:
                raise ValueError(f"the key '{key}' has two values")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)


def _line_rows(text: str, name: str, whole_error: ValueError) -> list[Row]:
    """JSON Lines, whatever the file's extension; or else the error of the file as a whole."""
    lines = [line for line in numbered_lines(text, name) if not line[1].startswith(("//", "#"))]
    if len(lines) > 1 and (records := _concatenated(text)):
        return [_row(record, f"{name}, line {number}") for number, record in records]
    rows = []
    if lines and lines[0][1] not in ("[", "{") and not lines[0][1].startswith("[{"):
        for number, line in lines:
            where = f"{name}, line {number}"
            try:
                rows.append(_row(_parse(line.rstrip(",")), where))
            except ValueError as error:
                rows.append(Row(where, {}, f"{where} is not valid JSON: {_cause(error)}."))
    if 2 * sum(not row.fault for row in rows) >= max(1, len(rows)):
        return rows
    line = f", line {whole_error.lineno}" if isinstance(whole_error, json.JSONDecodeError) else ""
    raise SetaError(f"{name}{line} is not valid JSON: {_cause(whole_error)}.") from whole_error


def _concatenated(text: str) -> list[tuple[int, Any]]:
    """Objects one after another, each perhaps over several lines, as `jq` prints them."""
    records, end, line = [], 0, 1
    while (start := text.find("{", end)) >= 0:
        if text[end:start].strip():
            return []
        line += text.count("\n", end, start)
        try:
            record, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            return []
        records.append((line, record))
        line += text.count("\n", start, end)
    return [] if text[end:].strip() else records


def _cause(error: ValueError) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return str(error)
    if error.doc.startswith(("'", "“", "”"), error.pos):
        return 'use straight double quotes (")'
    if "escape" in error.msg:
        return "write a backslash as \\\\, or use / in paths"
    return f"{error.msg.removesuffix(' at')} at column {error.colno}"


def _records(document: Any, name: str, note: Note) -> list[Any]:
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        return [document]
    if 2 * sum(map(names_a_file, document)) > len(document):
        return [_keyed("path", path, fields) for path, fields in document.items()]
    if column := first_matching(document, PATH_NAMES + TEXT_NAMES):
        if isinstance(document[column], str):
            return [document]
        return _transposed(document, name)
    if document and all(_is_record(fields) for fields in document.values()):
        return [{"id": key, **fields} for key, fields in document.items()]
    lists = [key for key, value in document.items() if isinstance(value, list) and value]
    if len(lists) > 1:
        lists = [key for key in lists if _is_record(document[key][0])] or lists
    if len(lists) != 1:
        keys = some(lists or list(document)) or "it is empty"
        raise SetaError(
            f"{name}: cannot tell where the samples are ({keys}). "
            "Give one list of objects, each with a 'path' or a 'text'."
        )
    if others := [key for key in document if key != lists[0]]:
        note(f"Of {name}, '{lists[0]}' was read and these were not: {some(others)}.")
    return list(document[lists[0]])


def _is_record(value: Any) -> bool:
    return isinstance(value, dict) and bool(matching(value, PATH_NAMES + TEXT_NAMES))


def _keyed(column: str, key: str, fields: Any) -> dict[str, Any]:
    return {**fields, column: key} if isinstance(fields, dict) else {column: key, "label": fields}


def _transposed(columns: dict[str, Any], name: str) -> list[dict[str, Any]]:
    """From a list for each column, or from pandas' default of an object for each."""
    cells = list(columns.values())
    if all(isinstance(column, dict) for column in cells):
        keys = dict.fromkeys(key for column in cells for key in column)
        return [{column: cell.get(key) for column, cell in columns.items()} for key in keys]
    if all(isinstance(column, list) for column in cells) and len(set(map(len, cells))) == 1:
        return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]
    raise SetaError(f"{name}: its columns ({some(list(columns))}) are not lists of one length.")


def _row(record: Any, where: str) -> Row:
    if isinstance(record, list) and len(record) == 2 and names_a_file(record[0]):
        record = {"path": record[0], "label": record[1]}
    if isinstance(record, str):
        record = {"path" if names_a_file(record) else "text": record}
    if not isinstance(record, dict):
        return Row(where, {}, f"{where} is neither an object nor a string.")
    return Row(where, record)


def _one_spelling(rows: list[Row]) -> list[Row]:
    """Hand-typed records say "Label" here and "label" there."""
    spelling: dict[str, str] = {}
    first: dict[str, str] = {}
    for key in dict.fromkeys(key for row in rows for key in row.cells):
        spelling[key] = first.setdefault(fold(key), key) if fold(key) in _KNOWN else key
    respelt = []
    for row in rows:
        cells = {spelling[key]: cell for key, cell in row.cells.items()}
        clash = (
            f"{row.where} has one key in two spellings." if len(cells) < len(row.cells) else None
        )
        respelt.append(Row(row.where, cells, row.fault or clash))
    return respelt

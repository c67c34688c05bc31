"""JSON and JSON Lines, in the shapes that manifests take, as rows."""

import re
from typing import Any

import rapidjson

from seta.data.annotations import coco_rows, is_coco, is_squad, squad_rows
from seta.data.chats import as_chat
from seta.data.columns import CHAT_NAMES, LABEL_NAMES, PATH_NAMES, TEXT_NAMES, fold, matching
from seta.data.sample_set import Note, check_count, some
from seta.data.tables import Row, names_a_file
from seta.data.text import numbered_lines
from seta.errors import SetaError

_KNOWN = frozenset((*PATH_NAMES, *TEXT_NAMES, *LABEL_NAMES, "id"))
_HASH_COMMENT = re.compile(r'("(?:[^"\\\n]++|\\.)*+"?|//.*)|#.*')


class _Decoder(rapidjson.Decoder):
    """Refuses a key with two values, of which JSON would keep the last without a word."""

    def start_object(self) -> list[tuple[str, Any]]:
        return []

    def end_object(self, pairs: Any) -> dict[str, Any]:
        record = dict(pairs)
        if len(record) < len(pairs) and (twice := [k for k, v in pairs if record[k] != v]):
            raise ValueError(f"The key '{twice[0]}' has two values.")
        return record


_parse = _Decoder(parse_mode=rapidjson.PM_COMMENTS | rapidjson.PM_TRAILING_COMMAS)


def json_rows(text: str, name: str, note: Note) -> list[Row]:
    if "#" in text:  # RapidJSON knows only // and /* */.
        text = _HASH_COMMENT.sub(r"\1", text)
    try:
        document = _parse(text)
    except (ValueError, RecursionError) as error:
        rows = _line_rows(text, name)
        if 2 * sum(not row.fault for row in rows) < max(1, len(rows)):
            raise SetaError(_fault(error, text, name, 1)) from error
    else:
        if is_coco(document):
            return coco_rows(document, name, note)
        if is_squad(document):
            return squad_rows(document, name)
        records = _records(document, name, note)
        check_count(len(records), name)
        rows = [_row(record, f"{name}, item {i}") for i, record in enumerate(records, 1)]
    return _one_spelling(rows)


def _line_rows(text: str, name: str) -> list[Row]:
    """JSON Lines, whatever the file's extension; or none, if it opens like one document."""
    lines = [line for line in numbered_lines(text, name) if not line[1].startswith("//")]
    if not lines or lines[0][1] in ("[", "{") or lines[0][1].startswith("[{"):
        return []
    rows = []
    for number, line in lines:
        where = f"{name}, line {number}"
        try:
            rows.append(_row(_parse(line.rstrip(",")), where))
        except (ValueError, RecursionError) as error:
            rows.append(Row(where, {}, _fault(error, line, name, number)))
    return rows


def _fault(error: Exception, text: str, name: str, first_line: int) -> str:
    found = re.match(r"Parse error at offset (\d+): (.*)", str(error))
    if not found:
        return f"{name} is not valid JSON: {error}"
    line = first_line + text.encode().count(b"\n", 0, int(found[1]))
    return (
        f"{name}, line {line} is not valid JSON: {found[2]} Give one document, or one object a "
        "line. Use straight double quotes, and write a backslash as \\\\ and a tab as \\t."
    )


def _records(document: Any, name: str, note: Note) -> list[Any]:
    if isinstance(document, list):
        return document
    keys = matching(document, CHAT_NAMES + TEXT_NAMES) if isinstance(document, dict) else None
    if keys is None or any(as_chat(document[key]) for key in keys):
        return [document]
    if 2 * sum(map(names_a_file, document)) > len(document):
        rest = [one if isinstance(one, dict) else {"label": one} for one in document.values()]
        return [cells | {"path": path} for path, cells in zip(document, rest, strict=True)]
    if columns := matching(document, PATH_NAMES + TEXT_NAMES):
        return [document] if isinstance(document[columns[0]], str) else _transposed(document, name)
    if document and all(_is_record(fields) for fields in document.values()):
        return [{"id": key, **fields} for key, fields in document.items()]
    lists = [key for key, value in document.items() if isinstance(value, list) and value]
    if len(lists) > 1:
        lists = [key for key in lists if _is_record(document[key][0])] or lists
    if len(lists) != 1:
        shown = some(lists or list(document)) or "it is empty"
        raise SetaError(
            f"{name}: cannot tell where the samples are ({shown}). "
            "Give one list of objects, each with a 'path' or a 'text'."
        )
    if others := [key for key in document if key != lists[0]]:
        note(f"Of {name}, '{lists[0]}' was read and these were not: {some(others)}.")
    return list(document[lists[0]])


def _is_record(value: Any) -> bool:
    return isinstance(value, dict) and bool(matching(value, PATH_NAMES + TEXT_NAMES))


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
    if isinstance(record, list) and as_chat(record):
        record = {"messages": record}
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

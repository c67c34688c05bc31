"""Samples that are records: several columns of a table's row, as a dict."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import PurePath
from typing import Any

from seta.data.chats import as_chat
from seta.data.columns import LABEL_NAMES, columns_of, filled, first_matching, fold
from seta.data.media import MEDIA, VIDEOS, read_one
from seta.data.named_files import locate
from seta.data.sample_set import Broken, Entry, Note, Position, Ready, some
from seta.data.storage import File
from seta.data.tables import Names, Row, names_a_file
from seta.errors import SetaError

# Formats whose cells have no types, so that a number is known by how it is written.
_UNTYPED = (".csv", ".tsv", ".xlsx", ".xlsm")
# 007 and a card's sixteen digits are names.
_WHOLE = re.compile(r"[+-]?(0|[1-9]\d{0,14})")
_FRACTION = re.compile(r"[+-]?((0|[1-9]\d*)?\.\d+|[1-9]\d*(?=e))(e[+-]?\d+)?", re.IGNORECASE)
_WRITTEN_NUMBER = re.compile(r"[-+−($€£ ]*\d[\d.,'’\s]*\s?[%$€£)]?-?")
_GAPS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
_SUMS = ("total", "totals", "grandtotal", "sum")
Reader = Callable[[Note], Any]


def record_entries(
    rows: list[Row], columns: list[str], table: File, fields: Names, note: Note, label: str | None
) -> list[Entry]:
    if table.suffix in _UNTYPED and fold(next(filter(None, rows[-1].cells.values()), "")) in _SUMS:
        note(f"Skipped {rows.pop().where}, which is a sum.")
    column_of = columns_of(fields, columns, table.name)
    if table.suffix in _UNTYPED:
        # A spreadsheet's row of units or remarks is no record.
        bare = [r.where for r in rows if {r.cells.get(c) for c in column_of.values()} <= {"", "-"}]
        if left_out := set(bare):
            note(f"Skipped rows with none of the fields: {some(bare)}.")
            rows = [row for row in rows if row.where not in left_out]
    readers = {f: _readers(rows, column, table, note) for f, column in column_of.items()}
    others = [column for column in columns if column not in column_of.values()]
    label, own_id = label or first_matching(others, LABEL_NAMES), first_matching(columns, ["id"])
    entries = []
    for position, row in enumerate(rows):
        parts = {field: column[position] for field, column in readers.items()}
        # Named after its first file, a record finds its twin in a folder of recorded ones.
        names = [row.cells.get(own_id or ""), *(name for name, _ in parts.values())]
        name = next((str(name) for name in names if filled(name) is not None), Position(position))
        read = partial(_read, {field: read for field, (_, read) in parts.items()})
        entries.append(row.describe(Entry(name, read), label, own_id, *column_of.values()))
    return entries


def _read(readers: Mapping[str, Reader], note: Note) -> dict[str, Any]:
    return {field: read(note) for field, read in readers.items()}


def _readers(
    rows: list[Row], column: str, table: File, note: Note
) -> list[tuple[str | None, Reader]]:
    """For each row, the name of the file that its cell stands for, if any, and how to read it."""
    cells = [row.cells.get(column) for row in rows]
    places = [at for at, cell in enumerate(cells) if names_a_file(cell, MEDIA + VIDEOS)]
    if 2 * len(places) > sum(filled(cell) is not None for cell in cells):
        files = locate({str(cells[at]): rows[at].where for at in places}, table, note)
        return [_file(cell, files, table.path.parent) for cell in cells]
    if table.suffix in _UNTYPED and (numbers := _numbers(cells, rows, column)):
        return [(None, read) for read in numbers]
    cells = [filled(cell) for cell in cells] if table.suffix in _UNTYPED else cells
    return [(None, Ready(as_chat(cell) or cell)) for cell in cells]


def _file(cell: Any, files: Mapping[str, File], root: PurePath) -> tuple[str | None, Reader]:
    if filled(cell) is None:
        return None, Ready(None)
    if (file := files.get(str(cell))) is None:
        return str(cell), Broken(f"there is no file '{cell}', or more than one.")
    return file.id_under(root), partial(read_one, file)


def _numbers(cells: list[Any], rows: list[Row], column: str) -> list[Reader] | None:
    """None unless most of the column is written as numbers. Its other cells are then unreadable."""
    texts = [unicodedata.normalize("NFKC", cell or "").strip() for cell in cells]
    given = [text for text in texts if text.lower() not in _GAPS]
    plain = {text for text in given if _WHOLE.fullmatch(text) or _FRACTION.fullmatch(text)}
    is_codes = any(text.isdecimal() and text not in plain for text in given)
    looks = sum(text in plain or bool(_WRITTEN_NUMBER.fullmatch(text)) for text in given)
    if is_codes or 2 * looks <= len(given):
        return None
    number = int if all(map(_WHOLE.fullmatch, plain)) else float
    readers: list[Reader] = []
    for text, row in zip(texts, rows, strict=True):
        fault = (
            f"{row.where}: '{column}' holds {text!r:.40}, which is no plain number. "
            "Write it as in 1234.5, or give the table as JSON, where a text is in quotes."
        )
        if text in plain or text.lower() in _GAPS:
            readers.append(Ready(number(text) if text in plain else None))
        elif _WRITTEN_NUMBER.fullmatch(text):
            # Beside 1,250, even 1.250 has two readings.
            raise SetaError(fault)
        else:
            readers.append(Broken(fault))
    return readers

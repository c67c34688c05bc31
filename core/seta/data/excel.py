"""Excel workbooks. Every cell becomes the text that it would be in a CSV file."""

import datetime
import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import Any

from seta.data.columns import LABEL_NAMES, first_matching
from seta.data.sample_set import Note, bounded, some
from seta.data.storage import Archive, File
from seta.data.tables import Formula, Line, Names, Row, table_rows
from seta.errors import SetaError


def excel_rows(file: File, note: Note, names: Names = ()) -> list[Row]:
    """The one visible sheet that lists samples."""
    tables: dict[str, list[Row]] = {}
    notes: dict[str, list[str]] = {}
    errors = []
    for title, lines in _sheets(file).items():
        try:
            where, notes[title] = f"{file.name}, sheet '{title}'", []
            tables[title] = table_rows(lines, where, notes[title].append, names)
        except SetaError as error:
            errors.append(error)
    if not tables:
        raise errors[0] if errors else SetaError(f"{file.name} is empty.")
    if len(tables) > 1:
        raise SetaError(
            f"Several sheets of {file.name} list samples ({some(list(tables))}). "
            "Hide or remove all but one."
        )
    [(title, rows)] = tables.items()
    for sentence in notes.pop(title):
        note(sentence)
    if notes:
        note(f"Of {file.name}, '{title}' was read and these were not: {some(list(notes))}.")
    label = first_matching((key for row in rows[:50] for key in row.cells), LABEL_NAMES)
    if label and any(not row.cells.get(label) for row in rows if not row.fault):
        note(f"Some rows of {file.name} have no label. A merged cell counts for its top row only.")
    return rows


def _sheets(file: File) -> dict[str, list[Line]]:
    import openpyxl

    with file.open() as stream, warnings.catch_warnings(action="ignore", category=UserWarning):
        if stream.read(2) != b"PK":
            raise SetaError(f"{file.name} has a password, or is no workbook. Save it as .xlsx.")
        archive = Archive(file)  # A workbook is a zip, and is held to the limits of one.
        load = partial(openpyxl.load_workbook, stream, read_only=True)
        with closing(load(data_only=True)) as book, closing(load()) as formulas:
            # XlsxWriter stores 0 for every formula, and asks the spreadsheet to work them out.
            with archive.open(archive.root / "xl/workbook.xml") as settings:
                unset = (None, 0) if b'fullCalcOnLoad="1"' in settings.read() else (None,)
            visible = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
            sheets = {t: bounded(_lines(book[t], formulas[t], unset), file.name) for t in visible}
    return {title: lines for title, lines in sheets.items() if lines}


def _lines(sheet: Any, formulas: Any, unset: tuple[Any, ...]) -> Iterator[Line]:
    """`unset` are the stored values of a formula that was never worked out."""

    def text(cell: Any, typed: Any) -> str:
        is_unset = typed.data_type == "f" and cell.data_type == "n" and cell.value in unset
        return Formula(typed.value) if is_unset else _text(cell)

    sheet.reset_dimensions()  # Some programs state too small a size, which would cut the table.
    formulas.reset_dimensions()
    width = 0
    for number, rows in enumerate(zip(sheet.iter_rows(), formulas.iter_rows(), strict=True), 1):
        if any(cells := list(map(text, *rows))):
            width = max(width, len(cells))
            yield number, cells + [""] * (width - len(cells))


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, int) and re.fullmatch("0+", cell.number_format or ""):
        return f"{value:0{len(cell.number_format)}d}"  # 7 that is shown as 007
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    if isinstance(value, str):
        value = value.replace("_x000D_", "")  # How Excel writes the CR of a pasted line break.
    return "" if value is None else str(value).strip()

"""CSV and TSV as spreadsheets and people write them. Every cell stays text."""

from __future__ import annotations

import contextlib
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from seta import limits
from seta.data.columns import LABEL_NAMES, PATH_NAMES, TEXT_NAMES, fold, matching
from seta.data.media import MEDIA, SAMPLE_FILES
from seta.data.sample_set import Note, some
from seta.data.text import check_line_count
from seta.errors import SetaError

_SEPARATORS = ",;\t|"
_HEAD_ROWS = 50
_HEAD_CHARACTERS = 1_000_000
_Line = tuple[int, list[str]]


@dataclass(frozen=True, slots=True)
class Row:
    """One record of a manifest. `size` is the width and height that it states for its image."""

    where: str
    cells: dict[str, Any]
    fault: str | None = None
    size: tuple[int, int] | None = None


def names_a_file(cell: Any, suffixes: tuple[str, ...] = SAMPLE_FILES) -> bool:
    return isinstance(cell, str) and cell.strip().lower().endswith(suffixes)


def table_rows(text: str, name: str, note: Note) -> list[Row]:
    separators = _SEPARATORS
    if declared := re.match(r'"?sep=(.)"?[^\S\n]*\n', text, re.IGNORECASE):  # Excel's hint
        separators, text = declared[1], text[declared.end() - 1 :]
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_FILE_BYTES))
    check_line_count(text, name)
    head = text[:_HEAD_CHARACTERS]
    heads = {sep: list(islice(_lines(head, sep), _HEAD_ROWS)) for sep in separators}
    separator = max(separators, key=lambda sep: _fit(heads[sep]))
    lines = _all_lines(text, separator, name, note)
    start, header = _header(lines, name, note)
    named = [column for column in header if column]
    if repeated := [column for column, count in Counter(map(fold, named)).items() if count > 1]:
        twice = [column for column in named if fold(column) in repeated]
        if len(set(twice)) < len(twice) or matching(twice, PATH_NAMES + TEXT_NAMES + LABEL_NAMES):
            raise SetaError(f"{name} has columns of the same name ({some(twice)}). Rename one.")
    # A last column with no name and few cells is where unquoted separators pushed the label.
    while not header[-1] and 2 * _filled(lines[start:], len(header) - 1) <= len(lines) - start:
        header = header[:-1]
    rows = []
    for number, cells in lines[start:]:
        where = f"{name}, line {number}"
        if _trimmed(cells) == _trimmed(header) and len(named) > 1:
            note(f"{name} repeats its header, which was skipped.")
        elif any(cells[len(header) :]):
            fault = (
                f"{where} has {len(_trimmed(cells))} cells where the header has {len(header)}. "
                f"Put quotes round a cell that holds {separator!r}."
            )
            rows.append(Row(where, {}, fault))
        else:
            if len(cells) < len(_trimmed(header)):
                note(
                    f"Some rows of {name} are shorter than its header: their last cells are empty."
                )
            rows.append(Row(where, _record(header, cells)))
    return rows


def _filled(lines: list[_Line], column: int) -> int:
    return sum(any(cells[column : column + 1]) for _, cells in lines)


def _record(header: list[str], cells: list[str]) -> dict[str, str]:
    padded = zip(header, cells + [""] * len(header), strict=False)
    return {
        column or f"column {position}": cell
        for position, (column, cell) in enumerate(padded, 1)
        if column or cell
    }


def _lines(text: str, separator: str, **dialect: Any) -> Iterator[_Line]:
    """The rows that hold something, each with the number of its first line."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, **dialect)
    number = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(number) from error


def _all_lines(text: str, separator: str, name: str, note: Note) -> list[_Line]:
    quoted = _quoted_lines(text, separator)
    if separator == "\t" and '"' in text:
        # Most TSV has no quoting, so two stray quotes must not swallow the rows between them.
        plain = list(_lines(text, separator, quoting=csv.QUOTE_NONE))
        even = len({len(cells) for _, cells in plain}) == 1 and len(plain[0][1]) > 1
        if isinstance(quoted, int) or (even and len(plain) > len(quoted)):
            note(f"The quotes in {name} do not enclose cells, so they were kept as text.")
            return plain
    if isinstance(quoted, int):
        raise SetaError(
            f"{name}, line {quoted}: a quote is not closed where its cell ends. "
            'Put the whole cell in quotes, and write a quote inside it as "".'
        )
    if long := [str(number) for number, cells in quoted if any("\n" in cell for cell in cells)]:
        note(f"In {name}, quoted cells run over several lines from line {some(long)}.")
    return quoted


def _quoted_lines(text: str, separator: str) -> list[_Line] | int:
    """The rows, or else the number of the line whose quotes are wrong."""
    with contextlib.suppress(csv.Error):
        return list(_lines(text, separator, strict=True))
    # The lenient reading drops stray quotes and lets an open one swallow the rows after it, so it
    # is taken only where spaces after closing quotes were all that was wrong.
    tight = re.sub(rf'" +(?={re.escape(separator)}|$)', '"', text, flags=re.MULTILINE)
    try:
        list(_lines(tight, separator, strict=True))
    except csv.Error as error:
        return int(error.args[0])
    return list(_lines(text, separator))


def _fit(head: list[_Line]) -> tuple[int, ...]:
    """How well a separator explains the top of a file."""
    start = _named_header(head)
    if start is not None:
        header, *rows = (cells for _, cells in head[start:])
        even = 2 * sum(len(cells) == len(header) for cells in rows) > len(rows)
        known = len(matching(header, PATH_NAMES + TEXT_NAMES + LABEL_NAMES))
        named = sum(map(bool, header))
        # With one column any separator finds the header; the best splits no row.
        fitting = sum(not any(cells[len(header) :]) for cells in rows)
        return 1, even and named > 1, known, -start, named, fitting, len(header)
    files = sum(any(map(names_a_file, cells)) for _, cells in head)
    widths = Counter(len(cells) for _, cells in head).most_common(1) or [(0, 0)]
    return 0, files, widths[0][1] * (widths[0][0] > 1), widths[0][0]


def _named_header(lines: list[_Line]) -> int | None:
    """The first row that names a column of samples, unless it is a title over a wider header."""
    head = [cells for _, cells in lines[:_HEAD_ROWS]]
    for position, cells in enumerate(head):
        # Beside a file's name, "image" or "text" is somebody's label.
        is_data = any(names_a_file(cell, MEDIA) for cell in cells)
        if not is_data and matching(cells, PATH_NAMES + TEXT_NAMES):
            wider = [
                below
                for below, other in enumerate(head[position + 1 : position + 6], position + 1)
                if sum(map(bool, other)) > sum(map(bool, cells))
                and matching(other, PATH_NAMES + TEXT_NAMES)
            ]
            return wider[0] if wider and not matching(cells, LABEL_NAMES) else position
    return None


def _header(lines: list[_Line], name: str, note: Note) -> tuple[int, list[str]]:
    """Where the data starts, and the names of its columns."""
    position = _named_header(lines)
    if position is None:
        with_file = (i for i, (_, cells) in enumerate(lines) if any(map(names_a_file, cells)))
        first = next(with_file, None)
        if first is None:
            raise SetaError(
                f"{name}: no row names a column 'path' or 'text' (the first has "
                f"{some(lines[0][1]) if lines else 'nothing'}). Add such a header."
            )
        cells = lines[first][1]
        if not first or sum(map(bool, lines[first - 1][1])) < sum(map(bool, cells)):
            _note_title(lines[:first], name, note)
            return first, _invented_header(lines[first:], name, note)
        position = first - 1
    _note_title(lines[:position], name, note)
    return position + 1, lines[position][1]


def _invented_header(lines: list[_Line], name: str, note: Note) -> list[str]:
    width = Counter(len(_trimmed(cells)) for _, cells in lines).most_common(1)[0][0]
    cells = lines[0][1]
    header = ["label" if width == 2 else ""] * max(width, len(_trimmed(cells)))
    header[next(i for i, cell in enumerate(cells) if names_a_file(cell))] = "path"
    roles = ", ".join(column or "meta" for column in header)
    note(f"{name} has no header, so its columns were read as: {roles}.")
    return header


def _note_title(lines: list[_Line], name: str, note: Note) -> None:
    if lines:
        titles = [repr(" ".join(filter(None, cells))) for _, cells in lines]
        note(f"Skipped what stands above the table in {name}: {some(titles)}.")


def _trimmed(cells: list[str]) -> list[str]:
    end = max((position for position, cell in enumerate(cells, 1) if cell), default=0)
    return cells[:end]

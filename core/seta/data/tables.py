"""CSV and TSV as spreadsheets and people write them. Every cell stays text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from seta import limits
from seta.data.columns import LABEL_NAMES, PATH_NAMES, TEXT_NAMES, filled, fold, matching
from seta.data.media import MEDIA, SAMPLE_FILES
from seta.data.sample_set import Broken, Entry, Note, some
from seta.data.text import check_line_count
from seta.errors import SetaError

_HEAD_ROWS = 50
_HEAD_CHARACTERS = 1_000_000
_KNOWN = PATH_NAMES + TEXT_NAMES + LABEL_NAMES
Names = Sequence[str]  # Further names of columns, by which a header is known.
Line = tuple[int, list[str]]  # A row's number in its file, and its cells without outer spaces.


class Formula(str):
    """A spreadsheet's cell whose value was never worked out."""


@dataclass(frozen=True, slots=True)
class Row:
    """One record of a manifest. `size` is the width and height that it states for its image."""

    where: str
    cells: dict[str, Any]
    fault: str | None = None
    size: tuple[int, int] | None = None
    categories: Sequence[Mapping[str, Any]] = ()

    def describe(self, entry: Entry, label: str | None, *used: str | None) -> Entry:
        """The entry with this row's label, and in its meta the columns that are not `used`."""
        taken = {name: self.cells.get(name or "") for name in (label, *used)}
        meta = {name: cell for name, cell in self.cells.items() if name not in taken}
        fault = self.fault
        if formulas := [name for name, cell in taken.items() if isinstance(cell, Formula)]:
            fault = (
                f"{self.where}: '{formulas[0]}' is a formula with no stored value. "
                "Open the workbook in a spreadsheet, and save it."
            )
        read = Broken(fault) if fault else entry.read
        return replace(entry, read=read, label=filled(taken[label]), meta=meta | {**entry.meta})


class _Fit(NamedTuple):
    """How well a separator explains the top of a file. An earlier field outweighs a later one."""

    finds_header: bool
    gives_even_columns: bool
    known_names: int
    header_earliness: int
    rows_naming_a_file: int
    header_width: int
    rows_within_header: int


def names_a_file(cell: Any, suffixes: tuple[str, ...] = SAMPLE_FILES) -> bool:
    return isinstance(cell, str) and cell.strip().lower().endswith(suffixes)


def csv_rows(text: str, name: str, note: Note, names: Names = ()) -> list[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_FILE_BYTES))
    check_line_count(text, name, headers=1)
    text = re.sub(r'\A"?sep=[,;\t|]"? *(?=\n)', "", text, flags=re.IGNORECASE)  # Excel's hint
    # csv.Sniffer and CleverCSV go by the rows' shapes, so they split prose at its commas.
    separator = max(",;\t|", key=lambda separator: _fit(text[:_HEAD_CHARACTERS], separator, names))
    return table_rows(_all_lines(text, separator, name, note), name, note, names)


def table_rows(lines: list[Line], name: str, note: Note, names: Names = ()) -> list[Row]:
    start, header = _header(lines, name, note, names)
    named = [column for column in header if column]
    if repeated := [column for column, count in Counter(map(fold, named)).items() if count > 1]:
        twice = [column for column in named if fold(column) in repeated]
        if len(set(twice)) < len(twice) or matching(twice, _KNOWN):
            raise SetaError(f"{name} has columns of the same name ({some(twice)}). Rename one.")
    rows = []
    for number, written in lines[start:]:
        cells, where = _trimmed(written), f"{name}, line {number}"
        if cells == header and len(named) > 1:
            note(f"{name} repeats its header, which was skipped.")
        elif len(cells) > len(header):
            fault = (
                f"{where} has {len(cells)} cells where the header has {len(header)}. "
                "Name every column, and put quotes round a cell that holds the separator."
            )
            rows.append(Row(where, {}, fault))
        else:
            if len(written) < len(header):
                note(f"Some rows of {name} are shorter than its header, and lack its last cells.")
            columns = enumerate(zip_longest(header, cells, fillvalue=""), 1)
            record = {key or f"column {at}": cell for at, (key, cell) in columns if key or cell}
            rows.append(Row(where, record))
    return rows


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((at for at, cell in enumerate(cells, 1) if cell), default=0)]


def _lines(text: str, separator: str, **dialect: Any) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, **dialect)
    number = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(number) from error


def _all_lines(text: str, separator: str, name: str, note: Note) -> list[Line]:
    try:
        # Strictly, since an open quote would otherwise swallow the rows after it.
        quoted, bad_line = list(_lines(text, separator, strict=True)), None
    except csv.Error as error:
        quoted, bad_line = [], error.args[0]
    if separator == "\t" and '"' in text:
        # Most TSV has no quoting, so two stray quotes must not swallow the rows between them.
        plain = list(_lines(text, separator, quoting=csv.QUOTE_NONE))
        even = len({len(cells) for _, cells in plain}) == 1 and len(plain[0][1]) > 1
        if bad_line or (even and len(plain) > len(quoted)):
            note(f"The quotes in {name} do not enclose cells, so they were kept as text.")
            return plain
    if bad_line:
        raise SetaError(
            f"{name}, line {bad_line}: a quote is not closed where its cell ends. Put the whole "
            'cell in quotes, with no space after them, and write a quote inside it as "".'
        )
    if long := [str(number) for number, cells in quoted if any("\n" in cell for cell in cells)]:
        note(f"In {name}, quoted cells run over several lines from line {some(long)}.")
    return quoted


def _fit(text: str, separator: str, names: Names) -> _Fit:
    head = [_trimmed(cells) for _, cells in islice(_lines(text, separator), _HEAD_ROWS)]
    start = _named_header(head, names)
    header, *rows = head[start:] or [[]]
    even_rows = sum(len(cells) == len(header) for cells in rows)
    return _Fit(
        finds_header=start is not None,
        gives_even_columns=len(header) > 1 and 2 * even_rows > len(rows),
        known_names=len(matching(header, (*_KNOWN, *map(fold, names)))),
        header_earliness=-(start or 0),
        rows_naming_a_file=sum(any(map(names_a_file, cells)) for cells in head),
        header_width=len(header),
        rows_within_header=sum(len(cells) <= len(header) for cells in rows),
    )


def _named_header(head: list[list[str]], names: Names) -> int | None:
    """The first row that names a column of samples, unless it is a title over a wider header."""
    # Beside a file's name, "image" or "text" is somebody's label.
    naming = [
        position
        for position, cells in enumerate(head)
        if matching(cells, (*PATH_NAMES, *TEXT_NAMES, *map(fold, names)))
        and not any(names_a_file(cell, MEDIA) for cell in cells)
    ]
    if not naming:
        return None
    first = naming[0]
    wider = [
        below for below in naming if below <= first + 5 and len(head[below]) > len(head[first])
    ]
    return wider[0] if wider and not matching(head[first], LABEL_NAMES) else first


def _header(lines: list[Line], name: str, note: Note, names: Names) -> tuple[int, list[str]]:
    """Where the data starts, and the names of its columns."""
    head = [_trimmed(cells) for _, cells in lines[:_HEAD_ROWS]]
    top = _named_header(head, names)
    if top is None:
        top = next((at for at, cells in enumerate(head) if any(map(names_a_file, cells))), None)
        if top is None:
            wanted = " or ".join(map(repr, names if names[1:] else ("path", "text")))
            raise SetaError(
                f"{name}: no row names a column {wanted} (the first has "
                f"{some(head[0]) if head else 'nothing'}). Add such a header."
            )
        if top and len(head[top - 1]) >= len(head[top]):
            top -= 1  # A header in names that we do not know.
    if titles := [repr(" ".join(cells)) for cells in head[:top]]:
        note(f"Skipped what stands above the table in {name}: {some(titles)}.")
    if not any(map(names_a_file, head[top])):
        return top + 1, head[top]
    width = Counter(map(len, head[top:])).most_common(1)[0][0]
    header = ["label" if width == 2 else ""] * max(width, len(head[top]))
    header[next(at for at, cell in enumerate(head[top]) if names_a_file(cell))] = "path"
    roles = ", ".join(column or "meta" for column in header)
    note(f"{name} has no header, so its columns were read as: {roles}.")
    return top, header

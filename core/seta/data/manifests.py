"""Manifests: tables that list files or texts, with their labels and other fields."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePath
from typing import Any

from seta.data.annotations import check_size
from seta.data.chats import as_chat, cut_chat
from seta.data.columns import CHAT_NAMES, LABEL_NAMES, PATH_NAMES, TEXT_NAMES, filled, matching
from seta.data.excel import excel_rows
from seta.data.json_files import json_rows
from seta.data.media import MEDIA, SAMPLE_FILES, file_entries
from seta.data.named_files import locate
from seta.data.parquet import ParquetRows
from seta.data.records import record_entries
from seta.data.rows import Layout
from seta.data.sample_set import Broken, Entry, Note, Position, Ready, check_count, some
from seta.data.storage import File
from seta.data.tables import Names, Row, csv_rows, names_a_file
from seta.data.text import numbered_lines, read_text, without_fence
from seta.errors import SetaError, suggest

TABLES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson")
BINARY_TABLES = (".parquet", ".xlsx", ".xlsm")
Root = PurePath | None  # What the ids of files count from; by default the table's own folder.


@dataclass(frozen=True)
class Manifest:
    entries: list[Entry]
    files: frozenset[File] = frozenset()

    @property
    def detail(self) -> int:
        """How much it says about its files: boxes count for more than labels alone."""
        labelled = [entry for entry in self.entries if entry.label is not None]
        return bool(labelled) + any("objects" in entry.meta for entry in labelled)


def read_manifest(file: File, note: Note, fields: Names = (), root: Root = None) -> Manifest:
    names = fields or CHAT_NAMES[:1]
    if file.suffix == ".parquet":
        parquet = ParquetRows(file)
        return typed_manifest(parquet, parquet.features, parquet.table, note, fields, root)
    if file.suffix in BINARY_TABLES:
        return _manifest(excel_rows(file, note, names), file, note, fields, root)
    if not (text := without_fence(read_text(file, note))).strip():
        raise SetaError(f"{file.name} is empty.")
    if file.suffix in (".csv", ".tsv"):
        return _manifest(csv_rows(text, file.name, note, names), file, note, fields, root)
    read = _txt_rows if file.suffix == ".txt" else json_rows
    return _manifest(read(text, file.name, note), file, note, fields, root)


def typed_manifest(
    rows: Any, features: Any, table: File, note: Note, fields: Names, root: Root = None
) -> Manifest:
    """Of the rows of Parquet, a DataFrame or a Hugging Face data set, which thus read alike."""
    check_count(len(rows), table.name)
    if not len(rows):
        return Manifest([])
    layout = Layout(table, rows[0], features, fields)
    # A transform may give other cells each time.
    if layout.is_manifest and getattr(rows, "format", {}).get("type") != "custom":
        listed = [Row(f"{table.name}, row {n}", layout.cells(row)) for n, row in enumerate(rows, 1)]
        return _manifest(listed, table, note, fields, root, layout.label)
    layout.value_column()  # For its refusal.
    return Manifest([Entry(Position(n), partial(layout.sample, rows, n)) for n in range(len(rows))])


def _manifest(
    rows: list[Row], table: File, note: Note, fields: Names, root: Root, label: str | None = None
) -> Manifest:
    if not rows:
        raise SetaError(f"{table.name} lists no samples.")
    columns = list(dict.fromkeys(name for row in rows for name in row.cells))
    if fields:
        return Manifest(record_entries(rows, columns, table, fields, note, label))
    value, are_files = _value_column(rows, columns, table.name, note)
    label = label or _label_column([name for name in columns if name != value], table.name, note)
    if are_files:
        return _file_manifest(rows, value, label, table, root or table.path.parent, note)
    own_id = next(iter(matching(columns, ["id"])), None)
    return Manifest([_text_entry(*each, value, label, own_id, note) for each in enumerate(rows)])


def _txt_rows(text: str, name: str, note: Note) -> list[Row]:
    """A spreadsheet's "text" export, a list of paths, or else a text on each line."""
    lines = numbered_lines(text, name)
    for _, line in lines[:5]:
        if "\t" in line and matching(line.split("\t"), PATH_NAMES + TEXT_NAMES):
            return csv_rows(text, name, note)
    if are_files := all(line.lower().endswith(MEDIA) for _, line in lines):
        note(f"Every line of {name} names a file, so it was read as a list of files.")
    column = "path" if are_files else "text"
    return [Row(f"{name}, line {number}", {column: line}) for number, line in lines]


def _value_column(rows: list[Row], columns: list[str], name: str, note: Note) -> tuple[str, bool]:
    """The column that holds the samples, and whether it names files."""

    def mostly(column: str, suffixes: tuple[str, ...]) -> bool:
        spread = rows[:: 1 + len(rows) // 1000]
        cells = [row.cells[column] for row in spread if filled(row.cells.get(column)) is not None]
        return 2 * sum(names_a_file(cell, suffixes) for cell in cells) > len(cells)

    paths, texts = matching(columns, PATH_NAMES), matching(columns, TEXT_NAMES)
    chats = [] if paths else matching(columns, CHAT_NAMES)
    texts += [column for column in chats if any(as_chat(row.cells.get(column)) for row in rows)]
    choices = (
        ([column for column in paths if mostly(column, MEDIA)], True),
        ([column for column in texts if not mostly(column, MEDIA)], False),
        (paths or [column for column in columns if mostly(column, SAMPLE_FILES)], True),
    )
    for found, are_files in choices:
        if len(found) > 1:
            note(f"{name}: the samples come from '{found[0]}', not from {some(found[1:])}.")
        if found:
            return found[0], are_files
    if not columns:
        raise SetaError(rows[0].fault or f"{name} lists no samples.")
    raise SetaError(
        f"{name}: cannot tell which column holds the samples ({some(columns)}). "
        "Name it 'path' or 'text', or give fields=[...] to make each row a record of those columns."
    )


def _label_column(columns: list[str], name: str, note: Note) -> str | None:
    found = matching(columns, LABEL_NAMES)
    if len(found) > 1:
        note(f"{name}: the labels come from '{found[0]}', not from {some(found[1:])}.")
    if columns and not found:
        hint = suggest("label", columns)
        hint = f" {hint}" if hint.startswith("Did you mean") else ""
        note(f"{name} has no 'label' column, so its other columns are all in meta.{hint}")
    return next(iter(found), None)


def _text_entry(
    position: int, row: Row, value: str, label: str | None, id_column: str | None, note: Note
) -> Entry:
    own_id, cell = row.cells.get(id_column or ""), row.cells.get(value)
    name = Position(position) if filled(own_id) is None else str(own_id)
    entry = row.describe(Entry(name, Ready(cell)), label, value, id_column)
    try:
        if not row.fault and ((chat := as_chat(cell)) or matching([value], CHAT_NAMES)):
            chat, answer = cut_chat(chat, entry.label, f"{row.where}: '{value}'", note)
            return replace(entry, read=Ready(chat), label=answer)
    except SetaError as error:
        return replace(entry, read=Broken(str(error)))
    return replace(entry, read=Broken(fault)) if (fault := _fault(row, value)) else entry


def _file_manifest(
    rows: list[Row], value: str, label: str | None, manifest: File, root: PurePath, note: Note
) -> Manifest:
    references = {row.cells[value]: row.where for row in rows if not _fault(row, value)}
    files = locate(references, manifest, note)
    entries = []
    for row in rows:
        if fault := _fault(row, value):
            entries.append(Entry(row.where, Broken(fault)))
        elif file := files.get(row.cells[value]):
            for entry in file_entries(file, file.id_under(root)):
                if row.size:
                    entry = replace(entry, read=partial(_read_sized, entry.read, row.size))
                entry = replace(entry, categories=row.categories)
                entries.append(row.describe(entry, label, value))
        else:
            cause = f"there is no such file, or more than one ({row.where})."
            entries.append(Entry(row.cells[value].replace("\\", "/"), Broken(cause)))
    return Manifest(entries, frozenset(files.values()))


def _read_sized(read: Callable[[Note], Any], size: tuple[int, int], note: Note) -> Any:
    image = read(note)
    check_size(image, size)
    return image


def _fault(row: Row, value: str) -> str | None:
    if row.fault or (cell := row.cells.get(value, "")) is None:
        return row.fault or f"{row.where}: '{value}' is empty."
    if filled(cell) is None:
        return f"{row.where} has no '{value}'."
    return None if isinstance(cell, str) else f"{row.where}: '{value}' is not text."

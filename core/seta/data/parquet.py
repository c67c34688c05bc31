"""Parquet files as rows, with the columns that their folders' names hold."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import takewhile
from typing import Any
from urllib.parse import unquote

from seta import limits
from seta.data.sample_set import check_count
from seta.data.storage import File
from seta.data.text import check_size
from seta.errors import SetaError

_JSON_SCALAR = re.compile(r"true|false|-?(0|[1-9]\d*)(\.\d+)?")


class ParquetRows:
    """`features` are Hugging Face's. `table` is where the file would lie with no partitions."""

    def __init__(self, file: File) -> None:
        folders = list(takewhile(lambda folder: "=" in folder.name, file.path.parents))
        self.file, self.table = file, file.at(file.path.parents[len(folders)] / file.path.name)
        self.shared = dict(_partition(folder.name) for folder in folders)
        with _opened(file) as table:
            check_count(count := table.metadata.num_rows, file.name)
            groups = list(map(table.metadata.row_group, range(table.num_row_groups)))
            described = json.loads((table.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
            # Not its whole group of rows, which may be too large.
            self.first = self._records(next(table.iter_batches(1)))[0] if count else {}
        self.features = described.get("info", {}).get("features", {})
        self.size = sum(group.total_byte_size for group in groups)
        self.places = [(at, row) for at, one in enumerate(groups) for row in range(one.num_rows)]

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, position: int) -> dict[str, Any]:
        group, row = self.places[position]
        return self._records(_row_group(self, group).slice(row, 1))[0] if position else self.first

    def __iter__(self) -> Iterator[dict[str, Any]]:
        check_size(f"{self.file.name}, unpacked,", self.size, limits.TEXT_FILE_BYTES)
        with _opened(self.file) as table:
            return iter(self._records(table.read()))

    def _records(self, table: Any) -> list[dict[str, Any]]:
        """Without the row numbers that pandas adds."""
        kept = [column for column in table.schema if "__index_level_" not in column.name]
        return [self.shared | _parsed(row, kept) for row in table.to_pylist()]


def _partition(folder: str) -> tuple[str, Any]:
    name, text = map(unquote, folder.split("=", 1))
    cell = json.loads(text) if _JSON_SCALAR.fullmatch(text) else text
    return name, None if text == "__HIVE_DEFAULT_PARTITION__" else cell


def _parsed(cell: Any, kind: Any) -> Any:
    """Arrow leaves what is of its JSON type as text, at any depth."""
    if isinstance(cell, dict):
        return {field.name: _parsed(cell[field.name], field.type) for field in kind}
    if isinstance(cell, list) and hasattr(kind, "value_type"):
        return [_parsed(item, kind.value_type) for item in cell]
    is_json = getattr(kind, "extension_name", "") == "arrow.json"
    return json.loads(cell) if is_json and cell else cell


@lru_cache(maxsize=2)
def _row_group(rows: ParquetRows, group: int) -> Any:
    with _opened(rows.file) as table:
        return table.read_row_group(group)


@contextmanager
def _opened(file: File) -> Iterator[Any]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        with file.open() as stream, ParquetFile(stream) as table:
            yield table
    except pyarrow.ArrowException as error:
        raise SetaError(f"{file.name} is damaged, or is not Parquet. Copy it again.") from error

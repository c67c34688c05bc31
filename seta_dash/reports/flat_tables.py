"""A run's pairs and calls as flat tables, for a spreadsheet or a data frame."""

import json
from typing import Any

import pandas as pd

from seta.analysis import Results, calls_frame, load_remarks, pairs_frame
from seta.formats.spreadsheet import to_csv
from seta.store import storable
from seta.values import plain

TABLES = ("pairs", "calls")
_LARGEST_ARRAY = 1000
# JSON in every row, so that the text "1" and the number 1 stay apart.
_VALUES = ("clean_output", "output")


def flat_table(results: Results, table: str) -> pd.DataFrame:
    """Outputs, lists and other structures are JSON. Pairs come with their tags and comments."""
    if table == "calls":
        frame = calls_frame(results, results.table)
    else:
        frame, remarks = (
            pairs_frame(results.table, results.samples, results.unscored),
            load_remarks(results.header),
        )
        found = [remarks.get(pair, ([], "")) for pair in frame["pair"].tolist()]
        frame["tags"] = pd.Series([tags for tags, _ in found], dtype=object)
        frame["comment"] = pd.Series([comment for _, comment in found], dtype=object)
    for column in frame.columns:
        if frame[column].dtype == object:
            cells = frame[column].tolist()
            frame[column] = pd.Series(_texts(cells, column in _VALUES), dtype="string")
    return frame


def as_csv(frame: pd.DataFrame) -> bytes:
    # The byte-order mark tells Excel that it is UTF-8.
    return to_csv(frame).encode("utf-8-sig")


def as_parquet(frame: pd.DataFrame) -> bytes:
    return frame.to_parquet(index=False)


def _texts(cells: list[Any], always_json: bool) -> list[str | None]:
    # Most cells are the very same object as many others: a clean output, or a sample's label.
    known: dict[int, str | None] = {id(None): None}
    for cell in cells:
        if id(cell) not in known:
            is_text = isinstance(cell, str) and not always_json
            known[id(cell)] = storable(
                cell
                if is_text
                else json.dumps(plain(cell, largest_array=_LARGEST_ARRAY), ensure_ascii=False)
            )
    return [known[id(cell)] for cell in cells]

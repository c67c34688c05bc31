"""The tables that every format of report prints."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Sheet:
    """A table of text. Its first column names the rows, and the others hold figures."""

    title: str
    note: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]

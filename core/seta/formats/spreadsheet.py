"""CSV that a spreadsheet opens as text and numbers, never as formulas."""

from __future__ import annotations

import numbers
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def to_csv(frame: pd.DataFrame) -> str:
    """A named index becomes the first column; an unnamed one is left out."""
    table = frame.reset_index(drop=all(name is None for name in frame.index.names))
    for column in table.columns:
        if table[column].dtype.kind not in "biufmM":
            table[column] = table[column].astype(object).map(_as_text, na_action="ignore")
    return table.rename(columns=_as_text).to_csv(index=False, lineterminator="\r\n")


def _as_text(cell: Any) -> Any:
    if isinstance(cell, numbers.Number):
        return cell
    text = str(cell)
    runs = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if runs else text

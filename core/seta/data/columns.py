"""Which column of a table holds the sample, and which its label."""

import math
import re
from collections.abc import Iterable
from typing import Any

from seta.errors import SetaError, suggest

# Each in order of preference.
PATH_NAMES = (
    *("path", "filepath", "imagepath", "imgpath", "audiopath", "audiofilepath", "wavpath"),
    *("file", "filename", "imagefile", "imagename", "audiofile", "image", "img", "audio", "wav"),
)
TEXT_NAMES = (
    *("text", "sentence", "question", "prompt", "query", "input", "review", "message"),
    *("utterance", "content", "body", "document", "tweet", "comment", "problem"),
)
CHAT_NAMES = ("messages", "conversations", "conversation", "chat")
LABEL_NAMES = (
    *("label", "labels", "class", "classname", "labelname", "category", "target", "groundtruth"),
    *("answer", "answers", "expected", "finelabel", "sentiment", "intent"),
)
MASK_NAMES = (
    *("mask", "masks", "annotation", "segmentation", "segmentationmask", "segmentationmap"),
    *("semanticsegmentation", "seg", "labelmap", "gt", "trimap"),
)


def fold(name: object) -> str:
    """A name without its case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


def filled(cell: Any) -> Any:
    """The cell without outer spaces, or None if it is empty. pandas writes NaN for that."""
    if isinstance(cell, str):
        return cell.strip() or None
    return None if isinstance(cell, float) and math.isnan(cell) else cell


def matching(columns: Iterable[str], wanted: Iterable[str]) -> list[str]:
    """The columns that have one of the wanted names, the most wanted first."""
    folded = [(fold(column), column) for column in columns]
    return [column for want in wanted for name, column in folded if name == want]


def first_matching(columns: Iterable[str], wanted: Iterable[str]) -> str | None:
    return next(iter(matching(columns, wanted)), None)


def columns_of(fields: Iterable[str], columns: list[str], table: str) -> dict[str, str]:
    found = {}
    for field in fields:
        column = field if field in columns else first_matching(columns, [fold(field)])
        if column is None:
            raise SetaError(f"{table} has no column '{field}'. {suggest(field, set(columns)):.300}")
        found[field] = column
    return found

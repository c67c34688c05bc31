"""Decoding text files in the encodings that editors and spreadsheets write."""

import json
import re
from itertools import islice

from bs4 import UnicodeDammit

from seta import limits
from seta.data.sample_set import Note
from seta.data.storage import File
from seta.errors import SetaError

# Any bytes decode as Windows-1252, but Western words hold no run of accents and no UTF-8.
_NOT_WESTERN = re.compile(rb"[\xc0-\xff]{4}|[\x80-\xff]{6}|[\xc2\xc3][\x80-\xbf]|\xe2\x80")


def decode(data: bytes, name: str, note: Note) -> str:
    """The text, with `\\n` for every kind of line end."""
    read = UnicodeDammit(data, user_encodings=[json.detect_encoding(data), "windows-1252"])
    text, is_legacy = read.unicode_markup or "", len(read.tried_encodings) > 1
    if "\0" in text:
        raise SetaError(f"{name} holds NUL characters: it is damaged, or not a text file.")
    if is_legacy and (foreign := _NOT_WESTERN.search(data)):
        where = f"{name}, line {len(data[: foreign.end()].splitlines())}"
        raise SetaError(f"{where} is neither UTF-8 nor Windows-1252, or mixes them. Use UTF-8.")
    if is_legacy:
        note(f"{name} is not UTF-8, so it was read as Windows-1252.")
    return re.sub("(?:\r\n?|\n)\ufeff?", "\n", text)  # Joined files have a BOM in each part.


def without_fence(text: str) -> str:
    """Blank the ``` lines round text that was pasted from a chat, keeping the lines' numbers."""
    if text.lstrip().startswith("```") and text.rstrip().endswith("\n```"):
        return re.sub("```.*", "", text.rstrip().removesuffix("```"), count=1)
    return text


def read_text(file: File, note: Note) -> str:
    check_size(file.name, file.size(), limits.TEXT_FILE_BYTES)
    with file.open() as stream:
        return decode(stream.read(), file.name, note)


def read_document(file: File, note: Note) -> str:
    """A file that is one sample."""
    remedy = f"One text may have {limits.TEXT_CHARACTERS:,} characters."
    check_size(file.name, file.size(), 4 * limits.TEXT_CHARACTERS + 4, remedy)
    if text := read_text(file, note).strip():
        return text
    raise SetaError("the file is empty.")


def numbered_lines(text: str, name: str) -> list[tuple[int, str]]:
    """The lines that are not blank."""
    check_line_count(text, name)
    lines = enumerate(text.split("\n"), 1)
    return [(number, line.strip()) for number, line in lines if line.strip()]


def check_line_count(text: str, name: str, *, headers: int = 0) -> None:
    """Refuse a file before each of its lines costs an object."""
    if text.count("\n") >= limits.SAMPLES:
        filled = re.finditer(r"[^\n]+", text)
        if next(islice(filled, limits.SAMPLES + headers, None), None):
            raise SetaError(f"{name} has over {limits.SAMPLES:,} lines. Pass a part of it.")


def check_size(name: str, size: int, limit: int, remedy: str = "Split it.") -> None:
    if size > limit:
        raise SetaError(f"{name} has {size:,} bytes, over the limit of {limit:,}. {remedy}")

"""Decoding text files in the encodings that editors and spreadsheets write."""

from __future__ import annotations

import codecs
import re
from itertools import islice

from seta import limits
from seta.data.sample_set import Entry, Note, Ready
from seta.data.storage import File
from seta.errors import SetaError

# UTF-32 comes first, as its mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def decode(data: bytes, name: str, note: Note) -> str:
    """The text, with `\\n` for every kind of line end."""
    encoding = _wide_encoding(data)
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        if encoding:
            raise SetaError(f"{name} is cut off or damaged: it is not valid {encoding}.") from error
        # Line by line, since a file that two programs appended to can hold both encodings.
        lines = enumerate(data.splitlines(keepends=True), 1)
        text = "".join(_decode_line(line, f"{name}, line {number}") for number, line in lines)
        note(f"{name} is not UTF-8, so it was read as Windows-1252.")
    text = text.rstrip("\x00\x1a")
    if "\x00" in text:
        if re.search(r"[\x01-\x08\x0e-\x19]", text):
            raise SetaError(f"{name} is not a text file. Save it as UTF-8 text.")
        note(f"The NUL characters in {name} were taken for padding and dropped.")
        text = text.replace("\x00", "")
    # Files joined with `cat` have a byte-order mark at the start of each part.
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\n\ufeff", "\n").lstrip("\ufeff")


def without_fence(text: str) -> str:
    """Blank the ``` lines round text that was pasted from a chat, keeping the lines' numbers."""
    if text.lstrip().startswith("```") and text.rstrip().endswith("\n```"):
        return re.sub("```.*", "", text.rstrip().removesuffix("```"), count=1)
    return text


def read_text(file: File, note: Note) -> str:
    _check_size(file, limits.TEXT_FILE_BYTES, "Split it.")
    with file.open() as stream:
        return decode(stream.read(), file.name, note)


def read_document(file: File, note: Note) -> str:
    """A file that is one sample."""
    remedy = f"One text may have {limits.TEXT_CHARACTERS:,} characters."
    _check_size(file, 4 * limits.TEXT_CHARACTERS + 4, remedy)
    if text := read_text(file, note).strip():
        return text
    raise SetaError("the file is empty.")


def line_entries(lines: list[str]) -> list[Entry]:
    return [Entry(str(position), Ready(line)) for position, line in enumerate(lines)]


def numbered_lines(text: str, name: str) -> list[tuple[int, str]]:
    """The lines that are not blank."""
    check_line_count(text, name)
    lines = enumerate(text.split("\n"), 1)
    return [(number, line.strip()) for number, line in lines if line.strip()]


def check_line_count(text: str, name: str) -> None:
    """Refuse a file before each of its lines costs an object."""
    if text.count("\n") > limits.SAMPLES:
        filled = re.finditer(r"[^\n]+", text)
        if next(islice(filled, limits.SAMPLES + 1, None), None):  # One may be a header.
            raise SetaError(f"{name} has over {limits.SAMPLES:,} lines. Pass a part of it.")


def _check_size(file: File, limit: int, remedy: str) -> None:
    if (size := file.size()) > limit:
        raise SetaError(f"{file.name} has {size:,} bytes, over the limit of {limit:,}. {remedy}")


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows in the zero half of every Latin character.
    even, odd = data[0:2000:2], data[1:2000:2]
    if odd.count(0) > len(odd) / 3 and even.count(0) < odd.count(0) / 4:
        return "utf-16-le"
    if even.count(0) > len(even) / 3 and odd.count(0) < even.count(0) / 4:
        return "utf-16-be"
    return None


def _decode_line(line: bytes, where: str) -> str:
    try:
        return line.decode("utf-8")
    except UnicodeDecodeError:
        text = line.decode("cp1252", "replace")
    # Western words never hold such a run; Cyrillic, Greek or Chinese in a legacy encoding do.
    if "\ufffd" in text or re.search(r"[\xc0-\xff]{4}|[^\x00-\x7f]{6}", text):
        raise SetaError(f"{where} is neither UTF-8 nor Windows-1252. Save the file as UTF-8.")
    return text

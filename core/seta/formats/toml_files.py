"""TOML that people type, read into a dataclass. An error names its line."""

import re
import tomllib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from seta.data.text import decode, without_fence
from seta.errors import SetaError
from seta.formats.validation import first_error

T = TypeVar("T")
# Building one takes far longer than using it, and a page reads its settings many times.
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
_HINTS = {
    "[“”‘’]": "Retype its curly quotes as straight quotes.",
    r"[\xa0\u200b]": "Retype its spaces: one is an invisible character.",
    r'\\"': "Leave the last backslash off the path.",
    r"=\s*(True|TRUE|False|FALSE)\b": "Write true and false in lower case.",
    r"=\s*\d+,\d": "Write decimals with a point.",
    r"^\s*[\w-]+:\d+\s*=": 'Put a key with a colon in quotes, as in "fog:3" = 0.2.',
    "": "A setting reads key = value, once, with text in quotes.",
}


def toml_text(path: Path) -> str:
    try:
        return without_fence(decode(path.read_bytes(), str(path), lambda note: None))
    except OSError as error:
        raise SetaError(f"Cannot read {path}: {error.strerror}.") from error


def parse_toml(text: str, kind: type[T], name: str, context: Any = None) -> T:
    """`context` goes to the validators of `kind`."""
    lines = text.rstrip().split("\n")
    try:
        return cast(T, _adapter(kind).validate_python(tomllib.loads(text), context=context))
    except RecursionError:
        raise SetaError(f"{name} is nested too deeply.") from None
    except tomllib.TOMLDecodeError as error:
        problem, _, place = str(error).rpartition(" (at ")
        found = re.match(r"line (\d+)", place)
        number = min(int(found[1]), len(lines)) if found else len(lines)
        line = lines[number - 1].strip()
        hint = next(hint for sign, hint in _HINTS.items() if re.search(sign, line))
        cause = f"{problem} in {line[:100]!r}. {hint}"
    except ValidationError as error:
        keys, problem = first_error(error)
        number, cause = _line_of(keys, lines), f"'{keys[-1]}' {problem}"
    raise SetaError(f"{name}, line {number}: {cause}")


def _line_of(keys: list[str], lines: list[str]) -> int:
    """tomllib keeps no positions, so each key is looked for from the line of the one above it."""
    number = 1
    for key in keys:
        spelling = re.escape(key).replace("_", "[-_ ]?")
        written = re.compile(rf"[^#]*(?<![\w-]){spelling}[\"' \t]*[].=]", re.IGNORECASE)
        below = enumerate(lines[number - 1 :], number)
        number = next((at for at, line in below if written.match(line)), number)
    return number

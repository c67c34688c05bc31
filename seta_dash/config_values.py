"""The kinds of value in `seta.toml`.

Each reader raises a `ValueError` whose message continues a sentence that begins with the key.
"""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import Any

from seta.errors import suggest


def each(convert: Callable[[Any], Any], value: Any) -> tuple[Any, ...]:
    items = value if isinstance(value, list) else [value]
    return tuple(dict.fromkeys(map(convert, items)))


def as_json_list(text: str) -> list[Any]:
    try:
        value = json.loads(text)
    except ValueError:
        value = None
    if not isinstance(value, list):
        raise ValueError('must be a JSON list, such as ["pipeline.py"].')
    return value


def as_text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"must be text in quotes, not {value!r}.")
    return value.strip()


def as_choice(choices: tuple[str, ...], value: Any) -> str:
    chosen = as_text(value).lower()
    if chosen not in choices:
        raise ValueError(f"cannot be '{value}'. {suggest(chosen, choices)}")
    return chosen


def as_flag(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError(f"must be true or false, not {value!r}.")
    return word in ("true", "yes", "on", "1")


def as_count(value: Any) -> int:
    if not re.fullmatch(r"0*[1-9][0-9]*(\.0)?", str(value).strip()):
        raise ValueError(f"must be a whole number from 1 up, not {value!r}.")
    return int(float(value))


def as_rate(value: Any) -> float:
    text = str(value).strip().replace(",", ".")
    try:
        rate = float(f"{text[:-1].strip()}e-2" if text.endswith("%") else text)
    except ValueError:
        rate = -1
    if not 0 <= rate <= 1:
        raise ValueError(f'must be a rate from 0 to 1, such as 0.2 or "20%", not {value!r}.')
    return rate


def as_address(value: Any) -> str:
    address = as_text(value).lower()
    if not re.fullmatch(r"(\*|[^\s@*,;<>]+)@[^\s@*,;<>]+", address):
        raise ValueError(f"holds {value!r}, which is not one e-mail address or *@domain.")
    return address


def as_condition(key: str) -> str:
    found = re.fullmatch(r"([^:]+?)\s*(?::\s*([1-5]))?", key.strip())
    if not found:
        raise ValueError('must be a perturbation, with any severity from 1 to 5: "fog" or "fog:3".')
    return f"{found[1]}:{found[2]}" if found[2] else found[1]


def as_path(base: Path, value: Any) -> Path:
    text = as_text(value)
    if os.name != "nt" and PureWindowsPath(text).drive and not text.startswith("/"):
        raise ValueError(f"holds the Windows path {text}, which this system does not have.")
    return Path(os.path.normpath(base / os.path.expanduser(text.replace("\\", "/"))))  # noqa: PTH111


def as_pipeline(base: Path, value: Any) -> str:
    text = as_text(value)
    found = re.fullmatch(r"(.+\.py)\s*(?::\s*(.+))?", text, re.IGNORECASE)
    if "," in text and (not found or re.search(r"\.py[^/\\]*,|^\w+,", text)):
        raise ValueError(f'holds {text!r}. Write several as a list: ["a.py", "b.py"].')
    if not found:
        return text
    return f"{as_path(base, found[1])}:{found[2]}" if found[2] else str(as_path(base, found[1]))


def as_baseline(base: Path, value: Any) -> str:
    """A run's file, or else its id in the workspace."""
    text = as_text(value)
    is_path = re.search(r"[/\\]|\.[A-Za-z]\w*$", text) or (base / text).is_file()
    return str(as_path(base, text)) if is_path else text

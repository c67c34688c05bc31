"""The kinds of value in `seta.toml`. A `ValueError` continues a sentence that begins with the key.

Paths count from the folder that is the validation's context.
"""

import math
import os
import re
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, StringConstraints, ValidationInfo

from seta.formats.validation import flattened, renamed
from seta.severity import read_severity
from seta.store import USUAL_LIMIT_RATE


def as_rate(value: Any) -> float:
    text = str(value).strip().replace(",", ".")
    try:
        rate = float(f"{text[:-1].strip()}e-2" if text.endswith("%") else text)
    except ValueError:
        rate = -1
    if not 0 <= rate <= 1:
        raise ValueError(f'must be a rate from 0 to 1, such as 0.2 or "20%", not {value!r}.')
    return rate


def _limit_rate(value: Any) -> float | None:
    if (word := str(value).strip().lower()) in ("true", "false", "none"):
        return USUAL_LIMIT_RATE if word == "true" else None
    with suppress(ValueError):
        if 0 < (rate := as_rate(value)) < 1:
            return rate
    raise ValueError(f'must be true, false or a rate between 0 and 1, such as "5%", not {value!r}.')


def _weight(value: Any) -> float:
    text = str(value).strip()
    try:
        weight = float(f"{text[:-1].strip()}e-2" if text.endswith("%") else text)
    except ValueError:
        weight = -1
    if not 0 <= weight < math.inf:
        raise ValueError(f'must be a number from 0 up, such as 0.05 or "5%", not {value!r}.')
    return weight


def _address(text: str) -> str:
    if not re.fullmatch(r"(\*|[^\s@*,;<>]+)@[^\s@*,;<>]+", text):
        raise ValueError(f"holds {text!r}, which is not one e-mail address or *@domain.")
    return text.lower()


def _condition(key: str) -> str:
    if "+" in key:  # Each link of a chain may have a severity.
        return "+".join(map(_condition, key.split("+")))
    name, colon, written = (part.strip() for part in key.partition(":"))
    severity = read_severity(written)
    if not name or (colon and not severity):
        raise ValueError(
            'must be a perturbation, with any severity above 0 and up to 5: "fog" or "fog:3".'
        )
    return f"{name}:{severity}" if colon else name


def _path(typed: Any, info: ValidationInfo) -> Path:
    if not isinstance(typed, str | Path) or not (text := str(typed).strip()):
        raise ValueError(f"must be a path in quotes, not {typed!r}.")
    if os.name != "nt" and PureWindowsPath(text).drive and not text.startswith("/"):
        raise ValueError(f"holds the Windows path {text}, which this system does not have.")
    relative = os.path.expanduser(text.replace("\\", "/"))  # noqa: PTH111
    return Path(os.path.normpath(Path(str(info.context), relative)))


def _pipeline(text: str, info: ValidationInfo) -> str:
    found = re.fullmatch(r"(.+\.py)\s*(?::\s*(.+))?", text, re.IGNORECASE)
    if "," in text and (not found or re.search(r"\.py[^/\\]*,|^\w+,", text)):
        raise ValueError(f'holds {text!r}. Write several as a list: ["a.py", "b.py"].')
    if not found:
        return text
    return f"{_path(found[1], info)}:{found[2]}" if found[2] else str(_path(found[1], info))


def _baseline(text: str, info: ValidationInfo) -> str:
    """A run's file, or else its id in the workspace."""
    is_path = re.search(r"[/\\]|\.[A-Za-z]\w*$", text) or _path(text, info).is_file()
    return str(_path(text, info)) if is_path else text


_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
LowerCase = BeforeValidator(lambda value: str(value).strip().lower())
Rate = Annotated[float, BeforeValidator(as_rate)]
LimitRate = Annotated[float | None, BeforeValidator(_limit_rate)]
Address = Annotated[_Text, AfterValidator(_address)]
Folder = Annotated[Path, BeforeValidator(_path)]
PipelineName = Annotated[_Text, AfterValidator(_pipeline)]
Baseline = Annotated[_Text, AfterValidator(_baseline)]
ByCondition = Annotated[dict[str, Rate], BeforeValidator(lambda table: renamed(table, _condition))]
ByComponent = Annotated[dict[_Text, Rate], BeforeValidator(flattened)]
LevelByPerturbation = Annotated[
    dict[_Text, Annotated[_Text, BeforeValidator(str)]], BeforeValidator(flattened)
]
WeightByCondition = Annotated[
    dict[str, Annotated[float, BeforeValidator(_weight)]],
    BeforeValidator(lambda table: renamed(table, _condition)),
]

"""Finding API keys, tokens and passwords, so that nothing stored or shown holds one.

A secret is known by its name, by being the value of a secret variable of the environment, or by
its form. The forms are listed here since `detect-secrets` lacks those of most model services.
"""

import os
import re
from enum import Enum, auto
from functools import lru_cache
from typing import Any
from urllib.parse import quote

REDACTED = "[redacted]"
_SHORTEST_SECRET, _LONGEST_KEY = 8, 4096


class _Name(Enum):
    SECRET = auto()  # api_key, password: whatever it holds
    TOKEN = auto()  # Of a service, or of a text: anything long but a word
    MAYBE = auto()  # key, api_key_name: what looks random


# Each is matched against a name's words, in lower case and joined by "_". The first that fits wins.
_NAMES = {
    _Name.SECRET: re.compile(
        r"((api|access|secret|private|subscription|account|signing|license)_?keys?"
        r"|(access|refresh|auth|api|bearer|session|security)_?token|secrets?|pass(word|wd|phrase)"
        r"|authorization|^auth|cookies?|credentials?)$"
    ),
    _Name.TOKEN: re.compile(r"(token|_pwd|_pass|_pat)$"),
    _Name.MAYBE: re.compile(
        r"(^|_)((api)?key|token|secret|password|pwd|auth|sig|signature|appid)(_|$)"
    ),
}
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[\W_]+")
_TOKEN = re.compile(r"(?=.*[^A-Za-z])[\w.~+/=:|%-]{12,}", re.ASCII)
_RUN = re.compile(r"[A-Za-z0-9]{8,}")
_FILE_NAME = re.compile(r".*\.[a-z][a-z0-9]{1,3}")

# Most texts have none of these, which is far quicker to find out than that no pattern matches.
_HINTS = "key", "token", "secret", "pass", "pwd", "auth", "cookie", "credential", "sig", "appid"
_NAME_AND_SIGN = re.compile(
    r"""(?P<in_url>[?&])?(?<![\w-])(?P<name>[\w-]{3,60}+)(?:\ provided)?
    (?P<sign>\\?["']?(?:\ ?=>?|\ ?:)\ ?(?:b?\\?["'])?|(?:\\?["'],)?\ (?:b?\\?["'])?)""",
    re.VERBOSE | re.ASCII,
)
_QUOTED_VALUE = re.compile(r"""[^"'\\\n]+""")
_BARE_VALUE = re.compile(r"""(?i:(?:bearer|basic|token) )?[^\s"'\\&,;()<>\[\]{}]+""")
_COOKIES = re.compile(r"[^\s=\"']{1,200}=[^\n\"'\\]+")
_NO_VALUES = frozenset({"none", "null", "true", "false"})
_FORMS = re.compile(
    r"""(?<![\w-])(?:sk|rk|gsk|csk|xai|pplx|nvapi|tvly|glpat|xox[a-z]|xapp|pypi|lsv2|github_pat|pcsk)
        [-_](?=[\w-]{0,200}?[A-Za-z0-9]{16})[\w-]{20,}  # OpenAI, Anthropic, Stripe, Groq, Slack
    |\b(?:hf|r8|gh[pousr]|npm)_[A-Za-z0-9]{30,}  # Hugging Face, Replicate, GitHub
    |\b(?:AIza|ya29\.)[\w-]{30,}  # Google
    |\b(?:AKIA|ASIA)[A-Z0-9]{16}\b  # AWS
    |(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]+  # JSON web tokens
    |(?<=hooks\.slack\.com/services/)[\w/]+
    |(?<=[Bb]earer\ )(?![A-Za-z]{1,19}\b(?![-.~+/]\w))[\w.~+/=-]{8,}
    |-----BEGIN[A-Z\ ]*PRIVATE\ KEY-----[\w\s+/=\\]*(?:-----END[A-Z\ ]*-----)?""",
    re.VERBOSE | re.ASCII,
)
_LONG_RUN = re.compile(r"[\w-]{20}|earer |PRIVATE KEY|slack\.com|eyJ", re.ASCII)
_PASSWORD_IN_URL = re.compile(r"(://[^\s:/@]*:)[^\s/]+(?=@)")


def redacted(text: str) -> str:
    """`text` with "[redacted]" in place of each secret in it."""
    if len(text) < _SHORTEST_SECRET:
        return text
    for secret in _environment.secrets():
        text = text.replace(secret, REDACTED)
    if "://" in text:
        text = _PASSWORD_IN_URL.sub(rf"\1{REDACTED}", text)
    if _LONG_RUN.search(text):
        text = _FORMS.sub(REDACTED, text)
    lowered = text.lower()
    return _without_named_secrets(text) if any(hint in lowered for hint in _HINTS) else text


def is_secret(name: Any, value: Any) -> bool:
    """Whether a field, parameter or header of this name holds a secret. No number is one."""
    kind = _kind_of(name)
    if kind is _Name.SECRET and isinstance(value, str | bytes | list | tuple | dict):
        return bool(value)
    if kind is _Name.TOKEN and isinstance(value, str) and _TOKEN.fullmatch(value):
        return True
    return kind is not None and looks_random(value)


def may_name_a_secret(name: Any) -> bool:
    return _kind_of(name) is not None


def looks_random(value: Any) -> bool:
    """Whether it is text or bytes such as a generator of keys makes."""
    text = (
        value.decode("latin-1") if isinstance(value, bytes) and len(value) < _LONGEST_KEY else value
    )
    if not (isinstance(text, str) and 12 <= len(text) < _LONGEST_KEY):
        return False
    text = text.removeprefix("Bearer ").removeprefix("Basic ")
    if not (text.isascii() and text.isprintable()) or " " in text or _FILE_NAME.fullmatch(text):
        return False
    return any(
        not run.isalpha() or (len(run) >= 16 and not run[1:].islower())
        for run in _RUN.findall(text)
    )


def _kind_of(name: Any) -> _Name | None:
    if isinstance(name, str | bytes) and len(name) <= 60:
        return _kind_of_text(name if isinstance(name, str) else name.decode("latin-1"))
    return None


@lru_cache(maxsize=4096)
def _kind_of_text(name: str) -> _Name | None:
    words = _WORD_BREAK.sub("_", name).strip("_").lower()
    return next((kind for kind, pattern in _NAMES.items() if pattern.search(words)), None)


def _without_named_secrets(text: str) -> str:
    """As in `?key=x`, `api_key='x'`, `"token": "x"`, `Authorization: Basic x` and `--token x`."""
    kept: list[str] = []
    copied = searched = 0
    for found in _NAME_AND_SIGN.finditer(text):
        if found.start() < searched or not (value := _value_after(found)):
            continue
        if _gives_away(found, value[0]):
            kept += [text[copied : value.start()], REDACTED]
            copied = searched = value.end()
        elif len(value[0]) >= _LONGEST_KEY:  # Searching it again from each name is quadratic.
            searched = value.end()
    return "".join([*kept, text[copied:]])


def _value_after(found: re.Match[str]) -> re.Match[str] | None:
    if not may_name_a_secret(found["name"]):
        return None
    text, start = found.string, found.end()
    cookies = found["name"].lower().endswith("cookie") and _COOKIES.match(text, start)
    return cookies or (_QUOTED_VALUE if _opens_quote(found) else _BARE_VALUE).match(text, start)


def _opens_quote(found: re.Match[str]) -> bool:
    return found["sign"].endswith(("'", '"'))


def _gives_away(found: re.Match[str], value: str) -> bool:
    name, sign = found["name"], found["sign"]
    is_code = value.lower() == name.lower() or found.string.startswith(
        ("(", "["), found.end() + len(value)
    )
    if is_code or value.lower() in _NO_VALUES or value == REDACTED:
        return False
    if found["in_url"] and sign == "=" and len(value) >= _SHORTEST_SECRET:
        return True
    # "Forgot your password: click here" is prose.
    is_word = not _opens_quote(found) and value.strip(".!?").isalpha()
    is_assigned = "=" in sign or (":" in sign and not is_word)
    return is_secret(name, value) if is_assigned else looks_random(value)


class _Environment:
    """The values of the environment's secret variables, found again whenever it has changed."""

    def __init__(self) -> None:
        self._known: tuple[dict[Any, Any], list[str]] = {}, []

    def secrets(self) -> list[str]:
        # Reading `os.environ` itself decodes each variable, which is too slow for every text.
        variables = getattr(os.environ, "_data", os.environ)
        if variables != self._known[0]:
            values = {
                value.strip() for name, value in os.environ.copy().items() if _is_key(name, value)
            }
            values |= {quote(value, safe="", errors="replace") for value in values}
            self._known = dict(variables), sorted(values, key=len, reverse=True)
        return self._known[1]


def _is_key(name: str, value: str) -> bool:
    """A password such as "postgres" is left alone, or the word would vanish from every text."""
    is_word = value.isalpha() and value.islower() and len(value) < 16
    is_path = os.path.exists(value)  # noqa: PTH110, as Path raises for a long name
    is_long = len(value.strip()) >= _SHORTEST_SECRET
    return is_long and not (is_word or is_path) and is_secret(name, value.strip())


_environment = _Environment()

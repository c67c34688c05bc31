"""A chat service's reply, which counts by what it says and not by its ids, times or chunks."""

from dataclasses import dataclass
from typing import Any, NamedTuple


class Wire(NamedTuple):
    """A reply as it was sent. The body is decoded."""

    protocol: str
    headers: dict[str, str]
    body: bytes


class _Sent:
    """No field of `Reply`, so that no digest or comparison sees it."""

    __slots__ = ("wire",)
    wire: Wire


@dataclass
class Reply(_Sent):
    """Each tool call has a name and arguments. `parsed` is the text's value, if that is JSON."""

    text: str | None
    tool_calls: list[dict[str, Any]]
    parsed: Any
    finish_reason: str | None

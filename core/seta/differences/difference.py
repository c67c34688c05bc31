"""One thing that changed in an output, and its kinds."""

from enum import Enum, StrEnum
from typing import Any, NamedTuple

from seta.relations.reading import plain
from seta.usercode.redaction import redacted
from seta.values.encoding import decode, encode

_LONGEST_NAME = 60
_LARGEST_NAMED_BYTES = 2**14


class Kind(StrEnum):
    """The kind of a difference, as runs store it. Comments say what `before` and `after` hold."""

    LABEL = "label"  # both labels
    NUMBER = "number"  # nothing, and "higher" or "lower"
    LOST_OBJECT = "lost object"  # its class
    NEW_OBJECT = "new object"  # its class
    MOVED_OBJECT = "moved object"  # its class
    RELABELLED = "relabelled"  # both classes
    TEXT = "text"  # the words or characters on each side, of which one may be empty
    OTHER_TEXT = "other text"
    EMPTY = "empty"
    LOST_MEMBER = "lost member"  # the member
    NEW_MEMBER = "new member"  # the member
    DROPPED = "dropped"  # the item of a ranking, and the place that it had
    REORDERED = "reordered"
    LOST_FIELD = "lost field"  # its name
    NEW_FIELD = "new field"  # its name
    CHANGED_FIELD = "changed field"  # its name
    RAISED = "raised"  # the error's type
    STOPPED = "stopped"  # "timed out" or "exited"
    NOT_RAISED = "not raised"
    # The analysis turns a route into the next two, by the calls that are missing and extra.
    ROUTE = "route"
    NOT_CALLED = "not called"  # the component
    ALSO_CALLED = "also called"  # the component
    # A clean call that was not made. That is no error of its own, and no chance to make one.
    MISSING = "missing"
    # All that can be said where the outputs are not kept, or are of no kind above.
    BROKEN = "broken"  # the criterion, if its name says anything


class Difference(NamedTuple):
    """One change. `item` is the place of its object among the clean output's, or -1."""

    kind: Kind
    before: str = ""
    after: str = ""
    item: int = -1


def name_of(value: Any) -> str:
    """A label or a member as a short text with no secret in it."""
    value = plain(value)
    if isinstance(value, Enum):
        value = value.name
    elif not isinstance(value, str | int | float | None):
        # As it is stored, which takes out the secrets that only their fields' names give away.
        value = decode(encode(value, _LARGEST_NAMED_BYTES))
        value = sorted(value, key=str) if isinstance(value, frozenset) else value
    if isinstance(value, list | tuple):
        value = ", ".join(map(str, value))
    text = " ".join(redacted(str(value)).split())
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…"

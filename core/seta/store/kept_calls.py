"""Calls as a later run can take them: by their inputs, whichever trace or replay made them."""

from dataclasses import dataclass, field
from typing import NamedTuple

# In place of a condition.
CLEAN = -1


class KeptCall(NamedTuple):
    """`sample` and `digest` are the digests of the clean sample and of the output.

    `condition` is that of a stored trace which has the call, and `violated` its verdict there.
    `types` gives the output its classes back, and `delivery` says how plain code got it. Only
    a call that raised has no `output`.
    """

    sample: bytes
    identity: bytes
    component: str
    condition: int | None
    violated: bool
    output: str | None
    digest: bytes
    types: str
    delivery: str | None
    shown: str | None
    seconds: float


@dataclass
class Reads:
    """What code depends on outside memory: `files` with their digests, less those `written` by it.

    `outside` says, as a predicate, what it does that no digest covers.
    """

    files: dict[str, str] = field(default_factory=dict)
    written: list[str] = field(default_factory=list)
    outside: str = ""

    def __or__(self, later: "Reads") -> "Reads":
        written = list(dict.fromkeys([*self.written, *later.written]))
        return Reads(later.files | self.files, written, self.outside or later.outside)


@dataclass(slots=True)
class KeptCalls:
    """`unfit` are components whose results turn out to depend on more than their inputs.

    `reads` is what components and resources were newly seen to read.
    """

    calls: list[KeptCall] = field(default_factory=list)
    values: dict[str, bytes] = field(default_factory=dict)
    unfit: set[str] = field(default_factory=set)
    reads: dict[str, Reads] = field(default_factory=dict)

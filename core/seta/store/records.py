"""What a run holds: as workers hand it to the writer, and as it is read back."""

import json
from dataclasses import dataclass, field
from enum import IntEnum, IntFlag
from functools import cached_property
from typing import Any, NamedTuple

from seta.store.answer_spread import Answer
from seta.store.large_values import Rank
from seta.values.encoding import decode

SCORED = "scored"
# Not the model's fault, and redone on resume.
UNSCORED = "unscored"
RELATION_ERROR = "relation error"
PERTURBATION_ERROR = "perturbation error"
# One of the others, met only in a replayed world.
REPLAY_ERROR = "replay error"
# It has missing or extra calls, and nothing shows which.
UNALIGNED = "unaligned"
OVER_LIMIT = "over limit"
OUT_OF_FRAME = "out of frame"
NO_TWIN = "no twin"
# Judged with an injected fault in it. It is not "scored", so no figure on perturbations has it.
INJECTED = "injected"
# The fault reached no call, or cannot be applied to what the calls gave.
NOT_HIT, UNSUITED = "not hit", "unsuited"
# Nothing went wrong with these: there is no pair to judge.
NOT_A_PAIR = (OUT_OF_FRAME, NO_TWIN, NOT_HIT, UNSUITED)
# How a pair with an injected fault ends.
ENDINGS = TOLERATED, FLAGGED, SILENT = "tolerated", "flagged", "silent"
# The family of such a pair's condition. These conditions come after those of perturbations.
FAULT = "fault"

PENDING, TRACED, SET_ASIDE = "pending", "traced", "set aside"

MOST_CONDITIONS = 10_000
# Omission, commission, coarse value, subtle value, late. Bit n of a mask of classes is the nth.
FAILURE_CLASSES = ("O", "C", "VC", "VS", "L")
# A reference to a value is its JSON if short, else "#" and its digest, or else one of these.
THE_SAMPLE, WITHHELD = "@sample", "@withheld"


class Change(IntFlag):
    """How a component's calls in a pair differ from their twins.

    With none of the first three, their arguments are the same. Format 2 has only the first two.
    """

    BY_PARTS = 1  # Their arguments differ, but only by what other components gave.
    BY_SAMPLE = 2  # Their arguments would differ even if the others gave the same.
    VOLATILE = 4  # Their arguments differ only in fields that differ between any two traces.
    WHOLLY = 8  # It has no relation, and no field of its output is as it was.
    FREE_TEXT = 16  # It has no relation, and a sentence in its output differs.


# Above those flags, for one that has no relation: how many fields of its output differ, up to 7.
FIELDS_SHIFT = 5


def pair_id(sample: Any, condition: Any) -> Any:
    """Like `sample_of` and `condition_of`, for numbers or for arrays of them."""
    return sample * MOST_CONDITIONS + condition


def sample_of(pair: Any) -> Any:
    return pair // MOST_CONDITIONS


def condition_of(pair: Any) -> Any:
    return pair % MOST_CONDITIONS


class Count(IntEnum):
    """The columns of a pair's tally, which has a row for each component.

    "Own" is with every other component hardened, and 0 without replay.
    """

    CALLS = 0  # in either trace
    VIOLATING = 1  # every call that is out of spec, the next three kinds included
    RAISED = 2
    MISSING = 3
    EXTRA = 4
    INHERITED = 5
    OWN = 6
    CLEAN_CALLS = 7
    CLASSES = 8  # a mask of FAILURE_CLASSES
    OWN_CLASSES = 9
    SENSITIVE_TO = 10  # up to format 2, a pair's `sensitive` as a mask over the first 16 it reads
    LABELLED = 11
    RIGHT_CLEAN = 12
    RIGHT_PERTURBED = 13


class Condition(NamedTuple):
    id: int
    perturbation: str
    severity: float  # An int if it is whole.
    family: str
    built_in: bool
    code_digest: str = ""  # Only in formats 1 and 2.
    # Of an injected fault: where, its name without that, and the perturbation that it comes with.
    component: str | None = None
    fault: str | None = None
    under: str | None = None
    # As JSON. Read it with `seta.perturbations.strength_of`.
    strength: str | None = None
    # By a search for limits. These come after all that were asked for, faults included.
    added: bool = False

    @property
    def has_severity(self) -> bool:
        """Recorded samples are filed under one, which says nothing of how bad they are."""
        return self.family != "recorded"


class CallRecord(NamedTuple):
    """`inputs` and `shown` are JSON objects of references, and `error` is [message, traceback].

    A missing call has nothing from `path` to `seconds`, and a clean one only `correct` after them.
    `twin` is the `position` of the same call in the clean trace. A call that raised as its twin
    did has the status "raised", and like one that is "ok" no `failure_class`.
    """

    position: int
    component: int
    path: str | None = None
    inputs: str | None = None
    output: str | None = None
    error: str | None = None
    shown: str | None = None
    seconds: float | None = None
    twin: int | None = None
    status: str = "ok"
    failure_class: str | None = None
    own_class: str | None = None
    first: bool = False
    measures: str | None = None
    correct: bool | None = None
    # In plain code: how many calls began before it, and how many enclose it.
    moment: int | None = None
    depth: int | None = None
    injected: bool | None = None
    # Like `shown`: what each `of=` picked from the output, by the position of its criterion.
    judged: str | None = None
    # In plain code: the frame of a video that it was given, unless other frames equal that one.
    video_frame: int | None = None
    # On a frozen frame: the position of the clean call that it is judged by, in place of `twin`.
    held_against: int | None = None


class Timed(NamedTuple):
    """A clean call of plain code."""

    component: int
    depth: int
    seconds: float


@dataclass(slots=True)
class SampleRecord:
    """`clean_trace` names its trace. A resumed run may add another, if a model is random."""

    sample: int
    status: str
    reason: str = ""
    traceback: str = ""
    digest: str = ""
    label: str = "null"
    meta: str = "{}"
    features: dict[str, float] = field(default_factory=dict)
    steadiness: dict[str, Any] = field(default_factory=dict)
    clean_trace: str = ""
    calls: list[CallRecord] = field(default_factory=list)
    values: dict[str, bytes] = field(default_factory=dict)
    large: dict[str, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # For a wrong clean answer: whether it stays wrong with each set of right outputs put in.
    clean_game: str | None = None
    # By output. They are only counted, and never stored.
    answers: dict[str, Answer] = field(default_factory=dict)


class Retrace(NamedTuple):
    """A clean sample whose second trace disagreed with its first.

    `varied` has each component that differed by itself, with the fields of its output that did.
    """

    sample: int
    varied: dict[str, list[str]]


@dataclass(slots=True)
class PairRecord:
    """`example` holds large values that are stored only while there is room for `cells`."""

    sample: int
    condition: int
    status: str
    reason: str = ""
    traceback: str = ""
    clean_trace: str = ""
    digest: str = ""
    frame: str | None = None
    unchanged: bool = False
    failed: bool = False
    first: int = -1
    turned_wrong: bool | None = None
    changes: bytes | None = None
    # JSON of each [reader, upstream] where what the upstream's relations accept breaks the reader.
    sensitive: str | None = None
    # JSON of each [component, twin, 1 if it is the component's own, *`Difference`].
    differences: str | None = None
    # With an injected fault: one of `ENDINGS`, and the component at which it stopped, or -1.
    ending: str | None = None
    stopped_at: int | None = None
    # With a random component: whether the answer changed in a control without the fault.
    by_chance: bool = False
    tally: bytes = b""
    worst: bytes = b""
    game: str | None = None
    routes: str = "[]"
    seconds: float = 0.0
    replay_calls: int = 0
    replay_seconds: float = 0.0
    calls: list[CallRecord] = field(default_factory=list)
    values: dict[str, bytes] = field(default_factory=dict)
    large: dict[str, bytes] = field(default_factory=dict)
    example: dict[str, bytes] = field(default_factory=dict)
    cells: tuple[int, ...] = ()
    # What was known of the components when it was done, if a worker did it.
    traits: frozenset[tuple[str, str]] | None = None

    @property
    def rank(self) -> Rank:
        return Rank.FAILING if self.failed else Rank.PASSING

    @property
    def id(self) -> int:
        return int(pair_id(self.sample, self.condition))


class StoredPair(NamedTuple):
    status: str
    reason: str
    traceback: str
    clean_trace: str
    digest: str
    frame: str | None
    ending: str | None
    stopped_at: int | None


@dataclass(frozen=True)
class SampleInfo:
    """`status` is "traced", "set aside" (see `reason`) or "pending"."""

    turn: int
    name: str
    weight: float
    status: str
    reason: str
    traceback: str
    digest: str
    label_json: str
    meta_json: str
    features_json: str
    steadiness_json: str

    @cached_property
    def label(self) -> Any:
        return decode(self.label_json.encode())

    @cached_property
    def meta(self) -> dict[str, Any]:
        meta = decode(self.meta_json.encode())
        return meta if isinstance(meta, dict) else {}

    @cached_property
    def features(self) -> dict[str, float]:
        """Brightness, contrast and object size of an image; the length of a text."""
        return dict(json.loads(self.features_json))

    @cached_property
    def steadiness(self) -> dict[str, Any]:
        """With repeats, "noise", "own_noise" and "entropy" by component."""
        return {} if self.steadiness_json == "{}" else dict(json.loads(self.steadiness_json))


@dataclass(frozen=True)
class Unscored:
    pair: int
    status: str
    reason: str
    traceback: str

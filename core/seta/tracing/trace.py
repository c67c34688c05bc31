"""What a trace is made of."""

from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from seta.boxes.detection import items_of
from seta.kinds import kind_of
from seta.pipelines.plan import Component
from seta.values.digest import combine, digest

# A call's item: its position at each level of `for_each`. In plain code, its turn.
Path = tuple[int, ...]


class Value:
    """An object that nobody alters, hashed once."""

    __slots__ = ("_frames", "_items", "digest", "obj")

    def __init__(self, obj: Any, known_digest: bytes | None = None) -> None:
        self.obj = obj
        self.digest = known_digest or digest(obj)
        self._items: list[Value] | None = None
        self._frames: list[Value] | None = None

    @property
    def frames(self) -> list["Value"]:
        """Empty unless it is a video."""
        if self._frames is None:
            self._frames = [Value(frame) for frame in kind_of(self.obj).frames(self.obj)]
        return self._frames

    @property
    def items(self) -> list["Value"]:
        if self._items is None:
            found = items_of(self.obj)
            if len(found) == 1 and found[0] is self.obj:
                return [self]
            self._items = [Value(item) for item in found]
        return self._items

    @staticmethod
    def gathered(parts: list["Value"]) -> "Value":
        return Value([part.obj for part in parts], combine(b"all", *(p.digest for p in parts)))


NOTHING = Value(None)


@dataclass(slots=True, frozen=True)
class Fault:
    """Why a call gave no output. `kind` is "raised", "timed out" or "exited"."""

    kind: str
    message: str
    traceback: str = ""


@dataclass(slots=True, frozen=True)
class Delivery:
    """How a watched part gave its result, so that code can be handed it again in the same way."""

    is_awaited: bool = False
    # "sync" or "async", if the output is the items of a stream.
    stream: str | None = None
    error: BaseException | None = None
    # By parameter, each argument that it altered, before and after.
    altered: dict[str, tuple[Value, Value]] = field(default_factory=dict)
    # Of a method that never returns anything, the attributes that it writes on its object.
    left: Value | None = None
    # Then its output is what it altered and left.
    returns_nothing: bool = False
    # Fields of the output that merely hand on an argument: the parameter, and a field of that.
    passed_on: dict[Any, tuple[str, Any]] = field(default_factory=dict)


@dataclass(slots=True, eq=False)
class Result:
    """What a component did with one set of inputs. `inner` are the watched calls made meanwhile."""

    output: Value
    fault: Fault | None
    seconds: float
    shown: dict[str, Value]
    inner: tuple["Watched", ...] = ()
    delivery: Delivery = Delivery()


NOT_ENDED = Result(NOTHING, Fault("raised", "It had not ended when the main function did"), 0.0, {})


@dataclass(slots=True, eq=False)
class Watched:
    """A call in plain code. `caller` made it, if the main function did not.

    `place` orders calls as the code does, whatever threads and tasks race to do. `signature` is
    the same for equal inputs, and `identity` also counts how many such calls came before.
    """

    component: Component
    caller: "Watched | None"
    place: tuple[int, ...]
    key: Any
    inputs: dict[str, Value]
    signature: bytes
    identity: bytes
    result: Result = NOT_ENDED
    # Of a method, the id of its object, and whether it assigned to an attribute of that.
    owner: int | None = None
    changes_owner: bool = False
    # The call of another trace that a script has taken this one for.
    stands_for: "Call | None" = None

    @property
    def ending(self) -> tuple[float, ...]:
        """Sorts a call after those that it encloses."""
        return (*self.place, float("inf"))


@dataclass(slots=True, eq=False)
class Call:
    """`moved`: its boxes and masks are in the frame of a geometrically perturbed sample."""

    path: Path
    inputs: dict[str, Value]
    result: Result
    moved: bool = False
    watched: Watched | None = None


class Cue(NamedTuple):
    """The code is given `answer`, if any. With `runs`, the part is asked for its own as well.

    With `ends`, the run of the main function ends here rather than make a real call.
    """

    answer: Result | None = None
    runs: bool = True
    ends: bool = False


class Script:
    """What becomes of each watched call in one run of a main function. This one changes nothing."""

    # Whether the results of real calls may be reused later.
    remembers = True
    # Whether the code sees nothing but what its parts really give.
    is_real = False

    def cue(self, call: Watched) -> Cue:
        return Cue()

    def reuses(self, call: Watched) -> bool:
        """Whether an earlier result for the same inputs will do."""
        return True

    def reaches_into(self, call: Watched, remembered: Result) -> bool:
        """Whether it may answer one of the calls that were made for that result."""
        return False


@dataclass(slots=True, eq=False)
class Stage:
    """One component's calls in one trace, and how they compare with the clean trace."""

    calls: dict[Path, Call] = field(default_factory=dict)
    # Path prefixes under which this component gave nothing, because it or an upstream one raised.
    broken: list[Path] = field(default_factory=list)
    # Where each call's item is in the clean trace, if anywhere.
    twins: dict[Path, Path | None] = field(default_factory=dict)
    measures: dict[Path, tuple[float, ...]] = field(default_factory=dict)
    violating: set[Path] = field(default_factory=set)
    extra: set[Path] = field(default_factory=set)
    missing: list[Path] = field(default_factory=list)
    # In plain code, the calls after which other calls follow than in the clean trace, each with
    # the positions of the items that are in spec and yet have that effect.
    steering: dict[Path, set[int]] = field(default_factory=dict)

    @property
    def in_spec(self) -> bool:
        return not (self.violating or self.extra or self.missing)


Trace = dict[str, Stage]


class Fork(NamedTuple):
    """Where replay branches: the state with `component` as it is, and with it hardened."""

    component: Component
    unhardened: Any
    hardened: Any


@dataclass(slots=True, eq=False)
class Subject:
    """A sample, and every call made for it so far. Each repeat has a `Subject` of its own."""

    value: Value
    meta: Value
    label: Any
    seed: bytes
    memo: dict[bytes, Result] = field(default_factory=dict)
    # Copies of the arguments of watched calls, by digest.
    copies: dict[bytes, Value] = field(default_factory=dict)
    # What `correct=` made of each call, and what `correct=` or `truth=` raised.
    rightness: dict[tuple[Any, ...], bool | None] = field(default_factory=dict)
    problems: set[str] = field(default_factory=set)
    # Which item each call of the clean trace was made for, by the part that gave the items.
    lineages: dict[object, Any] = field(default_factory=dict)
    when_answers: dict[tuple[int, bytes], bool | Exception] = field(default_factory=dict)
    # Its calls ask whether a component repeats itself, so no run may answer or keep them.
    is_probe: bool = False


@dataclass(slots=True, eq=False)
class Request:
    """A call that an evaluation waits for. Its result goes into the subject's memo."""

    component: Component
    key: bytes
    inputs: dict[str, Value]
    subject: Subject
    refusal: "Unscored | None" = None
    # Set if the call was made for this request, and not for another with the same inputs.
    served: Result | None = None
    seconds: float = 0.0
    # For a main function: how its watched calls are answered, and those that were really made.
    script: Script | None = None
    parts: "list[Request]" = field(default_factory=list)


class Unscored(BaseException):
    """A pair cannot be judged, through no fault of a component.

    No `Exception`, so that it passes through the `except` clauses of users' plain code.
    """

    def __init__(self, status: str, reason: str, traceback: str = "") -> None:
        super().__init__(reason)
        self.status = status
        self.reason = reason
        self.traceback = traceback


T = TypeVar("T")
# Work that pauses for model calls, so that the calls of many such jobs can share a batch.
Job = Generator[list[Request], None, T]

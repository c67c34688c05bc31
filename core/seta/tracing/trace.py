"""What a trace is made of: values, calls and their results."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from seta.boxes.detection import items_of
from seta.kinds import kind_of
from seta.pipelines.plan import Component
from seta.values.copying import isolated
from seta.values.digest import combine, digest
from seta.values.files import with_files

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
        """The frames of a video, and otherwise none."""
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
    def copy_of(obj: Any) -> "Value":
        """A copy of an object that users' code holds, as it is now."""
        return Value(with_files(isolated(obj)))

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
    # "task" or "future", if the code is handed one of those, which gives the output in the end.
    promise: str | None = None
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
    inner: tuple["Invocation", ...] = ()
    delivery: Delivery = Delivery()
    # Its requests and tokens. None unless a real call of this run gave it.
    used: dict[tuple[str, str, str], int] | None = None
    # A fault was put in the place of what the component gave.
    is_injected: bool = False

    def giving(self, output: Value) -> "Result":
        """This result with another output, which reaches the code in the same way."""
        how = self.delivery
        delivery = Delivery(how.is_awaited, how.stream, how.promise)
        return Result(output, None, self.seconds, self.shown, self.inner, delivery)


NOT_ENDED = Result(NOTHING, Fault("raised", "It had not ended when the main function did"), 0.0, {})


@dataclass(slots=True, eq=False)
class Invocation:
    """A call that is being made, as interventions see it. `result` is what its caller got.

    `place` is its path in a graph. In plain code it orders calls as the code does, whatever threads
    and tasks race to do, and `caller` made the call, if the main function did not. `signature` is
    the same for equal inputs, and `identity` also counts how many such calls came before.
    """

    component: Component
    place: tuple[int, ...]
    inputs: dict[str, Value]
    signature: bytes = b""
    identity: bytes = b""
    # Of a random component: calls with another one of these are drawn independently.
    draw: bytes = b""
    caller: "Invocation | None" = None
    key: Any = None
    # Which objects it was given that are not copied.
    models: bytes = b""
    # The sample that the main function has, which a part may read beside its arguments.
    sample: bytes = b""
    # False if one of its models is new, or has been worked on, in this run of the main function.
    has_known_models: bool = True
    # Otherwise the run of the main function ends here, rather than really make it.
    may_be_made: bool = True
    result: Result = NOT_ENDED
    # The call of another trace that an intervention has taken this one for.
    stands_for: "Call | None" = None
    # Whether it made watched calls itself, and whether the code gave up waiting for it.
    encloses: bool = False
    is_late: bool = False
    # Its own result, if it was hardened before that was known to violate.
    guessed_against: Result | None = None

    @property
    def memo_key(self) -> bytes:
        if not (self.models or self.draw):
            return self.identity
        return combine(self.identity, self.models, self.sample, self.draw)

    @property
    def is_skippable(self) -> bool:
        return self.component.is_pure or (self.has_known_models and self.component.may_skip)

    @property
    def ending(self) -> tuple[float, ...]:
        """Sorts a call after those that it encloses."""
        return (*self.place, float("inf"))


@dataclass(slots=True, eq=False)
class Call:
    """A call in a trace. `watched` is set for a part of plain code.

    `moved`: its boxes and masks are in the frame of a geometrically perturbed sample.
    """

    path: Path
    inputs: dict[str, Value]
    result: Result
    moved: bool = False
    watched: Invocation | None = None

    @property
    def is_injected(self) -> bool:
        return (self.watched or self).result.is_injected


@dataclass(slots=True, eq=False)
class Stage:
    """One component's calls in one trace, and how they compare with the clean trace."""

    calls: dict[Path, Call] = field(default_factory=dict)
    # Path prefixes under which this component gave nothing, because it or an upstream one raised.
    broken: list[Path] = field(default_factory=list)
    # Where each call's item is in the clean trace, if anywhere.
    twins: dict[Path, Path | None] = field(default_factory=dict)
    # In plain code, the earlier clean call that one on a frozen frame is judged by instead.
    held_against: dict[Path, Path] = field(default_factory=dict)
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


@dataclass(slots=True, eq=False)
class Subject:
    """A sample, and every call made for it so far. Each repeat has a `Subject` of its own."""

    value: Value
    meta: Value
    label: Any
    seed: bytes
    memo: dict[bytes, Result] = field(default_factory=dict)
    # By a watched call's arguments: what it first did with them, and that call's identity.
    outlines: dict[bytes, tuple[bytes, bytes]] = field(default_factory=dict)
    # Copies of the arguments of watched calls, by digest.
    copies: dict[bytes, Value] = field(default_factory=dict)
    # What `correct=` made of each call, and what `correct=` or `truth=` raised.
    rightness: dict[tuple[Any, ...], bool | None] = field(default_factory=dict)
    problems: set[str] = field(default_factory=set)
    # Which item each call of the clean trace was made for, by the part that gave the items.
    lineages: dict[object, Any] = field(default_factory=dict)
    when_answers: dict[tuple[int, bytes], bool | Exception] = field(default_factory=dict)
    # Its calls are an experiment, so no run may answer or keep them.
    is_probe: bool = False

    def afresh(self, name: bytes) -> "Subject":
        """The same sample with another seed, and no call made yet."""
        return Subject(self.value, self.meta, self.label, combine(self.seed, name))

    def for_a_probe(self) -> "Subject":
        """The same sample and seed, for calls that may be spoilt on purpose."""
        return Subject(
            self.value, self.meta, self.label, self.seed, copies=self.copies, is_probe=True
        )


@dataclass(slots=True, eq=False)
class Request:
    """A call that an evaluation waits for. Its result goes into the subject's memo."""

    component: Component
    key: bytes
    inputs: dict[str, Value]
    subject: Subject
    # For a main function: what its watched calls pass through, and its random parts' draw.
    interventions: "tuple[Intervention, ...]" = ()
    draw: bytes = b""
    refusal: "Unscored | None" = None
    # Set if the call was made for this request, and not for another with the same inputs.
    served: Result | None = None
    seconds: float = 0.0
    # For a main function, the watched calls that were really made.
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
Proceed = Callable[[Invocation], Job[Result]]
Intervention = Callable[[Invocation, Proceed], Job[Result]]

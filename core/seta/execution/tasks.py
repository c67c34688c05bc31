"""The messages between the process that writes a run and whatever does its work."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from seta.pipelines.traits import Traits
from seta.sample import Sample
from seta.store.kept_calls import KeptCall, KeptCalls
from seta.store.large_values import Rank
from seta.store.reader import decoded
from seta.store.records import PairRecord, Retrace, SampleRecord
from seta.store.usage import Usage
from seta.tracing.trace import Fault


@dataclass(slots=True)
class Earlier:
    """One sample's stored calls by identity, and their values. `fresh` ones are this run's own."""

    calls: dict[bytes, KeptCall]
    values: dict[str, bytes]
    fresh: frozenset[bytes] = frozenset()

    def value(self, reference: str) -> Any:
        data = self.values[reference] if reference.startswith("#") else reference.encode()
        return decoded(data, reference[1:])


class Other(NamedTuple):
    """The sample whose outputs a fault such as "swapped" gives."""

    sample_index: int
    sample: Sample


@dataclass(slots=True)
class Assignment:
    """A sample and the conditions that it still lacks. With none, it is only screened."""

    index: int
    sample: Sample
    conditions: list[int]
    check_steadiness: bool = False
    twins: dict[str, Any] = field(default_factory=dict)
    files: dict[bytes, bytes] = field(default_factory=dict)
    earlier: Earlier | None = None
    other: Other | None = None


@dataclass(slots=True)
class Task:
    """Samples for one worker. `full` are the (condition, component) with no room for examples.

    `reused` are the components whose stored calls come with the assignments, and `unchanged` those
    that need no second trace. A task that is `checking` records nothing but the calls that it had
    to make.
    """

    assignments: list[Assignment]
    allowance: int | None = None
    full: frozenset[tuple[int, int]] = frozenset()
    known_faults: dict[bytes, Fault] = field(default_factory=dict)
    batching: bool = True
    deaths: int = 0
    ranks_with_room: frozenset[Rank] = frozenset(Rank)
    reused: frozenset[str] = frozenset()
    unchanged: frozenset[str] = frozenset()
    checking: bool = False
    # What it may cost.
    money: float = math.inf
    # The levels that a search has added: a condition of the same perturbation, and the severity.
    added: tuple[tuple[int, float], ...] = ()
    traits: Traits = frozenset()


@dataclass(slots=True)
class Found:
    """All the traits that a worker knows of, whenever there is a new one."""

    traits: Traits


@dataclass(slots=True)
class Reach:
    """The components that a sample's clean trace calls."""

    sample: int
    components: frozenset[str]


@dataclass(slots=True)
class CallCount:
    """Work done since the last report of it."""

    calls: int
    model_seconds: float
    reused: dict[str, int] = field(default_factory=dict)
    usage: Usage = field(default_factory=Counter)
    notes: frozenset[str] = frozenset()


@dataclass(slots=True)
class TaskDone:
    """The last event of a task."""

    samples: int
    seconds: float
    budget_spent: bool = False


@dataclass(slots=True)
class Printed:
    text: str


Event = (
    SampleRecord | PairRecord | Retrace | Found | KeptCalls | Reach | CallCount | TaskDone | Printed
)


class Pool(Protocol):
    """Whatever does tasks: this process, worker processes or a cluster."""

    def run(self, tasks: Iterator[Task]) -> Iterator[Event | None]:
        """The tasks' events, and None now and then so that the caller can look for a cancel."""

    def close(self) -> None: ...

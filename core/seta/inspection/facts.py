"""What the child process answers: plain data, with no object of the user's."""

from dataclasses import dataclass

from seta.perturbations.base import Perturbation
from seta.pipelines.graph import Graph
from seta.severity import Strength


@dataclass(frozen=True)
class Choice:
    """A perturbation that a person can pick. `name` is how to ask for it."""

    name: str
    family: str
    description: str
    built_in: bool
    strength: Strength | None = None

    @property
    def title(self) -> str:
        return self.name.rpartition(":")[0] if self.family == "recorded" else self.name

    @classmethod
    def of(cls, one: Perturbation) -> "Choice":
        return cls(one.spec, one.family, one.description, one.built_in, one.strength)


@dataclass(frozen=True)
class Data:
    """`examples` are the ids and encoded values of the first few readable samples.

    `unreadable` has an error for each sample found so, when the first `checked` were tried.
    `fields` has the dotted path and the kind of each field of a record, and `categories` the
    paths of those whose texts name a category.
    """

    count: int
    modality: str
    notes: tuple[str, ...]
    examples: tuple[tuple[str, bytes], ...]
    unreadable: tuple[str, ...] = ()
    checked: int = 0
    fields: tuple[tuple[str, str], ...] = ()
    categories: tuple[str, ...] = ()


@dataclass(frozen=True)
class Matched:
    """A recorded condition, and how many clean samples have a twin in it."""

    choice: Choice
    twins: int
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Outline:
    """A pipeline and its defaults. If `data` is None, `problem` says why."""

    graph: Graph
    own: tuple[Choice, ...]
    severities: tuple[float, ...]
    repeats: int
    has_samples: bool
    calls_a_service: bool
    data: Data | None = None
    problem: str = ""
    # It is a function whose parts are found by running it.
    is_bare: bool = False


@dataclass(frozen=True)
class Found:
    """The parts of a bare function, as settings hold them, and the report on them."""

    parts: tuple[tuple[str, ...], ...]
    report: str


@dataclass(frozen=True)
class Cost:
    """`requests` are to models behind a service. `money` is for those that have a price."""

    calls: float
    seconds: float
    requests: float = 0.0
    tokens: float = 0.0
    money: float = 0.0


@dataclass(frozen=True)
class Trial:
    """Means over a few traces. `rarest` is the part of samples that reach the rarest component."""

    start_seconds: float
    clean: Cost
    pair: Cost
    replay: Cost
    rarest: float
    pairs_timed: int
    # A clause for each use that `money` leaves out.
    unknown_costs: tuple[str, ...] = ()
    # About how many clean traces the checks of a run's first pairs take, which the trial skips.
    check_traces: int = 0


@dataclass(frozen=True)
class Refusal:
    message: str
    detail: str = ""
    # It was to be answered offline, and the user's code was about to connect.
    needs_the_network: bool = False

"""A component as its author declared it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, Protocol

from seta.errors import SetaError
from seta.pipelines.stand_ins import StandIn
from seta.relations.base import Relation, as_relation

Function = Callable[..., Any]
Errors = type[BaseException] | tuple[type[BaseException], ...] | list[type[BaseException]]


@dataclass(frozen=True, eq=False)
class Declaration:
    """`form` is "graph", or for plain code "watched" (a marked part) or "main" (the whole)."""

    name: str
    function: Function
    relations: tuple[Relation, ...]
    form: Literal["graph", "watched", "main"] = "graph"
    for_each: str | None = None
    when: Function | None = None
    key: Function | None = None
    match_iou: float | None = None
    output: bool = False
    retry_on: tuple[type[BaseException], ...] = ()
    retries: int = 3
    batch: int | None = None
    correct: Function | None = None
    truth: Function | None = None
    timeout: float | None = None
    validate: Function | None = None
    abstains: Function | None = None
    deadline: float | None = None
    role: str | None = None
    uses: tuple[str, ...] = ()
    stateful: bool = False
    pure: bool = False
    version: str | float | None = None
    attribute: "Attribute | None" = None
    # Turns an argument into what counts of it, where a framework adds ids that change every time.
    essence: Function | None = None
    stand_in: StandIn | None = None
    # A chat service's: two replies to one request are two draws, and prove no hidden input.
    is_sampled: bool = False
    # By discovery, so that its function is known only at each call.
    is_found: bool = False
    # What does its work, where that is needed to put it into another version.
    found_code: Function | None = None
    stand_in_kind: type[StandIn] = StandIn


@dataclass(frozen=True)
class Replacement:
    """Real code for a component's place. `version` is the new code's.

    `origin` is the pipeline whose resources, glue and parts it reads, if that is another version.
    """

    component: str
    function: Function
    version: str | float | None = None
    origin: Any = None


@dataclass(frozen=True)
class Bare:
    """A function whose parts are yet to be found, with what `seta.discover` was told of them."""

    function: Function
    samples: Sequence[Any] = ()
    relations: Mapping[str, Any] = field(default_factory=dict)
    version: str | float | None = None
    run_tools: bool = False


class Found(Protocol):
    """The parts that were found in a function. Called with a pipeline, it hooks them."""

    @property
    def function(self) -> Function: ...
    @property
    def parts(self) -> tuple[tuple[str, ...], ...]: ...
    def __call__(
        self, pipeline: Any, report: Callable[[str], None]
    ) -> AbstractContextManager[None]: ...


class Attribute(NamedTuple):
    """`owner` may be a resource's name. `submodule` is a path inside a torch module."""

    owner: Any
    name: str
    submodule: str | None = None


def declare(function: Function, name: str | None, relations: Any, **options: Any) -> Declaration:
    """Checks everything that does not depend on the other components."""
    name = name_of(function, name, "component")
    try:
        return Declaration(name, function, _relations(relations), **_checked(options))
    except SetaError as error:
        raise SetaError(f"Component '{name}': {error}") from None


def name_of(function: Function, name: str | None, what: str) -> str:
    name = getattr(function, "__name__", None) if name is None else name
    if not callable(function) or not isinstance(name, str) or name in ("", "<lambda>"):
        raise SetaError(f"A {what} must be a function with a name, not {function!r}. Give name=.")
    return name


def _relations(relations: Any) -> tuple[Relation, ...]:
    if relations is None:
        return ()
    listed = relations if isinstance(relations, list | tuple) else [relations]
    return tuple(as_relation(relation) for relation in listed)


def _checked(options: dict[str, Any]) -> dict[str, Any]:
    def require(name: str, fits: Callable[[Any], bool], what: str) -> None:
        if options.get(name) is not None and not fits(options[name]):
            raise SetaError(f"{name}= must be {what}, not {options[name]!r}.")

    for name in ("retry_on", "uses"):
        given = options.get(name) or ()
        options[name] = tuple(given) if isinstance(given, list | tuple | set) else (given,)
    require("uses", lambda names: all(isinstance(name, str) for name in names), "a list of names")
    require(
        "retry_on",
        lambda errors: all(isinstance(e, type) and issubclass(e, BaseException) for e in errors),
        "exception classes",
    )
    for name in ("when", "key", "correct", "truth", "validate", "abstains"):
        require(name, callable, "a function")
    for name in ("timeout", "deadline"):
        require(name, lambda value: isinstance(value, Real) and float(value) > 0, "seconds above 0")
    for name in ("stateful", "pure"):
        require(name, lambda value: isinstance(value, bool), "True or False")
    require("pure", lambda pure: not (pure and options.get("stateful")), "False if it is stateful")
    require("version", lambda value: isinstance(value, str | int | float), "text or a number")
    require("for_each", lambda value: isinstance(value, str), "the name of one component")
    require("batch", lambda size: isinstance(size, Integral) and int(size) > 0, "1 or more")
    require("retries", lambda count: isinstance(count, Integral) and int(count) >= 0, "0 or more")
    require("match_iou", lambda iou: isinstance(iou, Real) and 0 <= float(iou) <= 1, "from 0 to 1")
    return options

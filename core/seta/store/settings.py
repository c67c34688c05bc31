"""Everything that was asked of a run. With it, the run can be resumed or repeated."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PlainValidator,
    PositiveFloat,
    PositiveInt,
    ValidateAs,
    ValidationError,
    model_validator,
)
from pydantic.dataclasses import dataclass

from seta.errors import SetaError
from seta.formats.validation import first_error
from seta.severity import as_severity

USUAL_LIMIT_RATE = 0.05


def _limit_rate(given: Any) -> Any:
    return (USUAL_LIMIT_RATE if given else None) if isinstance(given, bool) else given


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`pipeline` and `data` are references, or None for objects that were passed in Python.

    No `perturbations`, `severities` or `repeats` means the pipeline's own; a started run has them
    filled in. `data_within` confines what `data` and `recorded` may read. A field's type is its
    check, and its default is what runs that were stored without it get.
    """

    pipeline: str | None = None
    data: str | None = None
    data_within: tuple[str, ...] = ()
    perturbations: tuple[str, ...] = ()
    severities: tuple[Annotated[float, PlainValidator(as_severity)], ...] = ()
    seed: NonNegativeInt = 0
    limit: PositiveInt | None = None
    stratify: bool = True
    repeats: PositiveInt | None = None
    replay: bool = True
    max_calls: PositiveInt | None = None
    timeout: PositiveFloat | None = None
    corruptions: Annotated[str, ValidateAs(Literal["fast", "library"], str)] = "fast"
    qwerty_only: bool = False  # Typos as in format 1, whose runs lack this setting.
    device: str = "cpu"
    workers: PositiveInt = 1
    scheduler: str | None = None
    example_megabytes: NonNegativeFloat = 200
    private: bool = False
    output_megabytes: NonNegativeFloat = 500
    # The path of an earlier run, whose calls stand in for equal ones.
    reuse: str | None = None
    # (component, criterion, threshold), in place of what the pipeline's relations say.
    thresholds: tuple[tuple[str, str, float], ...] = ()
    recorded: tuple[str, ...] = ()  # Each is "NAME=PATH" or "NAME@FIELD=PATH".
    clips: str | None = None
    concurrency: PositiveInt = 1
    until_settled: bool = False
    # The failure rate whose limits are searched for. True stands for the usual one.
    find_limits: Annotated[
        Annotated[float, Field(gt=0, lt=1)] | None, BeforeValidator(_limit_rate)
    ] = None
    # The names of the pipeline's fixes, or of cleaners, that are in place.
    fixes: tuple[str, ...] = ()
    # Of a bare function, the parts that were found; None until it has been run to find them.
    parts: tuple[tuple[str, ...], ...] | None = None
    # Each is "NAME" or "NAME=RESULT", of a tool or a function that must not really run.
    stubs: tuple[str, ...] = ()
    # (model, price of a million input tokens, price of a million output tokens)
    prices: tuple[tuple[str, NonNegativeFloat, NonNegativeFloat], ...] = ()
    max_cost: PositiveFloat | None = None
    inject: tuple[str, ...] = ()  # Such as "empty@retrieve", or "all".

    @model_validator(mode="wrap")
    @classmethod
    def _checked(cls, given: Any, check: Callable[[Any], Self]) -> Self:
        try:
            return check(given)
        except ValidationError as error:
            keys, cause = first_error(error)
            raise SetaError(f"{keys[0]} {cause}") from None

    @property
    def has_budget(self) -> bool:
        return bool(self.max_calls or self.max_cost)

    @property
    def sources(self) -> list[str]:
        """The paths that samples are read from."""
        recorded = (written.partition("=")[2] for written in self.recorded)
        return [*([] if self.data is None else [self.data]), *recorded]

    @property
    def backend(self) -> str:
        """Which code stands behind the names of the built-in perturbations."""
        return f"{self.corruptions}+qwerty" if self.qwerty_only else self.corruptions

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(**{"qwerty_only": True, **stored})

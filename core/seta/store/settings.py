"""Everything that was asked of a run. With it, the run can be resumed or repeated."""

from dataclasses import asdict, dataclass, fields
from numbers import Integral, Real
from typing import Any, Self

from seta.errors import SetaError

CORRUPTIONS = ("fast", "library")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`pipeline` and `data` are references, or None for objects that were passed in Python.

    No `perturbations`, `severities` or `repeats` means the pipeline's own; a started run has them
    filled in. `data_within` confines what `data` may read.
    """

    pipeline: str | None = None
    data: str | None = None
    data_within: tuple[str, ...] = ()
    perturbations: tuple[str, ...] = ()
    severities: tuple[int, ...] = ()
    seed: int = 0
    limit: int | None = None
    stratify: bool = True
    repeats: int | None = None
    replay: bool = True
    max_calls: int | None = None
    timeout: float | None = None
    corruptions: str = "fast"
    device: str = "cpu"
    workers: int = 1
    scheduler: str | None = None
    example_megabytes: float = 200
    private: bool = False

    def __post_init__(self) -> None:
        least = {"seed": 0, "limit": 1, "repeats": 1, "max_calls": 1, "workers": 1}
        for name, lowest in least.items():
            value = getattr(self, name)
            if value is None and name not in ("seed", "workers"):
                continue
            if not isinstance(value, Integral) or int(value) < lowest:
                raise SetaError(f"{name} must be a whole number from {lowest} up, not {value!r}.")
            object.__setattr__(self, name, int(value))
        if self.timeout is not None and not (isinstance(self.timeout, Real) and self.timeout > 0):
            raise SetaError(f"timeout must be seconds above 0, not {self.timeout!r}.")
        if not (isinstance(self.example_megabytes, Real) and self.example_megabytes >= 0):
            raise SetaError(f"example_megabytes must be 0 or more, not {self.example_megabytes!r}.")
        if self.corruptions not in CORRUPTIONS:
            raise SetaError(f"corruptions must be 'fast' or 'library', not {self.corruptions!r}.")

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        names = {field.name for field in fields(cls)}
        known: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in stored.items()
            if name in names
        }
        return cls(**known)

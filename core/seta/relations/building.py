"""What the built-in relations share: `of=`, `name=`, and who is at fault for a bad output."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from seta.errors import SetaError
from seta.geometry.points import Keypoints
from seta.geometry.rewriting import Geometry
from seta.relations.base import Criterion, Relation, function_name
from seta.relations.paths import Ambiguous, Of, Unreadable, pick

T = TypeVar("T")


def arguments(threshold: str | None = None, /, **others: Any) -> str:
    """As they are written, for a criterion's `code`. Those that are None are left out."""
    written = [f"{threshold}={{}}"] if threshold else []
    for name, value in others.items():
        if value is not None:
            source = function_name(value) or "..." if callable(value) else repr(value)
            written.append(f"{name}={'...' if value is ... else source}")
    return ", ".join(written)


def build(
    constructor: str,
    criteria: Sequence[Criterion],
    read: Callable[[Any], T | None],
    compare: Callable[[T, T], Sequence[float]],
    of: Of,
    name: str | None,
    geometry: Geometry | None = None,
    keypoints: Keypoints | None = None,
    *,
    asks_a_model: bool = False,
    check_clean: Callable[[T], None] | None = None,
) -> Relation:
    """A relation that reads both outputs and compares what it read.

    An unreadable clean output is the user's mistake and raises. An unreadable perturbed one is the
    component's failure and measures NaN. If `compare` itself `asks_a_model`, its errors are not
    the component's, and raise. `check_clean` refuses what only a perturbed output may be.
    """
    if not (of is None or isinstance(of, str | int) or callable(of)):
        raise SetaError(f"relations.{constructor}(of=) takes a field's name or a function.")
    if not (name is None or (isinstance(name, str) and name.strip())):
        raise SetaError(f"relations.{constructor}(name=) takes some text, not {name!r:.60}.")
    unusable = (math.nan,) * len(criteria)

    def measure(clean: Any, perturbed: Any, inputs: Mapping[str, Any]) -> Sequence[float]:
        try:
            before = read(pick(clean, of))
            if check_clean and before is not None:
                check_clean(before)
        except Exception as error:
            explained = isinstance(error, Unreadable | SetaError)
            reason = str(error) if explained else f"{type(error).__name__}: {error}"
            raise SetaError(
                f"relations.{constructor}() cannot read the clean output "
                f"({type(clean).__name__}). {reason}"
            ) from error
        try:
            after = read(pick(perturbed, of))
            if before is None and after is None:
                return [float(criterion.at_least) for criterion in criteria]
            if before is None or after is None:
                return unusable
            if not asks_a_model:
                return compare(before, after)
        except (MemoryError, Ambiguous):
            raise
        except Exception:
            return unusable
        return compare(before, after)

    part = None
    if (geometry or keypoints) and of is not None:
        same = constructor, criteria, read, compare, None, name, geometry, keypoints
        on_part = build(*same, check_clean=check_clean)
        part = partial(pick, of=of), on_part
    shared = f", {arguments(of=of, name=name)}".rstrip(", ")
    criteria = [
        replace(
            c, code=c.code and f"relations.{constructor}({c.code}{shared})", relation=constructor
        )
        for c in criteria
    ]
    prefix = name or (function_name(of) if callable(of) else of)
    if name and len(criteria) == 1:
        criteria = [replace(criteria[0], name=name)]
    elif prefix is not None and (prefix, constructor) != ("label", "same_label"):
        criteria = [replace(c, name=f"{prefix}: {c.name}") for c in criteria]
    return Relation(
        tuple(criteria),
        measure,
        geometry=geometry,
        users_code=callable(of),
        part=part,
        keypoints=keypoints,
        of=of,
    )

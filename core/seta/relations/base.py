"""What every relation is: measures of (clean, perturbed), each held against a threshold."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from seta.errors import SetaError
from seta.geometry.points import Keypoints
from seta.geometry.rewriting import Geometry as Geometry
from seta.relations.paths import Of
from seta.usercode.introspection import signature_of
from seta.usercode.tensors import untensored

WITH_BOXES, WITH_MASKS = ("boxes", "both"), ("masks", "both")


@dataclass(frozen=True)
class Criterion:
    """One named measure and its threshold. A yes-or-no one measures 1 or 0 and needs 1."""

    name: str
    threshold: float = 1.0
    at_least: bool = True
    measured: bool = False
    # How its relation is written, with {} for the threshold.
    code: str = field(default="", compare=False)
    # The built-in relation that it belongs to, such as "top_k". Formats 1 and 2 do not say.
    relation: str = field(default="", compare=False)

    def holds(self, value: float) -> bool:
        """NaN, the measure of an output that could not be compared, never holds."""
        return value >= self.threshold if self.at_least else value <= self.threshold

    def describe(self, value: float) -> str:
        """As a person reads it: "IoU 0.71, needs at least 0.9"."""
        if value != value:
            return f"{self.name}: an output is None, or cannot be compared"
        if not self.measured:
            return f"{self.name}: {'yes' if self.holds(value) else 'no'}"
        if math.isinf(value) and self.holds(value):
            return f"{self.name}: the outputs are the same"
        if math.isinf(value):
            return f"{self.name}: the outputs are too far apart to measure"
        digits = 3
        # A value that only just fails must not read the same as its threshold.
        while digits < 17 and self.holds(float(f"{value:.{digits}g}")) != self.holds(value):
            digits += 1
        bound = "at least" if self.at_least else "at most"
        return f"{self.name} {value:.{digits}g}, needs {bound} {self.threshold:g}"


# A call's criteria, each with what it measured.
Checks = Sequence[tuple[Criterion, float]]


@dataclass(frozen=True)
class Relation:
    """Compares a component's clean output with its perturbed one.

    `measure(clean, perturbed, inputs)` gives one value for each criterion. `inputs` holds the
    perturbed call's arguments that `reads` names.
    """

    criteria: tuple[Criterion, ...]
    measure: Callable[[Any, Any, Mapping[str, Any]], Sequence[float]]
    reads: tuple[str, ...] = ()
    geometry: Geometry | None = None
    # Users' code gets copies, since it may alter its arguments.
    users_code: bool = False
    # The IoU from which it takes two boxes for one object, so that calls can align alike.
    match_iou: float | None = None
    # With `of=`: what picks the boxes or masks, which can be mapped only once they are picked, and
    # the same relation on what it picks.
    part: "tuple[Callable[[Any], Any], Relation] | None" = None
    keypoints: Keypoints | None = None
    # What it picks from an output to compare. None is all of it.
    of: Of = field(default=None, compare=False)
    # It compares ids, which mean something only across all frames of a clip.
    over_time: bool = False
    # Each question to it counts as a call, and none is put about equal outputs.
    is_paid: bool = False
    retry_on: tuple[type[BaseException], ...] = ()

    def __call__(self, clean: Any, perturbed: Any, **inputs: Any) -> bool:
        values = self.measure(clean, perturbed, inputs)
        return all(c.holds(v) for c, v in zip(self.criteria, values, strict=True))


def checked(what: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """A threshold as a float. `what` reads like "box_iou(at_least=)"."""
    number = isinstance(value, Real) and not isinstance(value, bool)
    if number and math.isfinite(value) and low <= value <= high:
        return float(value)
    if high < math.inf:
        needed = f"a number from {low:g} to {high:g}"
    else:
        needed = f"a number, {low:g} or more" if low > -math.inf else "a finite number"
    raise SetaError(f"relations.{what} must be {needed}, not {value!r:.60}.")


def function_name(function: Any) -> str | None:
    """None for a lambda. A partial has the name of what it wraps."""
    function = getattr(function, "func", function)
    name = getattr(function, "__name__", type(function).__name__)
    return None if name == "<lambda>" else name


def _inputs_read(function: Any) -> tuple[str, ...]:
    if not callable(function):
        raise SetaError(
            f"A relation is a function of (clean, perturbed), not {function!r:.60}. "
            "seta.relations has ready-made ones, such as relations.equal()."
        )
    try:
        signature = signature_of(function)
    except (TypeError, ValueError):  # Some compiled functions have none.
        return ()
    try:
        given = signature.bind_partial(None, None).arguments
    except TypeError:
        raise SetaError(
            f"The relation {function_name(function) or 'lambda'}{signature} must take "
            "(clean, perturbed) as its first two parameters."
        ) from None
    return tuple(
        name
        for name, parameter in signature.parameters.items()
        if name not in given
        and parameter.default is parameter.empty
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    )


def _users_relation(function: Callable[..., Any], criterion: Criterion) -> Relation:
    reads = _inputs_read(function)

    def measure(clean: Any, perturbed: Any, inputs: Mapping[str, Any]) -> tuple[float]:
        if absent := [name for name in reads if name not in inputs]:
            raise SetaError(f"The relation '{criterion.name}' needs the input '{absent[0]}'.")
        result = untensored(function(clean, perturbed, **{name: inputs[name] for name in reads}))
        if isinstance(result, np.ndarray | np.generic) and result.size == 1:
            result = result.item()
        if criterion.measured and isinstance(result, Real):
            return (float(result),)
        if isinstance(result, int) and result in (0, 1):
            return (float(result),)
        needed = "one number"
        if not criterion.measured:
            needed = "True or False; relations.custom() holds a number against a threshold"
        raise SetaError(
            f"The relation '{criterion.name}' returned {result!r:.60}. It must return {needed}."
        )

    return Relation((criterion,), measure, reads, users_code=True)


def custom(
    measure: Callable[..., Any],
    *,
    at_least: float | None = None,
    at_most: float | None = None,
    name: str | None = None,
) -> Relation:
    """Holds a measure of your own against a threshold, so that triage shows how far off it was.

    Args:
        measure: From `(clean, perturbed)` to a number. Further parameters without defaults name
            inputs of the call, and get the perturbed call's.
        at_least: The lowest number that passes.
        at_most: The highest number that passes.
        name: By default, the function's name.

    Raises:
        SetaError: Not exactly one threshold is given, or `measure` does not take two outputs.

    Example:
        >>> relations.custom(lambda clean, perturbed: len(clean) - len(perturbed), at_most=1)
    """
    if (at_least is None) == (at_most is None):
        raise SetaError("relations.custom() needs exactly one of at_least= and at_most=.")
    if at_most is None:
        threshold = checked("custom(at_least=)", at_least)
    else:
        threshold = checked("custom(at_most=)", at_most)
    bound, named = "at_least" if at_most is None else "at_most", f", name={name!r}" * bool(name)
    code = f"relations.custom({function_name(measure) or '...'}, {bound}={{}}{named})"
    name = name or function_name(measure) or "custom"
    return _users_relation(measure, Criterion(name, threshold, at_most is None, True, code))


def judge(
    ask: Callable[..., Any],
    *,
    at_least: float | None = None,
    at_most: float | None = None,
    retry_on: type[BaseException] | Sequence[type[BaseException]] = (),
    name: str | None = None,
) -> Relation:
    """A relation that costs money or time, such as a language model that compares two answers.

    It is asked once for each distinct pair of outputs, and equal outputs pass unasked. Each
    question counts against `max_calls`, and overlaps with others under `concurrency`.

    Args:
        ask: A function of (clean, perturbed) that returns True or False, or with a threshold a
            number. Further parameters name inputs of the call, or resources.
        at_least: The lowest number that passes.
        at_most: The highest number that passes.
        retry_on: Errors to retry, beside HTTP 429 and those of the component's `retry_on`.
        name: By default, the function's name.

    Raises:
        SetaError: Both thresholds are given, or `retry_on` is no exception class.

    Example:
        >>> relations.judge(same_verdict, retry_on=openai.APIConnectionError)
    """
    errors = tuple(retry_on) if isinstance(retry_on, list | tuple) else (retry_on,)
    if not all(isinstance(one, type) and issubclass(one, BaseException) for one in errors):
        raise SetaError(f"relations.judge(retry_on=) must be exception classes, not {retry_on!r}.")
    if at_least is None and at_most is None:
        relation = _users_relation(ask, Criterion(name or function_name(ask) or "judge"))
    else:
        relation = custom(ask, at_least=at_least, at_most=at_most, name=name)
        [one] = relation.criteria
        code = one.code.replace("relations.custom(", "relations.judge(")
        relation = replace(relation, criteria=(replace(one, code=code),))
    return replace(relation, is_paid=True, retry_on=errors)


def as_relation(thing: Any) -> Relation:
    """A Relation as it is, or a function `(clean, perturbed) -> bool` as one."""
    if isinstance(thing, Relation):
        return thing
    if inspect.isfunction(thing) and (thing.__module__ or "").startswith("seta.relations."):
        name = thing.__name__
        raise SetaError(f"relations.{name} makes a relation when called: write relations.{name}().")
    return _users_relation(thing, Criterion(function_name(thing) or "custom"))

"""The faults that can be injected, and how to ask for one."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from seta.errors import SetaError
from seta.perturbations.base import Perturbation


class BuiltInFault(NamedTuple):
    """With `hits_items`, its severity is a share of each output, and otherwise of the calls."""

    description: str
    hits_items: bool = False
    needs_another_sample: bool = False


FAULTS = {
    "raises": BuiltInFault("It raises a TimeoutError."),
    "empty": BuiltInFault("It gives an empty list, text or array, or a black image."),
    "drops_items": BuiltInFault("Some of its items are missing.", hits_items=True),
    "adds_items": BuiltInFault("Items of another sample are among its own.", True, True),
    "swapped": BuiltInFault("It gives another sample's output.", needs_another_sample=True),
    "stale": BuiltInFault("It gives its previous result.", needs_another_sample=True),
    "cut_short": BuiltInFault("Its text, list or stream ends halfway."),
}


@dataclass(frozen=True)
class FaultSpec:
    """A fault as it was asked for, before it is checked against a pipeline."""

    component: str
    effect: Any
    severity: float | None = None
    under: Any = None


def fault(
    component: str, effect: Any, *, severity: float | None = None, under: Any = None
) -> FaultSpec:
    """A fault for `inject=` that a name such as "empty@retrieve" cannot express.

    Args:
        component: Its name. Add a dotted path for one field of its output: "generate.text".
        effect: An error to raise, as a class or an instance; a function `(output, severity, rng)`
            that gives the faulty output; or the name of a fault or a perturbation.
        severity: Its only severity, above 0 and up to 5.
        under: A perturbation of the sample to combine it with.

    Raises:
        SetaError: The component is not given by name, or the effect is none of those.

    Example:
        >>> seta.run(pipeline, inject=[seta.fault("detector", ConnectionError("refused"))])
    """
    if not isinstance(component, str):
        raise SetaError(
            f"seta.fault needs a component's name first, not {component!r:.60}: "
            'seta.fault("search", ConnectionError).'
        )
    if not (isinstance(effect, str | Exception | Perturbation) or callable(effect)):
        raise SetaError(
            f"The fault at '{component}' must be an error, a name or a function "
            f"(output, severity, rng), not {effect!r:.60}."
        )
    return FaultSpec(component, effect, severity, under)

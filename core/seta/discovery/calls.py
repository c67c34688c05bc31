"""A call of a library's model, in the form in which it passes a component's boundary."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from seta.pipelines.component import Function


def _raise(error: Exception) -> NoReturn:
    raise error


@dataclass(frozen=True)
class ModelCall:
    """One call that a hook has met.

    `model` is the object that its owner knows, if there is one; `label` is the library's name.
    `hand_back` turns what the component gave into what the library's caller expects, and `recover`
    does so with its error.
    """

    function: Function
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    model: Any = None
    label: str = ""
    prompt: str = ""
    hand_back: Callable[[Any], Any] = lambda result: result
    recover: Callable[[Exception], Any] = _raise

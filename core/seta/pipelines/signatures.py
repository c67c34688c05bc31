"""What can be told about a user's function without calling it."""

import inspect
from typing import Any

from seta.errors import SetaError
from seta.usercode.introspection import signature_of

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def parameters(who: str, function: Any) -> list[tuple[str, bool]]:
    """Each named parameter, and whether it is required."""
    try:
        declared = signature_of(function).parameters.values()
    except (TypeError, ValueError):
        raise SetaError(f"{who} has no readable parameters. Wrap it in a function.") from None
    return [(p.name, p.default is p.empty) for p in declared if p.kind not in _VARIADIC]


def first_line(function: Any) -> str:
    text = inspect.getdoc(function) if inspect.isroutine(function) else None
    return text.splitlines()[0] if text else ""

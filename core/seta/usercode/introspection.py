"""Looking into users' functions, whose annotations may name what only type checkers import."""

import dis
import functools
import inspect
import itertools
import sys
from types import CodeType
from typing import Any


def signature_of(function: Any) -> inspect.Signature:
    """Since Python 3.14, a signature evaluates annotations, whose names may not exist."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


def quote_annotations(function: Any) -> None:
    """Makes text of annotations that cannot be evaluated, for code that insists on them."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format, get_annotations

        try:
            get_annotations(function)
        except NameError:
            function.__annotations__ = get_annotations(function, format=Format.STRING)


def never_returns_a_value(function: Any) -> bool:
    """By its code, since a function that gave None once may give something the next time."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return isinstance(code, CodeType) and _returns_only_none(code)


@functools.lru_cache(maxsize=256)
def _returns_only_none(code: CodeType) -> bool:
    if code.co_flags & (inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR):
        return False
    for before, step in itertools.pairwise(dis.get_instructions(code)):
        # Python 3.12 and 3.13 return a constant in one step.
        if step.opname == "RETURN_CONST" and step.argval is not None:
            return False
        follows_none = before.opname == "LOAD_CONST" and before.argval is None
        if step.opname == "RETURN_VALUE" and (step.is_jump_target or not follows_none):
            return False
    return True

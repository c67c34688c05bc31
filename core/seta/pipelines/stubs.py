"""Stubs: functions that must never really run, such as one that sends an email.

A framework keeps a tool's function from the moment that it is registered, and no call through that
reference passes a watched attribute. So a stub takes the place of the function's own code.
"""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from types import FunctionType, MethodType
from typing import Any

from seta.errors import SetaError, suggest
from seta.usercode.introspection import signature_of
from seta.values.copying import isolated

# Where the tools of LangChain, LlamaIndex, DSPy and pydantic-ai keep their functions.
_HOLDERS = ("func", "coroutine", "_real_fn", "function")


@dataclass(frozen=True)
class Stub:
    """Each function comes with the object that it is a method of, if only that one's is stubbed."""

    functions: tuple[tuple[FunctionType, Any], ...]
    returns: Any
    # Its first parameter is `self` or `cls`, which `returns` does not take.
    is_method: bool


def stub_of(owner: Any, attribute: str, returns: Any) -> Stub:
    if isinstance(owner, str) or not isinstance(attribute, str):
        raise SetaError('stub needs a module, class or object, and a name: stub(mail, "send").')
    if not hasattr(owner, attribute):
        raise SetaError(f"There is no '{attribute}' to stub. {suggest(attribute, dir(owner))}")
    if not (functions := functions_of(getattr(owner, attribute))):
        raise SetaError(
            f"'{attribute}' is not written in Python, so it cannot be stubbed. Stub a function of "
            "your own that calls it."
        )
    is_of_class = isinstance(owner, type) and inspect.isfunction(
        inspect.getattr_static(owner, attribute)
    )
    return Stub(functions, returns, is_of_class or functions[0][1] is not None)


def functions_of(target: Any) -> tuple[tuple[FunctionType, Any], ...]:
    """The code that does the work of a function, a method, a tool or a callable object."""
    held = [one for name in _HOLDERS if callable(one := getattr(target, name, None))]
    if held and not inspect.isroutine(target):
        return tuple(found for one in held for found in functions_of(one))
    if not inspect.isroutine(target) and not hasattr(target, "__wrapped__"):
        methods = (getattr(target, name, None) for name in ("_run", "__call__"))
        target = next(filter(None, methods), None)
    only = target.__self__ if isinstance(target, MethodType) else None
    function = inspect.unwrap(getattr(target, "__func__", target))
    return ((function, only),) if isinstance(function, FunctionType) else ()


def is_stubbed(target: Any, stubs: Iterable[Stub]) -> bool:
    functions, known = functions_of(target), [one for stub in stubs for one in stub.functions]
    return bool(functions) and all(
        any(function is one and (only is None or only is owner) for one, only in known)
        for function, owner in functions
    )


@contextmanager
def stubbed(stubs: Iterable[Stub]) -> Iterator[None]:
    with ExitStack() as stack:
        for stub in stubs:
            for function, only in stub.functions:
                stack.enter_context(diverted(function, _answering(function, only, stub)))
        yield


def _answering(function: FunctionType, only: Any, stub: Stub) -> Callable[..., Any]:
    real = copy_of(function)

    def answer(*args: Any, **kwargs: Any) -> Any:
        if only is not None and args[0] is not only:
            return real(*args, **kwargs)
        if callable(stub.returns):
            return stub.returns(*args[stub.is_method :], **kwargs)
        return isolated(stub.returns)

    return answer


def copy_of(function: FunctionType) -> FunctionType:
    """One that keeps the code while the function is diverted."""
    parts = function.__name__, function.__defaults__, function.__closure__
    real = FunctionType(function.__code__, function.__globals__, *parts)
    real.__kwdefaults__, vars(real)["__signature__"] = (
        function.__kwdefaults__,
        signature_of(function),
    )
    return real


@contextmanager
def diverted(function: FunctionType, answer: Callable[..., Any]) -> Iterator[None]:
    """Has `answer` take each call of the function, by whichever reference it is made."""
    code, defaults, own = function.__code__, function.__kwdefaults__, dict(vars(function))

    async def answer_later(*args: Any, **kwargs: Any) -> Any:
        result = answer(*args, **kwargs)
        return await result if inspect.isawaitable(result) else result

    is_async = inspect.iscoroutinefunction(function)
    vars(function)["__signature__"] = signature_of(function)
    function.__code__ = _forwarding(len(code.co_freevars), is_async)
    function.__kwdefaults__ = {"_stub": answer_later if is_async else answer}
    try:
        yield
    finally:
        function.__code__, function.__kwdefaults__ = code, defaults
        if "__signature__" not in own:
            del vars(function)["__signature__"]


def _forwarding(free_variables: int, is_async: bool) -> Any:
    """Code that calls its `_stub`. It must have as many free variables as the code it replaces."""
    cells = ", ".join(f"cell{number}" for number in range(free_variables))
    source = (
        f"def outer({cells}):\n"
        f"    {'async ' * is_async}def stub(*args, _stub, **kwargs):\n"
        f"        {f'nonlocal {cells}' if cells else 'pass'}\n"
        f"        return {'await ' * is_async}_stub(*args, **kwargs)\n"
        f"    return stub\n"
    )
    namespace: dict[str, Any] = {}
    exec(source, namespace)
    return namespace["outer"](*[None] * free_variables).__code__

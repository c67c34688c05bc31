"""Handing a result to plain code as its part would have: returned, raised, awaited or streamed."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from seta.execution.plain.arguments import Arguments
from seta.tracing.trace import Delivery, Result
from seta.values.alteration import alter_like
from seta.values.copying import isolated
from seta.values.files import File
from seta.values.streams import AsyncStream, Stream


def in_its_form(give: Callable[[], Any], delivery: Delivery) -> Any:
    """What `give` returns or raises, for code that may await it. `give` may be async itself."""

    async def later() -> Any:
        return await give() if inspect.iscoroutinefunction(give) else give()

    if delivery.is_awaited:
        return asyncio.ensure_future(later()) if delivery.promise else later()
    if delivery.stream == "async":
        return _items_of(later())
    if not delivery.promise:
        return give()
    future: Future[Any] = Future()
    try:
        future.set_result(give())
    except Exception as error:
        future.set_exception(error)
    return future


def as_given(value: Any, delivery: Delivery) -> Any:
    """The value of a call that has ended, or its error."""
    if delivery.stream and isinstance(delivery.error, Exception):
        # A stream raises where it is read, which may be inside another `try` than the call.
        value = _raising(delivery.error)
    elif delivery.error:
        raise delivery.error
    if delivery.stream is None:
        return value
    return Stream(value) if delivery.stream == "sync" else AsyncStream(value)


def in_its_place(result: Result, arguments: Arguments, own: Result | None) -> Any:
    """Does to the code's objects what `result` did, in place of what the call itself did."""
    delivery = result.delivery
    for name, (before, after) in own.delivery.altered.items() if own else ():
        _alter(arguments.live[name], after.obj, before.obj)
    for name, (before, after) in delivery.altered.items():
        if name in arguments.live:
            _alter(arguments.live[name], before.obj, after.obj)
    if delivery.left:
        vars(arguments.owner).update(isolated(delivery.left.obj))
    if delivery.error:
        delivery.error.__traceback__ = None
        return as_given(None, delivery)
    return None if delivery.returns_nothing else as_given(isolated(result.output.obj), delivery)


async def too_late() -> None:
    """What code sees of a call that it gives up waiting for, without the wait."""
    raise TimeoutError


def _alter(argument: Any, before: Any, after: Any) -> None:
    if isinstance(after, File):
        Path(argument).write_bytes(after.content)
    elif not isinstance(before, File):
        alter_like(argument, before, after)


def _raising(error: Exception) -> Iterator[Any]:
    yield from ()
    raise error


async def _items_of(pending: Any) -> AsyncIterator[Any]:
    async for item in await pending:
        yield item

"""The one event loop of a worker, on which every coroutine of the user's runs."""

import asyncio
import inspect
import threading
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any

from seta.values.copying import read_out
from seta.values.streams import is_async_stream

_CLOSING_SECONDS = 5
_left_open: list[asyncio.AbstractEventLoop] = []


class EventLoop:
    """An event loop on its own thread, since a notebook's main thread has one running already."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._starting = threading.Lock()
        self._open: list[AsyncGenerator[Any, Any]] = []

    def finished(self, result: Any) -> Any:
        """What a call gives in the end: a coroutine's result, a stream's items."""
        if inspect.isawaitable(result) or is_async_stream(result):
            result = self._wait(_drained(result))
        return read_out(result)

    def opened(self, resource: Any) -> Any:
        """The loaded resource. An async generator yields it, and goes on when the worker ends."""
        if inspect.isasyncgen(resource):
            self._open.append(resource)
            return self._wait(anext(resource))
        return self._wait(resource) if inspect.iscoroutine(resource) else resource

    def leave_open(self) -> None:
        """For the next one to go on with, since a client's connections work on one loop only."""
        _left_open.extend(filter(None, [self._loop]))
        self._loop = None

    def close(self) -> None:
        """Ends its resources and tasks. A loop that some call still blocks is not used again."""
        loop, opened, self._open = self._loop, self._open, []
        if loop is None:
            return
        for resource in reversed(opened):
            with suppress(Exception):
                self._wait(asyncio.wait_for(anext(resource, None), _CLOSING_SECONDS))
        try:
            asyncio.run_coroutine_threadsafe(_cancel_the_rest(), loop).result(_CLOSING_SECONDS)
            self.leave_open()
        except TimeoutError:
            loop.call_soon_threadsafe(loop.stop)
            self._loop = None

    def _wait(self, awaitable: Any) -> Any:
        with self._starting:
            if self._loop is None and _left_open:
                self._loop = _left_open.pop()
            elif self._loop is None:
                self._loop = asyncio.new_event_loop()
                serving = {"target": _serve, "args": (self._loop,), "name": "seta-event-loop"}
                threading.Thread(daemon=True, **serving).start()  # type: ignore[arg-type]
        future = asyncio.run_coroutine_threadsafe(_outcome(awaitable), self._loop)
        try:
            value, error = future.result()
        finally:
            future.cancel()  # After a time limit or Ctrl-C.
        if error:
            raise error
        return value


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    # The runner cancels whatever tasks are left, and closes the loop.
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.get_loop().run_forever()


async def _cancel_the_rest() -> None:
    others = asyncio.all_tasks() - {asyncio.current_task()}
    for task in others:
        task.cancel()
    await asyncio.gather(*others, return_exceptions=True)


async def _outcome(awaitable: Any) -> tuple[Any, BaseException | None]:
    try:
        return await awaitable, None
    except BaseException as error:  # SystemExit would end the loop itself.
        return None, error


async def _drained(result: Any) -> Any:
    if inspect.isawaitable(result):
        result = await result
    return [item async for item in result] if is_async_stream(result) else result

"""Results that can be read only once, and stand-ins that hand out their items again."""

import io
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Iterable, Iterator, Sized
from typing import Any, Self

from seta.usercode.fields import fields_of
from seta.values.digest import digest


def is_stream(value: Any) -> bool:
    """A generator or the like, which has done none of its work yet. An open file is a value."""
    if isinstance(value, Iterator):
        return not isinstance(value, io.IOBase)
    return (
        isinstance(value, Iterable) and not isinstance(value, Awaitable) and _holds_no_items(value)
    )


def is_async_stream(value: Any) -> bool:
    is_iterable = isinstance(value, AsyncIterable) and not isinstance(value, Iterator)
    return isinstance(value, AsyncIterator) or (is_iterable and _holds_no_items(value))


def _holds_no_items(iterable: Any) -> bool:
    """It has no length, and holds what cannot be looked into, as a generator or a socket."""
    is_container = isinstance(iterable, Sized) or fields_of(iterable) is not None
    return not is_container and digest(iterable) != digest(iterable)


class Stream:
    """May also be closed or used in `with`, as the streams of HTTP clients are."""

    def __init__(self, items: Iterable[Any]) -> None:
        self._items = iter(items)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return next(self._items)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._items = iter(())


class AsyncStream:
    def __init__(self, items: Iterable[Any]) -> None:
        self._items = iter(items)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        try:
            return next(self._items)
        except StopIteration:
            raise StopAsyncIteration from None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        self._items = iter(())

    close = aclose

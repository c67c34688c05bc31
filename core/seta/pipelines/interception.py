"""The wrapper around a watched function: idle, except while a run records its pipeline."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from seta.pipelines.component import Function

Recorder = Callable[[str, Function, tuple[Any, ...], dict[str, Any]], Any]

# By name and not per thread, so that calls from the user's own threads are seen, and so are
# those of a copy of the pipeline in a worker.
_recorders: dict[str, Recorder] = {}


def intercepted(pipeline: str, component: str, function: Function) -> Function:
    """Of the same kind as `function`, since frameworks look at that to choose how to call it."""

    def watched(*args: Any, **kwargs: Any) -> Any:
        return through_recorder(pipeline, component, function, args, kwargs)

    async def watched_coroutine(*args: Any, **kwargs: Any) -> Any:
        return await watched(*args, **kwargs)

    async def watched_stream(*args: Any, **kwargs: Any) -> Any:
        async for item in watched(*args, **kwargs):
            yield item

    wrapper: Function = watched
    if inspect.iscoroutinefunction(function):
        wrapper = watched_coroutine
    elif inspect.isasyncgenfunction(function):
        wrapper = watched_stream
    wrapper = functools.wraps(function)(wrapper)
    vars(wrapper).update({_MARK: pipeline, _PART: component})
    return wrapper


_MARK, _PART = "_seta_watched_by", "_seta_part"


def part_behind(function: Any) -> str | None:
    """The part that this very wrapper calls. None for a decorator around it, or any other code."""
    is_ours = getattr(function, "__globals__", None) is globals()
    return vars(function).get(_PART) if is_ours else None


def is_watched(function: Any, pipeline: str) -> bool:
    """Also true of whatever wraps a watched function with `functools.wraps`."""
    return bool(getattr(function, _MARK, None) == pipeline)


def through_recorder(
    pipeline: str, component: str, function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    recorder = _recorders.get(pipeline)
    if recorder is None:
        return function(*args, **kwargs)
    return recorder(component, function, args, kwargs)


@contextmanager
def recording(pipeline: str, recorder: Recorder) -> Iterator[None]:
    _recorders[pipeline] = recorder
    try:
        yield
    finally:
        del _recorders[pipeline]

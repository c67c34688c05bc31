"""The wrapper around a watched function: idle, except while a run records its pipeline."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from seta.pipelines.component import Function

Recorder = Callable[[str, Function, tuple[Any, ...], dict[str, Any]], Any]

# By name and not per thread, so that calls from the user's own threads are seen, and so are
# those of a copy of the pipeline in a worker.
_recorders: dict[str, Recorder] = {}


def intercepted(pipeline: str, component: str, function: Function) -> Function:
    @functools.wraps(function)
    def watched(*args: Any, **kwargs: Any) -> Any:
        recorder = _recorder_of(pipeline)
        if recorder is None:
            return function(*args, **kwargs)
        return recorder(component, function, args, kwargs)

    return watched


def _recorder_of(pipeline: str) -> Recorder | None:
    return _recorders.get(pipeline)


@contextmanager
def recording(pipeline: str, recorder: Recorder) -> Iterator[None]:
    _recorders[pipeline] = recorder
    try:
        yield
    finally:
        del _recorders[pipeline]

"""The `functools` caches between a main function and its watched parts.

One that outlived a run of the main function would hide calls, and keep a replayed answer for a real
one. So each is emptied between runs. Any other cache is the user's, and is left as it is.
"""

import functools
import gc
import inspect
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

from seta.pipelines.interception import is_watched
from seta.usercode.tracebacks import is_engine_file

_FUNCTOOLS_CACHE: type[Any] = type(functools.cache(len))


class Caches:
    """The caches that have been found round a pipeline's parts."""

    def __init__(self, pipeline: str) -> None:
        found = gc.get_referrers(_FUNCTOOLS_CACHE)
        self._all = [one for one in found if type(one) is _FUNCTOOLS_CACHE]
        self._round_parts = {one for one in self._all if is_watched(one, pipeline)}
        self._callers: set[CodeType] = set()

    def __bool__(self) -> bool:
        return bool(self._round_parts)

    def empty(self) -> None:
        for cache in list(self._round_parts):
            cache.cache_clear()

    def note_callers(self) -> None:
        """Notes the cached functions that the current watched call is made from."""
        if codes := {frame.f_code for frame in _users_frames()} - self._callers:
            self._callers |= codes
            cached = ((one, getattr(one.__wrapped__, "__code__", None)) for one in self._all)
            self._round_parts.update(one for one, code in cached if code in codes)


def _users_frames() -> Iterator[FrameType]:
    """The frames from the caller of a watched part up to the next of ours."""
    frame = inspect.currentframe()
    while frame and is_engine_file(frame.f_code.co_filename):
        frame = frame.f_back
    while frame and not is_engine_file(frame.f_code.co_filename):
        yield frame
        frame = frame.f_back

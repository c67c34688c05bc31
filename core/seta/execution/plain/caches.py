"""Caches between a main function and its watched parts.

One that outlives a run of the main function would hide calls, and would keep a replayed answer for
a real one. So what a run adds to it is forgotten before the next.
"""

import functools
import gc
import inspect
from collections import Counter
from collections.abc import Callable, Iterator, MutableMapping
from types import CodeType, FrameType
from typing import Any

from seta.pipelines.interception import is_watched
from seta.tracing.trace import Result
from seta.usercode.tracebacks import UsersCodeError, is_engine_file

_FUNCTOOLS_CACHE: type[Any] = type(functools.cache(len))
# A model that is warmed up once also loses calls the second time. A cache does so again.
_WATCHED_RUNS = 3


class Caches:
    def __init__(self, pipeline: str) -> None:
        self._functools = [one for one in gc.get_objects() if type(one) is _FUNCTOOLS_CACHE]
        self._forgetters = [one.cache_clear for one in self._functools if is_watched(one, pipeline)]
        self._sites: set[tuple[str, CodeType]] = set()
        self._nearby: dict[int, tuple[Any, int]] = {}
        self._runs_to_check = 0
        self._have_vanished: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._forgetters)

    @property
    def needs_check(self) -> bool:
        return self._runs_to_check > 0

    def forget(self) -> None:
        for forget in self._forgetters:
            forget()

    def look_around(self, component: str) -> None:
        """At a part's first call from some function: notes what could be caching it."""
        frames = _users_frames(inspect.currentframe())
        nearest = next(frames, None)
        if nearest is None or (component, nearest.f_code) in self._sites:
            return
        self._sites.add((component, nearest.f_code))
        self._runs_to_check = max(self._runs_to_check, 1)
        for frame in (nearest, *frames):
            for mapping in _mappings_in(frame):
                self._nearby.setdefault(id(mapping), (mapping, len(mapping)))
            for cache in self._functools:
                if getattr(cache.__wrapped__, "__code__", None) is frame.f_code:
                    self._nearby[id(cache)] = cache, 0

    def checked(self, first: Result, again: Callable[[], Result]) -> Result:
        """Runs the main function `again`, and if calls are missing then, finds their cache."""
        self._runs_to_check -= 1
        nearby, self._nearby = self._nearby, {}
        second = again()
        lost = _lost_calls(first, second)
        for cache, size in nearby.values():
            if lost and (type(cache) is _FUNCTOOLS_CACHE or len(cache) > size):
                lost = self._try_forgetting(cache, size, lost, lambda: _lost_calls(first, again()))
        if not lost:
            return first
        if twice := sorted(self._have_vanished & lost.keys()):
            raise UsersCodeError(
                f"A cache that outlives the main function hides calls of '{twice[0]}', so they can "
                "be neither compared nor replayed. Watch the function that holds the cache in its "
                "place, or turn the cache off."
            )
        self._have_vanished.update(lost)
        self._runs_to_check = _WATCHED_RUNS
        return second

    def _try_forgetting(
        self, cache: Any, size: int, lost: Counter[str], lost_now: Callable[[], Counter[str]]
    ) -> Counter[str]:
        is_mapping = type(cache) is not _FUNCTOOLS_CACHE
        added = {key: cache[key] for key in list(cache)[size:]} if is_mapping else {}
        self._forgetters.append(
            functools.partial(_trim, cache, size) if is_mapping else cache.cache_clear
        )
        still_lost = lost_now()
        if still_lost.total() < lost.total():
            return still_lost
        self._forgetters.pop()
        if is_mapping:
            cache.update(added)
        return lost


def _lost_calls(first: Result, second: Result) -> Counter[str]:
    before, after = (Counter(call.component.name for call in one.inner) for one in (first, second))
    is_otherwise_the_same = not (first.fault or second.fault or after - before)
    is_otherwise_the_same &= first.output.digest == second.output.digest
    return before - after if is_otherwise_the_same else Counter()


def _trim(mapping: MutableMapping[Any, Any], size: int) -> None:
    for key in list(mapping)[size:]:
        del mapping[key]


def _users_frames(frame: FrameType | None) -> Iterator[FrameType]:
    """From the caller of a watched part up to the next frame of ours."""
    while frame and is_engine_file(frame.f_code.co_filename):
        frame = frame.f_back
    while frame and not is_engine_file(frame.f_code.co_filename):
        yield frame
        frame = frame.f_back


def _mappings_in(frame: FrameType) -> list[MutableMapping[Any, Any]]:
    named = [frame.f_globals.get(name) for name in frame.f_code.co_names]
    own = getattr(frame.f_locals.get("self"), "__dict__", {})
    within_reach = [*frame.f_locals.values(), *named, *own.values()]
    # Not os.environ, a shelf or a database client, which are also mappings.
    return [
        value
        for value in within_reach
        if isinstance(value, dict) or type(value).__module__ == "cachetools"
        if isinstance(value, MutableMapping)
    ]

"""Running a function on a few samples, to see which models it calls and for how long."""

import inspect
import json
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from seta.analysis.phrasing import counted, percent
from seta.discovery.calls import ModelCall
from seta.discovery.declaring import unwatched
from seta.discovery.libraries import PROCESS, SPACY, TOOL, TORCH
from seta.discovery.lookout import Lookout
from seta.discovery.parts import Part, Sighting, named, part_for
from seta.pipelines.component import Function

# A share of the time, and the seconds below which no model is likely to hide in it.
_UNACCOUNTED, _SHORTEST = 0.3, 0.01
_is_enclosed: ContextVar[bool] = ContextVar("is_enclosed", default=False)


class Survey:
    """`taken` are the names that no part may have."""

    def __init__(self, function: Function, taken: Collection[str]) -> None:
        self._lookout, self._taken = Lookout(function), taken
        self._sightings: dict[str, Sighting] = {}
        self._attributes: dict[str, str] = {}
        self._calls: Counter[str] = Counter()
        self._seconds: dict[str, float] = {}
        self._total = self._accounted = 0.0
        self._known: list[Part] = []

    def observe(self, run: Callable[[], Any]) -> None:
        """One sample. A library that the function imports by itself is seen in a second run."""
        while True:
            places = len(self._lookout.places())
            with self._lookout.watching(self._meet):
                began = self._now()
                run()
                self._total += self._now() - began
            if len(self._lookout.places()) == places:
                break
        for _, tool in self._lookout.tools():
            self._sightings[tool.address] = tool
        self._known = self.parts

    @property
    def parts(self) -> list[Part]:
        watchable = [one for one in self._sightings.values() if one.library.kind != PROCESS]
        return named(watchable, self._taken)

    def report(self) -> str:
        parts, rest = self.parts, max(1 - self._accounted / self._total, 0.0)
        width = max((len(part.name) for part in parts), default=0)
        lines = [f"Found {counted(len(parts), 'part')} (name, share of the time, kind):"]
        for name, kind, address, _ in parts:
            share = percent(self._seconds.get(address, 0.0) / self._total)
            calls = counted(self._calls[address], "call")
            lines.append(f"  {name:<{width}}  {share:>10}  {kind}, {calls}")
        if not parts:
            lines = ["Found no model of a library that SETA knows. Mark yours with pipeline.watch."]
        elif rest > _UNACCOUNTED and rest * self._total > _SHORTEST:
            lines.append(
                f"Nothing accounts for {percent(rest)} of the time. Unless that went on loading, "
                "it may be a model of another library: mark that with pipeline.watch_attribute."
            )
        lines += [unwatched(one) for one in self._sightings.values() if one.library.kind == PROCESS]
        if explicit := [f"  {self._line(part)}" for part in parts]:
            lines += ["To name them yourself, in a seta.Pipeline with a @pipeline.main:", *explicit]
        return "\n".join(lines)

    def _line(self, part: Part) -> str:
        seen, name = self._sightings[part.address], json.dumps(part.name, ensure_ascii=False)
        attribute = self._attributes.get(part.address, seen.library.attributes[0])
        if not seen.code or part.kind == SPACY:
            return f"# {name}: put @pipeline.watch on a function that calls it"
        if part.kind == TORCH and attribute != "generate":
            return f"pipeline.watch_module({seen.code}, name={name})"
        role = ', role="tool"' * (part.kind == TOOL)
        return f'pipeline.watch_attribute({seen.code}, "{attribute}", name={name}{role})'

    def _meet(self, sighting: Sighting, attribute: str, call: ModelCall) -> Any:
        known = part_for(sighting, self._known)
        address = known.address if known else sighting.address
        self._sightings.setdefault(address, sighting)
        self._attributes[address] = attribute
        self._calls[address] += 1

        async def awaited() -> Any:
            with self._timing(address):
                return await call.function(*call.args, **call.kwargs)

        if inspect.iscoroutinefunction(call.function):
            return awaited()
        with self._timing(address):
            return call.function(*call.args, **call.kwargs)

    def _now(self) -> float:
        return time.perf_counter() - self._lookout.seconds

    @contextmanager
    def _timing(self, address: str) -> Iterator[None]:
        began, token = self._now(), _is_enclosed.set(True)
        try:
            yield
        finally:
            _is_enclosed.reset(token)
            seconds = self._now() - began
            self._seconds[address] = self._seconds.get(address, 0.0) + seconds
            self._accounted += 0.0 if _is_enclosed.get() else seconds

"""Running a function on a few samples, to see which models it calls and for how long."""

import inspect
import json
import sys
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from seta.analysis.phrasing import counted, listed, percent
from seta.discovery.calls import ModelCall
from seta.discovery.declaring import unwatched
from seta.discovery.libraries import CHAT, PROCESS, SPACY, TOOL, TORCH
from seta.discovery.lookout import Lookout
from seta.discovery.parts import Part, Sighting, named, part_for
from seta.discovery.protocols import offered_tools
from seta.discovery.spending import counting
from seta.pipelines.component import Function
from seta.pipelines.stubs import Stub, is_stubbed
from seta.store.usage import CALLS, EFFECTS, Usage, of_request

# A share of the time, and the seconds below which no model is likely to hide in it.
_UNACCOUNTED, _SHORTEST = 0.3, 0.01
_is_enclosed: ContextVar[bool] = ContextVar("is_enclosed", default=False)
HELD_BACK = "This tool is not available just now."


class Survey:
    """What a function called on some samples.

    `taken` are the names that no part may have. Tools are held back unless it `runs_tools`.
    `made` has the calls of each part, by its address, if it `keeps_calls`.
    """

    def __init__(
        self,
        function: Function,
        taken: Collection[str],
        stubs: Sequence[Stub],
        runs_tools: bool = False,
        keeps_calls: bool = False,
    ) -> None:
        self._lookout, self._taken = Lookout(function), taken
        self._stubs, self._runs_tools, self._keeps_calls = stubs, runs_tools, keeps_calls
        self.made: dict[str, list[tuple[str, ModelCall]]] = {}
        # The tools that were held back on the latest sample, and on any.
        self.just_held: list[str] = []
        self._held: dict[str, None] = {}
        self._offered: set[str] = set()
        self._own_tools: list[str] = []
        self._hooks = ExitStack()
        self._notes: dict[str, None] = {}
        # By address. The function's own requests are under "".
        self._usage: Usage = Counter()
        self._sightings: dict[str, Sighting] = {}
        self._attributes: dict[str, str] = {}
        self._calls: Counter[str] = Counter()
        self._seconds: dict[str, float] = {}
        self._total = self._accounted = 0.0
        # The same two, of the calls that imported nothing.
        self._warm: list[tuple[float, float]] = []
        self._known: list[Part] = []

    def observe(self, run: Callable[[], Any]) -> None:
        """One sample. A library that the function imports by itself is seen in a second run."""
        self.just_held = []
        for _, tool in self._lookout.tools():
            self._offered.update(tool.names)
        while True:
            places = len(self._lookout.places())
            with (
                counting(partial(self._record, "")),
                self._lookout.watching(self._meet, self._own_tools),
                self._hooks,
            ):
                began, accounted, modules = self._now(), self._accounted, len(sys.modules)
                run()
                self._total += (seconds := self._now() - began)
            if len(sys.modules) == modules:
                self._warm.append((seconds, self._accounted - accounted))
            if len(self._lookout.places()) == places:
                break
        for _, tool in self._lookout.tools():
            self._sightings[tool.address] = tool
        for tool in map(self._lookout.own_tool, self._own_tools):
            self._sightings[tool.address] = tool
        self._known = self.parts

    def hold_back(self, name: str) -> str:
        self.just_held.append(name)
        self._held[name] = None
        return HELD_BACK

    def note(self, sentence: str) -> None:
        self._notes[sentence] = None

    def usage(self, main: str, parts: Sequence[Part]) -> Usage:
        """Its real calls, under the names of `parts`. What belongs to none of them is `main`'s."""
        usage: Usage = Counter()
        for (address, model, what), count in self._usage.items():
            part = address and part_for(self._sightings[address], parts)
            if part or not address or what != CALLS:
                usage[part.name if part else main, model, what] += count
        return usage

    def calls_of(self, part: Part) -> list[tuple[str, ModelCall]]:
        """Each with the attribute that was called. `part` may be of an earlier survey."""
        own = (one for one in self.made if part_for(self._sightings[one], [part]))
        return [made for address in own for made in self.made[address]]

    @property
    def parts(self) -> list[Part]:
        watchable = [one for one in self._sightings.values() if one.library.kind != PROCESS]
        return named(watchable, self._taken)

    def report(self) -> str:
        total, accounted = map(
            sum, zip(*self._warm or [(self._total, self._accounted)], strict=True)
        )
        parts, rest = self.parts, max(1 - accounted / total, 0.0)
        width = max((len(part.name) for part in parts), default=0)
        lines = [f"Found {counted(len(parts), 'part')} (name, share of the time, kind):"]
        for name, kind, address, *_ in parts:
            share = percent(self._seconds.get(address, 0.0) / self._total)
            calls = counted(self._calls[address], "call")
            lines.append(f"  {name:<{width}}  {share:>10}  {kind}, {calls}")
        if not parts:
            lines = ["Found no model of a library that SETA knows. Mark yours with pipeline.watch."]
        elif rest > _UNACCOUNTED and rest * total > _SHORTEST:
            lines.append(
                f"Nothing accounts for {percent(rest)} of the time. Unless that went on loading, "
                "it may be a model of another library: mark that with pipeline.watch_attribute."
            )
        if self._held:
            lines.append(
                f"Held back, so that no model inside is found: {listed(list(self._held))}. "
                "A run really calls each tool that is not stubbed."
            )
        lines += self._notes
        lines += [unwatched(one) for one in self._sightings.values() if one.library.kind == PROCESS]
        if explicit := [f"  {self._line(part)}" for part in parts]:
            lines += ["To name them yourself, in a seta.Pipeline with a @pipeline.main:", *explicit]
        return "\n".join(lines)

    def _line(self, part: Part) -> str:
        seen, name = self._sightings[part.address], json.dumps(part.name, ensure_ascii=False)
        attribute = self._attributes.get(part.address, seen.library.attributes[0])
        if part.function:
            return f'# {name}: put @pipeline.watch(role="tool") on that function'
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
        if self._keeps_calls:
            self.made.setdefault(address, []).append((attribute, call))
        if sighting.library.kind == CHAT:
            self._watch_tools(offered_tools(call.kwargs))
        has_effects = sighting.library.kind == TOOL and not self._is_stubbed(sighting, call)
        if not (is_held := has_effects and not self._runs_tools):
            self._usage.update((address, "", what) for what in (CALLS, *[EFFECTS] * has_effects))

        async def awaited() -> Any:
            if is_held:
                return self.hold_back(sighting.names[0])
            with self._timing(address):
                return await call.function(*call.args, **call.kwargs)

        if inspect.iscoroutinefunction(call.function):
            return awaited()
        if is_held:
            return self.hold_back(sighting.names[0])
        with self._timing(address):
            return call.function(*call.args, **call.kwargs)

    def _is_stubbed(self, tool: Sighting, call: ModelCall) -> bool:
        found = tool.function and self._lookout.function_named(tool.function)
        return is_stubbed(found[0] if found else call.model, self._stubs)

    def _watch_tools(self, names: list[str]) -> None:
        """Before the reply can ask for one of them."""
        began = time.perf_counter()
        for name in (name for name in names if name not in self._offered):
            self._offered.add(name)
            if self._lookout.function_named(name):
                self._own_tools.append(name)
                self._hooks.enter_context(self._lookout.watching_function(self._meet, name))
            else:
                print(
                    f"A chat is offered '{name}', and no function of that name was found. "
                    "Unless a framework runs it, what it does is neither held back nor counted.",
                    file=sys.stderr,
                )
        self._lookout.seconds += time.perf_counter() - began

    def _record(self, address: str, model: str, tokens: tuple[int, int] | None) -> None:
        self._usage.update(of_request(address, model, tokens))

    def _now(self) -> float:
        return time.perf_counter() - self._lookout.seconds

    @contextmanager
    def _timing(self, address: str) -> Iterator[None]:
        began, token = self._now(), _is_enclosed.set(True)
        try:
            with counting(partial(self._record, address)):
                yield
        finally:
            _is_enclosed.reset(token)
            seconds = self._now() - began
            self._seconds[address] = self._seconds.get(address, 0.0) + seconds
            self._accounted += 0.0 if _is_enclosed.get() else seconds

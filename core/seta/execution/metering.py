"""Counting a worker's real calls and their tokens, as they are made."""

import threading
from collections import Counter
from collections.abc import Iterable
from typing import Any

from seta.store.usage import CALLS, INPUT, OUTPUT, REPLAY, UNCOUNTED, Prices, Usage, cost_of
from seta.tracing.trace import Request, Result
from seta.usercode.fields import fields_of
from seta.values.replies import Reply


class Meter:
    """`cost` is since the task began. `notes` tell of models that no component watches."""

    def __init__(self) -> None:
        self.prices: Prices = ()
        self.cost = 0.0
        self.notes: set[str] = set()
        self._usage: Usage = Counter()
        self._lock = threading.Lock()

    def count(self, component: str, calls: int = 1) -> None:
        """Before each attempt, since one that fails may have had its effect."""
        self._add(Counter({(component, "", CALLS): calls}))

    def note(self, component: str, result: Result) -> None:
        """After a real call."""
        result.was_made = True
        self._add(_tokens(component, result))

    def note_replay(self, requests: Iterable[Request]) -> None:
        """Marks calls that were noted before as those of replay."""
        for one in requests:
            if one.served and one.served.was_made:
                name = one.component.name
                used = _tokens(name, one.served) + Counter({(name, "", CALLS): 1})
                self._add(Counter({(name, key[1], REPLAY + key[2]): used[key] for key in used}))

    def note_unwatched(self, note: str, chat_model: str) -> None:
        """A call that belongs to no component. If it is a chat's, the run's cost is not known."""
        self.notes.add(note)
        if chat_model:
            self._add(Counter({("a chat that is not watched", chat_model, UNCOUNTED): 1}))

    def take(self) -> Usage:
        """What was used since the last time."""
        with self._lock:
            taken, self._usage = self._usage, Counter()
        return taken

    def _add(self, usage: Usage) -> None:
        with self._lock:
            self._usage.update(usage)
            self.cost += cost_of(usage, self.prices) if self.prices else 0.0


def _tokens(component: str, result: Result) -> Usage:
    """A part that encloses others may hand on their replies, which are counted there."""
    reply = None if result.inner else result.output.obj
    if isinstance(reply, Reply) and hasattr(reply, "wire"):
        model, counts = reply.wire.model, (reply.wire.input_tokens, reply.wire.output_tokens)
    elif type(reply).__module__.partition(".")[0] in ("openai", "anthropic"):
        model, counts = str(getattr(reply, "model", "")), _counts(getattr(reply, "usage", None))
    else:
        return Counter()
    if counts[0] is None:
        return Counter({(component, model, UNCOUNTED): 1})
    return Counter(
        {(component, model, INPUT): counts[0], (component, model, OUTPUT): counts[1] or 0}
    )


def _counts(usage: Any) -> tuple[int | None, int | None]:
    given = fields_of(usage) or {}
    return (
        given.get("input_tokens", given.get("prompt_tokens")),
        given.get("output_tokens", given.get("completion_tokens")),
    )

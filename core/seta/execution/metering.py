"""Counting real calls, and the requests and tokens that they use, as they are made."""

import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager
from functools import partial

from seta.discovery.spending import counting, counting_the_rest
from seta.store.usage import CALLS, EFFECTS, REPLAY, Prices, Usage, cost_of, of_request
from seta.tracing.trace import Request, Result

# Each is told at once of all that is used in this process, which may be ended at any time.
listeners: list[Callable[[Usage], None]] = []


class Meter:
    """Adds up calls, requests and tokens.

    `tools` are the components with effects. `cost` is since the task began.
    `notes` tell of models that no component watches.
    """

    def __init__(self, tools: Collection[str] = ()) -> None:
        self.prices: Prices = ()
        self.cost = 0.0
        self.notes: set[str] = set()
        self._tools = tools
        self._usage: Usage = Counter()
        self._lock = threading.Lock()

    def count(self, component: str, calls: int = 1) -> None:
        """Before each attempt, since one that fails may have had its effect."""
        measures = (CALLS, EFFECTS) if component in self._tools else (CALLS,)
        self.add(Counter({(component, "", measure): calls for measure in measures}))

    def charging(self, name: str, used: Usage | None = None) -> AbstractContextManager[None]:
        """The requests of the code within are put down to `name`, and added to `used`."""
        return counting(partial(self._record, name, used))

    def charging_the_rest(self) -> AbstractContextManager[None]:
        return counting_the_rest(partial(self._record, "other code", None))

    def note_replay(self, requests: Iterable[Request]) -> None:
        """Marks calls that were counted before as those of replay."""
        for one in requests:
            if one.served and one.served.used is not None:
                used = one.served.used | {(one.component.name, "", CALLS): 1}
                self.add(Counter({(*key[:2], REPLAY + key[2]): used[key] for key in used}))

    def add(self, usage: Usage) -> None:
        with self._lock:
            self._usage.update(usage)
            self.cost += cost_of(usage, self.prices) if self.prices else 0.0
            for listener in listeners:
                listener(usage)

    def take(self) -> Usage:
        """What was used since the last time."""
        with self._lock:
            taken, self._usage = self._usage, Counter()
        return taken

    def _record(
        self, name: str, used: Usage | None, model: str, tokens: tuple[int, int] | None
    ) -> None:
        self.add(usage := of_request(name, model, tokens))
        if used is not None:
            used.update(usage)


def share_out(used: Usage, results: list[Result]) -> None:
    """Divides what one call has used among the results of its batch."""
    for turn, result in enumerate(results):
        result.used = {key: (count + turn) // len(results) for key, count in used.items()}

"""The run that calls are taken from. Only the process that writes a run reads it."""

import json
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from seta.errors import SetaError
from seta.execution.tasks import Earlier
from seta.pipelines.traits import RANDOM, having
from seta.store.header import Header
from seta.store.kept_calls import KeptCall
from seta.store.reader import read_run

# Of one sample's stored values, which travel with its task. Calls beyond that are made again.
_MOST_BYTES = 2**28


class Source:
    """An earlier run, which offers the stored calls of `components`."""

    def __init__(self, header: Header, components: set[str]) -> None:
        self.header = header
        self.components = components
        # Calls that this run made while it checked the components, and need not pay for twice.
        self._fresh: dict[bytes, Earlier] = defaultdict(lambda: Earlier({}, {}))

    def offer(self, sample: bytes, without: Container[bytes] = ()) -> Earlier:
        fresh = self._fresh.get(sample) or Earlier({}, {})
        calls, values, size = {}, dict(fresh.values), 0
        # The run may be deleted while it is being reused, which only costs calls.
        with suppress(SetaError), read_run(self.header.path) as stored:
            for call in stored.kept_calls(sample):
                if call.component in self.components and size < _MOST_BYTES:
                    calls[call.identity] = call
                    for reference in _references(call) - values.keys():
                        if (data := stored.encoded(reference)) is not None:
                            values[reference] = data
                            size += len(data)
        # A call that is still as it was stays the stored one, with its time and its last digits.
        offered = {key: one for key, one in (fresh.calls | calls).items() if key not in without}
        return Earlier(offered, values, frozenset(fresh.calls))

    def add_fresh(self, call: KeptCall, values: Mapping[str, bytes]) -> None:
        fresh = self._fresh[call.sample]
        fresh.calls.setdefault(call.identity, call)
        fresh.values.update({name: values[name] for name in _references(call) if name in values})

    def some_calls(self, conditions: Sequence[int | None], each: int) -> list[KeptCall]:
        with read_run(self.header.path) as stored:
            return stored.some_kept_calls(conditions, each)

    def output_of(self, call: KeptCall) -> Any:
        with read_run(self.header.path) as stored:
            return stored.value(call.output)

    def name_of(self, sample: bytes) -> str:
        return self._names.get(sample.hex(), "")

    @cached_property
    def random_components(self) -> set[str]:
        """The components that the run saw disagree with themselves."""
        with read_run(self.header.path) as stored:
            seen = [sample.steadiness for sample in stored.samples().values()]
        noisy = {name for one in seen for name, rate in one.get("own_noise", {}).items() if rate}
        return noisy | having(RANDOM, self.header.traits)

    @cached_property
    def _names(self) -> dict[str, str]:
        with read_run(self.header.path) as stored:
            return {sample.digest: sample.name for sample in stored.samples().values()}


def _references(call: KeptCall) -> set[str]:
    named = [call.output or "", *json.loads(call.shown or "{}").values()]
    return {reference for reference in named if reference.startswith("#")}

"""Turning values into the references that a run's rows hold, each large one encoded once."""

import json
from collections.abc import Callable, Container, Mapping

from seta.kinds import RECORD, size_of
from seta.limits import STORED_OUTPUT_BYTES
from seta.store.large_values import Rank
from seta.store.records import THE_SAMPLE, WITHHELD
from seta.tracing.trace import Fault, Value
from seta.usercode.redaction import REDACTED, is_secret, redacted
from seta.values.encoding import encode, encode_within

_INLINE_BYTES = 48
_SECRET = json.dumps(REDACTED)
# Up to this size a value is always stored, even one that belongs only to an example.
SMALL_BYTES = 2048
# Above this size, before compression, a value is stored only while the run has room for it.
LARGE_BYTES = 2**14


def by_name(values: Mapping[str, Value], refer: Callable[[Value], str]) -> dict[str, str]:
    """References to arguments or shown values, some of which their names give away as secrets."""
    return {
        redacted(name): _SECRET if is_secret(name, value.obj) else refer(value)
        for name, value in values.items()
    }


class References:
    """Gives one sample's values their references, and gathers those that are yet to be stored.

    These are in `values`, `optional` or `large`.
    `files` has samples as their files, by digest. `wanted` are the ranks that have room.
    """

    def __init__(
        self,
        private: bool,
        files: Mapping[bytes, bytes] | None = None,
        wanted: Container[Rank] = frozenset(Rank),
    ) -> None:
        self.private = private
        self.values: dict[str, bytes] = {}
        self.optional: dict[str, Value] = {}
        self.large: dict[str, Value] = {}
        self._files, self._wanted = files or {}, wanted
        self._known: dict[bytes, str] = {}
        self._is_large: set[bytes] = set()

    def to(self, value: Value) -> str:
        if self.private:
            return WITHHELD
        if known := self._known.get(value.digest):
            return known
        if value.digest not in self._is_large and (data := encode_within(value.obj, LARGE_BYTES)):
            return self._keep(value, data)
        self._is_large.add(value.digest)
        self.large[value.digest.hex()] = value
        return f"#{value.digest.hex()}"

    def to_whole(self, value: Value) -> str:
        return self._keep(value, encode(value.obj, STORED_OUTPUT_BYTES))

    def to_optional(self, value: Value) -> str:
        if self.private or value.digest in self._known or value.digest in self._is_large:
            return self.to(value)
        if data := encode_within(value.obj, SMALL_BYTES):
            return self._keep(value, data)
        parts = RECORD.leaves(value.obj).values() or [value.obj]
        if sum(size_of(p) for p in parts if not isinstance(p, str | bytes)) <= SMALL_BYTES:
            return self.to(value)
        self.optional[value.digest.hex()] = value
        return f"#{value.digest.hex()}"

    def keep_sample(self, value: Value) -> None:
        if not self.private:
            data = self._files.get(value.digest) or encode(value.obj)
            self.values[value.digest.hex()] = data
            self._keep(value, data)

    def to_each(
        self, values: Mapping[str, Value], sample: Value, optional: bool = False
    ) -> str | None:
        """A private run has not even their names: those of `**kwargs` and captions can be data."""
        if self.private:
            return None
        refer = self.to_optional if optional else self.to
        frames = {frame.digest for frame in sample.frames}
        named = by_name(
            values, lambda one: THE_SAMPLE if one is sample or one.digest in frames else refer(one)
        )
        return json.dumps(named) if named else None

    def to_fault(self, fault: Fault | None) -> str | None:
        if fault is None:
            return None
        return json.dumps([self.message(fault.message), self.detail(fault.traceback)])

    def message(self, text: str) -> str:
        """The text, in a private run without the user's own part after the colon."""
        return text.partition(":")[0] if self.private else redacted(text)

    def detail(self, text: str) -> str:
        return "" if self.private else redacted(text)

    def new_values(self) -> dict[str, bytes]:
        values, self.values = self.values, {}
        return values

    def new_large_values(self, rank: Rank) -> dict[str, bytes]:
        large, self.large = self.large if rank in self._wanted else {}, {}
        return {name: encode(value.obj, STORED_OUTPUT_BYTES) for name, value in large.items()}

    def _keep(self, value: Value, data: bytes) -> str:
        # Redacted values look alike, so only their digests tell two answers apart.
        if len(data) <= _INLINE_BYTES and b"\0" not in data and REDACTED.encode() not in data:
            self._known[value.digest] = data.decode()
        else:
            self._known[value.digest] = f"#{value.digest.hex()}"
            self.values[value.digest.hex()] = data
        return self._known[value.digest]

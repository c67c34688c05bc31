"""What a method that returns nothing leaves on its object, as `set_image` does for `predict`."""

from collections import defaultdict
from typing import Any

from seta.execution.plain.models import Models
from seta.pipelines.plan import Component
from seta.tracing.trace import Value
from seta.values.copying import isolated
from seta.values.digest import digest


class LeftWork:
    """Which attributes each part has been seen to write, and what they hold.

    A call may write the value that the last sample left, and that is its work all the same.
    """

    def __init__(self, models: Models) -> None:
        self._models = models
        self._written: defaultdict[Component, set[str]] = defaultdict(set)

    def __bool__(self) -> bool:
        return any(list(self._written.values()))

    def contents(self, owner: Any) -> dict[str, bytes]:
        """The digest of each attribute that holds data."""
        attributes = list(getattr(owner, "__dict__", {}).items())
        return {name: digest(value) for name, value in attributes if value not in self._models}

    def of(self, component: Component, owner: Any, before: dict[str, bytes]) -> Value | None:
        """Copies of the attributes that the part writes, if there are any."""
        after, written = self.contents(owner), self._written[component]
        changed = [name for name in after if after[name] != before.get(name)]
        # What cannot be looked into, such as a lock, has another digest each time.
        written.update(name for name in changed if digest(vars(owner)[name]) == after[name])
        left = {name: isolated(vars(owner)[name]) for name in sorted(written & after.keys())}
        return Value(left) if left else None

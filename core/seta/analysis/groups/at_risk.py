"""The clean calls in which a group's error could occur: only an 80 can be read as 30."""

from collections import defaultdict
from collections.abc import Container

import numpy as np

from seta.analysis.groups.own_errors import Errors
from seta.analysis.groups.patterns import Pattern
from seta.analysis.table import Array
from seta.differences.difference import Kind
from seta.differences.outputs import NAMED_IN_CLEAN, names_in
from seta.differences.picked import judged_parts
from seta.pipelines.graph import Graph
from seta.store.header import Header
from seta.store.reader import NOT_KEPT, read_run
from seta.store.records import sample_of

# The names in the judged parts of one clean output, and each (sample, position) that gave it.
_Output = tuple[list[Container[str]], list[tuple[int, int]]]


class CleanOutputs:
    """Reads the names in a component's clean outputs, once for each kind of error."""

    def __init__(self, header: Header, graph: Graph) -> None:
        self._path, self._graph = header.path, graph
        self._outputs: dict[tuple[str, Kind], list[_Output]] = {}

    def at_risk(self, pattern: Pattern, errors: Errors) -> Array | None:
        """Rows of (sample, position in its clean trace) whose output has what the errors alter.

        None if the pattern names nothing, or the outputs do not show it in each of the `errors`.
        """
        if not (name := pattern.sides[0]) or pattern.kind not in NAMED_IN_CLEAN:
            return None
        if (key := (pattern.component, pattern.kind)) not in self._outputs:
            self._outputs[key] = self._read(*key)
        calls = [
            call
            for parts, calls in self._outputs[key]
            if any(name in names for names in parts)
            for call in calls
        ]
        erring = zip(sample_of(errors.pair).tolist(), errors.twin.tolist(), strict=True)
        return np.array(calls, np.int64) if calls and set(calls).issuperset(erring) else None

    def _read(self, component: str, kind: Kind) -> list[_Output]:
        index, found = self._graph.index(component), list[_Output]()
        alike = defaultdict[tuple[str | None, str | None], list[tuple[int, int]]](list)
        with read_run(self._path) as stored:
            for sample, call in stored.first_clean_calls():
                if call.component == index:
                    alike[call.output, call.judged].append((sample, call.position))
            for (reference, judged), calls in alike.items():
                if (output := stored.value(reference)) is NOT_KEPT:
                    # Those of failures are kept first, so the ones that are left would mislead.
                    return []
                info = self._graph.components[index]
                parts = judged_parts(info, output, stored.named_values(judged)).values()
                found.append(([names_in(one, kind) for one in parts or [output]], calls))
        return found

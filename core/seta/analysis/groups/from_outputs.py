"""Works out the differences that a run did not store: one of format 1 or 2, or with no data."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from seta.analysis.table import Table
from seta.differences.difference import Difference, Kind
from seta.differences.outputs import error_differences, output_differences
from seta.differences.picked import judged_parts
from seta.geometry import Frame
from seta.pipelines.graph import ComponentInfo
from seta.store.reader import Reader
from seta.store.records import CallRecord


def differences_from_outputs(
    stored: Reader, table: Table, pairs: Sequence[int], turning: Collection[int]
) -> dict[int, str]:
    """By pair, in the stored form. Inherited errors are left out, but for those of `turning`."""
    graph, found = table.graph, defaultdict[int, list[tuple[Any, ...]]](list)
    known: dict[tuple[Any, ...], list[Difference]] = {}
    upstream = [[*map(graph.index, graph.upstream_of(name))] for name in graph.names]
    row_of = dict(zip(table.ids.tolist(), range(len(table)), strict=True)) if pairs else {}
    for pair, frame, call, twin in stored.differing_calls(pairs):
        info, is_own = graph.components[call.component], call.own_class is not None
        if call.status == "missing":
            seen, is_own = [Difference(Kind.MISSING)], False
        elif is_own or call.component in turning or not table.replayed:
            key = call.component, twin.output, call.output, call.error, call.measures, frame
            if key not in known:
                known[key] = _of_call(stored, info, call, twin, frame)
            seen = known[key]
            gathers = len(seen) > 1 and not info.for_each and call.component not in turning
            if gathers and table.violated[row_of[pair], upstream[call.component]].any():
                # Some of these may be inherited, and nothing says which.
                seen = [Difference(Kind.BROKEN)]
        else:
            continue
        found[pair] += [(call.component, call.twin, int(is_own), *one) for one in seen]
    return {pair: json.dumps(rows) for pair, rows in found.items()}


def _of_call(
    stored: Reader, info: ComponentInfo, call: CallRecord, twin: CallRecord, frame: str | None
) -> list[Difference]:
    if call.error or twin.error:
        return error_differences(call.status, call.error and json.loads(call.error)[0])

    def judged(place: int) -> tuple[Any, Any]:
        outputs = stored.value(twin.output), stored.value(call.output)
        clean, perturbed = (judged_parts(info, one, {}) for one in outputs)
        return (clean[place], perturbed.get(place)) if place in clean else outputs

    moved = Frame.from_json(json.loads(frame)) if frame else None
    if moved and info.per_frame:
        moved = moved.at(int((call.path or "0").partition(".")[0]))
    checks = list(zip(info.criteria, json.loads(call.measures or "[]"), strict=False))
    return output_differences(checks, judged, moved)

"""What a run stores of how calls differ: the parts that relations judged, and what changed."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from seta.differences.difference import Difference, Kind
from seta.differences.outputs import error_differences, output_differences
from seta.pipelines.plan import Component
from seta.relations.base import Relation, function_name
from seta.relations.paths import pick
from seta.tracing.context import Context
from seta.tracing.trace import Call, Path, Stage, Trace, Value
from seta.usercode.redaction import REDACTED, is_secret
from seta.values.copying import isolated


class JudgedParts:
    """What each `of=` picks from one sample's outputs. It is asked once for each output."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, bytes], Value | None] = {}

    def to_store(self, component: Component, call: Call) -> dict[str, Value]:
        """By the position of the criterion. Masks are too large to be stored twice."""
        return {
            str(place): part
            for place, relation in enumerate(_relation_of_each_criterion(component))
            if relation.of is not None and relation.geometry != "masks" and not call.result.fault
            if (part := self.picked(relation, call.result.output))
        }

    def picked(self, relation: Relation, output: Value) -> Value | None:
        """None if `of=` raises, as it may on a malformed output."""
        if relation.of is None:
            return output
        if (key := (id(relation.of), output.digest)) not in self._known:
            self._known[key] = None
            with suppress(Exception):
                part = pick(
                    isolated(output.obj) if callable(relation.of) else output.obj, relation.of
                )
                name = function_name(relation.of) if callable(relation.of) else str(relation.of)
                is_hidden = is_secret((name or "").rpartition(".")[2], part)
                self._known[key] = Value(REDACTED if is_hidden else part)
        return self._known[key]


def stored_differences(
    context: Context,
    trace: Trace,
    alone: Trace | None,
    positions: Mapping[tuple[str, Path], int],
    parts: JudgedParts,
) -> str | None:
    """A pair's `differences`. Own ones are still there with all the others hardened."""
    rows = []
    for name, component in context.plan.components.items():
        stage, by_itself = trace[name], alone[name] if alone else Stage()
        own_paths = {by_itself.twins[path]: path for path in by_itself.violating}
        for path in sorted(stage.violating):
            twin = stage.twins[path] or ()
            seen, own = _of_call(context, component, stage, path, parts), []
            if (own_path := own_paths.get(twin)) is not None:
                is_same = by_itself.calls[own_path].result is stage.calls[path].result
                own = seen if is_same else _of_call(context, component, by_itself, own_path, parts)
                if not set(own) & set(seen):
                    # It errs by itself too, but what it inherits has changed the details.
                    own = [*dict.fromkeys(Difference(one.kind) for one in own)]
                    seen = [*dict.fromkeys([*seen, *own])]
            rows += [(component.index, positions[name, twin], int(d in own), *d) for d in seen]
        missing = Difference(Kind.MISSING)
        rows += [(component.index, positions[name, twin], 0, *missing) for twin in stage.missing]
    is_in_spec = all(stage.in_spec for stage in trace.values())
    return None if is_in_spec else json.dumps(rows, separators=(",", ":"))


def _of_call(
    context: Context, component: Component, stage: Stage, path: Path, parts: JudgedParts
) -> list[Difference]:
    call, clean = stage.calls[path], context.clean[component.name].calls[stage.twins[path] or ()]
    if fault := call.result.fault:
        return error_differences(fault.kind, fault.message)
    if clean.result.fault:
        return error_differences("", None)
    relations = list(_relation_of_each_criterion(component))

    def judged(place: int) -> tuple[Any, Any]:
        old, new = (parts.picked(relations[place], one.result.output) for one in (clean, call))
        if old is None or new is None:
            raise LookupError("Its of= picks nothing.")
        return old.obj, new.obj

    checks = list(zip(component.criteria, stage.measures[path], strict=True))
    frame = context.frame_of(component, call) if call.moved else None
    return output_differences(checks, judged, frame)


def _relation_of_each_criterion(component: Component) -> Iterator[Relation]:
    return (relation for relation in component.declared.relations for _ in relation.criteria)

"""A sample's clean answers, as keys by which the run counts how varied they are."""

from collections.abc import Iterator
from typing import Any

from seta.pipelines.plan import Component
from seta.relations.paths import pick
from seta.store.answer_spread import FIELD, Answer, without_decimals
from seta.tracing.context import Context
from seta.tracing.trace import Value
from seta.usercode.fields import fields_of
from seta.values.copying import isolated
from seta.values.digest import combine, digest
from seta.values.encoding import decode, encode_within

_SMALL_BYTES = 2**13
_MOST_FIELDS = 16


def judged_answers(context: Context) -> dict[str, Answer]:
    """Only what the relations pick counts, so that an id beside a constant does not hide it."""
    answers: dict[str, Answer] = {}
    for info in context.plan.graph.components:
        if info.output:
            component, calls = context.plan.components[info.name], context.clean[info.name].calls
            parts = [
                one for call in calls.values() for one in _parts(component, call.result.output)
            ]
            exact = combine(*(key for key, _ in parts))
            answers[info.name] = exact, combine(*(_coarse(*part) for part in parts))
            # A field that echoes the input would hide a constant beside it.
            for name, field in _fields(parts[0][1]) if len(parts) == 1 else ():
                key = f"{info.name}{FIELD}{digest(name).hex()[:8]}"
                answers[key] = digest(field), _coarse(digest(field), field)
    return answers


def _parts(component: Component, output: Value) -> Iterator[tuple[bytes, Any]]:
    """The digest and the value of each part of `output` that a relation compares."""
    for of in [relation.of for relation in component.declared.relations] or [None]:
        try:
            part = output.obj if of is None else pick(isolated(output.obj), of)
        except Exception:  # Judging says what is wrong with it.
            part = output.obj
        yield output.digest if part is output.obj else digest(part), part


def _fields(answer: Any) -> list[tuple[Any, Any]]:
    fields = fields_of(answer) or (dict(enumerate(answer)) if type(answer) is tuple else {})
    return list(fields.items()) if 1 < len(fields) <= _MOST_FIELDS else []


def _coarse(exact: bytes, value: Any) -> bytes:
    data = encode_within(value, _SMALL_BYTES)
    return exact if data is None else digest(without_decimals(decode(data)))

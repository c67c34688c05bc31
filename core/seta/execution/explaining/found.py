"""What differs between two versions in the parts that were found, whose code nobody declared."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from seta.data import SampleSet
from seta.discovery.calls import ModelCall
from seta.discovery.libraries import CHAT, TOOL
from seta.discovery.parts import Part
from seta.discovery.protocols import Json, system_turn
from seta.execution.discovering import find_parts, some_samples, surveyed
from seta.pipelines.component import Bare, Function
from seta.pipelines.definition import Pipeline
from seta.pipelines.replacements import replaced
from seta.pipelines.stubs import functions_of
from seta.pipelines.tools import code_behind
from seta.values.copying import isolated

# The conversation, and how its reader wants the reply, stay with the code that makes the call.
_THE_CALLERS = ("messages", "input", "system", "instructions", "stream", "stream_options")
_PROMPT = "system prompt"
_Calls = list[tuple[str, ModelCall]]


def with_movable_parts(
    versions: Sequence[Pipeline], data: Callable[[], SampleSet]
) -> list[Pipeline]:
    """Copies, in which a found part's function is code that could stand in the other version.

    A part that has none goes with the main function: a model that is made during a call, or a
    prompt that depends on the sample.
    """
    for pipeline in (one for one in versions if one._bare):
        find_parts(pipeline, data)
    if not all(one._found for one in versions):
        return list(versions)
    samples = some_samples(data())
    seen = [_calls_by_part(one, samples) for one in versions]
    copies = [replaced(one, []) for one in versions]
    for name, kind in seen[0].keys() & seen[1].keys():
        calls = [one[name, kind] for one in seen]
        if kind == CHAT:
            functions = _asking_as_in_each(calls) if len(samples) > 1 else []
        elif kind == TOOL:
            functions = [_of_tool(code_behind(one, name)) for one in versions]
        else:
            functions = [_of_model(one) for one in calls]
        for copy, function in zip(copies, functions if all(functions) else (), strict=False):
            declared = copy._declarations[name]
            copy._declarations[name] = replace(declared, found_code=function)
    return copies


def _calls_by_part(pipeline: Pipeline, samples: Sequence[Any]) -> dict[tuple[str, str], _Calls]:
    assert pipeline._found
    survey = surveyed(pipeline, Bare(pipeline._found.function), samples)
    parts = (Part(*one) for one in pipeline._found.parts)
    return {
        (part.name, part.kind): survey.calls_of(part)
        for part in parts
        if pipeline._declarations[part.name].is_found
    }


def _of_tool(tool: Any) -> Function | None:
    match functions_of(tool):
        case [(function, None)]:
            return function
    return None


def _of_model(calls: _Calls) -> Function | None:
    """None unless every call was of one method of one model."""
    ways = {(attribute, id(call.model)) for attribute, call in calls}
    is_one = len(ways) == 1 and len(calls) > 1 and calls[0][1].model is not None
    return calls[0][1].function if is_one else None


def _asking_as_in_each(calls: list[_Calls]) -> list[Function | None]:
    """For each version, a chat's fix that sets the fields which both versions keep constant."""
    asked = [[_settings(call.kwargs) for _, call in one] for one in calls]
    if min(map(len, asked)) < 2:
        return []
    names = sorted({name for version in asked for one in version for name in one})
    constant = [
        name
        for name in names
        if all(one.get(name) == version[0].get(name) for version in asked for one in version)
        and (name != _PROMPT or all(name in version[0] for version in asked))
    ]
    return [partial(_asked_with, {name: one[0].get(name) for name in constant}) for one in asked]


def _settings(request: Json) -> Json:
    prompt = {_PROMPT: place[0][place[1]]} if (place := system_turn(request)) else {}
    return {name: one for name, one in request.items() if name not in _THE_CALLERS} | prompt


def _asked_with(settings: Json, /, **request: Any) -> Json:
    request = isolated(request | settings)
    if (prompt := request.pop(_PROMPT, None)) and (place := system_turn(request)):
        place[0][place[1]] = prompt
    return {name: one for name, one in request.items() if one is not None or name not in settings}

"""LangChain's messages, whose ids are new in every run. Imported only when a graph is adapted."""

import copy
import operator
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage
from langgraph.types import Command, Send

from seta.adapters.metadata import counted_metadata
from seta.usercode.fields import fields_of
from seta.values.alteration import with_fields

# The keys by which a service knows a block of content again.
_BLOCK_IDS = ("id", "call_id", "tool_use_id", "signature", "encrypted_content", "extras")
_REASONING = ("reasoning", "reasoning_content", "thinking", "redacted_thinking")
# Followed by a place among the messages of a node's input, these stand in for an id.
_HANDED_ON, _REPLACING = "seta: handed on ", "seta: replacing "


def essence(value: Any, of_answer: bool = False) -> Any:
    """`value` with each message as a dict of what it says."""
    if isinstance(value, BaseMessage):
        return _said(value, of_answer)
    if not messages_in(value):
        return value
    if isinstance(value, list | tuple):
        return [essence(item, of_answer) for item in value]
    return {name: essence(item, of_answer) for name, item in _fields(value).items()}


def messages_in(value: Any) -> list[Any]:
    if isinstance(value, BaseMessage):
        return [value]
    parts = value if isinstance(value, list | tuple) else _fields(value).values()
    return [message for part in parts for message in messages_in(part)]


def without_this_runs_ids(update: Any, state: Any) -> Any:
    """Replay hands an update to other runs, so it must name the state's messages by their place."""
    given = messages_in(state)
    places = {message.id: place for place, message in enumerate(given) if message.id}

    def by_place(message: Any) -> Any:
        if (place := places.get(message.id)) is None:
            return message
        mark = _HANDED_ON if message == given[place] else _REPLACING
        return message.model_copy(update={"id": f"{mark}{place}"})

    return _with_messages(update, by_place)


def with_this_runs_ids(update: Any, state: Any) -> Any:
    """Its tool results also answer the calls that were made here, as a chat API demands."""
    given, made = messages_in(state), [one for one in messages_in(update) if not _is_marked(one)]
    own_calls = {call["id"] for one in made if one.type == "ai" for call in one.tool_calls}
    results = [one for one in made if one.type == "tool" and one.tool_call_id not in own_calls]
    asking = [one for one in given if one.type == "ai"]
    asked = [call["id"] for call in asking[-1].tool_calls] if asking else []
    if len(results) == len(asked) and {one.tool_call_id for one in results} != set(asked):
        for result, call in zip(results, asked, strict=True):
            result.tool_call_id = call

    def by_id(message: Any) -> Any:
        if not _is_marked(message) or (place := int(message.id.split()[-1])) >= len(given):
            return message
        if message.id.startswith(_HANDED_ON):
            return given[place]
        return message.model_copy(update={"id": given[place].id})

    return _with_messages(update, by_id)


def _is_marked(message: Any) -> bool:
    return str(message.id).startswith((_HANDED_ON, _REPLACING))


def _with_messages(value: Any, convert: Callable[[Any], Any]) -> Any:
    """The same object, if that changes none."""
    if isinstance(value, BaseMessage):
        return convert(value)
    if type(value) in (list, tuple):
        items = [_with_messages(item, convert) for item in value]
        return value if all(map(operator.is_, items, value)) else type(value)(items)
    parts = ((name, old, _with_messages(old, convert)) for name, old in _fields(value).items())
    if not (changed := {name: new for name, old, new in parts if new is not old}):
        return value
    if isinstance(value, Send):
        value = copy.copy(value)
        value.arg = changed["arg"]
        return value
    return replace(value, **changed) if isinstance(value, Command) else with_fields(value, changed)


def _fields(value: Any) -> Mapping[Any, Any]:
    return (
        {"node": value.node, "arg": value.arg}
        if isinstance(value, Send)
        else fields_of(value) or {}
    )


def _said(message: Any, of_answer: bool) -> dict[str, Any]:
    if str(message.id).startswith(_HANDED_ON):
        return {"id": message.id}
    calls = [*getattr(message, "tool_calls", ()), *getattr(message, "invalid_tool_calls", ())]
    # Services repeat the tool calls here, and keep signatures under private names.
    left_out = ("tool_calls", *(_REASONING if of_answer else ()))
    extras = {
        "id": _is_marked(message) and message.id,
        "tool_calls": [(call["name"], call["args"]) for call in calls],
        "additional_kwargs": {
            key: _without_ids(part) if key in _REASONING else part
            for key, part in message.additional_kwargs.items()
            if part is not None and key not in left_out and not key.startswith("__")
        },
        "response_metadata": counted_metadata(message.response_metadata, of_answer),
    }
    said = {"role": message.type, "content": message.content}
    if isinstance(message.content, list):
        said["content"] = list(map(_without_ids, message.content))
    if not of_answer:
        said |= {key: getattr(message, key, None) for key in ("name", "status", "artifact")}
    return said | {key: extra for key, extra in extras.items() if extra}


def _without_ids(block: Any) -> Any:
    if not isinstance(block, dict):
        return block
    return {key: part for key, part in block.items() if key not in _BLOCK_IDS}

"""Chats: lists of messages, as OpenAI's and Anthropic's APIs, LangChain and ShareGPT have them."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seta.kinds.base import Kind
from seta.usercode.fields import fields_of

_USERS = ("user", "human")
_TOOLS = ("tool", "function", "function_call", "observation")
_OTHERS = ("assistant", "ai", "gpt", "system", *_TOOLS)
_ROLES = {
    "user": _USERS,
    "assistant": ("assistant", "ai", "gpt", "model"),
    "system": ("system", "developer"),
    "tool": _TOOLS,
}
_AIM = re.compile(rf"({'|'.join(_ROLES)})(-?[1-9]\d*)?")
_SAID = {"content", "tool_calls", "function_call"}
# The items of OpenAI's Responses API that have a `type` and no `role`.
_ITEM = re.compile(r"\w+_call(_output)?|(mcp|tool_search)_\w+|reasoning|compaction|item_reference")


@dataclass(frozen=True)
class Turn:
    """`texts` are by their dotted path in the message. `extras` are tool calls and the like."""

    role: str
    texts: dict[str, str]
    extras: dict[str, Any]

    @property
    def text(self) -> str:
        return "\n".join(self.texts.values())

    @property
    def is_users(self) -> bool:
        return self.role.lower() in _USERS

    @property
    def is_answer(self) -> bool:
        """Whether it is a model's reply in words, which waits for no tool."""
        is_models = self.role.lower() not in (*_USERS, *_TOOLS, "system", "developer", "ipython")
        parts = [(fields_of(part) or {}).get("type") for part in self.extras.values()]
        calls = self.extras.get("tool_calls") or self.extras.get("function_call")
        return is_models and bool(self.text) and not (calls or "tool_use" in parts)

    @property
    def has_usual_role(self) -> bool:
        return self.role.lower() in _USERS + _OTHERS


def turn_of(message: Any) -> Turn | None:
    fields = fields_of(message) or {}
    if isinstance(fields.get("role"), str) and fields.keys() & _SAID:
        who, what = "role", "content"
    elif isinstance(kind := fields.get("type"), str) and _ITEM.fullmatch(kind):
        return Turn(kind, {}, {name: part for name, part in fields.items() if name != "type"})
    else:
        who, what = ("from", "value") if "from" in fields else ("type", "content")
        role = fields.get(who)
        if not (isinstance(role, str) and role in _USERS + _OTHERS and what in fields):
            return None
    content = fields.get(what)
    texts, extras = {}, {name: part for name, part in fields.items() if name not in (who, what)}
    listed = isinstance(content, list)
    for place, part in enumerate(content if isinstance(content, list) else [content]):
        path = f"{what}.{place}" if listed else what
        if isinstance(part, str):
            texts[path] = part
        elif listed and isinstance(text := (fields_of(part) or {}).get("text"), str):
            texts[f"{path}.text"] = text
        elif part is not None:
            extras[path] = part
    return Turn(fields[who].strip(), texts, extras)


def turns_of(chat: Any) -> list[Turn]:
    """None at all unless every item is a message, or a tool's item among them."""
    if not (isinstance(chat, list | tuple) and chat and turn_of(chat[0])):
        return []
    turns = [turn for turn in map(turn_of, chat) if turn]
    has_messages = not all(_ITEM.fullmatch(turn.role) for turn in turns)
    return turns if len(turns) == len(chat) and has_messages else []


def last_user_texts(chat: Any) -> dict[str, str]:
    """By their dotted path in the chat. A turn that only returns a tool's result is passed over."""
    for place, turn in reversed(list(enumerate(turns_of(chat)))):
        if turn.is_users and turn.texts:
            return {f"{place}.{path}": text for path, text in turn.texts.items()}
    return {}


def texts_of_turns(chat: Any, aim: str) -> dict[str, str] | None:
    """By dotted path, those of the turns that `aim` names, or None if it is no name of turns.

    "user" is each turn of the user's, "user1" the first of them, and "user-2" the last but one.
    """
    if not ((found := _AIM.fullmatch(aim)) and (turns := turns_of(chat))):
        return None
    role, number = found[1], int(found[2] or 0)
    chosen = [
        (place, turn)
        for place, turn in enumerate(turns)
        if turn.texts and turn.role.lower() in _ROLES[role]
    ]
    if number:
        chosen = chosen[number - (number > 0) :][:1] if abs(number) <= len(chosen) else []
    return {f"{place}.{path}": text for place, turn in chosen for path, text in turn.texts.items()}


class ChatKind(Kind):
    name, plural, preset = "chat", "chats (lists of messages)", "text"

    def holds(self, value: Any) -> bool:
        return bool(turns_of(value))

    def describe(self, value: Any) -> str:
        return "a chat"

    def size(self, value: Any) -> int:
        return sum(len(turn.text) for turn in turns_of(value))

    def features(self, value: Any) -> dict[str, float]:
        return {"turns": len(value), "length": sum(map(len, last_user_texts(value).values()))}

    def export(self, value: Any, root: Path, stem: str) -> dict[str, Any]:
        return {"id": stem, "messages": value}

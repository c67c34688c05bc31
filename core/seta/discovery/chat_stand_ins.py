"""A fix or a cleaner in the place of a chat that was found."""

import inspect
from collections.abc import AsyncIterable, Callable, Iterable
from dataclasses import dataclass
from typing import Any

from seta.discovery.protocols import (
    CHAT_COMPLETIONS,
    MESSAGES,
    RESPONSES,
    Json,
    reply_in,
    reply_of,
    turns_of,
)
from seta.pipelines.component import Function
from seta.pipelines.stand_ins import Cleaner, StandIn
from seta.values.copying import isolated
from seta.values.replies import Reply


@dataclass(frozen=True)
class ChatStandIn(StandIn):
    """Its function takes the request's fields by name.

    It gives the request to send in its place, or the reply: as text, or as a client returns it.
    """

    def of(self, original: Function, source: str, resource: Callable[[str], Any]) -> Function:
        fix = StandIn(self.function, self.resources).of(dict, source, resource)

        def call(**request: Any) -> Any:
            given = fix(**self._cleaned(request))
            return original(**given) if _is_request(given) else _as_reply(given)

        async def call_async(**request: Any) -> Any:
            given = fix(**self._cleaned(request))
            given = await given if inspect.isawaitable(given) else given
            if isinstance(given, AsyncIterable):
                given = [event async for event in given]
            return await original(**given) if _is_request(given) else _as_reply(given)

        return call_async if inspect.iscoroutinefunction(original) else call

    def _cleaned(self, request: Json) -> Json:
        """A cleaner is for what the user said, and not for the prompt or the model's name."""
        request = dict(isolated(request))
        for cleaner in self.cleaners:
            if isinstance(request.get("input"), str):
                request["input"] = cleaner(request["input"])
            for turn in (one for one in turns_of(request) if one.get("role") == "user"):
                turn["content"] = _with_clean_text(turn["content"], cleaner)
        return request


def _with_clean_text(content: Any, cleaner: Cleaner) -> Any:
    if isinstance(content, str):
        return cleaner(content)
    return [one | {"text": cleaner(one["text"])} if "text" in one else one for one in content]


def _is_request(given: Any) -> bool:
    return isinstance(given, dict) and not given.keys().isdisjoint(("messages", "input", "prompt"))


def _as_reply(given: Any) -> Reply:
    if isinstance(given, Reply):
        return given
    if isinstance(given, str):
        return reply_of(given, [], "stop")
    is_stream = isinstance(given, Iterable) and not hasattr(given, "model_dump")
    events = list(given) if is_stream else [given]
    if not (events and all(hasattr(one, "model_dump") for one in events)):
        if inspect.iscoroutine(given):
            given.close()
            raise TypeError("This chat is not async, so its fix cannot be.")
        raise TypeError(
            "A chat's fix must return a request, a text or a client's response, "
            f"not {type(given).__name__}."
        )
    events = [one.model_dump(mode="json", exclude_none=True, warnings=False) for one in events]
    is_of_responses = "output" in events[0] or "response" in events[0]
    other = RESPONSES if is_of_responses else MESSAGES
    return reply_in(CHAT_COMPLETIONS if "choices" in events[0] else other, events)

"""Reading requests and replies of Chat Completions, Responses and Messages, streamed or not."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from seta.values.replies import Reply, Wire

Json = dict[str, Any]
# The texts, the (name, arguments) of tool calls, and why it ended.
_Said = tuple[list[str], list[tuple[str, Any]], str | None]
_CALLERS = ("function", "custom")
_IDS = ("id", "call_id", "tool_call_id", "tool_use_id")
CHAT_COMPLETIONS, RESPONSES, MESSAGES = "/chat/completions", "/responses", "/v1/messages"


def protocol_of(path: str, request: Json) -> str | None:
    """None for what is no chat. The clouds serve Messages under paths of their own."""
    if "anthropic_version" in request and path.endswith(("/invoke", "awPredict")):
        return MESSAGES
    is_chat = "messages" in request or "input" in request or "prompt" in request
    return next(filter(path.endswith, PROTOCOLS), None) if is_chat else None


def is_streamed(headers: Mapping[str, str]) -> bool:
    return "event-stream" in headers.get("content-type", "")


def events_of(headers: Mapping[str, str], body: bytes) -> list[Json]:
    """The events of a stream, or else the whole reply as one."""
    if not is_streamed(headers):
        return [json.loads(body)]
    data = (line[5:].strip() for line in body.splitlines() if line.startswith(b"data:"))
    return [json.loads(one) for one in data if one.startswith(b"{")]


def read_reply(wire: Wire) -> Reply:
    reply = reply_in(wire.protocol, events_of(wire.headers, wire.body))
    reply.wire = wire
    return reply


def reply_in(protocol: str, events: list[Json]) -> Reply:
    texts, calls, reason = PROTOCOLS[protocol](events)
    tool_calls = [{"name": name, "arguments": _from_json(given)} for name, given in calls]
    return reply_of("".join(texts), tool_calls, reason)


def reply_of(text: str, tool_calls: list[Json], reason: str | None) -> Reply:
    parsed = _from_json(text)
    return Reply(text or None, tool_calls, None if parsed is text else parsed, reason)


def tokens_in(events: list[Json]) -> tuple[int, int] | None:
    """Those that the model read and those that it wrote, if the service has counted them."""
    usage = Json()
    for event in events:
        whole = event.get("response") or event.get("message") or event
        usage |= {name: n for name, n in (whole.get("usage") or {}).items() if n is not None}
    if (read := usage.get("input_tokens", usage.get("prompt_tokens"))) is None:
        return None
    # Messages counts these apart.
    read += sum(usage.get(f"cache_{how}_input_tokens", 0) for how in ("read", "creation"))
    return read, usage.get("output_tokens") or usage.get("completion_tokens") or 0


def turns_of(request: Json) -> list[Json]:
    turns = request.get("messages") or request.get("input")
    return [one for one in turns if isinstance(one, dict)] if isinstance(turns, list) else []


def system_turn(request: Json) -> tuple[Json, str] | None:
    """What holds the system prompt, and under which key."""
    places = [(request, "system"), (request, "instructions")]
    roles = ("system", "developer")
    places += [(turn, "content") for turn in turns_of(request) if turn.get("role") in roles]
    return next(((holder, key) for holder, key in places if holder.get(key)), None)


def system_prompt(request: Json) -> str:
    first = place[0][place[1]] if (place := system_turn(request)) else ""
    return first if isinstance(first, str) else " ".join(one.get("text", "") for one in first)


def offered_tools(request: Json) -> list[str]:
    """The names of those that the caller is to run, and not the service."""
    tools = (one for one in request.get("tools") or () if one.get("type", "custom") in _CALLERS)
    names = ((one.get("function") or one.get("custom") or one).get("name") for one in tools)
    return [name for name in names if name]


def without_ids(value: Any) -> Any:
    """A list of messages without the ids that a service gives to them and to their tool calls."""
    if not isinstance(value, list):
        return value
    return [
        {
            name: without_ids(part) if name in ("content", "tool_calls") else part
            for name, part in item.items()
            if name not in _IDS
        }
        if isinstance(item, Mapping) and item.get("type") != "item_reference"
        else item
        for item in value
    ]


def _from_json(text: Any) -> Any:
    try:
        return json.loads(text) if isinstance(text, str) and text.lstrip()[:1] in "{[" else text
    except ValueError:
        return text


def _chat_completions(events: list[Json]) -> _Said:
    texts: defaultdict[int, str] = defaultdict(str)
    calls: defaultdict[tuple[int, int], list[str]] = defaultdict(lambda: ["", ""])
    reason = None
    for event in events:
        for choice in event.get("choices") or ():
            index, said = choice.get("index", 0), choice.get("message") or choice.get("delta") or {}
            texts[index] += said.get("content") or said.get("refusal") or ""
            reason = choice.get("finish_reason") or reason
            for position, call in enumerate(said.get("tool_calls") or ()):
                so_far = calls[index, call.get("index", position)]
                function = call.get("function") or call.get("custom") or {}
                so_far[0] += function.get("name") or ""
                so_far[1] += function.get("arguments") or function.get("input") or ""
    text = "\n".join(texts[index] for index in sorted(texts))
    return [text], [(name, given) for name, given in calls.values()], reason


def _responses(events: list[Json]) -> _Said:
    # A stream's last event holds the whole response.
    whole = next((one["response"] for one in reversed(events) if "response" in one), events[-1])
    items = whole.get("output") or ()
    parts = (part for item in items if item["type"] == "message" for part in item["content"])
    texts = [part.get("text") or part.get("refusal") or "" for part in parts]
    calls = [
        (item.get("name", item["type"]), item.get("arguments", item.get("input")))
        for item in items
        if item["type"].endswith("_call")
    ]
    reason = (whole.get("incomplete_details") or {}).get("reason") or whole.get("status")
    return texts, calls, reason


def _messages(events: list[Json]) -> _Said:
    blocks: list[Json] = []
    reason = None
    for event in events:
        whole, delta = event.get("message", event), event.get("delta") or {}
        blocks += whole.get("content") or ()
        blocks += [event["content_block"]] if "content_block" in event else []
        for name in delta.keys() & {"text", "partial_json"}:
            blocks[event["index"]][name] = blocks[event["index"]].get(name, "") + delta[name]
        reason = whole.get("stop_reason") or delta.get("stop_reason") or reason
    calls = [
        (one["name"], one.get("partial_json") or one["input"])
        for one in blocks
        if one["type"].endswith("tool_use")
    ]
    return [one["text"] for one in blocks if one["type"] == "text"], calls, reason


# By the end of a request's path.
PROTOCOLS: dict[str, Callable[[list[Json]], _Said]] = {
    CHAT_COMPLETIONS: _chat_completions,
    RESPONSES: _responses,
    MESSAGES: _messages,
}

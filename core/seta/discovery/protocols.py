"""Reading requests and replies of Chat Completions, Responses and Messages, streamed or not."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from seta.values.replies import Reply, Wire

Json = dict[str, Any]
# The texts, the (name, arguments) of tool calls, why it ended, and the usage figures.
_Said = tuple[list[str], list[tuple[str, Any]], str | None, Json]
_IDS = ("id", "call_id", "tool_call_id", "tool_use_id")


def read_reply(protocol: str, model: str, headers: dict[str, str], body: bytes) -> Reply:
    if "event-stream" in headers.get("content-type", ""):
        data = (line[5:].strip() for line in body.splitlines() if line.startswith(b"data:"))
        events = [json.loads(one) for one in data if one.startswith(b"{")]
    else:
        events = [json.loads(body)]
    texts, calls, reason, usage = PROTOCOLS[protocol](events)
    text = "".join(texts) or None
    parsed = _from_json(text)
    tool_calls = [{"name": name, "arguments": _from_json(given)} for name, given in calls]
    reply = Reply(text, tool_calls, None if parsed is text else parsed, reason)
    tokens_in = usage.get("input_tokens", usage.get("prompt_tokens"))
    if tokens_in is not None:  # Messages counts these apart.
        tokens_in += sum(
            usage.get(f"cache_{how}_input_tokens") or 0 for how in ("read", "creation")
        )
    tokens_out = usage.get("output_tokens", usage.get("completion_tokens"))
    reply.wire = Wire(model, headers, body, tokens_in, tokens_out)
    return reply


def system_prompt(request: Json) -> str:
    turns = request.get("messages") or request.get("input")
    given = [request.get("system"), request.get("instructions")]
    for turn in turns if isinstance(turns, list) else ():
        if isinstance(turn, Mapping) and turn.get("role") in ("system", "developer"):
            given.append(turn.get("content"))
    first = next(filter(None, given), "")
    return first if isinstance(first, str) else " ".join(one.get("text", "") for one in first)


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
    reason, usage = None, Json()
    for event in events:
        usage = event.get("usage") or usage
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
    return [text], [(name, given) for name, given in calls.values()], reason, usage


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
    return texts, calls, reason, whole.get("usage") or {}


def _messages(events: list[Json]) -> _Said:
    blocks: list[Json] = []
    reason, usage = None, Json()
    for event in events:
        whole, delta = event.get("message", event), event.get("delta") or {}
        blocks += whole.get("content") or ()
        blocks += [event["content_block"]] if "content_block" in event else []
        for name in delta.keys() & {"text", "partial_json"}:
            blocks[event["index"]][name] = blocks[event["index"]].get(name, "") + delta[name]
        reason = whole.get("stop_reason") or delta.get("stop_reason") or reason
        usage |= {name: n for name, n in (whole.get("usage") or {}).items() if n is not None}
    calls = [
        (one["name"], one.get("partial_json") or one["input"])
        for one in blocks
        if one["type"].endswith("tool_use")
    ]
    return [one["text"] for one in blocks if one["type"] == "text"], calls, reason, usage


# By the end of a request's path.
PROTOCOLS: dict[str, Callable[[list[Json]], _Said]] = {
    "/chat/completions": _chat_completions,
    "/responses": _responses,
    "/v1/messages": _messages,
}

"""Writing a reply that no service has sent, such as a faulty one, as a service would send it."""

import json
from collections.abc import Callable, Iterator

from seta.discovery.protocols import CHAT_COMPLETIONS, MESSAGES, RESPONSES, Json
from seta.values.digest import digest
from seta.values.replies import Reply, Wire

_CUT_OFF = ("length", "max_tokens", "max_output_tokens")
# The id, the name and the arguments as text.
_ToolCall = tuple[str, str, str]
# The whole reply, and the same as the events of a stream.
_Forms = tuple[Json, Iterator[Json]]


def rendered(reply: Reply, protocol: str, request: Json) -> Wire:
    """Its ids follow from the request, so that they differ from turn to turn of a chat."""
    name = digest(request).hex()[:16]
    calls = [
        (f"call_{name}{number}", one["name"], _as_text(one["arguments"]))
        for number, one in enumerate(reply.tool_calls)
    ]
    head = {"id": f"seta_{name}", "model": request.get("model", "")}
    is_cut_off = reply.finish_reason in _CUT_OFF
    whole, events = _WRITERS[protocol](head, reply.text or "", calls, is_cut_off)
    if not request.get("stream"):
        return Wire(protocol, {"content-type": "application/json"}, json.dumps(whole).encode())
    lines = (
        (f"event: {one['type']}\n" if "type" in one else "") + f"data: {json.dumps(one)}\n\n"
        for one in events
    )
    text = "".join(lines) + "data: [DONE]\n\n" * (protocol == CHAT_COMPLETIONS)
    return Wire(protocol, {"content-type": "text/event-stream"}, text.encode())


def _as_text(arguments: object) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _chat_completions(head: Json, text: str, calls: list[_ToolCall], is_cut_off: bool) -> _Forms:
    message: Json = {"role": "assistant", "content": text or (None if calls else "")}
    if calls:
        message["tool_calls"] = [
            {"index": at, "id": key, "type": "function", "function": {"name": n, "arguments": a}}
            for at, (key, n, a) in enumerate(calls)
        ]
    reason = "length" if is_cut_off else "tool_calls" if calls else "stop"
    usage = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
    choice, head = {"index": 0, "finish_reason": reason}, head | {"created": 1, "usage": usage}
    whole = head | {"object": "chat.completion", "choices": [choice | {"message": message}]}
    chunk = head | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
    return whole, iter([chunk])


def _responses(head: Json, text: str, calls: list[_ToolCall], is_cut_off: bool) -> _Forms:
    part = {"type": "output_text", "text": text, "annotations": []}
    message = {"id": head["id"], "type": "message", "role": "assistant", "content": [part]}
    items: list[Json] = [message] if text or not calls else []
    items += [
        {"id": key, "call_id": key, "type": "function_call", "name": name, "arguments": given}
        for key, name, given in calls
    ]
    status = "incomplete" if is_cut_off else "completed"
    whole = head | {"object": "response", "created_at": 1, "status": status, "output": items}
    whole["incomplete_details"] = {"reason": "max_output_tokens"} if is_cut_off else None

    def events() -> Iterator[Json]:
        yield {"type": "response.created", "response": whole | {"output": []}}
        for index, item in enumerate(items):
            at: Json = {"output_index": index, "item_id": item["id"], "content_index": 0}
            empty: Json = {"content": []} if item is message else {"arguments": ""}
            yield at | {"type": "response.output_item.added", "item": item | empty}
            if item is message:
                yield at | {"type": "response.content_part.added", "part": part | {"text": ""}}
                yield at | {"type": "response.output_text.delta", "delta": text, "logprobs": []}
                yield at | {"type": "response.output_text.done", "text": text, "logprobs": []}
            else:
                kind = "response.function_call_arguments.delta"
                yield at | {"type": kind, "delta": item["arguments"]}
            yield at | {"type": "response.output_item.done", "item": item}
        yield {"type": f"response.{status}", "response": whole}

    return whole, (one | {"sequence_number": number} for number, one in enumerate(events()))


def _messages(head: Json, text: str, calls: list[_ToolCall], is_cut_off: bool) -> _Forms:
    blocks: list[Json] = [{"type": "text", "text": text}] if text or not calls else []
    blocks += [
        {"type": "tool_use", "id": key, "name": name, "input": json.loads(given)}
        for key, name, given in calls
    ]
    end = {"stop_reason": "max_tokens" if is_cut_off else "tool_use" if calls else "end_turn"}
    usage = {"input_tokens": 0, "output_tokens": 0}
    begun = head | {"type": "message", "role": "assistant", "content": [], "usage": usage}

    def events() -> Iterator[Json]:
        yield {"type": "message_start", "message": begun}
        for index, block in enumerate(blocks):
            empty: Json = {"text": ""}
            delta = {"type": "text_delta", "text": text}
            if "input" in block:
                empty = {"input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            yield {"type": "content_block_start", "index": index, "content_block": block | empty}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        yield {"type": "message_delta", "delta": end, "usage": usage}
        yield {"type": "message_stop"}

    return begun | end | {"content": blocks}, events()


_WRITERS: dict[str, Callable[[Json, str, list[_ToolCall], bool], _Forms]] = {
    CHAT_COMPLETIONS: _chat_completions,
    RESPONSES: _responses,
    MESSAGES: _messages,
}

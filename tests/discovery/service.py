"""A local chat service in three protocols. Its model is rules, and words its answers at random.

Given tools, it calls each in turn with the user's question, and then answers with their results.
"""

import json
import random
import re
import threading
import uuid
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.discovery.shop import passage

OPENINGS = ("The answer is", "It is", "I found", "That would be", "Here you are", "Sure")


def decide(request, rng):
    """Text, or the name and the arguments of a tool call."""
    turns = request.get("messages") or request["input"]
    turns = [{"role": "user", "content": turns}] if isinstance(turns, str) else turns
    said = [text_of(one["content"]) for one in turns if one.get("role") == "user"][-1]
    results = [text_of(one["content"]) for one in turns if one.get("role") == "tool"]
    tools = [one.get("function", one)["name"] for one in request.get("tools") or ()]
    if len(results) < len(tools):
        return tools[len(results)], {"question": said}
    if request["model"] == "echo":
        return said
    if request["model"] == "lenient":
        return "other" if "cancel" in said else "refund"
    if request["model"] == "strict":
        return "refund" if "refund" in said else "other"
    facts = results or re.findall(r"\d+ years", said)[:1] or ["unknown"]
    text = f"{rng.choice(OPENINGS)}: {' '.join(facts)}"
    text = passage(said) if request["model"] == "catalogue" else text
    if field := re.search(r"starting with the field `(.+?)`", said):  # As DSPy asks.
        return f"{field[1]}\n{text}\n\n[[ ## completed ## ]]"
    return text


def text_of(content):
    return content if isinstance(content, str) else " ".join(one["text"] for one in content)


def chat_completions(said, is_streamed):
    head = {"id": uuid.uuid4().hex, "model": "rules", "created": 1, "object": "chat.completion"}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    if isinstance(said, str):
        message, reason = {"content": said}, "stop"
        pieces = [{"content": piece} for piece in (said[:2], said[2:])]
    else:
        text, call = json.dumps(said[1]), {"id": uuid.uuid4().hex, "type": "function"}
        message = {"tool_calls": [call | {"function": {"name": said[0], "arguments": text}}]}
        first = call | {"function": {"name": said[0], "arguments": text[:5]}}
        parts = (first, {"function": {"arguments": text[5:]}})
        pieces, reason = [{"tool_calls": [one | {"index": 0}]} for one in parts], "tool_calls"
    if not is_streamed:
        choice = {"index": 0, "message": {"role": "assistant"} | message, "finish_reason": reason}
        return head | {"choices": [choice], "usage": usage}
    choices = [{"index": 0, "delta": piece} for piece in pieces]
    choices.append({"index": 0, "delta": {}, "finish_reason": reason})
    return [*(head | {"choices": [one]} for one in choices), head | {"choices": [], "usage": usage}]


def responses(said, is_streamed):
    item = {"id": uuid.uuid4().hex, "status": "completed"}
    if isinstance(said, str):
        item |= {"type": "message", "content": [{"type": "output_text", "text": said}]}
    else:
        item |= {"type": "function_call", "name": said[0], "arguments": json.dumps(said[1])}
    whole = {"id": uuid.uuid4().hex, "status": "completed", "output": [item]}
    whole["usage"] = {"input_tokens": 100, "output_tokens": 10}
    begun = {"type": "response.created", "response": {"id": whole["id"], "output": []}}
    return [begun, {"type": "response.completed", "response": whole}] if is_streamed else whole


def messages(said, is_streamed):
    head = {"id": uuid.uuid4().hex, "type": "message", "role": "assistant", "model": "rules"}
    if isinstance(said, str):
        block, reason = {"type": "text", "text": said}, "end_turn"
        empty, deltas = (
            {"text": ""},
            [{"type": "text_delta", "text": t} for t in said.partition(" ")],
        )
    else:
        block = {"type": "tool_use", "id": uuid.uuid4().hex, "name": said[0], "input": said[1]}
        text, empty, reason = json.dumps(said[1]), {"input": {}}, "tool_use"
        deltas = [{"type": "input_json_delta", "partial_json": t} for t in (text[:5], text[5:])]
    usage = {"input_tokens": 100, "output_tokens": 10}
    if not is_streamed:
        return head | {"content": [block], "stop_reason": reason, "usage": usage}
    begun = head | {"content": [], "usage": usage | {"output_tokens": 1}}
    return [
        {"type": "message_start", "message": begun},
        {"type": "content_block_start", "index": 0, "content_block": block | empty},
        *({"type": "content_block_delta", "index": 0, "delta": one} for one in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 10}},
        {"type": "message_stop"},
    ]


RENDERERS = {"completions": chat_completions, "responses": responses, "messages": messages}


def rendered(path, said, is_streamed):
    """The content type and the body."""
    reply = RENDERERS[path.rpartition("/")[2]](said, is_streamed)
    if not is_streamed:
        return "application/json", json.dumps(reply).encode()
    named = (f"event: {one['type']}\n" if "type" in one else "" for one in reply)
    lines = (f"{name}data: {json.dumps(one)}\n\n" for name, one in zip(named, reply, strict=True))
    return "text/event-stream", "".join(lines).encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        self.server.requests += [request] * (status == 200)
        if status != 200:
            kind, body = "application/json", b'{"error": {"message": "Not now"}}'
        elif self.path.endswith(("/embeddings", "/speech")):
            data = [{"index": 0, "embedding": [float(len(request["input"]))]}]
            usage = {"usage": {"prompt_tokens": 100}} if "embed" in self.path else {}
            kind, body = "application/json", json.dumps({"data": data} | usage).encode()
        else:
            said = decide(request, self.server.rng)
            kind, body = rendered(self.path, said, request.get("stream"))
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def handle(self):
        with suppress(ConnectionResetError):  # A client may drop a connection that it kept open.
            super().handle()

    def log_message(self, *args):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads, server.requests, server.rng = True, [], random.Random(0)
        server.statuses = []  # Of its next replies.
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

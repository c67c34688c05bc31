"""Chats, met where OpenAI's and Anthropic's clients send them: at the public `send` of httpx.

The component takes the request's body and gives a `Reply`. The client then gets the bytes of that
reply as if they had just come, so streams, raw responses and parsed output all work as ever.
"""

import inspect
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from seta.discovery.calls import ModelCall
from seta.discovery.protocols import Json, is_streamed, protocol_of, read_reply, system_prompt
from seta.discovery.rendering import rendered
from seta.errors import SetaError
from seta.pipelines.component import Function
from seta.store.records import UNSCORED
from seta.tracing.trace import Unscored
from seta.values.replies import Reply, Wire

HTTP_LIBRARIES = ("httpx", "httpx2")
# The body is handed on decoded.
_ENCODING = ("content-encoding", "content-length", "transfer-encoding")
# With those from 500 on, the statuses after which the clients try again.
_PASSING = (408, 409, 429)
# Not an argument: a client is no data, and a request's headers hold its key.
_exchange: ContextVar["_Exchange"] = ContextVar("exchange")


class RefusedRequest(Exception):
    """A chat service's error. Without a `response`, its cause is that of the connection."""

    def __init__(self, message: str, response: Any = None) -> None:
        super().__init__(message)
        self.response = response


class ServiceUnavailable(RefusedRequest):
    """One that may pass. A run tries again itself, or the client's tries would be further calls."""


def require_known_clients() -> None:
    """A client that sends by another library would have all its calls missed."""
    loaded = [sys.modules[name] for name in HTTP_LIBRARIES if name in sys.modules]
    known = tuple(library.Client for library in loaded)
    for maker in filter(None, map(sys.modules.get, ("openai", "anthropic"))):
        if not issubclass(getattr(maker, "DefaultHttpxClient", object), known):
            raise SetaError(
                f"This version of {maker.__name__} does not send by httpx, so its calls cannot be "
                "found. Install another, or put @pipeline.watch on the functions that call it."
            )


def body_of(request: Any) -> Json:
    """Empty unless it posts a JSON object."""
    if request.method == "POST" and "json" in request.headers.get("content-type", ""):
        with suppress(ValueError, RuntimeError):  # Compressed, or a stream that is yet to be read.
            return body if isinstance(body := json.loads(request.content), dict) else {}
    return {}


def chat_call(_: Any, send: Function, /, request: Any, **options: Any) -> ModelCall | None:
    """None for a request that is no chat, such as an upload."""
    body = body_of(request)
    if (protocol := protocol_of(request.url.path, body)) is None:
        return None
    _exchange.set(exchange := _Exchange(send, request, options, protocol))
    function = _send_async if inspect.iscoroutinefunction(send) else _send
    label, prompt = str(body.get("model", "chat")), system_prompt(body)
    return ModelCall(function, (), body, None, label, prompt, exchange.hand_back, exchange.recover)


def _send(**body: Any) -> Reply:
    exchange = _exchange.get()
    with exchange.connected():
        return exchange.read(exchange.send(body))


async def _send_async(**body: Any) -> Reply:
    exchange = _exchange.get()
    with exchange.connected():
        return exchange.read(await exchange.send(body))


@dataclass(frozen=True)
class _Exchange:
    """One request, and the `send` that it was given to."""

    function: Function
    request: Any
    options: dict[str, Any]
    protocol: str

    @property
    def _library(self) -> Any:
        return sys.modules[type(self.request).__module__.partition(".")[0]]

    def send(self, body: Json) -> Any:
        request = asked = self.request
        if body != body_of(asked):
            given = {"headers": _without_encoding(asked.headers), "extensions": asked.extensions}
            request = self._library.Request(asked.method, asked.url, json=body, **given)
        return self.function(request, **self.options | {"stream": False})

    @contextmanager
    def connected(self) -> Iterator[None]:
        try:
            yield
        except self._library.TransportError as error:
            raise ServiceUnavailable(f"{type(error).__name__}: {error}") from error

    def read(self, response: Any) -> Reply:
        if not response.is_success:
            status = response.status_code
            kind = ServiceUnavailable if status in _PASSING or status >= 500 else RefusedRequest
            raise kind(f"HTTP {status}: {response.text:.300}", response)
        wire = Wire(self.protocol, _without_encoding(response.headers), response.content)
        try:
            return read_reply(wire)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise RefusedRequest(f"No chat's reply: {response.text:.300}", response) from None

    def hand_back(self, reply: Any) -> Any:
        if not isinstance(reply, Reply):
            what = type(reply).__name__
            raise Unscored(UNSCORED, f"A chat's client cannot be handed a {what} for a reply")
        wire = self._wire_of(reply)
        return self._response(200, wire.headers, wire.body)

    def recover(self, error: Exception) -> Any:
        """The client gets what it would have got, and raises an error of its own."""
        if not isinstance(error, RefusedRequest):
            raise error
        if (sent := error.response) is None:
            raise error.__cause__ or error
        return self._response(sent.status_code, _without_encoding(sent.headers), sent.content)

    def _wire_of(self, reply: Reply) -> Wire:
        """As it was sent, unless it has been altered or is wanted in another form."""
        request = body_of(self.request)
        if hasattr(reply, "wire"):
            sent, form = read_reply(wire := reply.wire), (wire.protocol, is_streamed(wire.headers))
            if sent == reply and form == (self.protocol, bool(request.get("stream"))):
                return wire
            if reply.text == sent.text and reply.parsed != sent.parsed:
                reply = replace(reply, text=json.dumps(reply.parsed))
        return rendered(reply, self.protocol, request)

    def _response(self, status: int, headers: dict[str, str], body: bytes) -> Any:
        made = self._library.Response(status, headers=headers, content=body, request=self.request)
        made.elapsed = timedelta()
        return made


def _without_encoding(headers: Any) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name not in _ENCODING}

"""Calls through OpenAI's and Anthropic's clients, which are generated from one design.

The component takes the request's body and gives a `Reply`. The client then parses the bytes of that
reply as if they had just come, so streams, raw responses and parsed output all work as ever.
"""

import copy
import inspect
import sys
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

from seta.discovery.calls import ModelCall
from seta.discovery.protocols import PROTOCOLS, read_reply, system_prompt
from seta.pipelines.component import Function
from seta.store.records import UNSCORED
from seta.tracing.trace import Unscored
from seta.values.replies import Reply

# With these the client wraps the response, or reads it only on demand.
_WRAPPING = ("x-stainless-raw-response", "____stainless_override_cast_to")
# The body is handed on decoded.
_ENCODING = ("content-encoding", "content-length", "transfer-encoding")
# Not an argument: a client and its options are no data, and the options are new for each call.
_exchange: ContextVar["_Exchange"] = ContextVar("exchange")


def chat_call(client: Any, request: Function, *args: Any, **kwargs: Any) -> ModelCall | None:
    """None for a request that is no chat, such as an upload."""
    given = inspect.signature(request).bind(*args, **kwargs).arguments
    options = given["options"]
    protocol = next(filter(options.url.partition("?")[0].endswith, PROTOCOLS), None)
    if protocol is None or options.method.lower() != "post":
        return None
    exchange = _Exchange(client, request, protocol, given)
    _exchange.set(exchange)
    body = dict(exchange.options.json_data)
    send = _send_async if inspect.iscoroutinefunction(request) else _send
    label, prompt = str(body.get("model", "chat")), system_prompt(body)
    return ModelCall(send, (), body, None, label, prompt, exchange.hand_back)


def _send(**body: Any) -> Reply:
    exchange = _exchange.get()
    return exchange.read(exchange.send(body), body)


async def _send_async(**body: Any) -> Reply:
    exchange = _exchange.get()
    return exchange.read(await exchange.send(body), body)


class _Exchange:
    """One request, and the way in which its caller wants the response."""

    def __init__(self, client: Any, request: Function, protocol: str, given: dict[str, Any]):
        self._client, self._request, self._protocol = client, request, protocol
        self.options = options = copy.copy(given["options"])
        # Anthropic's client leaves omitted arguments in the body until this step.
        if prepare := getattr(sys.modules[request.__module__], "prepare_request_data", None):
            options.json_data = prepare(options.json_data, location="body")
        self._wanted = {
            "cast_to": client._maybe_override_cast_to(given["cast_to"], options),
            "stream": given.get("stream", False),
            "stream_cls": given.get("stream_cls"),
        }
        self._http_request = client._build_request(options.model_copy(update={"json_data": None}))
        # httpx or httpx2, whichever this client was given.
        library = type(self._http_request).__module__.partition(".")[0]
        self._response_class = sys.modules[library].Response

    def send(self, body: dict[str, Any]) -> Any:
        options = copy.copy(self.options)
        headers = options.headers or {}
        options.headers = {name: headers[name] for name in headers if name.lower() not in _WRAPPING}
        options.json_data = body
        return self._request(self._response_class, options)

    def read(self, response: Any, body: dict[str, Any]) -> Reply:
        headers = {name: one for name, one in response.headers.items() if name not in _ENCODING}
        return read_reply(self._protocol, str(body.get("model")), headers, response.content)

    def hand_back(self, reply: Any) -> Any:
        wire = getattr(reply, "wire", None)
        if not wire or read_reply(self._protocol, *wire[:3]) != reply:
            raise Unscored(
                UNSCORED,
                "A chat client can only be handed a reply that a service has sent. To alter or "
                "replace one, watch the function that reads it",
            )
        response = self._response_class(
            200, headers=wire.headers, content=wire.body, request=self._http_request
        )
        response.elapsed = timedelta()
        return self._client._process_response(
            options=self.options, response=response, **self._wanted
        )

"""Seeing each request to a model's service as it is made, whichever code makes it.

The hooks stay in place once their library is imported, and idle while nobody counts.
"""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, wraps
from itertools import pairwise
from typing import Any

from wrapt import register_post_import_hook

from seta.discovery.clients import HTTP_LIBRARIES, body_of
from seta.discovery.protocols import events_of, protocol_of, tokens_in

# Takes the model, and its input and output tokens if the service has counted them.
Record = Callable[[str, tuple[int, int] | None], None]
_MAKERS = re.compile("openai|anthropic", re.IGNORECASE)
_PROVIDER = re.compile(r"^[^/:]*[/:]")
_PAID, _FREE = ("/completions", "/embeddings"), ("/moderations", "/count_tokens", "/input_tokens")


@dataclass(eq=False)
class _Payer:
    record: Record
    outer: "_Payer | None" = None


_current: ContextVar[_Payer | None] = ContextVar("seta_payer", default=None)
_calls: list[_Payer] = []
_defaults: list[_Payer] = []


@contextmanager
def counting(record: Record) -> Iterator[None]:
    """Tells `record` of each request that the code within makes, unless an inner one is told."""
    _install_hooks()
    _calls.append(payer := _Payer(record, _current.get() or _only_call()))
    token = _current.set(payer)
    try:
        yield
    finally:
        _current.reset(token)
        _calls.remove(payer)


@contextmanager
def counting_the_rest(record: Record) -> Iterator[None]:
    """Tells `record` of each request, on any thread, that nobody else is told of."""
    _install_hooks()
    _defaults.append(payer := _Payer(record))
    try:
        yield
    finally:
        _defaults.remove(payer)


def _only_call() -> _Payer | None:
    """A thread of the user's has no context of ours, yet works for the one call under way."""
    calls = list(_calls)
    is_one = all(inner.outer is outer for outer, inner in pairwise(calls))
    is_ours = threading.current_thread().name.startswith("seta-")
    return calls[-1] if calls and is_one and not is_ours else None


def _payer() -> _Payer | None:
    return _current.get() or _only_call() or next(reversed(_defaults), None)


def _paid_model(request: Any) -> str | None:
    """None if it asks no model. A form, such as one with audio, is known by its path."""
    path, body = request.url.path, body_of(request)
    is_known = protocol_of(path, body) or (path.endswith(_PAID) and "model" in body)
    is_of_a_client = request.method == "POST" and _MAKERS.search(
        request.headers.get("user-agent", "")
    )
    if path.endswith(_FREE) or not (is_known or is_of_a_client):
        return None
    return str(body.get("model") or path)


def _tokens_of(response: Any) -> tuple[int, int] | None:
    with suppress(AttributeError, TypeError, ValueError):  # It is audio, or of another form.
        return tokens_in(events_of(response.headers, response.content))
    return None


def _hook_http(library: Any) -> None:
    """A stream is read to its end at once, since its count comes last."""
    send, send_async = library.Client.send, library.AsyncClient.send

    @wraps(send)
    def counted(client: Any, request: Any, **options: Any) -> Any:
        if not ((payer := _payer()) and (model := _paid_model(request))):
            return send(client, request, **options)
        response = send(client, request, **options | {"stream": False})
        if response.is_success:
            payer.record(model, _tokens_of(response))
        return response

    @wraps(send_async)
    async def counted_async(client: Any, request: Any, **options: Any) -> Any:
        if not ((payer := _payer()) and (model := _paid_model(request))):
            return await send_async(client, request, **options)
        response = await send_async(client, request, **options | {"stream": False})
        if response.is_success:
            payer.record(model, _tokens_of(response))
        return response

    library.Client.send, library.AsyncClient.send = counted, counted_async


def _hook_dspy(engines: Any) -> None:
    """DSPy's own engines speak HTTP by themselves. Its cache comes before them."""

    def record(request: Any, *ends: Any) -> None:
        usages = (getattr(one, "usage", None) for one in reversed(ends))
        usage = next((one for one in usages if one and one.input_tokens is not None), None)
        if payer := _payer():
            tokens = (usage.input_tokens, usage.output_tokens or 0) if usage else None
            payer.record(_PROVIDER.sub("", request.model), tokens)

    own, own_async = engines.LM15Engine, engines.AsyncLM15Engine
    complete, stream = own.complete, own.stream
    complete_async, stream_async = own_async.complete, own_async.stream

    def completed(engine: Any, request: Any) -> Any:
        record(request, response := complete(engine, request))
        return response

    async def completed_async(engine: Any, request: Any) -> Any:
        record(request, response := await complete_async(engine, request))
        return response

    def streamed(engine: Any, request: Any) -> Any:
        events = stream(engine, request)
        if _payer():
            record(request, *(events := list(events)))
        yield from events

    async def streamed_async(engine: Any, request: Any) -> Any:
        events = []
        async for event in stream_async(engine, request):
            if _payer():
                events.append(event)
            else:
                yield event
        if events:
            record(request, *events)
        for event in events:
            yield event

    own.complete, own.stream = completed, streamed
    own_async.complete, own_async.stream = completed_async, streamed_async


def _hook_dspy_if_known(engines: Any) -> None:
    """With other engines, a predictor is reported as calling a service that is not seen."""
    with suppress(AttributeError):
        _hook_dspy(engines)


@cache
def _install_hooks() -> None:
    for name in HTTP_LIBRARIES:
        register_post_import_hook(_hook_http, name)
    register_post_import_hook(_hook_dspy_if_known, "dspy.clients.engines.lm15_engine")

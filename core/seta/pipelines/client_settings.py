"""What counts of a service's client in a digest: its settings, and not what using it has left."""

from typing import Any

_CHAT_CLIENTS = ("openai._base_client.BaseClient", "anthropic._base_client.BaseClient")
_HTTP_CLIENTS = ("httpx._client.BaseClient", "httpx2._client.BaseClient")
_OF_A_CHAT_CLIENT = ("_custom_headers", "_custom_query", "_middleware", "_client")
_LEFT_BY_REQUESTS = ("_state", "_cookies")


def client_settings(value: Any) -> list[Any] | None:
    """None unless it is a client of OpenAI, Anthropic or httpx, or their pool of connections."""
    kind = type(value)
    if kind.__module__.startswith("httpcore"):
        return [kind]
    bases = {f"{base.__module__}.{base.__name__}" for base in kind.__mro__}
    if not bases.isdisjoint(_CHAT_CLIENTS):
        return [kind, str(value.base_url), *map(vars(value).get, _OF_A_CHAT_CLIENT)]
    if not bases.isdisjoint(_HTTP_CLIENTS):
        return [kind, {k: v for k, v in vars(value).items() if k not in _LEFT_BY_REQUESTS}]
    return None

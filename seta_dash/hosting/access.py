"""Who is asking, and what they may do. Decided anew from the request each time."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from ipaddress import ip_address
from urllib.parse import urlsplit

import streamlit as st

from seta import SetaError
from seta_dash.settings.config import Hosting, load_config

_PROXY_HEADERS = ("forwarded", "x-forwarded-", "x-real-ip", "via", "cf-connecting-ip")


class Role(Enum):
    SIGNED_OUT = "signed out"
    UNLISTED = "unlisted"
    VIEWER = "viewer"
    EDITOR = "editor"


@dataclass(frozen=True)
class Visit:
    """`address` is where the server listens, and None is everywhere. `peer` is None if local.

    `claims` are those of the signed-in person's identity token.
    """

    address: str | None
    headers: Mapping[str, str]
    peer: str | None = None
    claims: Mapping[str, object] | None = None


def role_of(visit: Visit, hosting: Hosting) -> Role:
    if not hosting.login:
        edits = hosting.mode == "editor" or (hosting.mode == "auto" and is_local(visit))
        return Role.EDITOR if edits else Role.VIEWER
    if visit.claims is None:
        return Role.SIGNED_OUT
    if not (hosting.viewers or hosting.editors):
        return Role.EDITOR if hosting.mode == "editor" else Role.VIEWER
    if _is_listed(visit.claims, hosting.editors):
        return Role.VIEWER if hosting.mode == "viewer" else Role.EDITOR
    return Role.VIEWER if _is_listed(visit.claims, hosting.viewers) else Role.UNLISTED


def is_local(visit: Visit) -> bool:
    """The server listens on this machine only, and the browser came straight to it."""
    headers = {name.lower(): value for name, value in visit.headers.items()}
    if not _is_loopback(visit.address) or (visit.peer and not _is_loopback(visit.peer)):
        return False
    if any(name.startswith(_PROXY_HEADERS) for name in headers):
        return False
    if not headers:
        return True  # No request at all, as under AppTest.
    try:
        host = urlsplit(f"//{headers.get('host', '')}")
        origin = urlsplit(headers["origin"]) if "origin" in headers else host
    except ValueError:
        return False
    # A proxy that adds no header still leaves its own address in Host or in Origin.
    return _is_loopback(host.hostname) and origin.netloc == host.netloc


def role() -> Role:
    hosting = load_config().hosting
    claims = st.user.to_dict() if hosting.login and st.user.get("is_logged_in") else None
    headers = st.context.headers.to_dict()
    visit = Visit(st.get_option("server.address"), headers, st.context.ip_address, claims)
    return role_of(visit, hosting)


def can_edit() -> bool:
    return role() is Role.EDITOR


def require_editor() -> None:
    if not can_edit():
        raise SetaError("You are a viewer here, so you cannot change anything. Ask an editor.")


def _is_listed(claims: Mapping[str, object], entries: Iterable[str]) -> bool:
    email = str(claims.get("email") or "").lower()
    # Some providers let anybody type any address, and say so in this claim.
    if "@" not in email or str(claims.get("email_verified")).lower() == "false":
        return False
    return any(entry in (email, f"*@{email.rpartition('@')[2]}") for entry in entries)


def _is_loopback(host: str | None) -> bool:
    try:
        return (host or "").lower() == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False

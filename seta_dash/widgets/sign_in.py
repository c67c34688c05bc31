"""All that a visitor sees before being let in, and the way back to the link that they opened."""

from urllib.parse import parse_qsl, unquote, urlsplit

import streamlit as st

from seta_dash.hosting.access import Role
from seta_dash.widgets.navigation import VIEWS
from seta_dash.widgets.text import empty_state

# Streamlit's login ends on the first page, in a new session, so the link waits in a cookie.
_COOKIE = "seta_link"
_SET_COOKIE = (
    f'<script>document.cookie = "{_COOKIE}=" + encodeURIComponent(location.href)'
    ' + "; path=/; samesite=lax; max-age=%d"</script>'
)


def show_door(visitor: Role) -> None:
    st.title("SETA Dash", anchor=False)
    if visitor is Role.UNLISTED:
        who = st.user.get("email") or "This account"
        empty_state(f"{who} has no access.", "Ask to be listed, with a verified address.")
        st.button("Sign out", on_click=st.logout)
    elif st.user.get("is_logged_in") is None:
        empty_state(
            "Sign-in is required, but no provider is set up.",
            "Add an [auth] table to .streamlit/secrets.toml, as docs/reference/hosting.md shows.",
        )
    else:
        st.write("Sign in to see this dashboard.")
        st.button("Sign in", on_click=st.login, type="primary")
        st.html(_SET_COOKIE % 600, unsafe_allow_javascript=True)


def return_to_link(on_first_page: bool) -> None:
    if not (link := st.context.cookies.get(_COOKIE)):
        return
    if not st.session_state.get("sign_in:returned"):
        st.session_state["sign_in:returned"] = True
        address = urlsplit("/" + unquote(link).partition("//")[2].lstrip("/"))
        view = next((one for one in VIEWS if address.path.endswith(f"/{one.name}")), None)
        if view and on_first_page and not st.query_params:
            st.switch_page(view.page(), query_params=dict(parse_qsl(address.query)))
    st.sidebar.html(_SET_COOKIE % 0, unsafe_allow_javascript=True)

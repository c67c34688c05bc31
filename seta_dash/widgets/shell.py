"""What surrounds every page: the sign-in check, the sidebar and the last word on errors."""

from contextlib import suppress
from functools import cache

import streamlit as st
from threadpoolctl import threadpool_limits

from seta.store import Header, list_runs
from seta_dash.hosting.access import Role, role
from seta_dash.panels.glossary import HELP
from seta_dash.settings.config import load_config
from seta_dash.widgets.back_button import keep_back_button_true
from seta_dash.widgets.clicks import ignore_second_clicks
from seta_dash.widgets.controls import bound, enter_page
from seta_dash.widgets.figures import redraw_for_a_new_theme
from seta_dash.widgets.fragments import PageEndedError, start_at_the_top
from seta_dash.widgets.loaded_runs import latest_run, settle_definition
from seta_dash.widgets.menu import offered, show_menu
from seta_dash.widgets.navigation import (
    ADVISED,
    VIEWS,
    View,
    address,
    believe_links_to,
    choose_compared_run,
    choose_run,
    failure,
    param,
    set_params,
)
from seta_dash.widgets.run_facts import facts, run_titles
from seta_dash.widgets.sign_in import return_to_link, show_door
from seta_dash.widgets.text import errors_shown, escape
from seta_dash.widgets.weights import adopt_configured_weights, show_weights

_FAILURES = {
    "any": "Any component breaks",
    "output": "The output changes",
    "wrong": "A right answer turns wrong",
}
_STYLE = """<style>
[data-testid="stMainBlockContainer"] { padding: 3.8rem 2.2rem 4rem; max-width: 1500px; }
[data-testid="stMetricLabel"] :is(div, p) { white-space: normal; }
[data-testid="stSidebarHeader"] { height: 2rem; margin-bottom: 0; }
[data-testid="stSidebarUserContent"] { padding-bottom: 1rem; }
.st-key-menu [data-testid="stCaptionContainer"] { margin: 0.3rem 0 0; p { margin: 0; } }
</style>"""


@cache
def _use_one_blas_thread() -> None:
    """The products are small, and idle BLAS threads spin, which doubled the time of a page.

    An environment variable would reach the runs' workers too.
    """
    threadpool_limits(1, "blas")


def show_app() -> None:
    start_at_the_top()
    _use_one_blas_thread()
    st.set_page_config(layout="wide", page_icon="🎯", initial_sidebar_state=250)
    pages = {view: view.page() for view in VIEWS if view.script.is_file()}
    # Streamlit's own menu would drop the URL's parameters.
    page = st.navigation(list(pages.values()), position="hidden")
    st.set_page_config(page_title=f"{page.title} · SETA Dash")
    st.html(_STYLE)
    with errors_shown():
        visitor = role()
        if visitor in (Role.SIGNED_OUT, Role.UNLISTED):
            show_door(visitor)
            return
        view = next(view for view, one in pages.items() if one is page)
        believe_links_to(view)
        enter_page((view.name, param("like")))
        if view.about_a_run and param("run") is None:
            set_params(run=latest_run(), failure=param("failure", ADVISED))
        if view.about_a_run:
            adopt_configured_weights()
        headers = list_runs(load_config().workspace)[0]
        run = param("run") or latest_run()
        header = next((one for one in headers if one.path.stem == run), None)
        names = offered(header, headers, can_edit=visitor is Role.EDITOR)
        # A link may open any page, which then says what it lacks.
        names |= {view.name} - {"new"}
        pages = {view: one for view, one in pages.items() if view.name in names}
        with st.sidebar:
            st.markdown("## SETA Dash", anchors=False)
            menu = st.container(key="menu").empty()
            _show_choices(view, headers, run)
            _show_visitor(visitor)
            keep_back_button_true()
            ignore_second_clicks()
            redraw_for_a_new_theme()
        return_to_link(view.name == "runs")
        before = address()
        # A busy server can drop the parameters of a page switch before it has sent them.
        st.query_params.from_dict(before)
        with menu.container(gap="xsmall"):
            show_menu(pages)
        with errors_shown(), suppress(PageEndedError):
            page.run()
        if st.query_params.to_dict() != before:
            with menu.container(gap="xsmall"):
                show_menu(pages)


def _show_choices(view: View, headers: list[Header], run: str | None) -> None:
    titles = run_titles(headers)
    if not titles:
        return
    shown = run if run in titles else None
    bound(
        st.selectbox,
        "Run",
        key="run",
        value=shown,
        write=choose_compared_run if view.name == "compare" else choose_run,
        options=titles,
        format_func=titles.__getitem__,
    )
    # On other pages it is shown only while the menu carries one on.
    if not (run and (param("failure") not in (None, ADVISED) or view.about_a_run)):
        return
    st.caption(escape(next((facts(one) for one in headers if one.path.stem == shown), "")))
    possible = settle_definition(run) if view.about_a_run else ("any", "output")
    # Compare has a choice of its own, which also offers the gate's default.
    if view.name != "compare":
        bound(
            st.radio,
            "A pair fails when",
            key="failure",
            value=failure(),
            write=lambda chosen: set_params(failure=chosen),
            options=[one for one in _FAILURES if one in (*possible, failure())],
            format_func=_FAILURES.__getitem__,
            help=HELP["failure"],
        )
    if shown:
        show_weights(next(one for one in headers if one.path.stem == shown))


def _show_visitor(visitor: Role) -> None:
    if visitor is Role.VIEWER:
        st.badge("Viewer", icon=":material/visibility:", color="gray", help="You can only read.")
    if load_config().hosting.login:
        st.caption(escape(st.user.get("email") or "Signed in"))
        st.button("Sign out", on_click=st.logout)

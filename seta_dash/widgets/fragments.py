"""Parts of a page that are drawn again alone, on a timer or a click.

Streamlit draws a fragment at the place that it had in the last whole draw. If the browser has no
such place, the whole app goes blank with "Bad delta path index". Each function here closes one way
for that to happen.
"""

from collections.abc import Callable
from functools import wraps
from typing import NoReturn, ParamSpec

import streamlit as st
from streamlit.delta_generator_singletons import context_dg_stack, get_default_dg_stack_value
from streamlit.runtime.scriptrunner import get_script_run_ctx

_P = ParamSpec("_P")


class PageEndedError(Exception):
    """Raised by `end_page`, for the shell to catch."""


def fragment(every: float | None = None) -> Callable[[Callable[_P, None]], Callable[_P, None]]:
    """As `st.fragment`, in a container of its own. `every` is in seconds.

    When a fragment starts, Streamlit drops what it has yet to send of it. Without the container,
    that would leave a gap before the elements that follow it.
    """

    def decorate(draw: Callable[_P, None]) -> Callable[_P, None]:
        alone = st.fragment(draw, run_every=every)  # noqa: TID251

        @wraps(draw)
        def contained(*arguments: _P.args, **keywords: _P.kwargs) -> None:
            with st.container():
                alone(*arguments, **keywords)

        return contained

    return decorate


def start_at_the_top() -> None:
    """Leaves the containers of the fragment or dialog that was drawn last.

    Streamlit stays in them if a whole draw is already waiting when the fragment ends, and would
    draw the whole page inside.
    """
    context_dg_stack.set(get_default_dg_stack_value())


def end_page() -> NoReturn:
    """Draws no more of the page.

    `st.stop` would keep the fragments of the draw before, and drop a click that waits its turn.
    """
    raise PageEndedError


def forget_fragments() -> None:
    """Called before a switch of page: a poll still on its way would name the page that is left."""
    if context := get_script_run_ctx():
        context.fragment_storage.clear()

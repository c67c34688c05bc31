"""Each click counts once: on a button that starts something, and on a chart or a table."""

import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

import streamlit as st

_T = TypeVar("_T")
_SAME_CLICK_SECONDS = 5
# The second half of a double click may land on whatever has taken the button's place.
_SCRIPT = """<script>
if (!window.setaClicks) {
  const state = window.setaClicks = {};
  addEventListener("click", (event) => {
    if (event.detail <= 1) state.acted = event.target.closest('[class*="st-key-once-"]');
    else if (state.acted) { event.stopPropagation(); event.preventDefault(); }
  }, true);
}
</script>"""


def once(key: str, action: Callable[[], _T]) -> _T:
    """Does `action`, or gives its result if it was done under `key` a moment ago.

    Start its button's key with "once-", so that the browser drops half of a double click too.
    """
    # Fetched first: reading the session's state lets a newer draw cut this one short.
    done = st.session_state.setdefault("clicks:done", {})
    if key not in done or time.monotonic() - done[key][1] > _SAME_CLICK_SECONDS:
        done[key] = action(), time.monotonic()
    return cast(_T, done[key][0])


def ignore_second_clicks() -> None:
    st.html(_SCRIPT, unsafe_allow_javascript=True)


def take_selection(key: str) -> tuple[str, Callable[[], None], Any]:
    """The widget's key, its `on_select`, and the selection made since the last draw, if any.

    A new key after each click clears the selection, so that the same thing can be clicked again.
    """
    clicks = st.session_state.get(f"{key}:clicks", 0)
    widget = f"{key}:{clicks}"

    def note() -> None:
        st.session_state[f"{key}:clicked"] = st.session_state.get(widget, {}).get("selection")
        st.session_state[f"{key}:clicks"] = clicks + 1

    return widget, note, st.session_state.pop(f"{key}:clicked", None)

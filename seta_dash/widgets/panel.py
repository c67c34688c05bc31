"""Shows the HTML of `seta_dash.panels`, and reports clicks on it.

`st.image` and `st.html` will not do: one re-encodes and shrinks, and the other has no clicks.
"""

from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

import streamlit as st
from markupsafe import Markup

from seta_dash.panels.markup import stylesheet

_SCRIPT = """
export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".seta");
  if (root.drawn !== data.html) {
    const id = (input) => `${input.name} ${input.value}`;
    const ticks = new Map([...root.querySelectorAll("input")].map((i) => [id(i), i.checked]));
    root.innerHTML = root.drawn = data.html;
    for (const i of root.querySelectorAll("input")) i.checked = ticks.get(id(i)) ?? i.checked;
    root.querySelectorAll(".player").forEach(startPlayer);
  }
  root.onclick = (event) => {
    const target = event.target.closest("a[data-pair], [data-node], [data-call], [data-frame]");
    if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    // The second half of a double click would land on the pair that the first one opens.
    if (target.matches("a") && window.setaClicks) window.setaClicks.acted = target;
    root.left = Date.now();
    setTriggerValue("click", { ...target.dataset });
  };
  const viewports = [...root.querySelectorAll(".scene .viewport")];
  for (const view of viewports) {
    view.onscroll = () => viewports.forEach((o) => o.scrollTo(view.scrollLeft, view.scrollTop));
  }
  if (data.scroll && data.scroll !== root.scrolled) {
    root.getRootNode().host.closest('[data-testid="stMain"]')?.scrollTo(0, 0);
  }
  root.scrolled = data.scroll;
  // Asks again now and then, since a request is lost if the page is redrawn meanwhile.
  const ask = (wait) => {
    clearTimeout(root.timer);
    root.timer = setTimeout(() => {
      if (!root.isConnected || !root.querySelector("[data-pending]")) return;
      // A request on the heels of a click would take that click's place.
      if (!(Date.now() - root.left < 1500)) setTriggerValue("click", { more: Date.now() });
      ask(3000);
    }, wait);
  };
  ask(30);
  return () => clearTimeout(root.timer);
}
"""


def show_panel(html: Markup, *, key: str, scroll_up_for: object = None) -> None:
    """The page scrolls to its top whenever `scroll_up_for` changes."""

    def note() -> None:
        # A late click, such as the second of two, may name a panel that is no longer drawn.
        click = st.session_state.get(_widget(key), {}).get("click")
        st.session_state[f"{key}:click"] = click if isinstance(click, dict) else {}

    data = {"html": str(html), "scroll": scroll_up_for and str(scroll_up_for)}
    _component()(key=_widget(key), data=data, on_click_change=note)


def take_click(key: str) -> dict[str, str]:
    """The data- attributes of what was clicked in that panel, once.

    It is {"more": ...} when the panel asks for what it shows as `data-pending`.
    """
    return {name: str(value) for name, value in st.session_state.pop(f"{key}:click", {}).items()}


def _widget(key: str) -> str:
    # Streamlit keeps "__" to itself, and keys may hold users' names.
    return f"panel:{key.replace('_', '_.')}"


@cache
def _component() -> Callable[..., Any]:
    markup = '<div class="seta"></div>'
    script = _SCRIPT + files("seta_dash.panels").joinpath("player.js").read_text("utf-8")
    return st.components.v2.component("seta_panel", html=markup, css=stylesheet(), js=script)

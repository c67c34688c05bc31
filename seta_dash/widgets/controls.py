"""Widgets that show a value which lives elsewhere: in the URL, or in the page's memory.

A widget's own state will not do. It is lost whenever a draw leaves the widget out, and the browser
and the server can then hold different values.
"""

from collections.abc import Callable, Hashable, Mapping
from inspect import signature
from typing import Any, TypeVar

import streamlit as st

from seta.analysis import Results, Selection
from seta_dash.panels.glossary import HELP
from seta_dash.widgets.navigation import param, set_params

_T = TypeVar("_T", bound=str)


def bound(
    widget: Callable[..., Any],
    label: Any,
    *,
    key: str,
    value: Any,
    write: Callable[[Any], object],
    clearable: bool = False,
    **settings: Any,
) -> Any:
    """Draws a Streamlit input that shows `value`, and calls `write` with a new one.

    `value` stands in for the widget's `default` or `index`, and `options` are given by keyword.
    Several writes can come between two draws, so one that builds on other values reads them anew.
    """

    def look(one: Any) -> Any:
        if isinstance(one, list):
            return set(one)
        return None if one is None else settings.get("format_func", lambda same: same)(one)

    # A value that changed elsewhere gets a new widget. Given to the old one, it would be undone by
    # any message that the browser sent before it saw the change.
    slot = st.session_state.setdefault(f"bound:{key}", {"count": 0, "shown": look(value)})
    if slot["shown"] != look(value):
        slot = st.session_state[f"bound:{key}"] = {"count": slot["count"] + 1, "shown": look(value)}
    widget_key = f"bound:{key}:{slot['count']}"

    def changed() -> None:
        # Streamlit also calls this for a late message that tells of a widget no longer drawn.
        if widget_key not in st.session_state:
            return
        chosen = st.session_state[widget_key]
        if look(chosen) != slot["shown"]:
            slot["shown"] = look(chosen)
            write(chosen)

    name = next(one for one in ("index", "default", "value") if one in signature(widget).parameters)
    first = None if clearable else value
    if clearable and value is not None:
        # Only a widget that starts empty can be emptied.
        st.session_state[widget_key] = value
    if name == "index" and first is not None:
        first = list(settings["options"]).index(first)
    return widget(label, key=widget_key, on_change=changed, **{name: first}, **settings)


def kept(
    widget: Callable[..., Any],
    label: Any,
    *,
    key: str,
    value: Any,
    resets: str = "",
    **settings: Any,
) -> Any:
    """As `bound`, for a choice that is in no link. It is `value` until the person makes it.

    It then holds while they stay on the page, as far as the options and limits of the moment
    allow. Making it forgets the choices whose keys start with `resets`.
    """
    memory = page_memory()
    chosen = memory.get(key, value)
    if (options := settings.get("options")) is not None:
        if isinstance(chosen, list):
            chosen = [one for one in chosen if one in options]
        elif chosen not in options:
            chosen = value
    elif chosen is not None and (most := settings.get("max_value")) is not None:
        chosen = min(chosen, most)

    def write(new: Any) -> None:
        for other in [one for one in memory if resets and one.startswith(resets)]:
            del memory[other]
        memory[key] = new

    return bound(widget, label, key=key, value=chosen, write=write, **settings)


def page_memory() -> dict[str, Any]:
    """What a page remembers between draws. It is emptied when the person leaves the page."""
    memory: dict[str, Any] = st.session_state.setdefault("page:memory", {})
    return memory


def enter_page(page: Hashable) -> None:
    if st.session_state.get("page:name") != page:
        page_memory().clear()
        st.session_state["page:name"] = page


def switch(label: str, name: str, titles: Mapping[_T, str]) -> _T:
    """One of `titles`' keys, kept as the parameter `name`. The first is the default."""
    chosen = next((one for one in titles if one == param(name)), next(iter(titles)))
    bound(
        st.segmented_control,
        label,
        key=name,
        value=chosen,
        write=lambda value: set_params(**{name: value}),
        options=list(titles),
        format_func=titles.__getitem__,
        required=True,
        label_visibility="collapsed",
    )
    return chosen


def show_tabs(name: str, sections: Mapping[str, tuple[str, Callable[[], None]]]) -> None:
    """Each value of the parameter `name`, with its title and what draws it.

    Only the open one is drawn, as every chart costs the browser about a tenth of a second.
    """
    values = {title: value for value, (title, _) in sections.items()}
    title, draw = sections.get(param(name) or "", next(iter(sections.values())))
    tabs = bound(
        st.tabs,
        list(values),
        key=name,
        value=title,
        write=lambda opened: set_params(**{name: values[opened]}),
    )
    with tabs[list(values).index(title)]:
        draw()


def pick_percentage(label: str, name: str, default: int) -> int:
    chosen = next((one for one in range(1, 101) if str(one) == param(name)), default)
    bound(
        st.slider,
        label,
        key=name,
        value=chosen,
        write=lambda value: set_params(**{name: value}),
        min_value=1,
        max_value=100,
        format="%d%%",
        width=380,
    )
    return chosen


def filter_in_url(name: str) -> Any:
    """The value of one of Triage's filters."""
    return getattr(Selection.from_params({name: param(name) or ""}), name)


def set_filter(name: str, value: Any) -> None:
    set_params(**{name: Selection(**{name: value}).to_params().get(name)})


def pick_perturbations(results: Results) -> tuple[str, ...]:
    """Empty for all. Triage has the same filter."""
    table = results.table
    asked = filter_in_url("perturbation")
    wanted = table.conditions_where(asked) if asked else ()
    chosen = [
        one.perturbation for one, is_in in zip(table.conditions, wanted, strict=False) if is_in
    ]
    bound(
        st.multiselect,
        "Perturbations",
        key="perturbation",
        value=list(dict.fromkeys(chosen)),
        write=lambda value: set_filter("perturbation", value),
        options=list(dict.fromkeys(one.perturbation for one in table.conditions)),
        placeholder="All perturbations",
        help=HELP["perturbation"],
        label_visibility="collapsed",
        width=380,
    )
    return tuple(dict.fromkeys(chosen))

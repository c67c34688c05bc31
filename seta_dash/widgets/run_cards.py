"""A card for each run: its state, its finding, and what can be done with it."""

import secrets
from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from seta import SetaError
from seta.analysis import Advice, Results, Weights, weights_note
from seta.store import FAILED, FINISHED, INTERRUPTED, QUEUED, RUNNING, UNSCORED, Header, read_header
from seta_dash.hosting import actions
from seta_dash.hosting.access import can_edit
from seta_dash.reports.contents import reuse_note
from seta_dash.widgets.advice import show_follow_up, show_silent_faults
from seta_dash.widgets.clicks import once
from seta_dash.widgets.controls import kept, page_memory
from seta_dash.widgets.fragments import fragment
from seta_dash.widgets.loaded_runs import state_of
from seta_dash.widgets.navigation import (
    ADVISED,
    address,
    choose_run,
    go,
    page_link,
    param,
    set_params,
)
from seta_dash.widgets.progress import POLL_SECONDS, show_progress, started
from seta_dash.widgets.run_facts import facts
from seta_dash.widgets.text import errors_shown, escape, show_error, without_flags
from seta_dash.widgets.weights import chosen_weights

_BADGES = {
    QUEUED: "gray",
    RUNNING: "blue",
    FINISHED: "green",
    FAILED: "red",
}
_REFUSAL, _DIALOG = "runs:refusal", "dialog"


def show_run(header: Header, *, in_full: bool = False) -> None:
    """`in_full` gives the details of the recommendation too."""
    run = header.path.stem
    with st.container(border=True, key=f"run-{run}", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{escape(header.name)}**", width="content")
            status = header.status if header.status.isalpha() else "unknown"
            st.markdown(f":{_BADGES.get(status, 'orange')}-badge[{status}]", width="content")
            st.caption(escape(facts(header)))
        if header.note:
            st.caption(escape(header.note))
        if reused := reuse_note(header):
            st.caption(escape(reused))
        if header.is_live:
            _follow(header)
        elif header.scored:
            with errors_shown():
                _show_advice(header, in_full)
        _show_trouble(header)
        with st.container(horizontal=True, vertical_alignment="center"):
            if header.graph and (header.scored or header.is_live):
                label = "See partial results" if header.is_live else "See the result"
                if st.button(label, key=f"open-{run}", type="primary" if in_full else "secondary"):
                    go(
                        "faults" if header.has_only_faults else "attribution",
                        run=run,
                        failure=ADVISED,
                    )
                if not header.is_live:
                    page_link(
                        "triage",
                        "Examples",
                        icon=":material/photo_library:",
                        run=run,
                        failure=ADVISED,
                    )
            if can_edit():
                st.space("stretch")
                _show_actions(header)


def show_unreadable(path: Path, problem: str) -> None:
    with st.container(border=True, key=f"run-{path.stem}", gap="xsmall"):
        st.markdown(f"**{escape(path.name)}** :red-badge[unreadable]")
        st.caption(escape(problem.replace(str(path), "This file")))
        if can_edit() and _button("Delete", "delete", path):
            _open(_confirm_delete, path, path.name)


@st.cache_data(max_entries=500, show_spinner=False)
def _advice(path: Path, state: object, weights: Weights, _header: Header) -> tuple[Advice, str]:
    """With what the weights come to, if they apply."""
    stored = Results(_header)
    results = stored.weighted(stored.applicable(weights)[0])
    return results.advice(), weights_note(stored.table, results.weights) if results.weights else ""


def _show_advice(header: Header, in_full: bool) -> None:
    advice, weighting = _advice(header.path, state_of(header), chosen_weights(), header)
    if weighting:
        st.caption(f":material/balance: {escape(weighting)}")
    show_silent_faults(advice, header.path.stem)
    if not in_full:
        st.markdown(escape(advice.summary))
        return
    st.subheader(escape(advice.headline), anchor=False)
    show_follow_up(advice)


def _show_trouble(header: Header) -> None:
    if header.status == INTERRUPTED and not header.message:
        remedy = escape(header.why_not_resumable) or "Resume goes on from there."
        st.caption(f"Its process ended early. Every pair that it finished is kept. {remedy}")
    elif header.status == FAILED:
        show_error(header.message, header.traceback)
    elif header.message:
        st.warning(escape(without_flags(header.message)))
    if header.refusal:
        st.warning(escape(without_flags(header.refusal)))
    path, refusal = st.session_state.get(_REFUSAL, (None, ""))
    if path == header.path:
        show_error(refusal)
        del st.session_state[_REFUSAL]


@fragment(every=POLL_SECONDS)
def _follow(drawn: Header) -> None:
    try:
        header = read_header(drawn.path)
    except SetaError:
        st.rerun()
    if header.status != drawn.status or (header.graph and not drawn.graph):
        st.rerun()
    show_progress(header)


def _show_actions(header: Header) -> None:
    path, settings = header.path, header.settings
    if header.is_live:
        _button("Cancel", "stop_circle", path, lambda: actions.cancel(path))
    elif settings.pipeline and not header.meta.get("sealed"):
        if not header.why_not_resumable and (header.stopped_when_settled or _lacks_pairs(header)):
            _show_resume(header)
        _button("Repeat", "replay", path, lambda: _repeat(path, reuse=False))
        if header.keeps_calls:
            _button("Rerun with reuse", "cached", path, lambda: _repeat(path, reuse=True))
        if _button("Vary", "tune", path):
            go("new", like=path.stem)
    if _button("Rename", "edit", path):
        _open(_rename, header)
    if not header.is_live and _button("Delete", "delete", path):
        _open(_confirm_delete, path, f"{header.name} · {started(header)}")


def _show_resume(header: Header) -> None:
    path, budget = header.path, header.settings.max_calls
    if budget:
        budget = kept(
            st.number_input,
            "Most calls",
            key=f"budget:{path.stem}",
            value=budget,
            min_value=1,
            step=100,
            width=150,
            help="How many more model calls the run may make.",
        )
    # Not in callbacks, which would hold the budget of the draw before.
    resumes = _button("Extend" if header.stopped_when_settled else "Resume", "play_arrow", path)
    forces = "--force" in header.refusal and _button("Resume anyway", "warning", path)
    if resumes or forces:
        _attempt(path, lambda: actions.resume(path, force=forces, max_calls=budget))
        st.rerun()


def _repeat(path: Path, reuse: bool) -> None:
    again = once(f"repeat {path} {reuse}", lambda: actions.repeat(path, reuse=reuse))
    choose_run(again.stem, against=path.stem)


def _lacks_pairs(header: Header) -> bool:
    if header.status != FINISHED or header.scored == header.planned:
        return header.status != FINISHED
    try:
        return any(one.status == UNSCORED for one in Results(header).unscored)
    except SetaError:
        return False


def _button(label: str, icon: str, path: Path, action: Callable[[], object] | None = None) -> bool:
    key, act = f"once-{label}-{path.stem}", action and partial(_attempt, path, action)
    return st.button(label, key=key, icon=f":material/{icon}:", type="tertiary", on_click=act)


def _attempt(path: Path, action: Callable[[], object]) -> None:
    try:
        action()
    except SetaError as error:
        st.session_state[_REFUSAL] = (path, str(error))


def show_open_dialog() -> None:
    """Called on every draw, since a dialog closes with the first one that leaves it out."""
    if dialog := page_memory().get(_DIALOG):
        dialog()


def _open(dialog: Callable[..., None], *arguments: object) -> None:
    """Its widgets get a new key each time, so that nothing typed in another dialog is in them."""
    page_memory()[_DIALOG] = partial(dialog, f"dialog:{secrets.token_hex(4)}", *arguments)


def _close() -> None:
    page_memory().pop(_DIALOG, None)


@st.dialog("Rename", on_dismiss=_close)
def _rename(key: str, header: Header) -> None:
    with st.form(key, border=False), errors_shown():
        name = st.text_input("Name", header.name, max_chars=200, key=f"{key}:name")
        note = st.text_area("Note", header.note, key=f"{key}:note")
        if st.form_submit_button("Save", type="primary"):
            actions.rename(header.path, name, note)
            _close()
            st.rerun()


@st.dialog("Delete this run?", on_dismiss=_close)
def _confirm_delete(key: str, path: Path, name: str) -> None:
    st.markdown(
        f"**{escape(name)}** goes for good, with its examples, tags and comments, and with "
        "any upload that only it uses."
    )
    with errors_shown():
        if st.button("Delete for good", key=f"once-{key}", type="primary"):
            actions.delete(path)
            if param("run") == path.stem:
                set_params(**dict.fromkeys(address()))
            _close()
            st.rerun()

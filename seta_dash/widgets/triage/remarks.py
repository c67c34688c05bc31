"""Tags and comments. Each is saved as soon as its field is left, so no way on can lose it."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field

import streamlit as st

from seta import SetaError
from seta.analysis import counted
from seta.store import Header
from seta.store.workspace import Remark
from seta_dash.hosting import actions
from seta_dash.widgets.controls import bound, page_memory
from seta_dash.widgets.text import errors_shown, escape

_MESSAGE = "remark:message"
# Escape closes the popover, and its fields would go without ever having been left.
_LEAVE_ON_ESCAPE = """<script>
window.setaRemarks ??= addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && target.closest(".st-key-remark-texts")) target.blur();
}, true) ?? true;
</script>"""


@dataclass
class _Draft:
    """A pair's comment as its field was filled. A new field would lose what is typed in it."""

    place: tuple[object, int]
    comment: str
    key: str = field(default_factory=lambda: f"remark:{secrets.token_hex(4)}")


def show_remark_fields(header: Header, pair: int, remarks: dict[int, Remark]) -> None:
    """Several people may have them open at once."""
    memory, place = page_memory(), (header.path, pair)
    tags, comment = remarks.get(pair, ([], ""))
    if "remark" not in memory or memory["remark"].place != place:
        memory["remark"] = _Draft(place, comment)
    draft, new_tag = memory["remark"], f"remark:new:{pair}"

    def add_tag() -> None:
        if typed := _typed(new_tag, ""):
            _save(header, pair, ([], ""), ([typed], ""))
            st.session_state[new_tag] = ""

    def save_comment() -> None:
        typed = _typed(draft.key, draft.comment)
        saved = _save(header, pair, ([], draft.comment), ([], typed))
        if saved is not None and saved[1] != typed:
            memory.pop("remark", None)
            st.session_state[_MESSAGE] = (
                "This pair was also changed elsewhere. Both changes are kept."
            )
        elif saved is not None:
            draft.comment = typed

    with st.container(width=340):
        # Its place is kept, or the first tag would move the fields below and empty them.
        above = st.container()
        if known := sorted({tag for used, _ in remarks.values() for tag in used}):
            bound(
                above.multiselect,
                "Tags",
                key=f"remark:tags:{pair}",
                value=tags,
                write=lambda chosen: _save(header, pair, (tags, ""), (chosen, "")),
                options=known,
            )
        # A multiselect that takes new options drops what was typed unless Enter follows.
        with st.container(key="remark-texts"):
            st.text_input("New tag", key=new_tag, on_change=add_tag)
            st.text_area("Comment", draft.comment, key=draft.key, on_change=save_comment)
        # A click on it leaves the field, which is what saves.
        st.button("Save", key="remark:save", type="primary")
        st.html(_LEAVE_ON_ESCAPE, unsafe_allow_javascript=True)


def show_tag_all(header: Header, pairs: Sequence[int], tag: str | None) -> None:
    """For a whole selection, such as a failure group. `tag` is the one that it is filtered by."""
    with st.popover("Tag all", icon=":material/sell:", disabled=not len(pairs)):
        typed = st.text_input("Tag for all", tag or "", key="remark:all", width=300).strip()
        these = counted(len(pairs), "pair")
        for label, is_given in ((f"Give it to {these}", True), ("Take it off them", False)):
            if st.button(label, key=f"once-tag-all-{is_given}"):
                with errors_shown():
                    if not typed:
                        raise SetaError("Type a tag first.")
                    actions.tag_pairs(header.path, pairs, typed, is_given)
                    st.session_state[_MESSAGE] = f"{'Tagged' if is_given else 'Untagged'} {these}."
                    st.rerun()


def show_remark_message() -> None:
    """What the last save has to say, on whichever view is drawn after it."""
    if message := st.session_state.pop(_MESSAGE, None):
        st.toast(escape(message))


def _save(header: Header, pair: int, opened: Remark, typed: Remark) -> Remark | None:
    try:
        return actions.remark(header.path, pair, opened, typed)
    except SetaError as error:
        st.session_state[_MESSAGE] = f"Not saved: {typed[1] or ', '.join(typed[0])}. {error}"
        return None


def _typed(key: str, default: str) -> str:
    """A lookup by key would end the callback, with nothing saved, if a click is already waiting."""
    return str(st.session_state.to_dict().get(key, default)).strip()

"""The form for a pair's tags and comment, which several people may have open at once."""

import secrets

import streamlit as st

from seta.analysis import load_remarks
from seta.store import Header
from seta_dash.hosting import actions
from seta_dash.widgets.controls import page_memory
from seta_dash.widgets.text import errors_shown

Remark = tuple[list[str], str]


def show_remark_form(header: Header, pair: int, remarks: dict[int, Remark]) -> None:
    # The form stays as it was opened until it is saved: a new one would lose what is typed in it.
    memory, place = page_memory(), (header.path, pair)
    if memory.get("remark", [None])[0] != place:
        memory["remark"] = place, f"remark:{secrets.token_hex(4)}", remarks.get(pair, ([], ""))
    _, key, opened = memory["remark"]
    tags, comment = opened
    known = sorted({*tags, *(tag for used, _ in remarks.values() for tag in used)})
    with st.form(key, border=False, width=340):
        if known:
            tags = st.multiselect("Tags", known, tags, key=f"{key}:tags")
        # A multiselect that takes new options drops what was typed unless Enter follows.
        tags = [*tags, st.text_input("New tag", key=f"{key}:new")]
        comment = st.text_area("Comment", comment, key=f"{key}:comment")
        if st.form_submit_button("Save", key="once-remark", type="primary"):
            with errors_shown():
                typed = [tag.strip() for tag in tags if tag.strip()], comment.strip()
                stored = load_remarks(header).get(pair, ([], ""))
                actions.remark(header.path, pair, *merged(opened, typed, stored))
                del memory["remark"]
                memory["remark was merged"] = stored != opened
                st.rerun()
    if memory.pop("remark was merged", False):
        st.toast("This pair was also changed elsewhere. Both changes are kept.")


def merged(opened: Remark, typed: Remark, stored: Remark) -> Remark:
    """What was changed in the form since it was `opened`, done to what is `stored` by now."""
    added = [tag for tag in typed[0] if tag not in opened[0]]
    left = [tag for tag in stored[0] if tag in typed[0] or tag not in opened[0]]
    comments = [one for one in (stored[1], typed[1]) if one != opened[1]] or [opened[1]]
    return list(dict.fromkeys(left + added)), "\n".join(dict.fromkeys(filter(None, comments)))

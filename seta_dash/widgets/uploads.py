"""A file uploader whose files outlast a draw that leaves it out."""

from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from seta.analysis import listed
from seta_dash.widgets.text import escape


def kept_upload(label: str, *, key: str, **settings: Any) -> list[UploadedFile]:
    """The files last given under `key` in this browser tab, until they are removed or replaced.

    Streamlit's uploader comes back empty and cannot be filled, so they are then named below it.
    """
    kept: dict[str, list[UploadedFile]] = st.session_state.setdefault("uploads:kept", {})
    on_change = settings.pop("on_change", lambda: None)

    def forget() -> None:
        kept.pop(key, None)
        on_change()

    if given := st.file_uploader(label, key=key, on_change=forget, **settings):
        kept[key] = given if isinstance(given, list) else [given]
    elif key in kept:
        names = escape(listed([file.name for file in kept[key]], most=3))
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"Using your earlier upload: {names}", width="content")
            icon = ":material/close:"
            st.button("Remove", key=f"{key}:remove", icon=icon, type="tertiary", on_click=forget)
    return kept.get(key, [])

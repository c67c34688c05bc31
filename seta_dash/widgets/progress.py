"""How far a live run has got."""

import streamlit as st

from seta.store.header import QUEUED, Header

POLL_SECONDS = 1.5


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def show_progress(header: Header, prefix: str = "") -> None:
    if header.meta.get("cancel"):
        text = "Cancelling…"
    elif header.status == QUEUED:
        text = "Waiting to start. Runs take turns."
    elif not header.done:
        text = "Loading the models and choosing samples…"
    else:
        text = f"{header.done:,} of {header.planned:,} pairs"
        if header.seconds_left is not None:
            text += f", about {duration(header.seconds_left)} left"
    st.progress(min(header.done / max(header.planned, 1), 1.0), prefix + text)

"""When a run began, and how far it has got."""

from datetime import datetime

import streamlit as st

from seta.store import QUEUED, Header

POLL_SECONDS = 1.5


def started(header: Header) -> str:
    try:
        return f"{datetime.fromtimestamp(header.created):%d %b %H:%M}"
    except (ValueError, OverflowError, OSError):
        return "date unknown"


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
        text += f", and {header.added_pairs:,} more to find limits" * bool(header.added_pairs)
        if header.seconds_left is not None:
            text += f", about {duration(header.seconds_left)} left"
    st.progress(min(header.done / max(header.planned, 1), 1.0), prefix + text)

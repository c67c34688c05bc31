"""What fixing components, or moving thresholds, would change."""

import streamlit as st

from seta_dash.widgets.linked_numbers import (
    counted_part,
    lacks_replay,
    note_weighting,
    stop_if_empty,
)
from seta_dash.widgets.loaded_runs import current_results
from seta_dash.widgets.navigation import failure
from seta_dash.widgets.text import empty_state
from seta_dash.widgets.what_if import fixes
from seta_dash.widgets.what_if.suggestions import show_suggestions
from seta_dash.widgets.what_if.thresholds import show_thresholds

st.title("What if", anchor=False)
results, definition = current_results(), failure()
stop_if_empty(results)
note_weighting(results)

if not results.table.failed(definition).any():
    empty_state(
        f"Nothing failed{counted_part(results)}, so there is nothing to fix.",
        "Try tighter thresholds, or higher severities.",
    )
elif not lacks_replay(results, "What-if figures"):
    fixes.show_hardening(results, definition)
    left, right = st.columns(2, gap="medium")
    with left:
        fixes.show_order(results, definition)
    with right:
        fixes.show_interactions(results, definition)
show_suggestions(results)
show_thresholds(results, definition)

"""How failures grow as the input degrades."""

from functools import partial

import streamlit as st

from seta_dash.panels.glossary import HELP
from seta_dash.widgets import severity
from seta_dash.widgets.controls import show_tabs
from seta_dash.widgets.linked_numbers import stop_if_empty
from seta_dash.widgets.loaded_runs import current_results
from seta_dash.widgets.navigation import failure

st.title("Severity", anchor=False, help=HELP["severity"])
results, definition = current_results(), failure()
stop_if_empty(results)

limits = severity.show_limits(results, definition)
severity.show_pipeline(results, definition, limits)
show_tabs(
    "curves",
    {
        "components": ("Each component", partial(severity.show_components, results, definition)),
        "shares": ("Share and α", partial(severity.show_shares, results, definition)),
        "crossings": (
            "Where each gives way",
            partial(severity.show_crossings, results, definition),
        ),
        "table": ("Table", partial(severity.show_failure_rates, results, definition)),
    },
)

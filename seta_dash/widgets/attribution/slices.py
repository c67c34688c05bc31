"""Where failures concentrate, each slice a click from its examples."""

import pandas as pd
import streamlit as st

from seta.analysis import Results, Selection, chance, find_slices, with_interval
from seta_dash.reports.contents import slices_note
from seta_dash.widgets.loaded_runs import cached
from seta_dash.widgets.navigation import go
from seta_dash.widgets.tables import show_text_table
from seta_dash.widgets.text import escape

_HELP = (
    "Samples are grouped by label, by each meta field, and by brightness, contrast, object size or "
    "text length, and a component's items by class, size and score. Each group is tested against "
    "the rest, with a 5% chance of any false finding."
)


def show_slices(results: Results, failure: str) -> None:
    """Over the whole run, whatever else the page filters by."""
    search = cached(results, ("slices", failure), lambda: find_slices(results, failure))
    st.subheader("Where failures concentrate", help=_HELP, anchor=False)
    st.caption(escape(slices_note(search) + " Click one for its examples." * bool(search.slices)))
    if not search.slices:
        return
    frame = pd.DataFrame(
        {
            "Slice": one.description,
            "Samples": one.samples,
            "Failed pairs": one.failed,
            "Failure rate": with_interval(one.rate),
            "In the rest": with_interval(one.rest),
            "Evidence": chance(one.p_value),
        }
        for one in search.slices
    )
    if click := show_text_table(frame, key="slices"):
        go("triage", **Selection(slice=search.slices[click[0]].token).to_params())

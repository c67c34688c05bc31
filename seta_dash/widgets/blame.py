"""The captions that go with a chart of blame."""

import streamlit as st

from seta.analysis import Results
from seta_dash.charts.blame import floor_note, origin_note, stretch_note
from seta_dash.panels.glossary import HELP
from seta_dash.widgets.loaded_runs import cached
from seta_dash.widgets.text import escape


def note_stretches(results: Results) -> None:
    if note := stretch_note(results.suspects):
        st.caption(escape(note), help=HELP["stretch"])


def note_origins(results: Results) -> None:
    note_stretches(results)
    if note := origin_note(results.table):
        st.caption(note, help=HELP["noise floor"])


def note_floor(results: Results, failure: str) -> None:
    if note := cached(results, ("floor note", failure), lambda: floor_note(results.table, failure)):
        st.caption(note, help=HELP["noise floor"])

"""Triage's caveats, for when it lists other pairs than those that the other pages count."""

import numpy as np
import streamlit as st

from seta.analysis import Results, Selection, counted, load_remarks, percent, with_interval
from seta_dash.widgets.linked_numbers import link_to
from seta_dash.widgets.navigation import failure, param
from seta_dash.widgets.text import escape


def note_chance(results: Results, selection: Selection) -> None:
    """The table of faults takes off what a control shows to be chance, and no list of pairs can."""
    if not selection.ending:
        return
    pairs = results.fault_pairs
    rows = pairs.rows_of(selection.fault) if selection.fault else slice(None)
    if not (by_chance := pairs.by_chance[rows]).any():
        return
    note = (
        f"Without the fault, {percent(np.average(by_chance, weights=pairs.table.weight[rows]))} of "
        "these answers change too, by chance. So a pair that ended silent may be no effect of it."
    )
    effects = {one.name: one for one in results.fault_effects}
    if selection.fault in effects:
        silent = with_interval(effects[selection.fault].silent)
        note += f" With chance taken off, {selection.fault} is silent in {silent}."
    elif selection.fault:
        note += f" That is too often to tell what {selection.fault} does."
    else:
        note += " The Faults page takes that chance off."
    st.info(escape(note), icon=":material/casino:")


def note_tagged(results: Results, selection: Selection) -> None:
    """A tag finds its pairs, whatever the figures leave out."""
    if not selection.tag:
        return
    if not selection.ending and (param("weights") not in (None, "none") or failure() == "wrong"):
        st.caption("Tagged pairs are listed even if the weights or the labels leave them out.")
    if results.header.has_faults:
        whole, remarks = results.as_stored, load_remarks(results.header)
        others = whole.table if selection.ending else whole.fault_pairs.table
        tagged = [pair for pair, (tags, _) in remarks.items() if selection.tag in tags]
        if count := int(np.isin(others.ids, tagged).sum()):
            ending, where = (None, "a perturbation") if selection.ending else ("any", "a fault")
            label = f"Also tagged: {counted(count, 'pair')} with {where}"
            link_to(Selection(tag=selection.tag, outcome="all", ending=ending), label)

"""Where items go instead, once the input degrades."""

import streamlit as st

from seta.analysis import counted, flows, mildest
from seta.pair_filters import selected_rows
from seta_dash.charts.marks import Mark, within
from seta_dash.charts.routing import divergence_rate, flow_figure, flow_mark, tabulated
from seta_dash.panels.glossary import HELP
from seta_dash.widgets.controls import pick_perturbations, switch
from seta_dash.widgets.fragments import end_page
from seta_dash.widgets.gallery import show_examples
from seta_dash.widgets.linked_numbers import (
    counted_part,
    lacks_pairs,
    link_to,
    note_weighting,
    show_cell_table,
    show_linked,
    show_rate,
    stop_if_empty,
)
from seta_dash.widgets.loaded_runs import cached, current_results
from seta_dash.widgets.menu import can_route
from seta_dash.widgets.navigation import failure
from seta_dash.widgets.text import empty_state, escape

KINDS = {
    "missing": (
        "Pairs with a missing call",
        "A call of the clean trace is not made when perturbed.",
    ),
    "extra": ("Pairs with an extra call", "A call is made that the clean trace does not have."),
}
MOST_RIBBONS, MOST_WITH_EXAMPLES, OPEN_AT_FIRST, EXAMPLES = 40, 10, 2, 3

st.title("Routing", anchor=False, help=HELP["routing divergence"])
results = current_results()
stop_if_empty(results)
note_weighting(results)
graph = results.table.graph

with st.container(horizontal=True):
    chosen = pick_perturbations(results)
    shown = switch("Show", "routes", {"changed": "Changed routes", "all": "All routes"})
if lacks_pairs(results, chosen):
    end_page()
table = results.table.where(chosen or None)
every = cached(results, ("flows", chosen), lambda: flows(table))
diverging = [flow for flow in every if flow.diverges]


def here(mark: Mark) -> Mark:
    return within(mark, perturbation=chosen)


def show_diagram(router: str | None) -> None:
    own = [flow for flow in (every if shown == "all" else diverging) if flow.router == router]
    drawn = own[:MOST_RIBBONS]
    title = (
        f"Where {escape(router)} sends its items"
        if router
        else "Calls lost or added without a router"
    )
    st.subheader(
        title, help="A route is the components that are called for one item.", anchor=False
    )
    rest = f" The {len(own) - len(drawn)} rarest are only in the table." * (len(own) > len(drawn))
    st.caption(
        "Widths and numbers count items. *No call* is an item that was not found, or not passed "
        f"on. Click a ribbon to see its pairs.{rest}"
    )
    show_linked(
        results,
        f"flows-{graph.index(router) if router else 'none'}",
        lambda dark: flow_figure(graph, drawn, [here(flow_mark(f)) for f in drawn], dark=dark),
        chosen,
        shown,
    )


def show_divergence(rank: int, mark: Mark) -> None:
    label = f"**{rank}\\. {escape(mark.at)}** · {mark.label} of pairs"
    key = f"divergence-{rank}"
    section = st.expander(label, expanded=rank <= OPEN_AT_FIRST, key=key, on_change="rerun")
    if section.open and (selection := mark.selection):
        with section:
            pairs = cached(
                results,
                ("examples", mark.link),
                lambda: mildest(
                    results.table, selected_rows(selection, results, failure()), EXAMPLES
                ),
            )
            show_examples(results, pairs, key=f"examples-{rank}", params=selection.to_params())
            link_to(selection, f"All {counted(mark.pairs, 'pair')}")


if not every and not can_route(graph):
    empty_state(
        "This pipeline does not route: it makes the same calls whatever its components return.",
        "Routes come from when=, or for_each= on a component. See Attribution for what broke.",
    )
    end_page()

for column, (kind, (title, meaning)) in zip(st.columns(2), KINDS.items(), strict=True):
    with column:
        show_rate(title, here(divergence_rate(table, kind)), help=meaning)
for router in dict.fromkeys(flow.router for flow in (every if shown == "all" else diverging)):
    show_diagram(router)
if not diverging:
    empty_state(
        f"No route changed{counted_part(results, chosen)}: each pair made the same calls in both "
        "traces.",
        "Try other perturbations or higher severities.",
    )
    end_page()

st.subheader("The commonest divergences", help=HELP["routing divergence"], anchor=False)
st.caption("Clean route → perturbed route. Examples come from the mildest severities that show it.")
marks = [here(flow_mark(flow)) for flow in diverging]
for rank, mark in enumerate(marks[:MOST_WITH_EXAMPLES], 1):
    show_divergence(rank, mark)
show_cell_table(tabulated(diverging, marks), "Divergence", key="divergences")

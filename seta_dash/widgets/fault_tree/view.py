"""The drawn tree, its top event and the reader's edits. Edits live in the URL and store nothing."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import streamlit as st

from seta.analysis import counted
from seta.faulttree import BasicEvent, FaultTree, Solution, solve
from seta_dash.charts.tree_study import Study, chance
from seta_dash.panels.fault_tree import EVIDENCE, Drawing, legend, names, styled
from seta_dash.panels.tree_outline import every_group, group_of, opened_to_fit, outline
from seta_dash.widgets.controls import bound
from seta_dash.widgets.linked_numbers import link_to
from seta_dash.widgets.navigation import param, set_params
from seta_dash.widgets.panel import show_panel, take_click
from seta_dash.widgets.text import escape, show_error

_ROWS_AT_FIRST = 22


@dataclass
class _Folding:
    """Kept for as long as the tree has the same gates, so that it outlasts an edit."""

    gates: tuple[str, ...]
    root: str
    opened: frozenset[str]

    def start_at(self, tree: FaultTree, root: str) -> None:
        self.root, self.opened = root, opened_to_fit(tree, _ROWS_AT_FIRST, root)


def edits_in_url() -> dict[str, float]:
    try:
        edits = json.loads(param("edits") or "{}")
        if all(type(p) in (int, float) and 0 <= p <= 1 for p in edits.values()):
            return dict(edits)
    except (ValueError, AttributeError, RecursionError):
        pass
    show_error("The edits in this link cannot be read, so none is applied. Copy the link again.")
    return {}


def solved(study: Study, code: str, edits: Mapping[str, float]) -> Solution:
    """The last one is kept, since a large tree's cut sets take seconds to count."""
    tree, last = study.tree(code, edits), st.session_state.get("tree:solution")
    if last is None or last.tree != tree:
        last = st.session_state["tree:solution"] = solve(tree)
    return last


def show_top_event(study: Study, code: str, solution: Solution) -> None:
    before = solve(study.tree(code))
    is_edited = before.tree != solution.tree
    low, high = solution.bounds
    with st.container(horizontal=True, gap="large"):
        st.metric(
            "Top event, on pooled rates" if study.is_pooled else "Top event",
            chance(solution.probability),
            f"{solution.probability - before.probability:+.3g} from {chance(before.probability)}"
            if is_edited
            else None,
            delta_color="inverse",
            help="Its exact probability if the basic events are independent.",
            width="content",
        )
        if low < high:
            meaning = "With every event at the low end of its interval, and at the high end."
            st.metric("Bounds", f"{chance(low)} to {chance(high)}", help=meaning, width="content")
        meaning = "Sets of events that together cause the top event, none of them needlessly."
        st.metric("Minimal cut sets", f"{solution.cut_set_count:,}", help=meaning, width="content")
        # Measured transmissions are events too, so a count of 0 would be false comfort.
        if not study.calibration:
            meaning = "Events that cause the top event alone."
            st.metric("Single points", len(solution.single_points), help=meaning, width="content")
    st.caption(escape(f"Events: {solution.tree.evidence}. {study.pooling_note(code)}"))


def show_tree(
    study: Study,
    code: str,
    solution: Solution,
    edits: Mapping[str, float],
    colours: Mapping[str, str],
) -> None:
    tree = solution.tree
    folding = _folding(tree)
    _answer(take_click("tree").get("node", ""), tree, folding)
    picked = param("picked") if param("picked") in tree.events else None
    with st.container(border=True, gap="xsmall"):
        _show_editor(study, study.tree(code), picked, edits)
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        st.caption("Click a box to fold it, or an event to edit it.", width="stretch")
        if folding.root != tree.top:
            _button("Back to the top event", "first_page", folding.start_at, tree, tree.top)
        _button("Unfold all", "unfold_more", setattr, folding, "opened", every_group(tree))
        _button(
            "Fold all",
            "unfold_less",
            setattr,
            folding,
            "opened",
            opened_to_fit(tree, 1, folding.root),
        )
    drawing = Drawing(solution, colours, picked, clickable=True)
    show_panel(styled(drawing.html(outline(tree, folding.opened, folding.root))), key="tree")
    show_panel(styled(legend(tree)), key="tree-legend")
    if study.calibration:
        st.caption(
            "`b.fails` is a failure of b's own, and `b.fails_shows` that failure staying when "
            "others fail too. `a->b.passes` is an error of a getting through b."
        )


def _folding(tree: FaultTree) -> _Folding:
    folding: _Folding | None = st.session_state.get("tree:folding")
    if folding is None or folding.gates != tuple(tree.gates):
        folding = st.session_state["tree:folding"] = _Folding(tuple(tree.gates), "", frozenset())
        folding.start_at(tree, tree.top)
    return folding


def _answer(click: str, tree: FaultTree, folding: _Folding) -> None:
    action, _, place = click.partition(":")
    name = {str(index): name for index, name in enumerate(names(tree))}.get(place)
    if name in tree.events:
        set_params(picked=name)
    elif name and action == "under":
        folding.start_at(tree, name)
    elif name:
        folding.opened ^= {group_of(tree, name)}


def _show_editor(
    study: Study, tree: FaultTree, picked: str | None, edits: Mapping[str, float]
) -> None:
    """`tree` is without the edits."""
    event = tree.events[picked] if picked else None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        bound(
            st.selectbox,
            "Basic event",
            key="picked",
            value=picked,
            write=lambda name: set_params(picked=name),
            options=list(tree.events),
            clearable=True,
            placeholder="Choose one to edit it",
            width=340,
        )
        if event:
            name = event.name
            bound(
                st.number_input,
                "Probability, from 0 to 1",
                key=f"probability:{name}",
                value=float(edits.get(name, event.probability)),
                write=lambda value: _keep({**edits, name: value}),
                min_value=0.0,
                max_value=1.0,
                step=0.01,
                format="%.4g",
                width=190,
            )
            if name in edits:
                _button("Undo this", "undo", _keep, {n: p for n, p in edits.items() if n != name})
        if edits:
            _button(f"Undo {counted(len(edits), 'edit')}", "restart_alt", _keep, {})
    if event:
        _show_evidence(study, event)
    if elsewhere := [name for name in edits if name not in tree.events]:
        st.caption(escape(f"Edited, but not in this tree: {', '.join(elsewhere)}."))


def _show_evidence(study: Study, event: BasicEvent) -> None:
    interval = f" ({chance(event.low)} to {chance(event.high)})" if event.interval else ""
    facts = [f"{chance(event.probability)}{interval}, {EVIDENCE[event.evidence]}."]
    facts += [f"{event.component}:"] * bool(event.component and event.reason) + [event.reason]
    facts += [f"Mitigation: {event.mitigation}"] * bool(event.mitigation)
    st.caption(escape(" ".join(facts)))
    if study.calibration and event.evidence == "measured":
        found = study.calibration.examples(event.name)
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            link_to(found.selection, f"See its {counted(found.pairs, 'pair')}")
            note = f"of the {found.tested:,} that put it to the test."
            if abs(found.pairs / found.tested - event.probability) > 0.0005:
                note += " Its probability weights the samples as the run drew them"
                note += ", and leaves out what simpler causes explain" * (".passes" in event.name)
                note += "."
            st.caption(note)


def _keep(edits: Mapping[str, float]) -> None:
    set_params(edits=json.dumps(edits, separators=(",", ":")) if edits else None)


def _button(label: str, icon: str, action: Any, *arguments: object) -> None:
    st.button(label, icon=f":material/{icon}:", type="tertiary", on_click=action, args=arguments)

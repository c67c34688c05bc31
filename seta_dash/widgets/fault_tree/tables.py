"""What a solved tree says: cut sets, importance, the tables of a safety case, and downloads."""

import re
from collections.abc import Callable, Mapping

import pandas as pd
import streamlit as st

from seta import faulttree
from seta.faulttree import FailureModel, FaultTree, Solution
from seta_dash.charts.fault_tree import IMPORTANCE, importance_figure, importance_marks
from seta_dash.charts.tree_study import Study
from seta_dash.panels.fault_tree import styled, text_table
from seta_dash.reports.flat_tables import as_csv
from seta_dash.widgets.controls import kept, switch
from seta_dash.widgets.downloads import download, download_csv
from seta_dash.widgets.figures import is_dark, show_chart
from seta_dash.widgets.navigation import set_params
from seta_dash.widgets.panel import show_panel
from seta_dash.widgets.tables import show_table

_CUT_SETS, _BARS, _LOCAL_ROWS = 100, 12, 40
_POOLED = " Figures are on pooled rates."
_TABLES = {
    "fmea": ("FMEA", "Each event with each failure class that it can help to cause."),
    "local": ("IF-FMEA", "The causes of each deviation of an output: + is OR, and · is AND."),
    "events": ("Events", "The basic events of this tree."),
    "summary": ("Classes", "The top event of each tree."),
    "conditions": ("Conditions", "Predicted beside observed, for this class and without edits."),
    "rates": ("Rates", "Every measured probability in every condition, without edits."),
    "dependence": ("Dependence", "Whether two components' own failures coincide beyond chance."),
}
_TITLES = {
    "fussell_vesely": "Fussell–Vesely",
    "failure_class": "Class",
    "p_value": "p",
    "inside": "In the interval",
}
_HELP = {
    "order": "The number of events in the cut set; for an event, in its smallest one.",
    "effect": "The failure class at the outputs.",
    "together": "Pairs on which both components fail by themselves.",
    "expected": "How many chance would give, worked out within each condition.",
    "untested": "The most that combinations which the run never had could add.",
}


def show_cut_sets(study: Study, solution: Solution) -> None:
    listed, count = faulttree.cut_set_table(solution, limit=_CUT_SETS), solution.cut_set_count
    which = f"the likeliest {len(listed)} of {count:,}" if count > len(listed) else "all of them"
    st.caption(f"**By event**: {which}.{_caveats(study)}")
    _show(listed[["probability", "events", "order", "evidence"]], "minimal-cut-sets")


def show_importance(study: Study, solution: Solution) -> None:
    measure = switch("Measure", "importance", {key: told[0] for key, told in IMPORTANCE.items()})
    marks = importance_marks(solution, measure, _BARS)
    if not marks:
        st.caption("The top event has the probability 0, so this ratio is not defined.")
        return
    meaning = IMPORTANCE[measure][1] + _POOLED * study.is_pooled
    st.caption(f"**By event**. {meaning} Click a bar to pick its event in the tree.")
    if picked := show_chart(importance_figure(marks, dark=is_dark()), key="importance"):
        set_params(picked=picked)
        st.rerun()


def show_tables(study: Study, code: str, solution: Solution, edits: Mapping[str, float]) -> None:
    """Only the chosen one is worked out."""
    calibration = study.calibration
    makers: dict[str, Callable[[], pd.DataFrame]] = {
        "events": lambda: faulttree.event_table(solution.tree.events).join(
            solution.importance()[list(IMPORTANCE)]
        ),
        "fmea": lambda: faulttree.fmea_table(study.trees(edits)),
    }
    if not isinstance(study.source, FaultTree):
        makers["summary"] = lambda: faulttree.summary_table(study.trees(edits))
    if calibration:
        makers["conditions"] = lambda: calibration.by_condition(code)
        makers |= {"rates": calibration.rates, "dependence": calibration.dependence}
    offered = ["events", *["local"] * ("summary" in makers), *makers]
    chosen = switch("Table", "table", {key: _TABLES[key][0] for key in offered})
    pooled = _POOLED * (study.is_pooled and chosen in ("events", "summary"))
    st.caption(_TABLES[chosen][1] + (_caveats(study) if chosen == "fmea" else pooled))
    if chosen in makers:
        _show(makers[chosen](), f"fault-tree-{chosen}")
    elif model := study.model:
        _show_local(model)


def show_downloads(solution: Solution) -> None:
    tree = solution.tree
    files: dict[str, tuple[str, Callable[[], bytes]]] = {
        "Open-PSA XML": ("xml", lambda: faulttree.to_openpsa(tree).encode()),
        "DOT": ("dot", lambda: faulttree.to_dot(tree).encode()),
        "CSV": ("csv", lambda: as_csv(faulttree.event_table(tree.events))),
    }
    stem = re.sub(r"\W+", "-", tree.name).strip("-")[:80] or "fault-tree"
    with st.container(horizontal=True, vertical_alignment="center"):
        for label, (suffix, write) in files.items():
            download(label, write, f"{stem}.{suffix}")
        st.caption("The whole tree, with your edits. The CSV lists its events.")


def _caveats(study: Study) -> str:
    order = " Transmissions are events too, so an order above 1 may need only one component."
    return _POOLED * study.is_pooled + order * bool(study.calibration)


def _show_local(model: FailureModel) -> None:
    whole = faulttree.local_table(model)
    components = list(dict.fromkeys(whole["component"]))
    component = kept(
        st.selectbox,
        "Component",
        key="if-fmea",
        value=components[0] if len(whole) > _LOCAL_ROWS else None,
        options=components,
        clearable=len(whole) <= _LOCAL_ROWS,
        placeholder="All components",
        label_visibility="collapsed",
        width=340,
    )
    shown = whole if component is None else whole[whole["component"] == component]
    rows = shown[["component", "role", "deviation", "causes"]].to_numpy().tolist()
    table = text_table(["Component", "Role", "Output deviation", "Causes"], rows)
    show_panel(styled(table), key="if-fmea")
    download_csv(whole, "if-fmea.csv")


def _show(frame: pd.DataFrame, key: str) -> None:
    flat = frame.reset_index(drop=frame.index.name is None)
    config = {}
    for name in map(str, flat.columns):
        title = _TITLES.get(name, name.replace("_", " ").capitalize())
        config[name] = (
            st.column_config.NumberColumn(title, format="%.3g", help=_HELP.get(name))
            if flat[name].dtype.kind == "f"
            else st.column_config.Column(title, help=_HELP.get(name))
        )
    show_table(flat, key=key, clickable=False, column_config=config, download=frame)

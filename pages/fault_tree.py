"""How failures reach the outputs, as a fault tree; for a run, held against what happened."""

import streamlit as st

from seta.analysis import Selection
from seta_dash.charts.theme import component_colours
from seta_dash.charts.tree_study import PLACEHOLDERS, class_title, plain_reading
from seta_dash.widgets.blame import note_stretches
from seta_dash.widgets.controls import switch
from seta_dash.widgets.fault_tree.prediction import (
    show_measured_cut_sets,
    show_measured_importance,
    show_prediction,
)
from seta_dash.widgets.fault_tree.source import (
    measured_study,
    pick_conditions,
    pick_source,
    role_study,
    uploaded_study,
)
from seta_dash.widgets.fault_tree.tables import (
    show_cut_sets,
    show_downloads,
    show_importance,
    show_tables,
)
from seta_dash.widgets.fault_tree.view import edits_in_url, show_top_event, show_tree, solved
from seta_dash.widgets.fragments import end_page
from seta_dash.widgets.linked_numbers import lacks_pairs, lacks_replay, stop_if_empty
from seta_dash.widgets.loaded_runs import current_results
from seta_dash.widgets.navigation import failure, set_params
from seta_dash.widgets.text import empty_state, escape

st.title("Fault tree", anchor=False, help="Which events, alone or together, fail the pipeline.")
bar = st.container(horizontal=True, vertical_alignment="center")
with bar:
    source = pick_source()

results, chosen, colours = None, Selection(), {}
if source == "file":
    study = uploaded_study()
else:
    results = current_results()
    colours = component_colours(results.table.graph)
    if source == "measured":
        stop_if_empty(results)
        with bar:
            chosen = pick_conditions(results)
        if lacks_pairs(results, chosen.perturbation, chosen.severity):
            end_page()
        study = measured_study(results, chosen)
    else:
        lacks_replay(results, "Measured trees")
        study = role_study(results)
        st.warning("**{}** {}".format(*PLACEHOLDERS), icon=":material/warning:")

if not study.classes:
    empty_state("No failure of any class can reach the outputs.", "Check the rules.")
    end_page()

code = study.classes[0]
if len(study.classes) > 1:
    code = switch("Failure class", "class", {one: class_title(one) for one in study.classes})
edits = edits_in_url()
solution = solved(study, code, edits)
if study.calibration and not solution.tree.events:
    empty_state("No measured event leads to this failure.", "Try harsher conditions, or Roles.")
    if results:
        show_prediction(results, study.calibration, chosen)
    end_page()
if source == "file" and any(e.evidence == "placeholder" for e in solution.tree.events.values()):
    st.warning("Dashed events are **placeholders**: default probabilities, not measurements.")
if results and study.advice:
    st.markdown(f"**{escape(study.advice.headline)}** {escape(study.advice.follow_up)}")
    if edits or code != "any":
        st.caption("That is the run's advice, for any class and without your edits.")
    note_stretches(results)
else:
    st.markdown(f"**{escape(plain_reading(solution))}**")
show_tree(study, code, solution, edits, colours)
if results and study.calibration and results.table.graph.main:
    st.caption("Plain code declares no inputs, so a part's are all those that ended before it.")
if results and study.calibration and failure() == code == "any" and results.table.is_judged.all():
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Any broken component fails a pair, so nothing is masked and the tree is flat.")
        st.button("See how errors reach the outputs", on_click=lambda: set_params(failure="output"))
show_top_event(study, code, solution)
show_downloads(solution)
if results and study.calibration:
    show_prediction(results, study.calibration, chosen)

st.subheader("Cut sets", anchor=False)
if results and study.calibration:
    show_measured_cut_sets(results, study.calibration, chosen)
show_cut_sets(study, solution)
st.subheader("Importance", anchor=False)
if results and study.calibration:
    show_measured_importance(results, chosen)
show_importance(study, solution)
st.subheader("Tables", anchor=False)
show_tables(study, code, solution, edits)

"""Choose a pipeline, data and perturbations, see what that will cost, and launch."""

from dataclasses import replace

import streamlit as st

from seta.analysis import tools_caution
from seta.inspection import Choice, Outline
from seta.store import Settings
from seta_dash.hosting import actions
from seta_dash.hosting.access import require_editor
from seta_dash.panels.glossary import HELP
from seta_dash.settings.config import load_config
from seta_dash.settings.pipeline_names import INSTALL_SAMPLES, missing_modules, pipeline_reference
from seta_dash.widgets.clicks import once
from seta_dash.widgets.controls import kept
from seta_dash.widgets.loaded_runs import results_of
from seta_dash.widgets.navigation import ADVISED, go, param
from seta_dash.widgets.new_run import faults, form, parts, perturbations, preview, sources
from seta_dash.widgets.text import empty_state, escape
from seta_samples import SAMPLES


def show_form() -> None:
    config = load_config()
    earlier = results_of(run).header if (run := param("like")) else None
    like = earlier.settings if earlier else None

    with st.container(horizontal=True, vertical_alignment="bottom"):
        offer = form.pick_pipeline(config, like)
        st.button(
            "Reload",
            icon=":material/refresh:",
            type="tertiary",
            help="Reads the pipeline and the data again.",
            on_click=actions.forget_inspections,
        )
    if offer in SAMPLES and (missing := missing_modules(offer)):
        empty_state(f"This sample needs {', '.join(missing)}.", "In the project's folder, run:")
        st.code(INSTALL_SAMPLES, language="bash")
        return
    base = Settings(pipeline=pipeline_reference(offer), device=config.device or "cpu")
    base = replace(base, prices=config.price_list, find_limits=config.find_limits)
    outline: Outline = preview.answer("outline", base, "Loading the pipeline…")
    if not outline.is_bare:
        preview.show_pipeline(outline.graph)

    st.header("Data", anchor=False)
    source = sources.pick_data(config, base, outline.has_samples, like)
    if source is None:
        return
    outline = preview.answer("outline", source, "Reading the data…")
    if (source := sources.pick_clips(source, outline, like)).clips:
        outline = preview.answer("outline", source, "Cutting the videos…")
    if (data := outline.data) is None:
        st.error(escape(outline.problem), icon=":material/error:")
        return
    preview.show_data(data)
    has_changed = preview.has_changed_unseen(source, data)

    same = like if like and like.pipeline == base.pipeline else None
    if outline.is_bare:
        if (with_parts := parts.find_parts(source, same)) is None:
            return
        source, outline = with_parts, preview.answer("outline", with_parts, "Loading the parts…")
    if (stubbed := parts.pick_stubs(source, outline.graph, same)) != source:
        source, outline = stubbed, preview.answer("outline", stubbed, "Stubbing…")

    if (twins := sources.pick_recorded(config, source, data, like)) is None:
        return
    timed, (source, matched) = source, twins

    perturbs, injects = faults.pick_mode(outline.graph, like)
    chosen: list[Choice] = []
    severities: tuple[float, ...] = ()
    if perturbs or matched:
        st.header("Perturbations", anchor=False)
        recorded = [one.choice for one in matched]
        chosen = perturbations.pick_perturbations(outline, data, recorded, like)
        severities = form.pick_severities(outline, like)
        if not (chosen and severities):
            empty_state("There is nothing to run yet.", "Pick a perturbation and a severity.")
            return
        perturbations.check_severities(chosen, severities)
    strip = st.container()
    if injects:
        st.header("Faults", anchor=False)
        source = replace(source, inject=faults.pick_faults(outline.graph, like))
        if not source.inject:
            empty_state("There is nothing to inject yet.", "Pick a component and a fault.")
            return

    st.header("Launch", anchor=False)
    names = tuple(one.name for one in chosen)
    settings = replace(
        source, perturbations=names, severities=severities, workers=config.workers or 1
    )
    settings = form.pick_size(settings, outline, data.count, like)
    thresholds = form.pick_thresholds(outline, like)
    reuse = None
    if earlier and earlier.keeps_calls:
        label = f"Reuse the calls of {escape(earlier.name)}"
        if kept(st.checkbox, label, key="reuse", value=True, help=HELP["reuse"]):
            reuse = str(earlier.path.absolute())
    if caution := tools_caution(outline.graph, "To keep one from running, stub it above."):
        st.warning(escape(caution), icon=":material/warning:")
    cost = st.container(border=True)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        first = (
            earlier.name
            if earlier and earlier.settings.pipeline == base.pipeline
            else outline.graph.name
        )
        name = kept(st.text_input, "Name", key="name", value=first, max_chars=200, width=260)
        note = kept(
            st.text_input,
            "Note",
            key="note",
            value="",
            placeholder="Optional: what this run is for",
        )
        launched = st.button(
            "Launch", key="once-launch", type="primary", icon=":material/play_arrow:"
        )
    if launched and has_changed:
        st.warning(
            "Nothing was launched: the data has changed. Check the new count, and launch again."
        )
    elif launched:
        fixes = same.fixes if same else ()
        whole = replace(settings, reuse=reuse, thresholds=thresholds, fixes=fixes)
        path = once("launch", lambda: actions.launch(name.strip() or first, whole, note))
        go("runs", run=path.stem, against=param("like"), failure=ADVISED)

    with cost:
        downloads = offer in SAMPLES and bool(SAMPLES[offer].needs)
        ask_first = downloads or outline.calls_a_service
        if chosen:
            preview.show_cost(settings, timed, outline, data, matched, ask_first=ask_first)
        if injects:
            faults.show_size(settings, outline.graph, data.count)
    if chosen:
        with strip:
            preview.show_strip(replace(source, inject=()), data, chosen, severities)


st.title("New run", anchor=False)
require_editor()
show_form()

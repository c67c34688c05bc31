"""What a new run will be: its pipeline, its perturbed samples, and its cost."""

from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from seta import SetaError, perturb
from seta.analysis import counted, roughly
from seta.inspection import Choice, Data, Inquiry, Matched, Outline, Question, estimate
from seta.kinds import RECORD
from seta.perturbations import SEVERITIES, count_conditions, idle_perturbations, resolve
from seta.pipelines import Graph
from seta.relations import Criterion
from seta.severity import LEVELS, Strength
from seta.store import Settings
from seta.values import Unstored, decode, digest
from seta_dash.charts.pipeline import pipeline_figure
from seta_dash.hosting import actions
from seta_dash.panels.glossary import HELP
from seta_dash.panels.kinds import view_of
from seta_dash.widgets.controls import kept, page_memory
from seta_dash.widgets.figures import is_dark, show_chart
from seta_dash.widgets.fragments import fragment
from seta_dash.widgets.progress import duration
from seta_dash.widgets.tables import show_table
from seta_dash.widgets.text import errors_shown, escape

_NOTES = 8


def answer(question: Question, settings: Settings, waiting: str) -> Any:
    return _ended(actions.inspect(question, settings), waiting).answer()


def _ended(inquiry: Inquiry, waiting: str) -> Inquiry:
    if not inquiry.wait(0):
        with st.spinner(waiting, show_time=True):
            while not inquiry.wait(0.2):
                # Reading the state lets Streamlit drop this draw for a newer one.
                st.session_state.get("new:waiting")
    return inquiry


def _ask_first(label: str, key: str, settings: Settings, why: str) -> None:
    st.button(label, on_click=st.session_state.update, args=({key: settings},))
    st.caption(why)


def show_pipeline(graph: Graph) -> None:
    if graph.description:
        st.caption(escape(graph.description))
    drawing, relations = st.tabs(["Graph", "Relations"])
    with drawing:
        show_chart(pipeline_figure(graph, dark=is_dark()), key="pipeline", clickable=False)
        if graph.main:
            st.caption("The order of its calls is drawn once it has run.")
    with relations:
        st.caption(HELP["relation"])
        rows = [
            {
                "Component": component.name,
                "Must hold": "; ".join(map(_demand, component.criteria)),
                "Reads": ", ".join((graph.source,) * component.reads_sample + component.reads),
            }
            for component in graph.components
        ]
        show_table(pd.DataFrame(rows), key="relations", clickable=False)


def _demand(criterion: Criterion) -> str:
    bound = f" {'≥' if criterion.at_least else '≤'} {criterion.threshold:g}"
    return criterion.name + bound * criterion.measured


def show_data(data: Data) -> None:
    st.caption(escape("\n".join((f"{counted(data.count, 'sample')}.", *data.notes[:_NOTES]))))
    if data.unreadable:
        some = "" if data.checked == data.count else "At least "
        count = counted(len(data.unreadable), "sample")
        lost = f"**{some}{count} cannot be read, and will be set aside.**"
        st.warning(
            "\n- ".join([lost, *map(escape, data.unreadable[:_NOTES])]), icon=":material/warning:"
        )


def has_changed_unseen(source: Settings, data: Data) -> bool:
    """Whether the same data had another size when it was last drawn."""
    memory, size = page_memory(), data.count
    before, memory["data size"] = memory.get("data size"), (source, size)
    return before is not None and before[0] == source and before[1] != size


def show_strip(
    settings: Settings, data: Data, chosen: list[Choice], severities: tuple[float, ...]
) -> None:
    """One sample under one of the chosen perturbations, at 1 to 5 and at the chosen fractions."""
    by_name = {one.name: one for one in chosen}
    memory = page_memory()
    added = by_name.keys() - memory.get("chosen", by_name.keys())
    memory["chosen"] = set(by_name)
    if len(added) == 1:
        memory["preview"] = added.pop()
    built_in = tuple(one.name for one in chosen if one.built_in)
    for caution in _cautions(built_in, data.examples):
        st.warning(escape(caution), icon=":material/warning:")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        choice = by_name[
            kept(
                st.selectbox,
                "Preview",
                key="preview",
                value=chosen[0].name,
                options=by_name,
                format_func=lambda name: by_name[name].title,
                width=230,
            )
        ]
        ids = [name for name, _ in data.examples]
        which = ids.index(
            kept(st.selectbox, "On sample", key="example", value=ids[0], options=ids, width=230)
        )
        st.caption(escape(choice.description))
    clean = data.examples[which][1]
    levels = tuple(sorted({*SEVERITIES, *severities}))
    with errors_shown():
        if choice.built_in:
            strip = _built_in_strip(clean, choice.name, levels)
        else:
            asked = replace(settings, perturbations=(choice.name,), severities=levels)
            is_offline = st.session_state.get("new:previewed") != asked
            inquiry = actions.inspect("strips", asked, is_offline)
            if _ended(inquiry, "Running your perturbation…").needs_the_network:
                _ask_first("Preview it", "new:previewed", asked, "This calls a service.")
                return
            encoded = inquiry.answer()[which]
            strip = _previews([decode(one) for one in (clean, *encoded)])
        if len(strip) == 1:
            st.caption("This sample has no twin. Choose another.")
            return
        graded = [_title(level, choice.strength) for level in levels]
        titles = ["Clean", *map(escape, graded if len(strip) > 2 else [choice.title])]
        width = 6 if strip[0][0] == "image" else 3  # A player or a text needs more room.
        with st.container(key="strip"):
            rows = range(0, len(strip), width)
            columns = [one for _ in rows for one in st.columns(width, gap="xsmall")]
        for column, title, (element, content) in zip(columns, titles, strip, strict=False):
            if element == "image":
                column.image(content, title, width="stretch", output_format="PNG")
            else:
                column.caption(title)
                getattr(column, element)(content)


def _title(severity: float, strength: Strength | None) -> str:
    if strength is None or strength == LEVELS:
        return f"Severity {severity}"
    return f"Severity {severity}: {strength.describe(severity)}"


@st.cache_data(max_entries=40, show_spinner=False)
def _cautions(names: tuple[str, ...], examples: tuple[tuple[str, bytes], ...]) -> list[str]:
    values = (decode(encoded) for _, encoded in examples)
    return idle_perturbations(resolve(names) if names else [], values)


@st.cache_data(max_entries=40, show_spinner="Perturbing…")
def _built_in_strip(clean: bytes, name: str, levels: tuple[float, ...]) -> list[tuple[str, Any]]:
    value = decode(clean)
    if isinstance(value, Unstored):
        raise SetaError(f"This sample has no preview: {value}. A run can use it all the same.")
    levels = levels[: count_conditions([name], levels)]
    return _previews([value, *(perturb(value, name, severity=level) for level in levels)])


def _previews(values: list[Any]) -> list[tuple[str, Any]]:
    """Of a record, the first field that changes."""
    clean, *perturbed = records = [RECORD.leaves(value) for value in values]
    for path, part in clean.items():
        if any(digest(other.get(path)) != digest(part) for other in perturbed):
            values = [record.get(path) for record in records]
            break
    return [view_of(one).preview(one) for one in values]


def show_cost(
    settings: Settings,
    timed: Settings,
    outline: Outline,
    data: Data,
    matched: list[Matched],
    *,
    ask_first: bool,
) -> None:
    """`timed` is what the trial runs. `ask_first` is for one that may download or cost money."""
    count, readable = data.count, data.count - len(data.unreadable)
    samples = min(settings.limit or count, readable)
    # The samples that a limit picks may or may not be among those that cannot be read.
    is_exact = not data.unreadable or (data.checked == count and settings.limit is None)
    is_exact = is_exact and all(one.twins == count for one in matched)
    specs, levels = settings.perturbations, len(settings.severities)
    conditions = count_conditions(specs, settings.severities)
    factors = f"{counted(len(specs), 'perturbation')} × {levels} "
    factors += "severity" if levels == 1 else "severities"
    if conditions != len(specs) * levels:
        factors = counted(conditions, "condition")
    pairs, rest = st.columns([1, 2])
    pairs.metric(
        "Pairs", f"{'' if is_exact else 'up to '}{samples * conditions:,}", help=HELP["pair"]
    )
    pairs.caption(f"{counted(samples, 'sample')} × {factors}")
    with rest:
        is_offline = st.session_state.get("new:timed") != timed
        inquiry = None if ask_first and is_offline else actions.inspect("trial", timed, is_offline)
        if inquiry is None or inquiry.needs_the_network:
            is_service = inquiry or outline.calls_a_service
            cost = "calls its service" if is_service else "may download the models"
            has_tools = any(one.has_effects for one in outline.graph.components)
            why = f"This runs a few pairs, and {'really runs its tools' if has_tools else cost}."
            _ask_first("Estimate calls and time", "new:timed", timed, why)
            return
        if not inquiry.wait(0):
            _await(inquiry)
            return
        with errors_shown():
            trial = inquiry.answer()
            cost_of_run = estimate(trial, replace(settings, concurrency=1), count)
            calls, time = st.columns(2)
            calls.metric("Model calls", f"about {roughly(round(cost_of_run.calls))}")
            time.metric("Time", f"about {duration(cost_of_run.seconds)}")
            if cost_of_run.tokens:
                calls.metric("Tokens", f"about {roughly(cost_of_run.tokens)}")
            if cost_of_run.money:
                time.metric("Cost", f"about {roughly(cost_of_run.money)}")
            for clause in trial.unknown_costs:
                st.caption(escape(f"The cost is not wholly known, since {clause}."))
            st.caption(
                f"Scaled from {counted(trial.pairs_timed, 'trial pair')} under the pipeline's "
                "default perturbations. Harsher ones need more replay."
            )
            if settings.concurrency > 1:
                st.caption(
                    "That is for one call at a time, as local models take it. If the time goes on "
                    f"waiting for a service, {settings.concurrency} calls in flight cut it to "
                    f"{duration(estimate(trial, settings, count).seconds)} at best."
                )


@fragment(every=1)
def _await(inquiry: Inquiry) -> None:
    if inquiry.wait(0):
        st.rerun()
    st.caption("Timing a few pairs, to estimate calls and time. You need not wait.")

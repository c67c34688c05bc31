"""Finding the parts of a bare function, which takes running it, and stubbing tools."""

from dataclasses import replace

import streamlit as st

from seta.pipelines import Graph
from seta.store import Settings
from seta_dash.widgets.controls import kept
from seta_dash.widgets.new_run.preview import answer
from seta_dash.widgets.text import errors_shown

_STUBS = "A stub never really runs, and gives 'Done.' to its caller."


def find_parts(source: Settings, like: Settings | None) -> Settings | None:
    """`source` with the parts. None until the person has agreed, or if the function raises."""
    st.header("Parts", anchor=False)
    typed = kept(
        st.text_input,
        "Functions to stub first",
        key="stubbed functions",
        value="; ".join(like.stubs if like else ()),
        placeholder="Optional: send_email; save=true",
        help=f"{_STUBS} Put another result after =.",
    )
    source = replace(source, stubs=tuple(filter(None, map(str.strip, typed.split(";")))))
    if st.session_state.get("new:surveyed") != source:
        st.button(
            "Find its models", on_click=st.session_state.update, args=({"new:surveyed": source},)
        )
        st.caption(
            "This calls the function on a few samples. An agent's tools are held back; "
            "its model calls, and all else that it does, are real."
        )
        return None
    with errors_shown():
        found = answer("parts", source, "Running the function…")
        st.code(found.report, language=None, wrap_lines=True)
        return replace(source, parts=found.parts)
    return None


def pick_stubs(source: Settings, graph: Graph, like: Settings | None) -> Settings:
    """`source` with further stubs. Those of the run that this one is `like` start as chosen."""
    earlier = [one for one in (like.stubs if like else ()) if one not in source.stubs]
    named = {one.partition("=")[0] for one in earlier}
    tools = [one.name for one in graph.components if one.has_effects and one.name not in named]
    if not (options := [*earlier, *tools]):
        return source
    label = "Tools to stub"
    chosen = kept(st.multiselect, label, key="stubs", value=earlier, options=options, help=_STUBS)
    return replace(source, stubs=(*source.stubs, *chosen))

"""One frame of a video pair, as the models saw it, with its calls."""

from dataclasses import replace

import streamlit as st
from markupsafe import Markup

from seta.analysis import PairDetail, Seen, counted
from seta.kinds import kind_of
from seta.pipelines import Graph
from seta_dash.panels.calls import call_view
from seta_dash.panels.kinds.video import at_frame
from seta_dash.panels.markup import joined, note, tag
from seta_dash.panels.scene import scene
from seta_dash.panels.timeline import frame_detail, moments_of
from seta_dash.widgets.navigation import param, set_params
from seta_dash.widgets.panel import show_panel, take_click
from seta_dash.widgets.text import escape

_SCENE = "triage:scene"
_MOST_CALLS = 12


def show_scene(drawn: Markup, detail: PairDetail, graph: Graph, clean: Seen, seen: Seen) -> None:
    """The pair's `drawn` scene, and below it the frame that the address names."""
    if click := take_click(_SCENE):
        set_params(**{name: click[name] for name in ("frame", "node") if name in click}, call=None)
    count, asked = len(kind_of(clean.value).frames(clean.value)), param("frame")
    index = {str(index): index for index in range(count)}.get(asked or "")
    show_panel(drawn if index is None else tag("div", "", drawn, data_start=index), key=_SCENE)
    if index is None:
        if asked is not None:
            st.warning(escape(f"This pair has no frame {asked:.40}."))
        return
    moments = moments_of(detail, count)
    still = frame_detail(detail, moments, index)
    repeats = [one.call for one in moments if one.is_repeat and index in (one.frames or ())]
    samples = at_frame((clean.value, seen.value), index)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(f"Frame {index}", anchor=False)
        st.button("Close the frame", on_click=set_params, kwargs={"frame": None})
    calls = sorted([*repeats, *still.calls], key=lambda call: not call.differs)
    rest = len(calls) - _MOST_CALLS
    content = joined(
        scene(still, Seen(samples[0]), replace(seen, value=samples[1])),
        tag(
            "div", "frame-calls", (call_view(c, still, graph, samples) for c in calls[:_MOST_CALLS])
        ),
        note(f"The trace below has {counted(rest, 'more call')}.") if rest > 0 else None,
    )
    show_panel(content, key="triage:frame")

"""The faults that a new run injects."""

import streamlit as st

from seta.analysis import counted
from seta.faults import FAULTS
from seta.pipelines import Graph
from seta.store import Settings
from seta_dash.widgets.controls import kept

_MODES = ("Perturbations", "Faults", "Both")


def pick_mode(graph: Graph, like: Settings | None) -> tuple[bool, bool]:
    """Whether the run is to perturb the samples, and whether to inject faults."""
    if not _parts(graph):
        return True, False
    first = _MODES[bool(like and like.inject) * (1 + bool(like and like.perturbations))]
    mode = kept(
        st.segmented_control,
        "Test with",
        key="mode",
        value=first,
        options=_MODES,
        required=True,
        help="A perturbation degrades the sample. A fault replaces what one component returns.",
    )
    return mode != "Faults", mode != "Perturbations"


def pick_faults(graph: Graph, like: Settings | None) -> tuple[str, ...]:
    """As the setting `inject` has them."""
    parts, earlier = _parts(graph), like.inject if like else ()
    components = kept(
        st.pills,
        "Components",
        key=f"faults:components:{graph.name}",
        value=parts,
        options=parts,
        selection_mode="multi",
    )
    kinds = kept(
        st.pills,
        "Faults",
        key="faults:kinds",
        value=[] if earlier else list(FAULTS),
        options=list(FAULTS),
        selection_mode="multi",
        help="\n\n".join(f"`{name}`: {one.description}" for name, one in FAULTS.items()),
    )
    others = kept(
        st.text_input,
        "Others",
        key="faults:others",
        value=", ".join(earlier),
        placeholder=f"Optional: raises(ConnectionError)@{parts[0]}",
        help="Such as `keyboard_typos@ocr`, `empty@retrieve:2` for two calls in five, or "
        "`fog:3+raises@detector` for a fault in fog. Separate them with commas.",
        width=420,
    )
    picked = [f"{kind}@{name}" for name in components for kind in kinds]
    if len(kinds) == len(FAULTS):
        picked = [f"all@{name}" for name in components]
    if len(components) == len(parts):
        picked = ["all"] if len(kinds) == len(FAULTS) else list(kinds)
    return (*picked, *filter(None, map(str.strip, others.split(","))))


def show_size(settings: Settings, graph: Graph, available: int) -> None:
    """Which faults suit an output, and which calls they hit, only the run can tell."""
    samples, conditions = min(settings.limit or available, available), 0
    for written in settings.inject:
        fault, colon, _ = written.rpartition("+")[2].partition(":")
        kind, _, component = fault.partition("@")
        faults = len(FAULTS) if kind == "all" else 1
        components = len(_parts(graph)) if component in ("", "all") else 1
        conditions += faults * components * (1 if colon else len(settings.severities) or 1)
    st.metric("Pairs with a fault", f"up to {samples * conditions:,}")
    st.caption(
        f"{counted(samples, 'sample')} × {counted(conditions, 'fault')}. Each pair calls what "
        f"comes after its fault{', and each earlier part that is not pure' if graph.main else ''}."
    )


def _parts(graph: Graph) -> list[str]:
    return [name for name in graph.names if name != graph.main]

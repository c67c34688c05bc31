"""The sidebar's weights: how often each condition occurs. They live in the address."""

from functools import partial

import streamlit as st

from seta import SetaError
from seta.analysis import parse_weights, weights_text
from seta.store import Header
from seta_dash.panels.glossary import HELP
from seta_dash.settings.config import load_config
from seta_dash.widgets.controls import bound
from seta_dash.widgets.navigation import param, set_params
from seta_dash.widgets.text import escape


def adopt_configured_weights() -> None:
    """A link must mean the same on a machine with another seta.toml."""
    if param("weights") is None and (weights := load_config().weights):
        set_params(weights=weights_text(weights))


def show_weights(header: Header) -> None:
    weights = chosen_weights()
    names = dict.fromkeys([*(one.perturbation for one in header.conditions), *weights])
    title = "Weights: as given" if weights else "Weights: all alike"
    with st.popover(title, icon=":material/balance:", width="stretch", key="weights"):
        st.caption(HELP["weights"])
        for name in names:
            bound(
                st.number_input,
                escape(name),
                key=f"weight:{name}",
                value=weights.get(name),
                write=partial(_set_one, name),
                clearable=True,
                min_value=0.0,
                step=0.05,
                format="%g",
            )
        bound(
            st.text_input,
            "All as text, also by severity",
            key="weights:text",
            value=param("weights") or "",
            write=lambda text: set_params(weights=text.strip() or "none"),
            placeholder="fog:3=0.05,snow=0.3",
        )


def chosen_weights() -> dict[str, float]:
    """Empty if they cannot be read: a page about a run says why."""
    try:
        text = param("weights")
        return load_config().weights if text is None else parse_weights([text])
    except SetaError:
        return {}


def _set_one(name: str, weight: float | None) -> None:
    weights = chosen_weights() | {name: weight or 0.0}
    if weight is None:
        del weights[name]
    set_params(weights=weights_text(weights if any(weights.values()) else {}))

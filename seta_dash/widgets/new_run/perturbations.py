"""Choosing the perturbations of a new run: for a record, field by field."""

import re
from collections.abc import Iterable
from itertools import product
from typing import Any

import streamlit as st

from seta import SetaError
from seta.analysis import listed
from seta.inspection import Choice, Data, Outline
from seta.kinds import KINDS
from seta.perturbations import (
    PRESETS,
    Perturbation,
    built_in,
    check_severity,
    on,
    resolve,
    split_severity,
    suits,
)
from seta.store import Settings
from seta_dash.widgets.controls import kept
from seta_dash.widgets.text import escape

_PRESETS = ("quick", "standard", "all_corruptions", "documents")
_MOST_FIELDS = 40
# What is on offer, by the field that it is for ("" is the whole sample) and by its name.
Offers = dict[str, dict[str, Choice]]


def pick_perturbations(
    outline: Outline, data: Data, recorded: list[Choice], like: Settings | None
) -> list[Choice]:
    """The `recorded` conditions are always among them."""
    offers = _built_in(data)
    choices = {one.name: one for offer in offers.values() for one in offer.values()}
    # A bare built-in name that is not on offer suits other data.
    own = [one for one in outline.own if not one.built_in or re.search("[+:@]", one.name)]
    offers[""] |= {one.name: one for one in own if "@" not in one.name or one.name not in choices}
    choices |= {one.name: one for one in own}
    if not choices and not recorded:
        raise SetaError(
            "No built-in perturbation suits this data. Give the pipeline "
            "perturbations=[function], where the function takes (sample, severity, rng)."
        )
    presets = _presets(outline, data, offers, choices)
    known = choices | {one.name: one for one in recorded}
    if still := _still_on_offer(like.perturbations if like else (), known):
        presets = {"as before": tuple(n for n in still if n in choices or n not in known)} | presets
    presets |= {"recorded only": ()} if recorded else {}
    preset = kept(
        st.segmented_control,
        "Preset",
        key="preset",
        value=next(iter(presets)),
        options=list(presets),
        resets="picks:",
        required=True,
        format_func=lambda name: name.replace("_", " ").capitalize(),
    )
    key = f"picks:{data.modality}"
    with st.container(gap="xsmall"):
        picked = [
            one
            for field, offer in offers.items()
            for one in _pick_of(field, offer, presets[preset], key)
        ]
    chains = kept(
        st.text_input,
        "Chains",
        value=", ".join(name for name in presets[preset] if name not in choices),
        placeholder="Optional: " + "+".join(list(known)[:2]),
        help="One perturbation after another, joined by +. A link may have its own severity, as "
        "in `fog:1+jpeg:5`, and a field, as in `fog@image`. Separate chains with commas.",
        key=f"{key}:chains",
        width=420,
    )
    return list(dict.fromkeys([*picked, *_chains(chains, known), *recorded]))


def check_severities(chosen: list[Choice], severities: tuple[float, ...]) -> None:
    """Before the launch. The run itself checks the user's own, which live in the child process."""
    built = [one for choice in chosen if choice.built_in for one in resolve(choice.name)]
    for one, severity in product(built, severities):
        check_severity(one, one.severity or severity)


def _built_in(data: Data) -> Offers:
    kinds = {"": data.modality} | dict(data.fields[:_MOST_FIELDS])
    return {
        field: {
            name: Choice.of(on(field, one) if field else one)
            for name, one in built_in().items()
            if suits(one.modality, kind)
            # A whole sample is no category, though its field may be.
            and (one.modality != "category" or field or kind == "record")
        }
        for field, kind in kinds.items()
    }


def _presets(
    outline: Outline, data: Data, offers: Offers, choices: dict[str, Choice]
) -> dict[str, tuple[str, ...]]:
    def members(preset: str, fields: Iterable[str]) -> tuple[str, ...]:
        """On each of the fields that all of it suits."""
        wanted = [preset] if preset == "other_category" else PRESETS.get(preset, ())
        suited = (offers[field] for field in fields if offers[field].keys() >= set(wanted))
        return tuple(offer[name].name for offer in suited for name in wanted)

    usual = {field: KINDS[kind].preset for field, kind in data.fields if kind in KINDS}
    usual |= dict.fromkeys(data.categories, "other_category")
    presets = {
        "pipeline's own": tuple(one.name for one in outline.own if one.name in choices),
        "every field": tuple(
            name for field in offers if field in usual for name in members(usual[field], [field])
        ),
    }
    for name in (*_PRESETS, *(kind.preset for kind in KINDS.values())):
        presets[name] = members(name, offers)
    return {name: names for name, names in presets.items() if names}


def _still_on_offer(before: tuple[str, ...], known: dict[str, Choice]) -> list[str]:
    """Those of another pipeline, or for another kind of data, may not be."""
    names = {_without_severity(name) for name in known}
    lacking = [
        name
        for name in before
        if name not in known and not set(map(_without_severity, name.split("+"))) <= names
    ]
    if lacking:
        st.caption(escape(f"Not on offer for this pipeline and data: {listed(lacking)}."))
    return [name for name in before if name not in lacking]


def _pick_of(
    field: str, offer: dict[str, Choice], first: tuple[str, ...], key: str
) -> list[Choice]:
    """A row of pills for each family."""
    families = list(dict.fromkeys(one.family for one in offer.values()))
    if field and families:
        st.markdown(f"**{escape(field)}**")
    picked: list[str] = []
    for family in families:
        names = [name for name, one in offer.items() if one.family == family]
        label, pills = st.columns([1, 7], vertical_alignment="center", gap="xsmall")
        label.caption(escape(family.capitalize()))
        picked += kept(
            pills.pills,
            escape(f"{family} of {field}" if field else family),
            key=f"{key}:{field}:{family}",
            value=[name for name in names if offer[name].name in first],
            options=names,
            selection_mode="multi",
            format_func=escape,
            label_visibility="collapsed",
            wrap=True,
        )
    return [offer[name] for name in picked]


def _chains(typed: str, known: dict[str, Choice]) -> list[Choice]:
    if not typed.strip():
        return []
    # Stand-ins, to check the names: the user's functions live in the child process.
    own = []
    for spec in (name for name, one in known.items() if not one.built_in):
        name, severity = (spec, None) if "+" in spec else split_severity(spec)
        own.append(Perturbation(name, _elsewhere, severity=severity))
    return [known.get(one.spec) or Choice.of(one) for one in resolve(typed, own=own)]


def _without_severity(spec: str) -> str:
    return split_severity(spec)[0]


def _elsewhere(*_: Any) -> None:
    raise AssertionError("A user's perturbation must not run in the server.")

"""The choices of a new run: pipeline, severities and size."""

import os
from dataclasses import replace
from pathlib import Path

import streamlit as st

from seta.analysis import least_samples
from seta.inspection import Outline
from seta.perturbations import SEVERITIES, parse_severities
from seta.store import USUAL_LIMIT_RATE, Settings
from seta_dash.hosting.confinement import offer_for, offered
from seta_dash.panels.glossary import HELP
from seta_dash.settings.config import Config
from seta_dash.widgets.controls import kept
from seta_dash.widgets.text import escape
from seta_samples import SAMPLES

_SAMPLES_AT_FIRST = 100


def pick_pipeline(config: Config, like: Settings | None) -> str:
    offers = offered(config)
    first = offer_for(like.pipeline, config) if like else offers[0]
    base = config.file.parent if config.file else Path.cwd()

    def title(offer: str) -> str:
        return f"{offer} (sample)" if offer in SAMPLES else offer.removeprefix(f"{base}{os.sep}")

    hint = "To add your own, name its file to `seta ui`, or under `pipelines` in seta.toml."
    offer: str = kept(
        st.selectbox,
        "Pipeline",
        key="pipeline",
        value=first,
        options=offers,
        format_func=title,
        help=hint,
        width=420,
    )
    return offer


def pick_severities(outline: Outline, like: Settings | None) -> tuple[float, ...]:
    start = like.severities if like and like.severities else outline.severities
    with st.container(horizontal=True):
        whole = kept(
            st.pills,
            "Severities",
            key="severities",
            options=SEVERITIES,
            selection_mode="multi",
            value=list(start),
            help=HELP["severity"],
        )
        typed = kept(
            st.text_input,
            "Finer severities",
            key="finer severities",
            value=", ".join(str(level) for level in start if level % 1),
            placeholder="Optional: 0.25, 0.5, 1.5",
            width=230,
        )
    return tuple(sorted({*whole, *(parse_severities(typed) if typed.strip() else ())}))


def pick_size(settings: Settings, outline: Outline, count: int, like: Settings | None) -> Settings:
    start = like or replace(settings, limit=_SAMPLES_AT_FIRST)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        limit = kept(
            st.number_input,
            f"Samples, of {count:,}",
            key="limit",
            value=start.limit or count,
            min_value=1,
            max_value=count,
            step=10,
            width=170,
        )
        seed = kept(
            st.number_input,
            "Seed",
            key="seed",
            value=start.seed,
            min_value=0,
            help=HELP["seed"],
            width=140,
        )
        workers = kept(
            st.number_input,
            "Workers",
            key="workers",
            value=start.workers,
            min_value=1,
            max_value=max(os.cpu_count() or 1, start.workers),
            help="Processes that share the work; each loads the models once.",
            width=140,
        )
        with st.popover("More"):
            replay = kept(
                st.checkbox,
                "Replay",
                key="replay",
                value=start.replay,
                help=HELP["replay"],
            )
            stratify = kept(
                st.checkbox,
                "Seek out rare routes",
                key="stratify",
                value=start.stratify,
                help="Screens more samples with clean traces, so that every component is reached.",
            )
            until_settled = kept(
                st.checkbox,
                "Stop when settled",
                key="until_settled",
                value=start.until_settled,
                help="Takes samples in random order, and stops once the advice is settled.",
            )
            find_limits = kept(
                st.checkbox,
                "Find limits",
                key="find_limits",
                value=bool(start.find_limits),
                help="Adds levels where answers start to change. The estimate leaves them out.",
            )
            limit_percent = kept(
                st.number_input,
                "Failure rate to stay within, in percent",
                key="limit_percent",
                value=min(max(100 * (start.find_limits or USUAL_LIMIT_RATE), 0.01), 99.0),
                min_value=0.01,
                max_value=99.0,
                step=1.0,
                format="%g",
                disabled=not find_limits,
            )
            private = kept(
                st.checkbox,
                "Private",
                key="private",
                value=start.private,
                help="Stores no sample and no output.",
            )
            repeats = kept(
                st.number_input,
                "Repeats",
                key="repeats",
                min_value=1,
                value=start.repeats or outline.repeats,
                help="Clean traces a sample, to measure a random model's own noise.",
            )
            concurrency = kept(
                st.number_input,
                "Calls in flight",
                key="concurrency",
                min_value=1,
                value=start.concurrency,
                help="How many calls each worker waits for at once, for models behind a service.",
            )
            max_calls = kept(
                st.number_input,
                "Most calls",
                key="max_calls",
                min_value=1,
                clearable=True,
                value=start.max_calls,
                help="Stops, resumably, at this budget.",
            )
            max_cost = None
            if settings.prices:
                max_cost = kept(
                    st.number_input,
                    "Highest cost",
                    key="max_cost",
                    min_value=0.01,
                    clearable=True,
                    value=start.max_cost,
                    help="Stops, resumably, at this cost, by the prices in seta.toml.",
                )
    if find_limits and limit < (least := least_samples(limit_percent / 100)):
        st.warning(f"To show a limit at {limit_percent:g}% takes at least {least:,} samples.")
    return replace(
        settings,
        limit=None if limit == count else limit,
        seed=seed,
        workers=workers,
        concurrency=concurrency,
        replay=replay,
        stratify=stratify,
        until_settled=until_settled,
        find_limits=round(limit_percent / 100, 12) if find_limits else None,
        private=private,
        repeats=repeats,
        max_calls=max_calls,
        max_cost=max_cost,
        timeout=start.timeout,
        corruptions=start.corruptions,
        example_megabytes=start.example_megabytes,
    )


def pick_thresholds(outline: Outline, like: Settings | None) -> tuple[tuple[str, str, float], ...]:
    """Those that the earlier run moved, as far as this pipeline has them."""
    known = {(name, one.name) for name, one in outline.graph.criteria if one.measured}
    moved = tuple(one for one in (like.thresholds if like else ()) if tuple(one[:2]) in known)
    named = ", ".join(f"{criterion} of {name} at {to:g}" for name, criterion, to in moved)
    label = escape(f"Keep the moved thresholds: {named}")
    return moved if moved and kept(st.checkbox, label, key="thresholds", value=True) else ()

"""Where a new run's samples come from: the clean ones, and their recorded twins."""

import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import streamlit as st

from seta.analysis import counted
from seta.inspection import Data, Matched, Outline
from seta.perturbations import default_name, recorded
from seta.store import Settings
from seta_dash.hosting import actions
from seta_dash.settings.config import Config
from seta_dash.widgets.controls import kept, page_memory
from seta_dash.widgets.new_run.preview import answer
from seta_dash.widgets.text import errors_shown, escape
from seta_dash.widgets.uploads import kept_upload

_OWN, _FOLDER, _FILES, _TREE = "Built-in", "Folder or file", "Upload files", "Upload a folder"
_WHOLE = "The whole record"
_MEANING = "The same samples under a real condition, such as by night, matched by file name or id."
_NOTES = 4


class _Place(NamedTuple):
    """`within` confines what it may read; without any, the dashboard's data folders do."""

    path: str
    within: tuple[str, ...]


def pick_data(
    config: Config, settings: Settings, has_samples: bool, like: Settings | None
) -> Settings | None:
    """None until the person has named some."""
    ways = [_OWN, _FOLDER, _FILES, _TREE][0 if has_samples else 1 :]
    before = _Place(like.data, like.data_within) if like and like.data else None
    if (way := _pick_way("Data", "", ways, before)) == _OWN:
        return settings
    place = _pick_place(config, way, "", before)
    return place and replace(settings, data=place.path, data_within=place.within)


def pick_clips(source: Settings, outline: Outline, like: Settings | None) -> Settings:
    """Asked only of video files, which may be too large to read until they are cut."""
    is_video = outline.data.modality == "video" if outline.data else "--clips" in outline.problem
    if not (source.data and is_video):
        return source
    typed = kept(
        st.text_input,
        "Clips",
        key="clips",
        value=(like and like.clips) or "",
        placeholder="Optional: 4s,5fps,640px",
        help="A clip's length, the most frames a second, and the longest side. Without this, the "
        "pipeline's own choice holds, or else each file is one sample.",
        width=260,
    )
    return replace(source, clips=typed.strip() or None)


def pick_recorded(
    config: Config, source: Settings, data: Data, like: Settings | None
) -> tuple[Settings, list[Matched]] | None:
    """`source` with the recorded samples that were given, or None if those will not do."""
    earlier = [written.partition("=") for written in (like.recorded if like else ())]
    sets: dict[str, _Place] = {}
    memory = page_memory()
    count = memory.get("recorded", len(earlier))
    for number in range(count):
        target, _, path = earlier[number] if number < len(earlier) else ("", "", "")
        before = _Place(path, like.data_within) if like and path else None
        with st.container(border=True, key=f"recorded-{number}"):
            st.caption(f"**Recorded twins.** {_MEANING}")
            sets |= _pick_set(config, data, f"recorded {number}:", target, before)
    with st.container(horizontal=True):
        more, fewer = {"recorded": count + 1}, {"recorded": count - 1}
        st.button(
            "Add recorded twins",
            icon=":material/add:",
            help=_MEANING,
            on_click=memory.update,
            args=(more,),
        )
        if count:
            st.button("Remove the last", type="tertiary", on_click=memory.update, args=(fewer,))
    if not sets:
        return source, []
    places = [*sets.values(), *([_Place(source.data, source.data_within)] if source.data else [])]
    within = (one for place in places for one in place.within or map(str, config.data_folders))
    source = replace(source, recorded=tuple(sets), data_within=tuple(dict.fromkeys(within)))
    with errors_shown():
        found: list[Matched] = answer("twins", source, "Matching the twins…")
        for one in found:
            twins = f"{one.twins:,} of {counted(data.count, 'sample')} have a twin"
            st.caption(escape("\n".join([f"{one.choice.title}: {twins}.", *one.notes[:_NOTES]])))
        return source, found
    return None


def _pick_set(
    config: Config, data: Data, key: str, target: str, before: _Place | None
) -> dict[str, _Place]:
    """As a run's settings have it, or nothing while no samples are given."""
    way = _pick_way("Twins", key, [_FOLDER, _FILES, _TREE], before)
    place = _pick_place(config, way, key, before)
    if place is None:
        return {}
    name, _, field = target.partition("@")
    # Uploaded files lie in a folder that is named by their digest.
    unnamed = "recorded" if place.path in place.within else default_name(place.path)
    with st.container(horizontal=True):
        name = kept(st.text_input, "Condition", key=f"{key}name", value=name or unnamed, width=230)
        if data.fields:
            field = kept(
                st.selectbox,
                "Replaces",
                key=f"{key}field",
                value=field or _WHOLE,
                options=[_WHOLE, *dict.fromkeys([*dict(data.fields), *filter(None, [field])])],
                width=230,
            )
    name = recorded(place.path, name=name or unnamed).name
    target = name if field in ("", _WHOLE) or not data.fields else f"{name}@{field}"
    return {f"{target}={place.path}": place}


def _pick_way(label: str, key: str, ways: list[str], before: _Place | None) -> str:
    way: str = kept(
        st.segmented_control,
        label,
        key=f"{key}way",
        value=_FOLDER if before else ways[0],
        options=ways,
        required=True,
        label_visibility="collapsed",
    )
    return way


def _pick_place(config: Config, way: str, key: str, before: _Place | None) -> _Place | None:
    if way == _FOLDER:
        folders = ", ".join(map(str, config.data_folders))
        typed = kept(
            st.text_input,
            "Twins' location" if key else "Path",
            key=f"{key}path",
            value=before.path if before else "",
            placeholder="night" if key else "photos",
        )
        st.caption(escape(f"A folder, zip, manifest, array, PDF or glob within {folders}."))
        if not (typed := typed.strip().strip("\"'")):
            return None
        return (
            before if before and typed == before.path else _Place(str(_located(typed, config)), ())
        )
    files = kept_upload(
        "Images, sounds, videos, texts, PDFs, a zip, or a manifest with its files",
        accept_multiple_files="directory" if way == _TREE else True,
        key=f"new:{key}{way}",
    )
    if not files:
        return None
    ids, saved = st.session_state.get(f"new:{key}upload", (None, None))
    if ids != [file.file_id for file in files] or not saved[0].exists():
        saved = actions.save_upload([(file.name, file.getvalue()) for file in files])
        st.session_state[f"new:{key}upload"] = ([file.file_id for file in files], saved)
    return _Place(str(saved[0]), (str(saved[1]),))


def _located(typed: str, config: Config) -> Path:
    """A relative path counts from the working folder, or else from a data folder that has it."""
    path = Path(os.path.expanduser(typed))  # noqa: PTH111  (Path's own raises on ~nobody.)
    places = [Path.cwd() / path, *(folder / path for folder in config.data_folders)]
    inside = [one for one in places if any(map(one.is_relative_to, config.data_folders))]
    return next((one for one in inside if os.path.lexists(one)), next(iter(inside), places[0]))

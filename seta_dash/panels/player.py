"""Two clips as one video, so that they cannot drift apart, over a strip for each component."""

import math
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from markupsafe import Markup
from PIL import Image, ImageDraw

from seta import Video
from seta.analysis import counted
from seta.boxes.detection import Detection
from seta.kinds import encoded
from seta.relations import WITH_BOXES, detections_in
from seta_dash.panels.markup import data_uri, joined, tag
from seta_dash.panels.timeline import Moment

_SIDE, _GAP = 640, 12
_MOST_BITS, _MOST_BITS_A_SECOND = 64e6, 6e6
_MOST_CELLS = 300
_TRACK_COLOURS = ("#f5c211", "#19a7f0", "#e066d6", "#4ade80", "#fb923c", "#a5b4fc")


def webm(clips: Sequence[Video], moments: Sequence[Moment] = ()) -> bytes:
    """Side by side and lossy. VP9, since some builds of Chromium have no H.264."""
    clip = clips[0]
    bits = min(_MOST_BITS_A_SECOND, _MOST_BITS * clip.rate / len(clip.frames))
    quick = {"deadline": "realtime", "cpu-used": "8"}
    options = quick | {"crf": "20", "b": f"{bits:.0f}", "g": "30"}
    return encoded(_composed(clips, moments), clip.rate, "webm", "libvpx-vp9", "yuv420p", options)


def player(clean: Video, perturbed: Video, moments: list[Moment], start: int) -> Markup:
    """`player.js` brings it to life. A button with `data-frame` asks for that frame."""
    count, source = len(clean.frames), data_uri(webm((clean, perturbed), moments), "video/webm")
    by_component: dict[str, list[Moment]] = {}
    for moment in moments:
        by_component.setdefault(moment.call.info.name, []).append(moment)
    slider = tag("input", type="range", min=0, max=count - 1, value=start, aria_label="Frame")
    return tag(
        "div",
        "player",
        tag("video", src=source, muted=True, loop=True, playsinline=True, preload="auto"),
        tag(
            "div",
            "lanes",
            tag("div", "", tag("button", "play", "Play"), tag("output", "muted")),
            slider,
            (
                (tag("div", "component", name), tag("div", "", _strips(own, count)))
                for name, own in by_component.items()
            ),
        ),
        tag("button", "open", "Open this frame", data_frame=start),
        data_rate=clean.rate,
        style=f"--count:{count}",
    )


def _strips(moments: list[Moment], count: int) -> Iterator[Markup]:
    """One component's calls on their frames, and then those that have no known frame."""
    if placed := [one for one in moments if one.frames is not None]:
        yield _strip(placed, count)
    if calls := [one.call for one in moments if one.frames is None]:
        name, bad = calls[0].info.name, sum(call.differs for call in calls)
        words = "✕ out of spec" if bad else "✓ in spec"
        if len(moments) == 1:
            words += ", on the whole clip"
        else:
            share = f"{bad:,} of " * bool(bad)
            words += f": {share}{counted(len(calls), 'call')} on no known frame"
        whole = tag("button", f"cell {'violated' if bad else 'ok'}", words, data_node=name)
        yield tag("div", "lane", whole, data_component=name)


def _strip(moments: list[Moment], count: int) -> Markup:
    name, bad = moments[0].call.info.name, {index for one in moments for index in one.bad}
    called = {index for one in moments for index in one.frames or ()}
    step, cells = math.ceil(count / _MOST_CELLS), []
    for first in range(0, count, step):
        frames = range(first, min(first + step, count))
        index = min(bad.intersection(frames), default=first)
        state = "violated" if index in bad else "ok" if called.intersection(frames) else "idle"
        words = {"violated": "out of spec", "ok": "in spec", "idle": "no call"}[state]
        hint = f"{name}, frame {index}: {words}"
        cells.append(tag("button", f"cell {state}", data_frame=index, title=hint, aria_label=hint))
    return tag("div", "lane", joined(cells), data_component=name)


def _composed(clips: Sequence[Video], moments: Sequence[Moment]) -> Iterator[Any]:
    count, height, width = clips[0].frames.shape[:3]
    size = [max(2, round(side * _SIDE / max(height, width))) for side in (width, height)]
    by_frame: dict[int, list[Moment]] = {}
    for moment in moments:
        for index in moment.frames or ():
            by_frame.setdefault(index, []).append(moment)
    for index in range(count):
        canvas = Image.new("RGB", (len(clips) * (size[0] + _GAP) - _GAP, size[1]), "#808080")
        for side, clip in enumerate(clips):
            image = Image.fromarray(clip.frames[min(index, len(clip.frames) - 1)])
            # As for still images, since smoothing would hide the noise on show.
            shown = image.resize((size[0], size[1]), Image.Resampling.NEAREST)
            scale = np.tile(np.divide(size, image.size), 2)
            for moment in by_frame.get(index, ()):
                for found in _objects(moment, index, side):
                    _draw(shown, found, scale, is_track=moment.tracks is not None)
            canvas.paste(shown, (side * (size[0] + _GAP), 0))
        yield np.asarray(canvas)


def _objects(moment: Moment, index: int, side: int) -> list[Detection]:
    if moment.tracks:
        return moment.tracks.at(index)[side]
    clean = moment.call.own_twin if moment.is_repeat else moment.call.clean
    call = (clean, moment.call.perturbed)[side]
    if call is None or len(moment.frames or ()) > 1:
        return []
    return detections_in(call.output, moment.call.info.geometry in WITH_BOXES) or []


def _draw(image: Image.Image, found: Detection, scale: Any, *, is_track: bool) -> None:
    if not math.isfinite(sum(found.box)):
        return
    corners = (scale * found.box).reshape(2, 2).clip(0, image.size)
    (left, top), (right, bottom) = np.sort(corners, axis=0).tolist()
    pen, label = ImageDraw.Draw(image), f"{found.label!s:.30}"
    if not is_track:
        pen.rectangle((left - 1, top - 1, right + 1, bottom + 1), outline="black", width=4)
        pen.rectangle((left, top, right, bottom), outline="white", width=2)
        return
    colour = _TRACK_COLOURS[zlib.crc32(ascii(label).encode()) % len(_TRACK_COLOURS)]
    colour = "#f0532b" if label.startswith("new") else colour
    pen.rectangle((left, top, right, bottom), outline=colour, width=3)
    place = left + 2, max(top - 19, 0)
    pen.rectangle(pen.textbbox(place, label, font_size=17, stroke_width=2), colour)
    pen.text(place, label, "black", font_size=17)

"""Video files as clips of upright RGB frames, evenly spaced in time."""

import math
import re
from bisect import bisect
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, dropwhile, islice, pairwise
from typing import Any, Self

import numpy as np

from seta import limits
from seta.data.audio import read_audio
from seta.data.containers import holds_only_audio, opened
from seta.data.sample_set import Broken, Entry, Note, check_count, describe
from seta.data.storage import File
from seta.data.video_frames import shown_image
from seta.errors import SetaError
from seta.sample import Audio, Video

_FEW_FILES = 30
# A whole file's packets may end this much before its header says, as audio is padded.
_SLACK_SECONDS = 0.2
_OPTION = re.compile(r"(\d*\.?\d+)\s*(s|fps|px)(?:[\s,;]+|$)")
_EXAMPLE = "'4s,5fps,640px'"


@dataclass(frozen=True)
class Clips:
    """How footage is cut: each clip's seconds, and the most frames a second and pixels a side."""

    s: float = math.inf
    fps: float = math.inf
    px: float = math.inf

    @classmethod
    def parse(cls, typed: str | None) -> Self:
        text = str(typed or "").strip().lower()
        found = _OPTION.findall(text)
        given = {unit: float(number) for number, unit in found}
        if _OPTION.sub("", text) or len(given) < len(found) or 0 in given.values():
            raise SetaError(
                f"Cannot read the clips option {typed!r:.60}. Write any of a length, a frame rate "
                f"and a longest side, each once and above 0: {_EXAMPLE}."
            )
        return cls(**given)


@dataclass(frozen=True)
class _Footage:
    """A file's video stream. `size` is as shown, before any turn. Times are in seconds."""

    start: float
    count: int
    rate: float
    size: tuple[float, int]
    keyframes: list[float]

    def step(self, clips: Clips) -> int:
        """Every n-th frame is kept, since uneven steps would make steady motion jerk."""
        return max(1, math.ceil(self.rate / clips.fps - 0.01))


def read_video(file: File, note: Note, clips: Clips = Clips()) -> Video | Audio:
    """Browsers and phones record a voice in the containers of video."""
    if holds_only_audio(file):
        return read_audio(file, note)
    footage = _survey(file)
    return _read_clip(file, footage, clips, range(0, footage.count, footage.step(clips)), note)


def cut_into_clips(entries: list[Entry], clips: Clips, note: Note) -> list[Entry]:
    """The entries, with those of video files read as `clips` says."""
    cut = [_cut(entry, clips, note) for entry in entries]
    counts = [len(parts) for parts in cut if "video_file" in parts[0].meta]
    if (files := len(counts)) < min(sum(counts), _FEW_FILES):
        note(
            f"The {sum(counts):,} clips come from {files} file{'s' * (files > 1)}. Clips of "
            "one file are not independent, so the intervals are too narrow for other footage."
        )
    return list(chain.from_iterable(cut))


def _cut(entry: Entry, clips: Clips, note: Note) -> list[Entry]:
    if not (isinstance(entry.read, partial) and entry.read.func is read_video):
        return [entry]
    file = entry.read.args[0]
    if clips.s == math.inf or holds_only_audio(file):
        return [replace(entry, read=partial(read_video, file, clips=clips))]
    try:
        footage = _survey(file)
    except (SetaError, OSError) as error:
        return [replace(entry, read=Broken(describe(error)))]
    step = footage.step(clips)
    kept, length = range(0, footage.count, step), max(1, round(clips.s * footage.rate / step))
    check_count(len(kept) // length, file.name)
    parts = [kept[first : first + length] for first in range(0, len(kept), length)]
    if len(parts) > 1 and 2 * len(parts[-1]) < length:
        note("The end of a video was left out where it is under half a clip.")
        parts.pop()
    return [
        Entry(
            f"{entry.id}#{number}",
            partial(_read_clip, file, footage, clips, part),
            entry.label,
            {"video_file": entry.id, "start": round(part[0] / footage.rate, 3), **entry.meta},
        )
        for number, part in enumerate(parts, 1)
    ]


def _survey(file: File) -> _Footage:
    """From the timestamps of all packets, since headers misstate rates and lengths."""
    with opened(file, "video") as stream:
        if not (stream.width and stream.height):
            raise SetaError("it is cut off before its first frame. Copy it again.")
        if stream.width * stream.height > limits.IMAGE_PIXELS:
            raise SetaError(f"its frames are over the limit of {limits.IMAGE_PIXELS:,} pixels.")
        promised = (stream.container.duration or 0) / 1e6
        if _is_avi(stream):
            # FFmpeg shortens the duration of a cut-off AVI to fit, but not its number of frames.
            promised = max(promised, float(stream.frames * stream.time_base))
        end, times, keyframes = 0.0, set(), []
        for packet in stream.container.demux():
            if packet.is_corrupt:
                raise SetaError("it is cut off: its last frame is incomplete. Copy it again.")
            if packet.size and not packet.is_discard and not math.isnan(time := _time(packet)):
                end = max(end, time + float((packet.duration or 0) * packet.time_base))
                if packet.stream is stream:
                    times.add(time)
                    keyframes += [time] * packet.is_keyframe
        steps, span = len(times) - 1, max(times, default=0) - min(times, default=0)
        # Timestamps are rounded, so the header's rate is the more exact where they bear it out.
        rate = float(stream.average_rate or stream.guessed_rate or 1)
        rate = rate if steps < 1 or abs(span * rate - steps) < 0.2 else steps / span
        if not times or max(end, max(times) + 1 / rate) < promised - _SLACK_SECONDS:
            raise SetaError(f"it is cut off before its {promised:.1f} seconds end. Copy it again.")
        size = stream.width * float(stream.sample_aspect_ratio or 1), stream.height
    return _Footage(min(times), len(times), rate, size, sorted(keyframes))


def _read_clip(file: File, footage: _Footage, clips: Clips, wanted: range, note: Note) -> Video:
    scale = min(1, clips.px / max(footage.size))
    width, height = (max(1, round(side * scale)) for side in footage.size)
    if (size := 3 * width * height * len(wanted)) > limits.VIDEO_BYTES:
        raise SetaError(
            f"its {len(wanted):,} frames of {width}×{height} would take {size / 2**20:,.0f} MiB, "
            f"over the limit of {limits.VIDEO_BYTES / 2**20:,.0f}. Cut, thin or reduce it with "
            f"--clips or clips=, such as {_EXAMPLE}."
        )
    if scale < 1:
        note(f"Videos were reduced to {clips.px:g} pixels on their longer side.")
    if wanted.step > 1:
        note(f"Videos were thinned to at most {clips.fps:g} frames a second.")
    with closing(_frames_from(file, footage, wanted[0])) as decoded:
        shown = _shown_at(wanted, decoded, footage, note)
        images = (shown_image(frame, width, height, note) for frame in shown)
        first = next(images)
        frames = np.fromiter(chain([first], images), (np.uint8, first.shape), len(wanted))
    return Video(frames, footage.rate / wanted.step)


def _frames_from(file: File, footage: _Footage, tick: int) -> Generator[Any]:
    """The frames from a keyframe that is shown by this tick.

    In an open GOP, the frames shown ahead of a keyframe need the one before. A seek may also land
    too late, so what it gives is checked, and then an earlier keyframe is tried.
    """
    seconds = footage.start + (tick + 0.4) / footage.rate
    passed = bisect(footage.keyframes, seconds)
    for key in (footage.keyframes[passed - back] for back in (1, 2, 3, 8) if back < passed):
        with opened(file, "video") as stream:
            stream.container.seek(round(key / stream.time_base), stream=stream)
            frames = _decoded(stream, key)
            # In an AVI, times are right from the second keyframe on.
            keys = islice((frame for frame in frames if frame.key_frame), _is_avi(stream), None)
            if (first := next(keys, None)) and first.time < seconds:
                yield from chain([first], frames)
                return
    with opened(file, "video") as stream:
        yield from _decoded(stream)


def _decoded(stream: Any, key: float | None = None) -> Iterator[Any]:
    """AVI holds no times of display, so there the n-th frame gets that of the n-th packet."""
    times: deque[int] = deque()
    latest, packets = 0, stream.container.demux(stream)
    if key is not None:  # Between where a seek lands and its aim, FFmpeg may skip whole fragments.
        packets = dropwhile(lambda one: not one.is_keyframe or _time(one) < key, packets)
    for packet in packets:
        if packet.size and _is_avi(stream):
            packet.pts = packet.dts
            times.append(packet.dts)
        for frame in packet.decode():
            if times:
                latest = max(latest, frame.pts or 0)
                # By a keyframe, all earlier packets have given their frame, or never will.
                while frame.key_frame and times[0] < min(latest, times[-1]):
                    times.popleft()
                frame.pts, frame.time_base = times.popleft(), stream.time_base
            yield frame


def _time(packet: Any) -> float:
    """When it is shown, in seconds; NaN if it does not say."""
    ticks = packet.dts if _is_avi(packet.stream) or packet.pts is None else packet.pts
    return math.nan if ticks is None else float(ticks * packet.time_base)


def _is_avi(stream: Any) -> bool:
    return bool(stream.container.format.name == "avi")


def _shown_at(
    wanted: range, decoded: Iterator[Any], footage: _Footage, note: Note
) -> Iterator[Any]:
    """The frame on the screen at each of these ticks of the file's mean rate."""

    def tick(frame: Any) -> float:
        return math.inf if frame is None else (frame.time - footage.start) * footage.rate

    waiting = list(reversed(wanted))
    for frame, following in pairwise(chain(decoded, [None])):
        if frame and frame.is_corrupt:
            raise SetaError("some of its frames are damaged. Copy it again.")
        if following and abs(tick(following) - tick(frame) - 1) > 0.25:
            note("Videos with a varying frame rate were sampled evenly, at their mean rate.")
        while waiting and waiting[-1] < tick(following) - 0.5:
            waiting.pop()
            yield frame
        if not waiting:
            return
    raise SetaError("none of its frames can be decoded. Copy it again.")

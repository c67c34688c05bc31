"""A video pair's calls in time: the frames that each is about, and what it says of one of them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from seta.analysis import AlignedCall, PairDetail, Side
from seta.boxes.detection import Detection
from seta.boxes.tracks import Agreement, Timeline, agreement, as_timeline, is_one_frame, track_boxes
from seta.geometry import Frame, move
from seta_dash.panels.turns import Step, traces_of, turns_of

_USUAL_MATCH = 0.5


@dataclass(frozen=True)
class Tracks:
    clean: Timeline
    perturbed: Timeline
    agreement: Agreement

    @property
    def faulty(self) -> set[int]:
        return {*self.agreement.differing, *self.agreement.switches}

    def at(self, index: int) -> tuple[list[Detection], list[Detection]]:
        """Labelled by id. A perturbed track takes its clean twin's, so that a change shows."""
        twins = self.agreement.twins
        before, after = (side.get(index, {}).items() for side in (self.clean, self.perturbed))
        return (
            [Detection(one.box, f"#{name}") for name, one in before],
            [
                Detection(one.box, f"#{twins[name]}" if name in twins else f"new #{name}")
                for name, one in after
            ],
        )


@dataclass(frozen=True)
class Moment:
    """A call is about the `frames` given, if they are known, and is out of spec on `bad`.

    It `is_repeat` on a frozen frame, where it is held against the clean call on an earlier one.
    """

    call: AlignedCall
    frames: frozenset[int] | None
    bad: frozenset[int]
    tracks: Tracks | None = None
    is_repeat: bool = False


def tracks_of(clean: Any, perturbed: Any, frame: Frame | None) -> Tracks | None:
    """None unless they are the tracks of a whole clip."""
    before, after = as_timeline(clean), as_timeline(perturbed)
    if before is None or after is None or not (before or after):
        return None
    if is_one_frame(clean if before else perturbed):
        return None
    return _compared(before, after, frame)


def _compared(clean: Timeline, perturbed: Timeline, frame: Frame | None) -> Tracks:
    returned = perturbed
    if frame:
        back = frame.inverse()
        returned = {i: move(objects, back.at(i), None) for i, objects in perturbed.items()}
    return Tracks(clean, perturbed, agreement(clean, returned, _USUAL_MATCH))


def moments_of(detail: PairDetail, count: int) -> list[Moment]:
    """One for each of `detail.calls`. `count` is the clip's number of frames."""
    before, after = _frames_of_calls(detail, count)
    moments = []
    for position, call in enumerate(detail.calls):
        side, tracks = call.perturbed or call.clean, None
        assert side
        frames: Iterable[int] | None = None
        own = after.get(position, before.get(position))
        if own is not None:
            frames = [own]
        elif boxes := track_boxes(side.inputs.get(call.info.for_each or "")):
            frames = boxes
        elif tracks := tracks_of(*_outputs(call), detail.frame):
            frames = range(count)
        about = None if frames is None else frozenset(frames)
        bad = ((tracks and tracks.faulty) or about or ()) if call.differs else ()
        is_repeat = bool(call.own_twin) or before.get(position, own) != own
        moments.append(Moment(call, about, frozenset(bad), tracks, is_repeat))
    return _with_looped_trackers(moments, detail.frame)


def _frames_of_calls(detail: PairDetail, count: int) -> tuple[dict[int, int], dict[int, int]]:
    """The frame that each clean and each perturbed call was made for, by its position."""
    before: dict[int, int] = {}
    after: dict[int, int] = {}
    if traces := traces_of(detail):
        _place(traces[0].inner, traces[1].inner, count, before, {})
        _place(traces[1].inner, traces[0].inner, count, after, before)
    for position, call in enumerate(detail.calls):
        for side, frames in ((call.clean, before), (call.perturbed, after)):
            if side and side.path and call.info.per_frame:
                frames[position] = side.path[0]
    return before, after


def _place(
    steps: list[Step], others: list[Step], count: int, frames: dict[int, int], twins: dict[int, int]
) -> None:
    """Adds plain code's calls to `frames`, as far as they can be placed.

    A call is on the frame that it was given, or else on that of the call before it in its turn.
    Where neither is known, the calls of a part that is called once a frame are counted. So are a
    tracker's, since it runs on the frames that a detector skips too.
    """
    calls = Counter(step.name for step in steps)
    for turn in turns_of(steps, others):
        frame = None
        for step in turn.steps:
            is_counted = step.info.stateful or turn.steps[0].position not in frames
            if step.side.video_frame is not None:
                frame = step.side.video_frame
            elif calls[step.name] == count and is_counted:
                frame = step.side.path[0]
            elif frame is None or not turn.number:
                frame = twins.get(step.position)
            if frame is None:
                _place(step.inner, [], count, frames, twins)
            else:
                frames.update((one.position, frame) for one in step.with_inner())


def _with_looped_trackers(moments: list[Moment], frame: Frame | None) -> list[Moment]:
    """A tracker that is called once a frame: its calls together are the clip's tracks."""
    sides: dict[str, tuple[Timeline, Timeline]] = {}
    for moment in moments:
        if moment.frames and len(moment.frames) == 1 and not moment.call.info.for_each:
            for side, output in enumerate(_outputs(moment.call)):
                if is_one_frame(output) and (found := as_timeline(output)):
                    both = sides.setdefault(moment.call.info.name, ({}, {}))
                    both[side][min(moment.frames)] = found[0]
    tracks = {name: _compared(*both, frame) for name, both in sides.items()}
    return [
        replace(one, tracks=own, bad=one.bad & own.faulty if own.faulty else one.bad)
        if (own := tracks.get(one.call.info.name))
        else one
        for one in moments
    ]


def telling_frame(moments: list[Moment], count: int) -> int:
    """Of the frames on which the first violation is out of spec, that with the most others."""
    timed = [one for one in moments if one.bad]
    votes = Counter(index for one in timed for index in one.bad)
    first = [one for one in timed if one.call.is_first]
    blamed = [one for one in timed if first and one.call.info is first[0].call.info] or timed
    candidates = sorted({index for one in blamed for index in one.bad if 0 <= index < count})
    return max(candidates, key=votes.__getitem__, default=count // 2)


def frame_detail(detail: PairDetail, moments: list[Moment], index: int) -> PairDetail:
    """The pair as if it were of that one frame. A tracker's output is its boxes there."""
    calls = []
    for moment in moments:
        if moment.frames and index in moment.frames and not moment.is_repeat:
            call = moment.call
            if moment.tracks:
                before, after = moment.tracks.at(index)
                if not (before or after):
                    continue
                call = replace(
                    call,
                    clean=_giving(call.clean, before),
                    perturbed=_giving(call.perturbed, after),
                )
            calls.append(call)
    return replace(detail, calls=tuple(calls), frame=detail.frame and detail.frame.at(index))


def _giving(side: Side | None, output: Any) -> Side | None:
    return side and replace(side, inputs={}, output=output)


def _outputs(call: AlignedCall) -> tuple[Any, Any]:
    return call.clean and call.clean.output, call.perturbed and call.perturbed.output

"""What tracing must know of video: which frame a call is about, and which frames are repeats."""

from seta.boxes.tracks import track_boxes
from seta.limits import FAN_OUT_PER_PAIR
from seta.pipelines.plan import Component
from seta.store.records import OVER_LIMIT, PERTURBATION_ERROR, RELATION_ERROR
from seta.tracing.trace import Call, Path, Stage, Unscored, Value


def frame_paths(component: Component, clean: Value, sample: Value) -> list[Path]:
    count = len(sample.frames)
    if not clean.frames:
        raise Unscored(
            RELATION_ERROR,
            f"'{component.name}' has for_each='{component.ancestors[0]}', so it is called for each "
            "frame, but the sample is no video. Give it a seta.Video, or drop for_each=.",
        )
    if count != len(clean.frames):
        reason = f"The perturbation made {count:,} frames of {len(clean.frames):,}"
        raise Unscored(PERTURBATION_ERROR, f"{reason}. Keep their number, so that they align.")
    if count > FAN_OUT_PER_PAIR:
        reason = f"{count:,} frames are over the limit of {FAN_OUT_PER_PAIR:,} calls in a trace"
        raise Unscored(OVER_LIMIT, f"{reason}. Cut the video with --clips or clips=.")
    return [(index,) for index in range(count)]


def frame_shown(clean: Value, sample: Value, index: int) -> int:
    """The clean frame that this one of `sample` shows: an earlier one, if the stream has stalled.

    A detector is right to find there what it found before. Only what follows it can do better.
    """
    shown = index
    while shown and sample.frames[shown - 1].digest == sample.frames[index].digest:
        shown -= 1
    return index if clean.frames[shown].digest == clean.frames[index].digest else shown


def frozen_frames(clean: Value, sample: Value) -> set[Path]:
    return {(i,) for i in range(len(sample.frames)) if frame_shown(clean, sample, i) != i}


def frame_read(sample: Value, call: Call) -> int | None:
    """In plain code, the first frame of `sample` that is among a call's inputs."""
    return next(iter(_frames_read(sample, call)), None)


def only_frame_read(sample: Value, call: Call) -> int | None:
    """As `frame_read`, but None if several frames are among its inputs, or equal that one."""
    frames = _frames_read(sample, call)
    return frames[0] if len(frames) == 1 else None


def _frames_read(sample: Value, call: Call) -> list[int]:
    read = {value.digest for value in call.inputs.values()} if sample.frames else ()
    return [index for index, frame in enumerate(sample.frames) if frame.digest in read]


def first_of_repeats(sample: Value, stage: Stage, call: Call) -> Path | None:
    """In plain code, the earlier call that this one repeats because the stream has stalled."""
    watched = call.watched
    if not watched or watched.component.keeps_state or frame_read(sample, call) is None:
        return None
    first = call.path
    while (earlier := stage.calls.get((first[0] - 1,))) and earlier.watched:
        if earlier.watched.signature != watched.signature:
            break
        first = earlier.path
    return None if first == call.path else first


def names_by_id(component: Component, call: Call) -> bool:
    """Whether its items name their tracks by id, so that clean ones cannot be mixed in."""
    return any(relation.over_time for relation in component.declared.relations) and not all(
        track_boxes(item.obj) for item in call.result.output.items
    )

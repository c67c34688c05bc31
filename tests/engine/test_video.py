"""Frames, tracks and who is blamed over time. A car is a bright square on a dark road."""

from collections import Counter

import numpy as np
import pytest
import supervision as sv
from scipy import ndimage
from trackers import ByteTrackTracker

import seta
from seta import relations

FRAMES = 8


def road(number=0):
    frames = np.zeros((FRAMES, 100, 120, 3), np.uint8)
    for index, frame in enumerate(frames):
        left = 10 + number + 6 * index
        frame[12:32, left : left + 20, 0] = 200
        frame[60:80, 100 - left : 120 - left, 2] = 200
    return seta.Video(frames, 5)


def marked(video, severity, rng):
    """Frame 4 gets a speck, which only a fragile part sees."""
    frames = video.frames.copy()
    frames[4, 0, 0, 1] = 1
    return seta.Video(frames, video.rate)


def has_speck(frame):
    return frame[0, 0, 1] == 1


def cars_in(frame):
    blobs = ndimage.find_objects(ndimage.label(frame.max(axis=2) > 100)[0])
    boxes = [(x.start, y.start, x.stop, y.stop) for y, x in blobs]
    return sv.Detections(np.reshape(boxes, (-1, 4)).astype(float))


def graph(fragile=None, batches=None):
    pipeline = seta.Pipeline("road", source="video")

    @pipeline.component(for_each="video", batch=4, relations=[relations.detections()])
    def detector(video):
        if batches is not None:
            batches.append([frame.shape for frame in video])
        return [cars_in(f * (not (fragile == "detector" and has_speck(f)))) for f in video]

    @pipeline.component(relations=[relations.tracks(idf1=0.95)])
    def tracker(video, detector):
        model, boxes, specked = ByteTrackTracker(), {}, has_speck(video.frames[4])
        for index, found in enumerate(detector):
            for box, _, _, _, name, _ in model.update(found):
                if name != -1:
                    switch = 10 * (fragile == "tracker" and specked and index >= 4)
                    boxes.setdefault(name + switch + 50 * specked, {})[index] = tuple(box)
        tracks = [{"id": name, "boxes": seen} for name, seen in boxes.items()]
        return tracks[::-1] if specked else tracks

    @pipeline.component(for_each="tracker", relations=[relations.equal()])
    def classifier(video, tracker):
        if fragile == "classifier" and has_speck(video.frames[4]):
            return "unknown"
        return "top" if next(iter(tracker["boxes"].values()))[1] < 40 else "bottom"

    @pipeline.component(relations=[relations.equal()])
    def count(classifier):
        return dict(sorted(Counter(classifier).items()))

    return pipeline


def loop(fragile=None):
    pipeline = seta.Pipeline("loop", source="video")

    @pipeline.watch(relations=[relations.detections()])
    def detector(frame):
        return cars_in(frame * (not (fragile == "detector" and has_speck(frame))))

    @pipeline.watch(stateful=True, relations=[relations.tracks(idf1=0.95)])
    def tracker(state, found, frame):
        state["offset"] += 10 * (fragile == "tracker" and has_speck(frame))
        tracked = state["model"].update(found)
        tracked = tracked[tracked.tracker_id != -1]
        tracked.tracker_id = tracked.tracker_id + state["offset"]
        return tracked

    @pipeline.main(relations=[relations.equal()])
    def count(video):
        state = {"model": ByteTrackTracker(), "offset": 50 * has_speck(video.frames[4])}
        seen = Counter()
        for frame in video.frames:
            seen.update(tracker(state, detector(frame), frame).tracker_id.tolist())
        return sorted(seen.values())

    return pipeline


@pytest.fixture
def trace(tmp_path):
    def start(pipeline, perturbation=marked, severity=1, samples=None):
        samples = samples or [road(0), road(1)]
        return seta.run(pipeline, samples, [perturbation], [severity], workspace=tmp_path)

    return start


def shares(run):
    share = run.causes()["share"]
    return share[share.abs() > 1e-9].round(6).to_dict()


def violating(run):
    calls = run.calls()
    return set(calls[calls["status"] != "ok"]["component"])


@pytest.mark.parametrize("form", [graph, loop])
def test_other_ids_and_another_order_of_tracks_are_no_failure(trace, form):
    run = trace(form())
    assert (len(run.pairs()), run.failure_rate().value) == (2, 0)


@pytest.mark.parametrize(
    ("form", "fragile"),
    [
        *((graph, part) for part in ("detector", "tracker", "classifier")),
        *((loop, part) for part in ("detector", "tracker")),
    ],
)
def test_the_fragile_part_gets_the_whole_share(trace, form, fragile):
    assert shares(trace(form(fragile))) == {fragile: 1}


def test_frames_come_in_batches_and_an_unchanged_one_is_not_called_again(trace):
    batches = []
    trace(graph(batches=batches), samples=[road()])
    # The clean clip, the clip again to check for randomness, and the one frame that differs.
    assert [len(batch) for batch in batches] == [4, 4, 4, 4, 1]
    assert {shape for batch in batches for shape in batch} == {(100, 120, 3)}


@pytest.mark.parametrize("form", [graph, loop])
def test_a_frozen_stream_is_not_the_detectors_fault(trace, form):
    run = trace(form(), "frozen_frames", 5)
    assert run.failure_rate().value == 1
    assert "detector" not in violating(run)
    assert "detector" not in shares(run)
    assert "too loose" not in str(run.advice())


@pytest.mark.parametrize("form", [graph, loop])
@pytest.mark.parametrize("name", ["camera_shake", "flip+camera_shake"])
def test_boxes_that_follow_a_shaking_camera_are_in_spec(trace, form, name):
    run = trace(form(), name, 4)
    assert (len(run.pairs()), violating(run)) == (2, set())


@pytest.mark.parametrize("name", ["dropped_frames", "camera_shake", "flip"])
def test_a_component_for_each_object_of_each_frame_gets_that_frame(trace, name):
    pipeline = seta.Pipeline("crops", source="video")
    pipeline.component(for_each="video", name="cars", relations=[relations.detections()])(
        lambda video: cars_in(video)
    )

    @pipeline.component(for_each="cars", relations=[relations.equal()])
    def paint(video, cars):
        x0, y0, x1, y1 = cars.xyxy[0].astype(int)
        return video[y0:y1, x0:x1].mean(axis=(0, 1)).tolist()

    run = trace(pipeline, name, 5, [road().frames])
    assert violating(run) == set()
    assert run.calls()["component"].value_counts().to_dict() == {"cars": 8, "paint": 16}


def test_a_detector_that_ignores_the_shake_is_blamed(trace):
    pipeline = seta.Pipeline("stuck", source="video")

    @pipeline.component(for_each="video", relations=[relations.detections()])
    def detector(video):
        return [seta.Detection((40, 40, 60, 60))]

    assert shares(trace(pipeline, "camera_shake", 5)) == {"detector": 1}


def test_tracks_follow_a_clip_of_another_size(trace):
    def doubled(video, severity, rng):
        return seta.Video(video.frames.repeat(2, axis=1).repeat(2, axis=2), video.rate)

    run = trace(graph(), doubled)
    assert (set(run.pairs()["status"]), violating(run)) == ({"scored"}, set())


def test_a_perturbation_that_loses_frames_is_not_blamed_on_a_component(trace):
    def shorter(video, severity, rng):
        return seta.Video(video.frames[1:], video.rate)

    with pytest.raises(seta.SetaError, match="made 7 frames of 8"):
        trace(graph(), shorter)


def test_frames_of_what_is_no_video_are_refused(trace):
    with pytest.raises(seta.SetaError, match="the sample is no video"):
        trace(graph(), "fog", samples=[road().frames[0]])

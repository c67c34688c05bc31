import io
import re
import zipfile

import numpy as np
import pytest

import seta
from seta import relations
from seta.analysis import is_stored, load_pair, perturbed_sample, results_of
from seta.handover import export_dataset, export_run
from seta_dash.panels.calls import call_view
from seta_dash.panels.overlays import objects_of, overlay_of
from seta_dash.panels.player import player
from seta_dash.panels.timeline import frame_detail, moments_of
from seta_dash.reports.examples import example_views
from seta_dash.reports.selection_archive import selection_archive
from tests.engine.test_video import FRAMES, cars_in, graph, has_speck, loop, marked, road


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    workspace = tmp_path_factory.mktemp("video")
    names = ["frozen_frames+h264_compression"]
    return seta.run(graph(), [road()], names, [5], workspace=workspace, example_megabytes=0)


@pytest.fixture(scope="module")
def seen():
    return seta.perturb(road(), "frozen_frames+h264_compression", severity=5).frames


def test_the_retraining_set_holds_the_clips_that_the_models_saw(run, seen, tmp_path):
    [sample] = seta.load_samples(export_dataset(run, tmp_path / "clips.zip", hold_back=False).path)
    assert np.array_equal(sample.value.frames, seen)
    assert sample.value.rate == 5


def test_a_slimmed_run_and_a_download_hold_them_too(run, seen, tmp_path):
    slim = results_of(export_run(run, tmp_path / "slim.seta", worst=1))
    again = perturbed_sample(slim.header, 0)
    assert np.array_equal(again.value.frames, seen) and not again.notice
    zipfile.ZipFile(io.BytesIO(selection_archive(slim, [0]))).extractall(tmp_path)
    assert np.array_equal(seta.load_samples(tmp_path / "perturbed")[0].value.frames, seen)


def test_perturbed_clips_count_against_the_room_for_examples(run):
    assert not is_stored(results_of(run).header, 0)


def test_an_object_that_is_detected_and_tracked_counts_once(tmp_path):
    def unchanged(sample, severity, rng):
        return sample

    run = seta.run(graph(), [road()], [unchanged], [1], workspace=tmp_path)
    detail = load_pair(results_of(run).header, 0)
    still = frame_detail(detail, moments_of(detail, FRAMES), 4)
    detector, tracker = (objects_of(call, None) for call in still.calls[:2])
    assert len(overlay_of(still.calls, None).objects) == len(detector) == len(tracker) > 0


def test_a_report_shows_one_frame_and_no_whole_clip(run):
    [example] = example_views(results_of(run), "any", 1)
    assert "of a video, 8 frames of 120 × 100 px" in example
    assert "data:video" not in example


@pytest.mark.parametrize("form", [graph, loop])
def test_a_trackers_strip_marks_the_frames_that_it_gets_wrong(form, tmp_path):
    run = seta.run(form("tracker"), [road()], [marked], [1], workspace=tmp_path)
    moments = moments_of(load_pair(results_of(run).header, 0), FRAMES)
    bad = {(one.call.info.name, index) for one in moments if one.frames for index in one.bad}
    # The ids change on frame 4, and the longer part of each track counts as the right one.
    assert {index for name, index in bad if name == "tracker"} == {1, 2, 3, 4}
    assert "detector" not in {name for name, _ in bad}


def painting(step=1, after_the_loop=False):
    """Plain code with a part for each car. The detector loses both cars on the specked frame."""
    pipeline = seta.Pipeline("paint", source="video")

    @pipeline.watch(relations=[relations.detections()])
    def detector(frame):
        return cars_in(frame * (not has_speck(frame)))

    paint = pipeline.watch(name="paint", relations=[relations.equal()])(lambda box: box[1] < 40)

    @pipeline.main
    def main(video):
        found = (detector(frame).xyxy.tolist() for frame in video.frames[::step])
        return [paint(box) for boxes in (list(found) if after_the_loop else found) for box in boxes]

    return pipeline


def first_pair(pipeline, perturbation, workspace):
    run = seta.run(pipeline, [road()], [perturbation], [5], workspace=workspace, replay=False)
    return load_pair(results_of(run).header, 0), results_of(run).table.graph


@pytest.mark.parametrize("step", [1, 2])
def test_a_call_for_one_object_is_on_the_frame_that_it_was_made_for(step, tmp_path):
    moments = moments_of(first_pair(painting(step), marked, tmp_path)[0], FRAMES)
    own = [one for one in moments if one.call.info.name == "paint"]
    assert sorted(min(one.frames) for one in own) == sorted([*range(0, FRAMES, step)] * 2)
    assert [set(one.bad) for one in own if one.call.status == "missing"] == [{4}, {4}]


def test_calls_whose_frames_are_not_known_are_counted_and_not_spread_over_the_clip(tmp_path):
    detail, _ = first_pair(painting(after_the_loop=True), marked, tmp_path)
    html = player(road(), road(), moments_of(detail, FRAMES), 0)
    assert re.findall(r'data-node="paint"[^>]*>([^<]*)', html) == [
        "✕ out of spec: 2 of 16 calls on no known frame"
    ]


@pytest.mark.parametrize("name", ["frozen_frames", "camera_shake"])
def test_a_call_in_spec_shows_no_moved_box(name, tmp_path):
    detail, shape = first_pair(loop(), name, tmp_path)
    own = [one for one in moments_of(detail, FRAMES) if one.call.info.name == "detector"]
    assert [min(one.frames) for one in own] == list(range(FRAMES))
    assert any(one.is_repeat for one in own) == (name == "frozen_frames")
    for one in own:
        html = call_view(one.call, detail, shape, (road(), road()))
        assert "in spec" in html and "moved" not in html and "lost</" not in html

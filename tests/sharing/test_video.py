import io
import zipfile

import numpy as np
import pytest

import seta
from seta.analysis import is_stored, load_pair, perturbed_sample, results_of
from seta.handover import export_dataset, export_run
from seta_dash.panels.overlays import objects_of, overlay_of
from seta_dash.panels.timeline import frame_detail, moments_of
from seta_dash.reports.examples import example_views
from seta_dash.reports.selection_archive import selection_archive
from tests.engine.test_video import FRAMES, graph, loop, marked, road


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

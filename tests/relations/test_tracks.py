import motmetrics
import numpy as np
import pytest
import supervision as sv

import seta
from seta import relations
from seta.boxes.detection import Detection, as_detections, items_of, with_items
from seta.boxes.matching import iou
from seta.geometry import Frame, move
from seta.values.encoding import decode, encode


def wandering(rng):
    """Frames of {id: box}, crowded enough for tracks to cross."""
    frames = [{} for _ in range(25)]
    for name in range(rng.integers(2, 7)):
        place, speed = rng.uniform(0, 40, 2), rng.normal(0, 1.5, 2)
        for index in range(rng.integers(10), rng.integers(12, 26)):
            x, y = place + speed * index
            frames[index][name] = (x, y, x + 30, y + 30)
    return frames


def spoilt(frames, rng):
    names, gone, result = {n: 100 + n for n in range(7)}, rng.integers(12), []
    for index, frame in enumerate(frames):
        if rng.random() < 0.08:
            a, b = rng.choice(7, 2, replace=False)
            names[a], names[b] = names[b], names[a] if rng.random() < 0.5 else 200 + index
        kept = {n: box for n, box in frame.items() if n != gone and rng.random() < 0.9}
        result.append({names[n]: tuple(box + rng.normal(0, 2, 4)) for n, box in kept.items()})
        if gone % 3 == 0 and index < 4:
            result[-1][999] = (500, 500, 520, 520)
    return result


def as_objects(frames):
    return [[{"box": box, "track_id": name} for name, box in frame.items()] for frame in frames]


def as_supervision(frames):
    return [
        sv.Detections(np.reshape([*f.values()], (-1, 4)), tracker_id=np.array([*f], int))
        for f in frames
    ]


def as_tracks(frames):
    names = dict.fromkeys(name for frame in frames for name in frame)
    return [
        {"id": name, "boxes": {i: frame[name] for i, frame in enumerate(frames) if name in frame}}
        for name in names
    ]


def as_stored(frames):
    return decode(encode(as_supervision(frames)))


def measures(clean, perturbed):
    return list(relations.tracks().measure(clean, perturbed, {}))


def test_the_measures_are_those_of_motmetrics():
    seen = set()
    for seed in range(40):
        rng = np.random.default_rng(seed)
        clean = wandering(rng)
        perturbed, events = spoilt(clean, rng), motmetrics.MOTAccumulator(auto_id=True)
        for before, after in zip(clean, perturbed, strict=True):
            ious = np.array([[iou(a, b) for b in after.values()] for a in before.values()])
            events.update([*before], [*after], np.where(ious >= 0.5, 1 - ious, np.nan))
        wanted = ["num_switches", "mostly_lost", "idf1"]
        switches, lost, idf1 = motmetrics.metrics.create().compute(events, metrics=wanted).iloc[0]
        kinds = events.mot_events.dropna(subset="HId").groupby("HId")["Type"]
        new = sum(
            kind.isin(["MATCH", "SWITCH"]).sum() < 0.2 * kind.isin(["MATCH", "SWITCH", "FP"]).sum()
            for _, kind in kinds
        )
        found = measures(as_objects(clean), as_objects(perturbed))
        assert found == pytest.approx([switches, lost, new, idf1]), seed
        seen |= {position for position, value in enumerate(found) if value}
    assert seen == {0, 1, 2, 3}


@pytest.mark.parametrize("form", [as_objects, as_supervision, as_tracks, as_stored])
def test_every_form_gives_the_same_whatever_the_ids_are_called(form):
    left, right = (0, 0, 10, 10), (50, 0, 60, 10)
    clean = [{1: left, 2: right}] * 4 + [{}]
    assert relations.tracks()(form(clean), form([{8: right, 2: left}] * 4 + [{}]))
    swapped = [{1: left, 2: right}] * 3 + [{2: left, 1: right}, {}]
    assert measures(form(clean), form(swapped)) == [2, 0, 0, 0.75]
    assert measures(form([{1: left}] * 2), form([{1: right}] * 2)) == [0, 1, 1, 0]
    assert measures(form(clean), form([{}] * 5)) == [0, 2, 0, 0]
    assert measures(form([{}]), form([{}])) == [0, 0, 0, 1]


def test_objects_that_belong_to_no_track_yet_are_left_out():
    clean = [{1: (0, 0, 9, 9)}] * 2
    assert relations.tracks()(
        *map(as_supervision, (clean, [f | {-1: (20, 0, 29, 9)} for f in clean]))
    )


@pytest.mark.parametrize(
    "output", [[[Detection((0, 0, 9, 9))]], [sv.Detections(np.ones((1, 4)))], 3]
)
def test_boxes_without_ids_are_no_tracks(output):
    with pytest.raises(seta.SetaError, match="for each track"):
        relations.tracks()(output, output)


def street(shift=0, names=("car", "bus")):
    return sv.Detections(
        np.array([(0, 0, 10, 10), (20 + shift, 0, 30 + shift, 10)], float),
        confidence=np.array([0.5, 0.75]),
        class_id=np.array([2, 5]),
        tracker_id=np.array([7, 8]),
        data={"class_name": np.array(names)},
    )


def test_supervision_is_read_with_its_classes_also_once_stored():
    expected = [Detection((0, 0, 10, 10), "car", 0.5), Detection((20, 0, 30, 10), "bus", 0.75)]
    assert as_detections(street()) == as_detections(decode(encode(street()))) == expected
    assert as_detections(sv.Detections.empty()) == []
    assert not relations.detections()(street(), street(names=("car", "van")))
    assert move(street(), Frame.shift(99, 99, 5, 0), None).xyxy[:, 0].tolist() == [5, 25]


def test_supervision_fans_out_into_rows_that_keep_their_ids(tmp_path):
    assert with_items(street(3), street(), [(1, 1)]) == street()
    assert items_of(sv.Detections.empty()) == []
    pipeline, seen = seta.Pipeline("rows", source="text"), []

    @pipeline.component(relations=[relations.detections()])
    def detector(text):
        return street() if text == "clean" else street()[::-1]

    @pipeline.component(for_each="detector", relations=[relations.equal()])
    def reader(detector):
        seen.append(int(detector.tracker_id[0]))
        return seen[-1]

    run = seta.run(pipeline, ["clean"], [lambda *_: "other"], [1], workspace=tmp_path)
    assert (set(seen), run.failure_rate().value) == ({7, 8}, 0)

"""What replay of plain code costs, on synthetic pipelines: each figure is a ratio from this run.

OMP_NUM_THREADS=1 python benchmarks/plain_code_cost.py
"""

import tempfile
import time

import numpy as np

import seta
from seta import relations


def run(pipeline, samples, perturbations, severities=(1,)):
    with tempfile.TemporaryDirectory() as folder:
        found = seta.run(pipeline, samples, perturbations, severities, workspace=folder)
        assert set(found.pairs().status) == {"scored"}, set(found.pairs().reason)
        return found._results().table


def nudge(x, severity, rng):
    return x + 0.5


def find_square(frame):
    rows, columns = np.nonzero(frame[..., 2] > 120)
    if not len(rows):
        return []
    return [seta.Detection((columns.min(), rows.min(), columns.max() + 1, rows.max() + 1))]


def tracker_calls(count):
    frames, calls = np.full((count, 48, 64, 3), 40, np.uint8), []
    for index, frame in enumerate(frames):
        frame[10:24, index % 50 : index % 50 + 14] = 140
        frame[0, 0] = index % 100, index // 100, 0
    pipeline = seta.Pipeline("tracking", source="video")
    detect = pipeline.watch(name="detect", relations=[relations.detections(iou=0.8)])(
        lambda frame: calls.append(1) or find_square(frame)
    )

    class Tracker:
        left, tracks = None, 0

        @pipeline.watch(stateful=True, relations=[relations.tracks()])
        def update(self, found):
            calls.append(1)
            left, self.left = self.left, found[0].box[0] if found else None
            self.tracks += bool(found) and (left is None or abs(self.left - left) > 7)
            return [{"box": one.box, "track_id": self.tracks} for one in found]

    @pipeline.main
    def main(video):
        tracker = Tracker()
        return len({one["track_id"] for f in video.frames for one in tracker.update(detect(f))})

    run(pipeline, [seta.Video(frames, 25)], ["flicker", "dropped_frames"], [4])
    return len(calls)


def loop_calls(turns):
    pipeline, calls = seta.Pipeline("loop", source="x"), []
    step = pipeline.watch(name="step")(lambda x, n: calls.append(1) or n + 1 + (x % 1 > 0))
    tool = pipeline.watch(name="tool")(lambda n: calls.append(1) or n)

    @pipeline.main
    def main(x):
        n = 0
        for _ in range(turns):
            n = tool(step(x, 3 * n))
        return n

    run(pipeline, [1], [nudge])
    return len(calls)


def chain_worlds(weak):
    pipeline = seta.Pipeline("chain", source="x")
    parts = [
        pipeline.watch(name=f"part{i}")(lambda x, n, i=i: n + (i in weak and x % 1 > 0))
        for i in range(50)
    ]

    @pipeline.main
    def main(x):
        n = 0
        for part in parts:
            n = part(x, n)
        return n

    [game] = run(pipeline, [1], [nudge]).worlds.games.values()
    return len(game.leaves)


def emptying_calls(empties):
    pipeline, calls = seta.Pipeline("speech", source="x"), []

    @pipeline.watch
    def transcribe(inputs):
        calls.append(1)
        return (inputs.pop("raw") if empties else inputs["raw"]) % 2 == 0.5

    pipeline.main(name="main")(lambda x: transcribe({"raw": x}))
    run(pipeline, range(40), [nudge])
    return len(calls)


def fan_out_seconds(form, megapixels):
    """Sixty crops of a photo, of which the detector loses one under the perturbation."""

    def boxes(image):
        lefts = range(20 * bool(image[0, 0, 0]), 1200, 20)
        return [seta.Detection((left, 8, left + 16, 40)) for left in lefts]

    def label(image, boxes):
        left, top, right, bottom = map(int, boxes.box)
        return round(float(image[top:bottom, left:right].std()))

    def mark(image, severity, rng):
        image[0, 0, 0] = severity
        return image

    pipeline, held_to = seta.Pipeline("crops"), [relations.detections()]
    if form == "graph":
        pipeline.component(boxes, relations=held_to)
        pipeline.component(label, relations=[relations.equal()], for_each="boxes")
        pipeline.component(name="main")(lambda label: sorted(label))
    else:
        find = pipeline.watch(boxes, relations=held_to)
        read = pipeline.watch(label, relations=[relations.equal()])
        pipeline.main(name="main")(lambda image: sorted(read(image, b) for b in find(image)))
    shape = int(megapixels * 1e6 / 1280), 1280, 3
    photos = [np.random.default_rng(n).integers(0, 255, shape, np.uint8) for n in range(6)]
    for photo in photos:
        photo[0, 0, 0] = 0
    began = time.process_time()
    run(pipeline, photos, [mark], [1, 2, 3, 4, 5])
    return time.process_time() - began


def main():
    for name, calls, sizes in (("frames", tracker_calls, 100), ("turns", loop_calls, 30)):
        print(
            f"3× the {name} ({sizes} to {3 * sizes}): {calls(3 * sizes) / calls(sizes):.1f}× calls"
        )
    print(f"Emptying an argument: {emptying_calls(True) / emptying_calls(False):.2f}× the calls")
    for megapixels in (1, 6):
        graph, plain = (fan_out_seconds(form, megapixels) for form in ("graph", "plain"))
        print(f"A fan-out at {megapixels} megapixels: {plain / graph:.1f}× the graph's CPU time")
    for weak in ([3], range(0, 50, 4)):
        print(f"A chain of 50 parts, {len(weak)} of them weak: {chain_worlds(weak)} worlds")


if __name__ == "__main__":
    main()

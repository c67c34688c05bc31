"""What the engine observes of plain code in place of guessing: impurity, files, ids and turns."""

import asyncio
import datetime
import os
import tempfile
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import seta
from seta import Detection, SetaError, relations
from tests.engine.test_plain_replay import EQUAL, is_perturbed, notes, shares


def is_weak(x):
    return is_perturbed(x) and int(x) % 3 == 0


def unexplained(run):
    return run.failure_rate("any", hardened=list(run.causes().index)).value


@pytest.mark.parametrize("workers", [1, 2])
def test_a_part_that_reads_the_environment_is_called_and_earlier_pairs_are_done_again(
    workers, pipeline, run
):
    """Its hidden input shows only from the 30th sample on."""
    read = pipeline.watch(name="read")(lambda: float(os.environ["SETA_TEST_X"]) in (30.5, 33.5))
    weak = pipeline.watch(name="weak")(lambda x: x in (0.5, 6.5, 9.5, 39.5))

    @pipeline.main
    def main(x):
        os.environ["SETA_TEST_X"] = str(x)
        try:
            return read(), weak(x)
        finally:
            del os.environ["SETA_TEST_X"]

    result = run(pipeline, range(40), workers=workers)
    assert list(result.pairs().status) == ["scored"] * 40
    assert shares(result, "output") == pytest.approx({"read": 1 / 3, "weak": 2 / 3})
    assert "'read' gave two results for the same arguments" in notes(result)
    assert (result._results().header.scored, result._results().header.failed) == (40, 6)


@pytest.mark.parametrize("pure", [False, True])
def test_only_a_pure_part_is_skipped_in_a_perturbed_trace(pure, pipeline, run):
    calls = []
    load = pipeline.watch(name="load", pure=pure)(lambda name: calls.append(name) or name)
    pipeline.main(name="main")(lambda x: load("rules"))
    run(pipeline, range(20), severities=(1, 2, 3))
    # Five samples are traced twice.
    assert len(calls) == 25 + 60 * (not pure)


@pytest.mark.parametrize("weak", ["ocr", "route"])
@pytest.mark.parametrize("how", ["one name", "new folders", "text", "an output argument"])
def test_files_count_by_their_content(how, weak, pipeline, run, tmp_path):
    @pipeline.watch
    def ocr(page, target):
        x = float(Path(page).read_text())
        Path(target).write_text("wrong" if weak == "ocr" and is_weak(x) else "right")
        return None if how == "an output argument" else target

    @pipeline.watch
    def route(x, path):
        return Path(path).read_text(), weak == "route" and is_weak(x)

    @pipeline.main
    def main(x):
        with tempfile.TemporaryDirectory() as fresh:
            folder = tmp_path if how == "one name" else fresh
            page, target = (Path(folder, name) for name in ("page", "found.txt"))
            page.write_text(str(x))
            page, target = map(str, (page, target)) if how == "text" else (page, target)
            return route(x, ocr(page, target) or target)

    result = run(pipeline, range(12))
    assert result.pairs().output_failed.sum() == 4
    assert shares(result, "output") == {weak: 1}


def test_a_graph_hands_each_reader_the_file_that_was_written_for_it(pipeline, run, tmp_path):
    @pipeline.component(relations=[lambda clean, other: clean.read_text() == other.read_text()])
    def ocr(x):
        (tmp_path / "found.txt").write_text(str(is_weak(x)))
        return tmp_path / "found.txt"

    pipeline.component(name="route", batch=8)(lambda ocr: [path.read_text() for path in ocr])
    result = run(pipeline, range(12))
    assert result.pairs().output_failed.sum() == 4
    assert shares(result, "output") == {"ocr": 1}


def test_a_file_from_before_the_run_counts_by_its_name(pipeline, run, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text("the same")
    (tmp_path / "tick").touch()
    while (tmp_path / "tick").stat().st_ctime_ns <= (tmp_path / "b.txt").stat().st_ctime_ns:
        (tmp_path / "tick").touch()
    find = pipeline.watch(name="find")(lambda x: str(tmp_path / f"{'ab'[is_weak(x)]}.txt"))
    pipeline.main(name="main")(lambda x: Path(find(x)).stem)
    assert shares(run(pipeline, range(6)), "output") == {"find": 1}


@pytest.mark.parametrize("weak", ["llm", "tool"])
@pytest.mark.parametrize("extra", ["a time", "a callback", "a nested callback"])
def test_an_agent_with_ids_under_any_name(extra, weak, pipeline, run):
    calls = Counter()

    @pipeline.watch
    def llm(messages, options):
        calls["llm"] += 1
        x, is_first = messages[0]["text"], len(messages) == 1
        said = ("other" if weak == "llm" and is_weak(x) else "billing") if is_first else None
        return {"ref": uuid.uuid4().hex, "ask": said, "text": messages[-1]["text"] * (not said)}

    @pipeline.watch
    def tool(x, request):
        return "nothing" if weak == "tool" and is_weak(x) else f"about {request['ask']}"

    @pipeline.main
    def main(x):
        def message(**fields):
            return fields | {"at": datetime.datetime.now() if extra == "a time" else None}

        options = {"a callback": lambda: x, "a nested callback": {"on_token": [lambda: x]}}
        messages = [message(text=x)]
        while (reply := llm(list(messages), options.get(extra)))["ask"]:
            messages += [reply, message(to=reply["ref"], text=tool(x, reply))]
        return reply["text"]

    result = run(pipeline, range(90))
    assert result.advice().components == (weak,)
    assert shares(result, "output") == {weak: 1}
    assert calls["llm"] < 12 * 90


@pytest.mark.parametrize("with_a_tool", [False, True])
def test_a_loop_that_is_weak_on_every_turn_costs_calls_in_step_with_its_turns(with_a_tool, run):
    def real_calls(turns):
        pipeline, calls = seta.Pipeline("loop", source="x"), []
        step = pipeline.watch(name="step")(lambda x, n: calls.append(1) or n + 1 + is_perturbed(x))
        tool = pipeline.watch(name="tool")(lambda n: n) if with_a_tool else lambda n: n

        @pipeline.main
        def main(x):
            n = 0
            for _ in range(turns):
                n = tool(step(x, 3 * n))
            return n

        assert shares(run(pipeline, [1]), "output") == {"step": 1}
        return len(calls)

    assert real_calls(45) <= 3.3 * real_calls(15)


@pytest.mark.parametrize("weak", [[3], [0, 20, 40]])
def test_a_chain_of_fifty_parts(weak, pipeline, run):
    def stage(index):
        return lambda x, n: n + (index in weak and is_perturbed(x))

    parts = [pipeline.watch(name=f"part{index}")(stage(index)) for index in range(50)]

    @pipeline.main
    def main(x):
        n = 0
        for part in parts:
            n = part(x, n)
        return n

    found = shares(run(pipeline, [1]), "output")
    assert found == pytest.approx({f"part{index}": 1 / len(weak) for index in weak})


def test_a_loop_of_one_part_that_ends_itself_aligns_by_its_turns(pipeline, run):
    think = pipeline.watch(name="think")(lambda x, n: n + (2 if is_perturbed(x) and n else 1))

    @pipeline.main
    def main(x):
        n = turns = 0
        while n < 5:
            n, turns = think(x, n), turns + 1
        return turns

    assert shares(run(pipeline, [1]), "output") == {"think": 1}


def test_a_call_that_is_skipped_for_one_frame_does_not_shift_the_others(pipeline, run):
    gate = pipeline.watch(name="gate", relations=EQUAL)(lambda frame: frame != 11.5)
    read = pipeline.watch(name="read", relations=EQUAL)(lambda frame: int(frame))
    pipeline.main(name="main")(lambda x: [read(f) for f in (x, x + 10, x + 20, x + 30) if gate(f)])
    calls = run(pipeline, [1]).calls().query("component == 'read'")
    assert calls.status.value_counts().to_dict() == {"ok": 3, "missing": 1}
    assert list(calls.query("status == 'missing'").clean_output) == [11]


def test_calls_for_what_unwatched_code_splits_otherwise_are_not_guessed(pipeline, run):
    tag = pipeline.watch(name="tag")(lambda word: word.upper())
    texts = {1: "a b c", 1.5: "a x", 2: "a b c", 2.5: "a c"}
    pipeline.main(name="main")(lambda x: [tag(word) for word in texts[x].split()])
    result = run(pipeline, [1, 2])
    pairs = result.pairs().set_index("sample").sort_index()
    assert list(pairs.status) == ["unaligned", "scored"]
    assert "key=lambda word: word" in pairs.reason.iloc[0]
    assert "failure rates are too low" in str(result.advice())


def test_what_replay_cannot_repeat_is_unexplained_and_not_the_main_functions(pipeline, run):
    """Unwatched code alerts once for each perturbed sample."""
    part, alerted = pipeline.watch(name="part")(lambda x: int(x)), set()

    @pipeline.main
    def main(x):
        is_new = is_perturbed(x) and x not in alerted
        alerted.add(x)
        return part(x), is_new

    result = run(pipeline, range(8))
    assert (shares(result, "output"), unexplained(result)) == ({}, 1)
    assert "unexplained" in {finding.check for finding in result.health()}
    assert result.advice().components == ()


def test_an_argument_that_keeps_changing_stops_the_run_and_is_named(pipeline, run, monkeypatch):
    monkeypatch.setattr("seta.tracing.replay.most_real_calls", lambda *_: 3)
    parts = [pipeline.watch(name=name)(lambda x, noise: is_weak(x)) for name in "abc"]
    noise = np.random.default_rng(0)
    pipeline.main(name="main")(lambda x: [part(x, noise.random(3)) for part in parts])
    with pytest.raises(SetaError, match=r"first pairs.*'noise' of '.' keeps changing"):
        run(pipeline, range(0, 30, 3))


def test_a_trace_of_plain_code_has_the_limit_of_a_graph(pipeline, run, monkeypatch):
    monkeypatch.setattr("seta.execution.plain.main_run.FAN_OUT_PER_PAIR", 50)
    step = pipeline.watch(name="step")(lambda x: x == 1.5)

    @pipeline.main
    def main(x):
        while step(x):
            pass

    assert sorted(run(pipeline, [1, 2]).pairs().status) == ["over limit", "scored"]


def test_a_large_array_that_is_drawn_on_between_calls_is_read_anew(tmp_path):
    pipeline = seta.Pipeline("drawing")
    find = pipeline.watch(name="find")(lambda image: int(image[0, 0, 0] > 0))
    read = pipeline.watch(name="read")(lambda image: int(image[5, 5, 0]))

    @pipeline.main
    def main(image):
        image[5, 5, 0] = find(image)
        return read(image)

    def mark(image, severity, rng):
        image[0, 0] = 9
        return image

    result = seta.run(
        pipeline, [np.zeros((300, 300, 3), np.uint8)], [mark], [1], workspace=tmp_path
    )
    assert shares(result, "output") == {"find": 1}


@pytest.mark.parametrize("key", [None, lambda box: box], ids=["no key", "its own box"])
@pytest.mark.parametrize("as_list", [False, True])
def test_boxes_in_opencvs_form_align_their_readers(as_list, key, pipeline, run):
    def corners(boxes):
        return [Detection((x, y, x + w, y + h)) for x, y, w, h in boxes]

    @pipeline.watch(relations=[relations.detections(iou=0.7, of=corners)])
    def detect(x):
        boxes = [(6, 16, 32, 32), (47, 16 - is_perturbed(x), 32, 32), (88, 16, 32, 32)]
        boxes = boxes[::-1] if is_perturbed(x) else boxes
        return boxes if as_list else np.array(boxes)

    read = pipeline.watch(name="read", relations=EQUAL, key=key)(
        lambda x, box: -1 if is_perturbed(x) and box[0] == 47 else int(box[0])
    )
    pipeline.main(name="main")(lambda x: sorted(read(x, box) for box in detect(x)))
    assert shares(run(pipeline), "output") == {"read": 1}


@pytest.mark.parametrize("form", ["iterable", "async iterable", "task", "future"])
def test_a_result_comes_back_in_the_form_that_the_part_gave_it(form, pipeline, run):
    class Reply:
        def __init__(self, x):
            self.chunks = (chunk for chunk in ("a", str(is_weak(x))))

        def __iter__(self):
            yield from self.chunks

    class AsyncReply(Reply):
        __iter__ = None

        async def __aiter__(self):
            for chunk in self.chunks:
                yield chunk

    @pipeline.watch
    def ask(x):
        if form == "task":
            return asyncio.create_task(asyncio.sleep(0, is_weak(x)))
        if form == "future":
            with ThreadPoolExecutor(1) as pool:
                return pool.submit(is_weak, x)
        return Reply(x) if form == "iterable" else AsyncReply(x)

    @pipeline.main
    async def main(x):
        reply = ask(x)
        if form == "task":
            await asyncio.wait([reply])
        if form == "async iterable":
            return [chunk async for chunk in reply]
        return list(reply) if form == "iterable" else reply.result()

    result = run(pipeline, range(6))
    assert (result.pairs().output_failed.sum(), shares(result, "output")) == (2, {"ask": 1})


def test_the_wait_for_a_busy_service_is_not_in_the_main_functions_time_limit(pipeline, run):
    refusals = iter([True] * 3)

    @pipeline.watch(retry_on=ConnectionError)
    def ask(x):
        if is_perturbed(x) and next(refusals, False):
            raise ConnectionError
        return int(x)

    pipeline.main(name="main", timeout=1)(lambda x: ask(x))
    assert list(run(pipeline, [1]).pairs().failed) == [False]

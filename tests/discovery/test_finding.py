"""Which models are found in a function, what they are called, and what is reported."""

import functools
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

import seta
from seta.store.header import read_header
from seta_dash.cli import app

POINTS = [np.array([x, 1.0], np.float32) for x in np.linspace(-1, 1, 12)]


def shift_second(value, severity, rng):
    return value + np.array([0, 5], np.float32)


def linear(*weights):
    layer = torch.nn.Linear(2, 1, bias=False)
    layer.weight.data = torch.tensor([weights])
    return torch.nn.Sequential(layer)


class Stage:
    def __init__(self, *weights):
        self.model = linear(*weights)


class Engine:
    def __init__(self):
        self.scale, self.steady, self.fragile = (
            torch.nn.Identity(),
            Stage(1.0, 0.0),
            Stage(0.0, 1.0),
        )

    def predict(self, point):
        point = self.scale(torch.from_numpy(point))
        return round(self.steady.model(point).item() + self.fragile.model(point).item())


def names(pipeline):
    return list(pipeline._declarations)[1:]


@pytest.mark.parametrize("workers", [1, 2])
def test_the_outermost_modules_are_named_by_their_owners_and_the_weak_one_is_blamed(workers):
    pipeline = seta.discover(Engine().predict, POINTS[0])
    run = seta.run(pipeline, POINTS, [shift_second], [1], workers=workers)
    assert dict(run.causes("output").share) == {"steady.model": 0, "fragile.model": 1, "predict": 0}
    assert "_call_impl" in vars(torch.nn.Module) and callable(vars(torch.nn.Module)["_call_impl"])


def test_the_printed_lines_make_the_same_pipeline(capsys):
    engine = Engine()
    found = seta.discover(lambda point: engine.predict(point), POINTS[0])
    pipeline = seta.Pipeline("explicit")
    for line in capsys.readouterr().out.splitlines():
        if line.startswith("  pipeline."):
            exec(line.strip(), {"pipeline": pipeline, "engine": engine})
    pipeline.main(lambda image: engine.predict(image), name="main")
    shares = [
        seta.run(one, POINTS, [shift_second], [1]).causes().share for one in (found, pipeline)
    ]
    assert dict(shares[0]) == dict(shares[1]) and shares[1]["fragile.model"] == 1


def test_generate_is_one_call(capsys):
    class Writer(torch.nn.Linear):
        def generate(self, point):
            return [self(point).item() for _ in range(5)]

    writer = Writer(2, 1)
    seta.discover(lambda point: writer.generate(torch.from_numpy(point)), POINTS[0])
    printed = capsys.readouterr().out
    assert "torch module, 1 call" in printed and 'watch_attribute(writer, "generate"' in printed


def test_a_model_behind_a_cached_loader_is_known_by_where_it_is_called():
    load = functools.cache(lambda: linear(0.0, 1.0))
    pipeline = seta.discover(lambda point: load()(torch.from_numpy(point)).item(), POINTS[0])
    assert seta.run(pipeline, POINTS, [shift_second], [1]).usage().calls["Sequential"] >= 24


def test_a_model_that_only_a_later_sample_reaches_is_reported_or_can_be_given():
    left, right = linear(1.0, 0.0), linear(0.0, 1.0)

    def predict(point):
        return (left if point[0] < 0 else right)(torch.from_numpy(point)).item()

    run = seta.run(seta.discover(predict, POINTS[0]), POINTS, [shift_second], [1])
    [note] = read_header(run.path).meta["notes"]
    assert note.startswith("'right' (torch module) is not watched")
    assert names(seta.discover(predict, POINTS[0], more=POINTS[-1:])) == ["left", "right"]


def test_time_that_no_part_accounts_for_is_reported(capsys):
    model = linear(1.0, 0.0)
    seta.discover(lambda point: (model(torch.from_numpy(point)), time.sleep(0.2)), POINTS[0])
    assert "Nothing accounts for" in capsys.readouterr().out


def test_a_program_is_a_part_and_the_file_that_it_writes_is_replayed(tmp_path):
    def shout(text):
        source, target = (tmp_path / f"{time.time_ns()}.{end}" for end in ("in", "out"))
        source.write_text(text)
        subprocess.run(["cp", str(source), str(target)], check=True)
        return subprocess.check_output(["tr", "a-z", "A-Z"], input=target.read_bytes())

    pipeline = seta.discover(shout, "hello there")
    run = seta.run(pipeline, [f"hello number {n}" for n in range(6)], ["keyboard_typos"], [3])
    assert names(pipeline) == ["cp", "tr"]
    assert run.pairs().shape[0] == 6 and run.failure_rate("output").value == 1
    assert run.failure_rate("output", hardened=["cp"]).value == 0


@pytest.mark.parametrize("start", ["run", "check_call"])
@pytest.mark.parametrize("name", [lambda: "same", time.time_ns])
def test_the_file_that_a_program_writes_is_its_output(tmp_path, start, name):
    def is_refund(text):
        source, stem = tmp_path / f"{name()}-in.txt", tmp_path / f"{name()}-out"
        source.write_text(text)
        script = 'grep -c refund "$0" > "$1.txt" || true'
        getattr(subprocess, start)(["sh", "-c", script, source, stem])
        return stem.with_suffix(".txt").read_text()

    texts = [f"refund {n}" for n in range(20)]
    run = seta.run(seta.discover(is_refund, texts[0]), texts, ["keyboard_typos"], [1, 5])
    typed = [seta.perturb(one, "keyboard_typos", severity=s) for one in texts for s in (1, 5)]
    assert run.failure_rate("output").value == np.mean(["refund" not in one for one in typed]) > 0
    assert run.causes("output").share["sh"] == 1


def test_a_program_is_watched_where_its_process_is_asked_for_what_it_printed(capsys):
    def is_refund(text):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(["grep", "-c", "refund"], text=True, **pipes) as process:
            return process.communicate(text)[0], process.returncode

    texts = [f"refund {n}" for n in range(20)]
    run = seta.run(seta.discover(is_refund, texts[0]), texts, ["keyboard_typos"], [1, 5])
    assert run.failure_rate("output").value > 0 and run.causes("output").share["grep"] == 1
    assert "not watched" not in capsys.readouterr().out


def test_a_program_that_is_only_waited_for_is_reported(capsys):
    pipeline = seta.discover(lambda text: subprocess.Popen(["true"]).wait(), "a")
    assert not names(pipeline)
    assert "'true' (program behind Popen) is not watched" in capsys.readouterr().out


def test_an_onnx_session_is_named_by_its_file():
    onnxruntime = pytest.importorskip("onnxruntime")
    file = pytest.importorskip("onnxruntime.datasets").get_example("sigmoid.onnx")
    session = onnxruntime.InferenceSession(file)

    def predict(point):
        return session.run(None, {"x": np.full((3, 4, 5), point[1])})[0].max()

    run = seta.run(seta.discover(predict, POINTS[0]), POINTS, [shift_second], [1])
    assert run.causes("output").share["sigmoid"] == 1


def test_a_transformers_pipeline_is_one_part_with_its_model_inside():
    base = pytest.importorskip("transformers.pipelines.base")

    class Scorer(base.Pipeline):
        def __init__(self):
            self.model = linear(0.0, 1.0)

        def __call__(self, point):
            return self.model(torch.from_numpy(point)).item()

        _sanitize_parameters = preprocess = _forward = postprocess = None

    scorer = Scorer()
    pipeline = seta.discover(lambda point: round(scorer(point)), POINTS[0])
    run = seta.run(pipeline, POINTS, [shift_second], [1])
    assert dict(run.causes("output").share) == {"scorer": 1, "main": 0}


def test_bad_input_is_named():
    with pytest.raises(seta.SetaError, match="raised on a clean sample: ZeroDivisionError"):
        seta.discover(lambda x: 1 / x, 0)
    with pytest.raises(seta.SetaError, match=r"No part is called 'fragil\.model'.*fragile\.model"):
        seta.discover(Engine().predict, POINTS[0], {"fragil.model": seta.relations.equal()})
    with pytest.raises(seta.SetaError, match="takes a, b, so each sample must be a dict"):
        seta.discover(lambda a, b: a, "text")


APP = """
import subprocess

def predict(text):
    return b"refund" in subprocess.run(["cat"], input=text.encode(), capture_output=True).stdout
"""


def test_the_command_takes_a_bare_function_and_resumes_with_its_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "app.py").write_text(APP)
    (tmp_path / "texts.txt").write_text("".join(f"refund {n}\n" for n in range(8)))
    words = ["run", "app.py:predict", "--data", "texts.txt", "-p", "keyboard_typos", "-s", "5"]
    started = CliRunner().invoke(app, [*words, "--max-calls", "10"])
    assert "Found 1 part" in started.stderr, started.output
    [path] = (tmp_path / ".seta").rglob("*.seta")
    run = seta.resume(path, max_calls=1000)
    assert len(run.pairs()) == 8 and run.causes("output").share["cat"] == 1


def test_a_change_is_put_down_to_the_found_model_that_was_swapped():
    old, new = Engine(), Engine()
    new.steady, new.fragile = Stage(1.01, 0.0), Stage(0.0, 3.0)
    found = seta.explain_change(*(seta.discover(e.predict, POINTS[0]) for e in (old, new)), POINTS)
    assert found.components == ("fragile.model",)

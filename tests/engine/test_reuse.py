"""A run with `reuse=` gives what a fresh one gives, and pays only for what changed."""

import enum
import itertools
import json
import os
import random
import shutil
import time
from collections import Counter, namedtuple
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from pydantic import BaseModel

import seta
from seta import SetaError, relations
from seta.analysis.triage.detail import load_pair
from seta.execution.coordinator import carry_out
from seta.execution.experiment import prepare
from seta.execution.reuse.checking import HANDFUL
from seta.handover import export_run
from seta.store import workspace
from seta.store.header import read_header
from seta.store.kept_calls import CLEAN
from seta.store.reader import read_run
from seta.store.settings import Settings

SAMPLES = [float(number) for number in range(30)]
# The first run of a main function in a process makes all its calls.
FEW = HANDFUL + 2
made = Counter()


def hidden(name):
    """A setting that no digest covers, so that only calls can show a change of it."""
    return float(os.environb[name.encode()])


def nudge(sample, severity, rng):
    return sample + severity * rng.random() / 2


@pytest.fixture
def go(tmp_path, monkeypatch):
    monkeypatch.setenv("SCALE", "1")
    monkeypatch.setenv("PAUSE", "0")

    def run(pipeline, samples=SAMPLES, severities=(1, 3), **options):
        made.clear()
        return seta.run(pipeline, samples, [nudge], severities, workspace=tmp_path, **options)

    return run


def chain(tolerance=0.4, divisor=2, version=None, model_version=None):
    pipeline = seta.Pipeline("chain", source="x")

    @pipeline.resource(version=model_version)
    def model():
        return hidden("SCALE")

    @pipeline.component(relations=[relations.close(abs=tolerance)], version=version)
    def first(x, model):
        made["first"] += 1
        seta.show("seen", np.full(3, x))
        return x * model

    @pipeline.component(relations=[relations.equal()])
    def last(x, first):
        made["last"] += 1
        time.sleep(hidden("PAUSE"))
        return (x + first) // divisor

    return pipeline


def plain(tolerance=0.4, divisor=2):
    pipeline = seta.Pipeline("plain", source="x")

    @pipeline.watch(relations=[relations.close(abs=tolerance)])
    def first(x):
        made["first"] += 1
        return x * hidden("SCALE")

    @pipeline.watch(relations=[relations.equal()])
    def last(total):
        made["last"] += 1
        time.sleep(hidden("PAUSE"))
        return total // divisor

    @pipeline.main(relations=[relations.equal()])
    def whole(x):
        return last(x + first(x))

    return pipeline


def result(run):
    calls = run.calls().drop(columns="seconds")
    return run.pairs().to_dict(), repr(calls.to_dict()), run.causes().to_dict(), str(run.advice())


def notes(run):
    return " ".join(read_header(run.path).meta["notes"])


@pytest.mark.parametrize("form", [chain, plain])
def test_an_unchanged_pipeline_costs_a_handful_of_calls_and_the_new_run_stands_alone(go, form):
    earlier = go(form())
    expected, seconds = result(earlier), earlier.calls().seconds
    again = go(form(), reuse=earlier)
    assert HANDFUL <= min(made.values()) <= max(made.values()) <= FEW
    earlier.path.unlink()
    assert result(again) == expected and again.reused["first"] > 80
    parts = again.calls().component != "whole"
    assert again.calls().seconds[parts].equals(seconds[parts])
    assert result(go(form(), reuse=again.path)) == expected and made.total() <= 2 * FEW


@pytest.mark.parametrize("form", [chain, plain])
@pytest.mark.parametrize("change", [{"tolerance": 0.1}, {"tolerance": 1.0}, {"divisor": 3}])
def test_a_change_is_paid_for_and_nothing_else(go, form, change):
    earlier = go(form())
    fresh, cost = result(go(form(**change))), made["last"]
    assert fresh != result(earlier)
    again = go(form(**change), reuse=earlier)
    assert result(again) == fresh and made["first"] <= FEW
    if "divisor" in change:
        assert made["last"] <= cost + FEW and "'last' was not reused: `divisor` changed" in notes(
            again
        )
    else:
        assert made["last"] < cost / 3


@pytest.mark.parametrize("form", [chain, plain])
def test_changed_weights_end_the_reuse_of_their_component(go, form):
    earlier = go(form())
    os.environ["SCALE"] = "1.01"
    again = go(form(), reuse=earlier)
    assert "first" not in again.reused and "'first' was not reused: of 5 calls" in notes(again)
    assert result(again) == result(go(form()))


def test_a_rare_rule_in_the_environment_ends_reuse_and_a_new_key_does_not(go, monkeypatch):
    def model(x):
        os.environ["SERVICE_API_KEY"]
        return x > 100 or (int(x) == int(os.getenv("BLOCKED", "-1")) and x % 1 > 0)

    monkeypatch.setenv("SERVICE_API_KEY", "the first")
    earlier = go(single(model))
    monkeypatch.setenv("SERVICE_API_KEY", "the second")
    assert go(single(model), reuse=earlier).reused["model"]
    monkeypatch.setenv("BLOCKED", "17")
    again = go(single(model), reuse=earlier)
    assert again.failure_rate() == go(single(model)).failure_rate() != earlier.failure_rate()
    assert "$BLOCKED" in notes(again)


def test_an_address_in_the_environment_may_be_mended_only_after_an_outage(go, monkeypatch):
    def model(x):
        if os.environ["ADDRESS"] == "down" and x > 25:
            raise ConnectionError
        return int(x)

    pipeline = seta.Pipeline("remote", source="x")
    pipeline.component(relations=[relations.equal()], retry_on=ConnectionError, retries=0)(model)
    monkeypatch.setenv("ADDRESS", "down")
    run = go(pipeline)
    assert "unscored" in set(run.pairs().status)
    monkeypatch.setenv("ADDRESS", "up")
    assert set(seta.resume(run, pipeline, SAMPLES, [nudge]).pairs().status) == {"scored"}
    monkeypatch.setenv("ADDRESS", "elsewhere")
    with pytest.raises(SetaError, match=r"\$ADDRESS"):
        seta.resume(run, pipeline, SAMPLES, [nudge], [5])


@pytest.mark.parametrize("form", [chain, plain])
def test_calls_in_flight_are_kept_and_reused(go, form):
    os.environ["PAUSE"] = "0.005"
    earlier = go(form(), concurrency=8)
    again = go(form(), concurrency=8, reuse=earlier)
    assert result(again) == result(earlier) and made.total() <= 4 * FEW
    with read_run(earlier.path) as stored:
        checkable = stored.some_kept_calls([CLEAN, 0, 1], 1000)
    assert sum(call.component == "first" for call in checkable) >= 89


def test_a_model_that_differs_only_where_it_used_to_fail_is_noticed(go):
    def pipeline():
        made = seta.Pipeline("retrained", source="x")

        @made.component(relations=[relations.equal()])
        def model(x):
            return 7 < x < 9 and x % 1 > 0 and hidden("SCALE") == 1

        return made

    earlier = go(pipeline())
    assert 0 < earlier.failure_rate().value < 0.1
    os.environ["SCALE"] = "2"
    assert go(pipeline(), reuse=earlier).failure_rate().value == 0


@pytest.mark.parametrize("change", [{"version": 2}, {"model_version": "b"}])
def test_a_version_ends_reuse_and_refuses_a_resume(go, change):
    earlier = go(chain())
    assert set(go(chain(**change), reuse=earlier).reused) == {"last"}
    with pytest.raises(SetaError, match="'first' changed"):
        seta.resume(earlier, chain(**change), SAMPLES, [nudge], [5])


def test_a_resume_notices_changed_weights_and_stays_as_it_was(go):
    run = go(chain())
    before = read_header(run.path).conditions
    os.environ["SCALE"] = "1.01"
    with pytest.raises(SetaError, match=r"'first' gives other results.*--force"):
        seta.resume(run, chain(), SAMPLES, [nudge], [5])
    assert (run.status, read_header(run.path).conditions) == ("finished", before)
    seta.resume(run, chain(), SAMPLES, [nudge], [5], force=True)
    assert len(run.pairs()) == 90 and read_header(run.path).meta["forced"]
    # The calls of the old weights are not handed on.
    again = go(chain(), severities=[1, 3, 5], reuse=run)
    assert result(again) == result(go(chain(), severities=[1, 3, 5]))


def single(function, relation=None):
    pipeline = seta.Pipeline("single", source="x")
    pipeline.component(name="model", relations=[relation or relations.equal()])(function)
    return pipeline


def test_a_random_component_is_reused_with_a_word_and_resumes(go):
    unseeded = random.Random(0)
    pipeline = single(lambda x: x + unseeded.random(), relations.close(abs=1))
    earlier = go(pipeline)
    again = go(pipeline, reuse=earlier)
    assert list(again.calls().output) == list(earlier.calls().output)
    assert "earlier draws" in notes(again)
    assert seta.resume(earlier, pipeline, SAMPLES, [nudge], [5]).status == "finished"


def test_a_field_that_never_repeats_does_not_hide_a_change_in_another(go):
    clock = itertools.count()
    answer = relations.close(abs=0.4, of="answer")
    pipeline = single(lambda x: {"answer": x * hidden("SCALE"), "tick": next(clock)}, answer)
    earlier = go(pipeline)
    assert go(pipeline, reuse=earlier).reused["model"]
    os.environ["SCALE"] = "2"
    assert not go(pipeline, reuse=earlier).reused


def test_the_last_digits_are_no_difference_but_a_new_error_is(go):
    pipeline = single(lambda x: x / hidden("SCALE"))
    earlier = go(pipeline)
    os.environ["SCALE"] = str(1 + 1e-7)
    assert go(pipeline, reuse=earlier).reused["model"]
    os.environ["SCALE"] = "0"
    with pytest.raises(SetaError, match="ZeroDivisionError"):
        go(pipeline, reuse=earlier)


@dataclass(frozen=True, slots=True)
class Reading:
    label: str
    score: np.float32


class Answer(BaseModel):
    text: str


Colour, Point = enum.Enum("Colour", "RED BLUE"), namedtuple("Point", "x y")


class Opaque:
    def __init__(self, value):
        self.value = value


@pytest.mark.parametrize(
    ("wrap", "comes_back"),
    [
        (lambda x: [Reading("a", np.float32(x)), Colour.BLUE, {int(x)}], True),
        (lambda x: {"t": torch.tensor([x], dtype=torch.bfloat16), 3: Point(x, b"y")}, True),
        (lambda x: (Answer(text=str(x)), seta.Detection((0, 0, 1, x + 1), "car", 0.5)), True),
        (lambda x: Opaque(x), False),
        (lambda x: Counter({"a": x}), False),
    ],
)
def test_a_reader_gets_the_very_classes_that_it_would_have(go, wrap, comes_back):
    def pipeline(version):
        made = single(lambda x: wrap(x), lambda clean, perturbed: True)
        reader = made.component(name="reader", relations=[relations.equal()], version=version)
        reader(lambda model: repr(getattr(model, "value", model)))
        return made

    earlier = go(pipeline(1), SAMPLES[:8])
    again = go(pipeline(2), SAMPLES[:8], reuse=earlier)
    assert list(again.calls().query("component == 'reader'").output) == list(
        earlier.calls().query("component == 'reader'").output
    )
    assert ("model" in again.reused) == comes_back


def test_changed_glue_counts_as_its_reader_changing(go):
    def pipeline(template):
        prompted = single(lambda prompt: len(prompt))
        prompted.glue(name="prompt")(lambda x: template.format(x))
        return prompted

    earlier = go(pipeline("{:.0f}"))
    assert go(pipeline("{:.0f}"), reuse=earlier).reused
    assert "'model' was not reused: `template` changed" in notes(
        go(pipeline("{:.0f}?"), reuse=earlier)
    )


class Scaler:
    def __init__(self, factor):
        self.factor = factor


def agent(version=1, swapped=False):
    pipeline, total = seta.Pipeline("agent", source="x"), []
    scalers = Scaler(2), Scaler(3)
    pipeline.resource(name="small")(lambda: Scaler(5))
    pipeline.resource(name="large", version=version)(lambda: Scaler(7 * version))

    @pipeline.watch()
    async def ask(x, model):
        return round(x) * model.factor

    @pipeline.watch()
    def digits(number):
        yield from str(number)

    @pipeline.watch(stateful=True)
    def add(digit):
        total.append(int(digit))
        return sum(total)

    def scale(self, x):
        return round(x) * self.factor

    scale = pipeline.watch()(scale)

    @pipeline.main
    async def whole(x, small, large):
        total.clear()
        first, second = scalers[::-1] if swapped else scalers
        number = await ask(x, small) + await ask(x, large) + scale(first, x) + 2 * scale(second, x)
        return [add(digit) for digit in digits(number)]

    return pipeline


@pytest.mark.parametrize("change", [{"version": 2}, {"swapped": True}])
def test_plain_code_reuses_async_parts_and_streams_and_tells_its_models_apart(go, change):
    earlier = go(agent(), SAMPLES[:10])
    again = go(agent(**change), SAMPLES[:10], reuse=earlier, workers=1 + ("swapped" in change))
    assert result(again) == result(go(agent(**change), SAMPLES[:10])) != result(earlier)
    assert "ask" in again.reused
    assert "'add' was not reused: it keeps a state" in notes(again)
    assert set(go(agent(), SAMPLES[:10], reuse=earlier).reused) == {"ask", "digits", "scale"}


def test_other_order_more_samples_and_more_conditions_reuse_what_they_share(go):
    earlier = go(chain(), SAMPLES[:20])
    options = {"samples": SAMPLES[::-1], "severities": [3, 5]}
    fresh, cost = result(go(chain(), **options)), made["first"]
    again = go(chain(), **options, reuse=earlier)
    assert result(again) == fresh and made["first"] <= cost - 40 + HANDFUL
    assert load_pair(read_header(again.path), 290_000).calls[0].perturbed.shown["seen"].shape == (
        3,
    )


def test_the_screening_of_a_limited_run_is_reused_too(go):
    def pipeline():
        routed = chain()
        rare = routed.component(
            when=lambda first: first > 290, relations=[relations.equal()], name="rare"
        )
        rare(lambda first: first)
        return routed

    options = {"samples": [float(number) for number in range(300)], "limit": 40}
    earlier, cost = go(pipeline(), **options), made["first"]
    assert result(go(pipeline(), **options, reuse=earlier)) == result(earlier)
    assert cost > 300 and made["first"] <= FEW


def test_what_cannot_be_reused_is_said(go, tmp_path):
    earlier = go(chain())
    released = Path(__file__).parents[1] / "store" / "formats" / "1" / "whole.seta"
    for options, why in [
        ({"reuse": go(chain(), private=True)}, "private"),
        ({"reuse": export_run(earlier, tmp_path / "out" / "a.seta", strip=True)}, "private"),
        ({"reuse": shutil.copy(released, tmp_path)}, "kept no calls"),
        ({"reuse": earlier, "seed": 1}, "another seed"),
    ]:
        again = go(chain(), **options)
        assert not again.reused and why in notes(again)
    with pytest.raises(SetaError, match="no run at"):
        go(chain(), reuse=tmp_path / "absent.seta")


def test_a_private_run_reuses_without_keeping_anything(go, tmp_path):
    pipeline = single(lambda x: f"zzsecret {x} " * 9)
    again = go(pipeline, reuse=go(pipeline, name="zzsecret"), private=True)
    sent = export_run(again, tmp_path / "out" / "sent.seta")
    assert again.reused["model"] and b"zzsecret" not in sent.read_bytes()


def test_moved_thresholds_give_what_an_edited_pipeline_gives(go, tmp_path):
    earlier = go(chain())
    [(_, criterion)] = [one for one in read_header(earlier.path).graph.criteria if one[1].measured]
    moved = (("first", criterion.name, 0.1),)
    settings = Settings(severities=(1, 3), reuse=str(earlier.path), thresholds=moved, workers=2)
    experiment = prepare(settings, chain(), SAMPLES, [nudge])
    path = workspace.create(tmp_path, "moved", experiment.settings)
    carry_out(path, experiment, inline=False)
    assert result(seta.open_run(path)) == result(go(chain(tolerance=0.1)))
    assert read_header(path).calls < read_header(earlier.path).calls / 3


FILE = """
import seta
from seta import relations

texts = [f"word number {n} stands right here in its long row" for n in range(20)]
pipeline = seta.Pipeline("file", source="text", samples=texts)

@pipeline.component(relations=[relations.levenshtein(LIMIT)])
def reader(text):
    return text.upper()
"""


def test_the_command_line_reuses_a_run_by_its_name(tmp_path, monkeypatch):
    from typer.testing import CliRunner

    from seta_dash.cli import app

    monkeypatch.chdir(tmp_path)

    def command(limit, *flags):
        Path("file.py").write_text(FILE.replace("LIMIT", limit))
        done = CliRunner().invoke(app, ["run", "file.py", "-p", "typos", "--json", *flags])
        return json.loads(done.stdout)

    first, second = command("0"), command("3", "--reuse", "latest")
    assert second["failures"] < first["failures"]
    assert first["reused"] == {} and second["reused"]["reader"] > 80


def test_a_call_that_shows_the_sample_is_reused_where_the_run_keeps_that_as_its_file(tmp_path):
    ramp = np.tile(np.arange(128, dtype=np.uint8)[None, :, None], (128, 1, 3))
    Image.fromarray(ramp).save(tmp_path / "ramp.png")
    pipeline = seta.Pipeline("shown")

    @pipeline.component
    def brightness(image):
        seta.show("as seen", image)
        return int(image.mean())

    asked = pipeline, tmp_path / "ramp.png", ["contrast"], range(1, 6)
    first = seta.run(*asked, workspace=tmp_path / "runs")
    again = seta.run(*asked, workspace=tmp_path / "runs", reuse=first)
    assert again.calls().output.tolist() == first.calls().output.tolist()
    assert again.reused["brightness"] > 0

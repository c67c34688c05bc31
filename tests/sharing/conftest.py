import sys

import numpy as np
import pytest

import seta
from seta import relations
from seta_dash import cli
from tests.sharing.marked_up import MARKUP, marked_up_run


def fog(sample, severity, rng):
    return sample + severity / 10


def snow(sample, severity, rng):
    return sample + 0.5 + severity / 10


@pytest.fixture
def numbers(tmp_path):
    """A run over whole numbers whose `reader` errs on the samples in `fog` and `snow`."""

    def make(fog_breaks=(), snow_breaks=(), samples=range(40), relation=None, **options):
        pipeline = seta.Pipeline("numbers", source="x")

        @pipeline.component(relations=[relation or relations.equal()])
        def reader(x):
            whole = int(x)
            return whole + (x != whole and whole in (fog_breaks if x % 1 < 0.5 else snow_breaks))

        @pipeline.component(relations=[relations.equal()])
        def double(reader):
            return 2 * reader

        options = {"perturbations": [fog, snow], "severities": [1, 3]} | options
        return seta.run(pipeline, list(samples), workspace=tmp_path / "runs", **options)

    return make


@pytest.fixture
def pictures(tmp_path):
    """A run over images with one bright square, which the detector loses when anything changes."""

    def make(perturbations=("gaussian_noise",), objects=True, count=6, **options):
        samples = []
        for n in range(count):
            image = np.full((48, 64, 3), 20 + n, np.uint8)
            image[10:20, 4 + n : 20 + n] = 250
            found = [{"box": (4 + n, 10, 20 + n, 20), "category": "lamp"}]
            meta = {"objects": found} if objects else {}
            samples.append(seta.Sample(image, id=f"image {n}", label=f"00{n % 2}", meta=meta))
        clean = {sample.value.tobytes(): n for n, sample in enumerate(samples)}
        pipeline = seta.Pipeline("pictures", source="image")

        @pipeline.component(relations=[relations.detections()])
        def detector(image):
            seta.show("half", image[:, :32])
            n = clean.get(image.tobytes())
            return [] if n is None else [seta.Detection((5 + n, 10, 20 + n, 20), "light", 0.9)]

        options = {"severities": [1, 3], "workspace": tmp_path / "runs"} | options
        return seta.run(pipeline, samples, perturbations, **options)

    return make


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    """`command(*words)` is `seta` in an empty folder: its exit status, and all that it printed."""
    folder = tmp_path / "cwd"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("SETA_WORKSPACE", str(tmp_path / "runs"))
    monkeypatch.delenv("SETA_CONFIG", raising=False)

    def call(*words):
        monkeypatch.setattr(sys, "argv", ["seta", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, "".join(capfd.readouterr())

    return call


@pytest.fixture
def marked_up(tmp_path):
    return marked_up_run(tmp_path / "runs"), MARKUP

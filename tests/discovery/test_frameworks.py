"""The recipes of `seta.discover`, each on an application with a planted weakness."""

import shutil
import sys
from pathlib import Path

import pytest

import seta
from seta.pipelines.loading import load_pipeline
from tests.discovery.chats import EACH, PRICES

HERE = Path(__file__).parent
pytestmark = pytest.mark.filterwarnings("ignore:These tools will really run")


@pytest.fixture
def recipe(monkeypatch, service):
    monkeypatch.setattr(sys, "path", [str(HERE / "apps"), *sys.path])
    monkeypatch.setenv("OMP_THREAD_LIMIT", "1")

    def load(name):
        file = HERE.parents[1] / "docs" / "examples" / "found" / f"with_{name}.py"
        assert len([line for line in file.read_text().splitlines() if line]) <= 5
        return load_pipeline(str(file))

    yield load
    for app in (HERE / "apps").glob("*.py"):
        sys.modules.pop(app.stem, None)


@pytest.mark.parametrize(
    ("name", "parts", "weak"),
    [
        ("create_agent", ["rules", "product", "topic"], "topic"),
        ("pydantic_ai", ["rules", "product", "topic"], "product"),
        ("llama_index", ["retriever", "rules"], "retriever"),
        ("dspy", ["look_up", "reply"], "look_up"),
        ("spacy", ["sentencizer", "entity_ruler"], "entity_ruler"),
    ],
)
def test_the_weak_part_comes_first(recipe, service, name, parts, weak):
    run = seta.run(recipe(name), severities=[5], prices=PRICES | {"catalogue": PRICES["rules"]})
    assert list(run.usage().index) == parts
    assert run.advice().components[0] == weak
    assert run.usage().cost.sum(skipna=False) == pytest.approx(EACH * len(service.requests))


def test_the_member_of_a_stack_that_leans_on_the_drifting_column_is_named(recipe):
    run = seta.run(recipe("scikit_learn"))
    assert list(run.usage().index) == ["pick", "tree", "linear", "final_estimator_"]
    assert run.advice().components == ("linear",)


def test_tesseract_is_blamed_for_the_totals_that_it_misreads(recipe):
    if not shutil.which("tesseract"):
        pytest.skip("Needs the program tesseract.")
    pipeline = recipe("tesseract")
    run, app = (
        seta.run(pipeline, perturbations=["glass_blur"], severities=[5]),
        sys.modules["my_tesseract"],
    )
    blurred = (seta.perturb(scan, "glass_blur", severity=5) for scan in app.SCANS)
    misread = [
        app.total(one) != app.total(scan) for one, scan in zip(blurred, app.SCANS, strict=True)
    ]
    assert run.failure_rate("output").value == sum(misread) / len(misread) > 0
    assert run.causes("output").share["tesseract"] == 1


def test_rapidocrs_weakened_recogniser_is_named(recipe, monkeypatch):
    pipeline = recipe("rapidocr")
    engine = sys.modules["my_ocr"].engine
    resize = engine.text_rec.resize_norm_img
    # Planted: the recogniser takes every pixel that is not pure white for ink.
    monkeypatch.setattr(
        engine.text_rec, "resize_norm_img", lambda crop, ratio: resize((crop == 255) * crop, ratio)
    )
    run = seta.run(pipeline, severities=[1])
    assert list(run.usage().index) == ["text_det", "text_cls", "text_rec"]
    assert run.advice().components == ("text_rec",)

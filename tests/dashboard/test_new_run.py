import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from streamlit.testing.v1 import AppTest

from seta.execution import launching
from seta.inspection.facts import Cost, Trial
from seta.store.settings import Settings
from seta.store.workspace import create
from seta_dash.hosting import actions
from seta_dash.settings import pipeline_names

PAGE = Path(__file__).resolve().parents[2] / "pages" / "new_run.py"


@pytest.fixture
def page(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).with_name("words.py"), tmp_path)
    (tmp_path / "seta.toml").write_text('pipelines = "words.py"\n[hosting]\nmode = "editor"')
    monkeypatch.chdir(tmp_path)
    return AppTest.from_file(PAGE, default_timeout=120)


def test_a_sample_without_its_extra_shows_the_install_command(page, monkeypatch):
    monkeypatch.setattr(pipeline_names, "find_spec", lambda module: None)
    page.run().selectbox[0].select("street").run()
    assert "transformers" in page.info[0].value
    assert page.code[0].value == pipeline_names.INSTALL_SAMPLES


def test_varying_a_run_starts_from_all_its_settings(page, tmp_path, monkeypatch):
    (tmp_path / "lines.txt").write_text("one a\ntwo b\nthree c\n")
    earlier = Settings(
        pipeline=str(tmp_path / "words.py"),
        data=str(tmp_path / "lines.txt"),
        data_within=(str(tmp_path),),
        perturbations=("change_case", "shout", "shout+keyboard_typos"),
        severities=(0.5, 2),
        seed=7,
        limit=2,
        repeats=2,
        replay=False,
        timeout=30,
        find_limits=0.1,
    )
    launched = []

    def launch(workspace, name, settings, *_):
        launched.append((name, settings))
        raise InterruptedError

    monkeypatch.setattr(launching, "launch", launch)
    page.query_params["like"] = create(tmp_path / ".seta", "earlier", earlier).stem
    page.run()
    assert not page.exception
    assert page.metric[0].value == "12"
    next(box for box in page.number_input if box.label == "Seed").set_value(8)
    next(button for button in page.button if button.label == "Launch").click().run()
    assert launched == [("earlier", replace(earlier, seed=8))]


def test_varying_a_run_keeps_its_twins_and_the_severities_of_its_links(page, tmp_path):
    (tmp_path / "lines.txt").write_text("one a\ntwo b\n")
    (tmp_path / "typed.txt").write_text("oen a\ntwo v\n")
    earlier = Settings(
        pipeline=str(tmp_path / "words.py"),
        data=str(tmp_path / "lines.txt"),
        recorded=(f"typed={tmp_path / 'typed.txt'}",),
        perturbations=("typed:1", "change_case:3", "typed:1+shout"),
        severities=(2, 5),
    )
    page.query_params["like"] = create(tmp_path / ".seta", "earlier", earlier).stem
    captions = [caption.value for caption in page.run().caption]
    assert not page.exception and not page.error
    assert "2 samples × 4 conditions" in captions
    assert any("2 of 2 samples have a twin" in caption for caption in captions)


def test_varying_a_run_keeps_its_moved_thresholds_and_counts_a_condition_once(
    page, tmp_path, monkeypatch
):
    (tmp_path / "lines.txt").write_text("one a\ntwo b\n")
    (tmp_path / "words.py").write_text(
        "import seta\npipeline = seta.Pipeline('echo', source='text')\n"
        "@pipeline.component(relations=[seta.relations.levenshtein(at_most=1, name='edits')])\n"
        "def echo(text):\n    return text\n"
    )
    earlier = Settings(
        pipeline=str(tmp_path / "words.py"),
        data=str(tmp_path / "lines.txt"),
        perturbations=("change_case", "change_case:2", "change_case:3"),
        severities=(2, 5),
        thresholds=(("echo", "edits", 3.0), ("gone", "edits", 2.0)),
    )
    launched = []

    def launch(workspace, name, settings, *_):
        launched.append(settings.thresholds)
        raise InterruptedError

    monkeypatch.setattr(launching, "launch", launch)
    page.query_params["like"] = create(tmp_path / ".seta", "earlier", earlier).stem
    assert page.run().metric[0].value == "6"
    next(button for button in page.button if button.label == "Launch").click().run()
    assert launched == [(("echo", "edits", 3.0),)]


def test_nothing_is_launched_on_more_data_than_was_shown(page, tmp_path):
    (tmp_path / "texts" / "a").mkdir(parents=True)
    for name in ("one", "two"):
        (tmp_path / "texts" / "a" / f"{name}.txt").write_text(name)
    earlier = Settings(pipeline=str(tmp_path / "words.py"), data=str(tmp_path / "texts"))
    page.query_params["like"] = create(tmp_path / ".seta", "earlier", earlier).stem
    assert page.run().metric[0].value == "4"
    (tmp_path / "texts" / "a" / "three.txt").write_text("three")
    next(button for button in page.button if button.label == "Launch").click().run()
    assert "the data has changed" in page.warning[0].value
    assert page.metric[0].value == "6"
    assert len(list(tmp_path.glob(".seta/*.seta"))) == 1


def test_calls_in_flight_do_not_shorten_the_estimate_of_local_models(page, monkeypatch):
    trial = Trial(0, Cost(2, 0), Cost(2, 0.5), Cost(0, 0), 1, 10)
    timed = SimpleNamespace(wait=lambda _: True, answer=lambda: trial, needs_the_network=False)
    inspect = actions.inspect
    monkeypatch.setattr(
        actions, "inspect", lambda what, *rest: timed if what == "trial" else inspect(what, *rest)
    )
    assert [one.value for one in page.run().metric] == ["80", "about 240", "about 40 s"]
    next(box for box in page.number_input if box.label == "Calls in flight").set_value(8).run()
    assert page.metric[2].value == "about 40 s"
    assert any("8 calls in flight cut it to 5 s at best" in one.value for one in page.caption)


def test_a_bare_function_runs_only_when_asked_and_is_launched_with_its_parts(page, monkeypatch):
    Path("app.py").write_text(
        "import subprocess\n\n"
        "def predict(text):\n"
        "    return subprocess.check_output(['tee', 'called'], input=text.encode())\n"
    )
    Path("seta.toml").write_text('pipelines = "app.py:predict"\n[hosting]\nmode = "editor"')
    Path("lines.txt").write_text("one a\ntwo b\n")
    launched = []

    def launch(workspace, name, settings, *_):
        launched.append(settings)
        raise InterruptedError

    def press(label):
        next(button for button in page.button if button.label == label).click().run()

    monkeypatch.setattr(launching, "launch", launch)
    page.run().text_input[0].set_value("lines.txt").run()
    assert not Path("called").exists()
    press("Find its models")
    assert "Found 1 part" in page.code[0].value
    press("Launch")
    assert [part[:2] for part in launched[0].parts] == [("tee", "program")]

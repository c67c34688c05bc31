import dataclasses
import re
import subprocess
import sys
from pathlib import Path

import pytest

from seta import SetaError
from seta_dash.settings.config import Config, Gate, Hosting, load_config

CLEAN = """\
pipelines = ["tests/café.py:street", "rail"]
workspace = "runs/new"
data_folders = ["data/test"]
device = "cpu"
workers = 2

[hosting]
mode = "viewer"
login = true
viewers = ["*@example.com"]
editors = ["ana@example.com"]

[gate]
failure = "output"
max_failure_rate = 0.2
max_set_aside = 0.07
baseline = "runs/base.seta"

[gate.conditions]
fog = 0.3
"snow:3" = 0.25

[gate.components]
"Layer1.0" = 0.1
"""
FORMS = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "no-break spaces": CLEAN.replace(" = ", "\xa0=\xa0"),
    "markdown fence": f"```toml\n{CLEAN}```",
    "crlf": CLEAN.replace("\n", "\r\n"),
    "key case": CLEAN.replace("workers", "WORKERS").replace("[hosting]", "[Hosting]"),
    "table case": CLEAN.replace("[gate]", "[Gate]"),
    "dashes": CLEAN.replace("_", "-"),
    "camel case": CLEAN.replace("data_folders", "dataFolders"),
    "value case": CLEAN.replace("ana@", "Ana@").replace('"viewer"', '"Viewer"'),
    "one string for a list": re.sub(r'\[("[^"]+")\]', r"\1", CLEAN),
    "singular": CLEAN.replace("pipelines", "pipeline"),
    "quoted values": CLEAN.replace("= 2", '= "2"').replace("true", '"yes"'),
    "percentages": CLEAN.replace("0.07", '"7 %"').replace("0.25", '"25,0%"'),
    "bare dotted name": CLEAN.replace('"Layer1.0"', "Layer1.0"),
    "backslashes that look like escapes": CLEAN.replace("/", "\\"),
    "doubled backslashes": CLEAN.replace("/", "\\\\"),
    "literal strings": CLEAN.replace("/", "\\").replace('"', "'"),
    "escaped accent": CLEAN.replace("é", "\\u00e9"),
    "quotes in comments": CLEAN.replace("\n", " # it's 5\" \\u1234\n"),
}


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    for name in ("CONFIG", "WORKSPACE", "PIPELINES", "VIEWER"):
        monkeypatch.delenv(f"SETA_{name}", raising=False)


@pytest.fixture
def load(tmp_path):
    def write_and_load(content):
        (tmp_path / "seta.toml").write_bytes(content.encode() if type(content) is str else content)
        return load_config(tmp_path)

    return write_and_load


def test_no_file_gives_frozen_defaults_for_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = load_config()
    assert config == Config(workspace=tmp_path / ".seta", data_folders=(tmp_path,))
    with pytest.raises(dataclasses.FrozenInstanceError):
        config.hosting.mode = "editor"


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_the_file_gives_the_same_settings(load, tmp_path, form):
    assert load(FORMS[form]) == Config(
        pipelines=(f"{tmp_path}/tests/café.py:street", "rail"),
        workspace=tmp_path / "runs/new",
        data_folders=(tmp_path / "data/test",),
        device="cpu",
        workers=2,
        hosting=Hosting("viewer", True, ("*@example.com",), ("ana@example.com",)),
        gate=Gate(
            failure="output",
            max_failure_rate=0.2,
            max_set_aside=0.07,
            baseline=f"{tmp_path}/runs/base.seta",
            conditions={"fog": 0.3, "snow:3": 0.25},
            components={"Layer1.0": 0.1},
        ),
        file=tmp_path / "seta.toml",
    )


@pytest.mark.parametrize(
    "content, line, cause",
    [
        ("# worker = 1\nworker = 2", 2, "Did you mean 'workers'"),
        ("\n[hostng]\nlogin = true", 2, "Did you mean 'hosting'"),
        ("[gate]\n\nmax_failure = 0.1", 3, "Did you mean 'max_failure_rate'"),
        ("[hosting]\nworkers = 2", 2, "belongs at the top"),
        ("login = true", 1, r"belongs under \[hosting\]"),
        ("[[gate]]", 1, "must be a table"),
        ("workers = 1\nWorkers = 2", 1, "set twice"),
        ("[gate]\nfailure = 'any'\n[Gate]\nfailure = 'output'", 1, "set twice"),
        ("workers = 0", 1, "greater than 0"),
        ("workers = true", 1, "whole number"),
        ("[hosting]\nmode = 'veiwer'", 2, "'auto', 'viewer' or 'editor'"),
        ("[hosting]\nlogin = 'maybe'", 2, "true or false"),
        ("[hosting]\neditors = 'a@b.c, d@e.f'", 2, "not one e-mail address"),
        ("[hosting]\neditors = '*'", 2, "not one e-mail address"),
        ("[gate]\nmax_failure_rate = 20", 2, '0.2 or "20%"'),
        ("[gate]\nmax_failure_rate = nan", 2, "rate from 0 to 1"),
        ("[gate]\nmax_failure_rate = true", 2, "rate from 0 to 1"),
        ("[gate]\nmax_failure_rate = 20%", 2, "in quotes"),
        ("[gate]\nmax_failure_rate = 0,2", 2, "with a point"),
        ("[gate.conditions]\nfog = 0.1\n[gate.components]\nfog = 7", 4, "rate"),
        ("[gate.conditions]\n'fog:6' = 0.1", 2, "severity above 0 and up to 5"),
        ("[gate.conditions]\nfog:3 = 0.1", 2, "colon in quotes"),
        ("device = “cpu”", 1, "curly quotes"),
        ("[hosting]\nlogin = True", 2, "lower case"),
        ('pipelines = "a.py, b.py"', 1, "as a list"),
        ('pipelines = [\n"a.py",', 2, "Invalid value"),
        (r'workspace = "C:\new"', 1, r"Windows path C:\\new"),
        (r'workspace = "runs\"', 1, "last backslash"),
        (r'workspace = "runs\u2024"', 1, "a folder or a character"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_remedy(load, content, line, cause):
    with pytest.raises(SetaError, match=rf"^\S+seta\.toml, line {line}: .*{cause}") as caught:
        load(content)
    assert "\n" not in str(caught.value)


def test_listing_people_turns_login_on_unless_it_is_turned_off(load):
    assert load("[hosting]\nviewers = 'a@b.c'").hosting.login
    assert not load("[hosting]\nviewers = 'a@b.c'\nlogin = false").hosting.login


def test_a_baseline_may_be_a_runs_id(load):
    assert load("[gate]\nbaseline = 'rail-0312'").gate.baseline == "rail-0312"


def test_a_file_that_notepad_misnamed_is_not_passed_over(tmp_path):
    (tmp_path / "seta.toml.txt").write_text(CLEAN)
    with pytest.raises(SetaError, match="Rename"):
        load_config(tmp_path)


def test_paths_count_from_the_folder_of_the_named_file(tmp_path, monkeypatch):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/other.toml").write_text("workspace = '../runs'")
    monkeypatch.setenv("SETA_CONFIG", "etc/other.toml")
    config = load_config(tmp_path)
    assert (config.workspace, config.data_folders) == (tmp_path / "runs", (tmp_path / "etc",))


def test_the_environment_overrides_the_file_and_adds_pipelines(load, tmp_path, monkeypatch):
    monkeypatch.setenv("SETA_WORKSPACE", "elsewhere")
    monkeypatch.setenv("SETA_PIPELINES", '["rail", "b.py:x"]')
    monkeypatch.setenv("SETA_VIEWER", "1")
    config = load("pipelines = 'rail'\nworkspace = 'w'\n[hosting]\nmode = 'editor'\nlogin = true")
    assert config.workspace == tmp_path / "elsewhere"
    assert config.pipelines == ("rail", f"{tmp_path}/b.py:x")
    assert config.hosting == Hosting(mode="viewer", login=True)


@pytest.mark.parametrize("name", ["SETA_CONFIG", "SETA_PIPELINES", "SETA_VIEWER"])
def test_a_bad_environment_variable_is_named(tmp_path, monkeypatch, name):
    monkeypatch.setenv(name, "nonsense")
    with pytest.raises(SetaError, match=name):
        load_config(tmp_path)


def test_the_manuals_example_is_valid(load):
    manual = (Path(__file__).parents[2] / "docs/reference/configuration.md").read_text(
        encoding="utf-8"
    )
    config = load(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1])
    assert config.gate.conditions == {"fog": 0.3, "snow:3": 0.25}


def test_importing_it_loads_no_slow_library():
    code = "import sys, seta_dash.settings.config; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "pandas", "scipy", "streamlit"} & set(loaded)

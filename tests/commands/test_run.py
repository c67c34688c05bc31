import re
import subprocess
import sys
from pathlib import Path

import pytest

import seta

CHAIN = """
print("noise at import")

@pipeline.component(relations=EQUAL)
def first(x):
    return round(x)

@pipeline.component(relations=EQUAL, name="[red]second")
def second(first):
    return first
"""
DOCS = Path(__file__).parents[2] / "docs"


def test_run_prints_json_alone_and_report_repeats_it(project):
    result = project.json("run", project.write(CHAIN), "-s", "4-5", "--limit", 15)
    assert result["pairs"] == 30
    assert 0 < result["failures"] == result["components"]["first"]["violations"]
    assert set(result["components"]["first"]) == {
        *("activations", "violations", "fc", "alpha", "alpha_low", "alpha_high", "low_confidence"),
        *("share", "share_low", "share_high", "fixed_alone", "stretch"),
    }
    assert project.json("report", result["path"]) == result
    report = project.seta("report", "latest")
    assert "[red]second" in report
    assert "Fix first first." in report.partition("Recommendation")[2]
    assert [path.name for path in (project.folder / ".seta").iterdir()] == [
        Path(result["path"]).name
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "rial"], "Did you mean 'rail'"),
        (["run", "missing.py"], "no pipeline file"),
        (["run", "numbers_pipeline.py", "-p", "drfit"], "Did you mean 'drift'"),
        (["run", "numbers_pipeline.py", "-s", "7"], "up to 5"),
        (["run", "numbers_pipeline.py", "--workers", "0"], "workers must be"),
        (["run", "numbers_pipeline.py", "--data", "nowhere"], "nowhere"),
        (["report", "nothing"], "no run 'nothing'"),
        (["report", "numbers_pipeline.py"], "is not a run"),
    ],
)
def test_bad_input_is_one_line_and_status_2(arguments, message, project):
    project.write(CHAIN.replace('print("noise at import")', ""))
    [line] = project.seta(*arguments, status=2).splitlines()
    assert message in line


def test_help_and_import_load_no_heavy_library():
    code = (
        "import sys, seta_dash.cli; light = {'numpy', 'pandas'} & set(sys.modules);"
        "from seta import *; print(light | {'torch', 'streamlit', 'plotly'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_init_writes_a_pipeline_that_runs_and_overwrites_nothing(project):
    project.seta("init")
    result = project.json("run", "pipeline.py")
    assert list(result["components"]) == ["detector", "colour", "tally"]
    assert result["advice"]["components"] == ["colour"]
    assert "exists already" in project.seta("init", status=2)


def test_the_code_of_the_guide_runs(tmp_path, monkeypatch, project):
    project.seta("init")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / "your-pipeline.md").read_text(), re.DOTALL)
    names = {"__name__": "__main__"}
    try:
        for block in blocks:
            exec(block, names)
    finally:
        sys.modules.pop("pipeline", None)
    assert len(blocks) >= 3
    assert names["run"].advice().components == ("find_topics",)
    assert names["graph_run"].advice().components == ("colour",)
    assert isinstance(names["own_run"], seta.Run)

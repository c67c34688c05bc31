import csv
import json
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import seta
from seta_dash.commands.tree import tree

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
JUDGE = EXAMPLES / "judge.toml"


def seta_tree(*arguments):
    app = typer.Typer()
    app.command()(tree)
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_an_exported_tree_gives_its_probability_and_cut_set_count(tmp_path):
    seta_tree(JUDGE, "--class", "vs", "--export", tmp_path / "judge.xml")
    result = json.loads(seta_tree(tmp_path / "judge.xml", "--json"))
    assert result == {"probability": pytest.approx(0.263238, abs=1e-6), "cut_sets": 11}


def test_overrides_and_unrolling_change_the_figures():
    options = ["--unroll", 2, "--set", "agent.slow=0.5", "--json"]
    late = json.loads(seta_tree(EXAMPLES / "calculator.toml", *options))["classes"]["L"]
    assert late["probability"] == pytest.approx(1 - 0.5 * 0.5 * 0.9)
    assert late["evidence"] == "2 override, 1 placeholder"


def test_the_report_says_that_placeholders_are_no_measurements():
    report = seta_tree(JUDGE, "--class", "VC")
    assert "first.bad_format · second.bad_format" in report
    assert "Placeholders are default probabilities" in report


def test_csv_holds_no_formula(tmp_path):
    text = JUDGE.read_text().replace('"first"', '"=1+1"').replace(".first]", '."=1+1"]')
    (tmp_path / "a.toml").write_text(text)
    seta_tree(tmp_path / "a.toml", "--export", tmp_path / "fmea.csv")
    rows = list(csv.reader((tmp_path / "fmea.csv").read_text("utf-8-sig").splitlines()))
    cells = {cell for row in rows for cell in row}
    assert "'=1+1.hallucination" in cells
    assert not any(cell.startswith("=") for cell in cells)


def test_a_run_is_reported_with_its_prediction(tmp_path):
    pipeline = seta.Pipeline("halves", source="x")
    pipeline.component(name="half", relations=[seta.relations.equal()])(lambda x: x // 2)

    def plus(sample, severity, rng):
        return sample + severity

    run = seta.run(
        pipeline, list(range(40)), perturbations=[plus], severities=[1], workspace=tmp_path
    )
    overall = json.loads(seta_tree(run.path, "--json"))["predictions"][0]
    assert (overall["predicted"], overall["observed"]) == (0.5, 0.5)
    assert "predicts that 50.0% of pairs fail" in seta_tree(run.path)
    assert "half.fails_VS" in seta_tree(run.path, "--table", "rates")
    assert "half.wrong_output" in seta_tree(run.path, "--roles", "--class", "VS")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.xml"], "Cannot read absent.xml"),
        (["absent.toml"], "Cannot read absent.toml"),
        ([JUDGE, "--set", "judge.empty"], "Write it as --set"),
        ([JUDGE, "--set", "judge.emtpy=0"], "Did you mean 'judge.empty'"),
        ([JUDGE, "--severity", 3], "--severity does not apply"),
        ([JUDGE, "--export", "a.xml"], "Choose with --class: O, VC, VS, L"),
        ([JUDGE, "--export", "a.pdf"], "End the name in"),
        ([JUDGE, "--export", JUDGE], "would overwrite"),
        ([JUDGE, "--table", "rates"], "needs a run"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(seta.SetaError, match=message):
        seta_tree(*arguments)

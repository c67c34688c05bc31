"""Trying a change from the dashboard without paying for the same calls again."""

import subprocess
import sys

from playwright.sync_api import expect

from seta.store.workspace import list_runs

FILE = """
import seta
from seta import relations

texts = [f"word number {n} stands right here in its long row" for n in range(20)]
pipeline = seta.Pipeline(
    "words", source="text", samples=texts, perturbations=["typos"], severities=[1, 3, 5]
)

@pipeline.component(relations=[relations.levenshtein(0)])
def reader(text):
    return text.upper()
"""


def test_moved_thresholds_a_rerun_and_a_variation_all_reuse(page, idle, serve, tmp_path):
    (tmp_path / "words.py").write_text(FILE)
    (tmp_path / "seta.toml").write_text('pipelines = ["words.py"]\n')
    subprocess.run([sys.executable, "-m", "seta_dash", "run", "words.py"], cwd=tmp_path, check=True)
    [first] = list_runs(tmp_path / ".seta")[0]
    url = serve(tmp_path / ".seta", cwd=tmp_path)

    def newest(count):
        cards = page.locator("[class*='st-key-run-words']")
        expect(cards).to_have_count(count)
        card = page.locator(f".st-key-run-{list_runs(tmp_path / '.seta')[0][0].path.stem}")
        expect(card).to_contain_text("finished")
        expect(card).to_contain_text("Reused")
        header = list_runs(tmp_path / ".seta")[0][0]
        assert header.calls < first.calls / 4
        idle(page)
        return card, header

    page.goto(f"{url}/what-if")
    idle(page)
    page.locator(".st-key-dials").get_by_role("slider").press("ArrowRight")
    button = page.get_by_role("button", name="Get shares and advice for these")
    expect(button).to_be_visible()
    idle(page)
    button.click()
    card, moved = newest(2)
    assert moved.graph.criteria[0][1].threshold > 0 and moved.failed < first.failed
    expect(card).to_contain_text("Moved from the pipeline's own thresholds")

    card.get_by_role("button", name="Rerun with reuse").click()
    card, again = newest(3)
    assert again.failed == moved.failed

    card.get_by_role("button", name="Vary").click()
    expect(page.get_by_role("checkbox", name="Reuse the calls of words")).to_be_checked()
    idle(page)
    page.get_by_role("button", name="Launch").click()
    assert newest(4)[1].failed == moved.failed

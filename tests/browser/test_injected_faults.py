"""From New run to a pair in which an injected fault stayed silent."""

import shutil
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.test_journey import click_mark

GUARDED = Path(__file__).parents[1] / "faults" / "guarded.py"


def test_from_new_run_to_a_silent_pair(page, idle, serve, tmp_path):
    shutil.copy(GUARDED, tmp_path)
    (tmp_path / "seta.toml").write_text('pipelines = ["guarded.py"]\n')
    page.goto(f"{serve(tmp_path / '.seta', cwd=tmp_path)}/new")

    idle(page)
    page.get_by_test_id("stMain").get_by_text("Faults", exact=True).click()
    expect(page.get_by_text("12 samples × 14 faults")).to_be_visible()
    idle(page)
    page.get_by_role("button", name="Launch").click()
    expect(page.get_by_text("of answers change with no sign").first).to_be_visible()
    page.get_by_role("button", name="See the result").click()
    expect(page.get_by_role("heading", name="Components by faults")).to_be_visible()
    idle(page)

    click_mark(page, idle, page.locator(".st-key-fault-grid .bars .point > path").first)
    assert "ending=silent" in page.url
    assert "fault=empty%40retrieve" in page.url
    expect(page.locator("a.card").first).to_contain_text("silent")
    page.locator("a.card").first.click()

    expect(page.locator('section.call[data-component="retrieve"]')).to_contain_text("injected")
    expect(page.locator('section.call[data-component="answer"]')).to_contain_text("a guess")
    expect(page.locator('section.call[data-component="answer"]')).not_to_contain_text("injected")
    idle(page)

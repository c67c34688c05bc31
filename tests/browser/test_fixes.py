"""From the advice to a tried fix, and on to the page for a manager."""

import subprocess
import sys

from playwright.sync_api import expect

FILE = """
import seta
from seta import relations

def shout(text, severity, rng):
    return text.upper()

orders = [f"order {n}: one {['tea', 'latte', 'mocha'][n % 3]}" for n in range(28)]
pipeline = seta.Pipeline(
    "orders", source="text", samples=orders, perturbations=[shout], severities=[1]
)

@pipeline.component(relations=[relations.equal()])
def matcher(text):
    return next((drink for drink in ("tea", "latte", "mocha") if drink in text), "nothing")

@pipeline.fix("matcher")
def any_case(text):
    return matcher(text.lower())

@pipeline.fix("matcher")
def always_tea(text):
    return "tea"
"""


def test_from_the_advice_to_a_tried_fix_to_the_manager_s_page(page, idle, serve, tmp_path):
    (tmp_path / "orders.py").write_text(FILE)
    (tmp_path / "seta.toml").write_text('pipelines = ["orders.py"]\n')
    subprocess.run(
        [sys.executable, "-m", "seta_dash", "run", "orders.py"], cwd=tmp_path, check=True
    )
    page.goto(f"{serve(tmp_path / '.seta', cwd=tmp_path)}/attribution")
    idle(page)
    advice = page.locator(".st-key-recommendation")
    expect(advice).to_contain_text("Fix matcher first")
    advice.get_by_role("link", name="Try fixes").click()
    start = page.get_by_role("button", name="Start the trials")
    expect(start).to_be_visible()
    idle(page)
    start.click()

    expect(page.locator(".st-key-fix-to-ship")).to_contain_text("Ship any_case", timeout=300_000)
    idle(page)
    expect(page.get_by_role("row", name="always_tea")).to_contain_text("harms clean")
    expect(page.locator(".st-key-fixes-chart")).to_contain_text("spelling")
    page.get_by_role("link", name="Compare it with the baseline").click()
    save = page.get_by_role("button", name="Download one page")
    expect(save).to_be_visible()
    idle(page)
    assert "samples=held-back" in page.url
    with page.expect_download() as saved:
        save.click()
    saved.value.save_as(tmp_path / "page.html")

    page.goto((tmp_path / "page.html").as_uri())
    expect(page.locator("body")).to_contain_text("orders with any_case")
    expect(page.locator("body")).to_contain_text("100%")

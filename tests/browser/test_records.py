"""An image-and-question pipeline, from its upload to a failing pair."""

import io
import shutil
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import expect

import seta
from seta.store.workspace import list_runs

LANTERN = Path(__file__).parents[1] / "dashboard" / "lantern.py"


def photo(name, left, right, size=64):
    pixels = np.full((size, size, 3), right, np.uint8)
    pixels[:, : size // 2] = left
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "PNG")
    return {"name": name, "mimeType": "image/png", "buffer": buffer.getvalue()}


def test_records_and_their_twins_go_from_upload_to_a_failing_pair(
    page, idle, choose, serve, tmp_path
):
    shutil.copy(LANTERN, tmp_path)
    (tmp_path / "seta.toml").write_text('pipelines = ["lantern.py"]\n')
    url = serve(tmp_path / ".seta", cwd=tmp_path)
    red, green, blue = (200, 60, 30), (30, 200, 60), (20, 30, 90)
    table = b"photo,question\na.png,left half?\nb.png,right half?\nc.png,right side?\n"
    files = [photo(name, red, green) for name in ("a.png", "b.png", "c.png")]

    page.goto(f"{url}/new")
    page.get_by_text("Upload files").click()
    page.locator("input[type=file]").set_input_files(
        [*files, {"name": "rows.csv", "mimeType": "text/csv", "buffer": table}]
    )
    expect(page.get_by_role("button", name="Add recorded twins")).to_be_visible()
    idle(page)
    for field, offered, unsuited in (("photo", "fog", "synonyms"), ("question", "synonyms", "fog")):
        pills = page.locator(f'[aria-label$=" of {field}"]')
        expect(pills.get_by_text(offered, exact=True)).to_have_count(1)
        expect(pills.get_by_text(unsuited, exact=True)).to_have_count(0)

    page.get_by_role("button", name="Add recorded twins").click()
    twins = page.locator(".st-key-recorded-0")
    twins.get_by_text("Upload files").click()
    twins.locator("input[type=file]").set_input_files(
        [photo("a.png", red, green, size=96), photo("b.png", red, blue)]
    )
    expect(page.get_by_text("say which it replaces")).to_be_visible()
    choose(page, "Replaces", "photo")
    expect(page.get_by_text("recorded@photo: 2 of 3 samples have a twin")).to_be_visible()
    idle(page)
    page.get_by_text("Recorded only").click()
    idle(page)
    page.get_by_role("textbox", name="Chains").fill("typos@question:5")
    page.keyboard.press("Enter")
    expect(page.get_by_text("3 samples × 2 conditions")).to_be_visible()
    idle(page)
    page.get_by_role("button", name="Launch").click()
    expect(page.get_by_text("finished")).to_be_visible()

    [header] = list_runs(tmp_path / ".seta")[0]
    pairs = seta.open_run(header.path).pairs().query("perturbation == 'recorded@photo'")
    assert list(pairs.status) == ["scored", "scored", "no twin"]
    assert list(pairs.failed[:2]) == [False, True]
    shutil.rmtree(tmp_path / ".seta" / "uploads")

    page.goto(f"{url}/triage?run={header.path.stem}&list=pairs")
    card = page.locator(f'.card[data-pair="{pairs.pair.iloc[1]}"]')
    expect(card.locator("img")).to_have_count(2)
    expect(card).not_to_contain_text("half?")
    card.click()
    expect(page.locator(".scene")).to_contain_text("Recorded: recorded@photo")
    expect(page.locator(".scene .unchanged")).to_contain_text("right half?")
    ranking = page.locator('.call[data-component="colours"] .ranking')
    expect(ranking).to_contain_text("↑ was 2")
    expect(ranking.locator("line")).to_have_count(3)
    expect(ranking.locator(".lost, .new")).to_have_count(0)
    idle(page)

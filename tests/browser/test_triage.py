"""Triage in a real browser."""

import io
import re
import zipfile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import seta
from seta import relations
from seta.analysis.triage.detail import load_remarks
from seta.store.header import read_header
from tests.dashboard.yard import ODD, photos, yard

# Wider than anything that st.image leaves alone.
WIDE = 1600
DECODED = """async (image) => {
    await image.decode();
    const { naturalWidth: width, naturalHeight: height } = image;
    const canvas = new OffscreenCanvas(width, height).getContext("2d");
    canvas.drawImage(image, 0, 0);
    const bytes = canvas.getImageData(0, 0, width, height).data;
    return [height, width, Array.from(bytes, (b) => b.toString(16).padStart(2, "0")).join("")];
}"""


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return tmp_path_factory.mktemp("triage")


@pytest.fixture(scope="module")
def run(workspace):
    # With no room for examples, every perturbed sample has to be made again.
    conditions = ["gaussian_noise", "contrast"], [1, 3, 5]
    return seta.run(yard(), photos(6), *conditions, workspace=workspace, example_megabytes=0)


@pytest.fixture(scope="module")
def visit(serve, workspace, idle):
    url = serve(workspace)

    def open_page(page, run, query=""):
        page.goto(f"{url}/triage?run={run.path.stem}&{query}")
        idle(page)

    return open_page


def button(page, name):
    return page.get_by_role("button", name=name).first


def test_the_screen_shows_the_pixels_that_the_model_got(page, visit, workspace):
    got, pipeline = [], seta.Pipeline("wide", source="image")

    @pipeline.component(relations=[relations.equal()])
    def total(image):
        got.append(image.copy())
        return int(image.sum())

    [sample] = photos(1, WIDE)
    run = seta.run(
        pipeline, [sample], ["gaussian_noise"], [1], workspace=workspace, example_megabytes=0
    )
    noisy = next(image for image in got if not np.array_equal(image, sample.value))
    visit(page, run, "pair=0")
    for alt, expected in (("Clean sample", sample.value), ("Perturbed sample", noisy)):
        height, width, digits = page.get_by_alt_text(alt).evaluate(DECODED)
        decoded = np.frombuffer(bytes.fromhex(digits), np.uint8).reshape(height, width, 4)
        assert np.array_equal(decoded[..., :3], expected)

    def on_screen():
        shot = page.locator(".viewport.perturbed").screenshot()
        return np.array(Image.open(io.BytesIO(shot)).convert("RGB"))

    # Shrunk to a third, the flat background is as noisy as it was; smoothing would halve that.
    assert on_screen()[3:-3, 100:-5].std() == pytest.approx(noisy[:, 300:].std(), rel=0.05)
    page.get_by_label("1:1").check()
    screen = on_screen()
    # The screenshot may start a pixel outside the picture.
    windows = [screen[8 + y : 40 + y, 8 + x : 400 + x] for y in (0, 1) for x in (0, 1)]
    assert any(np.array_equal(window, noisy[8:40, 8:400]) for window in windows)
    page.get_by_label("Difference").check()
    expect(page.get_by_alt_text("Difference")).to_be_visible()


def test_from_the_grid_to_a_failing_call_and_back(page, visit, idle, choose, run):
    pairs = run.pairs()
    visit(page, run, "list=pairs")
    expect(page.get_by_text(f"{pairs.failed.sum()} pairs of {len(pairs)}")).to_be_visible()
    expect(page.locator("a.card img[alt='Perturbed sample']")).to_have_count(12)
    expect(page.locator("a.card").first).to_contain_text(ODD)
    first = page.locator("a.card").first.get_attribute("data-pair")
    button(page, "Page 2").click()
    expect(page).to_have_url(re.compile("page=2"))
    expect(page.locator(f"a.card[data-pair='{first}']")).to_have_count(0)

    choose(page, "Relation", "a call raised")
    raised = run.calls().query("status == 'raised'").pair.nunique()
    expect(page.get_by_text(f"{raised} pairs of")).to_be_visible()
    idle(page)
    second = page.locator("a.card").nth(1).get_attribute("data-pair")
    page.locator("a.card").first.click()
    expect(page.get_by_text(f"1 of {raised} failed pairs")).to_be_visible()
    idle(page)
    button(page, "Next").click()
    expect(page).to_have_url(re.compile(f"relation=raised.*pair={second}$"))
    idle(page)
    page.locator(".mark[title$=raised]").first.click()
    expect(page).to_have_url(re.compile("call="))

    page.reload()
    expect(page.locator("section.call")).to_have_count(1)
    expect(page.locator("section.call .error")).to_have_text(f"ValueError: too grainy {ODD}")
    expect(page.locator(".tile img")).to_have_count(3)
    expect(page.locator(".seta b")).to_have_count(0)
    idle(page)
    button(page, "All pairs").click()
    idle(page)
    button(page, "a call raised").click()
    expect(page.get_by_text(f"{pairs.failed.sum()} pairs of")).to_be_visible()


def test_a_tagged_pair_is_kept_found_and_downloaded(page, visit, choose, run):
    visit(page, run, "pair=10002")
    page.get_by_role("button", name="Tag").click()
    page.get_by_role("textbox", name="Comment").fill(ODD)
    page.get_by_role("textbox", name="New tag").fill("look_again")
    button(page, "Save").click()
    expect(page.locator(".heading .comment")).to_have_text(ODD)
    assert load_remarks(read_header(run.path)) == {10002: (["look_again"], ODD)}

    visit(page, run, "list=pairs")
    choose(page, "Tag", "look_again")
    expect(page.get_by_role("radio", name="All", checked=True)).to_be_visible()
    with page.expect_download() as download:
        button(page, "Download").click()
    names = zipfile.ZipFile(download.value.path()).namelist()
    assert len(names) == 4 and "perturbed/10002-gaussian_noise-5.png" in names


def test_a_group_opens_its_pairs_and_is_tagged_as_a_whole(page, visit, idle, workspace):
    run = seta.run(yard(), photos(4), ["gaussian_noise"], [1, 5], workspace=workspace)
    top = run.failure_groups().iloc[0]
    visit(page, run)
    first = page.locator(".st-key-group-0")
    expect(first.get_by_role("heading")).to_have_text(top.title)
    expect(first.locator("a.card")).to_have_count(len(top.examples))
    first.get_by_role("link", name=re.compile(f"{top.pairs} pairs?$")).click()
    expect(page.get_by_text(f"{top.pairs} pairs of 8")).to_be_visible()
    idle(page)
    button(page, "Tag all").click()
    page.get_by_role("textbox", name="Tag for all").fill("dim, grainy")
    button(page, "Give it to").click()
    expect(page.locator("a.card", has_text="# dim, grainy")).to_have_count(int(top.pairs))
    page.keyboard.press("Escape")
    page.get_by_role("radio", name="Groups").click()
    expect(first.get_by_role("heading")).to_have_text(top.title)


@pytest.mark.parametrize("delay", [0, 150])
def test_a_double_click_on_a_card_opens_that_pair(page, visit, idle, run, delay):
    visit(page, run, "list=pairs")
    expect(page.locator("[data-pending]")).to_have_count(0)
    card = page.locator("a.card").nth(4)
    pair = card.get_attribute("data-pair")
    card.dblclick(delay=delay)
    expect(page.locator(".heading")).to_be_visible()
    idle(page)
    expect(page).to_have_url(re.compile(f"pair={pair}$"))


@pytest.mark.parametrize(("pair", "way_on"), [(20000, "click"), (30000, "keys")])
def test_what_is_typed_is_kept_on_the_way_to_the_next_pair(page, visit, idle, run, pair, way_on):
    visit(page, run, f"outcome=all&order=sample&pair={pair}")
    page.get_by_role("button", name="Tag").click()
    page.get_by_role("textbox", name="Comment").fill("half a thought")
    if way_on == "click":
        button(page, "Next").click()
    else:
        page.keyboard.press("Escape")
        idle(page)
        page.keyboard.press("ArrowRight")
    expect(page).to_have_url(re.compile(f"pair={pair + 1}$"))
    idle(page)
    remarks = load_remarks(read_header(run.path))
    assert remarks[pair] == ([], "half a thought") and pair + 1 not in remarks


def test_a_bad_link_says_why_and_offers_a_way_on(page, visit, run):
    visit(page, run, "component=shad&pair=999")
    expect(page.get_by_text("Did you mean 'shade'?")).to_be_visible()
    button(page, "Clear the filters").click()
    expect(page.locator("a.card")).to_have_count(12)
    visit(page, run, "pair=999")
    expect(page.get_by_text("This run has no pair 999.")).to_be_visible()
    expect(button(page, "All pairs")).to_be_enabled()

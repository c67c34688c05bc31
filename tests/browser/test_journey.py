"""From an empty workspace to the call that failed, by clicks alone."""

import re
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect

from seta import open_run
from seta.store.workspace import list_runs


def params(page):
    return dict(parse_qsl(urlsplit(page.url).query))


def open_view(page, idle, title):
    page.get_by_test_id("stSidebar").get_by_role("link", name=title).click()
    expect(page.get_by_role("heading", name=title, level=1)).to_be_visible()
    idle(page)


def bar_of(page, chart, component):
    def middle(element):
        box = element.bounding_box()
        return box["y"] + box["height"] / 2

    label = middle(page.locator(f".st-key-{chart} .ytick", has_text=component))
    bars = page.locator(f".st-key-{chart} .bars .point > path:visible").all()
    return min(bars, key=lambda bar: abs(middle(bar) - label))


def click_mark(page, idle, mark):
    """Plotly lays a sheet over its marks, and takes a click for the mark under the pointer."""
    mark.evaluate("mark => mark.scrollIntoView({block: 'center'})")
    box = mark.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
    expect(page.locator(".hoverlayer .hovertext").first).to_be_visible()
    page.mouse.down()
    page.mouse.up()
    expect(page.get_by_role("heading", name="Triage", level=1)).to_be_visible()
    idle(page)


def pictures_of_the_call(page):
    call = page.locator("[data-component=speed_sign]", has_text="breaks a relation").first
    pictures = call.locator("img:visible")
    expect(pictures.nth(1)).to_be_visible()
    return pictures.evaluate_all("all => all.map(image => [image.naturalWidth, image.src])")


def test_a_newcomer_gets_from_one_button_to_a_failing_call(serve, page, idle, choose, tmp_path):
    page.goto(serve(tmp_path))
    page.get_by_role("button", name="Run the rail example").click()
    progress = page.get_by_text(re.compile(r"\d+ of 900 pairs"))
    expect(progress).to_be_visible()

    page.reload()
    expect(progress).to_be_visible()
    [header] = list_runs(tmp_path)[0]
    assert header.status == "running"

    expect(page.get_by_role("heading", name="Attribution")).to_be_visible(timeout=400_000)
    idle(page)
    run = open_run(header.path)
    scores, pairs = run.attribution(), run.pairs()
    expect(page.get_by_text("Fix detector first.")).to_be_visible()
    assert pairs.failed.sum() >= 100
    bars = page.locator(".st-key-alpha .bars .point > path")
    expect(bars).to_have_count(len(scores))

    click_mark(page, idle, bar_of(page, "alpha", "detector"))
    assert params(page) == {"run": header.path.stem, "failure": "any", "component": "detector"}
    expect(page.get_by_text(f"{scores.violations['detector']} pairs of 900")).to_be_visible()

    page.go_back()
    expect(page.get_by_role("heading", name="Attribution")).to_be_visible()
    idle(page)
    assert params(page) == {"run": header.path.stem, "failure": "any"}
    page.go_forward()
    expect(page.get_by_role("heading", name="Triage")).to_be_visible()
    idle(page)

    open_view(page, idle, "Severity")
    assert params(page)["component"] == "detector"
    click_mark(page, idle, page.locator(".st-key-system-curves .scatterlayer .point").last)
    asked = params(page)
    assert "component" not in asked
    there = (pairs.perturbation == asked["perturbation"]) & (
        pairs.severity == int(asked["severity"])
    )
    expect(
        page.get_by_text(re.compile(rf"^{pairs.failed[there].sum()} pairs? of 900"))
    ).to_be_visible()

    open_view(page, idle, "Routing")
    expect(page.get_by_text("The commonest divergences")).to_be_visible()
    page.locator("a[data-pair]:has(img)").first.click()
    expect(page.locator(".scene img:visible").nth(1)).to_be_visible()
    assert {"flow", "pair"} <= set(params(page))

    open_view(page, idle, "Attribution")
    click_mark(page, idle, bar_of(page, "alpha", "speed_sign"))
    choose(page, "Origin", "own error")
    expect(page).to_have_url(re.compile("origin=own"))
    idle(page)
    page.locator("a[data-pair]:has(img)").first.click()
    page.locator("button[data-node=speed_sign]").click()
    expect(page).to_have_url(re.compile("node=speed_sign"))
    idle(page)
    clean, perturbed = pictures_of_the_call(page)[:2]
    assert clean[0] == perturbed[0] > 0
    assert clean[1] != perturbed[1]

    link = params(page)
    page.reload()
    idle(page)
    assert pictures_of_the_call(page)[:2] == [clean, perturbed]
    assert params(page) == link

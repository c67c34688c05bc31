"""A real click on each kind of number opens Triage on just the pairs behind it."""

import re
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from seta.analysis.phrasing import percent
from tests.dashboard import depot


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return depot.run(tmp_path_factory.mktemp("depot"), count=20)


@pytest.fixture(scope="module")
def url(serve, run):
    base = serve(run.path.parent)
    return lambda page: f"{base}/{page}?run={run.path.stem}"


def point_at(page, target):
    """Plotly lays a transparent sheet over its marks, so the mouse goes by position."""
    target.evaluate("mark => mark.scrollIntoView({block: 'center'})")
    box = target.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)


def expect_triage(page, idle, pairs, back_to):
    expect(page.get_by_text(re.compile(rf"^{pairs} pairs? of 120$"))).to_be_visible()
    idle(page)
    page.get_by_test_id("stSidebar").get_by_role("link", name=back_to).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(back_to)
    idle(page)


@pytest.mark.parametrize(
    ("title", "marks"),
    [
        (
            "Attribution",
            [
                ("alpha", ".bars .point", 1, "component="),
                ("graph", ".bars .point", 1, "blamed=finder"),
                ("graph", ".scatterlayer .trace:last-child .point", 0, "edge=finder"),
                ("heat", ".bars .point", 7, "perturbation=smudge"),
            ],
        ),
        ("Severity", [("system-curves", ".scatterlayer .point", 2, "severity=5")]),
        ("Routing", [("flows-0", ".scatterlayer .point", 3, "flow=")]),
    ],
)
def test_a_click_on_a_chart_opens_as_many_pairs_as_its_hover_names(page, idle, url, title, marks):
    page.goto(url(title.lower()))
    idle(page)
    for key, selector, position, query in marks:
        if key == "heat":
            page.get_by_role("tab", name="Perturbations").click()
            page.wait_for_url(re.compile("evidence=heat"))
            idle(page)
        point_at(page, page.locator(f".st-key-{key} {selector}").nth(position))
        hover = page.locator(f".st-key-{key} .hovertext").text_content()
        pairs = re.search(r"Click for (\d+) pair", hover)[1]
        assert 0 < int(pairs) < 120
        page.mouse.down()
        page.mouse.up()
        page.wait_for_url(re.compile(f"/triage.*{query}"))
        expect_triage(page, idle, pairs, title)


def test_headline_rates_and_table_cells_open_their_pairs(page, idle, url, run):
    page.goto(url("attribution") + "&evidence=scores")
    idle(page)
    expect(page.locator(".st-key-alpha .ytick").nth(1)).to_have_text(depot.SCALE)
    page.locator(".st-key-scores tbody tr").nth(2).get_by_role("button").nth(1).click()
    expect_triage(page, idle, run.attribution().activations[depot.READER], "Attribution")
    changed = run.pairs().output_failed.sum()
    page.get_by_role("link", name=f"{changed} pairs").first.click()
    expect_triage(page, idle, changed, "Attribution")


def test_what_if_follows_a_tick_and_a_threshold_and_its_link_keeps_both(page, idle, url, run):
    page.goto(url("what-if"))
    idle(page)
    hardened, rescored = (
        f".st-key-{key} [data-testid=stMetricValue]" for key in ("what-if-rate", "rescored-rate")
    )
    page.locator(".st-key-harden").get_by_text(depot.SCALE).click()
    rate = percent(run.failure_rate(hardened=[depot.SCALE]).value)
    expect(page.locator(hardened)).to_have_text(rate)
    idle(page)
    page.get_by_role("slider").first.press("End")
    expect(page.get_by_text("belong to the original thresholds")).to_be_visible()
    idle(page)
    moved = page.locator(rescored).inner_text()
    assert moved != percent(run.failure_rate().value) != rate
    page.reload()
    expect(page.locator(hardened)).to_have_text(rate)
    expect(page.locator(rescored)).to_have_text(moved)


def test_a_table_sorts_by_number_and_tab_stays_on_the_page(page, idle, url, run):
    page.goto(url("attribution") + "&evidence=scores")
    table = page.locator(".st-key-scores table")
    table.get_by_role("button", name="Activations").click()
    counts = sorted(run.attribution().activations)
    assert sorted(counts, key=str) != counts
    expect(table.locator("td:nth-child(2)")).to_have_text([f"{count:,}" for count in counts])
    for _ in range(12):
        page.keyboard.press("Tab")
    idle(page)
    expect(table.locator("tbody button:focus")).to_have_count(1)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Triage")).to_be_visible()


def test_charts_follow_the_theme_and_keep_their_titles_apart_on_a_phone(new_page, idle, url):
    page = new_page(viewport={"width": 390, "height": 800}, color_scheme="light")
    page.goto(url("severity"))
    titles = page.locator(".st-key-component-curves .annotation-text")
    expect(titles.first).to_have_css("fill", "rgb(27, 36, 48)")
    idle(page)
    boxes = [title.bounding_box() for title in titles.all()]
    assert len(boxes) == 5
    assert all(left["x"] + left["width"] < right["x"] for left, right in pairwise(boxes))
    page.emulate_media(color_scheme="dark")
    expect(titles.first).to_have_css("fill", "rgb(231, 235, 240)")

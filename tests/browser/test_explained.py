import re

from playwright.sync_api import expect

import seta


def test_an_effect_is_one_click_from_its_samples(page, idle, serve, tmp_path):
    def version(read, spell):
        pipeline = seta.Pipeline("words", source="text")
        pipeline.component(read, name="read")
        pipeline.component(spell, name="spell", correct=lambda output, label: output == label)
        return pipeline

    old = version(lambda text: int(text[5:]), lambda read: abs(read))
    new = version(lambda text: min(int(text[5:]), 29), lambda read: read)
    samples = [seta.Sample(f"word {n}", label=n) for n in range(40)]
    seta.explain_change(old, new, samples, workspace=tmp_path)
    page.goto(f"{serve(tmp_path)}/compare")
    expect(page.get_by_text("What made it worse: read by −25.0 points")).to_be_visible()
    idle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download one page").click()
    assert "The new version is worse." in download.value.path().read_text(encoding="utf-8")
    bar = page.locator(".js-plotly-plot .bars .point").first
    bar.scroll_into_view_if_needed()
    box = bar.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, delay=100)
    expect(page.locator("a.card")).to_have_count(10)
    expect(page.get_by_text("worse for the change: read").first).to_be_visible()
    idle(page)
    page.locator("a.card").first.click()
    page.get_by_role("link", name="In the old version").click()
    expect(page).to_have_url(re.compile(r"run=words-old.*pair=300000"))

"""An engineer's way through the fault-tree page."""

import re

import pytest
from playwright.sync_api import expect

from seta import faulttree as ft
from tests.dashboard import depot


def test_fold_edit_download_and_follow_an_event_to_its_pairs(serve, page, idle, tmp_path):
    run = depot.run(tmp_path / "runs", count=20)
    calibration = ft.calibrate(run, failure="output")
    page.goto(f"{serve(run.path.parent)}/fault-tree?failure=output")
    tree = page.get_by_label("Fault tree", exact=True)
    top = tree.locator(".ft-top .ft-figure")
    expect(top).to_have_text(f"{ft.solve(calibration.tree()).probability:.3g}")
    idle(page)

    name = f"finder->{depot.READER}.passes"
    reader = tree.locator(".ft-box", has_text=depot.READER).first
    event = tree.locator(".ft-event", has_text=name)
    expect(event).to_have_count(1)
    reader.click()
    expect(event).to_have_count(0)
    expect(reader).to_have_attribute("aria-expanded", "false")
    idle(page)
    reader.click()
    expect(event).to_have_count(1)
    idle(page)

    event.click()
    field = page.get_by_role("spinbutton", name="Probability")
    field.fill("0.05")
    field.press("Enter")
    edited = ft.solve(calibration.tree().override({name: 0.05})).probability
    expect(top).to_have_text(f"{edited:.3g}")
    expect(event).to_contain_text("override")
    idle(page)

    with page.expect_download() as download:
        page.get_by_role("button", name="Open-PSA XML").click()
    assert ft.solve(ft.read_openpsa(download.value.path())).probability == pytest.approx(edited)

    pairs = calibration.examples(name).pairs
    page.get_by_role("link", name=f"See its {pairs} pairs").click()
    expect(page.get_by_role("heading", name="Triage")).to_be_visible()
    idle(page)
    expect(page.get_by_test_id("stMain")).to_contain_text(
        re.compile(rf"(?<!\d){pairs} pairs"), use_inner_text=True
    )

    def come_back():
        page.get_by_test_id("stSidebar").get_by_role("link", name="Fault tree").click()
        expect(page.get_by_role("heading", name="Fault tree")).to_be_visible()

    come_back()
    expect(top).to_have_text(f"{edited:.3g}")
    expect(field).to_have_value("0.05")
    idle(page)

    page.get_by_text("From a file").click()
    xml = ft.to_openpsa(calibration.tree().override({name: 0.9}))
    file = {"name": "mine.xml", "mimeType": "text/xml", "buffer": xml.encode()}
    page.locator("input[type=file]").set_input_files(file)
    uploaded = f"{ft.solve(calibration.tree().override({name: 0.9})).probability:.3g}"
    expect(top).to_have_text(uploaded)
    idle(page)
    page.get_by_test_id("stSidebar").get_by_role("link", name="Triage").click()
    expect(page.get_by_role("heading", name="Triage")).to_be_visible()
    come_back()
    expect(top).to_have_text(uploaded)
    idle(page)
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_text("Open a file to see its fault trees")).to_be_visible()

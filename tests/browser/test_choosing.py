"""Weights and several candidates, both of which live in the address."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

import seta


def noise(sample, severity, rng):
    return sample[0], "noise"


def fog(sample, severity, rng):
    return sample[0], "fog"


def make(workspace, name, detector_breaks, reader_breaks):
    pipeline, equal = seta.Pipeline("two", source="x"), [seta.relations.equal()]

    @pipeline.component(relations=equal)
    def detector(x):
        return x[1] == "noise" and x[0] < detector_breaks

    @pipeline.component(relations=equal)
    def reader(x):
        return x[1] == "fog" and x[0] < reader_breaks

    @pipeline.component(relations=equal, correct=bool.__eq__)
    def answer(detector, reader):
        return detector or reader

    samples = [seta.Sample((n, "clean"), label=False) for n in range(100)]
    return seta.run(pipeline, samples, [noise, fog], [1], workspace=workspace, name=name).path.stem


@pytest.fixture(scope="module")
def served(tmp_path_factory, serve):
    workspace = tmp_path_factory.mktemp("choosing")
    runs = ("before", 60, 20), ("new detector", 10, 20), ("new <b>reader", 60, 2)
    return [make(workspace, *run) for run in runs], serve(workspace)


def address(page):
    return {name: value for name, [value] in parse_qs(urlsplit(page.url).query).items()}


def test_a_weight_changes_the_advice_and_follows_to_other_pages(page, served, idle):
    (before, *_), url = served
    page.goto(f"{url}/attribution?run={before}")
    page.get_by_text("Details", exact=True).click()
    expect(page.get_by_text("Under fog, reader leads instead")).to_be_visible()
    page.get_by_role("button", name="Weights").click()
    page.get_by_role("spinbutton", name="fog").fill("0.9")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Fix reader first.")).to_be_visible()
    idle(page)
    assert address(page)["weights"] == "fog=0.9"
    page.keyboard.press("Escape")
    page.get_by_test_id("stSidebar").get_by_role("link", name="Triage").click()
    expect(page.get_by_role("heading", name="Triage")).to_be_visible()
    expect(page.get_by_text("Left out, having no weight: noise.")).to_be_visible()


def test_several_candidates_stand_side_by_side(page, served, idle, choose):
    (before, detector, reader), url = served
    page.goto(f"{url}/compare?run={detector}&against={before}&weights=fog%3D9,noise%3D1")
    expect(page.get_by_text("Better: changed answers went from 24% to 19%")).to_be_visible()
    choose(page, "Other candidates", "new <b>reader")
    expect(page.get_by_text("from 24% to 7.8%")).to_be_visible()
    idle(page)
    assert address(page)["also"] == reader
    legend = page.locator(".st-key-candidates .legendtext")
    expect(legend).to_have_text(["before", "new detector", "new <b>reader"])


def test_the_baseline_and_the_candidates_outlast_a_choice_of_run(page, served, idle, choose):
    (before, detector, reader), url = served
    page.goto(f"{url}/compare?run={detector}&against={before}&also={reader}")
    expect(page.get_by_text("new detector against before")).to_be_visible()
    choose(page, "Run", "new <b>reader")
    expect(page).to_have_url(re.compile(f"run={reader}"))
    idle(page)
    assert (address(page)["against"], address(page)["also"]) == (before, detector)
    page.get_by_role("link", name="Its details").last.click()
    expect(page.get_by_role("heading", name="By perturbation")).to_be_visible()
    assert (address(page)["run"], address(page)["against"]) == (detector, before)
    choose(page, "Judge by", "Any component")
    expect(page.get_by_text("Better: the failure rate went from")).to_be_visible()

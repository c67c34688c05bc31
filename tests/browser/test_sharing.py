import re
from urllib.parse import parse_qs, urlsplit

import pypdfium2
import pytest
from playwright.sync_api import expect

import seta
from seta.analysis import held_back_rows, results_of
from seta.store.workspace import list_runs
from seta_dash.reports.html import run_html
from tests.sharing.marked_up import MARKUP, marked_up_run


def open_offline(new_page, run, file):
    """The page, and every request or error that it makes beyond loading its own file."""
    file.write_text(run_html(results_of(run), "any"), encoding="utf-8")
    page, trouble = new_page(offline=True), []
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or trouble.append(r.url))
    page.on("console", lambda m: m.type == "error" and trouble.append(m.text))
    page.on("pageerror", lambda error: trouble.append(str(error)))
    page.goto(file.as_uri())
    expect(page.locator("[data-figure]:has(.main-svg)")).to_have_count(7)
    return page, trouble


def test_the_report_works_with_no_network_and_prints(new_page, rail_workspace, tmp_path):
    run = seta.open_run(next(rail_workspace.glob("*.seta")))
    page, trouble = open_offline(new_page, run, tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 10_000_000
    expect(page.locator(".advice h2")).to_have_text(run.advice().headline)
    widths = page.locator(".large img").evaluate_all("all => all.map(one => one.naturalWidth)")
    assert widths == [384] * 16
    page.locator("#alpha g.point").first.hover(force=True)
    expect(page.locator("#alpha .hovertext")).to_contain_text(
        f"{run.attribution().alpha.iloc[0]:.2f}"
    )
    printed = pypdfium2.PdfDocument(page.pdf(format="A4"))
    text = " ".join(w for sheet in printed for w in sheet.get_textpage().get_text_range().split())
    assert run.advice().headline in text and "seta run rail" in text and len(printed) <= 8
    assert trouble == []


@pytest.mark.parametrize("replay", [True, False])
def test_a_wide_fault_tree_keeps_within_the_report(page, tmp_path, replay):
    def noisy(sample, severity, rng):
        return int(rng.integers(1, 2**30))

    pipeline, before = seta.Pipeline("long", source="x"), "x"
    for number in range(6):
        name = f"a_component_with_a_rather_long_name_{number}"
        reads = ", ".join(dict.fromkeys(["x", before]))
        passed_on = f"{before} and x % {number + 8} > 0" if number else "False"
        # A component names what it reads by its parameters.
        step = eval(f"lambda {reads}: bool({passed_on} or x % {11 + 2 * number} == 1)")
        pipeline.component(step, name=name, relations=[seta.relations.equal()])
        before = name
    run = seta.run(pipeline, range(-1, -100, -1), [noisy], [1], workspace=tmp_path, replay=replay)
    (tmp_path / "report.html").write_text(run_html(results_of(run), "output"), encoding="utf-8")
    page.goto((tmp_path / "report.html").as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    expect(page.locator(".ft-tree .ft-event", has_text="name_0").first).to_be_visible()
    hidden = "all => all.map(one => one.scrollWidth - one.clientWidth)"
    assert set(page.locator(".ft-scroll").evaluate_all(hidden)) == {0}


def test_markup_stays_text_in_the_reports_charts(new_page, tmp_path):
    page, trouble = open_offline(new_page, marked_up_run(tmp_path), tmp_path / "report.html")
    expect(page.locator("h1")).to_have_text(f"run {MARKUP}")
    expect(page.locator("#alpha .ytick")).to_contain_text("component </script><marquee>_x_ $a$")
    assert page.locator("marquee, a").count() == 0 and trouble == []


@pytest.fixture(scope="module")
def fixed(tmp_path_factory, serve):
    """A dashboard on two runs. The later one fixes 12 pairs and breaks 2."""
    workspace = tmp_path_factory.mktemp("fixed")

    def make(name, fragile):
        pipeline = seta.Pipeline("words", source="text")

        @pipeline.component(relations=[seta.relations.equal()])
        def reader(text):
            return text.isupper() and int(text[5:]) in fragile

        words = [seta.Sample(f"word {n}", meta={"site": "ab"[n < 14]}) for n in range(40)]
        shout = [lambda sample, severity, rng: sample.upper()]
        return seta.run(pipeline, words, shout, [1], workspace=workspace, name=name)

    runs = make("before <b>", range(14)), make("after", [0, 1, 38, 39])
    return serve(workspace), *(run.path for run in runs)


def test_changed_pairs_are_one_click_from_triage(page, idle, fixed):
    url, before, after = fixed
    page.goto(f"{url}/compare?run={after.stem}")
    expect(page.get_by_text("12 pairs fixed, 2 newly broken")).to_be_visible()
    idle(page)
    assert parse_qs(urlsplit(page.url).query)["against"] == [before.stem]
    page.get_by_role("link", name="See them in Triage").last.click()
    expect(page.locator("a.card")).to_have_count(2)
    expect(page.locator("a.card").first).to_have_attribute("data-pair", re.compile("3[89]0000"))


def test_a_slice_is_one_click_from_its_examples(page, idle, fixed):
    url, before, _ = fixed
    page.goto(f"{url}/attribution?run={before.stem}")
    idle(page)
    page.locator(".st-key-slices tbody button").first.click()
    expect(page).to_have_url(re.compile(r"/triage\?.*slice="))
    expect(page.get_by_text("site is b").first).to_be_visible()
    expect(page.get_by_text(re.compile(r"\b14 (failed )?pairs")).first).to_be_visible()


def test_a_run_is_downloaded_and_imported_again(page, idle, fixed, tmp_path):
    url, before, _ = fixed
    page.goto(f"{url}/share?run={before.stem}")
    idle(page)
    for label, name in (("Data set", "a.zip"), ("HTML report", "a.html"), ("Run file", "a.seta")):
        with page.expect_download() as download:
            page.get_by_role("button", name=label).click()
        download.value.save_as(tmp_path / name)
    results = results_of(before)
    for_training = results.table.failed("any") & ~held_back_rows(results)
    assert 0 < len(seta.load_samples(tmp_path / "a.zip")) == for_training.sum() < 14
    assert "Fix reader first." in (tmp_path / "a.html").read_text()
    page.get_by_role("button", name="Import a run").click()
    page.locator("input[type=file]").set_input_files(tmp_path / "a.seta")
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page).to_have_url(re.compile("/attribution"))
    [imported] = [one for one in list_runs(before.parent)[0] if one.meta.get("sealed")]
    assert imported.path.stem in page.url and imported.failed == 14

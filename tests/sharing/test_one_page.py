"""`seta compare --html`."""

import re
from pathlib import Path

from seta.handover import export_run


def page_of(command, *runs):
    status, said = command("compare", *runs, "--html", "page.html")
    assert status == 0, said
    return Path("page.html").read_text(encoding="utf-8").partition("<body>")[2]


def test_it_gives_the_change_its_cost_and_examples_before_any_jargon(numbers, command):
    before = numbers(fog_breaks=range(20), name="<i>old</i>")
    after = numbers(fog_breaks=[0], snow_breaks=[39], samples=range(39, -1, -1), name="new")
    page = page_of(command, before.path, after.path)
    top, _, rest = page.partition("<details>")
    assert "The new version is better." in top and "25% → 2.5%" in top
    assert "Usual time for an answer" in top and "Of 160 tests; 38 now pass" in top
    assert not re.search("α|FC|out of spec", top) and "α" in rest
    assert "<i>old" not in page and "<script" not in page
    repaired, broken = re.findall(r'<section id="\w+">.*?</section>', top, re.S)
    assert (repaired.count("<article"), broken.count("<article")) == (3, 1)
    answers = re.findall(r"<b>(\w+): </b>(\d+)", broken)
    assert answers == [("Before", "78"), ("Before", "78"), ("After", "78"), ("After", "80")]


def test_it_shows_no_figure_or_sample_that_it_should_not(numbers, command, tmp_path):
    before, after = numbers(fog_breaks=range(20)), numbers()
    stripped = export_run(before, tmp_path / "stripped.seta", strip=True)
    assert "<article" not in (page := page_of(command, stripped, after.path)) and "25% → 0%" in page
    page = page_of(command, before.path, (other := numbers(samples=range(100, 110))).path)
    assert "cannot be compared" in page and "no sample in common" in page and "→" not in page
    for words in ([other.path, "--html", "x.html"], ["--html", before.path]):
        assert command("compare", before.path, after.path, *words)[0] == 2

"""`seta fix`, and `seta run --fix`."""

BEFORE = """
pipeline.samples = list(range(28))

@pipeline.component(relations=EQUAL)
def matcher(x):
    return round(x)
"""
FIXES = """
@pipeline.fix("matcher")
def floored(x):
    return int(x)

@pipeline.fix("matcher")
def blind(x):
    return 0
"""


def test_fixes_that_are_added_after_a_run_are_tried_against_it_and_reach_workers(project):
    project.seta("run", project.write(BEFORE), "--name", "before")
    file = project.write(BEFORE + FIXES)
    printed = project.seta("fix", "before", "--plot", "fixes.html")
    assert "Ship floored" in printed
    assert "harms clean" in printed
    assert "floored" in (project.folder / "fixes.html").read_text(encoding="utf-8")
    assert len(list(project.folder.glob(".seta/*.seta"))) == 3
    assert "Nothing failed" in project.seta("run", file, "--fix", "floored")
    assert "Did you mean 'floored'" in project.seta("fix", file, "--fix", "flored", status=2)

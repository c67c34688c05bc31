"""What each release offered to programs and links is still there."""

import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from seta.analysis import Selection
from tests.released import surface

POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
# Deliberate breaks, as `breaks` words them. Each has its upgrade step in CHANGELOG.md.
CHANGED = {"seta.relations.same_meaning has changed the default of model"}
LINK = {
    "outcome": "all",
    "component": "a",
    "called": "b",
    "wrong": "clean",
    "relation": "missing",
    "origin": "own",
    "failure_class": "VC",
    "perturbation": "fog,snow",
    "severity": "3,5",
    "label": "cat",
    "sample": "7",
    "tag": "odd",
    "blamed": "a",
    "hardened": "a,b",
    "effect": "repaired",
    "cut_set": "a,b",
    "event": "a.O",
    "edge": "a,b",
    "passed_on": "true",
    "flow": '["a",["b"],[]]',
    "slice": "brightness:0",
    "baseline": "earlier",
    "change": "fixed",
}


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.json")), ids=lambda path: path.stem)
def released(request):
    return json.loads(request.param.read_text())


def broken_calls(before, now):
    """How a call that fitted the parameters `before` could fail, or mean something else, `now`."""
    known = {name: (place, kind, default) for place, (name, kind, default) in enumerate(now)}
    for place, (name, kind, default) in enumerate(before):
        if name not in known:
            yield f"has lost {name}"
            continue
        new_place, new_kind, new_default = known.pop(name)
        if new_kind not in (kind, "POSITIONAL_OR_KEYWORD") or (
            kind in POSITIONAL and new_place != place
        ):
            yield f"has moved {name}"
        # None stands for a default that is worked out.
        if default is not None and new_default not in (default, "None"):
            yield f"has changed the default of {name}"
    for name, (_, kind, default) in known.items():
        if default is None and not kind.startswith("VAR"):
            yield f"now needs {name}"


def breaks(path, before, now, classes, seen=()):
    """Classes are told by what gives them, as their names and modules are free to change."""
    if before[0] is not None:
        yield from (f"{path} {how}" for how in broken_calls(before[0], now[0] or []))
    for name in set(before[1]) - set(seen):
        losses = [list(lost_members(path, name, one, classes, seen)) for one in now[1]]
        yield from min(losses, key=len, default=[f"{path} no longer gives a {name}"])


def lost_members(path, name, owner, classes, seen):
    members = surface.members(owner)
    for member, before in classes[name].items():
        if member in members:
            yield from breaks(f"{path}.{member}", before, members[member], classes, (*seen, name))
        else:
            yield f"{path}.{member} is gone"


def lost(before, now):
    gone = {key: set(names) - set(now.get(key, ())) for key, names in before.items()}
    return {key: names for key, names in gone.items() if names}


def test_names_parameters_and_what_they_return_are_kept(released):
    found = []
    for path, before in released["names"].items():
        found += breaks(path, before, surface.exported(path), released["classes"])
    assert set(found) - CHANGED == set()


def test_commands_and_flags_are_kept(released):
    assert lost(released["flags"], surface.flags()) == {}


def test_the_columns_of_a_runs_tables_are_kept(released, tmp_path):
    assert lost(released["columns"], surface.columns(surface.small_run(tmp_path))) == {}


def test_each_page_is_at_its_address_and_reads_its_parameters(released, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # There only the sidebar read it, and nothing on the page depends on it.
    new_run = released["pages"]["new?like=absent"]
    new_run[:] = [name for name in new_run if name != "failure"]
    read = surface.parameters_read(surface.small_run(tmp_path), released["pages"])
    assert lost(released["pages"], read) == {}


@pytest.mark.parametrize("link", [LINK, {"thresholds": '{"2":0.8}'}])
def test_every_filter_of_a_link_is_still_read(link):
    assert Selection.from_params(link).to_params() == link


@pytest.mark.parametrize(
    ("now", "complaints"),
    [
        (lambda a, b=1, new=0, *, c=2, newer=0: 0, []),
        (lambda a, b=1: 0, ["has lost c"]),
        (lambda a, new=0, b=1, *, c=2: 0, ["has moved b"]),
        (lambda a, *, b=1, c=2: 0, ["has moved b"]),
        (lambda a, b=1, *, c=3: 0, ["has changed the default of c"]),
        (lambda a, b=1, *, c=2, new: 0, ["now needs new"]),
    ],
)
def test_a_changed_signature_is_noticed(now, complaints):
    before = surface.parameters(lambda a, b=1, *, c=2: 0)
    assert list(broken_calls(before, surface.parameters(now))) == complaints


def test_a_renamed_field_of_a_result_is_noticed():
    result = dataclass(type("Result", (), {"__annotations__": {"new": int}, "__module__": "seta"}))
    found = breaks("f", [None, ["Old"]], [None, [result]], {"Old": {"old": [None, []]}})
    assert list(found) == ["f.old is gone"]

"""What tells one run from another, on its card and in a list to choose from."""

from collections import Counter
from pathlib import PurePath

from seta.analysis import counted, listed
from seta.store import Header
from seta_dash.widgets.progress import duration, started


def facts(header: Header) -> str:
    found = [started(header), *_traits(header)]
    if header.planned and not header.is_live:
        # Pairs that were set aside or left unscored are in no figure.
        part = "" if header.scored == header.planned else f"{header.scored:,} scored of "
        found += [part + counted(header.planned, "pair"), duration(header.seconds)]
    # Recorded samples are filed under a severity that says nothing.
    recorded = {
        f"{one.perturbation}:{one.severity}": one.perturbation
        for one in header.conditions
        if not one.has_severity
    }
    found.append(listed([recorded.get(one, one) for one in header.settings.perturbations], most=4))
    found += [f"faults: {listed(header.settings.inject, most=4)}"] * header.has_faults
    return " · ".join(filter(None, found))


def run_titles(headers: list[Header]) -> dict[str, str]:
    """A different plain-text title for each run's id. What sets it apart comes early."""
    traits = {header.path.stem: _traits(header) for header in headers}
    titles = {}
    for header in headers:
        own = traits[header.path.stem]
        namesakes = [traits[one.path.stem] for one in headers if one.name == header.name]
        apart = [trait for trait in own if any(trait not in other for other in namesakes)]
        words = dict.fromkeys([header.name, _holding(header), *apart, started(header)])
        titles[header.path.stem] = " · ".join(filter(None, words))
    counts = Counter(titles.values())
    return {
        run: title if counts[title] == 1 else f"{title} · {run[-4:]}"
        for run, title in titles.items()
    }


def _traits(header: Header) -> list[str]:
    found = [
        _holding(header),
        "stopped when settled" if header.stopped_when_settled else "",
        "imported" if header.meta.get("imported") else "",
        header.graph.name if header.graph and header.graph.name != header.name else "",
        _data(header),
        f"seed {header.settings.seed}",
    ]
    return list(filter(None, found))


def _holding(header: Header) -> str:
    if not header.settings.private:
        return "slimmed" if "slimmed" in header.meta else ""
    # Stripping removes the digest of the samples' ids, which a private run has.
    return "private" if "ids" in header.meta.get("data", ["ids"]) else "stripped"


def _data(header: Header) -> str:
    """The last part of its path. A private run does not say, and Python objects have none."""
    path = header.settings.data or header.meta.get("source", {}).get("data")
    if header.settings.private:
        return ""
    if not path:
        return "built-in data" if header.settings.pipeline else ""
    place = PurePath(path)
    return "uploaded files" if place.parent.name == "uploads" else place.name[:60]

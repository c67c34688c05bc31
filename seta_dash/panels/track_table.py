"""What became of each track between a clean and a perturbed clip."""

from collections.abc import Iterable
from typing import Any

from markupsafe import Markup

from seta.analysis import counted
from seta.boxes.tracks import Timeline
from seta_dash.panels.comparison import is_same
from seta_dash.panels.markup import joined, note, tag
from seta_dash.panels.timeline import Tracks

_MOST_ROWS, _MOST_SPANS = 30, 6


def track_table(tracks: Tracks) -> Markup:
    twins, switches = tracks.agreement.twins, tracks.agreement.switches
    before, after = _lives(tracks.clean), _lives(tracks.perturbed)
    rows = [
        ("lost", "− no twin", life, "–")
        for old, life in before.items()
        if old not in twins.values()
    ]
    rows += [("new", "+ no twin", "–", life) for new, life in after.items() if new not in twins]
    rows += [("kept", "kept", before[old], after[new]) for new, old in twins.items()]
    head = tag("tr", "", (tag("th", "", name) for name in ("Track", "Clean", "Perturbed")))
    body = (
        tag("tr", "", (tag("td", "", cell) for cell in (tag("span", f"tone {kind}", word), *sides)))
        for kind, word, *sides in rows[:_MOST_ROWS]
    )
    return joined(
        tag("table", "", head, body),
        note(f"And {len(rows) - _MOST_ROWS:,} more.") if len(rows) > _MOST_ROWS else None,
        note(f"An object changes its id on {_spans(switches)}.") if switches else None,
    )


def frames_note(clean: list[Any], perturbed: list[Any]) -> Markup:
    """For the gathered results of a component that is called for each frame."""
    if len(clean) != len(perturbed):
        return note(
            f"{counted(len(clean), 'result')} when clean, and {len(perturbed):,} perturbed."
        )
    differing = sum(not is_same(*both) for both in zip(clean, perturbed, strict=True))
    return note(
        f"{differing:,} of {counted(len(clean), 'result')} differ. Open a frame to see one."
    )


def _lives(timeline: Timeline) -> dict[Any, str]:
    frames: dict[Any, list[int]] = {}
    for index in sorted(timeline):
        for name in timeline[index]:
            frames.setdefault(name, []).append(index)
    return {name: f"#{name!s:.40} on {_spans(seen)}" for name, seen in frames.items()}


def _spans(indexes: Iterable[int]) -> str:
    """Such as "frames 0–4, 7"."""
    seen = set(indexes)
    firsts, lasts = (sorted(i for i in seen if i + step not in seen) for step in (-1, 1))
    spans = [f"{a}–{b}" if a < b else str(a) for a, b in zip(firsts, lasts, strict=True)]
    shown = ", ".join(spans[:_MOST_SPANS]) + ", …" * (len(spans) > _MOST_SPANS)
    return f"frame{'s' * (len(seen) > 1)} {shown}"

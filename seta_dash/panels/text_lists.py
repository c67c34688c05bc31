"""Two lists of texts that were edited in place, such as turns or lines, text by text."""

from itertools import zip_longest
from typing import Any

from markupsafe import Markup

from seta.differences.texts import are_unrelated
from seta_dash.panels.markup import joined, note, sides, tag
from seta_dash.panels.text_diff import diff_views, shortened, stretches

_MOST_ROWS, _MOST_ALIGNED, _ROOM = 40, 1000, 2000
Row = tuple[str | None, str | None]


def edited_rows(clean: Any, perturbed: Any) -> list[Row] | None:
    """None for names, and for texts that moved or were only replaced: those are members."""
    for side in (clean, perturbed):
        is_short_list = isinstance(side, list) and len(side) <= _MOST_ALIGNED
        if not (is_short_list and all(isinstance(text, str) for text in side)):
            return None
    rows: list[Row] = [row for both in stretches(clean, perturbed) for row in zip_longest(*both)]
    changed = [(old, new) for old, new in rows if old != new]
    moved = {old for old, _ in changed if old} & {new for _, new in changed}
    # Ids look alike too, but have no spaces.
    edited = any(
        old and new and " " in old + new and not are_unrelated(old, new) for old, new in changed
    )
    return rows if edited and not moved else None


def edited_view(rows: list[Row]) -> Markup:
    """If there are too many, the unchanged texts give way first."""
    shown = rows if len(rows) <= _MOST_ROWS else [row for row in rows if row[0] != row[1]]
    rest = len(rows) - len(shown[:_MOST_ROWS])
    word = "more" if len(shown) > _MOST_ROWS else "unchanged"
    return joined(
        (tag("div", "turn" + " muted" * (a == b), _sides(a, b)) for a, b in shown[:_MOST_ROWS]),
        note(f"And {rest:,} {word}.") if rest else None,
    )


def _sides(old: str | None, new: str | None) -> Markup:
    if old is not None and new is not None:
        return sides(*diff_views(old, new, _ROOM))
    before, after = (
        tag("div", "absent", "No such text.")
        if text is None
        else tag("div", "text", tag(mark, "long", shortened(text, _ROOM)))
        for mark, text in (("del", old), ("ins", new))
    )
    return sides(before, after)

"""Two texts, with the characters that differ marked."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import TypeVar

import Levenshtein
from markupsafe import Markup
from rapidfuzz.distance import Postfix, Prefix

from seta.differences.texts import are_unrelated
from seta_dash.panels.markup import joined, tag

_T = TypeVar("_T")
# The cost of aligning grows with the product of the lengths.
_MOST_ALIGNED = 10_000


@dataclass(frozen=True)
class Span:
    """A stretch of the clean text and what stands in its place."""

    clean: str
    perturbed: str

    @property
    def differs(self) -> bool:
        return self.clean != self.perturbed


def spans(clean: str, perturbed: str) -> list[Span]:
    """Each side of the spans joins up to that side's text."""
    if are_unrelated(clean, perturbed):
        return [Span(clean, perturbed)]
    head = Prefix.similarity(clean, perturbed)
    tail = Postfix.similarity(clean[head:], perturbed[head:])
    old, new = clean[head : len(clean) - tail], perturbed[head : len(perturbed) - tail]
    start = old[:_MOST_ALIGNED], new[:_MOST_ALIGNED]
    if min(map(len, start)) > 20 and are_unrelated(*start):
        middle = [Span(old, new)]
    else:
        middle = [Span(old[a:b], new[c:d]) for _, a, b, c, d in Levenshtein.opcodes(*start)]
        middle.append(Span(old[_MOST_ALIGNED:], new[_MOST_ALIGNED:]))
    ends = clean[:head], clean[len(clean) - tail :]
    found = [Span(ends[0], ends[0]), *middle, Span(ends[1], ends[1])]
    return [span for span in found if span.clean or span.perturbed]


def diff_views(clean: str, perturbed: str, room: int = 4000) -> tuple[Markup, Markup]:
    """About `room` characters of each. If need be, unchanged stretches give way first."""
    found = spans(clean, perturbed)
    context = room if max(len(clean), len(perturbed)) <= room else max(room // 25, 20)
    return _side(found, "clean", room, context), _side(found, "perturbed", room, context)


def shortened(text: str, room: int) -> Markup:
    return joined(text[:room], _gap(len(text) - room) if len(text) > room else None)


def stretches(
    clean: list[_T], perturbed: list[_T], key: Callable[[_T], Hashable] = str
) -> list[tuple[list[_T], list[_T]]]:
    """Both lists cut into runs that face each other: of equal items, and of those between."""
    matcher = SequenceMatcher(None, [*map(key, clean)], [*map(key, perturbed)], autojunk=False)
    return [(clean[a:b], perturbed[c:d]) for _, a, b, c, d in matcher.get_opcodes()]


def _side(found: list[Span], side: str, room: int, context: int) -> Markup:
    parts, left = [], 0
    for span in found:
        text: str = getattr(span, side)
        if room <= 0:
            left += len(text)
        elif span.differs and text:
            parts.append(
                tag(
                    "del" if side == "clean" else "ins",
                    "long" * (len(text) > 40),
                    shortened(text, room),
                )
            )
            room -= len(text)
        elif len(text) > 2 * context + 30:
            parts.append(joined(text[:context], _gap(len(text) - 2 * context), text[-context:]))
            room -= 2 * context
        else:
            parts.append(joined(text))
            room -= len(text)
    if not any(parts) and not left:
        return tag("div", "text", tag("span", "muted", "(empty text)"))
    return tag("div", "text", parts, _gap(left) if left else None)


def _gap(count: int) -> Markup:
    return tag("span", "muted", f" [… {count:,} characters …] ")

"""The words and the characters that differ between two texts."""

import re
from collections.abc import Iterator, Sequence

import Levenshtein

from seta.differences.difference import Difference, Kind
from seta.usercode.redaction import redacted

# The cost of aligning grows with the product of the lengths.
_MOST_ALIGNED = 10_000
# Texts less alike than this share letters only by chance.
_RELATED = 0.55
_MOST_WORDS, _MOST_CHARACTERS, _LONGEST_WORDS = 3, 2, 40
_WORD = re.compile(r"\w+(?:['’.,]\w+)*|[^\w\s]")


def are_unrelated(clean: str, perturbed: str) -> bool:
    return Levenshtein.ratio(*(t[:_MOST_ALIGNED].lower() for t in (clean, perturbed))) < _RELATED


def text_differences(clean: str, perturbed: str) -> list[Difference]:
    """Each edit as words, and a small one as characters too: either may be what recurs."""
    clean, perturbed = redacted(clean), redacted(perturbed)
    if are_unrelated(clean, perturbed):
        return [Difference(Kind.OTHER_TEXT)]
    words = (_WORD.findall(text)[:_MOST_ALIGNED] for text in (clean, perturbed))
    edits = [
        (" ".join(old).replace(" - ", "-"), " ".join(new).replace(" - ", "-"))
        for edit in _edits(*words)
        for old, new in _word_by_word(*edit)
    ]
    # Within a word that became another altogether, the characters say nothing.
    edits += [
        ("".join(old), "".join(new))
        for words_before, words_after in edits
        if Levenshtein.distance(words_before, words_after, score_cutoff=3) <= _MOST_CHARACTERS
        for old, new in _edits(words_before, words_after)
    ]
    return [
        Difference(Kind.TEXT, old, new)
        for old, new in edits
        if max(len(old), len(new)) <= _LONGEST_WORDS
    ] or [Difference(Kind.TEXT)]


def _word_by_word(
    old: Sequence[str], new: Sequence[str]
) -> Iterator[tuple[Sequence[str], Sequence[str]]]:
    """An edit, word by word. A short one stays whole, as "latte" does that became "lot a"."""
    if len(old) == len(new):
        yield from (([a], [b]) for a, b in zip(old, new, strict=True))
    elif old and new and max(len(old), len(new)) <= _MOST_WORDS:
        yield old, new
    elif not (old and new):
        yield from (([word], []) for word in old)
        yield from (([], [word]) for word in new)


def _edits(
    clean: Sequence[str], perturbed: Sequence[str]
) -> Iterator[tuple[Sequence[str], Sequence[str]]]:
    """What lies between the blocks that are equal."""
    old = new = 0
    blocks = Levenshtein.matching_blocks(Levenshtein.opcodes(clean, perturbed), clean, perturbed)
    for start, other_start, size in blocks:
        if (old, new) != (start, other_start):
            yield clean[old:start], perturbed[new:other_start]
        old, new = start + size, other_start + size

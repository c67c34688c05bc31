"""Perturbations of text. Each alters whole words and leaves what lies between them alone."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from seta.perturbations.counting import count_at
from seta.perturbations.keyboards import Neighbours, neighbours, neighbours_in
from seta.perturbations.thesaurus import SYNONYMS
from seta.severity import Strength

if TYPE_CHECKING:
    from numpy.random import Generator

SHARE_OF_WORDS = Strength((5, 10, 20, 35, 50), "% of words", "words altered")
# Few words have a synonym, so the same shares would hardly tell severities apart.
SHARE_OF_SYNONYMS = Strength((20, 40, 60, 80, 100), "% of words", "words that have a synonym")
# Longer runs are not words (a key, or a script without spaces), and are taken in pieces.
_WORD = re.compile(r"[^\W_]{1,40}")
_WHOLE_WORD = re.compile(r"(?<![\w'’@/.-])\w+(?![\w'’@/-]|\.\w)")
# With the vowel signs of Hebrew, Arabic, Devanagari and Thai, which are no letters to `\w`.
_TYPED_WORD = re.compile(r"(?:[^\W_]|[\u05b0-\u05bd\u064b-\u0652\u0900-\u0963\u0e31-\u0e4e]){1,40}")

_LOOK_ALIKES = (
    "O/0 o/0 D/O Q/O l/1 I/l I/1 i/l S/5 s/5 B/8 Z/2 G/6 b/6 g/9 q/g e/c a/o u/v n/h t/f C/G E/F "
    "U/V 3/8 7/1 4/A m/rn d/cl w/vv h/li"
)
_CONFUSIONS = [
    pair for a, b in re.findall(r"(\w+)/(\w+)", _LOOK_ALIKES) for pair in ((a, b), (b, a))
]


def _altered(
    text: str,
    severity: float,
    rng: Generator,
    variants: Callable[[str], Sequence[str]],
    words: re.Pattern[str] = _WORD,
    share: Strength = SHARE_OF_WORDS,
) -> str:
    """Replaces that share of the words that have a variant, and from severity 1 at least one.

    A fraction makes some of the changes that the next whole severity makes.
    """

    def count(level: int) -> int:
        return max(1, round(share.at(level) / 100 * len(candidates)))

    known = {word: variants(word) for word in set(words.findall(text))}
    candidates = [found for found in words.finditer(text) if known[found[0]]]
    picked = rng.permutation(len(candidates))[: count(math.ceil(severity))].tolist()
    made = set(picked[: count_at(severity, count, rng)])
    pieces, end = [], 0
    for index in sorted(picked):
        found = candidates[index]
        options = known[found[0]]
        variant = options[int(rng.integers(len(options)))]
        pieces += [text[end : found.start()], variant if index in made else found[0]]
        end = found.end()
    return "".join([*pieces, text[end:]])


def _in_case_of(original: str, word: str) -> str:
    if original.isupper():
        return word.upper()
    return word.capitalize() if original[0].isupper() else word


def keyboard_typos(text: str, severity: float, rng: Generator) -> str:
    return _mistyped(text, severity, rng, neighbours_in(text))


def qwerty_typos(text: str, severity: float, rng: Generator) -> str:
    """What `keyboard_typos` is to a run of format 1."""
    return _mistyped(text, severity, rng, neighbours("qwerty"), _WORD)


def _mistyped(
    text: str,
    severity: float,
    rng: Generator,
    keys: Neighbours,
    words: re.Pattern[str] = _TYPED_WORD,
) -> str:
    def variants(word: str) -> list[str]:
        return [
            word[:i] + _in_case_of(letter, key) + word[i + 1 :]
            for i, letter in enumerate(word)
            for key in keys.get(letter.lower(), ())
        ]

    return _altered(text, severity, rng, variants, words)


def drop_characters(text: str, severity: float, rng: Generator) -> str:
    def variants(word: str) -> list[str]:
        letters = [i for i, letter in enumerate(word) if letter.isalpha()]
        return [word[:i] + word[i + 1 :] for i in letters] if len(letters) > 1 else []

    return _altered(text, severity, rng, variants)


def swap_characters(text: str, severity: float, rng: Generator) -> str:
    def variants(word: str) -> list[str]:
        return [
            word[:i] + word[i + 1] + word[i] + word[i + 2 :]
            for i in range(len(word) - 1)
            if word[i : i + 2].isalpha() and word[i] != word[i + 1]
        ]

    return _altered(text, severity, rng, variants)


def ocr_confusions(text: str, severity: float, rng: Generator) -> str:
    def variants(word: str) -> list[str]:
        return [
            word[:i] + read + word[i + len(printed) :]
            for printed, read in _CONFUSIONS
            if printed in word
            for i in range(len(word))
            if word.startswith(printed, i)
        ]

    return _altered(text, severity, rng, variants)


def change_case(text: str, severity: float, rng: Generator) -> str:
    def variants(word: str) -> list[str]:
        return sorted({word.lower(), word.upper(), word.capitalize()} - {word})

    return _altered(text, severity, rng, variants)


def disfluency(text: str, severity: float, rng: Generator) -> str:
    def variants(word: str) -> list[str]:
        if not word.isalpha():
            return []
        false_start = [f"{word[: len(word) // 2]}- {word}"] * (len(word) > 3)
        return [f"um, {word}", f"uh, {word}", f"{word}, {word}", *false_start]

    return _altered(text, severity, rng, variants, _WHOLE_WORD)


def synonyms(text: str, severity: float, rng: Generator) -> str:
    def variants(word: str) -> list[str]:
        return [_in_case_of(word, other) for other in SYNONYMS.get(word.lower(), ())]

    return _altered(text, severity, rng, variants, _WHOLE_WORD, SHARE_OF_SYNONYMS)

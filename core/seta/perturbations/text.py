"""Perturbations of text. Each alters whole words and leaves what lies between them alone."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from seta.perturbations.keyboards import Neighbours, neighbours, neighbours_in
from seta.perturbations.thesaurus import SYNONYMS

if TYPE_CHECKING:
    from numpy.random import Generator

_SHARE_OF_WORDS = (0.05, 0.1, 0.2, 0.35, 0.5)
# Few words have a synonym, so the same shares would hardly tell severities apart.
_SHARE_OF_SYNONYMS = (0.2, 0.4, 0.6, 0.8, 1.0)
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
    share: float,
    rng: Generator,
    variants: Callable[[str], Sequence[str]],
    words: re.Pattern[str] = _WORD,
) -> str:
    """Replaces that share of the words that have a variant, and at least one."""
    known = {word: variants(word) for word in set(words.findall(text))}
    candidates = [found for found in words.finditer(text) if known[found[0]]]
    picked = rng.permutation(len(candidates))[: max(1, round(share * len(candidates)))]
    pieces, end = [], 0
    for index in sorted(picked.tolist()):
        found = candidates[index]
        options = known[found[0]]
        pieces += [text[end : found.start()], options[int(rng.integers(len(options)))]]
        end = found.end()
    return "".join([*pieces, text[end:]])


def _in_case_of(original: str, word: str) -> str:
    if original.isupper():
        return word.upper()
    return word.capitalize() if original[0].isupper() else word


def keyboard_typos(text: str, severity: int, rng: Generator) -> str:
    return _mistyped(text, severity, rng, neighbours_in(text))


def qwerty_typos(text: str, severity: int, rng: Generator) -> str:
    """What `keyboard_typos` is to a run of format 1."""
    return _mistyped(text, severity, rng, neighbours("qwerty"), _WORD)


def _mistyped(
    text: str, severity: int, rng: Generator, keys: Neighbours, words: re.Pattern[str] = _TYPED_WORD
) -> str:
    def variants(word: str) -> list[str]:
        return [
            word[:i] + _in_case_of(letter, key) + word[i + 1 :]
            for i, letter in enumerate(word)
            for key in keys.get(letter.lower(), ())
        ]

    return _altered(text, _SHARE_OF_WORDS[severity - 1], rng, variants, words)


def drop_characters(text: str, severity: int, rng: Generator) -> str:
    def variants(word: str) -> list[str]:
        letters = [i for i, letter in enumerate(word) if letter.isalpha()]
        return [word[:i] + word[i + 1 :] for i in letters] if len(letters) > 1 else []

    return _altered(text, _SHARE_OF_WORDS[severity - 1], rng, variants)


def swap_characters(text: str, severity: int, rng: Generator) -> str:
    def variants(word: str) -> list[str]:
        return [
            word[:i] + word[i + 1] + word[i] + word[i + 2 :]
            for i in range(len(word) - 1)
            if word[i : i + 2].isalpha() and word[i] != word[i + 1]
        ]

    return _altered(text, _SHARE_OF_WORDS[severity - 1], rng, variants)


def ocr_confusions(text: str, severity: int, rng: Generator) -> str:
    def variants(word: str) -> list[str]:
        return [
            word[:i] + read + word[i + len(printed) :]
            for printed, read in _CONFUSIONS
            if printed in word
            for i in range(len(word))
            if word.startswith(printed, i)
        ]

    return _altered(text, _SHARE_OF_WORDS[severity - 1], rng, variants)


def change_case(text: str, severity: int, rng: Generator) -> str:
    def variants(word: str) -> list[str]:
        return sorted({word.lower(), word.upper(), word.capitalize()} - {word})

    return _altered(text, _SHARE_OF_WORDS[severity - 1], rng, variants)


def disfluency(text: str, severity: int, rng: Generator) -> str:
    def variants(word: str) -> list[str]:
        if not word.isalpha():
            return []
        false_start = [f"{word[: len(word) // 2]}- {word}"] * (len(word) > 3)
        return [f"um, {word}", f"uh, {word}", f"{word}, {word}", *false_start]

    return _altered(text, _SHARE_OF_WORDS[severity - 1], rng, variants, _WHOLE_WORD)


def synonyms(text: str, severity: int, rng: Generator) -> str:
    def variants(word: str) -> list[str]:
        return [_in_case_of(word, other) for other in SYNONYMS.get(word.lower(), ())]

    return _altered(text, _SHARE_OF_SYNONYMS[severity - 1], rng, variants, _WHOLE_WORD)

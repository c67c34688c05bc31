"""Two fixes for the speech sample's parser: `seta fix RUN --pipeline speech_fixes.py`."""

import re

from rapidfuzz import fuzz, process
from rapidfuzz.distance import JaroWinkler

from seta_samples.speech import parser, pipeline, words

MENU = """iced drip house coffee mocha americano cappuccino espresso latte light medium dark roast
single double triple shot small large eight twelve sixteen twenty ounce almond skim soy whole milk
cream brown sugar sweetener some lots little""".split()  # noqa: SIM905
ORDERING = ["brew", "give", "have", "like", "make", "want", "with", "would"]
# What Whisper made of the menu, in the samples that are not held back.
SET_PHRASES = {
    r"\b(eight|twelve|sixteen|twenty) (?:year old|[ao]\w*)": r"\1 ounce",
    r"\b(light|medium|dark) r\w+": r"\1 roast",
    r"\b(single|double|triple) [sc]h\w+": r"\1 shot",
    r"\b\w+(?:own|ound) sugar": "brown sugar",
    r"\bho\w+ milk": "whole milk",
    r"\bm[aou]\w?[ck]+(?:er|ed|a|o)?\b(?! me)": "mocha",
    r"\b(?:cup of|cap\w*) ?chino": "cappuccino",
}


def snapped(said, scorer, least):
    def nearest(word):
        found = process.extractOne(word, MENU + ORDERING, scorer=scorer, score_cutoff=least)
        return found[0] if found and len(word) > 3 else word

    return " ".join(map(nearest, said.split()))


@pipeline.fix("parser")
def nearest_words(transcriber):
    """Takes each word for the one on the menu that is spelt most like it."""
    return parser(snapped(words(transcriber), fuzz.ratio, 65))


@pipeline.fix("parser")
def set_phrases(transcriber):
    """Takes "light rose" for "light roast", and then mends near misses only."""
    said = words(transcriber)
    for heard, meant in SET_PHRASES.items():
        said = re.sub(heard, meant, said)
    return parser(snapped(said, JaroWinkler.similarity, 0.85))

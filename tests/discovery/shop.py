"""Synthetic questions to a shop, and lookups that typos do or do not break."""

import difflib
import re

from seta import relations

PRODUCTS = ["kettle", "blanket", "monitor", "umbrella", "backpack", "scissors"]
TOPICS = ["warranty", "delivery", "discount", "assembly"]
QUESTIONS = [f"{product} {topic}" for product in PRODUCTS for topic in TOPICS]
SAME_FACTS = relations.equal(of=lambda text: str(text).partition(": ")[2])


def find(question, known, is_weak):
    words = re.findall(r"\w+", question)
    if is_weak:
        return next((one for one in known if one in words), "unknown")
    return max(
        known, key=lambda one: max(difflib.SequenceMatcher(None, one, w).ratio() for w in words)
    )

"""The ruler minds the case of letters; the sentencizer does not."""

import spacy

CITIES = ["Oslo", "Lima", "Cairo", "Delhi", "Quito"]
TEXTS = [
    f"{start} {city}." for city in CITIES for start in ["To", "From", "In", "Near", "Via", "Past"]
]
nlp = spacy.blank("en")
nlp.add_pipe("sentencizer")
nlp.add_pipe("entity_ruler").add_patterns([{"label": "CITY", "pattern": one} for one in CITIES])


def cities(text):
    return [one.text.lower() for one in nlp(text).ents]

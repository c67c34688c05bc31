"""The CPU time of a run on a spaCy pipeline with every component watched, against its bare calls.

python benchmarks/spacy_trace.py $SETA_TEST_DATA [en_core_web_sm]
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import spacy

import seta

TEXTS = 60

nlp = spacy.load(sys.argv[2] if sys.argv[2:] else "en_core_web_sm")
articles = json.loads(Path(sys.argv[1], "squad/xquad.en.json").read_text())["data"]
paragraphs = [one for article in articles for one in article["paragraphs"]][:TEXTS]


def entities(text, components):
    doc = nlp.make_doc(text)
    for component in components:
        doc = component(doc)
    return [found.label_ for found in doc.ents]


def ratio(texts):
    pipeline, traced = seta.Pipeline("spacy", source="text"), []

    def watched(name, component):
        return pipeline.watch(name=name)(lambda doc: component(doc))

    components = [watched(*named) for named in nlp.pipeline]

    @pipeline.main
    def main(text):
        traced.append(text)
        return entities(text, components)

    with tempfile.TemporaryDirectory() as folder:
        options = {"replay": False, "workspace": folder}
        seta.run(pipeline, texts[:2], ["keyboard_typos"], [3], **options)  # Imports and caches.
        traced.clear()
        start = time.process_time()
        seta.run(pipeline, texts, ["keyboard_typos"], [1, 3], **options)
        middle = time.process_time()
    for text in traced:
        entities(text, [component for _, component in nlp.pipeline])
    return (middle - start) / (time.process_time() - middle)


print(f"Paragraphs: {ratio([one['context'] for one in paragraphs]):.1f}×")
print(f"Questions: {ratio([one['qas'][0]['question'] for one in paragraphs]):.1f}×")

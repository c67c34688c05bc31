"""Documents of spaCy and tables of pandas are digested, copied and stored by their content."""

import dataclasses
import subprocess
import sys
from datetime import date
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import spacy
from spacy.tokens import Doc, Span

import seta
from seta import relations
from seta.analysis.triage.detail import load_pair
from seta.pipelines.code_digest import code_digest
from seta.store.header import read_header
from seta.values.copying import isolated
from seta.values.digest import digest
from seta.values.encoding import decode, encode
from seta_dash.panels.values import as_text

TEXT = "Ann flew to Oslo. She stayed."


def language():
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "CITY", "pattern": "Oslo"}])
    return nlp


@pytest.fixture(scope="module")
def nlp():
    return language()


@dataclasses.dataclass
class Result:
    doc: Doc
    table: pd.DataFrame | None = None
    later: int = dataclasses.field(init=False)


def test_a_documents_digest_ignores_what_else_its_vocabulary_has_seen(nlp):
    other = language()
    other("Quite different words")
    for part in (lambda doc: doc, lambda doc: doc.ents, lambda doc: doc[1], Result):
        assert digest(part(nlp(TEXT))) == digest(part(other(TEXT)))
    assert digest(nlp(TEXT)[:1]) != digest(nlp(TEXT)[:2]) != digest(nlp(TEXT + " So.")[:2])


@pytest.mark.parametrize(
    "alter",
    [
        lambda doc: doc.set_ents([]),
        lambda doc: doc.cats.update(travel=0.9),
        lambda doc: doc.spans.update(names=[Span(doc, 0, 1, "NAME")]),
        lambda doc: doc.user_data.update({("._.", "mood", None, None): "glad"}),
        lambda doc: setattr(doc[1], "lemma_", "fly"),
        lambda doc: setattr(doc[2], "is_sent_start", True),
    ],
)
def test_altering_a_copy_shows_in_it_alone(nlp, alter):
    doc = nlp(TEXT)
    before, copy = digest(doc), isolated(doc)
    assert digest(copy) == before and relations.equal()(doc, copy)
    alter(copy)
    assert digest(doc) == before != digest(copy)
    assert encode(doc) != encode(copy) and not relations.equal()(doc, copy)


@pytest.mark.parametrize("holder", [dict, SimpleNamespace])
def test_copies_share_the_vocabulary_and_keep_spans_with_their_document(nlp, holder):
    doc = nlp(TEXT)
    copy = isolated(holder(doc=doc, ents=doc.ents, result=Result(doc)))
    copy = SimpleNamespace(**copy) if holder is dict else copy
    assert copy.doc is not doc and copy.doc.vocab is copy.result.doc.vocab is nlp.vocab
    assert copy.ents[0].doc is copy.doc and copy.ents[0].label_ == "CITY"


def test_an_extension_may_hold_spans_of_its_own_document(nlp):
    doc, key = nlp(TEXT), ("._.", "mentions", None, None)
    doc.user_data[key] = [doc[:1], doc[5:6]]
    copy = isolated(doc)
    assert digest(copy) == digest(doc) and copy.user_data[key][0].doc is copy is not doc
    assert decode(encode(copy))["extensions"] == {"mentions": [{"text": "Ann"}, {"text": "She"}]}


def test_they_are_stored_and_shown_by_their_content(nlp):
    table = pd.DataFrame(
        {"day": pd.to_datetime([date(2024, 5, 1), None]), "n": pd.array([1, None])}, ["a", "b"]
    )
    shown = as_text(decode(encode(Result(nlp("To Oslo"), table))))
    assert shown == (
        "Result(doc=Doc(text='To Oslo', ents=[Span(text='Oslo', label='CITY')], "
        "sents=['To Oslo'], tokens=['To', 'Oslo']), table=DataFrame(index=['a', 'b'], "
        "day=['2024-05-01 00:00:00', None], n=[1, None]))"
    )
    assert decode(encode(pd.Series([0.5], name="score"))) == {"score": [0.5]}
    assert decode(encode(pd.DataFrame([[1, 2]], columns=["a", "a"]))) == {"a": [1], "a (1)": [2]}
    assert "FAKE" not in str(encode(pd.DataFrame({"password": ["FAKE"]})))


def test_a_run_of_watched_spacy_components_finds_the_lost_entity(tmp_path):
    nlp, pipeline = language(), seta.Pipeline("places", source="text")
    tokenize = pipeline.watch(name="tokenize")(lambda text: nlp.make_doc(text))
    ruler = nlp.get_pipe("entity_ruler")
    found = relations.same_set(of="ents")
    find = pipeline.watch(name="find", relations=[found])(lambda doc: ruler(doc))
    pipeline.main(name="main")(lambda text: [one.text for one in find(tokenize(text)).ents])

    def lower(text, severity, rng):
        return text.lower()

    run = seta.run(pipeline, [TEXT, "Ann stayed."], [lower], [1], workspace=tmp_path)
    assert run.pairs().output_failed.tolist() == [True, False]
    call = next(one for one in load_pair(read_header(run.path), 0).calls if one.info.name == "find")
    assert call.clean.output["ents"] == [{"text": "Oslo", "label": "CITY"}]
    assert call.clean.inputs["doc"]["ents"] == call.perturbed.output["ents"] == []


def test_the_words_that_a_model_has_met_are_no_change_of_its_code():
    nlp = language()
    before = code_digest([nlp.vocab]).total
    nlp("Some unheard-of words")
    assert code_digest([nlp.vocab]).total == before
    nlp.vocab.set_vector("Oslo", np.ones(3, np.float32))
    assert code_digest([nlp.vocab]).total != before


def test_spacy_is_not_imported_for_other_values():
    code = (
        "import sys, types; from seta.values import copying, encoding; "
        "encoding.encode(copying.isolated(types.SimpleNamespace(a=object()))); "
        "assert not {'spacy', 'pandas'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)

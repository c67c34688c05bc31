import json
from dataclasses import dataclass

import cloudpickle
import numpy as np
import pytest
import torch

import seta
from seta import SetaError, relations


def measure(relation, clean, perturbed):
    [value] = relation.measure(clean, perturbed, {})
    return value


def hits(*ids, shift=0.0):
    return [{"id": one, "score": 0.9 - at / 10 + shift} for at, one in enumerate(ids)]


@dataclass
class Document:
    text: str
    metadata: dict
    id: str | None = None


@pytest.mark.parametrize(
    ("relation", "clean", "perturbed", "expected"),
    [
        (relations.top_k(3, key="id"), hits(*"abcd"), hits(*"cabx", shift=0.05), 1),
        (relations.top_k(3, key="id"), hits(*"abcd"), hits(*"abdc"), 2 / 3),
        (relations.top_k(3, ordered=True), hits(*"abc"), hits(*"acb"), 1 / 3),
        (relations.top_k(3), ["a", "b"], ["a", "b", "c"], 2 / 3),
        (relations.top_k(3), ["a", "b", "c"], ["a", "a", "a"], 1 / 3),
        (relations.top_k(3), [], [], 1),
        (relations.top_k(2, of="ids"), {"ids": [list("abc")]}, {"ids": [list("bad")]}, 1),
        (relations.top_k(2), [list("abc")], [[]], 0),
        (relations.top_k(2), [torch.tensor([7, 3, 9])], [np.array([3, 9, 7])], 0.5),
        (relations.top_k(2, key="id"), [hits(*"abc")], [hits(*"bax")], 1),
        (relations.top_k(1, key=0), [[("a", 0.9), ("b", 0.1)]], [[("a", 0.5), ("c", 0.4)]], 1),
        (relations.top_k(1), [["a", 0.9]], [["b", 0.9]], 0),
        (relations.top_k(1, key=1), [["a", "x"]], [["b", "x"]], 1),
        (relations.top_k(3), ["a"], [], 0),
        (relations.top_k(1), [("a", 0.9), ("b", 0.1)], [("a", 0.6), ("c", 0.4)], 1),
        (relations.top_k(2), {"a": 0.1, "b": 0.5, "c": 0.4}, {"a": 0.5, "b": 0.4, "c": 0.1}, 0.5),
        (relations.top_k(2), torch.tensor([[0.1, 0.5, 0.4]]), np.array([0.2, 0.3, 0.5]), 1),
        (relations.top_k(1), [0.1, 0.9], [0.1, float("nan")], 0),
        (relations.top_k(2), np.array([7, 3, 9]), np.array([3, 9, 7]), 0.5),
        (
            relations.top_k(1),
            [Document("x", {"page": 1, "score": 0.8, "rank": 1})],
            [Document("x", {"page": 1, "score": 0.7, "rank": 2})],
            1,
        ),
        (relations.top_k(1), [Document("x", {})], [Document("y", {})], 0),
        (
            relations.top_k(1, key="metadata.page", of="found"),
            {"found": [Document("x", {"page": 1})]},
            {"found": [Document("y", {"page": 1})]},
            1,
        ),
    ],
)
def test_top_k_measures_the_share_that_both_rankings_have(relation, clean, perturbed, expected):
    assert measure(relation, clean, perturbed) == pytest.approx(expected)
    assert relation(clean, perturbed) == (expected == 1)


@pytest.mark.parametrize(
    ("relation", "clean", "message"),
    [
        (relations.top_k(2), "text", "compares lists"),
        (relations.top_k(2), {"hits": ["a"]}, "of="),
        (relations.top_k(2), torch.tensor([0.1, 0.5, 0.4]).topk(2), "torch.topk"),
        (relations.top_k(2, key="id"), [Document("x", {})], "key is None"),
        (relations.top_k(2, key="idd"), hits("a"), "Did you mean 'id'"),
        (relations.equal(of="a.c"), {"a": {"b": 1}}, "no 'c'"),
        (relations.equal(of="a.2"), {"a": [1]}, "no item 2"),
        (relations.equal(of="title"), "plain words", "not JSON"),
    ],
)
def test_an_unreadable_clean_output_names_the_cause(relation, clean, message):
    with pytest.raises(SetaError, match=message):
        relation(clean, clean)


def test_dotted_paths_lead_through_records_lists_and_json_text():
    def reply(city, note):
        arguments = json.dumps({"city": city, "title": note})
        return {"calls": [{"function": Document(arguments, {})}], "a.b": note}

    city = relations.equal(of="calls.0.function.text.city")
    assert city(reply("Oslo", "x"), reply("Oslo", "y"))
    assert not city(reply("Oslo", "x"), reply("Rome", "x"))
    assert not city(reply("Oslo", "x"), {"calls": []})
    assert not relations.equal(of="calls.function.text.title")(reply("O", "x"), reply("O", "y"))
    assert relations.equal(of="a.b")(reply("Oslo", "x"), reply("Rome", "x"))
    count = relations.close(abs=1, of="count")
    assert count('{"count": 3}', '```json\n{"count": 4}\n```')
    assert not count('{"count": 3}', 'Sure! {"count": 3')


def letters(text):
    return [text.count(letter) for letter in "ab"]


def test_same_meaning_with_a_function_is_the_cosine():
    relation = cloudpickle.loads(cloudpickle.dumps(relations.same_meaning(0.9, model=letters)))
    assert measure(relation, "a", "ab") == pytest.approx(0.5**0.5, abs=1e-6)
    assert relation("ab", "baab") and relation("", " ")
    assert not relation("a", "") and not relation("a", 5)


def test_a_failing_embedding_blames_no_component(tmp_path):
    def embed(text):
        if text.startswith("A"):
            raise ConnectionError("the service is down")
        return letters(text)

    pipeline = seta.Pipeline("echo", source="text")
    pipeline.component(name="echo", relations=[relations.same_meaning(model=embed)])(
        lambda text: text
    )

    def shout_first(text, severity, rng):
        return text.capitalize()

    run = seta.run(pipeline, ["ab", "bab"], [shout_first], [1], workspace=tmp_path)
    assert list(run.pairs().status).count("scored") == 1 and run.failure_rate().value == 0
    assert "the service is down" in " ".join(map(str, run.health()))


BUDGET = " ".join(f"The committee discussed item {n} of the budget." for n in range(25))


@pytest.mark.hub
@pytest.mark.parametrize(
    ("clean", "perturbed", "holds"),
    [
        ("Your parcel will arrive tomorrow.", "Your package arrives tomorrow.", True),
        ("The capital of France is Paris.", "Paris", True),
        ("It costs 1,000 dollars.", "The price is $1000.", True),
        ("พัสดุจะมาถึงพรุ่งนี้", "พรุ่งนี้พัสดุจะมาถึง", True),
        (f"{BUDGET} The plan was approved.", f"{BUDGET} They approved the plan.", True),
        ("The shop opens at nine.", "Your parcel was lost on the way.", False),
        ("The drug is safe.", "The drug is not safe.", False),
        ("Paris", "It is not Paris.", False),
        ("It has over 14,000 outfits.", "It has over 14,001 outfits.", False),
        ("The capital of France is Paris.", "The capital of France is", False),
        ("พัสดุจะมาถึงพรุ่งนี้", "ธนาคารปฏิเสธเงินกู้", False),
        ("👍", "👎", False),
        (f"{BUDGET} The plan was approved.", f"{BUDGET} The plan was rejected.", False),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_the_default_model_tells_rewording_from_another_answer(clean, perturbed, holds):
    assert relations.same_meaning()(clean, perturbed) == holds


@pytest.mark.hub
def test_a_sentence_model_gives_the_cosine_and_refuses_what_it_cannot_read():
    relation = relations.same_meaning(model="sentence-transformers/all-MiniLM-L6-v2")
    assert relation("Your parcel will arrive tomorrow.", "Your package arrives tomorrow.")
    assert not relation("Your parcel will arrive tomorrow.", "พัสดุจะมาถึงพรุ่งนี้")
    start = "The committee met and discussed the budget. " * 40
    assert measure(relation, start, start + "Penguins eat krill in the Antarctic. " * 80) < 0.8
    with pytest.raises(SetaError, match="cannot read 'พัสดุ"):
        relation("พัสดุจะมาถึงพรุ่งนี้", "ธนาคารปฏิเสธเงินกู้")

import warnings

import pytest
from rapidfuzz.distance.Levenshtein import distance

import seta
from seta import perturb


def typos(text):
    return {perturb(text, "keyboard_typos", severity=1, seed=seed) for seed in range(80)}


@pytest.mark.parametrize(
    "letter, neighbours",
    [
        ("П", "ЕНАРМИ"),
        ("φ", "ρτδγψω"),
        ("ע", "אטכיהנ"),
        ("ل", "فغبار"),
        ("क", "गदरतस"),
        ("ด", "พกอ"),
        ("아", "나라다가타차야애어이으"),
    ],
)
def test_a_letter_becomes_a_neighbour_on_its_own_keyboard(letter, neighbours):
    assert typos(letter) == set(neighbours)


def test_the_text_chooses_between_keyboards_that_share_letters():
    assert set("".join(typos("її в"))) & set("ыэъ") == set()
    assert "ы" in "".join(typos("эв"))


@pytest.mark.parametrize(
    "text",
    [
        "Где ближайшая станция метро?",
        "Πού είναι ο σταθμός;",
        "मेट्रो स्टेशन कहाँ मिलेगा?",
        "지하철 역이 어디에 있나요?",
    ],
)
def test_half_of_the_words_get_one_typo_each(text):
    mistyped = perturb(text, "keyboard_typos", severity=5)
    assert sorted(map(distance, text.split(), mistyped.split())) == [0, 0, 1, 1]


def test_a_perturbation_that_cannot_alter_the_data_is_named_before_any_call(tmp_path):
    texts, names = ["地铁站在哪里", "火车几点开"], ["keyboard_typos", "drop_characters"]
    pipeline = seta.Pipeline("echo", source="text")
    pipeline.component(name="echo")(lambda text: text)
    with warnings.catch_warnings(action="error"), pytest.raises(UserWarning) as caught:
        seta.run(pipeline, texts, names, [5], workspace=tmp_path)
    assert "'keyboard_typos' alters none of the 2 samples" in str(caught.value)
    assert not list(tmp_path.iterdir())
    with warnings.catch_warnings(action="error"):
        seta.run(pipeline, texts, names[1:], [5], workspace=tmp_path)

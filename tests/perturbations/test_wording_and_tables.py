"""What people really type, at any turn of a chat; and whole tables."""

import re

import openai
import pandas as pd
import pytest

import seta
from seta.perturbations import paraphrase
from tests.discovery.service import serving

CHAT = [
    {"role": "system", "content": "Answer briefly"},
    {"role": "user", "content": "first question"},
    {"role": "assistant", "content": [{"type": "text", "text": "some answer"}]},
    {"role": "user", "content": "second question"},
]
TABLE = pd.DataFrame(
    {
        "member": [0, 1] * 30,
        "age": [float(20 + n) for n in range(60)],
        "height": [1.5 + n / 120 for n in range(60)],
        "plan": ["free", "team", "firm"] * 20,
        "name": [f"customer {n}" for n in range(60)],
    }
)


def perturbed_values(samples, perturbation, severity, workspace, **options):
    """Pairs of the clean and the perturbed value, as a run gives them to its pipeline."""
    seen = {}
    pipeline = seta.Pipeline("seen", source="value", **options)

    @pipeline.component
    def keep(value, meta):
        seen.setdefault(value["name"] if type(value) is dict else meta["n"], []).append(value)

    seta.run(pipeline, samples, [perturbation], [severity], workspace=workspace, replay=False)
    return [(clean, next((v for v in rest if v != clean), clean)) for clean, *rest in seen.values()]


def test_disfluency_adds_to_the_text_and_takes_nothing_from_it():
    text = "Please send order 12-B to anna@example.org before Friday."
    spoken = [seta.perturb(text, "disfluency", severity=level) for level in (1, 5)]
    assert len(text) < len(spoken[0]) < len(spoken[1])
    for one in spoken:
        assert re.sub(r"\b(um|uh), |\b(\w+), (?=\2\b)|\b\w+- ", "", one) == text


def test_a_distractor_is_an_unrelated_sentence_of_another_sample(tmp_path):
    texts = ["Where is my parcel?", "Where is my refund?", "Nice weather. Thanks a lot!"]
    samples = [seta.Sample(text, meta={"n": n}) for n, text in enumerate(texts)]
    pairs = dict(perturbed_values(samples, "distractor", 1, tmp_path))
    assert pairs[texts[0]].replace(texts[0], "").strip() in ("Nice weather.", "Thanks a lot!")
    assert pairs[texts[2]].replace(texts[2], "").strip() in texts[:2]


def test_a_paraphrase_is_made_once(tmp_path):
    asked = []

    def reword(text):
        asked.append(text)
        return f"{text}, take {len(asked)}"

    made = [seta.perturb("Why", paraphrase(reword, tmp_path), seed=seed) for seed in (0, 1)]
    assert made == ["Why, take 1"] * 2 and asked == ["Why"]
    with pytest.raises(seta.SetaError, match="must be text, not None"):
        seta.perturb("Why", paraphrase(lambda text: None, tmp_path))


def test_a_paraphrase_by_a_chat_client(tmp_path, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with serving() as server, openai.OpenAI(base_url=f"{server.url}/v1", api_key="-") as client:
        reworded = seta.perturb(CHAT, paraphrase(client, tmp_path, model="strict"))
        with pytest.raises(seta.SetaError, match="model="):
            paraphrase(client, tmp_path)
    assert reworded == [*CHAT[:3], {"role": "user", "content": "other"}]
    assert server.requests[0]["messages"][1]["content"] == "second question"


@pytest.mark.parametrize(
    ("aim", "turns"),
    [
        *(("user", [1, 3]), ("user1", [1]), ("user-1", [3]), ("user-2", [1]), ("user3", [])),
        *(("user-3", []), ("system", [0]), ("assistant1", [2])),
    ],
)
def test_a_perturbation_aims_at_any_turn(aim, turns):
    alone = seta.perturb(CHAT, f"typos@{aim}", severity=5)
    in_record = seta.perturb({"history": CHAT}, f"typos@history.{aim}", severity=5)["history"]
    for chat in (alone, in_record):
        assert [n for n, turn in enumerate(chat) if turn != CHAT[n]] == turns


def changed_columns(pairs):
    return {name for clean, new in pairs for name in clean if clean[name] != new[name]}


@pytest.mark.parametrize("name", ["number_noise", "rounding"])
def test_one_name_perturbs_all_numbers_and_keeps_whole_ones_valid(name, tmp_path):
    pairs = perturbed_values(TABLE, name, 5, tmp_path, fields=list(TABLE))
    assert {"age", "height"} <= changed_columns(pairs) <= {"member", "age", "height"}
    assert {new["member"] for _, new in pairs} == {0, 1}
    assert all(20 <= new["age"] <= 79 and new["age"] % 1 == 0 for _, new in pairs)


def test_a_row_loses_one_number_at_a_time(tmp_path):
    pairs = perturbed_values(TABLE, "missing_value", 1, tmp_path, fields=list(TABLE))
    assert {len(changed_columns([pair])) for pair in pairs} == {1}
    assert changed_columns(pairs) == {"member", "age", "height"}


@pytest.mark.parametrize(("name", "column"), [("", "plan"), ("@member", "member")])
def test_a_category_becomes_another_category(name, column, tmp_path):
    pairs = perturbed_values(TABLE, f"other_category{name}", 5, tmp_path, fields=list(TABLE))
    assert changed_columns(pairs) == {column}
    assert all(new[column] in set(TABLE[column]) - {clean[column]} for clean, new in pairs)


def test_by_default_a_category_gets_no_typos_and_a_repeated_sentence_does(tmp_path):
    pipeline = seta.Pipeline("plans", source="row")
    pipeline.main(name="price")(lambda row: row["plan"])
    asked = ["What does my plan cost?", "When does my plan end?"]
    rows = [
        {"plan": ("basic", "family plus")[n % 2], "asks": asked[n % 2], "name": f"Client {n}"}
        for n in range(4)
    ]
    run = seta.run(pipeline, rows, severities=[5], replay=False, workspace=tmp_path)
    used = set(run.pairs().perturbation)
    assert {name for name in used if name.endswith("@plan")} == {"other_category@plan"}
    assert {"keyboard_typos@asks", "keyboard_typos@name"} <= used


def test_what_is_refused_says_what_to_give(tmp_path):
    with pytest.raises(seta.SetaError, match="fields="):
        seta.load_samples(TABLE[["member", "age"]])
    with pytest.raises(seta.SetaError, match="no number column for 'rounding'"):
        perturbed_values(TABLE, "rounding", 1, tmp_path, fields=["plan", "name"])

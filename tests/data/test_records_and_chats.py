import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from seta import SetaError, load_samples, perturb
from seta.kinds import kind_of

ASKED = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Why?"}]
REPLY = {"role": "assistant", "content": "Because."}


def records(tmp_path, text, fields):
    (tmp_path / "rows.csv").write_text(text)
    return load_samples(tmp_path / "rows.csv", fields=fields)


def test_a_row_becomes_a_dict_of_images_texts_and_numbers(tmp_path):
    (folder := tmp_path / "set").mkdir()
    Image.new("RGB", (4, 3), "red").save(folder / "a.png")
    (folder / "credits.csv").write_text("path,author\na.png,nobody\n")
    (folder / "rows.csv").write_text(
        "Photo;Question;price;code;answer;shop\na.png;How much?;2.5;007;two;x\n;And?;NA;12;;y\n"
        "gone.png;Where?;3;1;;z\n"
    )
    for source in (folder, folder / "rows.csv", shutil.make_archive(str(folder), "zip", folder)):
        samples = load_samples(source, fields=["photo", "question", "price", "code"])
        first = samples[0]
        assert np.array_equal(first.value.pop("photo"), np.full((3, 4, 3), (255, 0, 0)))
        assert first.value == {"question": "How much?", "price": 2.5, "code": "007"}
        assert (first.id, first.label, first.meta) == ("a.png", "two", {"shop": "x"})
        assert samples[1].value == {"photo": None, "question": "And?", "price": None, "code": "12"}
        with pytest.raises(SetaError, match=r"no file 'gone\.png'"):
            samples[2]


def test_a_table_of_numbers_needs_no_column_of_text(tmp_path):
    [sample] = records(tmp_path, "Loans of May\n\nid,age,income\n17,41,5e4\n", ["age", "income"])
    assert (sample.id, sample.value) == ("17", {"age": 41, "income": 50_000.0})
    assert type(sample.value["age"]) is int
    frame = pd.DataFrame({"age": [41], "income": [5e4], "label": ["yes"]})
    [row] = load_samples(frame, fields=["age", "income"])
    assert (row.value, row.label) == (sample.value, "yes")


def test_rows_of_units_errors_and_sums_do_not_turn_numbers_into_text(tmp_path):
    text = "id,price\n,$\na,１２.５\nb,#DIV/0!\nc,2\nd,3\nTotal,17.5\n"
    samples = records(tmp_path, text, ["price"])
    with pytest.warns(UserWarning, match="no plain number"):
        assert [one.value["price"] for one in samples] == [12.5, 2, 3]
    assert len(samples.unreadable) == 2 and "line 7, which is a sum" in samples.notes[-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("age;income\n41;1,250\n", "line 2: 'income' holds '1,250'"),
        ("age,incom\n41,2\n", "Did you mean 'incom'"),
        ("41,2\n", "no row names a column 'age' or 'income'"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(SetaError, match=message):
        records(tmp_path, text, ["age", "income"])


@pytest.mark.parametrize("count", [1, 3])
def test_chat_lines_load_up_to_the_last_user_turn(tmp_path, count):
    (file := tmp_path / "chats.jsonl").write_text(
        f"{json.dumps({'messages': [*ASKED, REPLY], 'topic': 'x'})}\n" * count
    )
    found = [(one.value, one.label, one.meta) for one in load_samples(file)]
    assert found == [(ASKED, "Because.", {"topic": "x"})] * count


def test_a_chat_without_a_user_is_unreadable_and_the_others_load(tmp_path):
    lines = [{"id": "a", "messages": ASKED, "label": "kept"}, {"id": "b", "messages": [REPLY]}]
    (file := tmp_path / "chats.jsonl").write_text("\n".join(map(json.dumps, lines)))
    samples = load_samples(file)
    assert (samples[0].id, samples[0].value, samples[0].label) == ("a", ASKED, "kept")
    with pytest.raises(SetaError, match="line 2: 'messages' lacks a message from the user"):
        samples[1]


def test_a_row_of_units_is_no_record(write):
    table = "id,age,region\n,-,\na,30,North\nb,40,South"
    samples = load_samples(write({"a.csv": table}), fields=["age", "region"])
    assert [sample.value["age"] for sample in samples] == [30, 40]
    assert "none of the fields: a.csv, line 2" in samples.notes[-1]


CALL = {"type": "function_call", "call_id": "1", "name": "clock", "arguments": "{}"}
RESULT = {"type": "function_call_output", "call_id": "1", "output": "9:00"}
LOOKING = {"role": "assistant", "content": "Let me look."}
USE = [{"type": "text", "text": "Let me look."}, {"type": "tool_use", "id": "1", "input": {}}]


@pytest.mark.parametrize(
    ("replies", "label"),
    [
        ([LOOKING | {"tool_calls": [CALL]}], None),
        ([LOOKING | {"tool_calls": [CALL]}, {"role": "tool", "content": "9:00"}], None),
        (
            [{"role": "assistant", "function_call": CALL}, {"role": "function", "content": "9"}],
            None,
        ),
        ([{"role": "assistant", "content": USE}], None),
        ([LOOKING, CALL, RESULT], None),
        ([{"type": "reasoning", "summary": []}, CALL, RESULT, REPLY], "Because."),
        ([{"role": "tool", "content": "9:00"}, REPLY | {"tool_calls": []}], "Because."),
    ],
)
def test_only_a_final_reply_is_the_label(write, replies, label):
    [sample] = load_samples(write({"a.jsonl": json.dumps({"messages": ASKED + replies})}))
    assert (sample.value, sample.label) == (ASKED, label)


def test_the_input_of_the_responses_api_is_a_chat_whose_last_question_is_perturbed(write):
    question = {"role": "user", "content": [{"type": "input_text", "text": "And how is it now?"}]}
    chat = [*ASKED, CALL, RESULT, REPLY, question]
    lines = "\n".join(json.dumps({"input": one}) for one in (chat, "Why?"))
    first, second = load_samples(write({"a.jsonl": lines}))
    assert (first.value, second.value) == (chat, "Why?")
    *history, last = perturb(first.value, "keyboard_typos", severity=5)
    assert history == chat[:-1] and last != question


def test_records_of_phone_calls_are_no_chat():
    assert kind_of([{"type": "phone_call", "minutes": 3}]).name != "chat"


def test_a_named_index_is_a_column():
    [sample] = load_samples(pd.DataFrame({"id": ["a"], "text": ["Hi"]}).set_index("id"))
    assert (sample.id, sample.value) == ("a", "Hi")


@pytest.mark.parametrize(
    "columns", [{"words": ["Hi"]}, {"input": [2.5], "n": [1]}, {"text": ["Hi"], "box": [np.eye(2)]}]
)
def test_a_data_frame_may_hold_what_no_file_does(columns):
    [sample] = load_samples(pd.DataFrame(columns))
    assert [sample.value] == next(iter(columns.values()))

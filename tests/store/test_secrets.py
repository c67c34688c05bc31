"""No key reaches a file or a report. Every key here is fake."""

import dataclasses
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pydantic
import pytest

import seta
from seta.analysis.triage.detail import load_pair
from seta.handover import export_run
from seta.store.header import read_header
from seta.store.reader import read_run
from seta.usercode.redaction import REDACTED, redacted
from seta.usercode.tracebacks import summarise
from seta.values.encoding import decode, encode
from tests.store.test_formats import FORMATS

FAKE = "FAKE0123456789abcdef"
TEXTS = [f"please refund order {number}" for number in range(6)]


@pytest.mark.parametrize(
    "text",
    [
        "400 for url: http://127.0.0.1/v1?key={}&q=1",
        "http://127.0.0.1/a?b=1&X-Amz-Signature={}",
        "postgres://fox:{}@127.0.0.1/db",
        "Authorization: Bearer {}",
        "Invalid header value b'Bearer {}\\n'",
        "Cookie: theme=dark; session={}",
        "x-api-key: {}",
        '{{"accessToken": "{}", "n": 1}}',
        '"{{\\"api_key\\": \\"{}\\"}}"',
        "Client(api_key='{}', retries=2)",
        "[('x-goog-api-key', '{}')]",
        "export HF_TOKEN={}",
        "tool --token {} --fast",
        "Incorrect API key provided: {}",
        "it was sk-" + "ant-api03-{}, I think",
        "hf" + "_{0}{0}",
        "AI" + "za{0}{0}",
        "ey" + "J{0}.{0}.{0}",
        "-----BEGIN " + "PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----",
    ],
)
def test_a_secret_in_text_is_redacted_once_and_for_all(text):
    without = redacted(text.format(FAKE))
    assert "FAKE" not in without and "0123" not in without and redacted(without) == without


def test_what_surrounds_a_secret_stays():
    assert redacted(f"GET /v1?key={FAKE}&q=1 failed") == f"GET /v1?key={REDACTED}&q=1 failed"
    assert redacted("login(user='fox', password='a b')") == (
        f"login(user='fox', password='{REDACTED}')"
    )


@pytest.mark.parametrize(
    "value",
    [
        "I forgot my password: please reset it. The key point: a token of thanks.",
        "The bearer instrument is a secret. Signature: illegible",
        'ask(api_key=api_key, token=os.environ["TOKEN"], password=None, max_tokens=256)',
        "http://127.0.0.1:8000/docs?key=price&author=someone@example.org",
        "sk-learn-compatible-estimators-and-more",
        {"max_tokens": 256, "tokenizer": "bert-base-uncased-2019", "eos_token": "<|endoftext|>"},
        {"token": "internationalization", "tokens": ["secret", "garden"], "author": "Ann"},
        {"key": "photos/20240101123000.jpg", "sort_key": "created_at_descending"},
        {"password": 0.93, "api_key": None, "secret": False, "cookies": []},
        [("password", "NOUN"), ("key", "NOUN")],
        b"\xff\xd8 key=1",
    ],
)
def test_ordinary_values_stay_readable(value):
    assert decode(encode(value)) == value


@dataclasses.dataclass
class Account:
    login: str = dataclasses.field(default=FAKE, repr=False)


class Service(pydantic.BaseModel):
    login: str = pydantic.Field(FAKE, repr=False)


class Client:
    def __repr__(self):
        return f"<Client {'.' * 270} api_key={FAKE}>"


@pytest.mark.parametrize(
    "value",
    [
        Account(),
        Service(),
        Client(),
        SimpleNamespace(password="FAKE"),
        {"auth": ("fox", "FAKE")},
        {1: 2, "Ocp-Apim-Subscription-Key": "FAKE"},
        {"openai_key": FAKE},
        {"token": "FAKE-and-no-digit"},
        [(b"x-api-key", FAKE.encode())],
        ["tool", "--api-key", FAKE],
        f'{{"api_key": "{FAKE}"}}'.encode(),
        np.array([f"?token={FAKE}"]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_secret_in_a_value_is_not_stored(value):
    stored = repr(decode(encode(value)))
    assert "FAKE" not in stored and "[redac" in stored


def test_the_environments_secrets_are_known_by_their_values(monkeypatch):
    text = "FAKE/pass word and FAKE%2Fpass%20word, postgres, eu-central-1"
    assert redacted(text) == text
    monkeypatch.setenv("DB_PASSWORD", "FAKE/pass word")
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    monkeypatch.setenv("AWS_REGION", "eu-central-1")
    assert redacted(text) == f"{REDACTED} and {REDACTED}, postgres, eu-central-1"
    assert "FAKE" not in summarise(ValueError("." * 494 + "FAKE/pass word"))


def leaking_files(path, folder):
    formats = "--html", "--markdown", "--json", "--csv", "--handover"
    command = [sys.executable, "-m", "seta_dash", "export", str(path), *formats]
    subprocess.run([*command, "--out", f"{folder}/"], check=True, capture_output=True)
    files = [file for file in folder.rglob("*") if file.is_file()]
    assert len(files) >= len(formats)
    return [file.name for file in files if b"FAKE" in file.read_bytes()]


def test_a_run_and_its_reports_hold_no_key(tmp_path, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", f"{FAKE}e")
    pipeline, url = seta.Pipeline("keys", source="text"), f"http://127.0.0.1/v1?key={FAKE}&q=1"

    @pipeline.watch
    def ask(text, account, headers, api_key="FAKE", max_tokens=256):
        print("using", os.environ["MODEL_KEY"])
        seta.show("password", "FAKE")
        if "refund" not in text:
            raise ValueError(f"400 for url: {url}")
        return "billing"

    pipeline.main(name="main")(lambda text: ask(text, Account(), {"Authorization": "FAKE"}))
    samples = [seta.Sample(text, meta={"api_key": "FAKE"}) for text in TEXTS]
    run = seta.run(pipeline, samples, ["keyboard_typos"], [5], workspace=tmp_path, workers=2)
    assert run.failure_rate().value > 0 and f"using {REDACTED}" in read_header(run.path).meta["log"]
    assert b"FAKE" not in run.path.read_bytes() and "FAKE" not in run._repr_html_()
    assert leaking_files(run.path, tmp_path / "out") == []
    inputs = load_pair(read_header(run.path), 0).calls[0].clean.inputs
    assert (inputs["api_key"], inputs["max_tokens"]) == (REDACTED, 256)


def test_answers_that_differ_only_in_a_secret_still_differ(tmp_path):
    pipeline = seta.Pipeline("keys", source="text")
    pipeline.component(name="read", relations=[seta.relations.equal()])(
        lambda text: {"password": text}
    )

    def shout(text, severity, rng):
        return text.upper()

    run = seta.run(pipeline, TEXTS, [shout], [1], workspace=tmp_path)
    with read_run(run.path) as stored:
        answers = {output for [output] in stored.clean_outputs([0]).values()}
    assert run.failure_rate().value == 1 and len(answers) == len(TEXTS)


def test_an_older_run_is_redacted_as_it_is_shown_and_exported(tmp_path):
    old = shutil.copy(FORMATS / "2" / "keys.seta", tmp_path / "old.seta")
    before = old.read_bytes()
    detail = load_pair(read_header(old), 0)
    assert b"FAKE" in before and "FAKE" not in repr(detail) + seta.open_run(old)._repr_html_()
    assert detail.calls[0].clean.inputs["headers"]["Accept"] == "text/plain"
    assert leaking_files(old, tmp_path / "out") == [] and old.read_bytes() == before
    assert b"FAKE" not in export_run(old, tmp_path / "slim.seta", worst=1).read_bytes()


def test_an_older_run_loses_a_long_key_that_only_its_parameter_gives_away(tmp_path):
    old = shutil.copy(FORMATS / "2" / "keys.seta", tmp_path / "old.seta")
    with closing(sqlite3.connect(old)) as connection, connection:
        connection.execute("INSERT INTO vals VALUES ('ab', ?)", [encode(FAKE * 4)])
        connection.execute("""UPDATE calls SET inputs = '{"api_key": "#ab"}'""")
    assert "FAKE" not in repr(load_pair(read_header(old), 0))
    assert b"FAKE" not in export_run(old, tmp_path / "sent.seta").read_bytes()


def test_a_private_run_keeps_no_names_of_arguments_or_captions(tmp_path):
    pipeline = seta.Pipeline("private", source="text")

    @pipeline.watch
    def count(**words):
        seta.show(f"saw {sorted(words)}", 1)
        return len(words)

    pipeline.main(name="main")(lambda text: count(**dict.fromkeys(text.split())))
    run = seta.run(pipeline, TEXTS, ["drop_characters"], [5], workspace=tmp_path, private=True)
    assert len(run.pairs()) == len(TEXTS) and b"refund" not in run.path.read_bytes()


def test_nor_does_the_copy_of_an_older_one(tmp_path):
    old = FORMATS / "2" / "private.seta"
    assert b'"crop"' in old.read_bytes()
    assert b'"crop"' not in export_run(old, tmp_path / "sent.seta").read_bytes()

"""Chat clients, and tools with effects."""

import sys
from pathlib import Path

import openai
import pytest
from typer.testing import CliRunner

import seta
from seta.discovery.protocols import PROTOCOLS, events_of, read_reply, tokens_in
from seta.execution import prepare
from seta.inspection import ask as inquire
from seta.store import Settings
from seta.store.header import read_header
from seta.values.digest import digest
from seta.values.replies import Wire
from seta_dash.cli import app
from seta_dash.reports import contents
from tests.discovery import chats
from tests.discovery.chats import (
    EACH,
    PRICES,
    SENT,
    TEXTS,
    anthropic_stream,
    mailer,
    plain,
    raw,
    responses,
    send_email,
    streamed,
    turns,
)
from tests.discovery.service import rendered
from tests.discovery.shop import QUESTIONS, agent


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("said", ["It is red", '{"colour": "red"}', ("search", {"id": "7 8"})])
def test_a_reply_counts_by_what_it_says_streamed_or_not(protocol, said):
    sent = (rendered(protocol, said, is_streamed) for is_streamed in (False, False, True))
    replies = [read_reply(Wire(protocol, {"content-type": kind}, body)) for kind, body in sent]
    assert len({*map(digest, replies)}) == 1 and len({one.wire.body for one in replies}) == 3
    if isinstance(said, str):
        assert replies[2].text == said
        assert replies[2].parsed == ({"colour": "red"} if "{" in said else None)
    else:
        assert replies[2].tool_calls == [{"name": "search", "arguments": {"id": "7 8"}}]
    assert replies[2].finish_reason and tokens_in(events_of(*replies[2].wire[1:])) == (100, 10)


@pytest.mark.parametrize("ask", [plain, streamed, raw, responses, anthropic_stream])
def test_two_agents_on_one_client_are_two_components(service, ask):
    is_openai = ask is not anthropic_stream
    client = openai.OpenAI() if is_openai else pytest.importorskip("anthropic").Anthropic()

    def greet(text):
        return ask(client, "echo", turns("You greet customers.", "Hello"))

    def sort(text):
        return ask(
            client, "strict", turns(f"You sort tickets of {len(text)} letters: {text}", text)
        )

    def answer(text):
        return greet(text), sort(text)

    pipeline = seta.discover(answer, "refund 1")
    run = seta.run(pipeline, TEXTS[:6], ["keyboard_typos"], [5])
    assert dict(run.causes("output").share) == {"greet": 0, "sort": 1, "answer": 0}
    assert run.usage().calls.sum() == len(service.requests)


def test_an_async_client_with_two_prompts_in_one_place(service):
    client = openai.AsyncOpenAI()

    async def answer(text):
        for system, model in (("Repeat the ticket word for word.", "echo"), ("Sort it.", "strict")):
            given = {"model": model, "messages": turns(system, text), "stream": True}
            chunks = await client.chat.completions.create(**given)
            text = "".join([one.delta.content or "" async for c in chunks for one in c.choices])
        return text

    run = seta.run(seta.discover(answer, TEXTS[0]), TEXTS, ["keyboard_typos"], [5], concurrency=3)
    assert list(run.usage().index) == ["echo", "strict"]
    assert run.failure_rate("output").value > 0.5
    assert run.failure_rate("output", hardened=["echo"]).value == 0
    assert len(run.pairs()) == len(TEXTS)


def test_the_weak_tool_of_an_agent_that_rewords_is_found_and_each_call_is_counted(service):
    pipeline = agent("topic")
    with pytest.warns(UserWarning, match="These tools will really run: product, topic."):
        run = seta.run(pipeline, QUESTIONS[::2], ["keyboard_typos"], "2-5", prices=PRICES)
    usage = run.usage().loc["rules"]
    assert run.advice().components[0] == "topic"
    assert usage.calls == len(service.requests) <= 15 * len(run.pairs())
    assert (usage.input_tokens, usage.output_tokens) == (100 * usage.calls, 10 * usage.calls)
    assert usage.cost == pytest.approx(EACH * usage.calls)
    assert usage.replay_cost == pytest.approx(EACH * usage.replay_calls) and usage.replay_calls


def mailing_pipeline():
    SENT.clear()
    pipeline = seta.Pipeline("mail", source="text")
    route = pipeline.watch(lambda text: "billing" if "refund" in text else "desk", name="route")
    send = pipeline.watch(send_email, role="tool")
    pipeline.main(lambda text: (queue := route(text), send(queue), send("archive"))[0], name="main")
    return pipeline


def test_replay_repeats_no_call_of_a_tool_and_the_report_counts_them():
    with pytest.warns(UserWarning, match="These tools will really run: send_email."):
        run = seta.run(mailing_pipeline(), TEXTS, ["keyboard_typos"], [3, 5])
    usage = run.usage().loc["send_email"]
    assert usage.calls == len(SENT) and usage.replay_calls == 0
    note = contents.usage(read_header(run.path)).note
    assert note == f"Tools really ran: send_email {len(SENT)} times."


def test_a_stub_holds_for_references_that_were_taken_before(recwarn):
    pipeline = mailing_pipeline()
    pipeline.stub(chats, "send_email", returns="sent")
    run = seta.run(pipeline, TEXTS, ["keyboard_typos"], [5])
    assert not SENT and not recwarn and run.causes("output").share["route"] == 1
    assert not contents.usage(read_header(run.path)).note
    send_email("afterwards")
    assert SENT == ["afterwards"]


def test_a_stub_of_one_object_spares_others_and_may_be_a_function():
    sent = []

    class Mailer:
        async def send(self, to, *, urgent=False):
            sent.append(to)

    one, other, answers = Mailer(), Mailer(), set()
    kept = one.send

    async def main(text):
        answers.add(await kept("one"))
        await other.send("other")

    pipeline = seta.discover(main, "a", stubs=[(one, "send", lambda to: f"not to {to}")])
    seta.run(pipeline, TEXTS[:2], ["keyboard_typos"], [1])
    assert set(sent) == {"other"} and answers == {"not to one"}
    with pytest.raises(seta.SetaError, match="no 'sned' to stub"):
        pipeline.stub(one, "sned")
    with pytest.raises(seta.SetaError, match="not written in Python"):
        pipeline.stub(sys, "exit")


def test_finding_the_parts_calls_no_tool_so_that_a_stub_comes_in_time(service, capsys):
    ask, _ = mailer(openai.OpenAI())
    pipeline = seta.discover(ask, TEXTS[0])
    assert (
        not SENT
        and "Held back, so that no model inside is found: notify" in capsys.readouterr().out
    )
    pipeline.stub(chats, "send_email")
    with pytest.warns(UserWarning, match="really run: notify"):
        run = seta.run(pipeline, TEXTS[:2], ["keyboard_typos"], [5])
    assert not SENT and len(run.pairs()) == 2


@pytest.mark.filterwarnings("ignore:These tools")
@pytest.mark.parametrize("run_tools", [False, True])
def test_the_report_counts_what_the_tool_counts(service, run_tools):
    pipeline = seta.discover(mailer(openai.OpenAI())[0], TEXTS[0], run_tools=run_tools)
    assert len(SENT) == run_tools
    for _ in range(2):  # Only the first run counts what finding the parts took.
        run = seta.run(pipeline, TEXTS[:2], ["keyboard_typos"], [5])
        assert f"ran: notify {len(SENT)} times" in contents.usage(read_header(run.path)).note
        assert run.usage().input_tokens.sum() == 100 * len(service.requests)
        SENT.clear()
        service.requests.clear()


def test_a_tool_that_only_a_later_sample_is_offered_is_reported(service):
    ask, _ = mailer(openai.OpenAI())
    pipeline = seta.discover(lambda text: text == "a" or ask(text), "a")
    run = seta.run(pipeline, TEXTS[:1], ["keyboard_typos"], [5], replay=False)
    assert "The tool 'notify' was first offered" in str(read_header(run.path).meta["notes"])


def test_code_that_needs_a_tools_result_is_surveyed_as_far_as_it_gets(service, capsys):
    ask, functions = mailer(openai.OpenAI())
    seta.discover(lambda text: (ask(text), int(functions["notify"](text))), TEXTS[0])
    assert not SENT and "It raised ValueError without notify" in capsys.readouterr().out


APP = """
import openai, seta
from tests.discovery.chats import mailer

ask, functions = mailer(openai.OpenAI())

def notify(question):
    with open("sent.txt", "a") as file:
        print("sent", file=file)
    return "sent"

functions["notify"] = notify
pipeline = seta.discover(ask, "refund", samples=["refund 1", "refund 2"])
"""


@pytest.fixture
def app_file(tmp_path, monkeypatch, service):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    (tmp_path / "seta.toml").write_text("[prices]\nstrict = {input = 10, output = 100}\n")
    (tmp_path / "app.py").write_text(APP)
    return tmp_path / "app.py"


def test_the_terminal_lists_tools_then_estimates_and_the_report_counts_every_call(
    service, app_file
):
    ran = CliRunner().invoke(app, ["run", "app.py", "-p", "keyboard_typos", "-s", "5"])
    said = ["Its tools are held back", "will really run: notify", "tokens, a cost of 0."]
    assert sorted(said, key=ran.stderr.index) == said, ran.output
    [path] = Path(".seta").glob("*.seta")
    sent = len(Path("sent.txt").read_text().splitlines())
    assert f"Tools really ran: notify {sent} times." in " ".join(ran.stdout.split())
    assert seta.Run(path).usage().cost.sum(skipna=False) == pytest.approx(
        EACH * len(service.requests)
    )


def test_a_stub_is_named_in_the_terminal(app_file):
    words = ["run", "app.py", "-p", "keyboard_typos", "-s", "5", "--no-estimate", "--stub"]
    ran = CliRunner().invoke(app, [*words, "notify=sent"])
    assert (
        ran.exit_code == 0 and "will really run" not in ran.stderr and "notify (stub)" in ran.stdout
    )
    assert not Path("sent.txt").exists()
    with pytest.raises(seta.SetaError, match="no tool or Python function 'notfy'"):
        prepare(Settings(pipeline="app.py", stubs=("notfy",)))


def test_an_inquiry_that_nobody_agreed_to_ends_before_the_first_request(service, app_file):
    inquiry = inquire("trial", Settings(pipeline=str(app_file)), is_offline=True)
    assert inquiry.wait() and inquiry.needs_the_network and not service.requests

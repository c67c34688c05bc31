"""Chat clients, tools with effects, and what calls cost."""

import sys

import openai
import pytest

import seta
from seta.discovery.protocols import PROTOCOLS, read_reply
from seta.store.header import read_header
from seta.values.digest import digest
from seta_dash.reports import contents
from tests.discovery.service import rendered
from tests.discovery.shop import QUESTIONS, agent

PRICES = {"rules": {"input": 10, "output": 100}}
EACH = (100 * 10 + 10 * 100) / 1e6
TEXTS = [f"refund {number}" for number in range(12)]


def turns(system, text):
    return [{"role": "system", "content": system}, {"role": "user", "content": text}]


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("said", ["It is red", '{"colour": "red"}', ("search", {"id": "7 8"})])
def test_a_reply_counts_by_what_it_says_streamed_or_not(protocol, said):
    sent = (rendered(protocol, said, is_streamed) for is_streamed in (False, False, True))
    replies = [read_reply(protocol, "m", {"content-type": kind}, body) for kind, body in sent]
    assert len({*map(digest, replies)}) == 1 and len({one.wire.body for one in replies}) == 3
    if isinstance(said, str):
        assert replies[2].text == said
        assert replies[2].parsed == ({"colour": "red"} if "{" in said else None)
    else:
        assert replies[2].tool_calls == [{"name": "search", "arguments": {"id": "7 8"}}]
    assert replies[2].finish_reason and replies[2].wire[3:] == (100, 10)


def plain(client, model, messages):
    return client.chat.completions.create(model=model, messages=messages).choices[0].message.content


def streamed(client, model, messages):
    with client.chat.completions.create(model=model, messages=messages, stream=True) as chunks:
        return "".join(one.delta.content or "" for chunk in chunks for one in chunk.choices)


def raw(client, model, messages):
    response = client.chat.completions.with_raw_response.create(model=model, messages=messages)
    return response.parse().choices[0].message.content


def responses(client, model, messages):
    return client.responses.create(model=model, input=messages).output_text


def anthropic_stream(client, model, messages):
    given = {"system": messages[0]["content"], "messages": messages[1:], "max_tokens": 9}
    with client.messages.stream(model=model, **given) as stream:
        return stream.get_final_text()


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
    assert run.usage().calls.sum() == len(service.requests) - 2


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
    service.requests.clear()
    with pytest.warns(UserWarning, match="These tools will really run: product, topic."):
        run = seta.run(pipeline, QUESTIONS[::2], ["keyboard_typos"], "2-5", prices=PRICES)
    usage = run.usage().loc["rules"]
    assert run.advice().components[0] == "topic"
    assert usage.calls == len(service.requests) <= 15 * len(run.pairs())
    assert (usage.input_tokens, usage.output_tokens) == (100 * usage.calls, 10 * usage.calls)
    assert usage.cost == pytest.approx(EACH * usage.calls)
    assert usage.replay_cost == pytest.approx(EACH * usage.replay_calls) and usage.replay_calls


def sorter():
    client = openai.OpenAI()
    return seta.discover(lambda text: plain(client, "strict", turns("Sort.", text)), "a")


def test_max_cost_stops_a_run_that_can_be_resumed(service):
    pipeline, prices = sorter(), {"strict": PRICES["rules"]}
    run = seta.run(pipeline, TEXTS, ["keyboard_typos"], [5], prices=prices, max_cost=9.5 * EACH)
    assert run.usage().calls.sum() == 10 and "in cost is spent" in read_header(run.path).message
    run = seta.resume(run, pipeline, TEXTS, max_cost=1)
    assert len(run.pairs()) == 12
    assert run.usage().cost.sum() == pytest.approx(EACH * (len(service.requests) - 1))


def test_max_cost_is_not_taken_for_kept_where_the_cost_is_unknown(service):
    with pytest.raises(seta.SetaError, match="max_cost needs prices"):
        seta.run(sorter(), TEXTS, ["keyboard_typos"], max_cost=1)
    run = seta.run(sorter(), TEXTS, ["keyboard_typos"], prices=PRICES, max_cost=1)
    assert "the model 'strict' of 'plain' has no price" in read_header(run.path).message
    assert run.usage().cost.isna().all() and len(service.requests) < 10


def test_max_cost_is_not_taken_for_kept_once_a_chat_is_met_that_is_not_watched(service):
    client = openai.OpenAI()

    def answer(text):
        return plain(client, "rules", turns("Sort." if text == "a" else "Hand over.", text))

    run = seta.run(seta.discover(answer, "a"), TEXTS, ["typos"], prices=PRICES, max_cost=1)
    assert "a chat that is not watched" in read_header(run.path).message


SENT = []


def send_email(to):
    SENT.append(to)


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
    pipeline.stub(sys.modules[__name__], "send_email", returns="sent")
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


def test_the_table_of_fixes_has_the_cost_of_an_answer(service):
    client, pipeline = openai.OpenAI(), seta.Pipeline("sort", source="text")

    @pipeline.watch
    def sort(text):
        return client.chat.completions.create(model="strict", messages=turns("Sort.", text))

    @pipeline.fix("sort")
    def larger(text):
        return sort("refund").model_copy(update={"model": "large"})

    pipeline.main(lambda text: sort(text).choices[0].message.content, name="main")
    prices = PRICES | {"large": {"input": 30, "output": 300}}
    tried = seta.try_fixes(pipeline, TEXTS, ["keyboard_typos"], [5], ["larger"], prices=prices)
    assert dict(tried.table().cost) == pytest.approx({"no fix": EACH, "larger": 3 * EACH})

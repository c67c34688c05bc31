"""Fixes, faults, reuse and changes at a chat that was found."""

import asyncio
import json

import openai
import pytest

import seta
from seta.discovery.protocols import PROTOCOLS, read_reply, reply_of
from seta.discovery.rendering import rendered
from seta.store.header import read_header
from tests.discovery.chats import (
    EACH,
    PRICES,
    TEXTS,
    anthropic_stream,
    plain,
    responses,
    streamed,
    turns,
)

TOOL_CALL = {"name": "search", "arguments": {"id": "7 8"}}


def client_for(ask):
    is_anthropic = ask.__name__.startswith("anthropic")
    maker = pytest.importorskip("anthropic" if is_anthropic else "openai")
    name = "Async" * asyncio.iscoroutinefunction(ask) + ("Anthropic" if is_anthropic else "OpenAI")
    return getattr(maker, name)(max_retries=0)


def responses_stream(client, model, messages):
    with client.responses.stream(model=model, input=messages) as stream:
        return [*stream][-1].response.output_text


async def anthropic_async(client, model, messages):
    given = {"system": messages[0]["content"], "messages": messages[1:], "max_tokens": 9}
    return (await client.messages.create(model=model, **given)).content[0].text


async def anthropic_async_stream(client, model, messages):
    given = {"system": messages[0]["content"], "messages": messages[1:], "max_tokens": 9}
    async with client.messages.stream(model=model, **given) as stream:
        return "".join([text async for text in stream.text_stream])


def sorter(ask, seen, **options):
    client = client_for(ask)

    def answer(text):
        seen.append(ask(client, "strict", turns("Sort.", text)))
        return seen[-1]

    async def answer_later(text):
        seen.append(await ask(client, "strict", turns("Sort.", text)))
        return seen[-1]

    function = answer_later if asyncio.iscoroutinefunction(ask) else answer
    return seta.discover(function, "refund", **options)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("stream", [False, True])
def test_a_written_reply_is_read_as_it_was(protocol, stream):
    for text, calls in (('{"a": 1}', []), ("", [TOOL_CALL] * 2), ("Let me see.", [TOOL_CALL])):
        again = read_reply(rendered(reply_of(text, calls, "stop"), protocol, {"stream": stream}))
        assert again == reply_of(text, calls, again.finish_reason)


ASKS = [plain, streamed, responses, responses_stream]
ASKS += [anthropic_stream, anthropic_async, anthropic_async_stream]


@pytest.mark.parametrize("ask", ASKS)
def test_the_client_reads_a_faulty_reply_as_it_would_a_real_one(service, ask):
    seen = []
    faults = [f"{fault}@{ask.__name__}:5" for fault in ("empty", "cut_short", "swapped", "raises")]
    run = seta.run(sorter(ask, seen), ["refund", "cancel"], inject=faults)
    assert set(seen) == {"refund", "other", "", "ref", "ot"}
    effects = run.fault_effects().set_index("fault")
    assert dict(effects.silent) == {"empty": 1, "cut_short": 1, "swapped": 1, "raises": 0}
    assert effects.flagged["raises"] == 1
    assert run.usage().output_tokens.sum() == 10 * len(service.requests)


def test_a_fault_at_one_field_reaches_the_reader(service):
    client, seen = openai.OpenAI(), []

    def answer(text):
        seen.append(json.loads(plain(client, "echo", turns("Repeat.", json.dumps({"a": text})))))

    seta.run(seta.discover(answer, "x"), ["word"], inject="cut_short@plain.parsed.a:5")
    assert {"a": "wo"} in seen


@pytest.mark.parametrize("ask", [streamed, anthropic_async])
def test_the_table_of_fixes_has_the_cost_of_another_model(service, ask):
    pipeline, other = sorter(ask, []), openai.OpenAI()
    fix = pipeline.fix

    fix(ask.__name__, name="larger")(lambda **request: request | {"model": "lenient"})
    fix(ask.__name__, name="rules")(
        lambda messages, **_: "other" if "cancel" in messages[-1]["content"] else "refund"
    )
    fix(ask.__name__, name="other client")(
        lambda messages, **_: other.responses.create(model="lenient", input=messages)
    )
    prices = {"strict": PRICES["rules"], "lenient": {"input": 30, "output": 300}}
    names, texts = ["larger", "rules", "other client"], [*TEXTS[:6], "cancel it", "cancel"]

    def shout(text, severity, rng):
        return text.replace("refund", "REFUND")

    table = seta.try_fixes(pipeline, texts, [shout], [1], names, prices=prices).table()
    costs = {"no fix": EACH, "larger": 3 * EACH, "rules": 0, "other client": 3 * EACH}
    assert dict(table.cost) == pytest.approx(costs)
    assert table.failure_rate["no fix"] > 0.5 and not table.failure_rate[names].any()


def test_a_cleaner_before_a_chat_alters_only_what_the_user_said():
    from seta.discovery.chat_stand_ins import ChatStandIn
    from seta.pipelines.stand_ins import Cleaner

    call = ChatStandIn(cleaners=(Cleaner("loud", "text", str.upper),)).of(dict, "text", str)
    sent = call(model="small", messages=turns("Sort.", "hello"))
    assert sent == {"model": "small", "messages": turns("Sort.", "HELLO")}


def test_a_chat_with_a_version_is_reused_with_its_replies_as_they_were_sent(service):
    client, ids = openai.OpenAI(), []

    def answer(text):
        reply = client.chat.completions.create(model="strict", messages=turns("Sort.", text))
        ids.append(reply.id)
        return reply.choices[0].message.content

    def run(version, texts=TEXTS, **more):
        pipeline = seta.discover(answer, "a", version=version)
        ids.clear()
        service.requests.clear()
        return seta.run(pipeline, texts, ["keyboard_typos"], [5], **more)

    first, made, first_ids = run(1), len(service.requests), set(ids)
    second = run(1, reuse=first)
    assert len(service.requests) < made / 2 and len(first_ids & set(ids)) > len(TEXTS)
    assert list(second.pairs().failed) == list(first.pairs().failed)
    notes = read_header(run(None, TEXTS[:1], reuse=run(None, TEXTS[:1])).path).meta["notes"]
    assert "Give it a version=" in notes[0]


def version_of(client, model, greeting, tidy):
    def greet(text):
        return plain(client, "echo", turns(greeting, "Hello"))

    def sort(text):
        return plain(client, model, turns("You sort.", text))

    def answer(text):
        return greet(text), sort(tidy(text))

    return seta.discover(answer, "refund")


@pytest.mark.parametrize(
    ("model", "tidy", "culprit"), [("echo", str.strip, "sort"), ("strict", str.upper, "answer")]
)
def test_a_change_is_put_down_to_the_chat_or_to_the_code_that_made_it(
    service, model, tidy, culprit
):
    client = openai.OpenAI()
    old = version_of(client, "strict", "You greet.", str.strip)
    found = seta.explain_change(old, version_of(client, model, "Be kind.", tidy), TEXTS[:8])
    effects = dict(found.effects().effect)
    assert found.components == (culprit,) and effects.pop(culprit) == pytest.approx(-1)
    assert "greet" in effects and not any(effects.values())


@pytest.mark.filterwarnings("ignore:These tools")
def test_a_change_is_put_down_to_a_tool_that_was_found(service):
    def agent(search):
        def ask(text):
            offered = [{"type": "function", "function": {"name": "search"}}]
            reply = client.chat.completions.create(
                model="strict", messages=turns("Help.", text), tools=offered
            )
            return search(reply.choices[0].message.tool_calls[0].function.arguments)

        return seta.discover(ask, "refund")

    client = openai.OpenAI()
    old, new = agent(lambda words: words.lower()), agent(lambda words: words.upper())
    assert seta.explain_change(old, new, TEXTS[:8]).components == ("search",)

"""What calls cost, held against the service's own list of requests."""

import math
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import anthropic
import openai
import pytest

import seta
from seta.inspection import calls_a_service
from seta.pipelines.code_digest import code_digest
from seta.pipelines.plan import make_plan
from seta.store.header import read_header
from seta_dash.reports import contents
from tests.discovery.chats import EACH, PRICES, TEXTS, anthropic_stream, plain, streamed, turns

ALL_PRICES = dict.fromkeys(("strict", "echo", "vectors", "voice"), PRICES["rules"])


def sorter():
    client = openai.OpenAI()
    return seta.discover(lambda text: plain(client, "strict", turns("Sort.", text)), "a")


def test_max_cost_stops_a_run_that_can_be_resumed(service):
    pipeline = sorter()
    run = seta.run(pipeline, TEXTS, ["keyboard_typos"], [5], prices=ALL_PRICES, max_cost=9.5 * EACH)
    assert len(service.requests) == 10 and "in cost is spent" in read_header(run.path).message
    run = seta.resume(run, pipeline, TEXTS, max_cost=1)
    assert len(run.pairs()) == 12
    assert run.usage().cost.sum() == pytest.approx(EACH * len(service.requests))


@pytest.mark.parametrize("maker", [openai.OpenAI, anthropic.Anthropic])
def test_a_client_that_was_used_is_the_same_code_as_a_new_one(service, maker):
    used = maker()
    (plain if maker is openai.OpenAI else anthropic_stream)(used, "strict", turns("Sort.", "a"))
    others = maker(), maker(base_url=f"{service.url}/other"), maker(default_headers={"beta": "1"})
    digests = [code_digest([one]) for one in (used, *others)]
    assert [one.total == digests[0].total for one in digests[1:]] == [True, False, False]
    assert digests[0].opaque


def test_max_cost_lets_a_fix_be_tried_that_needs_no_new_reply(service):
    client = openai.OpenAI()
    pipeline = seta.Pipeline("sorter", source="text")

    @pipeline.watch
    def sort(text):
        return plain(client, "strict", turns("Sort.", text))

    @pipeline.watch
    def shout(label):
        return label.upper()

    @pipeline.main
    def answer(text):
        return shout(sort(text))

    @pipeline.fix("shout")
    def shout_by_letter(label):
        return "".join(map(str.upper, label))

    options = {"severities": [5], "prices": ALL_PRICES, "max_cost": 1}
    tried = seta.try_fixes(
        pipeline, TEXTS, ["keyboard_typos"], fixes=["shout_by_letter"], **options
    )
    assert "max_cost" not in str(tried) and tried.trials[1].samples


def test_max_cost_is_not_taken_for_kept_where_the_cost_is_unknown(service):
    with pytest.raises(seta.SetaError, match="max_cost needs prices"):
        seta.run(sorter(), TEXTS, ["keyboard_typos"], max_cost=1)
    run = seta.run(sorter(), TEXTS, ["keyboard_typos"], prices=PRICES, max_cost=1)
    assert "the model 'strict' of 'plain' has no price" in read_header(run.path).message
    assert run.usage().cost.isna().all() and len(service.requests) < 10


def test_a_chat_that_is_not_watched_is_the_main_functions(service):
    client = openai.OpenAI()

    def answer(text):
        return plain(client, "strict", turns("Sort." if text == "a" else "Hand over.", text))

    run = seta.run(seta.discover(answer, "a"), TEXTS[:3], ["keyboard_typos"], [5])
    assert dict(run.usage().calls) == {"plain": 1, "answer": len(service.requests) - 1}


@pytest.mark.parametrize("concurrency", [1, 3])
def test_embeddings_judges_resources_and_rewordings_all_count(service, concurrency):
    client, pipeline = openai.OpenAI(), seta.Pipeline("sort", source="text")

    def embed(text):
        return client.embeddings.create(model="vectors", input=text).data[0].embedding

    def agrees(clean, perturbed):
        return plain(client, "echo", turns("Judge.", f"{clean}?")) == f"{perturbed}?"

    pipeline.resource(lambda: embed("index"), name="index")
    pipeline.component(lambda text, index: embed(text) > index, name="search")
    pipeline.component(lambda search: not search, name="local")

    @pipeline.component(relations=[agrees])
    def reply(text, local):
        return streamed(client, "echo", turns("Repeat.", text))

    reworded = seta.perturbations.paraphrase(client, "kept", model="strict")
    run = seta.run(pipeline, TEXTS[:3], [reworded], prices=ALL_PRICES, concurrency=concurrency)
    usage, asked = run.usage(), [one["model"] for one in service.requests]
    tokens = usage.input_tokens / 100
    assert tokens["search"] + tokens["resource index"] == asked.count("vectors")
    assert tokens["perturbation paraphrase"] == asked.count("strict") == 3
    assert tokens["relations of reply"] == sum("Judge." in str(one) for one in service.requests) > 0
    assert tokens.sum() == len(asked) and usage.cost["local"] == 0
    expected = EACH * (len(asked) - asked.count("vectors") / 2)
    assert usage.cost.sum(skipna=False) == pytest.approx(expected)


def test_a_request_on_a_components_own_thread_is_that_components(service):
    client, pipeline = openai.OpenAI(), seta.Pipeline("sort", source="text")
    with ThreadPoolExecutor(1) as pool:
        ask = lambda text: pool.submit(plain, client, "strict", turns("Sort.", text)).result()  # noqa: E731
        pipeline.component(ask, name="sort")
        run = seta.run(pipeline, TEXTS[:2], ["keyboard_typos"], [5])
    assert dict(run.usage().input_tokens) == {"sort": 100 * len(service.requests)}


def test_what_cannot_be_seen_or_counted_is_said_and_is_not_free(service):
    client, pipeline = openai.OpenAI(), seta.Pipeline("sort", source="text")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    @pipeline.component
    def by_hand(text):
        return direct.open(f"{service.url}/v1/embeddings", b'{"input": "a"}').read()

    @pipeline.component
    def speak(text):
        return client.audio.speech.create(model="voice", input=text, voice="alloy").content

    run = seta.run(pipeline, TEXTS[:2], ["keyboard_typos"], [5], prices=ALL_PRICES)
    assert all(map(math.isnan, run.usage().cost))
    note = contents.usage(read_header(run.path)).note
    assert "'by_hand' calls a service whose use cannot be seen" in note
    assert "the replies of 'speak' give no count" in note


def test_a_busy_service_blames_nobody_and_a_refusal_is_the_clients_own_error(service):
    client, errors = openai.OpenAI(), []

    def answer(text):
        service.statuses += {"busy": [503], "long": [400]}.get(text, []) * (not errors.count(text))
        errors.append(text)
        try:
            return plain(client, "strict", turns("Sort.", text))
        except openai.BadRequestError:
            errors.append(400)

    def to(text):
        return seta.perturbations.Perturbation(text, lambda *_: text, severity=1)

    run = seta.run(seta.discover(answer, "a"), ["a"], [to("busy"), to("long")], replay=False)
    assert list(run.pairs().failed) == [False, True] and errors.count(400) == 1


def test_a_run_is_estimated_if_its_code_can_reach_a_client(service):
    client, remote, local = openai.OpenAI(), seta.Pipeline("remote"), seta.Pipeline("local")
    remote.component(lambda image: client, name="ask")
    local.component(lambda image: image, name="copy")
    assert [calls_a_service(make_plan(one)) for one in (remote, local)] == [True, False]


def test_a_client_that_does_not_send_by_httpx_is_refused(service, monkeypatch):
    monkeypatch.setattr(openai, "DefaultHttpxClient", dict)
    with pytest.raises(seta.SetaError, match="openai does not send by httpx"):
        sorter()

import asyncio
import uuid
from types import SimpleNamespace
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage, RemoveMessage
from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

import seta
from seta import SetaError, relations
from seta.adapters import from_langgraph
from seta.adapters.scratch_store import ScratchStore
from seta.pipelines.plan import make_plan

QUESTIONS = [f"{number} plus one" for number in range(6)]


def shouted(text, severity, rng):
    return text.upper()


def agent(weak, is_async=False, **compiling):
    """A model calls a tool and then answers. As chat APIs do, it refuses an unasked result."""

    def add_one(text: str) -> int:
        """Adds one to the number in a text."""
        return int(text.split()[0]) + 1 + (weak == "tools" and text.isupper())

    def model(state):
        question, *rest = state["messages"]
        if not rest:
            call = {"name": "add_one", "args": {"text": question.content}, "id": uuid.uuid4().hex}
            return {"messages": [AIMessage("", tool_calls=[call])]}
        assert rest[1].tool_call_id == rest[0].tool_calls[0]["id"]
        is_lost = weak == "model" and question.content.isupper()
        return {"messages": [AIMessage("?" if is_lost else rest[1].content, id=uuid.uuid4().hex)]}

    async def async_model(state):
        return model(state)

    builder = StateGraph(MessagesState).add_node("model", async_model if is_async else model)
    builder.add_node("tools", ToolNode([add_one])).add_edge(START, "model")
    builder.add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    return builder.compile(**compiling)


def adapted(graph, **options):
    return from_langgraph(
        graph,
        inputs=lambda text: {"messages": [("user", text)]},
        answer=lambda state: state["messages"][-1],
        **options,
    )


@pytest.mark.parametrize("is_async", [False, True])
def test_new_message_ids_make_no_culprit_and_no_history_is_shared(is_async, tmp_path):
    from langgraph.checkpoint.memory import InMemorySaver

    graph = agent("model", is_async, checkpointer=InMemorySaver())
    run = seta.run(adapted(graph), QUESTIONS, [shouted], [1], workspace=tmp_path)
    shares = {"model": 1, "add_one": 0, "final answer": 0}
    assert run.causes("output").share.to_dict() == shares
    assert set(run.calls().query("component == 'add_one'").status) == {"ok"}
    assert not graph.checkpointer.storage


def test_a_replayed_tool_result_answers_the_call_that_was_made(tmp_path):
    same_tool = relations.equal(of=lambda update: len(update["messages"][0].tool_calls))
    pipeline = adapted(agent("tools"), relations={"model": [same_tool]})
    run = seta.run(pipeline, QUESTIONS, [shouted], [1], workspace=tmp_path)
    assert run.causes("output").fixed_alone["add_one"] == 1


def test_a_stubbed_tool_never_runs_and_another_is_announced(tmp_path):
    graph = agent(None)
    with pytest.warns(UserWarning, match="These tools will really run: add_one."):
        seta.run(adapted(graph), QUESTIONS[:2], [shouted], [1], workspace=tmp_path)
    pipeline, tools = adapted(graph), graph.nodes["tools"].bound.tools_by_name
    pipeline.stub(SimpleNamespace(**tools), "add_one", returns=lambda text: text)
    run = seta.run(pipeline, QUESTIONS[:2], [shouted], [1], workspace=tmp_path)
    assert run.failure_rate("output").value == 1
    assert not any(one.has_effects for one in make_plan(pipeline).graph.components)


def test_a_wrong_name_or_an_uncompiled_graph_is_refused():
    with pytest.raises(SetaError, match=r"no part 'modle'\. Did you mean 'model'"):
        adapted(agent(None), relations={"modle": []})
    with pytest.raises(SetaError, match="compiled graph"):
        adapted(agent(None).builder)


class State(TypedDict, total=False):
    messages: Annotated[list, add_messages]
    seen: str


def graph_of(*nodes, **compiling):
    builder = StateGraph(State).add_sequence([(f"n{at}", one) for at, one in enumerate(nodes)])
    return builder.add_edge(START, "n0").compile(**compiling)


def asked(state):
    return state["messages"][0].content


def shares(pipeline, tmp_path):
    run = seta.run(pipeline, QUESTIONS, [shouted], [1], workspace=tmp_path)
    assert set(run.pairs().status) == {"scored"}
    if not run.failure_rate("output").value:
        return {}
    return {name: share for name, share in run.causes("output").share.items() if share}


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("weak", ["triage", "reply"])
def test_a_hand_over_to_the_parent_is_the_subgraphs_result(weak, is_async, tmp_path):
    def hand_over(state):
        mark = AIMessage(str(weak == "triage" and asked(state).isupper()))
        update = {"messages": [*state["messages"], mark]}
        return Command(goto="reply", update=update, graph=Command.PARENT)

    def reply(state):
        _, mark = state["messages"]
        return {
            "messages": [AIMessage(f"{mark.content} {weak == 'reply' and asked(state).isupper()}")]
        }

    builder = StateGraph(State).add_node("triage", graph_of(hand_over), destinations=("reply",))
    graph = builder.add_node(reply).add_edge(START, "triage").compile()
    assert shares(adapted(graph, is_async=is_async), tmp_path) == {weak: 1}


@pytest.mark.parametrize("weak", ["n0", "n1"])
def test_a_subgraph_is_not_blamed_for_the_question_that_it_hands_on(weak, tmp_path):
    def speaking(name):
        def speak(state):
            said = [one.content for one in state["messages"][1:]]
            return {"messages": [AIMessage(f"{said} {weak == name and asked(state).isupper()}")]}

        return speak

    graph = graph_of(graph_of(speaking("n0")), speaking("n1"))
    assert shares(adapted(graph), tmp_path) == {weak: 1}


@pytest.mark.parametrize("weak", ["n0", "n2"])
def test_a_replayed_removal_finds_its_message(weak, tmp_path):
    def note(state):
        return {
            "messages": [AIMessage("old"), AIMessage(str(weak == "n0" and asked(state).isupper()))]
        }

    def trim(state):
        return {"messages": [RemoveMessage(state["messages"][1].id)]}

    def reply(state):
        _, mark = state["messages"]
        return {
            "messages": [AIMessage(f"{mark.content} {weak == 'n2' and asked(state).isupper()}")]
        }

    assert shares(adapted(graph_of(note, trim, reply)), tmp_path) == {weak: 1}


async def echo(text: str) -> str:
    """Gives its text in lower case."""
    return text.lower()


def calling_echo(state):
    call = {"name": "echo", "args": {"text": asked(state)}, "id": uuid.uuid4().hex}
    return {"messages": [AIMessage("", tool_calls=[call])]}


def with_async_edge():
    async def route(state):
        return "n0"

    builder = StateGraph(State).add_node("n0", lambda state: {"messages": [AIMessage("Hi")]})
    return builder.add_conditional_edges(START, route).compile()


CHAIN = RunnableLambda(asked) | RunnableLambda(echo).with_retry() | (lambda x: {"messages": [x]})


@pytest.mark.parametrize(
    "graph",
    [
        lambda: graph_of(calling_echo, ToolNode([echo], handle_tool_errors=True)),
        lambda: graph_of(graph_of(calling_echo, ToolNode([echo]))),
        lambda: graph_of(CHAIN),
        with_async_edge,
    ],
    ids=["tool", "tool of a subgraph", "chain", "edge"],
)
def test_whatever_is_async_only_is_awaited(graph, tmp_path):
    pipeline = adapted(graph(), relations={"final answer": [is_an_answer]})
    assert shares(pipeline, tmp_path) == {}


def is_an_answer(clean, perturbed):
    return clean == perturbed and clean["content"] in (*QUESTIONS, "Hi")


def test_the_context_reaches_the_nodes(tmp_path):
    def greet(state, runtime):
        return {"messages": [AIMessage(runtime.context["greeting"])]}

    judged = {"final answer": [is_an_answer]}
    assert (
        shares(adapted(graph_of(greet), context={"greeting": "Hi"}, relations=judged), tmp_path)
        == {}
    )


@pytest.mark.parametrize("is_async", [False, True])
def test_each_sample_finds_the_store_as_the_user_left_it(is_async, tmp_path):
    def greet(state, *, store):
        greeting = store.get(("words",), "greeting").value["text"]
        store.put(("words",), "greeting", {"text": "Hello again"})
        return {"messages": [AIMessage(greeting)]}

    (store := InMemoryStore()).put(("words",), "greeting", {"text": "Hi"})
    options = {"is_async": is_async, "relations": {"final answer": [is_an_answer]}}
    assert shares(adapted(graph_of(graph_of(greet), store=store), **options), tmp_path) == {}
    assert [item.value for item in store.search(())] == [{"text": "Hi"}]


def test_a_node_that_tells_another_through_the_store_is_named(tmp_path):
    def write(state, *, store):
        store.put(("notes",), "loud", {"is": asked(state).isupper()})
        return {"seen": "yes"}

    def read(state, *, store):
        return {"messages": [AIMessage(str(store.get(("notes",), "loud").value))]}

    pipeline = adapted(graph_of(write, read, store=InMemoryStore()))
    run = seta.run(pipeline, QUESTIONS, [shouted], [1], workspace=tmp_path)
    assert "n0" in run.advice().components


def test_a_scratch_store_answers_as_the_real_one_would():
    index = {"dims": 2, "embed": lambda texts: [[1.0, len(text)] for text in texts]}
    users, real = InMemoryStore(index=index), InMemoryStore(index=index)
    for store in (users, real):
        for number in range(1, 5):
            store.put(("a",), str(number), {"t": "x" * number})
    answers = []
    for store in (ScratchStore(users), real):
        store.delete(("a",), "1")
        store.put(("a",), "4", {"t": ""})
        asyncio.run(store.aput(("b", "c"), "9", {"t": "x" * 9}))
        found = store.search((), query="", limit=9), store.search((), query="x", limit=2, offset=1)
        answers.append(
            (
                sorted(item.key for item in found[0]),
                [(item.key, item.value) for item in found[1]],
                store.get(("a",), "1"),
                asyncio.run(store.aget(("a",), "2")).value,
                store.list_namespaces(),
            )
        )
    assert answers[0] == answers[1]
    assert [item.value["t"] for item in users.search(())] == ["x", "xx", "xxx", "xxxx"]


def as_a_service_sends(text, **parts):
    """With all that is new in each reply, or follows the length of the prompt."""
    name, tokens = uuid.uuid4().hex, sum(map(str.isupper, text))
    call = {"name": "clock", "id": name}
    return AIMessage(
        [{"type": "tool_use", "input": {}, **call}],
        id=name,
        tool_calls=[{"args": {}, **call}],
        additional_kwargs={"tool_calls": [call]} | parts.get("additional_kwargs", {}),
        response_metadata={"id": name, "usage": tokens, "trace": name}
        | parts.get("response_metadata", {}),
    )


def test_ids_and_usage_make_no_failure(tmp_path):
    graph = graph_of(lambda state: {"messages": [as_a_service_sends(asked(state))]})
    assert shares(adapted(graph), tmp_path) == {}


@pytest.mark.parametrize(
    ("field", "key"),
    [
        ("additional_kwargs", "parsed"),
        ("response_metadata", "finish_reason"),
        ("response_metadata", "confidence"),
    ],
)
def test_what_comes_beside_the_content_is_the_models_output(field, key, tmp_path):
    def model(state):
        reply = as_a_service_sends(asked(state), **{field: {key: asked(state).isupper()}})
        return {"messages": [reply]}

    def show(state):
        return {"messages": [AIMessage(str(getattr(state["messages"][-1], field)[key]))]}

    assert shares(adapted(graph_of(model, show)), tmp_path) == {"n0": 1}

"""A compiled LangGraph graph as a pipeline of plain code."""

import inspect
from collections.abc import Callable, Collection, Mapping
from contextvars import ContextVar
from typing import Any

from seta.adapters.parts import MAIN, components_of, read_through
from seta.errors import SetaError
from seta.pipelines.definition import Pipeline
from seta.usercode.fields import fields_of

# What LangGraph hands a node beside the state. It is new in every run, so it is no input.
_config: ContextVar[Any] = ContextVar("config")


def from_langgraph(
    graph: Any,
    *,
    inputs: Callable[[Any], Any],
    answer: Callable[[Any], Any] = lambda state: state,
    relations: Mapping[str, Any] | None = None,
    glue: Collection[str] = (),
    name: str = "langgraph",
    **options: Any,
) -> Pipeline:
    """Makes a component of each node. The graph itself is left as it is.

    A node's output is its update of the state, without the ids and usage figures of messages. The
    graph runs without its checkpointer and cache, so that samples do not share a history.

    Args:
        graph: What `StateGraph.compile()` returned. Its nodes may be async.
        inputs: From a sample to the graph's input.
        answer: From the final state to the answer.
        relations: By node, or for "final answer". Those left out are not judged, yet have a share.
        glue: Nodes that only prepare the next one's input. Prompt templates are glue anyway.
        name: The pipeline's name.
        **options: As for `seta.Pipeline`, such as `samples` and `perturbations`.

    Raises:
        SetaError: The graph is not compiled, or a name is no node of it.

    Example:
        >>> pipeline = from_langgraph(
        ...     graph, inputs=lambda text: {"question": text}, answer=lambda state: state["answer"]
        ... )
    """
    if not (hasattr(graph, "nodes") and hasattr(graph, "ainvoke")):
        raise SetaError(
            f"from_langgraph needs a compiled graph, not {type(graph).__name__}. "
            "Pass what builder.compile() returns."
        )
    from langchain_core.prompts import BasePromptTemplate

    pipeline = Pipeline(name, source="sample", **options)
    runnables = {one: node.bound for one, node in graph.nodes.items() if one != "__start__"}
    templates = [one for one, bound in runnables.items() if isinstance(bound, BasePromptTemplate)]
    is_async = any(map(_needs_a_loop, runnables.values()))
    nodes = dict(graph.nodes)
    for node, own in components_of(runnables, [*glue, *templates], relations).items():
        watched = _watched(pipeline, node, runnables[node], own, is_async)
        nodes[node] = nodes[node].copy({"bound": _as_runnable(watched)})
    copy = graph.copy({"nodes": nodes, "checkpointer": None, "cache": None})

    def run(sample: Any) -> Any:
        return _essence(answer(copy.invoke(inputs(sample))))

    async def run_async(sample: Any) -> Any:
        return _essence(answer(await copy.ainvoke(inputs(sample))))

    pipeline.main(name=MAIN, relations=(relations or {}).get(MAIN))(run_async if is_async else run)
    return pipeline


def _needs_a_loop(bound: Any) -> bool:
    if inner := getattr(bound, "nodes", None):
        return any(_needs_a_loop(node.bound) for node in inner.values())
    return getattr(bound, "func", None) is None and hasattr(bound, "afunc")


def _watched(
    pipeline: Pipeline, name: str, bound: Any, relations: Any, is_async: bool
) -> Callable[[Any], Any]:
    def node(state: Any) -> Any:
        return bound.invoke(state, _config.get())

    async def async_node(state: Any) -> Any:
        return await bound.ainvoke(state, _config.get())

    function = async_node if is_async else node
    own = getattr(bound, "func", None) or getattr(bound, "afunc", None)
    function.__doc__ = own.__doc__ if inspect.isfunction(own) else None
    watched = pipeline.watch(name=name, relations=relations)(function)
    read_through(pipeline, name, _essence)
    return watched


def _as_runnable(watched: Callable[[Any], Any]) -> Any:
    from langchain_core.runnables import Runnable

    class WatchedNode(Runnable[Any, Any]):
        def invoke(self, input: Any, config: Any = None, **_: Any) -> Any:
            _config.set(config)
            return _answering_these_calls(watched(input), input)

        async def ainvoke(self, input: Any, config: Any = None, **_: Any) -> Any:
            _config.set(config)
            return _answering_these_calls(await watched(input), input)

    return WatchedNode()


def _answering_these_calls(update: Any, state: Any) -> Any:
    """A replayed tool result has the call id of another run, which a chat API would refuse."""
    results = [one for one in _messages(update) if one.type == "tool"]
    asking = [one for one in _messages(state) if one.type == "ai"]
    asked = [call["id"] for call in asking[-1].tool_calls] if asking else []
    if len(results) == len(asked) and {one.tool_call_id for one in results} != set(asked):
        for result, call in zip(results, asked, strict=True):
            result.tool_call_id = call
    return update


def _messages(value: Any) -> list[Any]:
    from langchain_core.messages import BaseMessage

    if isinstance(value, BaseMessage):
        return [value]
    parts = value if isinstance(value, list | tuple) else (fields_of(value) or {}).values()
    return [message for part in parts for message in _messages(part)]


def _essence(value: Any) -> Any:
    """Messages get new ids and usage figures in every run."""
    from langchain_core.messages import BaseMessage

    if isinstance(value, BaseMessage):
        calls = [(call["name"], call["args"]) for call in getattr(value, "tool_calls", ())]
        said = {"role": value.type, "content": value.content}
        return said | {"tool_calls": calls} if calls else said
    if not _messages(value):
        return value
    if isinstance(value, list | tuple):
        return [_essence(item) for item in value]
    return {name: _essence(item) for name, item in (fields_of(value) or {}).items()}

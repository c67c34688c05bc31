"""A compiled LangGraph graph as a pipeline of plain code."""

import inspect
from collections.abc import Callable, Collection, Mapping
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from seta.adapters.parts import MAIN, components_of, read_through
from seta.errors import SetaError
from seta.pipelines.definition import Pipeline

# What LangGraph hands a node beside the state. It is new in every run, so it is no input.
_config: ContextVar[Any] = ContextVar("config")
# Where LangChain's runnables and tools keep a function, and its async form.
_FORMS = (("func", "afunc"), ("func", "coroutine"), ("_transform", "_atransform"))


def from_langgraph(
    graph: Any,
    *,
    inputs: Callable[[Any], Any],
    answer: Callable[[Any], Any] = lambda state: state,
    relations: Mapping[str, Any] | None = None,
    glue: Collection[str] = (),
    name: str = "langgraph",
    context: Any = None,
    is_async: bool | None = None,
    **options: Any,
) -> Pipeline:
    """Makes a component of each node and of each tool. The graph itself is left as it is.

    A node's output is its update of the state, without the ids and usage figures of messages. The
    graph runs without its checkpointer and cache, so that samples do not share a history. Each
    reads the graph's store as it is, and what it writes there is forgotten.

    Args:
        graph: What `StateGraph.compile()` returned. Its nodes may be async.
        inputs: From a sample to the graph's input.
        answer: From the final state to the answer.
        relations: By node or tool, or for "final answer". Any other is not judged, yet has a share.
        glue: Nodes that only prepare the next one's input. Prompt templates, and nodes that run
            tools, are glue anyway.
        name: The pipeline's name.
        context: What `graph.invoke` takes as `context=`. It is the same for all samples.
        is_async: Whether to use `ainvoke`. By default, if a node, edge or tool is async only.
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

    from seta.adapters.langchain_messages import essence
    from seta.adapters.scratch_store import ScratchStore

    pipeline = Pipeline(name, source="sample", **options)
    runnables = {one: node.bound for one, node in graph.nodes.items() if one != "__start__"}
    templates = [one for one, bound in runnables.items() if isinstance(bound, BasePromptTemplate)]
    is_async = _needs_a_loop(graph, set()) if is_async is None else is_async
    nodes = dict(graph.nodes)
    tools = _tools_of(runnables)
    glue = [*glue, *templates, *(one for one in runnables if _tools_of({one: runnables[one]}))]
    for node, own in components_of(runnables | tools, glue, relations).items():
        if node in tools:
            _watch_tool(pipeline, node, tools[node], own, is_async)
            continue
        watched = _watched(pipeline, node, runnables[node], own, is_async)
        read_through(pipeline, node, essence)
        nodes[node] = nodes[node].copy({"bound": _as_runnable(watched)})
    copy = graph.copy({"nodes": nodes, "checkpointer": None, "cache": None})

    def fresh() -> Any:
        return copy if graph.store is None else copy.copy({"store": ScratchStore(graph.store)})

    def run(sample: Any) -> Any:
        return essence(answer(fresh().invoke(inputs(sample), context=context)), of_answer=True)

    async def run_async(sample: Any) -> Any:
        state = await fresh().ainvoke(inputs(sample), context=context)
        return essence(answer(state), of_answer=True)

    pipeline.main(name=MAIN, relations=(relations or {}).get(MAIN))(run_async if is_async else run)
    return pipeline


def _tools_of(runnables: Mapping[str, Any]) -> dict[str, Any]:
    """The tools of the nodes that run some, by a name that no node has."""
    return {
        f"{name} (tool)" if name in runnables else name: tool
        for bound in runnables.values()
        for name, tool in getattr(bound, "tools_by_name", {}).items()
    }


def _watch_tool(pipeline: Pipeline, name: str, tool: Any, relations: Any, is_async: bool) -> None:
    """Where its own arguments arrive, without the id of the call or the run's callbacks."""
    from langchain_core.tools import BaseTool

    from seta.adapters.langchain_messages import essence

    if hasattr(tool, "coroutine"):
        attribute = "coroutine" if tool.coroutine and (is_async or not tool.func) else "func"
    else:
        attribute = "_arun" if is_async and type(tool)._arun is not BaseTool._arun else "_run"
    pipeline.watch_attribute(tool, attribute, name=name, relations=relations, role="tool")
    read_through(pipeline, name, essence)
    pipeline._tools[name] = tool


def _needs_a_loop(part: Any, seen: set[int]) -> bool:
    """Whether a graph, or any chain, tool or edge inside it, has only an async function."""
    from langchain_core.runnables import Runnable

    if id(part) in seen:
        return False
    seen.add(id(part))
    inner: Any = part.values() if isinstance(part, dict) else ()
    if isinstance(part, list | tuple):
        inner = part
    elif isinstance(part, Runnable):
        held = vars(part)
        if any(held.get(later) and not held.get(now) for now, later in _FORMS):
            return True
        nodes = [node.bound for node in held.get("nodes", {}).values()]
        inner = [*held.values(), *nodes, getattr(held.get("builder"), "branches", None)]
    return any(_needs_a_loop(one, seen) for one in inner)


def _watched(
    pipeline: Pipeline, name: str, bound: Any, relations: Any, is_async: bool
) -> Callable[[Any], Any]:
    from langgraph.errors import ParentCommand

    from seta.adapters.langchain_messages import without_this_runs_ids

    def node(state: Any) -> Any:
        try:
            update = bound.invoke(state, _config.get())
        except ParentCommand as raised:
            update = _handed_over(raised)
        return without_this_runs_ids(update, state)

    async def async_node(state: Any) -> Any:
        try:
            update = await bound.ainvoke(state, _config.get())
        except ParentCommand as raised:
            update = _handed_over(raised)
        return without_this_runs_ids(update, state)

    function = async_node if is_async else node
    own = getattr(bound, "func", None) or getattr(bound, "afunc", None)
    function.__doc__ = own.__doc__ if inspect.isfunction(own) else None
    return pipeline.watch(name=name, relations=relations)(function)


def _handed_over(raised: Any) -> Any:
    """A subgraph raises its command to the parent, though that is its result and no fault."""
    [command] = raised.args
    if command.graph == command.PARENT:  # Meant for a graph above this one.
        raise raised
    return replace(command, graph=None)


def _as_runnable(watched: Callable[[Any], Any]) -> Any:
    from langchain_core.runnables import Runnable

    from seta.adapters.langchain_messages import with_this_runs_ids

    class WatchedNode(Runnable[Any, Any]):
        def invoke(self, input: Any, config: Any = None, **_: Any) -> Any:
            _config.set(config)
            return with_this_runs_ids(watched(input), input)

        async def ainvoke(self, input: Any, config: Any = None, **_: Any) -> Any:
            _config.set(config)
            return with_this_runs_ids(await watched(input), input)

    return WatchedNode()

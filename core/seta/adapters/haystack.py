"""A Haystack pipeline as a pipeline of plain code."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from seta.adapters.metadata import counted_metadata
from seta.adapters.parts import MAIN, components_of, read_through
from seta.errors import SetaError
from seta.pipelines.definition import Pipeline

_GLUE = (
    "haystack.components.builders",
    "haystack.components.joiners",
    "haystack.components.converters.output_adapter",
)


def from_haystack(
    pipeline: Any,
    *,
    inputs: Callable[[Any], Any],
    answer: Callable[[Any], Any] = lambda result: result,
    relations: Mapping[str, Any] | None = None,
    glue: Collection[str] = (),
    name: str = "haystack",
    **options: Any,
) -> Pipeline:
    """Makes a component of each of Haystack's. The pipeline itself is left as it is.

    A component's output is the dict that its `run` returns, without the usage figures of replies.

    Args:
        pipeline: A `haystack.Pipeline` with its components connected.
        inputs: From a sample to what `pipeline.run` takes.
        answer: From what `pipeline.run` returns to the answer.
        relations: By name, or for "final answer". Those left out are not judged, yet have a share.
        glue: Components that only prepare the next one's input. Builders, joiners and output
            adapters are glue anyway, unless they are given relations.
        name: The pipeline's name.
        **options: As for `seta.Pipeline`, such as `samples` and `perturbations`.

    Raises:
        SetaError: It is no Haystack pipeline, or a name is no component of it.

    Example:
        >>> pipeline = from_haystack(
        ...     rag, inputs=lambda text: {"query": text}, answer=lambda out: out["llm"]["replies"]
        ... )
    """
    if not hasattr(pipeline, "walk"):
        raise SetaError(f"from_haystack needs a haystack.Pipeline, not {type(pipeline).__name__}.")
    ours = Pipeline(name, source="sample", **options)
    parts = dict(pipeline.walk())
    glued = [one for one, part in parts.items() if type(part).__module__.startswith(_GLUE)]
    for one, own in components_of(parts, [*glue, *glued], relations).items():
        ours.watch_attribute(parts[one], "run", name=one, relations=own)
        read_through(ours, one, _essence)

    @ours.main(name=MAIN, relations=(relations or {}).get(MAIN))
    def run(sample: Any) -> Any:
        return _essence(answer(pipeline.run(inputs(sample))), of_answer=True)

    return ours


def _essence(value: Any, of_answer: bool = False) -> Any:
    """Replies carry ids and usage figures that are new in every run."""
    from haystack.dataclasses import ChatMessage

    if isinstance(value, ChatMessage):
        said = {"role": value.role.value, "content": "\n".join(value.texts)}
        extras = {
            "tool_calls": [(call.tool_name, call.arguments) for call in value.tool_calls],
            "results": [one.result for one in value.tool_call_results],
            "errors": [one.result for one in value.tool_call_results if one.error],
            "images": value.images,
            "files": value.files,
            "name": value.name,
            "reasoning": [] if of_answer else [one.reasoning_text for one in value.reasonings],
            "meta": counted_metadata(value.meta, of_answer),
        }
        return said | {name: extra for name, extra in extras.items() if extra}
    if isinstance(value, list):
        return [_essence(item, of_answer) for item in value]
    if isinstance(value, dict):
        parts = {name: _essence(item, of_answer) for name, item in value.items()}
        if "replies" in value and (meta := value.get("meta")):
            each = meta if isinstance(meta, list) else [meta]
            parts["meta"] = [counted_metadata(one, of_answer) for one in each]
        return parts
    return value

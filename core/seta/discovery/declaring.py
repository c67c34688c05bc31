"""Making components of the parts that were found."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from seta.discovery.calls import ModelCall
from seta.discovery.libraries import CHAT, PROCESS, TOOL
from seta.discovery.lookout import Lookout
from seta.discovery.parts import Part, Sighting, part_for
from seta.discovery.protocols import without_ids
from seta.errors import SetaError
from seta.pipelines.component import Function
from seta.pipelines.definition import Pipeline
from seta.pipelines.interception import through_recorder


@dataclass(frozen=True)
class FoundParts:
    """Hands the calls of these parts to the run, and reports those of any other model."""

    pipeline: str
    parts: Sequence[Part]
    lookout: Lookout

    def __call__(self, report: Callable[[str, str], None]) -> AbstractContextManager[None]:
        def meet(sighting: Sighting, _: str, call: ModelCall) -> Any:
            if part := part_for(sighting, self.parts):
                made = call.function, call.args, call.kwargs
                return through_recorder(self.pipeline, part.name, *made)
            report(unwatched(sighting), call.label if sighting.library.kind == CHAT else "")
            return call.function(*call.args, **call.kwargs)

        return self.lookout.watching(meet)


def unwatched(sighting: Sighting) -> str:
    name, kind = sighting.names[0], sighting.library.kind
    remedy = (
        "Watch the function that starts it."
        if kind == PROCESS
        else "It was first met on a later sample: give seta.discover such a one in more=."
    )
    return f"'{name}' ({kind}) is not watched, so its errors count for another part. {remedy}"


def declare_parts(
    pipeline: Pipeline, stored: Sequence[Sequence[str]], relations: Mapping[str, Any]
) -> None:
    """`pipeline` is that of a bare function."""
    assert pipeline._bare
    parts, lookout = [Part(*one) for one in stored], Lookout(pipeline._bare)
    tools = {sighting.address: tool for tool, sighting in lookout.tools()}
    for part in parts:
        more = {"essence": without_ids, "is_sampled": True} if part.kind == CHAT else {}
        role = TOOL if part.kind == TOOL else None
        own = relations.get(part.name)
        pipeline._add(_described(part), part.name, own, {"role": role}, form="watched", **more)
        if part.address in tools:
            pipeline._tools[part.name] = tools[part.address]
    pipeline._found, pipeline._bare = FoundParts(pipeline.name, parts, lookout), None


def _described(part: Part) -> Function:
    """Stands for the part's own function, which is known only at each call."""

    def found(*args: Any, **kwargs: Any) -> Any:
        raise SetaError("A part that was found can only be called by its own main function.")

    found.__doc__ = f"Found as: {part.kind}."
    return found

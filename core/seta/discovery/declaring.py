"""Making components of the parts that were found."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from seta.discovery.calls import ModelCall
from seta.discovery.chat_stand_ins import ChatStandIn
from seta.discovery.clients import ServiceUnavailable
from seta.discovery.libraries import CHAT, PROCESS, TOOL
from seta.discovery.lookout import Lookout
from seta.discovery.parts import Part, Sighting, part_for
from seta.discovery.protocols import offered_tools, without_ids
from seta.errors import SetaError, suggest
from seta.pipelines.component import Function
from seta.pipelines.definition import Pipeline
from seta.pipelines.interception import through_recorder

_UNLISTED = "It may have really run, uncounted: give seta.discover such a sample in more=."
_OF_A_CHAT = {
    "essence": without_ids,
    "is_sampled": True,
    "retry_on": ServiceUnavailable,
    "stand_in_kind": ChatStandIn,
}


@dataclass(frozen=True)
class FoundParts:
    """Hands the calls of these parts to the run, and reports those of any other model."""

    parts: tuple[Part, ...]
    lookout: Lookout

    @property
    def function(self) -> Function:
        return self.lookout.function

    def __call__(
        self, pipeline: Pipeline, report: Callable[[str], None]
    ) -> AbstractContextManager[None]:
        # The user may since have declared one of them in another way.
        hooked = [part for part in self.parts if pipeline._declarations[part.name].is_found]

        def meet(sighting: Sighting, _: str, call: ModelCall) -> Any:
            for name in offered_tools(call.kwargs) if sighting.library.kind == CHAT else ():
                tool = self.lookout.own_tool(name)
                is_known = name in pipeline._declarations or part_for(tool, self.parts)
                if not is_known and self.lookout.function_named(name):
                    report(f"The tool '{name}' was first offered on a later sample. {_UNLISTED}")
            if (part := part_for(sighting, self.parts)) is None:
                report(unwatched(sighting))
            elif part in hooked:
                made = call.function, call.args, call.kwargs
                return through_recorder(pipeline.name, part.name, *made)
            return call.function(*call.args, **call.kwargs)

        return self.lookout.watching(meet, [part.function for part in hooked if part.function])


def unwatched(sighting: Sighting) -> str:
    name, kind = sighting.names[0], sighting.library.kind
    remedy = (
        "Watch the function that starts it."
        if kind == PROCESS
        else "It was first met on a later sample, or in a tool that was held back: give "
        "seta.discover such a sample in more=, or run_tools=True."
    )
    return f"'{name}' ({kind}) is not watched, so its errors count for another part. {remedy}"


def declare_parts(pipeline: Pipeline, stored: Sequence[Sequence[str]]) -> None:
    """Adds a component for each found part to the pipeline of a bare function."""
    bare = pipeline._bare
    assert bare
    parts, lookout = tuple(Part(*one) for one in stored), Lookout(bare.function)
    names = [*pipeline._declarations, *(part.name for part in parts)]
    if unknown := [name for name in bare.relations if name not in names]:
        raise SetaError(f"No part is called '{unknown[0]}'. {suggest(unknown[0], names)}")
    tools = {sighting.address: tool for tool, sighting in lookout.tools()}
    for part in (one for one in parts if one.name not in pipeline._declarations):
        more = {"form": "watched", "is_found": True} | (_OF_A_CHAT if part.kind == CHAT else {})
        role, own = TOOL if part.kind == TOOL else None, bare.relations.get(part.name)
        pipeline._add(
            _described(part), part.name, own, {"role": role, "version": bare.version}, **more
        )
        if part.address in tools:
            pipeline._tools[part.name] = tools[part.address]
        elif found := part.function and lookout.function_named(part.function):
            pipeline._tools[part.name] = found[0]
    pipeline._found, pipeline._bare = FoundParts(parts, lookout), None


def _described(part: Part) -> Function:
    """Stands for the part's own function, which is known only at each call."""

    def found(*args: Any, **kwargs: Any) -> Any:
        raise SetaError("A part that was found can only be called by its own main function.")

    found.__doc__ = f"Found as: {part.kind}."
    return found

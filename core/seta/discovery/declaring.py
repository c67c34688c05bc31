"""Making components of the parts that were found."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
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
from seta.pipelines.stubs import Stub, functions_of
from seta.pipelines.tools import code_behind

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
    """`pipeline` is that of a bare function."""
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


def stub_by_name(pipeline: Pipeline, stubs: Iterable[str]) -> None:
    """Each is "NAME" or "NAME=RESULT". A result that is JSON is given as its value."""
    for name, has_result, text in (one.partition("=") for one in stubs):
        result = text if has_result else "Done."
        with suppress(ValueError):
            result = json.loads(result)
        if not (functions := functions_of(_code_named(pipeline, name.strip()))):
            tools = [one.name for one in pipeline._declarations.values() if one.role == TOOL]
            raise SetaError(
                f"There is no tool or Python function '{name}' to stub. Name one that the pipeline "
                "calls, or give its module too, as in smtplib.SMTP.sendmail. "
                + suggest(name, tools)
                * bool(tools)
            )
        pipeline._stubs += (Stub(functions, result, is_method=False),)


def _code_named(pipeline: Pipeline, name: str) -> Any:
    if name in pipeline._declarations:
        return code_behind(pipeline, name)
    holder = pipeline._bare or pipeline._found
    roots = [holder] if holder else pipeline._declarations.values()
    for lookout in (Lookout(one.function) for one in roots):
        if tools := [tool for tool, sighting in lookout.tools() if name in sighting.names]:
            return tools[0]
        if found := lookout.function_named(name):
            return found[0]
    # Nothing is imported: a stored run must not choose which code runs.
    package, *path = name.split(".")
    target = sys.modules.get(package)
    for attribute in path:
        target = getattr(target, attribute, None)
    return target


def _described(part: Part) -> Function:
    """Stands for the part's own function, which is known only at each call."""

    def found(*args: Any, **kwargs: Any) -> Any:
        raise SetaError("A part that was found can only be called by its own main function.")

    found.__doc__ = f"Found as: {part.kind}."
    return found

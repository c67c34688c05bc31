"""Which components are tools that really run."""

from typing import Any

from seta.pipelines.definition import Pipeline
from seta.pipelines.stubs import is_stubbed


def has_effects(pipeline: Pipeline, name: str) -> bool:
    """Whether it is a tool, and no stub stands in for its code."""
    declared = pipeline._declarations[name]
    if declared.role != "tool" or declared.stand_in or not pipeline._stubs:
        return declared.role == "tool"
    return not is_stubbed(code_behind(pipeline, name), pipeline._stubs)


def code_behind(pipeline: Pipeline, name: str) -> Any:
    """The function, or the framework's object for a tool, that does a component's work."""
    declared = pipeline._declarations[name]
    if declared.attribute:
        return getattr(declared.attribute.owner, declared.attribute.name, None)
    return pipeline._tools.get(name, None if declared.is_found else declared.function)

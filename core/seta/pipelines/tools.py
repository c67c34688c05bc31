"""Which components are tools that really run."""

from typing import Any

from seta.pipelines.definition import Pipeline
from seta.pipelines.stubs import is_stubbed


def has_effects(pipeline: Pipeline, name: str) -> bool:
    """Whether it is a tool, and no stub stands in for its code."""
    declared = pipeline._declarations[name]
    if declared.role != "tool" or declared.stand_in or not pipeline._stubs:
        return declared.role == "tool"
    target: Any = declared.function
    if declared.attribute:
        target = getattr(declared.attribute.owner, declared.attribute.name, None)
    return not is_stubbed(pipeline._tools.get(name, target), pipeline._stubs)

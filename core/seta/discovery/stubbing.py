"""Stubs as `--stub` and New run give them: by the name of a tool or a function."""

import json
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from seta.discovery.libraries import TOOL
from seta.discovery.lookout import Lookout
from seta.errors import SetaError, suggest
from seta.pipelines.definition import Pipeline
from seta.pipelines.stubs import Stub, functions_of
from seta.pipelines.tools import code_behind


def stub_by_name(pipeline: Pipeline, stubs: Iterable[str]) -> None:
    """Adds stubs, each "NAME" or "NAME=RESULT". A result that is JSON is given as its value."""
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

"""A bare function as a pipeline, whose parts are yet to be found."""

import inspect
from contextlib import suppress
from typing import Any

from seta.errors import SetaError
from seta.pipelines.component import Bare, Function
from seta.pipelines.definition import META, Pipeline
from seta.pipelines.signatures import parameters


def bare_pipeline(function: Function, relations: Any = None, **options: Any) -> Pipeline:
    """A function of several parameters takes them from the fields of a record."""
    if not callable(function) or isinstance(function, type):
        raise SetaError(f"Expected a function of one sample, not {function!r}.")
    name, declared = main_name(function), []
    with suppress(SetaError):
        declared = parameters(name, function)
    required = [one for one, is_required in declared if is_required and one != META]
    is_direct = len(required) == 1 and required[0] != name and inspect.isroutine(function)

    def main(sample: Any) -> Any:
        if len(required) > 1:
            if not (isinstance(sample, dict) and sample.keys() >= set(required)):
                raise SetaError(
                    f"'{name}' takes {', '.join(required)}, so each sample must be a dict of "
                    "those. Or give a function of one parameter."
                )
            return function(**{one: sample[one] for one, _ in declared if one in sample})
        return function(sample)

    source = required[0] if is_direct else "sample"
    if len(required) > 1:
        options.setdefault("fields", required)
    pipeline = Pipeline(options.pop("name", name), source, **options)
    pipeline.main(function if is_direct else main, name=name, relations=relations)
    pipeline._bare = Bare(function)
    return pipeline


def main_name(function: Function) -> str:
    name = getattr(function, "__name__", type(function).__name__)
    return name if name.isidentifier() and name not in ("sample", META) else "main"

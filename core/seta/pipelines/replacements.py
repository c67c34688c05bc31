"""A copy of a pipeline with real code in a component's place, or with a cleaner before one.

The copy is a pipeline like any other: it runs, goes to workers, and reuses the calls of an earlier
run wherever its code is the same. Its components keep their relations and their label checks.

>>> seta.run(replaced(pipeline, [Replacement("matcher", fuzzy_matcher)]), reuse=baseline)
"""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from seta.errors import SetaError, suggest
from seta.pipelines.component import Declaration, Function, Replacement
from seta.pipelines.definition import Pipeline
from seta.pipelines.dependencies import glue_of, inputs_of, when_reads
from seta.pipelines.signatures import parameters
from seta.pipelines.stand_ins import Cleaner, StandIn, after_cleaning, renamed

# Ends the name of a resource or of glue that came from another version of the pipeline.
BORROWED = "__borrowed"
# How a component is called comes with its code. How it is judged does not.
CALLING = (
    *("for_each", "when", "key", "match_iou", "batch"),
    *("timeout", "retry_on", "retries", "stateful", "pure"),
)


@dataclass(frozen=True)
class Cleaning:
    """A cleaner before one component or, with None, before the whole pipeline."""

    cleaner: Cleaner
    component: str | None = None


def replaced(pipeline: Pipeline, changes: Iterable[Replacement | Cleaning]) -> Pipeline:
    """The pipeline with the changes. A component that nothing reads any more is left out."""
    mixed = object.__new__(Pipeline)
    vars(mixed).update({k: dict(v) if type(v) is dict else v for k, v in vars(pipeline).items()})
    # Replacements first, so that a cleaner stands before the new code.
    for change in sorted(changes, key=lambda change: isinstance(change, Cleaning)):
        if change.component not in (None, *pipeline._declarations):
            raise SetaError(
                f"Pipeline '{pipeline.name}' has no component '{change.component}'. "
                + suggest(str(change.component), pipeline._declarations)
            )
        if isinstance(change, Replacement):
            _replace(mixed, change)
        else:
            _clean(mixed, change)
    if any(one.form == "graph" for one in mixed._declarations.values()):
        _leave_out_unread(mixed, pipeline)
    return mixed


def _replace(mixed: Pipeline, change: Replacement) -> None:
    name, origin = change.component, change.origin
    declared = replace(mixed._declarations[name], version=change.version)
    if origin:
        mixed._other_names = tuple({*mixed._other_names, origin.name} - {mixed.name})
        if theirs := origin._declarations.get(name):
            declared = replace(declared, **{key: getattr(theirs, key) for key in CALLING})
    if declared.form == "watched":
        declared = replace(declared, stand_in=_stand_in(mixed, declared, change))
    elif origin:
        declared = replace(declared, function=_borrowed(mixed, origin, change.function))
        _borrow_components(mixed, origin, name)
    else:
        declared = replace(declared, function=change.function)
    mixed._declarations[name] = declared


def _stand_in(mixed: Pipeline, declared: Declaration, change: Replacement) -> StandIn:
    is_async = inspect.iscoroutinefunction
    may_be_async = declared.attribute or declared.is_found or is_async(declared.function)
    if is_async(change.function) and not may_be_async:
        raise SetaError(f"'{declared.name}' is not async, so its replacement cannot be.")
    owner = change.origin or mixed
    wanted = parameters(f"The replacement of '{declared.name}'", change.function)
    resources = {
        name: _borrowed_name(mixed, owner, name) if change.origin else name
        for name, _ in wanted
        if name in owner._resources
    }
    return declared.stand_in_kind(change.function, resources)


def _borrowed(mixed: Pipeline, origin: Pipeline, function: Function) -> Function:
    """The function, reading the resources and the glue of `origin`, which are brought along."""
    names = {
        name: _borrowed_name(mixed, origin, name)
        for name, _ in parameters("A replacement", function)
        if name in origin._resources or name in origin._glue
    }
    source = {origin.source: mixed.source} if origin.source != mixed.source else {}
    return renamed(function, names | source)


def _borrowed_name(mixed: Pipeline, origin: Pipeline, name: str) -> str:
    new = name + BORROWED
    if name in origin._glue:
        mixed._glue[new] = _borrowed(mixed, origin, origin._glue[name])
    else:
        mixed._resources[new] = _borrowed(mixed, origin, origin._resources[name])
        mixed._versions[new] = origin._versions[name]
    return new


def _borrow_components(mixed: Pipeline, origin: Pipeline, reader: str) -> None:
    """Brings along the components that `reader` reads and that only `origin` has."""
    for name in _read_by(origin, reader) if reader in origin._declarations else ():
        if name not in mixed._declarations:
            theirs = origin._declarations[name]
            function = _borrowed(mixed, origin, theirs.function)
            mixed._declarations[name] = replace(theirs, function=function, output=False)
            _borrow_components(mixed, origin, name)


def _clean(mixed: Pipeline, change: Cleaning) -> None:
    declarations, cleaner = mixed._declarations, change.cleaner
    main = next((name for name, one in declarations.items() if one.form == "main"), None)
    if (name := change.component or main) is None:
        return _clean_the_sample(mixed, cleaner)
    declared = declarations[name]
    if declared.form == "watched":
        stand_in = declared.stand_in or declared.stand_in_kind()
        stand_in = replace(stand_in, cleaners=(*stand_in.cleaners, cleaner))
        declarations[name] = replace(declared, stand_in=stand_in)
    else:
        spared = (*mixed._resources, "meta")
        function = after_cleaning(declared.function, cleaner, mixed.source, spared)
        declarations[name] = replace(declared, function=function)


def _clean_the_sample(mixed: Pipeline, cleaner: Cleaner) -> None:
    """In a graph the cleaner is a new first component, so that it runs once for all readers."""
    name = f"after_{cleaner.name}"
    to_cleaned = {mixed.source: name}
    mixed._glue = {key: renamed(glue, to_cleaned) for key, glue in mixed._glue.items()}
    later = {
        key: replace(one, function=renamed(one.function, to_cleaned))
        for key, one in mixed._declarations.items()
    }

    def clean(sample: Any) -> Any:
        return cleaner(sample)

    first = Declaration(name, renamed(clean, {"sample": mixed.source}), ())
    mixed._declarations = {name: first} | later


def _read_by(pipeline: Pipeline, name: str) -> list[str]:
    declared = pipeline._declarations[name]
    named = [*inputs_of(pipeline, declared), declared.for_each, when_reads(pipeline, declared)]
    return [one for one in named if one is not None and one in pipeline._declarations]


def _leave_out_unread(mixed: Pipeline, pipeline: Pipeline) -> None:
    """Otherwise a component whose only reader was replaced would count as a final answer."""

    def read_in(one: Pipeline) -> set[str]:
        return {name for reader in one._declarations for name in _read_by(one, reader)}

    were_read = read_in(pipeline)
    inner = {name for name in were_read if not pipeline._declarations[name].output}
    inner |= mixed._declarations.keys() - pipeline._declarations.keys()
    while unread := (inner & mixed._declarations.keys()) - read_in(mixed):
        mixed._declarations = {k: one for k, one in mixed._declarations.items() if k not in unread}
    glue = {name for reader in mixed._declarations for name in glue_of(mixed, reader)}
    mixed._glue = {name: one for name, one in mixed._glue.items() if name in glue}

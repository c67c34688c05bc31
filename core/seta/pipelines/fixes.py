"""Fixes by name: one that the pipeline declares, or a cleaner such as "denoise@detector"."""

from collections.abc import Iterable, Sequence

from seta.errors import SetaError, suggest
from seta.pipelines.cleaners import CLEANERS
from seta.pipelines.component import Replacement
from seta.pipelines.definition import Pipeline
from seta.pipelines.replacements import Cleaning, replaced


def changes_of(pipeline: Pipeline, names: Iterable[str]) -> list[Replacement | Cleaning]:
    changes: list[Replacement | Cleaning] = []
    for name in names:
        cleaner, _, component = name.partition("@")
        if name in pipeline._fixes:
            changes += pipeline._fixes[name].values()
        elif cleaner in CLEANERS:
            changes.append(Cleaning(CLEANERS[cleaner], component or None))
        else:
            raise SetaError(
                f"'{name}' is neither a @pipeline.fix of '{pipeline.name}' nor a built-in cleaner. "
                + suggest(name, [*pipeline._fixes, *CLEANERS])
            )
    return changes


def can_combine(pipeline: Pipeline, names: Sequence[str]) -> bool:
    """No two may replace one component, and no cleaner may be applied twice."""
    claims = [
        one.component if isinstance(one, Replacement) else one.cleaner
        for one in changes_of(pipeline, names)
    ]
    return len(set(claims)) == len(claims)


def with_fixes(pipeline: Pipeline, names: Sequence[str]) -> Pipeline:
    if not can_combine(pipeline, names):
        raise SetaError(f"The fixes {', '.join(names)} take one place twice. Choose among them.")
    return replaced(pipeline, changes_of(pipeline, names)) if names else pipeline

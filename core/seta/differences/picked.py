"""What each `of=` picked from a stored output."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from seta.pipelines.graph import ComponentInfo
from seta.relations.base import Criterion
from seta.relations.paths import Unreadable, pick
from seta.values.encoding import Unstored


def part_name(criterion: Criterion) -> str:
    """The field or function that `of=` names, which the criterion's name starts with."""
    return criterion.name.rpartition(": ")[0]


def judged_parts(info: ComponentInfo, output: Any, stored: Mapping[str, Any]) -> dict[int, Any]:
    """By the position of the criterion. Formats 1 and 2 stored none, but a field can be found."""
    parts = {int(place): part for place, part in stored.items() if type(part) is not Unstored}
    for place, criterion in enumerate(info.criteria):
        if not criterion.relation and isinstance(output, dict) and (name := part_name(criterion)):
            with suppress(Unreadable):
                parts[place] = pick(output, name)
    return parts

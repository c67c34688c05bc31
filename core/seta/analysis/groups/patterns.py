"""What the errors of one group have in common: as a test, as a title, and as a link holds it."""

import json
from dataclasses import dataclass
from typing import Self

import numpy as np

from seta.analysis.groups.own_errors import Errors
from seta.analysis.table import Array, Table
from seta.differences.difference import Kind
from seta.errors import SetaError

# What `before` and `after` must be. None is anything.
Sides = tuple[str | None, str | None]
# For each kind: the title of all its errors, of those that no named group has, and of those with
# both sides given. Then, where one side alone can make a group, the titles for each side.
_TITLES: dict[Kind, tuple[str, ...]] = {
    Kind.LABEL: (
        *("gives another label", "confuses other labels", "reads {0} as {1}"),
        *("misreads {0}", "wrongly gives {1}"),
    ),
    Kind.RELABELLED: (
        *("gives objects another class", "confuses other classes", "takes {0} for {1}"),
        *("takes {0} for something else", "takes other objects for {1}"),
    ),
    Kind.TEXT: (
        *("changes words or characters", "changes other words or characters"),
        *("reads “{0}” as “{1}”", "gets “{0}” wrong"),
    ),
    Kind.DROPPED: (
        *("drops items from its ranking", "drops other items from its ranking"),
        *("drops “{0}” from place {1}", "drops “{0}” from its ranking"),
        "drops the item in place {1} of its ranking",
    ),
    Kind.NUMBER: ("gives another number", "gives another number", "gives a {1} number"),
    Kind.LOST_OBJECT: ("loses objects", "loses other objects", "loses {0} objects"),
    Kind.NEW_OBJECT: ("invents objects", "invents other objects", "invents {0} objects"),
    Kind.MOVED_OBJECT: ("misplaces boxes", "misplaces other boxes", "misplaces {0} boxes"),
    Kind.LOST_MEMBER: ("leaves out items", "leaves out other items", "leaves out “{0}”"),
    Kind.NEW_MEMBER: ("adds items", "adds other items", "adds “{0}”"),
    Kind.LOST_FIELD: ("leaves out fields", "leaves out other fields", "leaves out the field {0}"),
    Kind.NEW_FIELD: ("adds fields", "adds other fields", "adds the field {0}"),
    Kind.CHANGED_FIELD: ("changes fields", "changes other fields", "changes the field {0}"),
    Kind.RAISED: ("raises an error", "raises other errors", "raises {0}"),
    Kind.STOPPED: ("gives no result", "gives no result", "{0}"),
    Kind.NOT_CALLED: ("skips calls", "skips other calls", "leads to a missing call of {0}"),
    Kind.ALSO_CALLED: ("adds calls", "adds other calls", "leads to an extra call of {0}"),
    Kind.BROKEN: ("gives another output", "gives another output", "breaks “{0}”"),
    Kind.OTHER_TEXT: ("gives a wholly different text",),
    Kind.EMPTY: ("gives nothing",),
    Kind.REORDERED: ("gives its items in another order",),
    Kind.NOT_RAISED: ("does not raise where it did",),
    Kind.ROUTE: ("changes which calls follow",),
}


@dataclass(frozen=True)
class Pattern:
    """A component's errors of one kind with these `sides`, in calls that have none of `without`."""

    component: str
    kind: Kind
    sides: Sides = (None, None)
    without: tuple[Sides, ...] = ()

    @property
    def token(self) -> str:
        fields = [self.component, self.kind, *self.sides, *self.without]
        return json.dumps(fields, separators=(",", ":"))

    @classmethod
    def from_token(cls, token: str) -> Self:
        try:
            component, kind, before, after, *without = json.loads(token)
            sides, *others = [_sides(*one) for one in ((before, after), *without)]
            pattern = cls(str(component), Kind(kind), sides, tuple(others))
            pattern.title  # noqa: B018 - a kind has no title for sides that it cannot have
        except (ValueError, TypeError, LookupError, RecursionError) as error:
            raise SetaError("That link names no failure group. Choose one in Triage.") from error
        return pattern

    @property
    def title(self) -> str:
        """Such as "speed_sign reads 80 as 30". It holds the run's data."""
        titles, (before, after) = _TITLES[self.kind], self.sides
        if not (before or after):
            phrase = titles[1 if self.without else 0]
        elif self.kind == Kind.TEXT and "" in self.sides:
            phrase = "drops {0}" if before else "adds {1}"
            before, after = ("spaces" if one == " " else f"“{one}”" for one in self.sides)
        else:
            phrase = titles[3 if after is None else 4 if before is None else 2]
        return f"{self.component} " + phrase.format(before or "nothing", after or "nothing")

    def errors_in(self, table: Table, errors: Errors) -> Errors:
        own = errors.of([table.graph.index(self.component)])
        own = own.select(own.of_kind(self.kind))
        entries = with_sides(own, self.sides)
        for sides in self.without:
            entries &= ~np.isin(own.unit, own.unit[with_sides(own, sides)])
        return own.select(entries)


def with_sides(errors: Errors, sides: Sides) -> Array:
    before, after = sides
    fits = [before in (None, old) and after in (None, new) for _, old, new in errors.changes]
    return np.array(fits, bool)[errors.change]


def _sides(before: object, after: object) -> Sides:
    return None if before is None else str(before), None if after is None else str(after)

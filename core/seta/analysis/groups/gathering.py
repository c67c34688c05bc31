"""Gathers own errors into groups: those that recur get a name, and the rest of a kind is one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from seta.analysis.groups.own_errors import Errors, has_a_share
from seta.analysis.groups.patterns import Pattern, Sides, with_sides
from seta.analysis.resampling import Estimate, rates
from seta.analysis.suspects import Suspect
from seta.analysis.table import Array, Table
from seta.differences.difference import Kind
from seta.store.records import Count

# Of a kind's errors, the share that earns a group: with both sides given, and with one.
_LEAST_SHARE, _LEAST_ONE_SIDED = 0.1, 0.3
# And the share that lets one stand for its kind, with the others as "the rest".
_LEAST_LEADING = 0.25
# A text can change in far more ways than a label.
_LEAST_OF_TEXT = 0.03
# A group that earlier ones mostly hold already would say the same again.
_LEAST_NEW = 0.4
_MOST_NAMED, _MOST_TRIED = 8, 40
_TWO_SIDED = (Kind.LABEL, Kind.RELABELLED, Kind.DROPPED, Kind.TEXT)
# These have few values, and each of them tells.
_ALWAYS_NAMED = {
    *(Kind.NUMBER, Kind.RAISED, Kind.STOPPED, Kind.NOT_CALLED, Kind.ALSO_CALLED, Kind.BROKEN)
}


@dataclass(frozen=True)
class Group:
    """A failure group.

    `rows` are its pairs in the table, and `turned` those of them whose answer it helped to turn.

    `rate` is its weighted share of all pairs, and `share` that of `turned` in the turned answers.
    """

    pattern: Pattern
    errors: Errors
    rows: Array
    turned: Array
    rate: Estimate
    share: Estimate


def turning_of(failure: str) -> str:
    """The definition by which an answer counts as turned."""
    return "wrong" if failure == "wrong" else "output"


def turned_answers(failure: str) -> str:
    """What a group's `share` is of."""
    return "answers that turned wrong" if failure == "wrong" else "changed answers"


def find_groups(
    table: Table, errors: Errors, suspects: Sequence[Suspect], failure: str
) -> list[Group]:
    """The groups of the failed pairs. Those that turn the most answers lead, then the commonest."""
    errors = errors.among(table, table.failed(failure))
    if not len(errors):
        return []
    found: list[tuple[Pattern, Errors]] = []
    kinds = list(Kind)
    kind_of = np.array([kinds.index(kind) for kind, _, _ in errors.changes])[errors.change]
    family = errors.component * len(kinds) + kind_of
    for code in np.unique(family).tolist():
        whole = Pattern(table.graph.names[code // len(kinds)], kinds[code % len(kinds)])
        found += _split(table, whole, errors.select(family == code))
    matters = has_a_share(table, suspects, turning_of(failure))
    members = np.zeros((len(table), len(found)), bool)
    for column, (_, own) in enumerate(found):
        members[own.rows(table), column] = True
    turned = members & matters[:, [table.graph.index(one.component) for one, _ in found]]
    figures = zip(
        rates(table, members), rates(table, turned, table.failed(turning_of(failure))), strict=True
    )
    groups = [
        Group(*one, np.flatnonzero(members[:, i]), np.flatnonzero(turned[:, i]), rate, share)
        for i, (one, (rate, share)) in enumerate(zip(found, figures, strict=True))
    ]
    return _ranked(groups)


def mildest_pairs(table: Table, group: Group, count: int) -> list[int]:
    """The ids of its least perturbed pairs, each of another sample; of `turned` ones if any."""
    rows = group.turned if len(group.turned) else group.rows
    severity = np.array([one.severity for one in table.conditions])[table.condition[rows]]
    # With the least else going wrong, this error is easiest to see.
    rows = rows[np.lexsort((table.count(Count.VIOLATING)[rows].sum(axis=1), severity))]
    firsts = np.unique(table.copy_of[rows], return_index=True)[1]
    return list(table.ids[rows[np.sort(firsts)[:count]]].tolist())


def _ranked(groups: list[Group]) -> list[Group]:
    """What is left over of a kind comes after the groups that were named in it."""

    def size(group: Group) -> tuple[float, float]:
        return group.share.value, group.rate.value

    def rank(group: Group) -> tuple[tuple[float, float], bool]:
        own = group.pattern
        named = [
            size(one)
            for one in groups
            if (one.pattern.component, one.pattern.kind) == (own.component, own.kind)
            and not one.pattern.without
        ]
        return (min(size(group), *named), False) if own.without else (size(group), True)

    return sorted(groups, key=rank, reverse=True)


def _split(table: Table, whole: Pattern, errors: Errors) -> Iterator[tuple[Pattern, Errors]]:
    """`errors` are one component's, of one kind."""
    rows, unit = errors.rows(table), errors.unit
    weight = np.zeros(unit.max() + 1)
    weight[unit] = table.weight[rows]
    is_covered, named = np.zeros(len(weight), bool), list[Sides]()
    is_always, largest = whole.kind in _ALWAYS_NAMED, 0.0
    for sides, least in _candidates(whole.kind, errors, table.weight[rows]):
        entries, units = with_sides(errors, sides), np.zeros(len(weight), bool)
        units[unit[entries]] = True
        size, new = weight[units].sum(), weight[units & ~is_covered].sum()
        recurs = np.ptp(table.copy_of[rows[entries]]) > 0 and size >= least * weight.sum()
        is_all_that_is_left = (units | is_covered).all() and whole.kind != Kind.TEXT
        if is_always or (new >= _LEAST_NEW * size and (recurs or is_all_that_is_left)):
            is_covered, largest = is_covered | units, max(largest, size)
            named.append(sides)
            yield Pattern(whole.component, whole.kind, sides), errors.select(entries)
        if len(named) == _MOST_NAMED and not is_always:
            break
    if largest < _LEAST_LEADING * weight.sum() and not is_always:
        # Its errors are scattered, so the kind as a whole is how it fails.
        yield whole, errors
    elif not is_covered.all():
        rest = Pattern(whole.component, whole.kind, without=tuple(named))
        yield rest, errors.select(~is_covered[unit])


def _candidates(kind: Kind, errors: Errors, weights: Array) -> list[tuple[Sides, float]]:
    """The heaviest first, each with the share that it needs. A word says more than its letters."""
    totals = np.bincount(errors.change, weights)
    exact: dict[Sides, float] = {
        errors.changes[index][1:]: totals[index] for index in np.flatnonzero(totals).tolist()
    }
    one_sided = defaultdict[Sides, list[float]](list)
    for (before, after), total in exact.items() if kind in _TWO_SIDED else ():
        # Any text has wrong letters, but not always one wrong word.
        halves: list[Sides] = [(before, None)] * (len(before or "") > 2)
        for sides in halves if kind == Kind.TEXT else [(before, None), (None, after)]:
            one_sided[sides].append(total)
    # One side makes a group only where no single change is most of it.
    sizes = exact | {s: sum(parts) for s, parts in one_sided.items() if sum(parts) > 2 * max(parts)}

    def rank(sides: Sides) -> tuple[float, str]:
        is_characters = kind == Kind.TEXT and all(len(side or "") <= 2 for side in sides)
        return -round(sizes[sides], 9) * (0.5 if is_characters else 1), str(sides)

    def least(sides: Sides) -> float:
        if kind == Kind.TEXT:
            return _LEAST_OF_TEXT
        return _LEAST_ONE_SIDED if None in sides else _LEAST_SHARE

    ordered = sorted(filter(any, sizes), key=rank)
    return [(sides, least(sides)) for sides in ordered[:_MOST_TRIED]]

"""Calls that each take several items, and so have no twins once the items are reordered."""

from collections import Counter
from collections.abc import Callable, Mapping

from seta.tracing.plain.batches import batches, row_digests
from seta.tracing.plain.lineage import Lineage
from seta.tracing.trace import Call, Invocation


def is_regrouped(twins: Mapping[Call, Call], lineage: Lineage) -> bool:
    """Whether one part's calls take the same items as their twins in all, but not each by each."""

    def rows(call: Call, made: Invocation) -> list[object]:
        digests = (row for name in batches(made, call.result) for row in row_digests(made, name))
        return [lineage.rows[row] for row in digests if row in lineage.rows]

    def mixture(_: Call, made: Invocation) -> list[object]:
        return [lineage.mixtures.get(made)]

    return _differ_in_groups(twins, rows) or _differ_in_groups(twins, mixture)


def _differ_in_groups(
    twins: Mapping[Call, Call], items: Callable[[Call, Invocation], list[object]]
) -> bool:
    now, clean = (
        [Counter(items(call, call.watched)) for call in side if call.watched]
        for side in (twins.keys(), twins.values())
    )
    return now != clean and _in_all(now) == _in_all(clean)


def _in_all(groups: list[Counter[object]]) -> Counter[object]:
    return Counter(item for group in groups for item in group.elements())

"""Which components of two runs are held to the same relations, so that their figures compare."""

from dataclasses import dataclass

from seta.analysis.phrasing import listed
from seta.pipelines.graph import ComponentInfo, Graph


@dataclass(frozen=True)
class CommonParts:
    """`components` have the same name and relations in both runs.

    `outputs` pairs an output of the earlier run with the later one's. `lost_outputs` are those of
    the earlier run that have no counterpart, and `notes` say what is left out, by kind of check.
    """

    components: tuple[str, ...]
    outputs: tuple[tuple[str, str], ...]
    lost_outputs: tuple[str, ...]
    rejudged: tuple[str, ...]
    notes: dict[str, str]


def common_parts(old: Graph, new: Graph) -> CommonParts:
    before, after = ({one.name: one for one in graph.components} for graph in (old, new))
    shared = [name for name in after if name in before]
    rejudged = [name for name in shared if not _judged_alike(before[name], after[name])]
    outputs = _paired_outputs(old, new)
    paired = {name for both in outputs for name in both}
    notes = {}
    if rejudged:
        notes["relations"] = f"The relations of {listed(rejudged)} differ."
    if lone := sorted((before.keys() ^ after.keys()) - paired):
        notes["components"] = f"Only one of the runs has {listed(lone)}."
    lost = {one.name for one in old.components if one.output} - {name for name, _ in outputs}
    return CommonParts(
        tuple(name for name in shared if name not in rejudged),
        tuple(outputs),
        tuple(sorted(lost)),
        tuple(rejudged),
        notes,
    )


def _judged_alike(one: ComponentInfo, other: ComponentInfo) -> bool:
    """The user's own code in a relation compares only where the same versions digested it."""
    (made_by, _, code), (also_by, _, other_code) = (
        info.relation_code.partition(":") for info in (one, other)
    )
    return set(one.criteria) == set(other.criteria) and (made_by != also_by or code == other_code)


def _paired_outputs(old: Graph, new: Graph) -> list[tuple[str, str]]:
    """By name, and the rest in order: a renamed or a new last step still gives the final answer."""
    before, after = ({c.name: c for c in graph.components if c.output} for graph in (old, new))
    paired = [(n, n) for n in before if n in after and _judged_alike(before[n], after[n])]
    free = [name for name in after if name not in before]
    for name in (name for name in before if name not in after):
        if twin := next((n for n in free if _judged_alike(before[name], after[n])), None):
            paired.append((name, twin))
            free.remove(twin)
    return paired

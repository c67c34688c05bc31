"""What has changed since a run was started, which would make resuming it unsound."""

import platform
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata

from seta.data import UnreadableSample
from seta.execution.experiment import Experiment
from seta.pipelines.graph import Graph, Node
from seta.pipelines.loading import file_digest
from seta.store.database import storable
from seta.store.header import Header
from seta.values.digest import digest

_LIBRARIES = (
    "seta-dash",
    "numpy",
    "scipy",
    "pillow",
    "torch",
    "transformers",
    "imagecorruptions-imaug",
)
_MOST_NAMED = 3


@cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[library] = metadata.version(library)
    return found


def identity(experiment: Experiment) -> dict[str, object]:
    samples = experiment.samples
    return {
        "origin": "" if experiment.settings.private else samples.origin,
        "count": len(samples),
        "ids": digest(list(samples.ids)).hex(),
        "file": file_digest(experiment.settings.pipeline),
    }


def changes(header: Header, experiment: Experiment, connection: sqlite3.Connection) -> list[str]:
    assert header.graph
    before, now = header.meta["data"], identity(experiment)
    found = list(_graph_changes(header.graph, experiment.plan.graph))
    if not found and before["file"] and now["file"] not in (None, before["file"]):
        found.append("the code of the pipeline's file changed")
    found += dict.fromkeys(
        f"perturbation '{old.perturbation}' changed"
        for old, new in zip(header.conditions, experiment.stored_conditions, strict=False)
        if old.code_digest != new.code_digest
    )
    if before["count"] != now["count"]:
        found.append(f"the data had {before['count']:,} samples and now has {now['count']:,}")
    elif before["ids"] != now["ids"]:
        found.append("the data's samples have other names or another order")
    elif altered := list(_altered_samples(experiment, connection)):
        more = f" and {len(altered) - _MOST_NAMED:,} more" if len(altered) > _MOST_NAMED else ""
        found.append(f"the data changed ({', '.join(altered[:_MOST_NAMED])}{more})")
    return found


def fits_tables(old: Graph, new: Graph) -> bool:
    """Whether results of the two can even stand in one run's columns."""

    def shape(node: Node) -> object:
        return node.name, node.reads, node.output, [c.name for c in node.criteria]

    return [shape(node) for node in old.nodes] == [shape(node) for node in new.nodes]


def _graph_changes(old: Graph, new: Graph) -> Iterator[str]:
    before, after = ({node.name: node for node in graph.nodes} for graph in (old, new))
    yield from (f"component '{name}' is gone" for name in before if name not in after)
    for name, node in after.items():
        if name not in before:
            yield f"component '{name}' is new"
        elif node.criteria != before[name].criteria:
            yield f"the relations of '{name}' changed"
        elif node != before[name]:
            yield f"component '{name}' changed"
    if before == after and old.names != new.names:
        yield "the components are in another order"


def _altered_samples(experiment: Experiment, connection: sqlite3.Connection) -> Iterator[str]:
    for index, stored in connection.execute(
        "SELECT id, digest FROM samples WHERE digest != ''"
    ).fetchall():
        try:
            same = digest(experiment.sample(index).value).hex() == stored
        except UnreadableSample:
            same = False
        if not same:
            yield storable(experiment.samples.ids[index])

"""What has changed since a run was started, which would make resuming it unsound."""

import platform
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata

from seta.data import UnreadableSample
from seta.errors import SetaError
from seta.execution.experiment import Experiment
from seta.execution.recording import plain_json
from seta.pipelines.graph import ComponentInfo, Graph
from seta.pipelines.loading import file_digest
from seta.relations.reading import same
from seta.store.database import storable
from seta.store.header import Header
from seta.store.reader import Reader
from seta.store.records import TRACED, condition_of, sample_of
from seta.values.digest import digest
from seta.values.encoding import decode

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
# An object that cannot be stored is described by its repr, which differs between processes.
_ADDRESS = re.compile(" at 0x[0-9a-fA-F]+")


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
        "ids": digest(list(map(str, samples.ids))).hex(),
        "file": file_digest(experiment.settings.pipeline),
        "categories": [] if experiment.settings.private else samples.categories,
    }


def changes(header: Header, experiment: Experiment, stored: Reader) -> list[str]:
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
    elif altered := [
        *_altered_samples(experiment, stored),
        *_altered_twins(experiment, stored),
    ]:
        more = f" and {len(altered) - _MOST_NAMED:,} more" if len(altered) > _MOST_NAMED else ""
        found.append(f"the data changed ({', '.join(altered[:_MOST_NAMED])}{more})")
    return found


def fits_tables(old: Graph, new: Graph) -> bool:
    """Whether results of the two can even stand in one run's columns."""

    def shape(component: ComponentInfo) -> object:
        return (
            component.name,
            component.reads,
            component.output,
            [c.name for c in component.criteria],
        )

    return [shape(component) for component in old.components] == [
        shape(component) for component in new.components
    ]


def _graph_changes(old: Graph, new: Graph) -> Iterator[str]:
    before, after = (
        {component.name: component for component in graph.components} for graph in (old, new)
    )
    yield from (f"component '{name}' is gone" for name in before if name not in after)
    for name, component in after.items():
        if name not in before:
            yield f"component '{name}' is new"
        elif component.criteria != before[name].criteria:
            yield f"the relations of '{name}' changed"
        elif before[name] != component:
            yield f"component '{name}' changed"
    if before.keys() == after.keys() and old.names != new.names:
        yield "the components are in another order"


def _altered_samples(experiment: Experiment, stored: Reader) -> Iterator[str]:
    for index, old in stored.samples().items():
        if not old.digest:
            continue
        name = storable(experiment.samples.ids[index])
        try:
            sample = experiment.sample(index)
        except UnreadableSample:
            yield name
            continue
        if digest(sample.value).hex() != old.digest:
            yield name
        elif old.status == TRACED and not experiment.settings.private:
            if _differs(old.label_json, sample.label):
                yield f"the label of {name}"
            elif _differs(old.meta_json, dict(sample.meta)):
                yield f"the meta of {name}"


def _altered_twins(experiment: Experiment, stored: Reader) -> Iterator[str]:
    for pair, old in stored.perturbed_digests().items() if experiment.twins else ():
        index, condition = sample_of(pair), condition_of(pair)
        if experiment.recordings([condition]):
            try:
                is_same = digest(experiment.perturbed(index, condition)).hex() == old
            except SetaError:
                is_same = False
            if not is_same:
                yield f"the twin of {storable(experiment.samples.ids[index])}"


def _differs(stored: str, value: object) -> bool:
    now, stored = (_ADDRESS.sub("", text) for text in (plain_json(value), stored))
    # Sets and dicts may be written in another order.
    return now != stored and not same(decode(now.encode()), decode(stored.encode()))

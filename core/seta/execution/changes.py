"""What has changed since a run was started, which would make resuming it unsound."""

import platform
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from typing import Any

from seta.analysis.phrasing import listed
from seta.data import UnreadableSample
from seta.errors import SetaError
from seta.execution.experiment import Experiment
from seta.execution.recording import plain_json
from seta.execution.reuse.checking import Work, check
from seta.execution.reuse.dependencies import Dependencies, reads_device, resources_of
from seta.execution.reuse.observing import VARIABLE
from seta.execution.reuse.source import Source
from seta.pipelines.graph import Graph
from seta.pipelines.loading import source_digest
from seta.relations.reading import same
from seta.store.database import storable
from seta.store.header import Header
from seta.store.reader import Reader
from seta.store.records import TRACED, UNSCORED, condition_of, sample_of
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
_MOST_NAMED = 4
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
        "file": source_digest(experiment.settings.pipeline),
        "categories": [] if experiment.settings.private else samples.categories,
    }


class Changes:
    """What differs between a stored run and the experiment that is to resume it."""

    def __init__(self, header: Header, experiment: Experiment, stored: Reader, now: Dependencies):
        assert header.graph
        self._header, self._experiment, self._now = header, experiment, now
        self._old, self._new = header.graph, experiment.plan.graph
        self._earlier = Dependencies(header.meta.get("dependencies", {}))
        self._stale: dict[str, str] = {}
        planned = stored.count_samples()[1] * len(experiment.conditions)
        self._has_work = len(stored.finished_pairs()) < planned or experiment.settings.find_limits
        # After an outage, a key or an address may have been mended: calls tell if it matters.
        self._had_outage = any(one.status == UNSCORED for one in stored.unscored_pairs())
        self._mended: set[str] = set()
        for what in now.digests:
            names = now.changed_code(self._earlier, what)
            if names and self._had_outage and now.bodies[what] == self._earlier.bodies[what]:
                self._mended.add(what)
            elif names:
                self._note(what, f"changed ({listed(names, most=_MOST_NAMED)})")
        self._other = [*_graph_changes(self._old, self._new)]
        before, file = header.meta["data"], source_digest(experiment.settings.pipeline)
        if not self.found and before["file"] and file not in (None, before["file"]):
            self._other.append("the code of the pipeline's file changed")
        self._other += _data_changes(before, experiment, stored)

    @property
    def found(self) -> list[str]:
        return [*self._stale.values(), *self._other]

    def check_calls(self, work: Work) -> None:
        """Adds what only calls can show: the files that are opened, and other results."""
        header, plan, earlier = self._header, self._experiment.plan, self._earlier
        if header.settings.private or not self._has_work:
            return
        source = Source(header, set(plan.components) - earlier.unfit - self._stale.keys())
        checks = check(source, self._experiment, source.components - source.random_components, work)
        for name in [name for name in self._now.digests if name not in self._stale]:
            resources = resources_of(plan, plan.components[name]) if name in plan.components else []
            files = self._now.changed_files(earlier, [name, *resources], header.revision)
            if files and self._had_outage and all(one.startswith(VARIABLE) for one in files):
                self._mended.add(name)
                files = []
            if files:
                self._note(name, f"changed ({listed(files, most=_MOST_NAMED)})")
            elif name in checks and checks[name].is_changed:
                self._note(name, "gives other results than it did")

    def _note(self, what: str, change: str) -> None:
        subject = f"component '{what}'" if what in self._new.names else what
        self._stale[what] = f"{subject} {change}"

    def refuse_unless(self, force: bool) -> None:
        what = f"Cannot resume {self._header.path.name}: {'; '.join(self.found)}."
        if _shape(self._old) != _shape(self._new):
            raise SetaError(f"{what} Its stored results have another shape, so start a new run.")
        if self.found and not force:
            raise SetaError(f"{what} Start a new run, or resume with --force to mix the results.")

    def accept(self) -> set[str]:
        """Carries over what still holds, and gives the components whose kept calls do not."""
        plan, stale = self._experiment.plan, {*self._stale, *self._mended}
        has_moved = self._header.settings.device != self._experiment.settings.device
        for name, component in plan.components.items():
            resources = resources_of(plan, component)
            if has_moved and reads_device(plan, resources):
                stale.add(name)
            elif name not in stale:
                self._now.inherit(self._earlier, resources)
        self._now.inherit(self._earlier, self._now.digests.keys() - stale)
        self._now.unfit |= self._earlier.unfit
        return stale


def _shape(graph: Graph) -> list[object]:
    """What must be equal for results to stand in one run's columns."""
    return [(c.name, c.reads, c.output, [k.name for k in c.criteria]) for c in graph.components]


def _graph_changes(old: Graph, new: Graph) -> Iterator[str]:
    before, after = ({one.name: one for one in graph.components} for graph in (old, new))
    yield from (f"component '{name}' is gone" for name in before if name not in after)
    for name, component in after.items():
        if name not in before:
            yield f"component '{name}' is new"
        elif component.criteria != before[name].criteria:
            yield f"the relations of '{name}' changed"
        elif component != before[name]:
            yield f"component '{name}' changed"
    if before.keys() == after.keys() and old.names != new.names:
        yield "the components are in another order"


def _data_changes(before: dict[str, Any], experiment: Experiment, stored: Reader) -> Iterator[str]:
    now = identity(experiment)
    if before["count"] != now["count"]:
        yield f"the data had {before['count']:,} samples and now has {now['count']:,}"
    elif before["ids"] != now["ids"]:
        yield "the data's samples have other names or another order"
    elif altered := [*_altered_samples(experiment, stored), *_altered_twins(experiment, stored)]:
        yield f"the data changed ({listed(altered, most=_MOST_NAMED)})"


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
    asked = {one.id for one in stored.conditions() if not one.added}
    for pair, old in stored.perturbed_digests().items() if experiment.twins else ():
        index, condition = sample_of(pair), condition_of(pair)
        if condition in asked and experiment.recordings([condition]):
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

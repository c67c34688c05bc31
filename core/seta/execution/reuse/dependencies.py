"""What a run's results depend on besides the samples: code, variables, files and services."""

import inspect
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from seta.analysis.phrasing import listed
from seta.execution.experiment import Experiment
from seta.execution.reuse.observing import VARIABLE, current_digest
from seta.perturbations.steps import leaves
from seta.pipelines.code_digest import CodeDigest, code_digest, file_digest
from seta.pipelines.dependencies import DEVICE, resource_reads
from seta.pipelines.plan import Component, Plan
from seta.store.kept_calls import Reads


class Dependencies:
    """The digests of all that one run's code reads, as its file stores them.

    `digests` has, for each piece of code, its digest at the start and each that the run's own
    calls left behind, as by filling a cache. `reads` is by component or resource. `unfit` are the
    components whose calls no run may take.
    """

    def __init__(self, stored: Mapping[str, Any]) -> None:
        self.digests: dict[str, list[str]] = dict(stored.get("digests", {}))
        self.bodies: dict[str, str] = dict(stored.get("bodies", {}))
        self.hints: dict[str, dict[str, str]] = dict(stored.get("hints", {}))
        self.reads = defaultdict(Reads, {n: Reads(*r) for n, r in stored.get("reads", {}).items()})
        self.unfit = set(stored.get("unfit", ()))

    def to_json(self, private: bool) -> dict[str, Any]:
        reads = {name: [*vars(one).values()] for name, one in self.reads.items() if not private}
        return vars(self) | {"reads": reads, "unfit": sorted(self.unfit)}

    def add_code(self, experiment: Experiment) -> None:
        packages = own_packages(experiment.plan)
        for what, roots in _code_of_run(experiment).items():
            now = code_digest(roots, packages)
            if what not in self.digests:
                self.hints[what], self.bodies[what] = now.hints, now.bodies
                self.reads[what] = reads_in(now)
            self.digests[what] = list(dict.fromkeys([*self.digests.get(what, ()), now.total]))

    def inherit(self, earlier: "Dependencies", names: Iterable[str]) -> None:
        """Takes over the digests of code whose stored results become this run's."""
        for name in names:
            self.reads[name] = earlier.reads[name] | self.reads[name]
            if name in earlier.digests:
                self.digests[name], self.hints[name] = earlier.digests[name], earlier.hints[name]

    def changed_code(self, earlier: "Dependencies", what: str) -> list[str]:
        """The functions, classes and variables that are not as they were."""
        now = self.digests[what][0]
        if now in earlier.digests.get(what, [now]):
            return []
        before, hints = earlier.hints[what], self.hints[what]
        differing = [name for name in hints if before.get(name, hints[name]) != hints[name]]
        return [f"`{name}`" for name in differing if name] or ["its code, resources or version"]

    def changed_files(
        self, earlier: "Dependencies", readers: Collection[str], since: int = 0
    ) -> list[str]:
        """The files and variables that are new or differ; of known files, those altered `since`."""
        before, seen = (
            {path: digest for name in readers for path, digest in run.reads[name].files.items()}
            for run in (earlier, self)
        )
        due = [path for path in before if not since or _is_altered(path, since)]
        changed = [path for path in due if (seen.get(path) or current_digest(path)) != before[path]]
        # What a library reads on its first use may have been put down to another reader.
        contents = {digest for one in earlier.reads.values() for digest in one.files.values()}
        changed += [path for path in seen if path not in before and seen[path] not in contents]
        reads = (*earlier.reads.values(), *self.reads.values())
        written = {path for one in reads for path in one.written}
        return [Path(path).name for path in changed if path not in written]


def digest_resources(plan: Plan, names: Iterable[str]) -> CodeDigest:
    return code_digest(_loaders(plan, names), own_packages(plan))


def digest_object(plan: Plan, value: Any) -> CodeDigest:
    return code_digest([value], own_packages(plan))


def reads_in(code: CodeDigest) -> Reads:
    files = {path: digest for path in sorted(code.files) if (digest := file_digest(path))}
    opaque = listed([f"`{name}`" if name else "an object" for name in code.opaque], most=3)
    return Reads(files, outside=opaque and f"reads {opaque}, which cannot be serialised")


def resources_of(plan: Plan, component: Component) -> list[str]:
    owner = component.declared.attribute and component.declared.attribute.owner
    owners = [owner] if isinstance(owner, str) else []
    return with_resources_read(plan, [*component.resources, *owners])


def with_resources_read(plan: Plan, names: Iterable[str]) -> list[str]:
    found = list(names)
    for name in found:
        found += [one for one in resource_reads(plan.pipeline, name) if one not in (*found, DEVICE)]
    return found


def reads_device(plan: Plan, resources: Iterable[str]) -> bool:
    return any(DEVICE in resource_reads(plan.pipeline, name) for name in resources)


def code_of_component(plan: Plan, name: str) -> list[Any]:
    """What its results depend on: its version, function, glue and resources."""
    component, declared = plan.components[name], plan.pipeline._declarations[name]
    own: list[Any] = [
        declared.function,
        *(plan.pipeline._glue[glue] for glue in component.glue),
    ]
    if declared.attribute:
        owner, attribute, _ = declared.attribute
        # Not getattr, which could load a model. A module's other functions are other parts.
        found = vars(owner).get(attribute, owner) if isinstance(owner, ModuleType) else owner
        own = [found, *declared.attribute[1:]]
    own += [declared.stand_in] if declared.stand_in else []
    own += [stub.returns for stub in plan.pipeline._stubs]
    loaders = _loaders(plan, resources_of(plan, component))
    return [declared.version, component.parameters, own, loaders]


def _code_of_run(experiment: Experiment) -> dict[str, list[Any]]:
    """The code to digest: a component's by its name, and the rest by a phrase for messages."""
    plan = experiment.plan
    code: dict[str, list[Any]] = {}
    for name in plan.components:
        declared = plan.pipeline._declarations[name]
        code[name] = code_of_component(plan, name)
        code[f"the relations of '{name}'"] = [
            [relation.measure for relation in declared.relations if relation.users_code],
            *(declared.when, declared.key, declared.validate, declared.correct, declared.truth),
            *filter(None, [declared.abstains]),
        ]
    for perturbation, _ in experiment.conditions:
        if steps := [leaf.apply for leaf, _ in leaves(perturbation) if not leaf.built_in]:
            code[f"perturbation '{perturbation.name}'"] = steps
    return code


def _loaders(plan: Plan, names: Iterable[str]) -> list[Any]:
    return [(plan.pipeline._resources[name], plan.pipeline._versions[name]) for name in names]


def own_packages(plan: Plan) -> set[str]:
    """The packages that define the pipeline's functions, which the user may have installed."""
    declared = [one.function for one in plan.pipeline._declarations.values() if not one.attribute]
    functions = map(inspect.unwrap, (*declared, *plan.pipeline._resources.values()))
    return {str(one.__module__).partition(".")[0] for one in functions if inspect.isfunction(one)}


def _is_altered(path: str, since: int) -> bool:
    """`since` is in nanoseconds. A variable has no time."""
    if path.startswith(VARIABLE):
        return True
    with suppress(OSError):
        found = Path(path).stat()
        return max(found.st_ctime_ns, found.st_mtime_ns) > since
    return False

"""A checked pipeline: its components in running order, with every input resolved."""

import graphlib
import heapq
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from seta.errors import SetaError, suggest
from seta.pipelines.component import Component, Function
from seta.pipelines.definition import META, Pipeline
from seta.pipelines.graph import DEADLINE, ROUTING, VALID, Graph, Node
from seta.pipelines.signatures import code_digest, first_line, parameters
from seta.relations.base import Criterion, Geometry

DEVICE = "device"


@dataclass(frozen=True)
class Link:
    """How a call reads an upstream component: its one "call", one "item" of that, or "all" calls.

    `scope` is the number of `for_each` levels that the two share.
    """

    name: str
    kind: Literal["call", "item", "all"]
    scope: int


@dataclass(eq=False)
class Step:
    """`ancestors` are the components that it fans out over, outermost first."""

    component: Component
    name: str
    index: int
    ancestors: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()
    gate: Link | None = None
    reads_sample: bool = False
    reads_meta: bool = False
    resources: tuple[str, ...] = ()
    depends_on_sample: bool = True
    geometry: Geometry | None = None
    steers: list["Step"] = field(default_factory=list)
    criteria: tuple[Criterion, ...] = ()
    label_check_reads: tuple[str, ...] = ()

    @property
    def upstream(self) -> tuple[str, ...]:
        names = [*self.ancestors[-1:], *(link.name for link in (self.gate, *self.links) if link)]
        return tuple(dict.fromkeys(names))


@dataclass(frozen=True)
class Plan:
    pipeline: Pipeline
    steps: dict[str, Step]
    graph: Graph
    main: Step | None

    def is_read(self, step: Step) -> bool:
        if self.main:
            return step is not self.main
        return any(step.name in node.reads for node in self.graph.nodes)


def make_plan(pipeline: Pipeline) -> Plan:
    """Refuses a wrong definition, naming the component, before any model runs."""
    if not isinstance(pipeline, Pipeline):
        raise SetaError(f"Expected a seta.Pipeline, not {type(pipeline).__name__}.")
    main = _main_of(pipeline)
    _check_resources(pipeline)
    steps: dict[str, Step] = {}
    for component in _in_running_order(pipeline, main):
        steps[component.name] = _step(pipeline, component, steps)
    for step in steps.values():
        for name in {*step.ancestors[-1:], *([step.gate.name] if step.gate else [])}:
            steps[name].steers.append(step)
    for step in steps.values():
        step.criteria = _criteria(step)
    outputs = _outputs(steps, main)
    nodes = tuple(_node(pipeline, step, step.name in outputs) for step in steps.values())
    graph = Graph(pipeline.name, pipeline.source, pipeline.description, nodes, main)
    return Plan(pipeline, steps, graph, steps[main] if main else None)


def _main_of(pipeline: Pipeline) -> str | None:
    forms = [component.form for component in pipeline._components.values()]
    if not forms:
        raise SetaError(f"Pipeline '{pipeline.name}' is empty. Add a @pipeline.component.")
    if set(forms) == {"graph"}:
        return None
    if "graph" in forms:
        name = list(pipeline._components)[forms.index("graph")]
        raise SetaError(f"Component '{name}' is in a pipeline of plain code. Use @pipeline.watch.")
    if forms.count("main") != 1:
        raise SetaError(
            f"Pipeline '{pipeline.name}' needs exactly one @pipeline.main, the function that calls "
            f"its watched parts; it has {forms.count('main')}."
        )
    return list(pipeline._components)[forms.index("main")]


def _reads(who: str, function: Function, known: Iterable[str], skip: int = 0) -> list[str]:
    """The known names among its parameters. An unknown one is refused unless it has a default."""
    known = set(known)
    for name, required in parameters(who, function)[skip:]:
        if required and name not in known:
            raise SetaError(f"{who} reads '{name}', an unknown input. {suggest(name, known)}")
    return [name for name, _ in parameters(who, function)[skip:] if name in known]


def resource_reads(pipeline: Pipeline, name: str) -> list[str]:
    known = {DEVICE, *pipeline._resources} - {name}
    return _reads(f"Resource '{name}'", pipeline._resources[name], known)


def _check_resources(pipeline: Pipeline) -> None:
    _sorted({name: resource_reads(pipeline, name) for name in pipeline._resources}, "Resources")


def _inputs(pipeline: Pipeline, component: Component) -> list[str]:
    if component.form == "watched":
        return []
    known = [pipeline.source, META, *pipeline._resources]
    others = list(pipeline._components) if component.form == "graph" else []
    return _reads(f"Component '{component.name}'", component.function, known + others)


def _gate(pipeline: Pipeline, component: Component) -> str | None:
    if component.when is None:
        return None
    who = f"The when= of component '{component.name}'"
    names = _reads(who, component.when, [*pipeline._components, pipeline.source, META])
    if len(names) != 1 or names[0] not in pipeline._components:
        raise SetaError(
            f"{who} must read exactly one upstream component, not ({', '.join(names)}). "
            "To route on anything else, write a router component."
        )
    return names[0]


def _in_running_order(pipeline: Pipeline, main: str | None) -> list[Component]:
    components = pipeline._components
    if main:
        return sorted(components.values(), key=lambda component: component.name == main)
    needs = {}
    for name, component in components.items():
        if component.for_each is not None and component.for_each not in components:
            raise SetaError(
                f"Component '{name}' has for_each='{component.for_each}', an unknown component. "
                + suggest(component.for_each, components)
            )
        named = [*_inputs(pipeline, component), component.for_each, _gate(pipeline, component)]
        needs[name] = [other for other in named if other in components and other is not None]
    return [components[name] for name in _sorted(needs, "Components")]


def _sorted(needs: dict[str, list[str]], what: str) -> list[str]:
    """Topological, and otherwise as declared."""
    names = list(needs)
    sorter = graphlib.TopologicalSorter({n: set(needs[n]) & set(names) for n in names})
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        raise SetaError(
            f"{what} form a cycle: {' → '.join(error.args[1])}. Remove one of these inputs; "
            "for a real loop, use @pipeline.watch and @pipeline.main."
        ) from None
    ready: list[int] = []
    order = []
    while sorter.is_active():
        for name in sorter.get_ready():
            heapq.heappush(ready, names.index(name))
        order.append(names[heapq.heappop(ready)])
        sorter.done(order[-1])
    return order


def _step(pipeline: Pipeline, component: Component, earlier: dict[str, Step]) -> Step:
    inputs = _inputs(pipeline, component)
    parent, gate = component.for_each, _gate(pipeline, component)
    ancestors = (*earlier[parent].ancestors, parent) if parent else ()
    links = tuple(_link(ancestors, earlier[name]) for name in inputs if name in earlier)
    geometries = {relation.geometry for relation in component.relations if relation.geometry}
    step = Step(
        component,
        component.name,
        len(earlier),
        ancestors,
        links,
        _link(ancestors, earlier[gate]) if gate else None,
        reads_sample=pipeline.source in inputs,
        reads_meta=META in inputs,
        resources=tuple(name for name in inputs if name in pipeline._resources),
        geometry="both" if len(geometries) > 1 else next(iter(geometries), None),
    )
    step.depends_on_sample = (
        component.form == "watched"
        or step.reads_sample
        or any(earlier[link.name].depends_on_sample for link in links)
    )
    _check_helpers(pipeline, step, inputs)
    return step


def _link(ancestors: tuple[str, ...], upstream: Step) -> Link:
    if upstream.name in ancestors:
        return Link(upstream.name, "item", ancestors.index(upstream.name))
    scope = sum(mine == theirs for mine, theirs in zip(ancestors, upstream.ancestors, strict=False))
    return Link(upstream.name, "call" if scope == len(upstream.ancestors) else "all", scope)


def _check_helpers(pipeline: Pipeline, step: Step, inputs: list[str]) -> None:
    """Relations, label checks and keys may read the call's inputs, by name."""
    component, who = step.component, f"component '{step.name}'"
    if component.submodule:
        holder = component.submodule[0]
        if isinstance(holder, str) and holder not in pipeline._resources:
            raise SetaError(
                f"Component '{step.name}' watches '{holder}', an unknown resource. "
                + suggest(holder, pipeline._resources)
            )
    elif component.form == "watched":
        inputs = [name for name, _ in parameters(who, component.function)]
        if component.key:
            _reads(f"The key= of {who}", component.key, inputs)
    known = {*inputs, pipeline.source, META, *pipeline._resources}
    for name in (name for relation in component.relations for name in relation.reads):
        if name not in known:
            raise SetaError(
                f"A relation of {who} reads '{name}', an unknown input. {suggest(name, known)}"
            )
    if component.correct:
        reads = _reads(f"The correct= of {who}", component.correct, known, skip=2)
        step.label_check_reads = tuple(reads)


def _criteria(step: Step) -> tuple[Criterion, ...]:
    """In the order in which they are measured, with distinct names."""
    component = step.component
    criteria = [criterion for relation in component.relations for criterion in relation.criteria]
    if component.validate:
        criteria.append(VALID)
    if component.deadline:
        criteria.append(Criterion(DEADLINE, component.deadline, at_least=False, measured=True))
    if step.steers:
        criteria.append(ROUTING)
    names = [criterion.name for criterion in criteria]
    return tuple(
        replace(c, name=f"{c.name} ({names[:i].count(c.name) + 1})") if c.name in names[:i] else c
        for i, c in enumerate(criteria)
    )


def _outputs(steps: dict[str, Step], main: str | None) -> set[str]:
    declared = {name for name, step in steps.items() if step.component.output}
    read = {name for step in steps.values() for name in step.upstream}
    return declared or ({main} if main else set(steps) - read)


def _node(pipeline: Pipeline, step: Step, output: bool) -> Node:
    component = step.component
    code = [component.function, component.when, component.key, component.validate]
    code += [pipeline._resources[name] for name in step.resources]
    return Node(
        name=step.name,
        reads=step.upstream,
        reads_sample=step.reads_sample,
        for_each=component.for_each,
        when=step.gate.name if step.gate else None,
        output=output,
        criteria=step.criteria,
        resources=step.resources,
        geometry=step.geometry,
        converts_boxes=any(r.geometry == "boxes" and r.users_code for r in component.relations),
        role=component.role,
        uses=component.uses,
        description="" if component.submodule else first_line(component.function),
        code_digest=code_digest(
            [*code, *(relation.measure for relation in component.relations if relation.users_code)]
        ),
    )

"""A checked pipeline: its components in running order, with every input resolved."""

from dataclasses import dataclass, field, replace
from typing import Literal

from seta.errors import SetaError, suggest
from seta.pipelines.code_digest import portable_digest
from seta.pipelines.component import Declaration, Function
from seta.pipelines.definition import META, Pipeline
from seta.pipelines.dependencies import (
    check_glue,
    check_resources,
    glue_of,
    in_running_order,
    inputs_of,
    known_reads,
    parameters_of,
    when_reads,
)
from seta.pipelines.graph import DEADLINE, ROUTING, VALID, ComponentInfo, Graph
from seta.pipelines.signatures import first_line, parameters
from seta.pipelines.tools import has_effects
from seta.pipelines.traits import IMPURE, LEAVES_STATE, RANDOM, STATEFUL, Traits
from seta.relations.base import Criterion, Geometry
from seta.relations.discrete import equal

LABEL = "label"


@dataclass(frozen=True)
class Link:
    """How a call reads an upstream component: its one "call", one "item" of that, or "all" calls.

    `scope` is the number of `for_each` levels that the two share.
    """

    name: str
    kind: Literal["call", "item", "all"]
    scope: int


@dataclass(eq=False)
class Component:
    """`ancestors` are the components that it fans out over, outermost first.

    If it is called `per_frame`, the first of them is the sample's name.
    """

    declared: Declaration
    name: str
    index: int
    ancestors: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()
    when: Link | None = None
    reads_sample: bool = False
    reads_meta: bool = False
    resources: tuple[str, ...] = ()
    depends_on_sample: bool = True
    geometry: Geometry | None = None
    steers: list["Component"] = field(default_factory=list)
    criteria: tuple[Criterion, ...] = ()
    label_check_reads: tuple[str, ...] = ()
    truth_reads: tuple[str, ...] = ()
    per_frame: bool = False
    # The glue that it reads, in running order, and what it and each glue take by name.
    glue: tuple[str, ...] = ()
    parameters: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # A watched part, if replay may find out that it changes which calls follow.
    may_steer: bool = False
    # What the run has observed of it: names from `seta.pipelines.traits`, and volatile fields.
    traits: set[str] = field(default_factory=set)
    # By reader, the key and the least IoU by which its items align.
    item_rules: dict["Component", tuple[Function | None, float]] = field(default_factory=dict)

    @property
    def is_pure(self) -> bool:
        """Declared to depend on nothing but its arguments."""
        return self.declared.pure or self.declared.form == "graph"

    @property
    def is_tool(self) -> bool:
        """Its calls may have effects, so replay repeats none that the sample has had."""
        return self.declared.role == "tool"

    @property
    def is_random(self) -> bool:
        return RANDOM in self.traits

    @property
    def keeps_state(self) -> bool:
        """Its results depend on its earlier calls."""
        return self.declared.stateful or (STATEFUL in self.traits and not self.is_random)

    @property
    def may_skip(self) -> bool:
        """Nothing speaks against giving it an earlier result. A random part keeps one draw."""
        is_impure = IMPURE in self.traits and not self.is_random
        return not (is_impure or self.keeps_state or LEAVES_STATE in self.traits)

    @property
    def parent(self) -> str | None:
        """The component over whose items it fans out."""
        return self.ancestors[-1] if len(self.ancestors) > self.per_frame else None

    @property
    def upstream(self) -> tuple[str, ...]:
        names = [self.parent, *(link.name for link in (self.when, *self.links) if link)]
        return tuple(dict.fromkeys(filter(None, names)))


@dataclass(frozen=True)
class Plan:
    pipeline: Pipeline
    components: dict[str, Component]
    graph: Graph
    main: Component | None
    # Whether plain code may be run again for one trace, and its calls be reused.
    replays: bool = True

    @property
    def traits(self) -> Traits:
        components = self.components.values()
        return frozenset((one.name, trait) for one in components for trait in list(one.traits))

    @property
    def is_random(self) -> bool:
        return any(one.is_random for one in self.components.values())

    def is_read(self, component: Component) -> bool:
        if self.main:
            return component is not self.main
        return any(component.name in info.reads for info in self.graph.components)


def make_plan(pipeline: Pipeline, replays: bool = True) -> Plan:
    """Refuses a wrong definition, naming the component, before any model runs."""
    if not isinstance(pipeline, Pipeline):
        raise SetaError(f"Expected a seta.Pipeline, not {type(pipeline).__name__}.")
    main = _main_of(pipeline)
    check_resources(pipeline)
    check_glue(pipeline, main)
    components: dict[str, Component] = {}
    for declared in in_running_order(pipeline, main):
        components[declared.name] = _component(pipeline, declared, components)
    for component in components.values():
        when = component.when.name if component.when else None
        for name in filter(None, {component.parent, when}):
            components[name].steers.append(component)
    for component in components.values():
        component.may_steer = replays and component.declared.form == "watched"
        component.criteria = _criteria(component)
    outputs = _outputs(components, main)
    for name, component in components.items():
        if component.declared.abstains and name not in (*outputs, main):
            raise SetaError(
                f"Component '{name}' has abstains=, which is asked only of the final answer. "
                f"Move it to {' or '.join(sorted(outputs))}."
            )
    infos = tuple(
        _info(pipeline, component, component.name in outputs) for component in components.values()
    )
    graph = Graph(pipeline.name, pipeline.source, pipeline.description, infos, main)
    return Plan(pipeline, components, graph, components[main] if main else None, replays)


def _main_of(pipeline: Pipeline) -> str | None:
    forms = [declared.form for declared in pipeline._declarations.values()]
    if not forms:
        raise SetaError(f"Pipeline '{pipeline.name}' is empty. Add a @pipeline.component.")
    if set(forms) == {"graph"}:
        return None
    if "graph" in forms:
        name = list(pipeline._declarations)[forms.index("graph")]
        raise SetaError(f"Component '{name}' is in a pipeline of plain code. Use @pipeline.watch.")
    if forms.count("main") != 1:
        raise SetaError(
            f"Pipeline '{pipeline.name}' needs exactly one @pipeline.main, the function that calls "
            f"its watched parts; it has {forms.count('main')}."
        )
    return list(pipeline._declarations)[forms.index("main")]


def _component(
    pipeline: Pipeline, declared: Declaration, earlier: dict[str, Component]
) -> Component:
    inputs = inputs_of(pipeline, declared)
    parent, when = declared.for_each, when_reads(pipeline, declared)
    above = earlier[parent].ancestors if parent in earlier else ()
    ancestors = (*above, parent) if parent else ()
    links = tuple(_link(ancestors, earlier[name]) for name in inputs if name in earlier)
    geometries = {relation.geometry for relation in declared.relations if relation.geometry}
    glue = glue_of(pipeline, declared.name)
    inputs += declared.stand_in.resources.values() if declared.stand_in else ()
    component = Component(
        declared
        if declared.relations
        else replace(declared, relations=(equal(of=declared.essence),)),
        declared.name,
        len(earlier),
        ancestors,
        links,
        _link(ancestors, earlier[when]) if when else None,
        reads_sample=pipeline.source in inputs,
        reads_meta=META in inputs,
        per_frame=ancestors[:1] == (pipeline.source,),
        resources=tuple(name for name in inputs if name in pipeline._resources),
        geometry="both" if len(geometries) > 1 else next(iter(geometries), None),
        glue=tuple(glue),
        parameters={name: tuple(parameters_of(pipeline, name)) for name in (*glue, declared.name)},
    )
    component.depends_on_sample = (
        declared.form == "watched"
        or component.reads_sample
        or any(earlier[link.name].depends_on_sample for link in links)
    )
    _check_helpers(pipeline, component, [*inputs, *glue])
    return component


def _link(ancestors: tuple[str, ...], upstream: Component) -> Link:
    if upstream.name in ancestors:
        return Link(upstream.name, "item", ancestors.index(upstream.name))
    scope = sum(mine == theirs for mine, theirs in zip(ancestors, upstream.ancestors, strict=False))
    return Link(upstream.name, "call" if scope == len(upstream.ancestors) else "all", scope)


def _check_helpers(pipeline: Pipeline, component: Component, inputs: list[str]) -> None:
    """Relations, label checks and keys may read the call's inputs, by name."""
    declared, who = component.declared, f"component '{component.name}'"
    if declared.attribute:
        owner = declared.attribute.owner
        if isinstance(owner, str) and owner not in pipeline._resources:
            raise SetaError(
                f"Component '{component.name}' watches '{owner}', an unknown resource. "
                + suggest(owner, pipeline._resources)
            )
        # It may not exist yet, so its parameters are unknown.
        inputs = [name for relation in declared.relations for name in relation.reads]
    elif declared.form == "watched":
        inputs = [name for name, _ in parameters(who, declared.function)]
        if declared.key:
            known_reads(f"The key= of {who}", declared.key, inputs)
    known = {*inputs, pipeline.source, META, *pipeline._resources}
    for name in (name for relation in declared.relations for name in relation.reads):
        if name not in known:
            raise SetaError(
                f"A relation of {who} reads '{name}', an unknown input. {suggest(name, known)}"
            )
    if declared.correct:
        reads = known_reads(f"The correct= of {who}", declared.correct, known, skip=2)
        component.label_check_reads = tuple(reads)
    if declared.truth:
        if declared.attribute:
            known |= {name for name, required in parameters(who, declared.truth) if required}
        component.truth_reads = tuple(
            known_reads(f"The truth= of {who}", declared.truth, {*known, LABEL})
        )


def _criteria(component: Component) -> tuple[Criterion, ...]:
    """In the order in which they are measured, with distinct names."""
    declared = component.declared
    criteria = [criterion for relation in declared.relations for criterion in relation.criteria]
    if declared.validate:
        criteria.append(VALID)
    if declared.deadline:
        criteria.append(Criterion(DEADLINE, declared.deadline, at_least=False, measured=True))
    if component.steers or component.may_steer:
        criteria.append(ROUTING)
    names = [criterion.name for criterion in criteria]
    return tuple(
        replace(c, name=f"{c.name} ({names[:i].count(c.name) + 1})") if c.name in names[:i] else c
        for i, c in enumerate(criteria)
    )


def _outputs(components: dict[str, Component], main: str | None) -> set[str]:
    declared = {name for name, component in components.items() if component.declared.output}
    read = {name for component in components.values() for name in component.upstream}
    return declared or ({main} if main else set(components) - read)


def _info(pipeline: Pipeline, component: Component, output: bool) -> ComponentInfo:
    declared = component.declared
    return ComponentInfo(
        name=component.name,
        reads=component.upstream,
        reads_sample=component.reads_sample,
        for_each=component.parent,
        per_frame=component.per_frame,
        when=component.when.name if component.when else None,
        output=output,
        criteria=component.criteria,
        resources=component.resources,
        geometry=component.geometry,
        converts_boxes=any(r.geometry == "boxes" and r.users_code for r in declared.relations),
        role=declared.role,
        uses=declared.uses,
        judged=output or bool(pipeline._declarations[component.name].relations),
        stateful=declared.stateful,
        has_relations=bool(pipeline._declarations[component.name].relations),
        has_truth=declared.truth is not None,
        glue=component.glue,
        relation_code=portable_digest([r.measure for r in declared.relations if r.users_code]),
        has_effects=has_effects(pipeline, component.name),
        description="" if declared.attribute else first_line(declared.function),
    )

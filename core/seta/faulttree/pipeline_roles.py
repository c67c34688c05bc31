"""A pipeline's graph as an architecture."""

import re
from collections.abc import Iterable

from seta.faulttree.architecture import Architecture, Component
from seta.faulttree.roles import role_name
from seta.pipelines.graph import Graph, Node

_RUNTIME = re.compile(r"(cpu|gpu|cuda|mps|tpu|npu|xpu|device|runtime|server|host)(?![a-z])", re.I)


def architecture_from(graph: Graph) -> Architecture:
    """The components between a source, which is the sample, and a sink that reads the outputs.

    Components that take the same resource, or name the same thing in `uses`, share a model. A name
    in `uses` that starts like a device or a server (`gpu0`, `cuda:1`, `runtime-a`) is a runtime.
    """
    source = _unused(graph.source, graph.names)
    components = [Component(source, "source")]
    for node in graph.nodes:
        watched = [name for name in graph.names if name != node.name and node.name == graph.main]
        reads = tuple(watched or node.reads)
        role = _role(node, graph)
        if role != "source" and (node.reads_sample or not reads):
            reads = (source, *reads)
        runtimes = tuple(name for name in node.uses if _RUNTIME.match(name))
        models = tuple(name for name in (*node.resources, *node.uses) if name not in runtimes)
        components.append(Component(node.name, role, reads, models, runtimes))
    if not any(source in component.reads for component in components):
        del components[0]
    if outputs := tuple(n.name for n in graph.nodes if n.output and _role(n, graph) != "sink"):
        components.append(Component(_unused("sink", [source, *graph.names]), "sink", outputs))
    return Architecture(graph.name, tuple(_leading_to_a_sink(components)))


def _role(node: Node, graph: Graph) -> str:
    if node.role:
        return role_name(node.role)
    if node.name != graph.main and (node.resources or node.reads_sample or not node.reads):
        return "model"
    return "router" if any(other.when == node.name for other in graph.nodes) else "transform"


def _leading_to_a_sink(components: list[Component]) -> list[Component]:
    """With `output=True` on some components, others may have no bearing on any top event."""
    needed = {component.name for component in components if component.role == "sink"}
    while more := {r for c in components if c.name in needed for r in c.reads} - needed:
        needed |= more
    return [component for component in components if component.name in needed]


def _unused(name: str, taken: Iterable[str]) -> str:
    names = set(taken)
    while name in names:
        name += "_"
    return name

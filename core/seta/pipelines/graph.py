"""A pipeline's shape as plain data: what a run stores and the dashboard draws."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from seta.errors import SetaError, suggest
from seta.relations.base import Criterion

ROUTING = Criterion("routes the same calls")
VALID = Criterion("valid")
DEADLINE = "seconds"


@dataclass(frozen=True)
class Node:
    """One component. `reads` names every upstream component, `for_each` and `when` included."""

    name: str
    reads: tuple[str, ...]
    reads_sample: bool
    for_each: str | None
    when: str | None
    output: bool
    criteria: tuple[Criterion, ...]
    resources: tuple[str, ...]
    geometry: str | None
    role: str | None
    uses: tuple[str, ...]
    description: str
    code_digest: str
    # A function in `of=` reads its boxes, so the stored outputs may hold them in another form.
    converts_boxes: bool = False


@dataclass(frozen=True)
class Graph:
    """Components in topological order. `main` is set for plain code, which has no edges."""

    name: str
    source: str
    description: str
    nodes: tuple[Node, ...]
    main: str | None = None

    @property
    def names(self) -> list[str]:
        return [node.name for node in self.nodes]

    @property
    def criteria(self) -> list[tuple[str, Criterion]]:
        """Every (component, criterion), in the order of a pair's stored measures."""
        return [(node.name, criterion) for node in self.nodes for criterion in node.criteria]

    def index(self, component: str) -> int:
        if component not in self.names:
            raise SetaError(
                f"Pipeline '{self.name}' has no component '{component}'. "
                + suggest(str(component), self.names)
            )
        return self.names.index(component)

    def upstream_of(self, component: str) -> set[str]:
        """Every component whose output reaches this one."""
        found = {component}
        for node in reversed(self.nodes):
            if node.name in found:
                found.update(node.reads)
        return found - {component}

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        nodes: dict[str, Any] = {"nodes": tuple(_node(node) for node in fields["nodes"])}
        return cls(**fields | nodes)


def _node(fields: dict[str, Any]) -> Node:
    tuples: dict[str, Any] = {name: tuple(fields[name]) for name in ("reads", "resources", "uses")}
    tuples["criteria"] = tuple(Criterion(**criterion) for criterion in fields["criteria"])
    return Node(**fields | tuples)

"""A pipeline's shape as plain data: what a run stores and the dashboard draws."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

from seta.errors import SetaError, suggest
from seta.relations.base import Criterion

ROUTING = Criterion("routes the same calls")
VALID = Criterion("valid")
DEADLINE = "seconds"


@dataclass(frozen=True)
class ComponentInfo:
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
    # A function in `of=` reads its boxes, so the stored outputs may hold them in another form.
    converts_boxes: bool = False
    judged: bool = True
    glue: tuple[str, ...] = field(default=(), compare=False)
    has_truth: bool = field(default=False, compare=False)
    stateful: bool = False
    has_relations: bool = field(default=True, compare=False)
    # It is called for each frame of a video, or for items in each. A call's path starts there.
    per_frame: bool = False
    # Of the user's own code in its relations: "environment:digest". Empty if there is none.
    relation_code: str = field(default="", compare=False)
    # A tool that no stub stands in for.
    has_effects: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Graph:
    """Components in topological order. `main` is set for plain code, which declares no edges."""

    name: str
    source: str
    description: str
    components: tuple[ComponentInfo, ...]
    main: str | None = None
    # Of plain code that has run: which part's call ended next after which, "" being the start.
    follows: tuple[tuple[str, str], ...] = field(default=(), compare=False)

    @property
    def names(self) -> list[str]:
        return [component.name for component in self.components]

    @property
    def criteria(self) -> list[tuple[str, Criterion]]:
        """Every (component, criterion), in the order of a pair's stored measures."""
        return [
            (component.name, criterion)
            for component in self.components
            for criterion in component.criteria
        ]

    @property
    def judged(self) -> list[int]:
        """The components that can fail a pair by themselves."""
        return [i for i, info in enumerate(self.components) if info.judged]

    @property
    def running_order(self) -> list[str]:
        """Each after all that it reads. What a part of plain code reads includes what those do."""
        by_reads = sorted(self.components, key=lambda one: len(one.reads))
        return [one.name for one in by_reads] if self.follows else self.names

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
        for info in reversed(self.components):
            if info.name in found:
                found.update(info.reads)
        return found - {component}

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self)
        fields["nodes"] = fields.pop("components")  # Its name in a run file.
        del fields["follows"]
        return fields

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        components = tuple(_info(one) for one in fields["nodes"])
        about = fields["name"], fields["source"], fields["description"]
        return cls(*about, components, fields.get("main"))


def _info(fields: dict[str, Any]) -> ComponentInfo:
    tuples: dict[str, Any] = {name: tuple(fields[name]) for name in ("reads", "resources", "uses")}
    tuples["glue"] = tuple(fields.get("glue", ()))
    tuples["criteria"] = tuple(Criterion(**criterion) for criterion in fields["criteria"])
    # Formats 1 and 2 kept a digest of the code here.
    return ComponentInfo(**{k: v for k, v in fields.items() if k != "code_digest"} | tuples)

"""The components that were seen to give two results for one input."""

from dataclasses import dataclass

from seta.analysis.phrasing import counted, listed
from seta.analysis.table import Table
from seta.pipelines.traits import RANDOM, having


@dataclass(frozen=True)
class Unsteady:
    """What was seen of one. Chance, a memory of earlier calls and a clock all look the same."""

    name: str
    samples: int
    fields: tuple[str, ...]
    output: str

    @property
    def seen(self) -> str:
        where = f" on {counted(self.samples, 'clean sample')}" if self.samples else ""
        fields = f", in {listed(self.fields, most=4)}" if self.fields else ""
        return (
            f"{self.name} disagrees with itself{fields}: two traces of one input differed there"
            f"{where}, by enough to fail a pair."
        )

    @property
    def remedy(self) -> str:
        return (
            f"If such differences do no harm, as a new wording or id does not, give {self.output} "
            "a relation that accepts them, such as same_meaning() or equal(of=...). If they do, "
            f"make {self.name} repeat itself."
        )


def unsteady_components(table: Table) -> dict[str, Unsteady]:
    graph, found = table.graph, {}
    outputs = listed([one.name for one in graph.components if one.output])
    for info in graph.components:
        seen = [one.varied[info.name] for one in table.retraces if info.name in one.varied]
        if seen or info.name in having(RANDOM, table.traits):
            fields = tuple(dict.fromkeys(field for fields in seen for field in fields))
            also = f"{info.name} and " * (info.judged and not info.output)
            found[info.name] = Unsteady(info.name, len(seen), fields, also + outputs)
    return found

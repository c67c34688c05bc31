"""A fault tree as HTML, with the top event at the left so that names have room."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.resources import files

from markupsafe import Markup

from seta.faulttree import FaultTree, Gate, Solution
from seta_dash.charts.tree_study import chance
from seta_dash.panels.markup import Content, joined, tag
from seta_dash.panels.tree_outline import Branch, is_chain, is_inner

EVIDENCE = {
    "measured": "counted in this run",
    "placeholder": "a default, not measured",
    "override": "set by a person",
    "given": "from the file",
    "entropy": "a rule of thumb on answer entropy",
}
_OR = "M51 2Q43 15 51 28Q14 29 1 15Q14 1 51 2Z"
_SHAPES = {"or": _OR, "and": "M50 2H15A13 13 0 0 0 15 28H50Z", "atleast": f"{_OR}M55 2Q47 15 55 28"}
_FOLDS = {"open": "−", "folded": "+"}


@dataclass(frozen=True)
class Drawing:
    """If `clickable`, each box and event is a button whose data-node is its place in `names`."""

    solution: Solution
    colours: Mapping[str, str] = field(default_factory=dict)
    picked: str | None = None
    clickable: bool = False

    @property
    def tree(self) -> FaultTree:
        return self.solution.tree

    def html(self, top: Branch) -> Markup:
        classes = "ft-tree ft-window" if self.clickable else "ft-tree"
        return tag("ul", classes, self._branch(top, is_root=True), aria_label="Fault tree")

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(names(self.tree))}

    def _branch(self, branch: Branch, is_root: bool = False) -> Markup:
        if branch.kind == "event":
            return tag("li", "", self._event(branch.name))
        if branch.kind in ("repeated", "continued"):
            return tag("li", "", self._transfer(branch))
        gate = self.tree.gates[branch.name]
        named = is_root or not is_inner(self.tree, branch.name)
        parts = [self._box(branch, is_root)] if named else []
        if branch.kind == "open":
            parts += [_symbol(gate), tag("ul", "", map(self._branch, branch.inputs))]
        return tag("li", "ft-chain" if is_chain(self.tree, branch) else "", parts)

    def _box(self, branch: Branch, is_root: bool) -> Markup:
        title, meaning = self._words(branch.name)
        colour = self.colours.get(self.tree.gates[branch.name].component)
        fold = _FOLDS[branch.kind] if not is_root and self.clickable else ""
        if branch.kind == "folded" and not self.clickable:
            meaning = f"{meaning} (folded)"
        return self._node(
            branch.name,
            f"ft-box ft-{'top' if is_root else branch.kind}",
            tag("span", "ft-title", tag("b", "", title), fold and tag("span", "ft-fold", fold)),
            tag("span", "ft-under", tag("span", "muted", meaning), self._figure(branch.name)),
            is_button=not is_root,
            style=colour and f"--tone:{colour}",
            aria_expanded=str(branch.kind == "open").lower() if fold else None,
        )

    def _transfer(self, branch: Branch) -> Markup:
        title, meaning = self._words(branch.name)
        where = "drawn elsewhere" if branch.kind == "repeated" else "not drawn here"
        return self._node(
            branch.name,
            "ft-leaf ft-transfer",
            _triangle(),
            tag("span", "", title, " ", tag("span", "muted", meaning)),
            self._figure(branch.name),
            place_prefix="under",
            title=f"{branch.name}: {where}",
        )

    def _event(self, name: str) -> Markup:
        event = self.tree.events[name]
        interval = f" ({chance(event.low)} to {chance(event.high)})" if event.interval else ""
        return self._node(
            name,
            f"ft-leaf ft-event ft-{event.evidence}" + " ft-picked" * (name == self.picked),
            _circle(),
            tag("span", "", name),
            tag("span", "ft-figure", chance(event.probability)),
            tag("span", "ft-evidence", event.evidence),
            title=f"{chance(event.probability)}{interval}. {event.reason}".strip(),
        )

    def _node(
        self,
        name: str,
        classes: str,
        *content: Content,
        is_button: bool = True,
        place_prefix: str = "at",
        **attributes: object,
    ) -> Markup:
        if not (self.clickable and is_button):
            return tag("div", classes, *content, **attributes)
        node = f"{place_prefix}:{self._places[name]}"
        return tag("button", classes, *content, type="button", data_node=node, **attributes)

    def _figure(self, gate: str) -> Markup:
        known = self.solution.gate_probabilities
        return tag("span", "ft-figure", chance(known[gate]) if gate in known else "")

    def _words(self, name: str) -> tuple[str, str]:
        gate = self.tree.gates[name]
        title, colon, meaning = gate.label.rpartition(": ")
        is_ours = colon and (title == gate.component or name.endswith("system"))
        return (title, meaning) if is_ours else (name, gate.label)


def names(tree: FaultTree) -> list[str]:
    return [*tree.gates, *tree.events]


def legend(tree: FaultTree) -> Markup:
    """Only what the tree holds."""
    kinds = {gate.kind for gate in tree.gates.values() if len(gate.inputs) > 1}
    gates = {
        "or": (Gate(1, ("", "")), "any input"),
        "and": (Gate(2, ("", "")), "every input"),
        "atleast": (Gate(2, ("", "", "")), "at least k of n"),
    }
    keys = [
        tag("span", "", _symbol(gate, "k/n"), meaning)
        for kind, (gate, meaning) in gates.items()
        if kind in kinds
    ]
    present = {event.evidence for event in tree.events.values()}
    keys += [
        tag("span", f"ft-{kind}", _circle(), f"{kind}: {meaning}")
        for kind, meaning in EVIDENCE.items()
        if kind in present
    ]
    read = [name for gate in tree.gates.values() for name in gate.inputs if name in tree.gates]
    if len(read) > len(set(read)):
        keys.append(tag("span", "", _triangle(), "a branch drawn elsewhere"))
    return tag("div", "ft-legend", keys)


def text_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> Markup:
    """Its cells wrap, as a failure expression needs."""
    head = tag("thead", "", tag("tr", "", (tag("th", "", column) for column in columns)))
    body = (tag("tr", "", (tag("td", "", cell) for cell in row)) for row in rows)
    return tag("table", "ft-table", head, tag("tbody", "", body))


def styled(*content: Content) -> Markup:
    """With the rules that the drawings of this module need."""
    return joined(tag("style", "", _stylesheet()), *content)


def _symbol(gate: Gate, vote: str = "") -> Markup:
    if len(gate.inputs) == 1:
        return Markup()
    if not gate.inputs:
        return tag("div", "ft-leaf ft-constant", f"{gate.kind} occurs")
    is_vote = gate.kind == "atleast"
    text = (vote or f"{gate.needs}/{len(gate.inputs)}") if is_vote else gate.kind.upper()
    return tag(
        "svg",
        f"ft-gate ft-{gate.kind}",
        tag("path", "ft-wire", d="M0 15H3M46 15H56"),
        tag("path", "", d=_SHAPES[gate.kind]),
        tag("text", "", text, x=29, y=19),
        viewBox="0 0 56 30",
    )


def _circle() -> Markup:
    rings = tag("circle", "", cx=11, cy=11, r=9.5), tag("circle", "ft-core", cx=11, cy=11, r=4)
    return tag("svg", "ft-mark", rings, viewBox="0 0 22 22")


def _triangle() -> Markup:
    return tag("svg", "ft-mark", tag("path", "", d="M1 11L20 2V20Z"), viewBox="0 0 22 22")


@cache
def _stylesheet() -> Markup:
    return Markup(files(__package__).joinpath("fault_tree.css").read_text("utf-8"))

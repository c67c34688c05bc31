"""Read an architecture from a hand-typed TOML file."""

import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, StrictBool, StrictFloat, StringConstraints

from seta.errors import SetaError
from seta.faulttree.architecture import Architecture, Component
from seta.faulttree.events import BasicEvent, Override
from seta.faulttree.expression import FAILURE_CLASSES, class_code
from seta.faulttree.roles import ROLES, role_name
from seta.formats.toml_files import parse_toml, toml_text
from seta.formats.validation import TypedTable, flattened

_Text = Annotated[str, StringConstraints(strip_whitespace=True)]
_Names = Annotated[
    list[_Text], BeforeValidator(lambda names: names.split(",") if type(names) is str else names)
]
_OrNumber = BeforeValidator(lambda value: value if type(value) is dict else {"probability": value})


@dataclass
class _Probability(TypedTable):
    probability: StrictFloat
    interval: tuple[StrictFloat, StrictFloat] | None = None

    def override(self) -> Override:
        return (self.probability, *self.interval) if self.interval else self.probability


@dataclass
class _Event(_Probability):
    reason: _Text = ""
    mitigation: _Text = ""


@dataclass
class _Component(TypedTable):
    role: _Text
    reads: _Names = field(default_factory=list)
    model: _Names = field(default_factory=list)
    runtime: _Names = field(default_factory=list)
    needs: int | None = None
    runs_code: StrictBool = False
    entropy: StrictFloat | None = None
    rules: dict[str, _Text] = field(default_factory=dict)
    events: dict[str, Annotated[_Event, _OrNumber]] = field(default_factory=dict)


@dataclass
class _File(TypedTable):
    name: _Text = ""
    unroll: int = 1
    components: dict[str, _Component] = field(default_factory=dict)
    probabilities: Annotated[
        dict[_Text, Annotated[_Probability, _OrNumber]],
        BeforeValidator(lambda table: flattened(table, ("probability", "interval"))),
    ] = field(default_factory=dict)


def read_architecture(path: str | Path) -> Architecture:
    """Read a system's description.

    Args:
        path: A TOML file.

    Raises:
        SetaError: The file cannot be read, or has an unknown key: a misspelt one would change the
            figures.

    Example:
        >>> model = synthesise(read_architecture("judge.toml"))
    """
    path = Path(path)
    typed = parse_toml(unicodedata.normalize("NFC", toml_text(path)), _File, path.name)
    try:
        if not typed.components:
            raise SetaError("There is no component. Start each with a line [components.NAME].")
        return Architecture(
            typed.name or path.stem,
            tuple(_component(name.strip(), table) for name, table in typed.components.items()),
            typed.unroll,
            {name: given.override() for name, given in typed.probabilities.items()},
        )
    except SetaError as error:
        raise SetaError(f"{path.name}: {error}") from error


def _component(name: str, typed: _Component) -> Component:
    role = role_name(typed.role)
    rules: dict[str, str] = {}
    for key, rule in typed.rules.items():
        code = class_code(key)
        if code in rules or code not in FAILURE_CLASSES:
            raise SetaError(f"'{name}' cannot have the rule '{key}'. Give one for each class.")
        rules[code] = rule
    is_vote = "quorum" in " ".join({**ROLES[role].rules, **rules}.values())
    if typed.needs is not None and not is_vote:
        raise SetaError(f"'{name}' is no vote, so `needs` does nothing. Give it role = \"vote\".")
    if typed.runs_code and role != "tool":
        raise SetaError(f"{name}.runs_code is for a tool.")
    return Component(
        name,
        role,
        reads=tuple(filter(None, typed.reads)),
        models=_shared(typed.model),
        runtimes=_shared(typed.runtime),
        needs=typed.needs,
        runs_code=typed.runs_code,
        entropy=typed.entropy,
        rules=rules,
        events=tuple(_own_event(name, role, key, event) for key, event in typed.events.items()),
    )


def _own_event(component: str, role: str, name: str, typed: _Event) -> BasicEvent:
    # Under its full name at first, which is the one that an error should give.
    event = BasicEvent(f"{component}.{name}", typed.probability, typed.interval, "given")
    default = next((known for known in ROLES[role].events if known.name == name), event)
    reason, mitigation = typed.reason or default.reason, typed.mitigation or default.mitigation
    return replace(event, name=name, reason=reason, mitigation=mitigation)


def _shared(names: list[str]) -> tuple[str, ...]:
    """In one spelling, or "GPU 0" beside "gpu 0" would lose their common cause in silence."""
    folded = (unicodedata.normalize("NFKC", name).casefold() for name in names if name)
    return tuple(" ".join(name.split()) for name in folded)

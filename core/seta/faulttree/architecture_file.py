"""Read an architecture from a hand-typed TOML file."""

import re
import tomllib
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from seta.data.text import decode
from seta.errors import SetaError, suggest
from seta.faulttree.architecture import Architecture, Component
from seta.faulttree.events import BasicEvent, Override
from seta.faulttree.expression import FAILURE_CLASSES, class_code
from seta.faulttree.roles import ROLES, role_name

_FILE_KEYS = ("name", "unroll", "components", "probabilities")
_COMPONENT_KEYS = (
    *("role", "reads", "model", "runtime", "needs"),
    *("runs_code", "entropy", "rules", "events"),
)
_EVENT_KEYS = ("probability", "interval", "reason", "mitigation")


def read_architecture(path: str | Path) -> Architecture:
    """Read the file. An unknown key is an error, since a misspelt one would change the figures."""
    path = Path(path)
    try:
        text = decode(path.read_bytes(), path.name, lambda _: None)
    except OSError as error:
        raise SetaError(f"Cannot read {path}: {error.strerror}.") from error
    try:
        fields = _table(_parse(text), "The file", _FILE_KEYS)
        components = _table(fields.get("components", {}), "components")
        if not components:
            raise SetaError("There is no component. Start each with a line [components.NAME].")
        return Architecture(
            _text(fields.get("name", path.stem), "name"),
            tuple(_component(name.strip(), value) for name, value in components.items()),
            _whole(fields.get("unroll", 1), "unroll"),
            dict(_overrides(_table(fields.get("probabilities", {}), "probabilities"))),
        )
    except SetaError as error:
        raise SetaError(f"{path.name}: {error}") from error


def _parse(text: str) -> dict[str, Any]:
    lines = text.split("\n")
    try:
        return tomllib.loads(unicodedata.normalize("NFC", text))
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = lines[int(place[1]) - 1].strip(" \t") if place else text.strip().split("\n")[-1]
        if set(line) & set("“”‘’"):
            remedy = 'Use straight quotes (").'
        elif line.startswith("```"):
            remedy = "Remove the Markdown fence around the text."
        elif odd := [c for c in line if not c.isprintable() and c != "\t"]:
            remedy = f"Remove the invisible character U+{ord(odd[0]):04X}."
        else:
            remedy = "Put text in quotes, write numbers as 0.05, and give each key once."
        raise SetaError(f"{error}: {line[:100]}\n{remedy}") from error


def _component(name: str, value: object) -> Component:
    fields = _table(value, f"Component '{name}'", _COMPONENT_KEYS)
    if "role" not in fields:
        raise SetaError(f"Component '{name}' has no role. Choose from: {', '.join(ROLES)}.")
    role = role_name(_text(fields["role"], f"{name}.role"))
    rules: dict[str, str] = {}
    for key, rule in _table(fields.get("rules", {}), f"{name}.rules").items():
        code = class_code(key)
        if code in rules or code not in FAILURE_CLASSES:
            raise SetaError(f"'{name}' cannot have the rule '{key}'. Give one for each class.")
        rules[code] = _text(rule, f"{name}.rules.{key}")
    if "needs" in fields and "quorum" not in " ".join({**ROLES[role].rules, **rules}.values()):
        raise SetaError(f"'{name}' is no vote, so `needs` does nothing. Give it role = \"vote\".")
    runs_code = fields.get("runs_code", False)
    if not isinstance(runs_code, bool) or (runs_code and role != "tool"):
        raise SetaError(f"{name}.runs_code is for a tool, and is true or false without quotes.")
    events = _table(fields.get("events", {}), f"{name}.events")
    return Component(
        name,
        role,
        reads=_names(fields.get("reads", []), f"{name}.reads"),
        models=_shared(fields.get("model", []), f"{name}.model"),
        runtimes=_shared(fields.get("runtime", []), f"{name}.runtime"),
        needs=_whole(fields["needs"], f"{name}.needs") if "needs" in fields else None,
        runs_code=runs_code,
        entropy=_number(fields["entropy"], f"{name}.entropy") if "entropy" in fields else None,
        rules=rules,
        events=tuple(_own_event(name, role, key, entry) for key, entry in events.items()),
    )


def _own_event(component: str, role: str, name: str, value: object) -> BasicEvent:
    event = _event(f"{component}.{name}", value, _EVENT_KEYS)
    default = next((known for known in ROLES[role].events if known.name == name), event)
    reason, mitigation = event.reason or default.reason, event.mitigation or default.mitigation
    return replace(event, name=name, reason=reason, mitigation=mitigation)


def _event(name: str, value: object, keys: Collection[str]) -> BasicEvent:
    fields = _table(value, name, keys) if isinstance(value, dict) else {"probability": value}
    if "probability" not in fields:
        raise SetaError(f"Event '{name}' has no probability. Add one, such as probability = 0.01.")
    interval = None
    if (ends := fields.get("interval")) is not None:
        if not isinstance(ends, list) or len(ends) != 2:
            raise SetaError(f"{name}.interval is {ends!r}. Write it as [0.01, 0.03].")
        interval = (_number(ends[0], f"{name}.interval"), _number(ends[1], f"{name}.interval"))
    return BasicEvent(
        name,
        _number(fields["probability"], name),
        interval,
        "given",
        reason=_text(fields.get("reason", ""), f"{name}.reason"),
        mitigation=_text(fields.get("mitigation", ""), f"{name}.mitigation"),
    )


def _overrides(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Override]]:
    for key, value in table.items():
        name = prefix + key.strip()
        if isinstance(value, dict) and {inner.lower() for inner in value}.isdisjoint(_EVENT_KEYS):
            # Without quotes, TOML reads agent.slow as the key `slow` of a table `agent`.
            yield from _overrides(value, f"{name}.")
        else:
            event = _event(name, value, ("probability", "interval"))
            yield (
                name,
                (event.probability, *event.interval) if event.interval else event.probability,
            )


def _table(value: object, where: str, keys: Collection[str] | None = None) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise SetaError(f"{where} must be a table, under a heading in single [square brackets].")
    if keys is None:
        return value
    fields = {}
    for key, entry in value.items():
        spelled = re.sub(r"[ -]", "_", key.strip().lower())
        if spelled not in keys:
            raise SetaError(f"{where} has the unknown key '{key}'. {suggest(spelled, keys)}")
        if spelled in fields:
            raise SetaError(f"{where} has '{spelled}' twice. Remove one.")
        fields[spelled] = entry
    return fields


def _names(value: object, where: str) -> tuple[str, ...]:
    entries = value.split(",") if isinstance(value, str) else value
    if not isinstance(entries, list):
        raise SetaError(f'{where} is {value!r}. Write it as ["a", "b"].')
    return tuple(name for entry in entries if (name := _text(entry, where)))


def _shared(value: object, where: str) -> tuple[str, ...]:
    """In one spelling, or "GPU 0" beside "gpu 0" would lose their common cause in silence."""
    names = (unicodedata.normalize("NFKC", name).casefold() for name in _names(value, where))
    return tuple(" ".join(name.split()) for name in names)


def _text(value: object, where: str) -> str:
    if not isinstance(value, str):
        raise SetaError(f"{where} is {value!r}. Give text, in quotes.")
    return value.strip()


def _number(value: object, where: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise SetaError(f"{where} is {value!r}. Give a number such as 0.05, without quotes.")
    return float(value)


def _whole(value: object, where: str) -> int:
    number = _number(value, where)
    if not number.is_integer():
        raise SetaError(f"{where} is {value!r}. Give a whole number.")
    return int(number)

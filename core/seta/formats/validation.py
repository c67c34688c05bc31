"""pydantic's checks of settings, with its errors put in our words."""

import re
from collections.abc import Callable, Collection
from dataclasses import fields
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from seta.errors import suggest

T = TypeVar("T")
# One value stands for a list of one, and a repeated one counts once.
Several = Annotated[
    tuple[T, ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    AfterValidator(lambda values: tuple(dict.fromkeys(values))),
]


def first_error(error: ValidationError) -> tuple[list[str], str]:
    """The keys that lead to the first wrong value, and a sentence's end that says what is wrong."""
    found = error.errors()[0]
    keys = [part for part in found["loc"] if isinstance(part, str) and part != "[key]"]
    context = found.get("ctx", {})
    if found["type"] == "key":
        return [*keys, context["key"]], found["msg"]
    if found["type"] == "value_error":
        return keys, str(context["error"])
    if found["type"] == "missing":
        return keys, "is missing."
    if found["type"] in ("dataclass_type", "dict_type"):
        return keys, "must be a table, with its name in one pair of brackets."
    if found["type"] == "json_invalid":
        return keys, f"must be JSON, not {found['input']!r}."
    rule = re.sub(r"^\w+ should|,.*(?:parse|interpret|fractional).*", "", found["msg"])
    rule = rule.replace("valid integer", "whole number").replace("a valid boolean", "true or false")
    return keys, f"must{rule}, not {found['input']!r}."


def renamed(table: Any, name_of: Callable[[str], str]) -> Any:
    """The table under its keys' usual spellings. `name_of` raises `ValueError` for a bad key."""
    if not isinstance(table, dict):
        return table
    named: dict[str, Any] = {}
    for key, value in table.items():
        try:
            name = name_of(key)
            if name in named:
                earlier = named[name]  # [Gate] and [gate.conditions] are parts of one table.
                if not (type(earlier) is type(value) is dict and earlier.keys().isdisjoint(value)):
                    raise ValueError("is set twice, in two spellings. Keep one.")
                value = earlier | value
        except ValueError as error:
            raise PydanticCustomError("key", "{why}", {"key": key, "why": str(error)}) from error
        named[name] = value
    return named


def flattened(table: Any, value_keys: Collection[str] = ()) -> Any:
    """TOML nests a bare `layer1.0`, which here is one name. A table of `value_keys` is a value."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, dict) and set(map(snake_case, value)).isdisjoint(value_keys):
            flat |= {f"{key}.{rest}": inner for rest, inner in flattened(value, value_keys).items()}
        else:
            flat[key] = value
    return flat


class TypedTable:
    """The base of a dataclass that people type as a table, with its keys in any case and spacing.

    An unknown key is an error, since a misspelt one would otherwise do nothing.
    """

    @model_validator(mode="before")
    @classmethod
    def _usual_keys(cls, table: Any) -> Any:
        return renamed(table, lambda key: cls.field_named(snake_case(key)))

    @classmethod
    def field_named(cls, name: str) -> str:
        every = fields(cls)  # type: ignore[arg-type]
        known = [field.name for field in every if "derived" not in field.metadata]
        if name not in known:
            raise ValueError(f"is not a setting. {suggest(name, known)}")
        return name


def snake_case(key: str) -> str:
    return re.sub(r"[-_ ]+|(?<=[a-z])(?=[A-Z])", "_", key.strip()).lower()

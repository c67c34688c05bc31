"""A found part: its name, and the address by which any process knows it again."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from seta.discovery.libraries import Library


class Part(NamedTuple):
    """A found part, as a run's settings store it.

    Of a chat, `address` covers the whole system prompt, and `opening` only how that begins.
    `function` is the name under which a chat is offered a tool that no framework holds.
    """

    name: str
    kind: str
    address: str
    opening: str
    function: str = ""


@dataclass(frozen=True)
class Sighting:
    """One part as it was met. `names` would suit it, the best first; `code` leads to its model."""

    library: Library
    address: str
    names: tuple[str, ...]
    opening: str = ""
    code: str = ""
    function: str = ""


def part_for(sighting: Sighting, parts: Sequence[Part]) -> Part | None:
    """The part that was met. A prompt may go on with a date or passages, so its opening will do."""
    if same := [part for part in parts if part.address == sighting.address]:
        return same[0]
    alike = [part for part in parts if part.opening and part.opening == sighting.opening]
    return alike[0] if len(alike) == 1 else None


def named(sightings: Sequence[Sighting], taken: Collection[str]) -> list[Part]:
    """Each gets the first name that suits no other, or else a number."""
    suited = Counter([*taken, *(name for one in sightings for name in set(one.names))])
    parts: list[Part] = []
    for one in sightings:
        name = next((name for name in one.names if suited[name] == 1), None)
        if name is None:
            used = {*taken, *(part.name for part in parts)}
            numbered = (f"{one.names[0]} {n}" for n in range(1, len(used) + 2))
            name = next(name for name in numbered if name not in used and name not in suited)
        parts.append(Part(name, one.library.kind, one.address, one.opening, one.function))
    return parts

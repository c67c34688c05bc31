"""What every chart of blame shares: a stretch shown as one, and what is nobody's fault."""

from collections.abc import Sequence
from dataclasses import replace

from seta.analysis import Selection, Suspect, Table, causes, listed, percent, rate, rates
from seta.pipelines import Graph
from seta_dash.charts.marks import NEUTRAL, Mark
from seta_dash.charts.theme import component_colours

# Their spaces are non-breaking ones, so that no component's name is the same.
NOISE_FLOOR, UNEXPLAINED = "noise\u00a0floor", "not\u00a0explained"
_NO_COMPONENT = "(fails with all hardened)"


def blame_colours(graph: Graph, among: Sequence[Suspect]) -> dict[str, str]:
    """A stretch has the colour of the component at which the answer turns."""
    colours = component_colours(graph)
    colours |= {one.name: colours[one.components[0]] for one in among}
    return colours | dict.fromkeys((NOISE_FLOOR, UNEXPLAINED), NEUTRAL)


def by_box(marks: Sequence[Mark], among: Sequence[Suspect]) -> dict[str, Mark]:
    """For the drawing of the pipeline: each component's own mark, or else that of its stretch."""
    places = {mark.at: mark for mark in marks}
    found = {
        name: places.get(name, places.get(one.name)) for one in among for name in one.components
    }
    return {name: mark for name, mark in found.items() if mark}


def cut_set_names(among: Sequence[Suspect], components: Sequence[str]) -> list[str]:
    """A stretch's source fails a pair only through the rest, so it goes by the stretch's name."""
    names = {one.source: one.name for one in among}
    return [names.get(component, component) for component in components] or [_NO_COMPONENT]


def stretch_note(among: Sequence[Suspect]) -> str:
    """Empty without a stretch."""
    if not (names := [one.name for one in among if one.is_stretch]):
        return ""
    what = "are stretches" if names[1:] else "is a stretch"
    return (
        f"{listed(names)} {what}: replay cannot tell which part of a stretch is weak, so it counts "
        "as one."
    )


def origin_note(table: Table) -> str:
    """Empty without a noise floor."""
    if not table.has_noise_floor:
        return ""
    return "A random component errs with no perturbation too, so an own error of it may be chance."


def floor_note(table: Table, failure: str) -> str:
    """Empty without a noise floor."""
    if not table.has_noise_floor:
        return ""
    floor = percent(rate(table, table.left_over(failure)).value)
    rest = "Shares and gains divide the failures above that, and can pass 100% by chance."
    if not causes.exceeds_noise_floor(table, failure):
        rest = "The failure rate is not surely above that, so there is nothing to share out."
    return f"The noise floor: with everything hardened, {floor} of pairs still fail. {rest}"


def left_over_rate(table: Table, failure: str) -> list[Mark]:
    """The pairs that fail with everything hardened, as one mark or none."""
    if not table.replayed or not (left := table.left_over(failure)).any():
        return []
    name, found = NOISE_FLOOR if table.has_noise_floor else UNEXPLAINED, rate(table, left)
    return [
        Mark(
            name,
            name,
            found.value,
            int(left.sum()),
            Selection(hardened=table.graph.names),
            (found.low, found.high),
            note="of pairs fail with everything hardened",
        )
    ]


def left_over_share(table: Table, failure: str) -> list[Mark]:
    """The same pairs on the scale of the shares.

    What is unexplained makes the shares up to 1. A noise floor lies beside what they divide, so its
    length is to scale and its label is its rate.
    """
    failed = table.failed(failure)
    if not failed.any() or not (marks := left_over_rate(table, failure)):
        return []
    [mark], left = marks, table.left_over(failure)
    if not table.has_noise_floor:
        [part] = rates(table, left & failed, failed)
        note = "of failures remain with everything hardened"
        interval = part.low, part.high
        return [replace(mark, value=part.value, interval=interval, is_rate=False, note=note)]
    length = 1.0
    if causes.exceeds_noise_floor(table, failure):
        length = float(table.weight @ left / (table.weight @ table.at_stake(failure)))
    text, note = f"{mark.label} of pairs", "fail with everything hardened"
    return [replace(mark, value=length, interval=None, is_rate=False, note=note, text=text)]

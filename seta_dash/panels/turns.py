"""The nesting and loop turns of plain code's calls, counted in each trace by itself."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from seta.analysis import PairDetail, Side
from seta.pipelines import ComponentInfo


@dataclass(eq=False)
class Step:
    """A call of one trace, with those that it encloses. `position` is in the pair's calls."""

    position: int
    info: ComponentInfo
    side: Side
    inner: list["Step"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.info.name

    def with_inner(self) -> Iterator["Step"]:
        yield self
        for step in self.inner:
            yield from step.with_inner()


@dataclass(eq=False)
class Turn:
    """One turn of a loop, counted from 1. Calls before, between or after loops have number 0."""

    number: int
    steps: list[Step] = field(default_factory=list)


def traces_of(detail: PairDetail) -> tuple[Step, Step] | None:
    """The main call of the clean and of the perturbed trace. None if the run stored no order."""
    clean = _main_call(detail, [call.twin for call in detail.calls])
    perturbed = _main_call(detail, [call.perturbed for call in detail.calls])
    return (clean, perturbed) if clean and perturbed else None


def _main_call(detail: PairDetail, sides: list[Side | None]) -> Step | None:
    steps = [Step(i, detail.calls[i].info, side) for i, side in enumerate(sides) if side]
    if not steps or any(step.side.moment is None for step in steps):
        return None
    main, *rest = sorted(steps, key=lambda step: step.side.moment or 0)
    under_way = [main]
    for step in rest:
        del under_way[max(1, step.side.depth) :]
        under_way[-1].inner.append(step)
        under_way.append(step)
    return main


def turns_of(steps: Sequence[Step], others: Sequence[Step]) -> list[Turn]:
    """`steps`, cut into turns. `others` are the calls of the same caller in the other trace.

    The first part that repeats, in either trace, begins each turn of a loop. After its last call,
    the loop ends with the first part that it had not called before.
    """
    own, other = (Counter(step.name for step in some) for some in (steps, others))
    turns, head, members = [Turn(0)], "", set[str]()
    for step in steps:
        if head and turns[-1].number == own[head] and step.name not in members:
            head = ""
            turns.append(Turn(0))
        if step.name == head:
            turns.append(Turn(turns[-1].number + 1))
        elif not head and max(own[step.name], other[step.name]) > 1:
            head, members = step.name, _members(step.name, steps) | _members(step.name, others)
            turns.append(Turn(1))
        turns[-1].steps.append(step)
    return [turns[0], *(turn for turn in turns[1:] if turn.steps)]


def _members(head: str, steps: Sequence[Step]) -> set[str]:
    """The parts that are called from the first call of `head` to its last."""
    places = [place for place, step in enumerate(steps) if step.name == head]
    return {step.name for step in steps[places[0] : places[-1] + 1]} if places else set()

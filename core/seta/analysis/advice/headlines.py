"""The verdict, and the first sentences of the advice, which need no knowledge of the method."""

from dataclasses import dataclass

from seta.analysis.advice.explanations import first_to_differ, what_if
from seta.analysis.advice.ranking import Fix, Lead
from seta.analysis.phrasing import counted, listed
from seta.analysis.stretches import Stretch, stretch_from
from seta.analysis.table import Table
from seta.store.records import Change

_NEARLY_ALL = 0.8


@dataclass(frozen=True)
class Headline:
    """`components` are those that it is about. `reasons` go first among the details."""

    verdict: str
    text: str
    follow_up: str = ""
    components: tuple[int, ...] = ()
    reasons: tuple[str, ...] = ()


def name_of(table: Table, component: int) -> str:
    """That of its stretch, if what hardening it gains may be another's."""
    stretch = stretch_from(table, component)
    return stretch.name(table.graph.names) if stretch else table.graph.names[component]


def free_text(table: Table) -> Headline | None:
    """For an answer with no relation whose wording changes with nearly every perturbed sample."""
    rows = table.weight * ~table.unchanged
    for index in table.judged("output"):
        if rows @ table.changed(Change.FREE_TEXT)[:, index] >= _NEARLY_ALL * rows.sum() > 0:
            name = table.graph.names[index]
            return Headline(
                "undecided",
                f"Cannot tell which component to fix: {name} gives free text, which changes in "
                "nearly every pair, and any new wording counts as a failure.",
                f"Say what may change by adding relations=[seta.relations.same_meaning()] to {name}"
                ", or levenshtein() for a transcript, and run again.",
            )
    return None


def headline(table: Table, failure: str, lead: Lead) -> Headline:
    best = lead.best
    if best.removes <= 0:
        return Headline("undecided", "Cannot tell yet: no fix that was tried removes any failures.")
    leaders = list(dict.fromkeys(i for one in (best, *lead.equals) for i in one.components))
    stretches = [found for index in leaders if (found := stretch_from(table, index))]
    within = [index for one in stretches for index in one.components]
    components = tuple(dict.fromkeys([*within, *leaders]))
    choices = listed([_named(table, one) for one in (best, *lead.equals)], "or")
    if not lead.is_significant:
        return _undecided(table, failure, lead, choices, components)
    if not table.replayed:
        text = (
            f"{choices} {first_to_differ(table, failure, best.components)}, which may be harmless."
        )
        return Headline("fix", text, "Run with replay for a causal answer.", components)
    gain = what_if(table, failure, best.components)
    if stretches:
        others = [table.graph.names[index] for index in leaders if index not in within]
        reasons = [f"Hardening {_named(table, best)} {gain}."]
        if others:
            together = "must be fixed too" if len(best.components) > 1 else "would do as well"
            reasons.append(f"{listed(others)} {together}.")
        reasons += [_between(table, one)[0] for one in stretches[1:]]
        return Headline("between", *_between(table, stretches[0]), components, tuple(reasons))
    follow_up = f"In replay, that {gain}."
    if lead.equals:
        text = f"Fix {choices}: each choice repairs the same pairs."
        return Headline("either", text, follow_up, components)
    if len(best.components) > 1:
        text = f"Fix {choices} together: no single fix helps much."
        return Headline("fix together", text, follow_up, components)
    return Headline("fix", f"Fix {choices} first.", follow_up, components)


def _between(table: Table, stretch: Stretch) -> tuple[str, str]:
    """Where the answer turns and what comes before, and the step that would settle it."""
    names = table.graph.names
    turning = listed([names[index] for index in stretch.turning], "or")
    before = listed([names[index] for index in reversed(stretch.before)])
    fix = f"try a real fix in {names[stretch.turning[0]]} with seta fix"
    if stretch.kind == "hidden":
        return (
            f"The answer turns at {turning}, which reads something that its arguments do not "
            f"show. That may be the work of {before}, so the weakness can be in any of them.",
            f"To settle it, hand that over as an argument, or {fix}.",
        )
    source = table.graph.components[stretch.before[0]]
    give = "loosen the relation of" if source.has_relations else "give a relation to"
    step = f"To settle it, {fix}, or {give} {source.name} so that it accepts harmless changes."
    if stretch.kind == "unknown":
        return (
            f"The weakness is in {before}, or in {turning}, which sees the sample only through it. "
            "Too few answers hold to tell which.",
            f"To settle it, add milder perturbations, or {fix}.",
        )
    hands = "hands" if len(stretch.before) == 1 else "hand"
    return (
        f"The answer turns at {turning}. Before it, {before} {hands} the change on whether or not "
        "the answer holds, so the weakness can be in any of them.",
        step,
    )


def _undecided(
    table: Table, failure: str, lead: Lead, choices: str, components: tuple[int, ...]
) -> Headline:
    best, rival, more = lead.best, lead.rival, lead.more_samples
    text = f"the lead of {choices} over {_named(table, rival)} may be chance"
    if rival.removes <= 0:
        text = f"{choices} is ahead, but on too few samples to be sure"
    elif rival.removes >= best.removes - 1e-9:
        text = f"{choices} and {_named(table, rival)} are level"
    follow_up = "No number of samples can be given for a tie; try twice as many."
    if more:
        follow_up = f"About {counted(more, 'more sample')} would settle it, if the gap is real."
    reasons = [
        f"Hardening {_named(table, one)} {what_if(table, failure, one.components)}."
        if table.replayed
        else f"{_named(table, one)} {first_to_differ(table, failure, one.components)}."
        for one in (best, rival)
        if one.removes > 0
    ]
    text = f"Cannot tell yet which component to fix: {text}."
    return Headline("undecided", text, follow_up, components, tuple(reasons))


def _named(table: Table, fix: Fix) -> str:
    return listed([name_of(table, index) for index in fix.components]) if fix.components else ""

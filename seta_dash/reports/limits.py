"""A run's limits, as text."""

from collections.abc import Mapping, Sequence

from seta.analysis import Limit, LimitChange, Results, limits_of, listed
from seta_dash.reports.sheet import Sheet

_NONE_SHOWN = "none shown"


def failure_of_limits(failure: str | None) -> str:
    """What fails a pair for a limit: the final answer, whatever the other figures count."""
    return "wrong" if failure == "wrong" else "output"


def meaning(max_rate: float, failure: str | None) -> str:
    what = "turn wrong" if failure == "wrong" else "change"
    within = f"at most {max_rate * 100:g}% of answers {what}"
    return f"To hold is to show, with 95% confidence, that {within}."


def note(results: Results, limits: Sequence[Limit], failure: str | None) -> str:
    """What a limit means, and what a search did or would do."""
    sentences = [meaning(limits[0].max_rate, failure)]
    if added := results.header.added_pairs:
        sentences.append(f"The search added {added:,} pairs, which are in no pooled figure.")
    elif not results.header.settings.find_limits and any(one.holds and one.fails for one in limits):
        sentences.append("seta resume --find-limits sharpens them to a tenth of a level.")
    return " ".join(sentences)


def lines(limits: Sequence[Limit]) -> list[str]:
    """One for each perturbation, or for those of which the same is said.

    With too few samples for any limit, that is all that there is to say.
    """
    by_text: dict[str, list[str]] = {}
    are_too_few = all(one.shortage or not one.holds for one in limits)
    for one in limits:
        by_text.setdefault(
            one.shortage if are_too_few and one.shortage else one.summary, []
        ).append(one.perturbation)
    return [f"{listed(names)}: {text}" for text, names in by_text.items()]


def section(results: Results, failure: str | None) -> tuple[str, list[str]]:
    """The note and the lines, both empty for a run with no pair under a perturbation."""
    if not len(results.table):
        return "", []
    limits = limits_of(results, failure=failure_of_limits(failure))
    return note(results, limits, failure), lines(limits)


def changes(found: Mapping[str, LimitChange], failure: str) -> Sheet:
    rows = [
        [
            *(name, one.before or _NONE_SHOWN, one.after or _NONE_SHOWN),
            "no clear change" if one.verdict == "unclear" else one.verdict,
        ]
        for name, one in found.items()
    ]
    rate = next(iter(found.values())).max_failure_rate
    verdicts = "A verdict needs one version to hold where the other surely fails."
    columns = ["Perturbation", "Held before", "Holds now", "Verdict"]
    return Sheet("Limits", f"{meaning(rate, failure)} {verdicts}", columns, rows)

"""What the advice must add about a run as a whole: its gaps, errors and clean accuracy."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from seta.analysis.advice.recommendation import Advice
from seta.analysis.clean_errors import CleanErrors
from seta.analysis.groups.gathering import Group, turned_answers
from seta.analysis.phrasing import counted, percent
from seta.analysis.raising import RaisingPart
from seta.store.header import Header
from seta.store.records import REPLAY_ERROR, UNALIGNED, Unscored

_MANY_LEFT_OUT = 0.1
_ACCURATE = 0.9
_GROUPS = 3


def with_gaps(
    advice: Advice, set_aside: int, samples: int, unscored: Sequence[Unscored], scored: int
) -> Advice:
    """Says what the run left out, where that could change the answer."""
    nothing_failed, warnings = advice.verdict == "nothing failed", []
    gaps = []
    if set_aside > (0 if nothing_failed else _MANY_LEFT_OUT * samples):
        gaps.append(f"{set_aside:,} of {counted(samples, 'sample')} set aside")
        warnings.append(f"With {gaps[-1]}, this may not hold for them; the health checks say why.")
    statuses = Counter(pair.status for pair in unscored)
    if len(unscored) > _MANY_LEFT_OUT * (pairs := scored + len(unscored)):
        gaps.append(f"{len(unscored):,} of {counted(pairs, 'pair')} unscored")
        commonest = next(p.reason for p in unscored if p.status == statuses.most_common(1)[0][0])
        warnings.append(
            f"With {gaps[-1]}, this may not hold for them. One reason: {commonest.rstrip('.')}."
        )
    if unreplayed := statuses[REPLAY_ERROR] + statuses[UNALIGNED]:
        warnings.append(
            f"Replay could not judge {counted(unreplayed, 'pair')} with a violation. They are "
            "in no figure, so the failure rates are too low."
        )
    if nothing_failed and unreplayed:
        headline = "Cannot tell yet which component to fix."
        return Advice("undecided", headline, "", tuple(warnings), failure=advice.failure)
    if nothing_failed and gaps:
        headline = f"Nothing failed in what was scored, with {' and '.join(gaps)}."
        return replace(advice, headline=headline, reasons=tuple(warnings))
    return replace(advice, reasons=(*warnings, *advice.reasons))


def with_clean_errors(advice: Advice, errors: CleanErrors | None) -> Advice:
    """Pairs measure change, so an answer that is wrong on both sides never fails one."""
    if errors is None or not errors.wrong.any():
        return advice
    right = f"right on only {percent(errors.accuracy.value)} of clean samples"
    is_low = errors.accuracy.value < _ACCURATE
    if not is_low and advice.verdict != "nothing failed":
        return advice
    name = max(errors.causes, key=lambda name: errors.causes[name].fixed_alone, default=None)
    if name is None:
        cause = "With truth= on its components, replay finds which of them causes those errors."
    elif fixed := errors.causes[name].fixed_alone:
        cause = (
            f"The right output of {name} alone mends {percent(fixed)} of those errors, the most."
        )
    else:
        cause = "No single component's right output mends any of those errors."
    if is_low and advice.verdict == "nothing failed":
        headline = f"{advice.headline.rstrip('.').split(', so ')[0]}, but the pipeline is {right}."
        return replace(advice, headline=headline, reasons=(cause, *advice.reasons))
    reason = f"Even with no perturbation, the pipeline is {right}. {cause}"
    return replace(advice, reasons=(*advice.reasons, reason))


def with_groups(advice: Advice, groups: Sequence[Group]) -> Advice:
    """Names the top failure groups, by the answers that they turn or else by their pairs."""
    if not groups:
        return advice
    is_turning = groups[0].share.value > 0
    figures = [(one, (one.share if is_turning else one.rate).value) for one in groups[:_GROUPS]]
    ways = "; ".join(f"{one.pattern.title} ({percent(size)})" for one, size in figures if size)
    whole = turned_answers(advice.failure) if is_turning else "pairs"
    return replace(advice, how_it_fails=f"How it fails, in shares of the {whole}: {ways}.")


def with_raising(advice: Advice, parts: Sequence[RaisingPart], answers_hold: bool) -> Advice:
    """Leads with a part that commonly raises on clean input, and mentions one that often does."""
    nothing_failed = advice.verdict == "nothing failed"
    named = [part for part in parts if nothing_failed or part.exceeds(_MANY_LEFT_OUT)]
    if not named:
        return advice
    hidden = (
        "The code catches that, so those pairs test its fallback. If that is no ordinary outcome, "
        "mend it and run again."
    )
    if not named[0].exceeds():
        return replace(advice, reasons=(" ".join([*map(str, named), hidden]), *advice.reasons))
    reason = " ".join([*map(str, named[1:]), hidden])
    if nothing_failed or answers_hold:
        headline = f"{named[0]} Cannot tell how robust the pipeline is."
        return Advice("undecided", headline, advice.rates, (reason,), failure=advice.failure)
    headline = f"{named[0]} {advice.headline}"
    reasons = filter(None, (reason, advice.follow_up, *advice.reasons))
    return replace(advice, headline=headline, follow_up="", reasons=tuple(reasons))


def early_stop(header: Header) -> str:
    used, available = (pairs // len(header.conditions) for pairs in (header.done, header.planned))
    return (
        f"The run stopped after {used:,} of {counted(available, 'sample')}, once the default "
        "advice was settled; that tends to flatter the leader's gain. Resume it for the rest, or "
        f"give a fix the same samples with --limit {used} --no-stratify."
    )

"""A comparison on one page, for someone who decides and has not read the manual."""

from collections.abc import Iterator
from dataclasses import dataclass

from markupsafe import Markup

from seta import SetaError
from seta.analysis import (
    INJECTED_FAULTS,
    Candidates,
    Comparison,
    PairDetail,
    Results,
    Side,
    changed_examples,
    clean_sample,
    counted,
    duration,
    fault_in_words,
    load_pair,
    percent,
    points,
)
from seta_dash.panels.badges import sample_title
from seta_dash.panels.markup import sides, tag
from seta_dash.panels.samples import seen_by_models
from seta_dash.panels.values import as_text
from seta_dash.reports import changes, limits
from seta_dash.reports.examples import large_preview
from seta_dash.reports.html import page_style, template_named

_EXAMPLES, _FAULTS = 3, 3
_ANSWER_CHARACTERS = 160
_VERDICTS = {
    "better": "The new version is better.",
    "worse": "The new version is worse.",
    "unclear": "The new version is not shown to be better or worse.",
    "incomparable": "These two versions cannot be compared fairly.",
}
_RATES = {
    "any": "Some part goes wrong on degraded input",
    "output": "Degraded input changes the answer",
    "wrong": "Degraded input makes a right answer wrong",
}
_ACCURACIES = {"clean": "Right on clean input", "perturbed": "Right on degraded input"}


@dataclass(frozen=True)
class Figure:
    title: str
    value: str
    note: str


def one_page_html(
    baseline: Results, results: Results, found: Candidates, held_back: bool | None
) -> str:
    """`found` is the comparison of just these two runs, under the weights of `results`."""
    if len(found.comparisons) != 1:
        raise SetaError("The page is for one later run. Name the one that you would ship.")
    [comparison] = found.comparisons.values()
    has_figures = comparison.verdict != "incomparable"
    is_private = baseline.header.settings.private or results.header.settings.private
    examples = {}
    if has_figures and not is_private:
        pairs = changed_examples(baseline, results, comparison.failure, held_back, _EXAMPLES)
        examples = {
            change: [_example(baseline, results, *both) for both in some]
            for change, some in pairs.items()
        }
    return template_named("one_page.html").render(
        comparison=comparison,
        verdict=_VERDICTS[comparison.verdict],
        caution=_caution(comparison),
        has_figures=has_figures,
        rate=_RATES[comparison.failure],
        gains=list(gains(comparison)) if has_figures else [],
        costs=list(costs(found, comparison)) if has_figures else [],
        faults=fault_findings(results, comparison) if has_figures else [],
        limits=comparison.limits and limits.changes(comparison.limits, comparison.failure),
        examples=examples,
        is_private=is_private,
        sheets=changes.sheets(found) if has_figures else [],
        percent=percent,
        counted=counted,
        style=page_style(),
    )


def _caution(comparison: Comparison) -> str:
    """Why the verdict does not follow from the failure rate."""
    if comparison.reason != INJECTED_FAULTS:
        return comparison.headline
    often = "more" if comparison.verdict == "worse" else "less"
    return (
        f"What decides is what happens when a part breaks: the answer now changes with no warning "
        f"{often} often. The figures for degraded input do not show that."
    )


def gains(comparison: Comparison) -> Iterator[Figure]:
    """The failure rate and the accuracies, before and after."""
    rates = [(_RATES[comparison.failure], comparison.overall)]
    accuracies = [(_ACCURACIES[kind], change) for kind, change in comparison.accuracy.items()]
    for title, change in (*rates, *accuracies):
        if change and change.difference:
            course = f"{percent(change.before or 0)} → {percent(change.after or 0)}"
            yield Figure(title, course, f"A change of {points(change.difference)}")


def costs(found: Candidates, comparison: Comparison) -> Iterator[Figure]:
    """What is given for it: time, cases that used to pass, and answers to clean input."""
    whole = [one for one in found.standings if one.component is None]
    usual, slow = (
        " → ".join(duration(seconds) for seconds in both if seconds is not None)
        for both in ([one.median_seconds for one in whole], [one.p95_seconds for one in whole])
    )
    if whole and all(one.median_seconds is not None for one in whole):
        yield Figure("Usual time for an answer", usual, f"The slowest 5%: {slow}")
    if overall := comparison.overall:
        against = f"Of {counted(overall.pairs, 'test')}; {overall.fixed:,} now pass"
        yield Figure("Tests that newly fail", f"{overall.broken:,}", against)
    if (answers := comparison.answers) and answers.changed is not None:
        count = f"{answers.changed:,} of {answers.samples:,}"
        yield Figure("Other answers to clean input", count, "Any difference counts")


def fault_findings(results: Results, comparison: Comparison) -> list[str]:
    """The injected faults that became more or less often silent, and the worst that still is."""
    if not comparison.faults:
        return []
    named = {one.name: fault_in_words(results.fault_pairs, one) for one in results.fault_effects}

    def sentence(name: str) -> str:
        silent = comparison.faults[name].silent
        before, after = percent(silent.before or 0), percent(silent.after or 0)
        course = {1: "up from", -1: "down from", 0: "not clearly other than"}[silent.direction]
        return (
            f"When {named.get(name, f'{name} occurs')}, {after} of answers change with no warning"
            + (", as before." if before == after else f", {course} {before} before.")
        )

    silent = {name: one.silent for name, one in comparison.faults.items()}
    moved = [name for way in (1, -1) for name in silent if silent[name].direction == way]
    worst = max(silent, key=lambda name: silent[name].after or 0)
    told = dict.fromkeys([*moved[:_FAULTS], *[worst] * bool(silent[worst].after)])
    return [*map(sentence, told)] or ["None of them changed an answer with no warning."]


def _example(baseline: Results, results: Results, old_pair: int, pair: int) -> Markup:
    header = results.header
    before, after = load_pair(baseline.header, old_pair), load_pair(header, pair)
    preview = large_preview(after, clean_sample(header, after.sample), seen_by_models(header, pair))
    condition = after.condition.perturbation.replace("_", " ")
    condition += f", level {after.condition.severity}" * after.condition.has_severity
    name = sample_title(results.samples[after.sample].name)
    return tag(
        "article",
        "example",
        tag("div", "muted", sides(f"Clean: {name}", f"Degraded: {condition}")),
        tag("div", "card", sides(preview.clean, preview.perturbed)),
        tag("div", "notice", preview.notice) if preview.notice else None,
        _answers("Before", before),
        _answers("After", after),
    )


def _answers(title: str, detail: PairDetail) -> Markup:
    """A version's final answer to the clean input, and to the degraded one."""
    calls = [call for call in detail.calls if call.info.output]

    def view(answers: list[Side | None], has_changed: bool) -> Markup:
        text = "; ".join(_answer(side) for side in answers) or "no answer"
        shortened = text[:_ANSWER_CHARACTERS] + "…" * (len(text) > _ANSWER_CHARACTERS)
        return tag(
            "div",
            "answer changed" if has_changed else "answer",
            tag("b", "", f"{title}: "),
            shortened,
        )

    return sides(
        view([call.clean for call in calls], False),
        view([call.perturbed for call in calls], any(call.differs for call in calls)),
    )


def _answer(side: Side | None) -> str:
    if side is None:
        return "no answer"
    verdict = {True: " (right)", False: " (wrong)", None: ""}[side.correct]
    return side.error or as_text(side.output, _ANSWER_CHARACTERS - 10) + verdict

"""The engine's results as a notebook shows them: HTML with no script, so that it can be saved."""

from collections.abc import Iterator, Mapping, Sequence
from functools import singledispatch
from importlib.resources import files

from markupsafe import Markup

from seta.analysis import (
    Advice,
    Candidates,
    Comparison,
    Findings,
    Run,
    TriedFixes,
    Verdict,
    results_of,
)
from seta_dash.charts import measures
from seta_dash.charts.blame import blame_colours, floor_note, stretch_note
from seta_dash.charts.changes import AFTER, BEFORE, failure_rates
from seta_dash.charts.marks import CALM, NEUTRAL, Mark
from seta_dash.panels.markup import Content, note, stylesheet, tag
from seta_dash.reports import changes, contents, faults
from seta_dash.reports.contents import Sheet
from seta_dash.reports.examples import example_views
from seta_dash.reports.fixes import fixes_sheet

_EXAMPLES = 3
# A notebook keeps every output, so it must stay small.
_EXAMPLE_BYTES = 2_000_000
_TONES = {"pass": "good", "WARN": "warn", "FAIL": "bad"}


def as_html(shown: object) -> Markup:
    """The engine finds this as the entry point that pyproject.toml declares."""
    style = files(__package__).joinpath("templates/notebook.css").read_text("utf-8")
    style = stylesheet() + style if isinstance(shown, Run) else style
    return tag("div", "seta seta-notebook", tag("style", "", Markup(style)), _view(shown))


@singledispatch
def _view(shown: object) -> Content:
    return tag("pre", "", str(shown))


@_view.register(Run)
def _run(run: Run) -> Iterator[Content]:
    results = results_of(run)
    header = results.header
    yield tag("h3", "", header.name)
    if header.graph is None:
        yield note(f"It is {header.status}, with no results. {header.message}")
        return
    advice, table = results.advice(), results.table
    failure = advice.failure
    yield note(contents.subtitle(results, failure, advice)), _advice(advice)
    if results.fault_effects:
        yield _table(faults.effects(results, narrow=True))
    if table.failed(failure).any():
        yield tag("h4", "", "Causal share of failures" if table.replayed else "α")
        marks = measures.by_component(table, failure, "share" if table.replayed else "alpha", "")
        yield _bars(marks, blame_colours(table.graph, results.suspects))
        yield map(note, filter(None, (stretch_note(results.suspects), floor_note(table, failure))))
    if cautions := contents.cautions(results, failure):
        yield tag("details", "", tag("summary", "", f"Cautions: {len(cautions)}"), _list(cautions))
    room, examples = _EXAMPLE_BYTES, []
    for example in example_views(results, failure, 0 if header.settings.private else _EXAMPLES):
        room -= len(example)
        examples += [example] * (room >= 0)
    if examples:
        yield tag("h4", "", "Failing pairs"), examples


@_view.register(Advice)
def _advice(advice: Advice) -> Content:
    details = tag("details", "", tag("summary", "", "Details"), _list(advice.details))
    summary = tag("p", "", tag("b", "", advice.headline), " ", advice.follow_up)
    on_faults = _list(advice.on_faults) if advice.on_faults else None
    return on_faults, summary, details if advice.details else None


@_view.register(Findings)
def _health(findings: Findings) -> Content:
    items = ((tag("b", "", one.seen), " ", one.remedy) for one in findings)
    return _list(list(items)) if findings else _headline("The health checks found nothing.")


@_view.register(Comparison)
def _comparison(comparison: Comparison) -> Iterator[Content]:
    yield _headline(comparison.headline), _list([one.text for one in comparison.caveats])
    if comparison.faults:
        yield _table(faults.effect_changes(comparison.faults))
    if comparison.overall and comparison.verdict != "incomparable":
        yield _bars(failure_rates(comparison), {BEFORE: NEUTRAL, AFTER: CALM})
        yield _table(changes.failure_rates(comparison))
        by_measure = (changes.by_component(comparison, m) for m in changes.measures(comparison))
        yield tag("details", "", tag("summary", "", "By component"), map(_table, by_measure))


@_view.register(Candidates)
def _candidates(found: Candidates) -> Content:
    verdicts = _list([(tag("b", "", name), f": {one}") for name, one in found.comparisons.items()])
    return verdicts, _table(changes.side_by_side(found)) if found.standings else None


@_view.register(TriedFixes)
def _tried_fixes(tried: TriedFixes) -> Content:
    return _headline(tried.headline), _list(tried.notes), _table(fixes_sheet(tried))


@_view.register(Verdict)
def _verdict(verdict: Verdict) -> Content:
    rows = (
        (tag("span", f"outcome {_TONES[one.outcome]}", one.outcome), one.name, one.reason)
        for one in verdict.checks
    )
    return _headline(verdict.headline), tag("table", "", map(_row, rows))


def _headline(text: str) -> Markup:
    return tag("p", "", tag("b", "", text))


def _list(items: Sequence[Content]) -> Markup:
    return tag("ul", "", (tag("li", "", item) for item in items))


def _row(cells: Sequence[Content], cell: str = "td") -> Markup:
    return tag("tr", "", (tag(cell, "", content) for content in cells))


def _table(sheet: Sheet) -> Content:
    table = tag("table", "figures", _row(sheet.columns, "th"), map(_row, sheet.rows))
    return tag("h4", "", sheet.title), table, note(sheet.note)


def _bars(marks: Sequence[Mark], colours: Mapping[str, str]) -> Markup:
    """Each is coloured by its series, or else by its place. A negative value has no bar."""
    longest = max(mark.value for mark in marks) or 1

    def row(mark: Mark) -> Markup:
        colour = colours.get(mark.series) or colours.get(str(mark.at), NEUTRAL)
        style = f"width: {320 * max(mark.value / longest, 0):.0f}px; background: {colour}"
        figure = mark.label + f" ({mark.span})" * bool(mark.interval)
        return _row([f"{mark.at} {mark.series}", (tag("span", "length", style=style), figure)])

    return tag("table", "bars", map(row, marks))

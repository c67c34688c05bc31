"""What the reports say, as plain text in no format. `narrow` tables fit a terminal."""

import shlex
import time
from typing import Any

import numpy as np

from seta.analysis import (
    Advice,
    CleanErrors,
    Estimate,
    Results,
    Search,
    Table,
    Weights,
    causes,
    counted,
    find_slices,
    has_asked_a_model,
    listed,
    percent,
    rate_rows,
    rates,
    scores,
    suspects_of,
    tools_run,
    unknown_costs,
    usage_rows,
    weights_text,
    with_interval,
)
from seta.perturbations import count_conditions
from seta.store import Header, Settings
from seta_dash.charts.blame import floor_note, left_over_share, stretch_note
from seta_dash.reports import faults, groups
from seta_dash.reports.sheet import Sheet as Sheet

_RATES = {
    "violation_rate": "Out of spec",
    "violation_rate_per_call": "Per call",
    "own_rate": "By itself",
    "noise_floor": "Noise floor",
    "clean_accuracy": "Right, clean",
    "perturbed_accuracy": "Right, perturbed",
}


def framed(results: Results, failure: str | None) -> tuple[Results, str, Advice]:
    """With no `failure`, the figures are under "any" and the advice is the default one."""
    return results.under(failure), failure or "any", results.advice(failure)


def subtitle(results: Results, failure: str, advice: Advice) -> str:
    header, table = results.header, results.table
    outputs = listed(
        [component.name for component in table.graph.components if component.output], "or"
    )
    fails = {
        "any": "any component is out of spec",
        "output": f"{outputs} is out of spec",
        "wrong": f"{outputs} turns from right to wrong; pairs without a label are left out",
    }
    apart = ""
    if advice.failure != failure:
        apart = (
            f"The figures count those, but the recommendation counts pairs where "
            f"{fails[advice.failure]}; --failure {advice.failure} gives its figures. "
        )
    day = time.strftime("%Y-%m-%d", time.localtime(header.created))
    if header.has_only_faults:
        return (
            f"Pipeline {table.graph.name}, run on {day}: {header.status}, "
            f"{counted(len(results.fault_pairs.table), 'pair')}. A pair is a sample, traced "
            f"without and with a fault at one component. {reuse_note(header)}"
        ).rstrip()
    return (
        f"Pipeline {table.graph.name}, run on {day}: "
        f"{header.status}, {counted(len(table), 'pair')}. A pair is a sample, clean and perturbed; "
        f"it fails when {fails[failure]}. {apart}{reuse_note(header)}"
    ).rstrip()


def reuse_note(header: Header) -> str:
    """What the run took from an earlier one, and which thresholds are not the pipeline's."""
    sentences = []
    if reused := header.reused:
        each = ", ".join(f"{name} {calls:,}" for name, calls in reused.items())
        total = counted(sum(reused.values()), "call")
        sentences.append(f"Reused {total} ({each}) and made {header.calls:,}.")
    if moved := header.settings.thresholds:
        each = listed([f"{name}'s {criterion} to {value:g}" for name, criterion, value in moved])
        sentences.append(f"Moved from the pipeline's own thresholds: {each}.")
    return " ".join(sentences)


def attribution(table: Table, failure: str, narrow: bool) -> Sheet:
    by_name = scores(table, failure)
    columns = ["Component", "Active", "Violating", "FC", "α"]
    rows = {
        name: [
            name + " *" * one.low_confidence,
            f"{one.activations:,}",
            *(
                (f"{one.violations:,}", f"{one.fc:.2f}", _fraction(one.alpha, narrow))
                if one.judged
                else "–––"
            ),
        ]
        for name, one in by_name.items()
    }
    note = "Active and violating count pairs. α counts every violation, inherited ones included."
    if table.replayed:
        columns += ["Causal share", "Fixed alone"] + (
            [] if narrow else ["Failure rate if hardened"]
        )
        among = suspects_of(table)
        notes = "The share counts only what a component causes.", stretch_note(among)
        note = " ".join(filter(None, (note, *notes, floor_note(table, failure))))
        for name, cause in causes.causes(table, failure, among).items():
            row = rows.setdefault(name, [name, *[""] * 4])
            row += [_fraction(cause.share, narrow), percent(cause.fixed_alone)]
            row += [] if narrow else [with_interval(cause.what_if)]
        for mark in left_over_share(table, failure):
            rows[mark.series] = [mark.series, *[""] * 4, mark.label]
    note += " Brackets hold 95% intervals."
    if any(one.low_confidence for one in by_name.values()):
        note += " * Low confidence."
    if not table.is_judged.all():
        note += " – No relations, so not judged."
    if table.is_weighted:
        note += " Counts are raw; all else is weighted, by condition or for rare routes."
    filled = [row + [""] * (len(columns) - len(row)) for row in rows.values()]
    return Sheet("Attribution", note, columns, filled)


def component_rates(results: Results, narrow: bool) -> Sheet:
    found = rate_rows(results, results.table)
    shown = [key for key in _RATES if any(key in row for row in found.values())]

    def cell(row: dict[str, Any], key: str) -> str:
        ends = (key, f"{key}_low", f"{key}_high")
        return _rate(Estimate(*(row[end] for end in ends)), narrow) if key in row else ""

    note = "Shares of all pairs, or under “Per call” of its calls."
    note += " “By itself” is with every other component hardened." * ("own_rate" in shown)
    note += " “Right” is the share of calls that match the label." * ("clean_accuracy" in shown)
    rows = [[name, *(cell(row, key) for key in shown)] for name, row in found.items() if row]
    return Sheet("Rates by component", note, ["Component", *map(_RATES.__getitem__, shown)], rows)


def clean_errors(errors: CleanErrors, narrow: bool) -> Sheet:
    rows = [
        [name, _fraction(cause.share, narrow), percent(cause.fixed_alone)]
        for name, cause in errors.causes.items()
    ]
    columns = ["Component", "Share", "Fixed alone"]
    return Sheet("Errors on clean data", clean_errors_note(errors), columns, rows)


def clean_errors_note(errors: CleanErrors) -> str:
    note = f"The answer is right on {with_interval(errors.accuracy)} of clean samples."
    if errors.causes and errors.wrong.any():
        note += f" Shares are of the {counted(int(errors.wrong.sum()), 'wrong answer')}"
        note += f"; {percent(errors.unexplained)} stay wrong with every known right output put in."
    return note


def conditions(table: Table, failure: str, narrow: bool) -> Sheet:
    tried = table.condition[:, None] == np.arange(len(table.conditions))
    estimates = rates(table, tried & table.failed(failure)[:, None], tried)
    titles = [f"Severity {c.severity}" if c.has_severity else "Recorded" for c in table.conditions]
    columns, tested = ["Perturbation", *sorted(set(titles))], tried.any(axis=0)
    rows: dict[str, list[str]] = {}
    for one, title, estimate in zip(table.conditions, titles, estimates, strict=True):
        row = rows.setdefault(one.perturbation, [one.perturbation, *[""] * len(columns[1:])])
        row[columns.index(title)] = _rate(estimate, narrow) if tested[one.id] else ""
    return Sheet("Failure rate by condition", "", columns, list(rows.values()))


def slices(results: Results, failure: str) -> Sheet:
    search = find_slices(results, failure)
    rows = [
        [one.description, f"{one.samples:,}", with_interval(one.rate), with_interval(one.rest)]
        for one in search.slices
    ]
    columns = ["Slice", "Samples", "Failure rate", "In the rest"]
    return Sheet("Where failures concentrate", slices_note(search), columns, rows)


def slices_note(search: Search) -> str:
    if not search.tried:
        return "Nothing to slice by: that takes labels, meta, images or text, and 10 samples."
    tried = f"{counted(search.tried, 'slice')} by {listed(search.fields)}"
    if not search.slices:
        return f"Of {tried}, none fails more than chance explains."
    of_items = any(one.component for one in search.slices)
    return (
        f"Of {tried}, these fail more than chance explains, allowing for the number tried."
        + " By item, a rate is that of the component's own errors." * of_items
    )


def usage(header: Header) -> Sheet | None:
    """Only of a run that has tools, or whose calls used tokens."""
    rows, infos = usage_rows(header), header.graph.components if header.graph else ()
    tools = {one.name: one.has_effects for one in infos if one.role == "tool"}
    if not rows or not (tools or has_asked_a_model(header)):
        return None
    formats = dict.fromkeys(("calls", "replay_calls", "input_tokens", "output_tokens"), ",")
    formats |= {"cost": ",.4f", "replay_cost": ",.4f"}
    cells = [
        [
            name + ("" if name not in tools else " (tool)" if tools[name] else " (stub)"),
            *(
                "" if np.isnan(row[key]) else format(row[key], spec)
                for key, spec in formats.items()
            ),
        ]
        for name, row in rows.items()
    ]
    columns = ["Component", "Calls", "In replay", "Tokens in", "Tokens out", "Cost", "Of replay"]
    ran = [f"{name} {counted(count, 'time')}" for name, count in tools_run(header).items()]
    notes = [f"Tools really ran: {', '.join(ran)}."] if ran else []
    notes += [f"A blank is not known: {'; '.join(why)}." for why in [unknown_costs(header)] if why]
    return Sheet("Real calls", " ".join(notes), columns, cells)


def sheets(results: Results, failure: str, *, narrow: bool = False) -> dict[str, Sheet]:
    found = {"faults": faults.effects(results, narrow)} if results.fault_effects else {}
    if not len(table := results.table):
        return found
    found |= {
        "attribution": attribution(table, failure, narrow),
        "rates": component_rates(results, narrow),
        "conditions": conditions(table, failure, narrow),
    }
    if top := groups.top_groups(results, failure, narrow):
        found["groups"] = top
    if (errors := results.clean_errors) and errors.causes and errors.wrong.any():
        found["clean_errors"] = clean_errors(errors, narrow)
    if used := usage(results.header):
        found["usage"] = used
    return found if narrow else found | {"slices": slices(results, failure)}


def cautions(results: Results, failure: str) -> list[str]:
    return [*map(str, results.health(failure)), *results.header.meta.get("notes", ())]


def reproduction(
    header: Header, failure: str | None, weights: Weights | None = None
) -> tuple[str, list[str]]:
    """A command that makes the run again, and what to know before using it."""
    settings, usual, notes = header.settings, Settings(), []
    source = {"pipeline": settings.pipeline, "data": settings.data} | header.meta.get("source", {})
    pipeline, data = (None, None) if settings.private else (source["pipeline"], source["data"])
    if pipeline is None:
        why = "is private" if settings.private else "was started from Python"
        notes.append(
            f"This run {why}. Put its pipeline's file for PIPELINE, and give it the same data."
        )
    words = ["seta", "run", (pipeline or "PIPELINE").removeprefix("seta_samples.")]
    words += ["--data", data] if data else []
    words += ["--clips", settings.clips] if settings.clips else []
    for written in () if settings.private else settings.recorded:
        words += ["--recorded", written]
    lists = {"-p": settings.perturbations, "-s": settings.severities, "--inject": settings.inject}
    for option, values in lists.items():
        words += [option, ",".join(map(str, values))] if values else []
    words += ["--seed", str(settings.seed)]
    for name in ("limit", "timeout", "corruptions", "device", "replay", "stratify", "private"):
        if (value := getattr(settings, name)) != getattr(usual, name):
            flag = {True: [f"--{name}"], False: [f"--no-{name}"]}
            words += flag[value] if isinstance(value, bool) else [f"--{name}", str(value)]
    words += ["--repeats", str(settings.repeats)] if (settings.repeats or 1) > 1 else []
    words += ["--fix", ",".join(settings.fixes)] if settings.fixes else []
    words += ["--until-settled"] * settings.until_settled
    if rate := settings.find_limits:
        words += ["--find-limits", "--max-failure-rate", f"{rate:g}"]
    words += ["--failure", failure] if failure else []
    words += ["--weights", weights_text(weights)] if weights else []
    given = ("numbers", "recorded") if settings.recorded and not settings.private else ("numbers",)
    own = [c.perturbation for c in header.conditions if not (c.built_in or c.family in given)]
    if own := list(dict.fromkeys(own)):
        what = "perturbations or faults" if header.has_faults else "perturbations"
        notes.append(f"The pipeline must bring these {what} of its own: {listed(own)}.")
    if settings.thresholds:
        notes.append("The run moved thresholds. Give the pipeline's relations those first.")
    if sum(not c.fault for c in header.conditions) < count_conditions(
        settings.perturbations, settings.severities
    ):
        notes.append("The run was extended, and has only some of these conditions.")
    if versions := header.meta.get("versions"):
        notes.append(f"Made with {', '.join(f'{name} {v}' for name, v in versions.items())}.")
    return shlex.join(words), notes


def _rate(estimate: Estimate, narrow: bool) -> str:
    return percent(estimate.value) if narrow else with_interval(estimate)


def _fraction(estimate: Estimate, narrow: bool) -> str:
    value, low, high = (round(x, 2) + 0.0 for x in (estimate.value, estimate.low, estimate.high))
    return f"{value:.2f} ({low:.2f}{'–' if narrow else ' to '}{high:.2f})"

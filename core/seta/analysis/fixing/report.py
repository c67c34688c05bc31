"""The result of trying fixes: each one's figures on the held-back samples, and what to ship."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from seta.analysis.advice.recommendation import Advice
from seta.analysis.compare.changes import points
from seta.analysis.fixing.choosing import Fixes, Half, Search
from seta.analysis.fixing.outcomes import Outcomes
from seta.analysis.phrasing import counted, listed, percent
from seta.analysis.resampling import Estimate, rate, rates
from seta.analysis.results import Results
from seta.analysis.usage import cost_of_an_answer
from seta.errors import SetaError
from seta.store.database import damaged
from seta.store.header import read_header
from seta.usercode.notebooks import Displayed

if TYPE_CHECKING:
    import pandas as pd

# The key under which the baseline's meta keeps the result.
TRIED_FIXES = "tried_fixes"
NO_FIX = "no fix"
RECOMMENDED = "recommended"
# With fewer samples, no flip of their signs is rare enough to confirm anything.
_FEWEST_SAMPLES = 6


@dataclass(frozen=True)
class Trial:
    """One fix or combination, on the held-back `samples` that it was tried on. None is unknown."""

    fixes: Fixes
    run: str
    verdict: str
    samples: int = 0
    failure_rate: Estimate | None = None
    against_baseline: Estimate | None = None
    accuracy: Estimate | None = None
    clean_accuracy: Estimate | None = None
    clean_changed: Estimate | None = None
    gain: Estimate | None = None
    ideal_reached: float | None = None
    median_seconds: float | None = None
    p95_seconds: float | None = None
    cost: float | None = None

    @property
    def name(self) -> str:
        return " + ".join(self.fixes) or NO_FIX


@dataclass(frozen=True)
class TriedFixes(Displayed):
    """What `seta.try_fixes` found. Print it for the conclusion.

    `best` are the names of the fixes to ship together, or () if none is shown to help.

    Example:
        >>> tried = seta.try_fixes(pipeline)
        >>> tried.best, tried.table().failure_rate
    """

    best: Fixes
    headline: str
    notes: tuple[str, ...]
    trials: tuple[Trial, ...]

    def __str__(self) -> str:
        return "\n".join((self.headline, *self.notes))

    def table(self) -> pd.DataFrame:
        """A row for "no fix", for each fix and for each combination, on the held-back samples.

        Returns:
            `verdict`; `samples`, fewer for one that was dropped; `failure_rate`, of final answers;
            `against_baseline`, which also counts the pairs whose clean answer the fix changed;
            `accuracy` and `clean_accuracy`; `clean_changed`; `gain`; `ideal_reached`;
            `median_seconds` and `p95_seconds`; the `cost` of one answer; and the path of its `run`.

        Example:
            >>> seta.try_fixes(pipeline).table().gain.idxmax()
        """
        import pandas as pd

        rows = [dict(_cells(one)) for one in self.trials]
        return pd.DataFrame(rows, index=pd.Index([one.name for one in self.trials], name="fix"))


def as_json(tried: TriedFixes) -> Any:
    return TypeAdapter(TriedFixes).dump_python(tried, mode="json")


def tried_fixes_of(run: Path) -> TriedFixes | None:
    """The last result of trying fixes on this run."""
    stored = read_header(run).meta.get(TRIED_FIXES)
    try:
        return TypeAdapter(TriedFixes).validate_python(stored) if stored else None
    except ValidationError as error:
        raise SetaError(damaged(run, "its tried fixes")) from error


def _cells(trial: Trial) -> Iterable[tuple[str, Any]]:
    for name, value in vars(trial).items():
        if "Estimate" in Trial.__annotations__[name]:
            ends = vars(value).values() if value else [np.nan] * 3
            yield from zip((name, f"{name}_low", f"{name}_high"), ends, strict=True)
        elif name != "fixes":
            yield name, np.nan if value is None else value


def report(
    search: Search,
    chosen: Fixes,
    runs: Mapping[Fixes, str],
    components: Mapping[Fixes, list[int]],
    notes: Iterable[str] = (),
) -> TriedFixes:
    """`components` are those whose hardening is each fix's ideal."""
    held = replace(search.half, rows=~search.half.rows)
    best = chosen if chosen and held.confirms(search.tried[chosen]) else ()
    trials: dict[Fixes, Trial] = {(): _measured(Trial((), runs[()], ""), held, held.baseline, [])}
    for fixes, outcomes in search.tried.items():
        verdict = RECOMMENDED if fixes == best else _verdict(search, fixes, chosen)
        trial = Trial(fixes, runs[fixes], verdict)
        trials[fixes] = _measured(trial, held, outcomes, components[fixes])
    if (baseline := read_header(Path(runs[()]))).settings.prices:
        for fixes, one in trials.items():
            if one.samples:
                cost = cost_of_an_answer(Results(read_header(Path(one.run))), baseline)
                trials[fixes] = replace(one, cost=cost)
    sizes = [half.table.select(half.rows).distinct_samples for half in (search.half, held)]
    split = (
        f"Fixes were chosen on {counted(sizes[0], 'sample')}. The figures are from the other "
        f"{sizes[1]:,}, which were held back."
    )
    if best:
        headline = _recommendation(trials[()], trials[best])
    elif not search.half.baseline.loss.any():
        headline = "There is nothing to fix: no final answer changed, or was wrong."
    elif min(sizes) < _FEWEST_SAMPLES:
        headline = (
            f"Cannot tell which fix helps: each half needs at least {_FEWEST_SAMPLES} samples, "
            "and a small gain many more."
        )
    elif chosen:
        headline = _unconfirmed(trials[chosen], held.harms_clean(search.tried[chosen]))
    elif all(one.failure for one in search.tried.values()):
        headline = "No fix could be tried to the end."
    else:
        headline = "None of these helps."
    failures = [
        f"{trials[f].name}: {one.failure}" for f, one in search.tried.items() if one.failure
    ]
    return TriedFixes(best, headline, (split, *failures, *notes), tuple(trials.values()))


def with_stretch_settled(
    tried: TriedFixes, advice: Advice, components: Mapping[Fixes, list[int]], names: Sequence[str]
) -> TriedFixes:
    """Where the advice is "between", a confirmed fix shows which part of the stretch to mend."""
    fixed = [names[index] for index in components.get(tried.best, ())]
    others = [name for name in advice.components if name not in fixed]
    if advice.verdict != "between" or len(others) in (0, len(advice.components)):
        return tried
    note = (
        f"The advice lay between {listed(advice.components)}. This settles it: a fix in "
        f"{listed(fixed)} helps, with {listed(others)} unchanged."
    )
    return replace(tried, notes=(note, *tried.notes))


def _verdict(search: Search, fixes: Fixes, chosen: Fixes) -> str:
    outcomes = search.tried[fixes]
    if outcomes.failure:
        return "failed"
    if fixes == chosen:
        return "not confirmed"
    if search.helps(fixes):
        return "not the best"
    if outcomes.is_dropped:
        return "dropped early"
    return "harms clean" if search.half.harms_clean(outcomes) else "no gain"


def _measured(trial: Trial, held: Half, outcomes: Outcomes, hardened: list[int]) -> Trial:
    if not (rows := held.rows & outcomes.tried).any():
        return trial
    table, baseline = held.table.select(rows), held.baseline
    figures = {name: values[rows] for name, values in outcomes.figures.items()}
    trial = replace(
        trial,
        samples=table.distinct_samples,
        failure_rate=rate(table, figures["changed"]),
        against_baseline=rate(table, figures["against_baseline"]),
    )
    if figures["labelled"].any():
        trial = replace(
            trial,
            accuracy=rates(table, figures["right"], figures["labelled"])[0],
            clean_accuracy=rates(table, figures["clean_right"], figures["labelled"])[0],
        )
    if (timed := ~np.isnan(figures["seconds"])).any():
        median, p95 = np.quantile(
            figures["seconds"][timed],
            [0.5, 0.95],
            weights=table.weight[timed],
            method="inverted_cdf",
        ).tolist()
        trial = replace(trial, median_seconds=median, p95_seconds=p95)
    if not trial.fixes:
        return trial
    change = held.change(outcomes.loss, baseline.loss, outcomes)
    ideal = 0.0
    if held.table.replayed:
        # Where hardening repairs a pair, it has the clean answer, right or wrong.
        repaired = ~held.table.failed("output", hardened)
        ideal = held.mean(repaired * (baseline.loss - baseline.clean_loss), outcomes)
    return replace(
        trial,
        clean_changed=rate(table, figures["clean_changed"]),
        gain=change.difference if change else None,
        ideal_reached=held.gain(outcomes) / ideal if ideal > 0 else None,
    )


def _recommendation(baseline: Trial, best: Trial) -> str:
    assert best.gain and best.against_baseline and baseline.against_baseline
    what, ends = "changed answers fall", (baseline.against_baseline, best.against_baseline)
    if baseline.accuracy and best.accuracy:
        what, ends = "right answers on perturbed input rise", (baseline.accuracy, best.accuracy)
    return (
        f"Ship {listed(best.fixes)}: on held-back samples, {what} from {percent(ends[0].value)} "
        f"to {percent(ends[1].value)}. The gain is {points(best.gain)}."
    )


def _unconfirmed(chosen: Trial, harms_clean: bool) -> str:
    start = f"None of these is shown to help. {chosen.name} looked best, but on held-back samples"
    if chosen.gain is None:
        return f"{start} it has no result."
    if harms_clean:
        return f"{start} it harms the clean answers."
    more = " More samples would tell." if chosen.gain.value > 0 else ""
    return f"{start} its gain is {points(chosen.gain)}.{more}"
